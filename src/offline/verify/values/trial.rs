//! Chooses the cells' numbers, and tries others until the computed demands are met.

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::{Computation, ValueSolver};
use crate::base::interface::Type;
use crate::base::unknown::{Aspect, Domain, Operands, REAL};
use crate::base::{Step, Value};

const MOST_TRIALS: u64 = 4000;
const USUAL_NUMBERS: [f64; 9] = [0.0, 1.0, 2.0, 0.5, 0.1, 3.0, 10.0, 100.0, 1e4];

impl ValueSolver<'_> {
    pub(super) fn choose(&mut self) {
        let demands = std::mem::take(&mut self.demands);
        let knobs: Vec<_> =
            demands.iter().map(|(computed, _)| self.knobs(computed, Operands::Scalars)).collect();
        self.take_samples();
        let is_met = |values: &Self, demand: usize| {
            let (computed, domain) = &demands[demand];
            values
                .evaluate(computed)
                .and_then(|value| value.as_f64())
                .is_some_and(|number| domain.contains(number))
        };
        let mut unmet: Vec<_> =
            (0..demands.len()).filter(|demand| !is_met(self, *demand)).collect();
        unmet.retain(|demand| !knobs[*demand].is_empty());
        let mut hints = Vec::from(USUAL_NUMBERS);
        for (computed, domain) in &demands {
            hints.extend(domain.edges().map(|edge| (edge * 1e9).round() / 1e9));
            computed.add_numbers(&mut hints);
        }
        for trial in 0..MOST_TRIALS * (1 + unmet.len() as u64).min(20) {
            let Some(demand) = unmet.first() else { return };
            let pick = |salt: u64, count: usize| {
                xxh3_64(&(trial << 3 | salt).to_le_bytes()) as usize % count
            };
            let knob = knobs[*demand][pick(0, knobs[*demand].len())];
            let [one, other] = [1, 2].map(|salt| hints[pick(salt, hints.len())]);
            let candidates = [one, one, -one, one + other, one - other, one * other, f64::NAN];
            // NaN is a last resort.
            let number =
                candidates[pick(3, candidates.len() - usize::from(trial < MOST_TRIALS / 2))];
            let cell = &mut self.cells[knob];
            let is_whole = matches!(cell.of, Some(Type::Bool | Type::Integer { .. }));
            if !cell.domain.contains(number) || (is_whole && number.fract() != 0.0) {
                continue;
            }
            let before = std::mem::replace(&mut cell.number, number);
            let (affected, others): (Vec<usize>, Vec<_>) =
                unmet.iter().partition(|demand| knobs[**demand].contains(&knob));
            let mut now_unmet: Vec<_> = (0..demands.len())
                .filter(|demand| knobs[*demand].contains(&knob) && !is_met(self, *demand))
                .collect();
            if now_unmet.len() > affected.len() {
                self.cells[knob].number = before;
            } else {
                now_unmet.splice(..0, others);
                unmet = now_unmet;
            }
        }
    }

    /// A field keeps the value that it had in the message before, if it can.
    fn take_samples(&mut self) {
        let mut earlier = FxHashMap::default();
        for root in &self.roots {
            for (key, cell) in &root.cells {
                let cell = &mut self.cells[*cell];
                let kept = earlier
                    .get(&(root.supplier, key))
                    .copied()
                    .filter(|number: &f64| !number.is_nan());
                let usual = (cell.aspect == Aspect::Presence).then_some(1.0);
                let mut numbers = kept.into_iter().chain(usual);
                cell.number = numbers
                    .find(|number| cell.domain.contains(*number))
                    .unwrap_or(cell.domain.sample());
                earlier.insert((root.supplier, key), cell.number);
            }
        }
    }

    /// The cells on which `computed` depends. They are made if need be.
    fn knobs(&mut self, computed: &Computation, takes: Operands) -> Vec<usize> {
        let (root, path, of) = match computed {
            Computation::Known(_) => return Vec::new(),
            Computation::Cell(cell) => return vec![*cell],
            Computation::Apply(operation, operands) => {
                // `min(a, b)` is of numbers, and `min(a)` of a list.
                let is_of_numbers = operation.takes() == Operands::Lists && operands.len() > 1;
                let takes = if is_of_numbers { Operands::Scalars } else { operation.takes() };
                return operands.iter().flat_map(|operand| self.knobs(operand, takes)).collect();
            }
            Computation::Part { root, path, of } => (*root, path, of),
        };
        let within = |steps: &[Step]| [path, steps].concat();
        match (of, takes) {
            (Some(Type::List(..)), _) | (None, Operands::Lists) => {
                let length = self.cell(root, path, Aspect::Length, None);
                let some = self.cells[length].domain.and(&Domain::from(1.0));
                if !some.is_empty() {
                    self.cells[length].domain = some;
                }
                vec![self.cell(root, &within(&[Step::Index(0)]), Aspect::Value, Some(REAL))]
            }
            (Some(Type::Message(_)), _) | (None, Operands::Poses) => {
                let point = of.as_ref().map(path_to_point).unwrap_or_default();
                let axis = |axis| within(&[&point[..], &[Step::field(axis)]].concat());
                ["x", "y"]
                    .map(|name| self.cell(root, &axis(name), Aspect::Value, Some(REAL)))
                    .into()
            }
            _ => vec![self.cell(root, path, Aspect::Value, of.clone())],
        }
    }

    fn evaluate(&self, computed: &Computation) -> Option<Value> {
        match computed {
            Computation::Known(value) => Some(value.clone()),
            Computation::Cell(cell) => Some(self.cells[*cell].number.into()),
            Computation::Part { root, path, .. } => self.draft(*root).to_value().get(path).ok(),
            Computation::Apply(operation, operands) => {
                let operands = operands.iter().map(|operand| self.evaluate(operand));
                operation.apply(&operands.collect::<Option<Vec<_>>>()?)
            }
        }
    }
}

impl Computation {
    fn add_numbers(&self, numbers: &mut Vec<f64>) {
        match self {
            Self::Known(value) => add_numbers_of(value, numbers),
            Self::Apply(_, operands) => {
                operands.iter().for_each(|operand| operand.add_numbers(numbers))
            }
            Self::Part { .. } | Self::Cell(_) => {}
        }
    }
}

fn add_numbers_of(value: &Value, numbers: &mut Vec<f64>) {
    if value.has_unknown() {
        return;
    }
    numbers.extend(value.as_f64());
    for part in value.items().chain(value.fields().into_iter().map(|(_, field)| field)) {
        add_numbers_of(&part, numbers);
    }
}

/// The way from a pose of any sort to its `x` and `y`.
fn path_to_point(mut of: &Type) -> Vec<Step> {
    let mut path = Vec::new();
    let inner = |of: &'_ Type| {
        ["pose", "position", "point"].into_iter().find(|name| of.field(name).is_ok())
    };
    while let Some(name) = inner(of)
        && let Ok(field) = of.field(name)
    {
        path.push(Step::field(name));
        of = field;
    }
    path
}
