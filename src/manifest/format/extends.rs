//! Entries that build on earlier ones: `extends` and `without`.

use std::sync::Arc;

use indexmap::IndexMap;

use super::queue::names;
use crate::base::Diagnostic;
use crate::base::yaml::{Content, YamlEntry, YamlNode};

/// The entries that have been read, by section and name, each with all that it has inherited.
#[derive(Default)]
pub(crate) struct ReadEntries(IndexMap<&'static str, IndexMap<Arc<str>, YamlNode>>);

impl ReadEntries {
    /// Gives `entry` as if it spelt out what it inherits, and keeps that for later entries.
    pub fn complete(
        &mut self,
        section: &'static str,
        entry: &YamlEntry,
    ) -> Result<YamlEntry, Diagnostic> {
        let known = self.0.entry(section).or_default();
        let own = entry.value.entries().unwrap_or_default();
        let find = |key: &str| own.iter().find(|own| *own.key == *key).map(|own| &own.value);
        let value = match (find("extends"), find("without")) {
            (Some(base), without) => {
                let name = base.text()?.trim();
                let inherited = known.get(name).ok_or_else(|| {
                    base.error(format!("there is no earlier entry `{name:.60}` in `{section}`"))
                        .with_help("put that entry first, or `include` its file")
                        .suggest(name, known.keys())
                })?;
                let mut keys = inherited.entries().unwrap_or_default().to_vec();
                if let Some(without) = without {
                    leave_out(&mut keys, without)?;
                }
                let changes = own.iter().filter(|own| !matches!(&*own.key, "extends" | "without"));
                YamlNode { span: entry.value.span.clone(), content: merge(&keys, changes, true) }
            }
            (None, Some(without)) => return Err(without.error("`without` needs `extends`")),
            (None, None) => entry.value.clone(),
        };
        known.insert(Arc::clone(&entry.key), value.clone());
        Ok(YamlEntry { value, ..entry.clone() })
    }

    /// Forgets an entry, and tells whether there was one.
    pub fn remove(&mut self, section: &str, name: &str) -> bool {
        self.0.get_mut(section).and_then(|known| known.shift_remove(name)).is_some()
    }
}

/// Takes the names that `without` lists out of every map among `keys`: ports, fields and outputs.
fn leave_out(keys: &mut [YamlEntry], without: &YamlNode) -> Result<(), Diagnostic> {
    for (name, span) in names(without)? {
        let mut is_found = false;
        for key in keys.iter_mut() {
            if let Content::Map(inner) = &mut key.value.content
                && inner.iter().any(|entry| *entry.key == name)
            {
                *inner = inner.iter().filter(|entry| *entry.key != name).cloned().collect();
                is_found = true;
            }
        }
        if !is_found {
            let error =
                format!("the entry that this one extends has no port or field `{name:.60}`");
            return Err(Diagnostic::error(error).at(&span));
        }
    }
    Ok(())
}

/// `base` with `changes` in the place of its entries, or after them. At the top, where maps are
/// merged, null removes a key.
fn merge<'e>(
    base: &[YamlEntry],
    changes: impl Iterator<Item = &'e YamlEntry>,
    merges_maps: bool,
) -> Content {
    let mut merged: IndexMap<_, _> =
        base.iter().map(|entry| (Arc::clone(&entry.key), entry.clone())).collect();
    for mut change in changes.cloned() {
        if merges_maps && change.value.is_null() && merged.shift_remove(&change.key).is_some() {
            continue;
        }
        let old = merged.get(&change.key).map(|old| &old.value.content);
        if let (Some(Content::Map(old)), Content::Map(new)) = (old, &change.value.content)
            && merges_maps
        {
            change.value.content = merge(old, new.iter(), false);
        }
        merged.insert(Arc::clone(&change.key), change);
    }
    Content::Map(merged.into_values().collect())
}
