//! The functions of numbers, lists and text. `age` is not here, as it takes a key and no value.

use std::ops::Range;

use super::SyntaxError;
use crate::base::{PathError, Step, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Function {
    Min,
    Max,
    Abs,
    Hypot,
    Len,
}

impl Function {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "min" => Self::Min,
            "max" => Self::Max,
            "abs" => Self::Abs,
            "hypot" => Self::Hypot,
            "len" => Self::Len,
            _ => return None,
        })
    }

    pub fn unknown(name: &str, bytes: &Range<usize>) -> SyntaxError {
        SyntaxError::new(format!("there is no function `{name}`"), bytes.clone())
            .with_help("the functions are `min`, `max`, `abs`, `hypot`, `len` and `age`")
    }

    pub fn check_count(
        self,
        name: &str,
        count: usize,
        bytes: Range<usize>,
    ) -> Result<(), SyntaxError> {
        match self {
            Self::Abs | Self::Len if count != 1 => {
                Err(SyntaxError::new(format!("`{name}` takes one argument"), bytes))
            }
            _ => Ok(()),
        }
    }

    /// The result for no numbers at all.
    pub fn start(self) -> f64 {
        if self == Self::Hypot { 0.0 } else { f64::NAN }
    }

    /// Takes one more number into the result. `min` and `max` pass over NaN.
    #[inline]
    pub fn fold(self, result: f64, number: f64) -> f64 {
        match self {
            Self::Min => result.min(number),
            Self::Max => result.max(number),
            Self::Hypot => result.hypot(number),
            Self::Abs | Self::Len => number.abs(),
        }
    }

    /// Takes every number of a list into the result.
    pub fn fold_list(self, mut result: f64, list: &Value, path: &[Step]) -> Result<f64, PathError> {
        list.each_number(path, &mut |number| result = self.fold(result, number))?;
        Ok(result)
    }
}
