//! Which ends of a tick can be reached by a run that fits a term of a rule.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::fan::{Fan, FanLink, LinkEnd};
use super::queries::{Cube, Literal, RuleTerm};
use crate::base::unknown::oracle::OracleChoice;
use crate::manifest::rules::Atom;

/// After so many passes over the fan for one term, what is left counts as possible.
const MOST_PASSES: usize = 2000;
/// So many answers can be demanded at once. A set of their subsets then fits one word.
const MOST_ANSWERS: usize = 6;

pub(super) struct Fitting<'f> {
    pub fan: &'f Fan,
    pub atoms: &'f [Atom],
}

/// What a link has to agree with.
struct Sieve<'s> {
    cube: &'s Cube,
    /// By variable, the literals that are not yet narrowed down to a cube.
    loose: FxHashMap<usize, SmallVec<[&'s Literal; 1]>>,
    needed: Vec<&'s Atom>,
    forbidden: Vec<&'s Atom>,
}

/// For each junction and leaf: with which subsets of the needed answers it is reached, as bits.
struct Reach {
    junctions: Vec<u64>,
    leaves: Vec<u64>,
}

fn agrees(link: &FanLink, cube: &Cube) -> bool {
    link.learnt.iter().all(|(variable, domain)| {
        cube.known.iter().all(|known| known.variable != *variable || known.domain.meets(domain))
    })
}

impl Sieve<'_> {
    /// The needed answers that the link gives, as bits, if a run may take it.
    fn pass(&self, link: &FanLink) -> Option<usize> {
        let gives = |atom: &Atom| {
            link.answers
                .iter()
                .any(|(node, status)| Some(*status) == atom.answer() && atom.nodes.contains(node))
        };
        let mut loose =
            link.learnt.iter().filter_map(|(variable, _)| self.loose.get(variable)).flatten();
        let is_open = agrees(link, self.cube)
            && loose.all(|literal| literal.cubes.iter().any(|cube| agrees(link, cube)))
            && !self.forbidden.iter().any(|atom| gives(atom));
        let given = self.needed.iter().enumerate().filter(|(_, atom)| gives(atom));
        is_open.then(|| given.map(|(bit, _)| 1 << bit).sum())
    }

    fn all_needed(&self) -> usize {
        (1 << self.needed.len()) - 1
    }
}

fn subsets(set: u64) -> impl Iterator<Item = usize> {
    (0..u64::BITS - set.leading_zeros())
        .map(|subset| subset as usize)
        .filter(move |subset| set >> subset & 1 == 1)
}

impl Fitting<'_> {
    /// Calls `fits` with each of `leaves` that a run which fits `term` can end in, and with the
    /// cube that it fits. There is no cube where that was too hard to tell.
    pub fn find(
        &self,
        term: &RuleTerm,
        mut leaves: Vec<usize>,
        fits: &mut dyn FnMut(usize, Option<&Cube>),
    ) {
        let (sure, open): (Vec<&Literal>, Vec<_>) = term
            .literals
            .iter()
            .map(|literal| &**literal)
            .partition(|literal| literal.cubes.len() == 1);
        let Some(cube) = first_cubes(Cube::default(), &sure) else { return };
        let mut passes = 0;
        if let Some(plainest) = first_cubes(cube.clone(), &open).filter(|_| !open.is_empty()) {
            self.narrow(&plainest, &[], &mut leaves, &mut passes, fits);
        }
        self.narrow(&cube, &open, &mut leaves, &mut passes, fits);
    }

    /// Takes the leaves that fit out of `leaves`.
    fn narrow(
        &self,
        cube: &Cube,
        open: &[&Literal],
        leaves: &mut Vec<usize>,
        passes: &mut usize,
        fits: &mut dyn FnMut(usize, Option<&Cube>),
    ) {
        if leaves.is_empty() {
            return;
        }
        *passes += 1;
        let sieve = self.sieve(cube, open);
        let reach = self.reach(&sieve);
        let is_reached = |leaf: &mut usize| reach.leaves[*leaf] >> sieve.all_needed() & 1 == 1;
        let mut reached: Vec<_> = leaves.extract_if(.., is_reached).collect();
        let Some((next, rest)) = open.split_first().filter(|_| *passes < MOST_PASSES) else {
            for leaf in reached {
                fits(leaf, open.is_empty().then_some(cube));
            }
            return;
        };
        for narrower in next.cubes.iter().filter_map(|choice| cube.clone().and(choice)) {
            self.narrow(&narrower, rest, &mut reached, passes, fits);
        }
        leaves.extend(reached);
    }

    fn sieve<'s>(&'s self, cube: &'s Cube, open: &[&'s Literal]) -> Sieve<'s> {
        let mut loose = FxHashMap::<_, SmallVec<_>>::default();
        for literal in open {
            for known in literal.cubes.iter().flat_map(|cube| &cube.known) {
                loose.entry(known.variable).or_default().push(*literal);
            }
        }
        let atoms = |wanted: bool| {
            let answers =
                cube.answers.iter().filter(move |(_, has_answered)| *has_answered == wanted);
            answers.map(|(atom, _)| &self.atoms[*atom])
        };
        Sieve {
            cube,
            loose,
            needed: atoms(true).take(MOST_ANSWERS).collect(),
            forbidden: atoms(false).collect(),
        }
    }

    fn reach(&self, sieve: &Sieve) -> Reach {
        let mut reach =
            Reach { junctions: vec![0; self.fan.junctions()], leaves: vec![0; self.fan.leaves] };
        reach.junctions[0] = 1;
        for link in &self.fan.links {
            let before = reach.junctions[link.from];
            let Some(given) = (before != 0).then(|| sieve.pass(link)).flatten() else { continue };
            let after = subsets(before).fold(0, |set, subset| set | 1 << (subset | given));
            match link.to {
                LinkEnd::Junction(junction) => reach.junctions[junction] |= after,
                LinkEnd::Leaf(leaf) => reach.leaves[leaf] |= after,
            }
        }
        reach
    }

    /// The choices of a run that fits `cube` and ends in `leaf`.
    pub fn choices(&self, cube: &Cube, leaf: usize) -> Option<Vec<OracleChoice>> {
        let sieve = self.sieve(cube, &[]);
        let reach = self.reach(&sieve);
        let mut end = LinkEnd::Leaf(leaf);
        let mut needed = sieve.all_needed();
        let mut choices = Vec::new();
        while end != LinkEnd::Junction(0) {
            let ways = self.fan.links.iter().filter(|link| link.to == end).filter_map(|link| {
                let given = sieve.pass(link)?;
                Some((
                    link,
                    subsets(reach.junctions[link.from]).find(|before| before | given == needed)?,
                ))
            });
            // Silence and NaN make poor stories.
            let oddity = |(link, _): &(&FanLink, usize)| {
                let nans = link.learnt.iter().filter(|(_, domain)| !domain.has_numbers()).count();
                (nans, link.choices.first().map(|choice| choice.taken))
            };
            let (link, before) = ways.min_by_key(oddity)?;
            choices.splice(..0, link.choices.iter().copied());
            end = LinkEnd::Junction(link.from);
            needed = before;
        }
        Some(choices)
    }
}

fn first_cubes(cube: Cube, literals: &[&Literal]) -> Option<Cube> {
    literals.iter().try_fold(cube, |cube, literal| cube.and(&literal.cubes[0]))
}
