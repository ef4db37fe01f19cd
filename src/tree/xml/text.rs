//! Attribute values as BehaviorTree.CPP reads them: an `&` that starts no entity is just an `&`.

use quick_xml::escape::unescape;

/// No entity that stands for a character is longer.
const LONGEST_ENTITY: usize = 12;

pub(super) fn needs_decoding(written: &str) -> bool {
    written.bytes().any(|byte| matches!(byte, b'&' | b'\r'))
}

/// Each character of the value, with the number of bytes that it is written in.
pub(super) fn characters(mut written: &str) -> impl Iterator<Item = (char, usize)> {
    std::iter::from_fn(move || {
        let first = written.chars().next()?;
        let (character, length) = match first {
            '&' => entity(written).unwrap_or(('&', 1)),
            '\r' => ('\n', if written.starts_with("\r\n") { 2 } else { 1 }),
            _ => (first, first.len_utf8()),
        };
        written = &written[length..];
        Some((character, length))
    })
}

fn entity(written: &str) -> Option<(char, usize)> {
    let end = written.bytes().take(LONGEST_ENTITY).position(|byte| byte == b';')? + 1;
    let character = unescape(&written[..end]).ok()?.parse().ok()?;
    Some((character, end))
}

/// Where the byte at `offset` of the value is written.
pub(super) fn written_offset(written: &str, offset: usize) -> usize {
    let mut decoded = 0;
    let before = characters(written).take_while(|(character, _)| {
        decoded += character.len_utf8();
        decoded <= offset
    });
    before.map(|(_, length)| length).sum()
}
