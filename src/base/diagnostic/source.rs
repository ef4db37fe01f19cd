//! The text of an input file, and positions in it.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::string::FromUtf8Error;
use std::sync::{Arc, OnceLock};
use std::{fmt, io};

use quick_xml::events::Event;

use crate::base::printable::printable;
use crate::base::{Diagnostic, package};

/// The largest tree, manifest or scenario that is read.
const MAX_FILE_BYTES: usize = 32 << 20;

/// A named text: a tree, a manifest or a scenario.
pub struct Source {
    name: String,
    path: Option<PathBuf>,
    text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    /// Reads the file at a path or a `package://` URL, in UTF-8 or the encoding that its XML declares.
    pub fn read(location: impl AsRef<Path>) -> Result<Arc<Self>, Diagnostic> {
        let location = location.as_ref();
        let refuse = |why: &dyn fmt::Display| {
            Diagnostic::error(format!("cannot read {}: {why}", location.display()))
        };
        let path = package::resolve(location).map_err(|why| refuse(&why))?;
        let mut bytes = Vec::new();
        File::open(&path)
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|why| match why.kind() {
                io::ErrorKind::NotFound => refuse(&"no such file").with_near_file(&path),
                _ => refuse(&why),
            })?;
        let name = path.display().to_string();
        check_size(&name, bytes.len())?;
        let text = String::from_utf8(bytes).or_else(decode_as_declared).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = valid.iter().filter(|&&byte| byte == b'\n').count() + 1;
            refuse(&format_args!("line {line} is not UTF-8")).with_help("save the file as UTF-8")
        })?;
        check_size(&name, text.len())?;
        Ok(Self::new(name, Some(path), text))
    }

    /// Wraps text that comes from no file. Messages call it `name`.
    pub fn from_text(name: &str, text: impl Into<String>) -> Result<Arc<Self>, Diagnostic> {
        let text = text.into();
        check_size(name, text.len())?;
        Ok(Self::new(name.to_owned(), None, text))
    }

    /// Wraps what an editor has of the file at `path`.
    pub(crate) fn unsaved(path: PathBuf, text: String) -> Result<Arc<Self>, Diagnostic> {
        let name = path.display().to_string();
        check_size(&name, text.len())?;
        Ok(Self::new(name, Some(path), text))
    }

    fn new(name: String, path: Option<PathBuf>, mut text: String) -> Arc<Self> {
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        Arc::new(Self { name, path, text, line_starts: OnceLock::new() })
    }

    /// What messages call this text.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file that the text was read from.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The text, without a byte order mark.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line that holds the byte at `offset`, counted from 1.
    pub(crate) fn line_at(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= offset)
    }

    /// The bytes of the line that holds the byte at `offset`, without its line break.
    pub(crate) fn line_range_at(&self, offset: usize) -> Range<usize> {
        let line = self.line_at(offset);
        let start = self.line_starts()[line - 1];
        let end = self.line_starts().get(line).copied().unwrap_or(self.text.len());
        start..start + self.text[start..end].trim_end_matches(['\r', '\n']).len()
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let breaks = self.text.match_indices('\n').map(|(offset, _)| offset + 1);
            std::iter::once(0).chain(breaks).collect()
        })
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name).finish()
    }
}

/// Decodes a file that starts as in `<?xml version="1.0" encoding="ISO-8859-1"?>`.
fn decode_as_declared(error: FromUtf8Error) -> Result<String, FromUtf8Error> {
    let bytes = error.as_bytes();
    let encoding = match quick_xml::Reader::from_reader(bytes).read_event() {
        Ok(Event::Decl(declaration)) => declaration.encoder(),
        _ => None,
    };
    let text = encoding.and_then(|encoding| quick_xml::encoding::decode(bytes, encoding).ok());
    text.map(String::from).ok_or(error)
}

fn check_size(name: &str, bytes: usize) -> Result<(), Diagnostic> {
    if bytes > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(Diagnostic::error(format!("{name} is larger than the limit of {limit} MiB")));
    }
    Ok(())
}

/// A stretch of a [`Source`].
#[derive(Clone, Debug)]
pub struct Span {
    source: Arc<Source>,
    start: u32,
    end: u32,
}

impl Span {
    /// The given bytes of `source`, narrowed to whole characters inside it.
    pub(crate) fn new(source: &Arc<Source>, bytes: Range<usize>) -> Self {
        let start = source.text.floor_char_boundary(bytes.start);
        let end = source.text.floor_char_boundary(bytes.end).max(start);
        Self { source: Arc::clone(source), start: start as u32, end: end as u32 }
    }

    /// The text that this is part of.
    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// The byte offsets in [`Source::text`].
    pub fn bytes(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The line where this starts, counted from 1.
    pub fn line(&self) -> usize {
        self.source.line_at(self.start as usize)
    }

    /// The character of its line where this starts, counted from 1.
    pub fn column(&self) -> usize {
        let start = self.start as usize;
        self.source.text[self.source.line_range_at(start).start..start].chars().count() + 1
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}", printable(&self.source.name), self.line(), self.column())
    }
}
