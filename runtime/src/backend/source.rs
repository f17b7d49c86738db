//! Decodes a script file's text. Only a byte order mark selects an encoding.

use std::borrow::Cow;

use encoding_rs::Encoding;

use crate::sys::Origin;
use crate::{Error, ErrorKind, Result};

/// A file's content with `\n` line ends.
pub(crate) enum SourceText {
    /// The file had a byte order mark, which has been removed.
    Decoded(String),
    /// The file had no byte order mark, so the language decodes it.
    Unmarked(Vec<u8>),
}

impl SourceText {
    pub fn new(file: &str, bytes: &[u8]) -> Result<Self> {
        let Some((encoding, mark)) = Encoding::for_bom(bytes) else {
            if bytes.iter().take(2).any(|&it| it == 0) {
                let cause = "it has zero bytes, as UTF-16 with no byte order mark does";
                return Err(misencoded(file, b"", cause));
            }
            return Ok(Self::Unmarked(with_line_feeds(bytes)));
        };
        let (text, is_damaged) = encoding.decode_without_bom_handling(&bytes[mark..]);
        let text = normalise(&text);
        match text.split_once(char::REPLACEMENT_CHARACTER) {
            Some((before, _)) if is_damaged => {
                let name = encoding.name();
                let cause = format!("this line is not {name}, as the file's byte order mark says");
                Err(misencoded(file, before.as_bytes(), &cause))
            }
            _ => Ok(Self::Decoded(text.into_owned())),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Decoded(text) => text.as_bytes(),
            Self::Unmarked(bytes) => bytes,
        }
    }

    /// For a language whose files are UTF-8.
    #[cfg(feature = "rhai")]
    pub fn text(&self, file: &str) -> Result<&str> {
        str::from_utf8(self.bytes()).map_err(|error| {
            let before = &self.bytes()[..error.valid_up_to()];
            misencoded(file, before, "this line is not UTF-8")
        })
    }
}

/// The error for the place in `file` that follows `before`.
fn misencoded(file: &str, before: &[u8], cause: &str) -> Error {
    let line = before.split(|&it| it == b'\n').count();
    let message = format_args!("{cause}: save the file as UTF-8");
    Error::of(ErrorKind::Syntax, message).with_origin(Origin {
        file: Some(file.to_owned()),
        line: line.try_into().ok(),
        traceback: None,
    })
}

fn with_line_feeds(bytes: &[u8]) -> Vec<u8> {
    let mut lines = bytes.split(|&it| it == b'\r');
    let first = lines.next().into_iter();
    let rest = lines.map(|it| it.strip_prefix(b"\n").unwrap_or(it));
    first.chain(rest).collect::<Vec<_>>().join(&b'\n')
}

pub(crate) fn normalise(text: &str) -> Cow<'_, str> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text.into()
    }
}
