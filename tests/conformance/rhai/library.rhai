// Calls the functions that a sandbox replaces, to be compared with Rhai's own.
let results = [];
for len in [-1, 0, 2, 3, 7] {
    let list = [1, 2];
    list.pad(len, [0]);
    let text = "aé";
    text.pad(len, "xéz");
    results.push(`${list} ${text}`);
}
for text in ["", "a", "banana"] {
    for old in ["", "a", "an", 'n'] {
        let copy = text;
        copy.replace(old, "<>");
        results.push(copy);
    }
}
