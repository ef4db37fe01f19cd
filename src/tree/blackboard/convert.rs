//! Numbers and truths in text, read as BehaviorTree.CPP reads them.

use crate::base::{Peek, Value};

/// The whole number that `text` starts with, so `7.9` gives 7.
pub(super) fn parse_int_prefix(text: &str) -> Option<i64> {
    let text = text.trim_start();
    text[..digits_end(text, usize::from(text.starts_with('-')))].parse().ok()
}

/// The real number that `text` starts with, so `2.5m` gives 2.5.
pub(super) fn parse_float_prefix(text: &str) -> Option<f64> {
    let text = text.trim();
    let mut end = digits_end(text, usize::from(text.starts_with('-')));
    if text[end..].starts_with('.') {
        end = digits_end(text, end + 1);
    }
    let number = |end: usize| text[..end].parse().ok();
    let with_exponent = text[end..].strip_prefix(['e', 'E']).and_then(|exponent| {
        number(digits_end(text, end + 1 + usize::from(exponent.starts_with(['+', '-']))))
    });
    with_exponent.or_else(|| number(end)).or_else(|| text.parse().ok())
}

fn digits_end(text: &str, start: usize) -> usize {
    start + text[start..].bytes().take_while(u8::is_ascii_digit).count()
}

/// The number or truth that all of `text` spells, or else the text itself.
pub(crate) fn infer(text: &str) -> Value {
    let word = text.trim();
    (word.parse().ok().map(Value::Int))
        .or_else(|| word.parse().ok().map(Value::UInt))
        .or_else(|| word.parse().ok().map(Value::Float))
        .or_else(|| Value::parse_truth(word).map(Value::Bool))
        .unwrap_or_else(|| text.into())
}

impl Peek<'_> {
    /// The number that this is, or that its text starts with.
    pub(crate) fn coerce(self) -> Option<f64> {
        match self {
            Self::Text("true") => Some(1.0),
            Self::Text("false") => Some(0.0),
            Self::Text(text) => parse_float_prefix(text),
            other => other.as_f64(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_from_the_start_of_the_text() {
        for (text, int, float) in [
            ("7.9", Some(7), Some(7.9)),
            ("-3m", Some(-3), Some(-3.0)),
            ("1e3", Some(1), Some(1000.0)),
            ("2e", Some(2), Some(2.0)),
            ("2.5E-1é", Some(2), Some(0.25)),
            (".5", None, Some(0.5)),
            (" 4 ", Some(4), Some(4.0)),
            ("inf", None, Some(f64::INFINITY)),
            ("-", None, None),
            ("e5", None, None),
            ("", None, None),
        ] {
            assert_eq!((parse_int_prefix(text), parse_float_prefix(text)), (int, float), "{text}");
        }
    }

    #[test]
    fn only_a_whole_text_is_inferred_to_be_a_number() {
        assert_eq!(infer("3"), Value::Int(3));
        assert_eq!(infer("0.3"), Value::Float(0.3));
        assert_eq!(infer("true"), Value::Bool(true));
        assert_eq!(infer("3;4"), Value::from("3;4"));
    }
}
