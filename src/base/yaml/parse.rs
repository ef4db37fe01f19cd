//! Builds [`YamlNode`]s from the parser's events, within limits.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use saphyr_parser::{Event, Parser, ScalarStyle};

use super::{Content, YamlEntry, YamlNode};
use crate::base::{Diagnostic, Source, Span};

/// How deeply lists and maps may nest, through aliases too.
const MAX_DEPTH: usize = 64;
/// How many values a document may have once its aliases are written out.
const MAX_VALUES: usize = 500_000;
/// How much text its keys and values may have then.
const MAX_TEXT_BYTES: usize = 32 << 20;

/// Reads the one document of `source`. An empty text is null.
pub(crate) fn parse(source: &Arc<Source>) -> Result<YamlNode, Diagnostic> {
    check_spaces(source)?;
    // The parser holds back the whole of a list in brackets, to see whether it is a key.
    if let Some((at, _)) = source.text().match_indices([',', ':', '[', '{']).nth(MAX_VALUES) {
        return Err(too_many_values(&Span::new(source, at..at + 1)));
    }
    let mut positions = Positions { source, chars: 0, bytes: 0 };
    let mut builder = YamlBuilder::default();
    for event in Parser::new_from_str(source.text()) {
        let (event, marks) = event.map_err(|error| {
            let at = error.marker().index();
            Diagnostic::error(format!("malformed YAML: {}", error.info()))
                .at(&positions.span(at, at + 1))
        })?;
        builder.take(event, positions.span(marks.start.index(), marks.end.index()))?;
    }
    Ok(builder.document.unwrap_or_else(|| YamlNode {
        span: Span::new(source, 0..0),
        content: Content::Scalar { text: "".into(), plain: true },
    }))
}

/// Refuses the no-break spaces of text copied from a web page, where they stand for indentation
/// or follow a key. YAML takes them for letters, and would blame some later line or none.
fn check_spaces(source: &Arc<Source>) -> Result<(), Diagnostic> {
    const NO_BREAK_SPACE: char = '\u{a0}';
    let mut start = 0;
    for line in source.text().split_inclusive('\n') {
        let content = line.trim_start_matches([' ', '-']);
        let after_key = content.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        let rest = after_key.strip_prefix(':').unwrap_or(content);
        if rest.starts_with(NO_BREAK_SPACE) {
            let at = start + line.len() - rest.len();
            let span = Span::new(source, at..at + NO_BREAK_SPACE.len_utf8());
            return Err(error("this is a no-break space", &span).with_help("type a plain space"));
        }
        start += line.len();
    }
    Ok(())
}

/// Turns the parser's character counts into byte offsets, by walking from the last one.
struct Positions<'a> {
    source: &'a Arc<Source>,
    chars: usize,
    bytes: usize,
}

impl Positions<'_> {
    fn span(&mut self, start: usize, end: usize) -> Span {
        Span::new(self.source, self.offset(start)..self.offset(end))
    }

    fn offset(&mut self, chars: usize) -> usize {
        let (before, after) = self.source.text().split_at(self.bytes);
        for passed in after.chars().take(chars.saturating_sub(self.chars)) {
            self.bytes += passed.len_utf8();
            self.chars += 1;
        }
        for passed in before.chars().rev().take(self.chars.saturating_sub(chars)) {
            self.bytes -= passed.len_utf8();
            self.chars -= 1;
        }
        self.bytes
    }
}

/// A finished node, and its extent with aliases written out.
#[derive(Clone)]
struct Built {
    node: YamlNode,
    values: usize,
    bytes: usize,
    depth: usize,
}

/// A list or map whose end has not come yet.
struct Open {
    span: Span,
    anchor: usize,
    children: Vec<YamlNode>,
    values_before: usize,
    bytes_before: usize,
    depth: usize,
}

#[derive(Default)]
struct YamlBuilder {
    open: Vec<Open>,
    anchors: FxHashMap<usize, Built>,
    values: usize,
    bytes: usize,
    document: Option<YamlNode>,
}

impl YamlBuilder {
    fn take(&mut self, event: Event, span: Span) -> Result<(), Diagnostic> {
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let is_text = tag.is_some_and(|tag| tag.suffix == "str");
                let plain = style == ScalarStyle::Plain && !is_text;
                let bytes = text.len();
                self.count(1, bytes, 0, &span)?;
                let node = YamlNode { span, content: Content::Scalar { text: text.into(), plain } };
                self.add(Built { node, values: 1, bytes, depth: 0 }, anchor)
            }
            Event::Alias(anchor) => {
                let built = self.anchors.get(&anchor).cloned();
                let built = built.ok_or_else(|| error("this alias contains itself", &span))?;
                self.count(built.values, built.bytes, built.depth, &span)?;
                self.add(built, 0)
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                let (values_before, bytes_before) = (self.values, self.bytes);
                self.count(1, 0, 1, &span)?;
                self.open.push(Open {
                    span,
                    anchor,
                    children: vec![],
                    values_before,
                    bytes_before,
                    depth: 0,
                });
                Ok(())
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(open) = self.open.pop() else { return Ok(()) };
                let content = match event {
                    Event::SequenceEnd => Content::List(open.children.into()),
                    _ => Content::Map(entries(&open.children)?.into()),
                };
                let node = YamlNode { span: open.span, content };
                let values = self.values - open.values_before;
                let bytes = self.bytes - open.bytes_before;
                self.add(Built { node, values, bytes, depth: open.depth + 1 }, open.anchor)
            }
            _ => Ok(()),
        }
    }

    fn count(
        &mut self,
        values: usize,
        bytes: usize,
        depth: usize,
        span: &Span,
    ) -> Result<(), Diagnostic> {
        self.values += values;
        if self.values > MAX_VALUES {
            return Err(too_many_values(span));
        }
        self.bytes += bytes;
        if self.bytes > MAX_TEXT_BYTES {
            let limit = MAX_TEXT_BYTES >> 20;
            let message = format!("the file has more than {limit} MiB of text, counting aliases");
            return Err(error(message, span));
        }
        if self.open.len() + depth > MAX_DEPTH {
            return Err(error(format!("nested deeper than the limit of {MAX_DEPTH}"), span));
        }
        Ok(())
    }

    fn add(&mut self, built: Built, anchor: usize) -> Result<(), Diagnostic> {
        if anchor != 0 {
            self.anchors.insert(anchor, built.clone());
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.depth = parent.depth.max(built.depth);
                parent.children.push(built.node);
            }
            None if built.node.is_null() => {}
            None if self.document.is_some() => {
                let second = built.node.error("the file has a second YAML document");
                return Err(second.with_help("remove the `---` line, or use two files"));
            }
            None => self.document = Some(built.node),
        }
        Ok(())
    }
}

