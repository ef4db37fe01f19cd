//! Answers questions about unknowns, so that repeated runs meet every possible answer.
//!
//! An answer that does not follow from earlier ones is a choice. A search runs the same tick again
//! and again, and has the oracle [move on](Oracle::backtrack) to the next list of choices each time.
//! A value has no context to ask, so each thread of a search has an oracle of its own.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64;

use super::{Domain, Origin, Supplier, Unknown};

thread_local! {
    static IS_OPEN: Cell<bool> = const { Cell::new(false) };
    static ORACLE: RefCell<Oracle> = RefCell::default();
}

/// All that is known of one unknown, from some point of a run on.
#[derive(Clone, Debug)]
pub(crate) struct Knowledge {
    /// Its number in the oracle that has found this.
    pub variable: usize,
    pub unknown: Arc<Unknown>,
    pub domain: Domain,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct OracleChoice {
    pub taken: usize,
    pub count: usize,
}

/// How a fresh unknown has come about.
#[derive(Clone, Debug)]
pub(crate) enum Made {
    As(Unknown),
    /// It is this list without its first item.
    Rest(Unknown),
}

/// The choices of one run, and what has been learnt by them.
#[derive(Default)]
pub(crate) struct Course {
    /// Those that are to be repeated, and then those that have been made since.
    pub choices: Vec<OracleChoice>,
    pub choices_made: usize,
    pub learnt: Vec<Knowledge>,
    /// By variable: the last that was learnt of it.
    latest: Vec<Option<usize>>,
    /// The variables that have been asked about, whether or not the answer was open.
    pub asked: Vec<usize>,
    /// A loop has gone on past the items that are told apart, or has come to the last of those.
    pub extends_list: bool,
    pub renews_list: bool,
    extensions: usize,
}

/// What is needed to find real values for a run.
#[derive(Default)]
pub(crate) struct Evidence {
    pub touched: Vec<Unknown>,
    pub made: Vec<(Origin, Made)>,
}

/// How closely lists and numbers from outside are followed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Closeness {
    /// The items of a list up to this index are told apart.
    pub last_item: usize,
    /// Leaves out NaN and longer lists. That can find a breach, but proves nothing.
    pub is_plain: bool,
}

#[derive(Default)]
pub(crate) struct Oracle {
    pub closeness: Closeness,
    pub course: Course,
    variables: FxHashMap<u64, usize>,
    /// By variable: the one that stands for its whole origin.
    groups: Vec<usize>,
    /// The origins that exist as the tick begins, and those that it has made.
    pub live: Vec<Origin>,
    pub issued: Vec<Origin>,
    /// While this is set, what is made belongs to a rule.
    pub is_for_rule: bool,
    made_for_rules: u32,
    /// While this is set, the run no longer counts, and no choice is made.
    pub is_dismissed: bool,
    /// Why the search may have missed something.
    pub doubt: Option<Doubt>,
    /// The entries that a script counts in, and those of them whose count has been asked about.
    pub counters: FxHashSet<u32>,
    pub needed_counts: FxHashSet<u32>,
    pub evidence: Option<Evidence>,
    pub texts: FxHashMap<u64, Arc<str>>,
    /// The cuts of the number line that took long to find.
    pub cuts: FxHashMap<u64, Domain>,
}

#[derive(Clone, Debug)]
pub(crate) enum Doubt {
    /// Something has needed the exact value of this.
    Look(Unknown),
    /// An input was read by something that did not name it when the tree loaded.
    Unannounced,
    /// A loop over a list from outside took no time.
    EndlessLoop,
}

/// Gives this thread a new oracle, and makes the scripts that it compiles aware of unknowns.
pub(crate) struct Session(());

impl Session {
    pub fn open(closeness: Closeness) -> Self {
        IS_OPEN.set(true);
        ORACLE.set(Oracle { closeness, ..Oracle::default() });
        Self(())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        IS_OPEN.set(false);
        ORACLE.take();
    }
}

/// Does `work` as a thread does that is not searching.
pub(crate) fn apart<T>(work: impl FnOnce() -> T) -> T {
    let was_open = IS_OPEN.replace(false);
    let result = work();
    IS_OPEN.set(was_open);
    result
}

