//! One stream of changes.
