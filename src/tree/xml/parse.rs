//! Reads a [`Document`] from quick-xml's events.

use std::ops::Range;
use std::sync::Arc;

use quick_xml::Reader;
use quick_xml::events::attributes::AttrError;
use quick_xml::events::{BytesStart, Event};

use super::{AttributeData, Document, ElementData, XmlExtent, text, version};
use crate::base::{Diagnostic, Source};
use crate::tree::limits::{self, MAX_ATTRIBUTES, MAX_DEPTH, MAX_ELEMENTS};

/// `<root>` and `<BehaviorTree>` are around the nodes.
const FRAME_DEPTH: usize = 2;

impl Document {
    pub fn parse(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        let mut document = Self {
            source: Arc::clone(source),
            elements: Vec::new(),
            attributes: Vec::new(),
            decoded: String::new(),
            is_version_3: false,
        };
        document.read(source.text())?;
        document.is_version_3 = version::is_version_3(&document);
        document.elements.shrink_to_fit();
        document.attributes.shrink_to_fit();
        Ok(document)
    }

    fn read(&mut self, text: &str) -> Result<(), Diagnostic> {
        // The reader would skip a second byte order mark without counting it.
        let body = text.trim_start_matches('\u{feff}');
        let mut reader = Reader::from_str(body);
        reader.config_mut().allow_dangling_amp = true;
        reader.config_mut().check_end_names = false;
        reader.config_mut().allow_unmatched_ends = true;
        let mut open = Vec::new();
        loop {
            let event = reader.read_event().map_err(|error| {
                let start = text.len() - body.len() + reader.error_position() as usize;
                self.error(start..start + 1, format!("this is not XML: {error}"))
            })?;
            match event {
                Event::Start(tag) => open.push(self.add(&tag, &open)?),
                Event::Empty(tag) => _ = self.add(&tag, &open)?,
                Event::End(tag) => self.close(open.pop(), tag.name().0)?,
                Event::Eof => break,
                _ => {}
            }
        }
        if let Some(unclosed) = open.pop().map(|index| self.element(index)) {
            let error = unclosed.error(format!("<{}> is never closed", unclosed.tag()));
            return Err(error.with_help(format!("add </{}>", unclosed.tag())));
        }
        if self.elements.is_empty() {
            let error = self.error(0..0, "there is no XML element here".into());
            return Err(error.with_help("a tree file starts with <root BTCPP_format=\"4\">"));
        }
        Ok(())
    }

    fn add(&mut self, tag: &BytesStart, open: &[u32]) -> Result<u32, Diagnostic> {
        let name = self.place_of(tag.name().0);
        match open.last() {
            _ if open.len() >= MAX_DEPTH + FRAME_DEPTH => {
                return Err(limits::too_deep().at(&self.span(name)));
            }
            _ if self.elements.len() == MAX_ELEMENTS => {
                return Err(limits::too_many_elements().at(&self.span(name)));
            }
            Some(parent) => self.elements[*parent as usize].child_count += 1,
            None if self.elements.is_empty() => {}
            None => return Err(self.error(name, "a file can have only one top element".into())),
        }
        let first = self.attributes.len();
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(|error| self.attribute_error(&error, name.start))?;
            if self.attributes.len() - first == MAX_ATTRIBUTES {
                let message = format!("this element has more than {MAX_ATTRIBUTES} attributes");
                return Err(self.error(name, message));
            }
            self.add_attribute(attribute.key.0, &attribute.value);
        }
        let index = self.elements.len() as u32;
        self.elements.push(ElementData {
            tag: XmlExtent::new(name),
            attributes: XmlExtent::new(first..self.attributes.len()),
            end: index + 1,
            child_count: 0,
        });
        Ok(index)
    }

    fn add_attribute(&mut self, name: &str, written: &str) {
        let start = self.decoded.len();
        if text::needs_decoding(written) {
            self.decoded.extend(text::characters(written).map(|(character, _)| character));
        }
        self.attributes.push(AttributeData {
            name: XmlExtent::new(self.place_of(name)),
            written: XmlExtent::new(self.place_of(written)),
            decoded: XmlExtent::new(start..self.decoded.len()),
        });
    }

    fn close(&mut self, open: Option<u32>, tag: &str) -> Result<(), Diagnostic> {
        let place = self.place_of(tag);
        let Some(element) = open.map(|index| self.element(index)) else {
            return Err(self.error(place, format!("</{tag}> closes nothing")));
        };
        if element.tag() != tag {
            let (other, line) = (element.tag(), element.span().line());
            let error =
                self.error(place, format!("</{tag}> does not match <{other}> on line {line}"));
            return Err(error.with_help(format!("close <{other}> first, with </{other}> or `/>`")));
        }
        let (index, end) = (element.index as usize, self.elements.len() as u32);
        self.elements[index].end = end;
        Ok(())
    }

    /// The position of a piece that the reader has borrowed from the source.
    fn place_of(&self, piece: &str) -> Range<usize> {
        let text = self.source.text();
        let start = piece.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
        if start <= text.len() { start..start + piece.len() } else { 0..0 }
    }

    fn attribute_error(&self, error: &AttrError, tag_start: usize) -> Diagnostic {
        let (offset, message) = match *error {
            AttrError::Duplicated(offset, _) => (offset, "this attribute is given twice"),
            AttrError::ExpectedName(offset) => (offset, "expected the name of an attribute"),
            AttrError::ExpectedEq(offset) => (offset, "expected `=` after the attribute's name"),
            AttrError::ExpectedValue(offset)
            | AttrError::UnquotedValue(offset)
            | AttrError::ExpectedQuote(offset, _) => (offset, "expected a value in quotes"),
        };
        let error = self.error(tag_start + offset..tag_start + offset + 1, message.into());
        error.with_help("write each attribute once, as name=\"value\"")
    }

    fn error(&self, bytes: Range<usize>, message: String) -> Diagnostic {
        Diagnostic::error(message).at(&self.span(bytes))
    }
}
