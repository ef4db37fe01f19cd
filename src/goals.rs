//! The life of goals.
