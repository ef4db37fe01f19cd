//! All the ways in which one tick can go from one state.
//!
//! The tick is run once for each list of choices. A checklist of 50 has 2^50 of those, but after
//! each item they are all in the same state again. So a run ends at a *junction* that an earlier
//! one has passed, provided that what lies beyond has asked about nothing in which the two differ.
//! The runs then form a graph without cycles, whose links tell what was learnt along them.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::base::unknown::Domain;
use crate::base::unknown::oracle::{self, Oracle, OracleChoice};
use crate::tree::{NodeId, Status};

/// With fewer choices behind it, a junction costs more than it can save.
const FEWEST_CHOICES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LinkEnd {
    Junction(usize),
    /// The end of the tick, by its number among all of them.
    Leaf(usize),
}

pub(super) struct FanLink {
    pub from: usize,
    pub to: LinkEnd,
    pub choices: SmallVec<[OracleChoice; 2]>,
    /// By variable.
    pub learnt: SmallVec<[(usize, Domain); 2]>,
    pub answers: SmallVec<[(NodeId, Status); 2]>,
}

/// A junction that the present run has passed, and the lengths of the run's lists there.
#[derive(Default)]
struct JunctionMark {
    junction: usize,
    choices: usize,
    learnt: usize,
    asked: usize,
    answers: usize,
}

#[derive(Default)]
struct Crossing {
    /// The variables that any run from here asks about, as bits.
    asks: Vec<u64>,
    /// What was known of those on the way here. It is filled in when all runs from here are done.
    needs: Option<Vec<(usize, Domain)>>,
    /// Its place in the order in which junctions were done with.
    rank: usize,
}

#[derive(Default)]
pub(super) struct Fan {
    /// The first is the start of the tick.
    crossings: Vec<Crossing>,
    by_state: FxHashMap<u128, SmallVec<[usize; 1]>>,
    passed: Vec<JunctionMark>,
    done: usize,
    pub links: Vec<FanLink>,
    pub leaves: usize,
    /// While this is false, a run just follows its choices.
    pub is_growing: bool,
}

fn set_bit(bits: &mut Vec<u64>, index: usize) {
    if bits.len() <= index / 64 {
        bits.resize(index / 64 + 1, 0);
    }
    bits[index / 64] |= 1 << (index % 64);
}

impl Crossing {
    fn asks(&self, variable: usize, oracle: &Oracle) -> bool {
        let has = |index: usize| {
            self.asks.get(index / 64).is_some_and(|word| word >> (index % 64) & 1 == 1)
        };
        has(variable) || has(oracle.group(variable))
    }

    fn suits(&self, oracle: &Oracle) -> bool {
        let Some(needs) = &self.needs else { return false };
        let course = &oracle.course;
        course.known().filter(|known| self.asks(known.variable, oracle)).count() == needs.len()
            && needs.iter().all(|(variable, domain)| course.domain(*variable) == Some(domain))
    }
}

impl Fan {
    pub fn new() -> Self {
        let crossings = vec![Crossing::default()];
        Self {
            crossings,
            passed: vec![JunctionMark::default()],
            is_growing: true,
            ..Self::default()
        }
    }

    pub fn junctions(&self) -> usize {
        self.crossings.len()
    }

    /// Whether the run has made a choice that no earlier one has, since its last junction.
    pub fn wants_junction(&self) -> bool {
        self.is_growing
            && oracle::with(|oracle| {
                let made = oracle.course.choices_made;
                made >= FEWEST_CHOICES
                    && made == oracle.course.choices.len()
                    && self.passed.last().is_some_and(|mark| made > mark.choices)
                    && !oracle.is_dismissed
            })
    }

    /// Notes that the run is in `state`. Returns whether it need not go on.
    pub fn reach_junction(&mut self, state: u128, answers: &[(NodeId, Status)]) -> bool {
        oracle::with(|oracle| {
            let alike = self.by_state.entry(state).or_default();
            let known = alike.iter().copied().find(|known| self.crossings[*known].suits(oracle));
            let junction = known.unwrap_or(self.crossings.len());
            if known.is_none() {
                alike.push(junction);
                self.crossings.push(Crossing::default());
            }
            self.link(LinkEnd::Junction(junction), answers, oracle);
            match known {
                Some(known) => self.pass_asks_up(known),
                None => self.passed.push(JunctionMark {
                    junction,
                    choices: oracle.course.choices_made,
                    learnt: oracle.course.learnt.len(),
                    asked: oracle.course.asked.len(),
                    answers: answers.len(),
                }),
            }
            known.is_some()
        })
    }

    pub fn reach_leaf(&mut self, answers: &[(NodeId, Status)]) {
        oracle::with(|oracle| self.link(LinkEnd::Leaf(self.leaves), answers, oracle));
        self.leaves += 1;
    }

    fn link(&mut self, to: LinkEnd, answers: &[(NodeId, Status)], oracle: &Oracle) {
        let Some(mark) = self.passed.last() else { return };
        let course = &oracle.course;
        for variable in &course.asked[mark.asked..] {
            set_bit(&mut self.crossings[mark.junction].asks, *variable);
        }
        let learnt = course.learnt[mark.learnt..].iter();
        self.links.push(FanLink {
            from: mark.junction,
            to,
            choices: course.choices[mark.choices..course.choices_made].into(),
            learnt: learnt.map(|known| (known.variable, known.domain.clone())).collect(),
            answers: answers[mark.answers..].into(),
        });
    }

    /// Adds what is asked beyond `junction` to what is asked beyond the last one passed.
    fn pass_asks_up(&mut self, junction: usize) {
        let Some(mark) = self.passed.last() else { return };
        let Ok([earlier, later]) = self.crossings.get_disjoint_mut([mark.junction, junction])
        else {
            return;
        };
        earlier.asks.resize(earlier.asks.len().max(later.asks.len()), 0);
        for (word, more) in earlier.asks.iter_mut().zip(&later.asks) {
            *word |= more;
        }
    }

    /// Prepares the next run, and tells whether there is one.
    pub fn backtrack(&mut self) -> bool {
        oracle::with(|oracle| {
            let Some(kept) = oracle.course.backtrack() else { return false };
            while let Some(mark) = self.passed.pop_if(|mark| mark.choices > kept) {
                self.close(&mark, oracle);
            }
            true
        })
    }

    fn close(&mut self, mark: &JunctionMark, oracle: &Oracle) {
        let crossing = &mut self.crossings[mark.junction];
        let mut needs: Vec<(usize, Domain)> = Vec::new();
        for known in oracle.course.learnt[..mark.learnt].iter().rev() {
            let is_later = needs.iter().any(|(variable, _)| *variable == known.variable);
            if crossing.asks(known.variable, oracle) && !is_later {
                needs.push((known.variable, known.domain.clone()));
            }
        }
        crossing.needs = Some(needs);
        self.done += 1;
        crossing.rank = self.done;
        self.pass_asks_up(mark.junction);
    }

    /// Orders the links so that those into a junction come before those out of it.
    pub fn finish(&mut self) {
        while let Some(mark) = self.passed.pop() {
            self.done += 1;
            self.crossings[mark.junction].rank = self.done;
        }
        self.links.sort_by_key(|link| std::cmp::Reverse(self.crossings[link.from].rank));
        self.is_growing = false;
    }
}
