//! Finds a block's lines in a file.

/// Applies a `diff` block. Its hunks have no line numbers, and lines of `@@` part them.
pub fn apply(file: &str, diff: &str) -> Result<String, String> {
    let mut lines: Vec<_> = file.lines().collect();
    let diff: Vec<_> = diff.lines().collect();
    for hunk in diff.split(|it| it.starts_with("@@")) {
        let without = |sign: char| -> Vec<_> {
            let kept = hunk.iter().filter(|it| !it.starts_with(sign));
            kept.map(|it| it.get(1..).unwrap_or_default()).collect()
        };
        let (old, new) = (without('+'), without('-'));
        let places = (0..=lines.len()).filter(|&at| lines[at..].starts_with(&old));
        let places: Vec<_> = places.collect();
        let [at] = places[..] else {
            let (count, old) = (places.len(), old.join("\n"));
            return Err(format!("the file has these lines {count} times:\n{old}"));
        };
        lines.splice(at..at + old.len(), new);
    }
    Ok(lines.join("\n") + "\n")
}

/// Whether the file has exactly these lines in a row, perhaps all indented further.
pub fn is_excerpt(file: &str, excerpt: &str) -> bool {
    let file: Vec<_> = file.lines().collect();
    let excerpt: Vec<_> = excerpt.lines().collect();
    let fits = |lines: &[&str]| {
        let indent = lines[0].strip_suffix(excerpt[0]).unwrap_or_default();
        let mut pairs = lines.iter().zip(&excerpt);
        indent.trim().is_empty()
            && pairs.all(|(has, shown)| has.strip_prefix(indent).unwrap_or(has) == *shown)
    };
    !excerpt.is_empty() && file.windows(excerpt.len()).any(fits)
}