pub(crate) fn is_open() -> bool {
    IS_OPEN.get()
}

/// `work` must not look at an unknown.
pub(crate) fn with<T>(work: impl FnOnce(&mut Oracle) -> T) -> T {
    ORACLE.with_borrow_mut(work)
}

/// Which of `pieces` the unknown is in. If it can be in none, that is their count.
pub(crate) fn ask(unknown: &Unknown, pieces: &[Domain]) -> usize {
    check_parked(unknown);
    with(|oracle| oracle.ask(unknown, pieces))
}

/// Any of `count` things.
pub(crate) fn choose(count: usize) -> usize {
    with(|oracle| oracle.choose(count))
}

/// The origin that `supplier` has in this tick, however often it is asked for.
pub(crate) fn current(supplier: Supplier) -> Origin {
    with(|oracle| unused(supplier, |origin| oracle.live.contains(origin)))
}

pub(crate) fn fresh(supplier: Supplier) -> Origin {
    with(|oracle| {
        if oracle.is_for_rule && supplier == Supplier::Node {
            oracle.made_for_rules += 1;
            return Origin { supplier: Supplier::Rule, serial: oracle.made_for_rules };
        }
        let is_used =
            |origin: &Origin| oracle.live.contains(origin) || oracle.issued.contains(origin);
        let origin = unused(supplier, is_used);
        oracle.issued.push(origin);
        origin
    })
}

fn unused(supplier: Supplier, is_used: impl Fn(&Origin) -> bool) -> Origin {
    let mut origin = Origin { supplier, serial: 0 };
    while is_used(&origin) {
        origin.serial += 1;
    }
    origin
}

/// A number that stands for `text`, so that texts can be told apart as numbers are.
pub(crate) fn text_number(text: &str) -> f64 {
    let number = xxh3_64(text.as_bytes()) >> 12;
    with(|oracle| {
        oracle.texts.entry(number).or_insert_with(|| text.into());
    });
    number as f64
}

pub(super) fn note_touched(unknown: &Unknown) {
    with(|oracle| {
        if let Some(evidence) = &mut oracle.evidence {
            evidence.touched.push(unknown.clone());
        }
    });
}

pub(crate) fn note_made(origin: Origin, made: impl FnOnce() -> Made) {
    with(|oracle| {
        if let Some(evidence) = &mut oracle.evidence {
            evidence.made.push((origin, made()));
        }
    });
}

pub(crate) fn check_parked(unknown: &Unknown) {
    if unknown.origin().is_some_and(|origin| origin.supplier == Supplier::Parked) {
        with(|oracle| oracle.raise(Doubt::Unannounced));
    }
}

pub(super) fn doubt_look_at(unknown: &Unknown) {
    with(|oracle| {
        if !oracle.needs_count_of(unknown) {
            oracle.raise(Doubt::Look(unknown.clone()));
        }
    });
}

impl Course {
    /// Begins a run that repeats the choices so far.
    pub fn rewind(&mut self) {
        for knowledge in self.learnt.drain(..) {
            self.latest[knowledge.variable] = None;
        }
        self.asked.clear();
        self.choices_made = 0;
        self.extends_list = false;
        self.renews_list = false;
        self.extensions = 0;
    }

    /// Moves on to the next list of choices, and tells how many of them are as before.
    pub fn backtrack(&mut self) -> Option<usize> {
        self.choices.truncate(self.choices_made);
        while let Some(last) = self.choices.last_mut() {
            if last.taken + 1 < last.count {
                last.taken += 1;
                return Some(self.choices.len() - 1);
            }
            self.choices.pop();
        }
        None
    }

    /// All that it has noted of lists, as one number.
    pub fn list_marks(&self) -> u64 {
        (self.extensions as u64) << 1 | u64::from(self.renews_list)
    }

    pub fn domain(&self, variable: usize) -> Option<&Domain> {
        Some(&self.learnt[(*self.latest.get(variable)?)?].domain)
    }

