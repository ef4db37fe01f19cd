//! The parts of the Language Server Protocol that `bt lsp` reads and writes.
//!
//! The protocol counts lines from 0, and characters in UTF-16 units.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::base::{Diagnostic, Severity, Span};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Deserialize)]
struct TextDocument {
    uri: String,
    text: Option<String>,
}

#[derive(Deserialize)]
struct ContentChange {
    text: String,
}

/// A document has been opened, changed, saved or closed.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct DocumentEvent {
    text_document: TextDocument,
    #[serde(default)]
    content_changes: Vec<ContentChange>,
}

#[derive(Deserialize)]
struct TextPosition {
    line: usize,
    character: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PositionRequest {
    text_document: TextDocument,
    position: TextPosition,
}

impl TextDocument {
    fn path(&self) -> Option<PathBuf> {
        let path = percent_decode_str(self.uri.strip_prefix("file://")?).decode_utf8().ok()?;
        Some(PathBuf::from(&*path))
    }
}

impl DocumentEvent {
    /// The file, and its new text if the event has that.
    pub fn into_file(mut self) -> Option<(PathBuf, Option<String>)> {
        let path = self.text_document.path()?;
        let changed = self.content_changes.pop().map(|change| change.text);
        Some((path, changed.or(self.text_document.text)))
    }
}

impl PositionRequest {
    pub fn path(&self) -> Option<PathBuf> {
        self.text_document.path()
    }

    /// The byte that the position stands for. One past the end of a line or the text is that end.
    pub fn offset_in(&self, text: &str) -> usize {
        let start: usize = text.split_inclusive('\n').take(self.position.line).map(str::len).sum();
        let mut units = 0;
        let line = text[start..].lines().next().unwrap_or_default();
        let before = line.chars().take_while(|character| {
            units += character.len_utf16();
            units <= self.position.character
        });
        start + before.map(char::len_utf8).sum::<usize>()
    }
}

pub(super) fn uri(path: &Path) -> String {
    format!("file://{}", utf8_percent_encode(&path.to_string_lossy(), ESCAPED))
}

pub(super) fn range(span: &Span) -> Json {
    let source = span.source();
    let position = |offset| {
        let before = &source.text()[source.line_range_at(offset).start..offset];
        json!({"line": source.line_at(offset) - 1, "character": before.encode_utf16().count()})
    };
    json!({"start": position(span.bytes().start), "end": position(span.bytes().end)})
}

pub(super) fn diagnostic(diagnostic: &Diagnostic) -> Json {
    let top = json!({"line": 0, "character": 0});
    let help = diagnostic.help.as_ref().map(|help| format!("\nhelp: {help}"));
    json!({
        "range": diagnostic.span.as_ref().map_or(json!({"start": top, "end": top}), range),
        "severity": if diagnostic.severity == Severity::Error { 1 } else { 2 },
        "source": "bt",
        "message": diagnostic.message.clone() + &help.unwrap_or_default(),
    })
}
