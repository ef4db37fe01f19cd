//! Users' text made safe for one line of a terminal, a log or XML.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// `text` on one line. Characters that could steer a terminal, reorder the text around them or
/// break XML are replaced by `�`.
pub(crate) fn printable(text: &str) -> String {
    let replace = |character| match character {
        '\t' | '\n' | '\r' | '\u{2028}' | '\u{2029}' => ' ',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => '�',
        _ if char::is_control(character) => '�',
        _ => character,
    };
    text.chars().map(replace).collect()
}

/// The [`printable`] form of `text` in at most `columns` columns, ending in `…` if it is cut.
pub(crate) fn clipped(text: &str, columns: usize) -> String {
    let text = printable(text);
    if text.width() <= columns {
        return text;
    }
    let mut used = 1;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used <= columns
    };
    text.chars().take_while(fits).chain((columns > 0).then_some('…')).collect()
}

/// The words of `text` in lines of at most `columns` columns, unless one word is longer.
#[cfg(feature = "ros")]
pub(crate) fn wrapped(text: &str, columns: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in printable(text).split(' ').filter(|word| !word.is_empty()) {
        match lines.last_mut() {
            Some(line) if line.width() + 1 + word.width() <= columns => line.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_line_breaks_are_disarmed() {
        assert_eq!(printable("a\x1b[2J\nb\u{9b}\u{202e}é"), "a�[2J b��é");
    }

    #[test]
    #[cfg(feature = "ros")]
    fn wrapping_keeps_every_word() {
        assert_eq!(wrapped("ab 日本\nc overlong d", 7), ["ab 日本", "c", "overlong", "d"]);
    }

    #[test]
    fn clipping_counts_columns() {
        assert_eq!(clipped("日本語", 6), "日本語");
        assert_eq!(clipped("日本語", 4), "日…");
        assert_eq!(clipped("abc", 0), "");
    }
}
