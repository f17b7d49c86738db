//! Files and positions in them.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::ops::{Index, Range};
use std::path::{Path, PathBuf};

use crate::limits;

/// An entry file.
#[derive(Clone, Debug)]
pub struct Input {
    pub(crate) path: PathBuf,
    pub(crate) bytes: Option<Vec<u8>>,
}

impl Input {
    /// A file on disk.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            bytes: None,
        }
    }

    /// Bytes that stand for the file at `path`.
    pub fn memory(path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            path: path.into(),
            bytes: Some(bytes.into()),
        }
    }
}

/// Names a file in [`Sources`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(u32);

/// A stretch of a file's decoded text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    file: FileId,
    start: u32,
    end: u32,
}

impl Span {
    pub(crate) fn new(file: FileId, range: Range<usize>) -> Self {
        // The limit on a file's size keeps offsets far below 2^32.
        Self {
            file,
            start: range.start as u32,
            end: range.end as u32,
        }
    }

    /// The file that it is in.
    pub fn file(self) -> FileId {
        self.file
    }

    /// Its bytes in [`SourceFile::text`].
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// From this span to the end of `last`. Macros and includes can put that in another place,
    /// and then this span stands for both.
    pub(crate) fn to(self, last: Self) -> Self {
        if self.file == last.file {
            Self {
                end: self.end.max(last.end),
                ..self
            }
        } else {
            self
        }
    }

    /// The empty span just after this one.
    pub(crate) fn after(self) -> Self {
        Self {
            start: self.end,
            ..self
        }
    }
}

/// A decoded file.
#[derive(Debug)]
pub struct SourceFile {
    path: PathBuf,
    text: String,
    line_starts: Vec<usize>,
    on_disk: bool,
    /// Whether it had bytes that are not of its encoding, which are now U+FFFD.
    pub(crate) is_damaged: bool,
}

impl SourceFile {
    /// The path by which it was first reached.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its text, with `\n` for every line ending.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line of a byte offset, counted from 1.
    pub fn line(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    /// The column of a byte offset, in characters and counted from 1.
    pub fn column(&self, offset: usize) -> usize {
        self.text[self.line_range(offset).start..offset]
            .chars()
            .count()
            + 1
    }

    /// The bytes of the line that holds `offset`, without its ending.
    pub fn line_range(&self, offset: usize) -> Range<usize> {
        let line = self.line(offset);
        let end = self
            .line_starts
            .get(line)
            .map_or(self.text.len(), |next| next - 1);
        self.line_starts[line - 1]..end
    }
}

/// Every file that was read.
#[derive(Debug, Default)]
pub struct Sources {
    files: Vec<SourceFile>,
    by_identity: HashMap<PathBuf, FileId>,
}

impl Sources {
    /// The paths of the files that came from disk.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files
            .iter()
            .filter(|file| file.on_disk)
            .map(SourceFile::path)
    }

    /// Reads a file, unless some path to it has been read already.
    pub(crate) fn load(&mut self, path: &Path) -> io::Result<FileId> {
        // A pipe has no canonical path, and can still be read.
        let identity = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if let Some(&id) = self.by_identity.get(&identity) {
            return Ok(id);
        }
        let mut bytes = Vec::new();
        File::open(path)?
            .take(limits::FILE_BYTES as u64 + 1)
            .read_to_end(&mut bytes)?;
        let id = self.add_bytes(path, &bytes)?;
        self.files[id.0 as usize].on_disk = true;
        self.by_identity.insert(identity, id);
        Ok(id)
    }

    pub(crate) fn add_bytes(&mut self, path: &Path, bytes: &[u8]) -> io::Result<FileId> {
        if bytes.len() > limits::FILE_BYTES {
            let limit = limits::FILE_BYTES >> 20;
            return Err(io::Error::other(format!(
                "it is larger than the limit of {limit} MiB"
            )));
        }
        // A byte order mark overrides the encoding. The lexer refuses what was replaced.
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
        if text.chars().take(2).any(|it| it == '\0') {
            return Err(io::Error::other(
                "it has zero bytes, as UTF-16 with no byte order mark does: save it as UTF-8",
            ));
        }
        // DOS editors end a file with Ctrl-Z.
        let text = text.trim_end_matches('\u{1a}');
        let id = self.add(path, text.replace("\r\n", "\n").replace('\r', "\n"));
        self.files[id.0 as usize].is_damaged = is_damaged;
        Ok(id)
    }

    /// Text that no file holds. The same text under the same name is one file.
    pub(crate) fn builtin(&mut self, name: &str, text: &str) -> FileId {
        let identity = PathBuf::from(format!("{name}\0{text}"));
        if let Some(&id) = self.by_identity.get(&identity) {
            return id;
        }
        let id = self.add(Path::new(name), text.to_owned());
        self.by_identity.insert(identity, id);
        id
    }

    fn add(&mut self, path: &Path, text: String) -> FileId {
        let later_lines = text.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = std::iter::once(0).chain(later_lines).collect();
        self.files.push(SourceFile {
            path: path.to_owned(),
            text,
            line_starts,
            on_disk: false,
            is_damaged: false,
        });
        FileId(self.files.len() as u32 - 1)
    }
}

impl Index<FileId> for Sources {
    type Output = SourceFile;

    fn index(&self, id: FileId) -> &SourceFile {
        &self.files[id.0 as usize]
    }
}
