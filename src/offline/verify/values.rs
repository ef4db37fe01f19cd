//! Finds real values for the unknowns of a path.
//!
//! What is known of a field gives its value at once. What is known of a computed number, such as
//! `hypot(x, y)`, is met by trying values for its fields. Whether it all fits, the simulator says.

mod trial;

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::draft::MessageDraft;
use super::plan::{InputKind, Plan};
use super::retrace::{Retraced, TracedTick};
use crate::base::interface::Type;
use crate::base::unknown::oracle::{self, Made};
use crate::base::unknown::{Aspect, Domain, Operation, Origin, Supplier, Term, Unknown};
use crate::base::{Step, Value};

/// One aspect of one part of a message.
#[derive(Clone)]
struct MessageCell {
    path: Vec<Step>,
    aspect: Aspect,
    of: Option<Type>,
    domain: Domain,
    number: f64,
    /// A field of no known type that is used as a truth.
    is_flag: bool,
}

/// What an origin stands for.
#[derive(Clone)]
enum OriginMeaning {
    /// A part of the message of this number. Of a list, it lacks the first items.
    Place {
        root: usize,
        path: Vec<Step>,
        skipped: usize,
    },
    Computed(Computation),
}

#[derive(Clone)]
enum Computation {
    Known(Value),
    Part { root: usize, path: Vec<Step>, of: Option<Type> },
    Cell(usize),
    Apply(Arc<dyn Operation>, Vec<Self>),
}

type CellKey = (String, Aspect);

/// One value from outside.
struct Root {
    supplier: Supplier,
    cells: IndexMap<CellKey, usize>,
}

pub(super) struct ValueSolver<'v> {
    touched: Vec<&'v Unknown>,
    roots: Vec<Root>,
    cells: Vec<MessageCell>,
    demands: Vec<(Computation, Domain)>,
    /// By tick.
    meanings: Vec<FxHashMap<Origin, OriginMeaning>>,
    /// By input: the root that has all the messages of a queue, and how many have been popped.
    queues: FxHashMap<usize, (usize, usize)>,
    /// By tick and input: how many messages a queue must have had by then.
    arrivals: FxHashMap<(usize, usize), usize>,
}

impl<'v> ValueSolver<'v> {
    pub fn find(trace: &'v Retraced, plan: &Plan) -> Self {
        let mut touched: Vec<_> = trace.touched.iter().collect();
        touched.sort_by_key(|part| (std::cmp::Reverse(path_of(part).len()), part.shape()));
        touched.dedup_by_key(|part| part.shape());
        let mut values = Self {
            touched,
            roots: Vec::new(),
            cells: Vec::new(),
            demands: Vec::new(),
            meanings: Vec::new(),
            queues: FxHashMap::default(),
            arrivals: FxHashMap::default(),
        };
        for tick in &trace.ticks {
            values.take_in(tick, plan);
        }
        values.choose();
        values
    }

    fn take_in(&mut self, tick: &TracedTick, plan: &Plan) {
        let mut meanings = self.meanings.last().cloned().unwrap_or_default();
        meanings.retain(|origin, _| tick.live.contains(origin));
        let queues: Vec<_> = (0..plan.inputs.len())
            .filter(|input| plan.inputs[*input].kind == InputKind::Queue)
            .collect();
        for input in &queues {
            if !self.queues.contains_key(input) {
                let root = self.add_root(Supplier::Input(*input as u32));
                self.queues.insert(*input, (root, 0));
            }
            let (root, skipped) = self.queues[input];
            meanings.insert(
                tick.inputs[*input],
                OriginMeaning::Place { root, path: Vec::new(), skipped },
            );
        }
        self.meanings.push(meanings);
        for (origin, made) in &tick.made {
            self.define(*origin, made);
        }
        for known in &tick.known {
            match self.computation(&known.unknown, Some(&known.domain)) {
                Computation::Cell(_) | Computation::Part { .. } => {}
                computed => self.demands.push((computed, known.domain.clone())),
            }
        }
        for input in queues {
            let length = self.cell(self.queues[&input].0, &[], Aspect::Length, None);
            self.arrivals.insert(
                (self.meanings.len() - 1, input),
                self.cells[length].domain.sample() as usize,
            );
        }
    }

    fn add_root(&mut self, supplier: Supplier) -> usize {
        self.roots.push(Root { supplier, cells: IndexMap::new() });
        self.roots.len() - 1
    }

