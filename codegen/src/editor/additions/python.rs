//! Merges two texts of Python, where a class cannot be opened a second time.

/// Appends `addition` to `stub`. The body of a class that both have goes into the stub's class.
/// `origin` is the comment that goes before each added part.
pub(super) fn merge(stub: &str, addition: &str, origin: &str) -> Result<String, String> {
    let mut known = Vec::from_iter(statements(stub).into_iter().map(str::to_owned));
    let mut rest = String::new();
    for statement in statements(addition) {
        let twin = Class::of(statement).and_then(|added| {
            let is_twin = |it: &String| Class::of(it).is_some_and(|it| it.name == added.name);
            Some((known.iter().position(is_twin)?, added))
        });
        let Some((at, added)) = twin else {
            rest.push_str(statement);
            continue;
        };
        if !added.is_bare() {
            let name = added.name;
            return Err(format!(
                "the API has a class `{name}`, so write only `class {name}:`, with the members on the lines below"
            ));
        }
        let class = Class::of(&known[at]).expect("it was found as a class");
        let body = merge(&dedent(class.body), &dedent(added.body), origin)?;
        let gap = &class.body[class.body.trim_end().len()..];
        let line = class.line.trim_end().trim_end_matches(" ...");
        let gap = if class.body.trim().is_empty() {
            gap
        } else {
            gap.strip_prefix('\n').unwrap_or(gap)
        };
        known[at] = format!("{}{line}\n{}{gap}", class.before, indent(body.trim()));
    }
    let stub = known.concat();
    Ok(match rest.trim() {
        "" => stub,
        rest => format!("{}\n\n# {origin}\n{rest}\n", stub.trim_end()),
    })
}

/// A `class` statement.
struct Class<'a> {
    /// Its decorators and comments.
    before: &'a str,
    /// The line that starts with `class`.
    line: &'a str,
    name: &'a str,
    body: &'a str,
}

impl<'a> Class<'a> {
    fn of(statement: &'a str) -> Option<Self> {
        let (start, line) = logical_lines(statement)
            .into_iter()
            .find(|it| !is_preamble(it.1))?;
        let mut words = line
            .strip_prefix("class ")?
            .trim_start()
            .split(|it: char| it != '_' && !it.is_alphanumeric());
        Some(Self {
            before: &statement[..start],
            name: words.next()?,
            body: &statement[start + line.len()..],
            line,
        })
    }

    /// Whether it has only a name and an indented body, so that merging loses nothing.
    fn is_bare(&self) -> bool {
        let code = self.line.split('#').next().unwrap_or_default();
        let code = String::from_iter(code.split_whitespace());
        code == format!("class{}:", self.name) && !self.before.lines().any(|it| it.starts_with('@'))
    }
}

fn is_preamble(line: &str) -> bool {
    line.starts_with(['@', '#']) || line.trim().is_empty()
}

/// Splits `text` before each statement that is not indented. Each has its decorators and comments.
fn statements(text: &str) -> Vec<&str> {
    let (mut starts, mut preamble) = (vec![0], None);
    for (at, line) in logical_lines(text) {
        if line.starts_with(['@', '#']) {
            preamble.get_or_insert(at);
        } else if !line.starts_with(char::is_whitespace) {
            starts.push(preamble.take().unwrap_or(at));
        } else if !line.trim().is_empty() {
            preamble = None;
        }
    }
    starts.push(text.len());
    starts.windows(2).map(|it| &text[it[0]..it[1]]).collect()
}

/// Each line and its offset. A line goes on past a break inside a string or brackets.
fn logical_lines(text: &str) -> Vec<(usize, &str)> {
    let (bytes, mut lines) = (text.as_bytes(), Vec::new());
    let (mut start, mut at, mut depth) = (0, 0, 0_usize);
    let mut quote: Option<&[u8]> = None;
    while at < bytes.len() {
        let (rest, mut step) = (&bytes[at..], 1);
        match (quote, rest[0]) {
            (_, b'\\') => step = 2,
            (Some(end), _) if rest.starts_with(end) => (quote, step) = (None, end.len()),
            (Some(_), _) => {}
            (None, mark @ (b'"' | b'\'')) => {
                step = if rest.starts_with(&[mark; 3]) { 3 } else { 1 };
                quote = Some(&rest[..step]);
            }
            (None, b'#') => step = rest.iter().take_while(|it| **it != b'\n').count(),
            (None, b'(' | b'[' | b'{') => depth += 1,
            (None, b')' | b']' | b'}') => depth = depth.saturating_sub(1),
            (None, b'\n') if depth == 0 => {
                lines.push((start, &text[start..=at]));
                start = at + 1;
            }
            _ => {}
        }
        at += step;
    }
    lines.extend((start < text.len()).then(|| (start, &text[start..])));
    lines
}

/// Takes the indent of the first line of code from every line.
fn dedent(body: &str) -> String {
    let first = body
        .lines()
        .find(|it| !it.trim().is_empty() && !it.trim_start().starts_with('#'));
    let first = first.unwrap_or_default();
    let margin = &first[..first.len() - first.trim_start().len()];
    let lines = body.split_inclusive('\n');
    lines
        .map(|it| it.strip_prefix(margin).unwrap_or(it))
        .collect()
}

fn indent(body: &str) -> String {
    let lines = body.lines().map(|it| match it {
        "" => "\n".to_owned(),
        _ => format!("    {it}\n"),
    });
    lines.collect()
}
