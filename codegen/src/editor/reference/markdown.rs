//! Users' text as Markdown that shows it as it was written.
//!
//! mdBook expands `{{#...}}` even in code, so no brace of a user's is left beside another.

/// One line of text, with no markup.
pub(super) fn text(line: &str) -> String {
    let chars: Vec<_> = line.chars().collect();
    let is_word = |at: Option<&char>| at.is_some_and(|it| it.is_alphanumeric());
    let mut out = String::new();
    for (at, &it) in chars.iter().enumerate() {
        let before = &chars[..at];
        let is_special = match it {
            '_' => !(is_word(before.last()) && is_word(chars.get(at + 1))),
            '-' | '+' | '=' | ':' => at == 0,
            '.' | ')' => (1..10).contains(&at) && before.iter().all(char::is_ascii_digit),
            _ => "\\`*[]#|~$".contains(it),
        };
        match it {
            '<' | '>' | '&' | '{' | '}' | '\\' => out += &entity(it),
            _ if is_special => out.extend(['\\', it]),
            _ => out.push(it),
        }
    }
    out
}

fn entity(it: char) -> String {
    match it {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        _ => format!("&#{};", u32::from(it)),
    }
}

/// Inline code, which may be in a table's cell.
pub(super) fn cell(code: &str) -> String {
    if is_plain(code) {
        format!("`{}`", code.replace('|', "\\|"))
    } else {
        self::code(code)
    }
}

/// Inline code, outside a table.
pub(super) fn code(code: &str) -> String {
    if is_plain(code) {
        format!("`{code}`")
    } else {
        format!("<code>{}</code>", text(code))
    }
}

fn is_plain(code: &str) -> bool {
    !(code.is_empty() || code.contains(['`', '\\']) || code.contains("{{"))
}

/// A doc comment. Paragraphs, `- ` lists, `code` and fenced or indented blocks keep their form,
/// and all else is text.
pub(super) fn prose(doc: &str) -> String {
    let is_fence = |line: &&str| line.trim_start().starts_with("```");
    let is_indented = |line: &&str| line.starts_with("    ");
    let is_bullet = |line: &str| {
        ["- ", "* "]
            .iter()
            .any(|it| line.trim_start().starts_with(it))
    };
    let (mut blocks, mut lines) = (Vec::new(), doc.lines().peekable());
    while let Some(first) = lines.next() {
        if first.trim().is_empty() {
            continue;
        }
        // "```code``` and more" opens no block.
        if is_fence(&first) && !first.trim().trim_start_matches('`').contains('`') {
            blocks.push(preformatted(lines.by_ref().take_while(|it| !is_fence(it))));
        } else if is_indented(&first) {
            let rest = std::iter::from_fn(|| lines.next_if(is_indented));
            blocks.push(preformatted(
                [first].into_iter().chain(rest).map(|it| &it[4..]),
            ));
        } else {
            let continues = |it: &&str| !(it.trim().is_empty() || is_fence(it) || is_bullet(it));
            let rest = std::iter::from_fn(|| lines.next_if(continues));
            let words: Vec<_> = [first].into_iter().chain(rest).map(str::trim).collect();
            let paragraph = words.join(" ");
            blocks.push(match paragraph.get(2..) {
                Some(item) if is_bullet(&paragraph) => format!("- {}", inline(item.trim())),
                _ => inline(&paragraph),
            });
        }
    }
    blocks.join("\n\n")
}

/// The first paragraph of a doc comment, for a table's cell.
pub(super) fn summary(doc: &str) -> String {
    let lines = doc.trim().lines().map(str::trim);
    let lines: Vec<_> = lines
        .take_while(|it| !it.is_empty() && !it.starts_with("```"))
        .collect();
    spans(&lines.join(" "), cell)
}

pub(super) fn inline(line: &str) -> String {
    spans(line, code)
}

fn spans(line: &str, code: fn(&str) -> String) -> String {
    if line.contains("``") || line.matches('`').count() % 2 == 1 {
        return text(line);
    }
    let parts = line.split('`').enumerate();
    parts
        .map(|(at, it)| if at % 2 == 1 { code(it) } else { text(it) })
        .collect()
}

fn preformatted<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let code = lines.collect::<Vec<_>>().join("\n");
    let chars = code.chars().map(|it| match it {
        '<' | '>' | '&' | '{' | '}' => entity(it),
        _ => it.into(),
    });
    format!("<pre><code>{}</code></pre>", chars.collect::<String>())
}