    fn meaning(&mut self, origin: Origin) -> OriginMeaning {
        if let Some(meaning) = self.meanings.last().and_then(|meanings| meanings.get(&origin)) {
            return meaning.clone();
        }
        let meaning = OriginMeaning::Place {
            root: self.add_root(origin.supplier),
            path: Vec::new(),
            skipped: 0,
        };
        self.set_meaning(origin, meaning.clone());
        meaning
    }

    fn set_meaning(&mut self, origin: Origin, meaning: OriginMeaning) {
        if let Some(meanings) = self.meanings.last_mut() {
            meanings.insert(origin, meaning);
        }
    }

    fn define(&mut self, origin: Origin, made: &Made) {
        let meaning = match made {
            Made::As(derived) => OriginMeaning::Computed(self.computation(derived, None)),
            Made::Rest(list) => {
                let Some((root, path, skipped)) = self.place(list) else { return };
                if let Some((_, popped)) =
                    self.queues.values_mut().find(|(queue, _)| *queue == root && path.is_empty())
                {
                    *popped += 1;
                }
                OriginMeaning::Place { root, path, skipped: skipped + 1 }
            }
        };
        self.set_meaning(origin, meaning);
    }

    /// The root and the path of a part, and how many items it lacks.
    fn place(&mut self, part: &Unknown) -> Option<(usize, Vec<Step>, usize)> {
        let OriginMeaning::Place { root, mut path, skipped } = self.meaning(part.origin()?) else {
            return None;
        };
        let Some((first, rest)) = path_of(part).split_first() else {
            return Some((root, path, skipped));
        };
        path.push(match first {
            Step::Index(index @ 0..) => Step::Index(index + skipped as i64),
            other => other.clone(),
        });
        path.extend_from_slice(rest);
        Some((root, path, 0))
    }

    /// How `unknown` comes about. A part is narrowed to `domain` on the way.
    fn computation(&mut self, unknown: &Unknown, domain: Option<&Domain>) -> Computation {
        let (origin, aspect) = match &unknown.term {
            Term::Part { origin, aspect, .. } => (*origin, *aspect),
            Term::Derived { operation, operands } => {
                let operand = |operand: &Value| match operand.unknown() {
                    Some(inner) => self.computation(inner, None),
                    None => Computation::Known(operand.clone()),
                };
                return Computation::Apply(
                    Arc::clone(operation),
                    operands.iter().map(operand).collect(),
                );
            }
        };
        let Some((root, path, skipped)) = self.place(unknown) else {
            return match self.meaning(origin) {
                OriginMeaning::Computed(computed)
                    if path_of(unknown).is_empty() && aspect == Aspect::Value =>
                {
                    computed
                }
                _ => Computation::Known(domain.map_or(0.0, Domain::sample).into()),
            };
        };
        if aspect == Aspect::Value && domain.is_none() {
            return Computation::Part { root, path, of: unknown.of.clone() };
        }
        let number = self.cell(root, &path, aspect, unknown.of.clone());
        let is_queue = self.queues.values().any(|(queue, _)| *queue == root) && path.is_empty();
        if let Some(domain) = domain {
            let cell = &mut self.cells[number];
            let zero = Domain::point(0.0);
            cell.is_flag |= cell.of.is_none() && (*domain == zero || *domain == zero.others());
            let demanded = match aspect == Aspect::Length && (skipped > 0 || is_queue) {
                true => Domain::from(domain.sample() + skipped as f64),
                false => domain.clone(),
            };
            cell.domain =
                if cell.domain.meets(&demanded) { cell.domain.and(&demanded) } else { demanded };
        }
        Computation::Cell(number)
    }

    fn cell(&mut self, root: usize, path: &[Step], aspect: Aspect, of: Option<Type>) -> usize {
        let key = (path.iter().map(Step::to_string).collect(), aspect);
        let next = self.cells.len();
        let number = *self.roots[root].cells.entry(key).or_insert(next);
        if number == next {
            let whole = Unknown::new(Origin { supplier: Supplier::Clock, serial: 0 }, of.clone());
            let domain =
                if aspect == Aspect::Length { Domain::from(0.0) } else { whole.first_domain() };
            self.cells.push(MessageCell {
                path: path.to_vec(),
                aspect,
                of,
                domain,
                number: 0.0,
                is_flag: false,
            });
        }
        number
    }