    /// The last that has been learnt of each unknown.
    pub fn known(&self) -> impl Iterator<Item = &Knowledge> {
        let all = self.learnt.iter().enumerate();
        all.filter(|(index, known)| self.latest[known.variable] == Some(*index))
            .map(|(_, known)| known)
    }

    fn learn(&mut self, knowledge: Knowledge) {
        if self.latest.len() <= knowledge.variable {
            self.latest.resize(knowledge.variable + 1, None);
        }
        self.latest[knowledge.variable] = Some(self.learnt.len());
        self.learnt.push(knowledge);
    }
}

impl Oracle {
    pub fn variable(&mut self, unknown: &Unknown) -> usize {
        if let Some(variable) = self.variables.get(&unknown.key()) {
            return *variable;
        }
        let group = unknown.origin().map(|origin| self.group_of(origin));
        self.intern(unknown.key(), group)
    }

    /// The variable that stands for everything about `origin`.
    pub fn group_of(&mut self, origin: Origin) -> usize {
        self.intern(origin.number(), None)
    }

    pub fn group(&self, variable: usize) -> usize {
        self.groups[variable]
    }

    fn intern(&mut self, key: u64, group: Option<usize>) -> usize {
        let next = self.groups.len();
        *self.variables.entry(key).or_insert_with(|| {
            self.groups.push(group.unwrap_or(next));
            next
        })
    }

    /// Takes it as known that `unknown`, of which nothing is known yet, is in `domain`.
    pub fn assume(&mut self, unknown: Arc<Unknown>, domain: Domain) {
        let variable = self.variable(&unknown);
        self.course.learn(Knowledge { variable, unknown, domain });
    }

    /// What `unknown` may still be. Nothing is chosen.
    pub fn domain_of(&mut self, unknown: &Unknown) -> Domain {
        let variable = self.variable(unknown);
        self.course.asked.push(variable);
        self.course.domain(variable).cloned().unwrap_or_else(|| unknown.first_domain())
    }

    fn ask(&mut self, unknown: &Unknown, pieces: &[Domain]) -> usize {
        if self.needs_count_of(unknown) {
            return 0;
        }
        let before = self.domain_of(unknown);
        let narrowed = pieces.iter().map(|piece| before.and(piece));
        let narrowed =
            narrowed.map(|domain| if unknown.is_whole() { domain.whole() } else { domain });
        let mut options: SmallVec<[_; 3]> =
            narrowed.enumerate().filter(|(_, domain)| !domain.is_empty()).collect();
        if self.closeness.is_plain && before.has_numbers() {
            options.retain(|(_, domain)| domain.has_numbers());
        }
        if options.is_empty() {
            return pieces.len();
        }
        let (piece, domain) = options.swap_remove(self.choose(options.len()));
        if domain != before {
            self.assume(Arc::new(unknown.clone()), domain);
        }
        piece
    }

    fn choose(&mut self, count: usize) -> usize {
        let course = &mut self.course;
        if count <= 1 || self.is_dismissed {
            return 0;
        }
        if course.choices_made == course.choices.len() {
            course.choices.push(OracleChoice { taken: 0, count });
        }
        course.choices_made += 1;
        course.choices[course.choices_made - 1].taken.min(count - 1)
    }

    /// Whether a loop over a list from outside has one more item, after those that are told apart.
    pub(super) fn extend_list(&mut self) -> bool {
        const MOST_IN_ONE_TICK: usize = 3;
        if self.course.extensions == MOST_IN_ONE_TICK {
            self.raise(Doubt::EndlessLoop);
            return false;
        }
        let is_extended = self.choose(2) == 1;
        self.course.extensions += usize::from(is_extended);
        self.course.extends_list |= is_extended;
        is_extended
    }

    fn needs_count_of(&mut self, unknown: &Unknown) -> bool {
        let Some(Supplier::Tally(slot)) = unknown.tally() else { return false };
        self.needed_counts.insert(slot);
        true
    }

    fn raise(&mut self, doubt: Doubt) {
        if !self.is_dismissed {
            self.doubt.get_or_insert(doubt);
        }
    }
}
