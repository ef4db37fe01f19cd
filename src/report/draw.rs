//! Drawings of a tree.

pub(crate) mod label;
mod layout;
pub(crate) mod svg;
#[cfg(test)]
mod tests;
pub(crate) mod text;
