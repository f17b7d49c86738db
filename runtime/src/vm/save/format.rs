//! The constants of the save format, and the frame around a save's body. `docs/saves.md`
//! describes the format, which is CBOR.

use minicbor::Decoder;
use minicbor::data::Tag;

use crate::{Error, ErrorKind, Language, Result};

pub(super) const VERSION: u8 = 2;
/// The tag that marks a file as CBOR, an array of four, and the first of them.
const MAGIC: &[u8] = b"\xd9\xd9\xf7\x84\x69yaga save";
/// An array of a kind or a layout, and its parts.
pub(super) const TYPED: Tag = Tag::new(27);
/// A value that may be mentioned again, and such a mention.
pub(super) const SHAREABLE: Tag = Tag::new(28);
pub(super) const SHARED: Tag = Tag::new(29);
/// A reference to a node.
pub(super) const NODE: Tag = Tag::new(39);

/// How deeply tuples, and Rhai's arrays and maps, may nest. Nothing else nests without limit.
pub(super) const MAX_ITEM_DEPTH: usize = 20_000;
/// The stack that one level of a value may need.
pub(super) const ROOM: usize = 256 << 10;

const LANGUAGES: [(Language, &str); 3] = [
    (Language::Lua, "lua"),
    (Language::Python, "python"),
    (Language::Rhai, "rhai"),
];

pub(super) fn name_of(language: Language) -> &'static str {
    LANGUAGES
        .iter()
        .find(|it| it.0 == language)
        .map_or("", |it| it.1)
}

pub(super) fn language_named(name: &str) -> Result<Language> {
    let found = LANGUAGES.iter().find(|it| it.1 == name);
    found
        .map(|it| it.0)
        .ok_or_else(|| damaged(format_args!("`{name}` is not a language")))
}

#[cold]
pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    let message = format_args!("the save is damaged: {cause}");
    Error::of(ErrorKind::Value, message)
}

#[cold]
pub(super) fn too_deep() -> Error {
    let message = format_args!("the value is nested over {MAX_ITEM_DEPTH} deep");
    Error::of(ErrorKind::Recursion, message)
}

/// Where the body starts.
const BODY: usize = MAGIC.len() + 10;

/// The start of a save. It has room for two lengths that are not known yet: that of the body, and
/// that of the first array in it.
pub(super) fn begin() -> Vec<u8> {
    [MAGIC, &[VERSION, 0x5b], &[0; 8], &[0x83, 0x9b], &[0; 8]].concat()
}

/// Fills in those lengths, and adds the checksum.
pub(super) fn end(bytes: &mut Vec<u8>, item_count: usize) {
    let body_len = bytes.len() - BODY;
    bytes[BODY - 8..BODY].copy_from_slice(&(body_len as u64).to_be_bytes());
    bytes[BODY + 2..BODY + 10].copy_from_slice(&(item_count as u64).to_be_bytes());
    let checksum = crc32fast::hash(&bytes[BODY..]).to_be_bytes();
    bytes.reserve_exact(5);
    bytes.extend([0x1a].into_iter().chain(checksum));
    bytes.shrink_to_fit();
}

/// Checks a save's frame, and returns its version and its body.
pub(super) fn open(bytes: &[u8]) -> Result<(u8, &[u8])> {
    let refuse = |message: &str| Error::of(ErrorKind::Value, message);
    let cut = || {
        refuse(&format!(
            "the save is cut short after {} bytes",
            bytes.len()
        ))
    };
    let Some(rest) = bytes.strip_prefix(MAGIC) else {
        return Err(match MAGIC.starts_with(bytes) {
            true => cut(),
            false => refuse("this is not a save, or its start is damaged"),
        });
    };
    let failed = |error: minicbor::decode::Error| match error.is_end_of_input() {
        true => cut(),
        false => damaged(error),
    };
    let mut frame = Decoder::new(rest);
    let version = frame.u64().map_err(failed)?;
    let known = u8::try_from(version)
        .ok()
        .filter(|it| (1..=VERSION).contains(it));
    let version = known.ok_or_else(|| {
        refuse(&format!(
            "the save has format version {version}, and this program reads versions 1 to {VERSION}"
        ))
    })?;
    let body = frame.bytes().map_err(failed)?;
    if frame.u32().map_err(failed)? != crc32fast::hash(body) {
        return Err(damaged("its checksum is wrong"));
    }
    if frame.position() != rest.len() {
        return Err(damaged("other bytes follow its end"));
    }
    Ok((version, body))
}
