//! Bytes to text, whichever way an editor saved them.

/// What Windows-1252 puts where Latin-1 has the control characters 0x80 to 0x9F.
const WINDOWS_1252: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";

/// The text of a file, with `\n` for every line ending and without a byte order mark.
pub(crate) fn decode(bytes: &[u8]) -> String {
    let text = match bytes {
        [0xEF, 0xBB, 0xBF, rest @ ..] => eight_bit(rest),
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ if looks_like_utf16(bytes, 1) => utf16(bytes, u16::from_le_bytes),
        _ if looks_like_utf16(bytes, 0) => utf16(bytes, u16::from_be_bytes),
        _ => eight_bit(bytes),
    };
    // DOS editors end a file with Ctrl-Z.
    let text = text.trim_end_matches('\u{1a}');
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// IDL's syntax is ASCII, so in UTF-16 many of the high bytes are zero and few of the low ones.
fn looks_like_utf16(bytes: &[u8], high: usize) -> bool {
    let zeros = |side: usize| bytes.chunks_exact(2).filter(|unit| unit[side] == 0).count();
    bytes.contains(&0) && zeros(high) > bytes.len() / 16 && zeros(high) > 4 * zeros(1 - high)
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let units = bytes.chunks_exact(2).map(|pair| unit([pair[0], pair[1]]));
    char::decode_utf16(units)
        .map(|it| it.unwrap_or(char::REPLACEMENT_CHARACTER))
        .collect()
}

fn eight_bit(bytes: &[u8]) -> String {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.to_owned();
    }
    // Line by line, since a file edited on two systems can hold both encodings.
    let mut text = String::with_capacity(bytes.len());
    for line in bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
        match str::from_utf8(line) {
            Ok(line) => text.push_str(line),
            Err(_) => text.extend(line.iter().map(|&byte| windows_1252(byte))),
        }
    }
    text
}

fn windows_1252(byte: u8) -> char {
    let special = byte
        .checked_sub(0x80)
        .and_then(|n| WINDOWS_1252.chars().nth(n.into()));
    special.unwrap_or(char::from(byte))
}
