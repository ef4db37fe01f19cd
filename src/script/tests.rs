//! The language, rule by rule.
