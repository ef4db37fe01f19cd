//! XML files as flat lists of elements that know their positions.

mod parse;
mod text;
mod version;
mod write;

use std::ops::Range;
use std::sync::Arc;

use super::NodeKind;
use crate::base::{Diagnostic, Source, Span};
pub(crate) use write::XmlWriter;

/// A parsed file. Text between elements is not kept.
pub(crate) struct Document {
    source: Arc<Source>,
    /// In the order of their start tags.
    elements: Vec<ElementData>,
    attributes: Vec<AttributeData>,
    /// The values that differ from how they are written.
    decoded: String,
    is_version_3: bool,
}

#[derive(Clone, Copy)]
struct XmlExtent(u32, u32);

struct ElementData {
    tag: XmlExtent,
    attributes: XmlExtent,
    /// The index after that of the last descendant.
    end: u32,
    child_count: u32,
}

struct AttributeData {
    name: XmlExtent,
    written: XmlExtent,
    /// Empty, unless the value is in [`Document::decoded`].
    decoded: XmlExtent,
}

impl XmlExtent {
    fn new(range: Range<usize>) -> Self {
        Self(range.start as u32, range.end as u32)
    }

    fn range(self) -> Range<usize> {
        self.0 as usize..self.1 as usize
    }
}

impl Document {
    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub fn root(&self) -> Element<'_> {
        self.element(0)
    }

    pub fn element(&self, index: u32) -> Element<'_> {
        Element { document: self, index }
    }

    pub fn element_count(&self) -> usize {
        self.elements.len()
    }

    fn text(&self, extent: XmlExtent) -> &str {
        &self.source.text()[extent.range()]
    }

    fn span(&self, bytes: Range<usize>) -> Span {
        Span::new(&self.source, bytes)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Element<'d> {
    document: &'d Document,
    index: u32,
}

impl<'d> Element<'d> {
    pub fn index(self) -> u32 {
        self.index
    }

    pub fn tag(self) -> &'d str {
        self.document.text(self.data().tag)
    }

    pub fn span(self) -> Span {
        self.document.span(self.data().tag.range())
    }

    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(&self.span())
    }

    pub fn attributes(self) -> impl Iterator<Item = Attribute<'d>> {
        let document = self.document;
        let all = &document.attributes[self.data().attributes.range()];
        all.iter().map(move |data| Attribute { document, data })
    }

    pub fn attribute(self, name: &str) -> Option<Attribute<'d>> {
        self.attributes().find(|attribute| attribute.name() == name)
    }

    /// The value of an attribute that names something, unless it is absent or blank.
    pub fn word(self, name: &str) -> Option<&'d str> {
        Some(self.attribute(name)?.value().trim()).filter(|word| !word.is_empty())
    }

    pub fn child_count(self) -> usize {
        self.data().child_count as usize
    }

    pub fn children(self) -> impl Iterator<Item = Element<'d>> {
        let end = self.data().end;
        let child = move |index: u32| (index < end).then(|| self.document.element(index));
        std::iter::successors(child(self.index + 1), move |elder| child(elder.data().end))
    }

    fn descendants(self) -> impl Iterator<Item = Element<'d>> {
        (self.index + 1..self.data().end).map(|index| self.document.element(index))
    }

    pub fn children_tagged(self, tag: &'static str) -> impl Iterator<Item = Element<'d>> {
        self.children().filter(move |child| child.tag() == tag)
    }

    /// The node type that the element stands for, in the short or the explicit form.
    pub fn type_id(self) -> &'d str {
        self.explicit_kind().and_then(|_| self.word("ID")).unwrap_or_else(|| self.tag())
    }

    /// Where [`Self::type_id`] is written.
    pub fn type_span(self) -> Span {
        let id = self.explicit_kind().and_then(|_| self.attribute("ID"));
        id.map_or_else(|| self.span(), Attribute::value_span)
    }

    /// The kind that a tag of the explicit form names, as in `<Action ID="GoTo"/>`.
    pub fn explicit_kind(self) -> Option<NodeKind> {
        let is_old_call = || self.is_version_3() && self.tag() == "SubTreePlus";
        NodeKind::from_tag(self.tag()).or_else(|| is_old_call().then_some(NodeKind::SubTree))
    }

    pub fn instance_name(self) -> &'d str {
        self.word("name").unwrap_or_else(|| self.type_id())
    }

    /// Whether the file follows the rules of BehaviorTree.CPP 3.
    pub fn is_version_3(self) -> bool {
        self.document.is_version_3
    }

    /// The port that an attribute gives, which version 3 may call by an older name.
    pub fn port_name(self, attribute: &str) -> &str {
        match attribute {
            _ if !self.is_version_3() || self.type_id() != "Parallel" => attribute,
            "threshold" | "success_threshold" => "success_count",
            "failure_threshold" => "failure_count",
            _ => attribute,
        }
    }

    fn data(self) -> &'d ElementData {
        &self.document.elements[self.index as usize]
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Attribute<'d> {
    document: &'d Document,
    data: &'d AttributeData,
}

impl<'d> Attribute<'d> {
    pub fn name(self) -> &'d str {
        self.document.text(self.data.name)
    }

    pub fn value(self) -> &'d str {
        let value = match self.data.decoded.range() {
            range if range.is_empty() => self.document.text(self.data.written),
            range => &self.document.decoded[range],
        };
        // Version 3 reads `${key}` as `{key}`.
        let is_old_key =
            self.document.is_version_3 && value.starts_with("${") && value.ends_with('}');
        if is_old_key { &value[1..] } else { value }
    }

    pub fn name_span(self) -> Span {
        self.document.span(self.data.name.range())
    }

    pub fn value_span(self) -> Span {
        self.document.span(self.data.written.range())
    }

    /// Where these bytes of [`Self::value`] are written.
    pub fn span_within(self, bytes: Range<usize>) -> Span {
        let written = self.document.text(self.data.written);
        let is_verbatim = self.data.decoded.range().is_empty();
        let place =
            |offset| if is_verbatim { offset } else { text::written_offset(written, offset) };
        let start = self.data.written.0 as usize;
        self.document.span(start + place(bytes.start)..start + place(bytes.end))
    }

    /// Whether this gives a port. Other attributes are reserved, or belong to editors and vendors.
    pub fn is_port(self) -> bool {
        let name = self.name();
        name.starts_with(char::is_alphabetic)
            && !name.bytes().any(|byte| matches!(byte, b':' | b'.'))
            && !matches!(name, "ID" | "name")
    }

    /// Whether there is a value. Groot 1 saves the ports that were left out as empty ones.
    pub fn is_given(self) -> bool {
        !self.document.is_version_3 || !self.data.written.range().is_empty()
    }
}
