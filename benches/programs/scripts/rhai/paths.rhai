// Finds the cheapest path across a native grid.

let turn = || {
    const SIZE = 80;
    let grid = game::Grid(SIZE);
    let best = [0];
    best.pad(SIZE * SIZE, 99999);
    let queue = [0];
    let at = 0;
    while at < queue.len() {
        let cell = queue[at];
        at += 1;
        for beside in grid.neighbours(cell) {
            let cost = best[cell] + grid.cost(beside);
            if cost < best[beside] {
                best[beside] = cost;
                queue.push(beside);
            }
        }
    }
    best[SIZE * SIZE - 1].to_float()
};
