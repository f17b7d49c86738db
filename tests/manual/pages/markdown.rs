//! A page's code blocks, links and anchors.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub struct Block {
    /// That of the opening fence.
    pub line: usize,
    pub kind: String,
    /// The text of an HTML comment that stands right before the block.
    pub note: String,
    pub text: String,
}

#[derive(Default)]
pub struct Markdown {
    pub blocks: Vec<Block>,
    /// Each target, with its line.
    pub links: Vec<(usize, String)>,
    pub anchors: Vec<String>,
}

impl Markdown {
    pub fn parse(source: &str) -> Self {
        let source = source.replace("\r\n", "\n");
        let line = |offset: usize| source[..offset].matches('\n').count() + 1;
        let mut page = Self::default();
        let (mut note, mut text) = (String::new(), String::new());
        for (event, range) in Parser::new_ext(&source, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(Tag::HtmlBlock) => {
                    let comment = source[range].trim().strip_prefix("<!--");
                    let comment = comment.and_then(|it| it.strip_suffix("-->"));
                    note = comment.unwrap_or_default().trim().to_owned();
                }
                Event::Start(Tag::CodeBlock(kind)) => {
                    text.clear();
                    page.blocks.push(Block {
                        line: line(range.start),
                        kind: match kind {
                            CodeBlockKind::Fenced(kind) => kind.into_string(),
                            CodeBlockKind::Indented => String::new(),
                        },
                        note: std::mem::take(&mut note),
                        text: String::new(),
                    });
                }
                Event::End(TagEnd::CodeBlock) => {
                    let block = page.blocks.last_mut().expect("it has started");
                    block.text = std::mem::take(&mut text);
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push((line(range.start), dest_url.into_string()));
                }
                Event::Start(Tag::Heading { .. } | Tag::Paragraph) => {
                    note.clear();
                    text.clear();
                }
                Event::End(TagEnd::Heading(_)) => page.add_anchor(&text),
                Event::Text(part) | Event::Code(part) => text.push_str(&part),
                _ => {}
            }
        }
        page
    }

    /// As GitHub names them.
    fn add_anchor(&mut self, heading: &str) {
        let mut name = heading.to_lowercase().replace(' ', "-");
        name.retain(|it| it.is_alphanumeric() || "-_".contains(it));
        let numbered = (1..).map(|it| format!("{name}-{it}"));
        let mut names = [name.clone()].into_iter().chain(numbered);
        let free = names.find(|it| !self.anchors.contains(it));
        self.anchors.extend(free);
    }
}
