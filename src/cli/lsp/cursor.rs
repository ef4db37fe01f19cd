//! Tells where in a tag the cursor is. The XML is being typed, so it need not be well formed.

use crate::tree::NodeKind;

/// The start tag around the cursor.
#[derive(Debug, PartialEq)]
pub(super) struct TagAtCursor<'t> {
    pub tag: &'t str,
    /// Names and values.
    pub attributes: Vec<(&'t str, &'t str)>,
    pub part: TagPart<'t>,
}

#[derive(Debug, PartialEq)]
pub(super) enum TagPart<'t> {
    Name,
    /// On or between the names of attributes.
    Attributes,
    /// In the value of `attribute`, after the text `typed`.
    Value {
        attribute: &'t str,
        typed: &'t str,
    },
}

impl<'t> TagAtCursor<'t> {
    pub fn at(text: &'t str, offset: usize) -> Option<Self> {
        let before = &text[..offset];
        if before.rfind("<!--") > before.rfind("-->") {
            return None;
        }
        // A script may have a `<` of its own, so the last one need not begin the tag.
        let mut starts = before.rmatch_indices('<').take(20);
        starts.find_map(|(start, _)| Self::in_tag(text, start + 1, offset)).flatten()
    }

    /// Gives `None` if no tag starts at `start`, and `Some(None)` if it ends before the cursor.
    fn in_tag(text: &'t str, start: usize, offset: usize) -> Option<Option<Self>> {
        let tag = word(&text[start..]);
        if tag.is_empty() && start < offset {
            return text[start..].starts_with(['/', '?', '!']).then_some(None);
        }
        let mut at = start + tag.len();
        let mut part = (offset <= at).then_some(TagPart::Name);
        let mut attributes = Vec::new();
        loop {
            at = text.len() - text[at..].trim_start().len();
            let name = word(&text[at..]);
            if name.is_empty() {
                break;
            }
            at += name.len();
            let Some(quote) = text[at..].strip_prefix('=').and_then(|rest| rest.chars().next())
            else {
                continue;
            };
            if !matches!(quote, '"' | '\'') {
                break;
            }
            let begin = at + 2;
            let end = text[begin..].find(quote).map_or(text.len(), |length| begin + length);
            attributes.push((name, &text[begin..end]));
            if (begin..=end).contains(&offset) {
                part = Some(TagPart::Value { attribute: name, typed: &text[begin..offset] });
            }
            at = text.len().min(end + 1);
        }
        if part.is_none() && offset > at {
            return text[at..].starts_with(['/', '>']).then_some(None);
        }
        Some(Some(Self { tag, attributes, part: part.unwrap_or(TagPart::Attributes) }))
    }

    /// The type of the node, in either way of writing it.
    pub fn type_id(&self) -> &'t str {
        let id =
            self.attributes.iter().find(|(name, _)| *name == "ID").map(|(_, value)| value.trim());
        id.filter(|_| NodeKind::from_tag(self.tag).is_some()).unwrap_or(self.tag)
    }
}

fn word(text: &str) -> &str {
    let is_end = |character: char| !character.is_alphanumeric() && !"_-.:".contains(character);
    &text[..text.find(is_end).unwrap_or(text.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The type and the part at the `|`.
    fn at(marked: &str) -> Option<String> {
        let text = marked.replace('|', "");
        let cursor = TagAtCursor::at(&text, marked.find('|').unwrap())?;
        Some(format!("{} {:?}", cursor.type_id(), cursor.part))
    }

    #[test]
    fn the_cursor_is_found_in_unfinished_tags() {
        assert_eq!(at("<A>\n<|\n</A>").unwrap(), " Name");
        assert_eq!(at("<Sle|ep msec='1'/>").unwrap(), "Sleep Name");
        assert_eq!(at("<Sleep ms|\n</A>").unwrap(), "Sleep Attributes");
        assert_eq!(at("<Action | ID=\"Go\"/>").unwrap(), "Go Attributes");
        assert_eq!(at("<If when=\"a < 3 && b > 1\" |/>").unwrap(), "If Attributes");
        assert_eq!(at("<Go to=\"{é|\"/>").unwrap(), r#"Go Value { attribute: "to", typed: "{é" }"#);
        for outside in ["<A/> |", "<A></A|>", "<!-- <A | -->", "|<A/>", "<A b='1'>|"] {
            assert_eq!(at(outside), None, "{outside}");
        }
    }

    #[test]
    fn no_cut_of_a_file_and_no_place_in_it_panics() {
        let text = "<r é=\"ü\" b='<'><!-- c --><A x= y=\"{k}\"/></r>";
        let places = || (0..=text.len()).filter(|place| text.is_char_boundary(*place));
        let found = places().flat_map(|end| {
            places().filter(move |place| *place <= end).map(move |place| (end, place))
        });
        assert!(
            found.filter_map(|(end, place)| TagAtCursor::at(&text[..end], place)).count() > 100
        );
    }
}
