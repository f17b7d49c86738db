//! Script files as editors really save them.

use std::borrow::Cow;
use std::path::Path;

use crate::{Error, Result};

/// A file's bytes as text with `\n` line ends and no byte order mark.
pub(crate) fn decode_source(path: &Path, bytes: &[u8]) -> Result<String> {
    let failed = |cause: &dyn std::fmt::Display| {
        Error::new(format_args!("cannot read {}: {cause}", path.display()))
    };
    let text = decode(bytes).ok_or_else(|| failed(&"it starts as UTF-16 but is damaged"))?;
    Ok(normalise(&text).into_owned())
}

pub(super) fn normalise(text: &str) -> Cow<'_, str> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text.into()
    }
}

fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    // Without a mark, UTF-16 shows in the zero half of the first character, which is ASCII.
    let unit: fn([u8; 2]) -> u16 = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => u16::from_be_bytes,
        _ => {
            let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
            let legacy = |_| bytes.iter().map(|&byte| windows_1252(byte)).collect();
            return Some(str::from_utf8(bytes).map_or_else(legacy, Cow::Borrowed));
        }
    };
    let (pairs, []) = bytes.as_chunks() else {
        return None;
    };
    char::decode_utf16(pairs.iter().map(|&pair| unit(pair)))
        .collect::<Result<_, _>>()
        .ok()
}

/// Latin-1, with the punctuation that Windows puts in place of its control characters.
fn windows_1252(byte: u8) -> char {
    const FROM_0X80: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";
    let windows = byte
        .checked_sub(0x80)
        .and_then(|index| FROM_0X80.chars().nth(index.into()));
    windows.unwrap_or(byte.into())
}
