//! Splits a script into tokens.

use std::ops::Range;

use super::SyntaxError;
use super::expr::Assignment;
use super::operators::{Arithmetic, Binary, Comparison};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'t> {
    Whole(u64),
    Real(f64),
    Text(&'t str),
    Name(&'t str),
    Arithmetic(Arithmetic),
    Binary(Binary),
    Compare(Comparison),
    Assign(Assignment),
    /// One of `! ~ ? : ; , . ( ) [ ]`.
    Mark(u8),
    End,
}

#[derive(Clone)]
pub(super) struct Lexer<'t> {
    text: &'t str,
    position: usize,
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, position: 0 }
    }

    pub fn next(&mut self) -> Result<(Token<'t>, Range<usize>), SyntaxError> {
        let rest = self.text[self.position..].trim_start();
        let start = self.text.len() - rest.len();
        let (token, length) = match rest.chars().next() {
            None => Ok((Token::End, 0)),
            Some('0'..='9') => number(rest),
            Some(quote @ ('\'' | '"')) => match rest[1..].split_once(quote) {
                Some((text, _)) => Ok((Token::Text(text), text.len() + 2)),
                None => Err(SyntaxError::new(
                    format!("this text has no closing `{quote}`"),
                    0..rest.len(),
                )),
            },
            Some(first) if first.is_alphabetic() || first == '_' || first == '@' => {
                let length = word_end(rest, first.len_utf8());
                Ok((Token::Name(&rest[..length]), length))
            }
            Some(first) => operator(rest).ok_or_else(|| {
                SyntaxError::new(format!("unexpected {first:?}"), 0..first.len_utf8())
            }),
        }
        .map_err(|error| SyntaxError { bytes: start..start + error.bytes.end, ..error })?;
        self.position = start + length;
        Ok((token, start..self.position))
    }
}

fn word_end(text: &str, start: usize) -> usize {
    let end = text[start..].find(|letter: char| !letter.is_alphanumeric() && letter != '_');
    end.map_or(text.len(), |end| start + end)
}

fn number(text: &str) -> Result<(Token<'static>, usize), SyntaxError> {
    let hex = text.strip_prefix("0x").or(text.strip_prefix("0X")).is_some();
    let mut end = word_end(text, 0);
    if text[end..].starts_with('.') && !text[end..].starts_with("..") {
        end = word_end(text, end + 1);
    }
    if !hex && text[..end].ends_with(['e', 'E']) && text[end..].starts_with(['+', '-']) {
        end = word_end(text, end + 1);
    }
    let word = &text[..end];
    let token = if hex {
        u64::from_str_radix(&word[2..], 16).ok().map(Token::Whole)
    } else if word.bytes().all(|byte| byte.is_ascii_digit()) {
        word.parse().ok().map(Token::Whole)
    } else {
        let has_fraction = |(_, rest): (_, &str)| rest.starts_with(|c: char| c.is_ascii_digit());
        word.parse().ok().filter(|_| word.split_once('.').is_none_or(has_fraction)).map(Token::Real)
    };
    let token =
        token.ok_or_else(|| SyntaxError::new(format!("`{word}` is not a number"), 0..end))?;
    Ok((token, end))
}

fn operator(text: &str) -> Option<(Token<'static>, usize)> {
    let arithmetic = |sign: u8| match sign {
        b'+' => Some(Arithmetic::Add),
        b'-' => Some(Arithmetic::Subtract),
        b'*' => Some(Arithmetic::Multiply),
        b'/' => Some(Arithmetic::Divide),
        _ => None,
    };
    Some(match *text.as_bytes() {
        [b'.', b'.', ..] => (Token::Binary(Binary::Join), 2),
        [b'&', b'&', ..] => (Token::Binary(Binary::And), 2),
        [b'|', b'|', ..] => (Token::Binary(Binary::Or), 2),
        [b'=', b'=', ..] => (Token::Compare(Comparison::Equal), 2),
        [b'!', b'=', ..] => (Token::Compare(Comparison::NotEqual), 2),
        [b'<', b'=', ..] => (Token::Compare(Comparison::AtMost), 2),
        [b'>', b'=', ..] => (Token::Compare(Comparison::AtLeast), 2),
        [b':', b'=', ..] => (Token::Assign(Assignment::Create), 2),
        [sign @ (b'+' | b'-' | b'*' | b'/'), b'=', ..] => {
            (Token::Assign(Assignment::Update(arithmetic(sign)?)), 2)
        }
        [b'=', ..] => (Token::Assign(Assignment::Set), 1),
        [b'<', ..] => (Token::Compare(Comparison::Less), 1),
        [b'>', ..] => (Token::Compare(Comparison::Greater), 1),
        [b'&', ..] => (Token::Binary(Binary::BitAnd), 1),
        [b'|', ..] => (Token::Binary(Binary::BitOr), 1),
        [b'%', ..] => (Token::Binary(Binary::Remainder), 1),
        [b'^', ..] => (Token::Binary(Binary::BitXor), 1),
        [mark, ..] if b"!~?:;,.()[]".contains(&mark) => (Token::Mark(mark), 1),
        [sign, ..] => (Token::Arithmetic(arithmetic(sign)?), 1),
        [] => return None,
    })
}
