// Makes 8,000 objects, and sorts them with their class's `<`.

let turn = || {
    let scores = [];
    for i in 0..8000 { scores.push(rules::Score(i * 7919 % 8000)); }
    scores.sort(|a, b| if a < b { -1 } else { 1 });
    scores[1234].points.to_float()
};
