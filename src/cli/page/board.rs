//! All that the page is told without asking, and which of it a browser has not seen.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Map, Value as Json, json};

use super::PastPoint;
use super::entry::{Entries, TimeLineEntry};
use crate::report::structure::Structure;
use crate::report::wire::{BlackboardView, Snapshot};

/// How many of the trees that were last shown can still be drawn.
const MAX_TREES: usize = 32;

/// What is shown, and whether it can be trusted.
#[derive(Clone, Default, PartialEq, Serialize)]
pub(crate) struct PageLink {
    pub name: Option<String>,
    pub tick: u64,
    /// Why the present is not known.
    pub trouble: Option<String>,
    pub doubt: Option<String>,
    /// A record has no present, and opens at this point.
    pub opens_at: Option<PastPoint>,
}

/// The first and the last time of the time line.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub(crate) struct TimeLineSpan {
    pub start: i64,
    pub end: i64,
}

/// A value with the version of the board in which it was set.
struct BoardPart<T>(Option<(u64, T)>);

impl<T> Default for BoardPart<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Serialize> BoardPart<T> {
    fn holds(&self, is_it: impl FnOnce(&T) -> bool) -> bool {
        self.0.as_ref().is_some_and(|(_, value)| is_it(value))
    }

    fn set(&mut self, value: T, version: &mut u64) {
        *version += 1;
        self.0 = Some((*version, value));
    }

    fn since(&self, seen: u64) -> Option<Json> {
        self.0.as_ref().filter(|(version, _)| *version > seen).map(|(_, value)| json!(value))
    }
}

/// A tree with a name for its content, which is the same for every load of the same files.
#[derive(Clone, Serialize)]
pub(super) struct ShapedTree {
    pub shape: String,
    #[serde(flatten)]
    structure: Arc<Structure>,
}

impl ShapedTree {
    pub fn new(structure: Arc<Structure>) -> Self {
        Self { shape: structure.shape(), structure }
    }
}

#[derive(Default)]
pub(crate) struct Board {
    /// Versions count within an edition. A browser that has another one starts afresh.
    edition: String,
    version: u64,
    link: BoardPart<PageLink>,
    span: BoardPart<TimeLineSpan>,
    tree: BoardPart<ShapedTree>,
    snapshot: BoardPart<Arc<Snapshot>>,
    blackboard: BoardPart<Arc<BlackboardView>>,
    entries: Entries,
    drawable: IndexMap<String, Arc<Structure>>,
}

fn new_edition() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

impl Board {
    pub(super) fn new() -> Self {
        Self { edition: new_edition(), ..Self::default() }
    }

    pub fn set_link(&mut self, link: PageLink) {
        if !self.link.holds(|old| *old == link) {
            self.link.set(link, &mut self.version);
        }
    }

    pub fn set_span(&mut self, span: TimeLineSpan) {
        if !self.span.holds(|old| *old == span) {
            self.span.set(span, &mut self.version);
        }
    }

    pub fn add(&mut self, entry: TimeLineEntry) {
        self.version += 1;
        self.entries.add(entry, self.version);
    }

    pub(super) fn keep_drawable(&mut self, tree: &ShapedTree) {
        self.drawable.shift_remove(&tree.shape);
        self.drawable.insert(tree.shape.clone(), Arc::clone(&tree.structure));
        if self.drawable.len() > MAX_TREES {
            self.drawable.shift_remove_index(0);
        }
    }

    pub(super) fn structure(&self, shape: &str) -> Option<Arc<Structure>> {
        let present = self.tree.0.as_ref().filter(|(_, tree)| tree.shape == shape);
        present.map(|(_, tree)| &tree.structure).or(self.drawable.get(shape)).cloned()
    }

    /// What a browser is given with its news, and names when it asks for more.
    pub(super) fn bookmark(&self) -> String {
        format!("{}.{}", self.edition, self.version)
    }

    pub(super) fn news(&self, bookmark: &str) -> Json {
        let seen = bookmark.split_once('.').filter(|(edition, _)| *edition == self.edition);
        let seen = seen.and_then(|(_, version)| version.parse().ok()).unwrap_or(0);
        let parts = [
            ("bookmark", Some(self.bookmark().into())),
            ("afresh", Some((seen == 0).into())),
            ("link", self.link.since(seen)),
            ("span", self.span.since(seen)),
            ("tree", self.tree.since(seen)),
            ("snapshot", self.snapshot.since(seen)),
            ("blackboard", self.blackboard.since(seen)),
            ("entries", Some(json!(self.entries.since(seen)))),
            ("is_cut", Some(self.entries.is_cut.into())),
        ];
        let parts = parts.into_iter().filter_map(|(name, part)| Some((name.to_owned(), part?)));
        parts.collect::<Map<_, _>>().into()
    }
}

/// Only a running executor has a present.
#[cfg(feature = "ros")]
impl Board {
    pub fn set_run(&mut self, structure: &Arc<Structure>, snapshot: &Arc<Snapshot>) {
        if !self.tree.holds(|old| Arc::ptr_eq(&old.structure, structure)) {
            let tree = ShapedTree::new(Arc::clone(structure));
            self.keep_drawable(&tree);
            self.tree.set(tree, &mut self.version);
        }
        if !self.snapshot.holds(|old| Arc::ptr_eq(old, snapshot)) {
            self.snapshot.set(Arc::clone(snapshot), &mut self.version);
        }
    }

    pub fn set_blackboard(&mut self, blackboard: &Arc<BlackboardView>) {
        if !self.blackboard.holds(|old| Arc::ptr_eq(old, blackboard)) {
            self.blackboard.set(Arc::clone(blackboard), &mut self.version);
        }
    }

    /// Time has gone back to `at`.
    pub fn rewind(&mut self, at: i64) {
        self.entries.forget_after(at);
        self.edition = new_edition();
    }
}