    fn draft_of(
        &self,
        cells: impl Iterator<Item = usize> + Clone,
        supplier: Supplier,
    ) -> MessageDraft {
        let mut draft = MessageDraft::Blank;
        let cells = cells.map(|cell| &self.cells[cell]);
        for cell in cells.clone().filter(|cell| matches!(cell.aspect, Aspect::Value | Aspect::Text))
        {
            *draft.at(&cell.path) = MessageDraft::Scalar(cell.value());
        }
        let mut lengths: Vec<_> = cells.filter(|cell| cell.aspect == Aspect::Length).collect();
        lengths.sort_by_key(|cell| std::cmp::Reverse(cell.path.len()));
        for cell in lengths {
            draft.at(&cell.path).set_length(cell.number as usize);
        }
        let is_its =
            |part: &&&Unknown| part.origin().is_some_and(|origin| origin.supplier == supplier);
        for part in self.touched.iter().filter(is_its) {
            draft.provide(path_of(part), part.of.as_ref());
        }
        draft
    }

    fn draft(&self, root: usize) -> MessageDraft {
        self.draft_of(self.roots[root].cells.values().copied(), self.roots[root].supplier)
    }

    fn root_at(&self, tick: usize, origin: Origin) -> Option<usize> {
        if let OriginMeaning::Place { root, .. } = self.meanings[tick].get(&origin)? {
            Some(*root)
        } else {
            None
        }
    }

    /// The goal, result or feedback that has come in `tick`.
    pub fn message(&self, tick: usize, origin: Origin) -> MessageDraft {
        match self.root_at(tick, origin) {
            Some(root) => self.draft(root),
            None => self.draft_of(std::iter::empty(), origin.supplier),
        }
    }

    /// By tick: what an input says, unless it is silent. What a tick does not read stays as it was.
    pub fn stream(&self, trace: &Retraced, input: usize) -> Vec<Option<MessageDraft>> {
        let roots = trace
            .ticks
            .iter()
            .enumerate()
            .map(|(number, tick)| self.root_at(number, tick.inputs[input]));
        let mut present = IndexMap::<&CellKey, usize>::new();
        for (key, cell) in roots.clone().flatten().flat_map(|root| &self.roots[root].cells) {
            present.entry(key).or_insert(*cell);
        }
        let said = roots.map(|root| {
            for (key, cell) in root.iter().flat_map(|root| &self.roots[*root].cells) {
                present.insert(key, *cell);
            }
            let is_absence =
                |cell: &MessageCell| cell.aspect == Aspect::Presence && cell.number == 0.0;
            let is_silent = present.values().any(|cell| is_absence(&self.cells[*cell]));
            (!is_silent)
                .then(|| self.draft_of(present.values().copied(), Supplier::Input(input as u32)))
        });
        said.collect()
    }

    /// Whether anything on the path has read the input.
    pub fn is_read(&self, input: usize) -> bool {
        let supplier = Supplier::Input(input as u32);
        self.roots.iter().any(|root| root.supplier == supplier)
            || self
                .touched
                .iter()
                .any(|part| part.origin().is_some_and(|origin| origin.supplier == supplier))
    }

    /// The messages that a queue gets just before `tick`.
    pub fn arrivals(&self, tick: usize, input: usize) -> Vec<MessageDraft> {
        let so_far = |tick: Option<usize>| tick.map_or(0, |tick| self.arrivals[&(tick, input)]);
        let mut all = self.draft(self.queues[&input].0);
        all.items()
            .get(so_far(tick.checked_sub(1))..so_far(Some(tick)))
            .unwrap_or_default()
            .to_vec()
    }
}

impl MessageCell {
    fn value(&self) -> Value {
        match (&self.of, self.aspect) {
            (_, Aspect::Text) => {
                let known = oracle::with(|oracle| oracle.texts.get(&(self.number as u64)).cloned());
                Value::Text(known.unwrap_or_else(|| "other".into()))
            }
            (Some(Type::Bool), _) => (self.number != 0.0).into(),
            (None, _) if self.is_flag && (self.number == 0.0 || self.number == 1.0) => {
                (self.number != 0.0).into()
            }
            (Some(Type::Text { .. }), _) => self.number.to_string().into(),
            (None | Some(Type::Integer { .. }), _)
                if self.number.fract() == 0.0 && self.number.abs() < 9e18 =>
            {
                Value::Int(self.number as i64)
            }
            _ => self.number.into(),
        }
    }
}

fn path_of(part: &Unknown) -> &[Step] {
    if let Term::Part { path, .. } = &part.term { path } else { &[] }
}
