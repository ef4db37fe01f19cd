//! Which parts of a message are read.

use std::sync::Arc;

use super::Step;

/// A set of fields, at any depth. A list is in it as a whole or not at all.
#[derive(Clone, Debug, Default)]
pub(crate) struct FieldSet {
    is_whole: bool,
    fields: Vec<(Arc<str>, FieldSet)>,
    /// The elements of a list that are named.
    indexes: Vec<i64>,
}

static WHOLE: FieldSet = FieldSet::WHOLE;

impl FieldSet {
    pub const NONE: Self = Self { is_whole: false, fields: Vec::new(), indexes: Vec::new() };
    pub const WHOLE: Self = Self { is_whole: true, fields: Vec::new(), indexes: Vec::new() };

    pub fn whole() -> &'static Self {
        &WHOLE
    }

    /// Adds all that `path` leads to.
    pub fn add(&mut self, path: &[Step]) {
        match path {
            [] => self.is_whole = true,
            [Step::Index(index), ..] => {
                self.is_whole = true;
                self.indexes.push(*index);
            }
            [Step::Field(name), rest @ ..] => self.entry(name).add(rest),
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.is_whole |= other.is_whole;
        self.indexes.extend(&other.indexes);
        self.indexes.sort_unstable();
        self.indexes.dedup();
        for (name, fields) in &other.fields {
            self.entry(name).merge(fields);
        }
        if self.is_whole {
            for (_, fields) in &mut self.fields {
                fields.merge(&WHOLE);
            }
        }
    }

    fn entry(&mut self, name: &Arc<str>) -> &mut Self {
        let known = self.fields.iter().position(|(known, _)| known == name);
        let position = known.unwrap_or_else(|| {
            self.fields.push((Arc::clone(name), Self::NONE));
            self.fields.len() - 1
        });
        &mut self.fields[position].1
    }

    /// What is in the set of the field `name`.
    pub fn within(&self, name: &str) -> Option<&Self> {
        let named = self.fields.iter().find(|(known, _)| **known == *name);
        let named = named.map(|(_, fields)| fields);
        if self.is_whole { named.filter(|fields| fields.is_whole).or(Some(&WHOLE)) } else { named }
    }

    pub fn indexes(&self) -> &[i64] {
        &self.indexes
    }

    /// The parts of this set that `other` lacks, each as a path that begins with `root`.
    pub fn beyond(&self, other: &Self, root: &str) -> Vec<String> {
        if self.is_whole && !other.is_whole {
            return vec![root.to_owned()];
        }
        let beyond = |(name, fields): &(Arc<str>, Self)| {
            fields.beyond(other.within(name).unwrap_or(&Self::NONE), &format!("{root}.{name}"))
        };
        self.fields.iter().flat_map(beyond).collect()
    }
}
