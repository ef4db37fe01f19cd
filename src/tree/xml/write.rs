//! Writes XML that stays well formed whatever text users have given.

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesEnd, BytesStart, BytesText, Event};

use crate::base::printable::printable;

/// An indented document that is being written. Tags and attribute names must be XML names.
pub(crate) struct XmlWriter {
    writer: Writer<Vec<u8>>,
    open: Vec<BytesEnd<'static>>,
    /// The last start tag, until it is known whether the element has content.
    held: Option<BytesStart<'static>>,
}

impl XmlWriter {
    /// Begins an empty document.
    pub fn document() -> Self {
        let writer = Writer::new_with_indent(Vec::new(), ' ', 2);
        let mut xml = Self { writer, open: Vec::new(), held: None };
        xml.write(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)));
        xml
    }

    /// Begins a tree file of version 4, whose `<root>` stays open.
    pub fn tree_file() -> Self {
        let mut xml = Self::document();
        xml.open("root").attribute("BTCPP_format", "4");
        xml
    }

    pub fn open(&mut self, tag: &str) -> &mut Self {
        self.begin_content();
        self.held = Some(BytesStart::new(tag.to_owned()));
        self
    }

    /// Adds an attribute to the element that has just been opened.
    pub fn attribute(&mut self, name: &str, value: &str) -> &mut Self {
        if let Some(start) = &mut self.held {
            start.push_attribute((name, &*printable_lines(value)));
        }
        self
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        if !text.is_empty() {
            self.begin_content();
            self.write(Event::Text(BytesText::new(&printable_lines(text))));
        }
        self
    }

    /// Closes the innermost element.
    pub fn close(&mut self) -> &mut Self {
        if let Some(start) = self.held.take() {
            self.write(Event::Empty(start));
        } else if let Some(end) = self.open.pop() {
            self.write(Event::End(end));
        }
        self
    }

    /// Closes all that is open, and gives the document.
    pub fn finish(mut self) -> Vec<u8> {
        while self.held.is_some() || !self.open.is_empty() {
            self.close();
        }
        let mut bytes = self.writer.into_inner();
        bytes.push(b'\n');
        bytes
    }

    fn begin_content(&mut self) {
        if let Some(start) = self.held.take() {
            self.open.push(start.to_end().into_owned());
            self.write(Event::Start(start));
        }
    }

    fn write(&mut self, event: Event) {
        self.writer.write_event(event).expect("writing to memory does not fail");
    }
}

fn printable_lines(text: &str) -> String {
    text.split('\n').map(printable).collect::<Vec<_>>().join("\n")
}
