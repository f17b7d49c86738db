// Calls, loops, lists, maps and strings, with no use of the API.

fn fibonacci(n) { if n < 2 { n } else { fibonacci(n - 1) + fibonacci(n - 2) } }

let turn = || {
    let total = fibonacci(22);
    let units = [];
    for i in 0..5000 { units.push(#{ name: `unit${i}`, hp: i % 100 }); }
    for round in 0..10 {
        for unit in units {
            if unit.hp > 50 { total += unit.name.len(); }
        }
    }
    total.to_float()
};