/// Pairs keys with values. A `<<` key brings in the entries that the map does not set itself.
fn entries(keys_and_values: &[YamlNode]) -> Result<Vec<YamlEntry>, Diagnostic> {
    let mut entries = Vec::new();
    let mut seen = FxHashSet::default();
    for [key, value] in keys_and_values.as_chunks().0 {
        let Content::Scalar { text, plain } = &key.content else {
            return Err(key.expected("a name as the key"));
        };
        if *plain && **text == *"<<" {
            for map in value.items().unwrap_or(std::slice::from_ref(value)) {
                entries.extend(map.entries()?.iter().map(|entry| (entry.clone(), true)));
            }
        } else if seen.insert(Arc::clone(text)) {
            let own =
                YamlEntry { key: text.clone(), key_span: key.span.clone(), value: value.clone() };
            entries.push((own, false));
        } else {
            return Err(key.error(format!("the key `{text}` is given twice")));
        }
    }
    // Merged entries stand where their `<<` does, but give way to the map's own.
    entries.retain(|(entry, is_merged)| !is_merged || seen.insert(Arc::clone(&entry.key)));
    Ok(entries.into_iter().map(|(entry, _)| entry).collect())
}

fn too_many_values(span: &Span) -> Diagnostic {
    error(format!("the file has more than {MAX_VALUES} values, counting aliases"), span)
}

fn error(message: impl Into<String>, span: &Span) -> Diagnostic {
    Diagnostic::error(message).at(span)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(text: &str) -> Result<YamlNode, String> {
        parse(&Source::from_text("a.yaml", text).unwrap()).map_err(|error| error.to_string())
    }

    #[test]
    fn scalars_follow_yaml_1_2() {
        let node = read("[1, -2.5, 1e3, 0x1f, '7', true, ~, no, inf, 18446744073709551615]");
        let expected = json!([1, -2.5, 1000.0, 31, "7", true, null, "no", "inf", u64::MAX]);
        assert_eq!(node.unwrap().to_value().to_json(), expected);
    }

    #[test]
    fn positions_hold_after_a_bom_accents_and_crlf() {
        let node = read("\u{feff}# déjà vu\r\nété: 'é'\r\nb: {à: [ü, x]}\r\n").unwrap();
        let inner = &node.entries().unwrap()[1].value.entries().unwrap()[0].value;
        assert_eq!(inner.items().unwrap()[1].span.to_string(), "a.yaml:3:12");
    }

    #[test]
    fn a_merge_key_yields_to_the_maps_own_keys() {
        let node = read("a: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}").unwrap();
        assert_eq!(node.to_value().to_json()["b"], json!({"y": 3, "x": 1}));
    }

    #[test]
    fn ambiguous_files_are_refused() {
        assert_eq!(read("a: 1\na: 2").unwrap_err(), "a.yaml:2:1: the key `a` is given twice");
        assert!(read("a: 1\n---\nb: 2").unwrap_err().contains("second YAML document"));
        assert!(read("a: &x [*x]").unwrap_err().contains("contains itself"));
    }

    #[test]
    fn a_no_break_space_is_named_where_a_space_is_meant() {
        let refusal = |text| read(text).unwrap_err();
        assert!(refusal("a:\u{a0}1\nb: 2").starts_with("a.yaml:1:3: this is a no-break space"));
        assert!(refusal("a:\n \u{a0}b: 2").starts_with("a.yaml:2:2: this is a no-break space"));
        assert!(read("a: 10\u{a0}km # note:\u{a0}far").is_ok());
    }

    #[test]
    fn quotes_change_nothing_where_text_makes_no_sense() {
        assert_eq!(read("'1'").unwrap().count().ok(), Some(1));
        assert_eq!(read("\"true\"").unwrap().boolean().ok(), Some(true));
    }

    #[test]
    fn aliases_cannot_exceed_the_limits() {
        let chain = |copies: usize| {
            let link =
                |n: usize| format!("k{n}: &k{n} [{}]\n", format!("*k{},", n - 1).repeat(copies));
            format!("k0: &k0 x\n{}", (1..100).map(link).collect::<String>())
        };
        assert!(read(&chain(9)).unwrap_err().contains("counting aliases"));
        assert!(read(&chain(1)).unwrap_err().contains("nested deeper"));
    }
}
