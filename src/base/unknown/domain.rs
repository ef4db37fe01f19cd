//! Sets of numbers: what an unknown may still be.

use smallvec::{SmallVec, smallvec};

/// Closed spans in ascending order, with gaps between them, and perhaps NaN.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Domain {
    spans: SmallVec<[(f64, f64); 2]>,
    has_nan: bool,
}

/// Numbers the floats in their order.
fn rank(number: f64) -> i64 {
    let bits = number.to_bits().cast_signed();
    if bits < 0 { i64::MIN.wrapping_sub(bits) } else { bits }
}

fn of_rank(rank: i64) -> f64 {
    f64::from_bits(if rank < 0 { i64::MIN.wrapping_sub(rank) } else { rank }.cast_unsigned())
}

impl Domain {
    pub fn between(low: f64, high: f64) -> Self {
        let spans = if low <= high { smallvec![(low, high)] } else { SmallVec::new() };
        Self { spans, has_nan: false }
    }

    pub fn point(number: f64) -> Self {
        Self::between(number, number)
    }

    pub fn from(low: f64) -> Self {
        Self::between(low, f64::INFINITY)
    }

    pub fn nan() -> Self {
        Self::default().or_nan()
    }

    pub fn or_nan(self) -> Self {
        Self { has_nan: true, ..self }
    }

    /// The numbers for which `holds` is true, where that changes at most once from least to greatest.
    pub fn half_line(holds: impl Fn(f64) -> bool) -> Self {
        let at_first = holds(f64::NEG_INFINITY);
        let mut low = rank(f64::NEG_INFINITY);
        let mut high = rank(f64::INFINITY);
        if holds(f64::INFINITY) == at_first {
            return if at_first { Self::from(f64::NEG_INFINITY) } else { Self::default() };
        }
        while high.abs_diff(low) > 1 {
            let middle = low.midpoint(high);
            if holds(of_rank(middle)) == at_first { low = middle } else { high = middle }
        }
        match at_first {
            true => Self::between(f64::NEG_INFINITY, of_rank(low)),
            false => Self::from(of_rank(high)),
        }
    }

    /// All other numbers. NaN is no number.
    pub fn others(&self) -> Self {
        let mut spans = SmallVec::new();
        let mut start = Some(f64::NEG_INFINITY);
        for (low, high) in &self.spans {
            spans.extend(start.filter(|start| start < low).map(|start| (start, low.next_down())));
            start = (*high < f64::INFINITY).then(|| high.next_up());
        }
        spans.extend(start.map(|start| (start, f64::INFINITY)));
        Self { spans, has_nan: false }
    }

    pub fn and(&self, other: &Self) -> Self {
        let mut spans = SmallVec::new();
        for ours in &self.spans {
            let shared =
                other.spans.iter().map(|theirs| (ours.0.max(theirs.0), ours.1.min(theirs.1)));
            spans.extend(shared.filter(|(low, high)| low <= high));
        }
        Self { spans, has_nan: self.has_nan && other.has_nan }
    }

    pub fn meets(&self, other: &Self) -> bool {
        let meets = |ours: &(f64, f64)| {
            other.spans.iter().any(|theirs| ours.0 <= theirs.1 && theirs.0 <= ours.1)
        };
        (self.has_nan && other.has_nan) || self.spans.iter().any(meets)
    }

    /// Shrinks each span to its whole numbers.
    pub fn whole(mut self) -> Self {
        self.spans.retain(|(low, high)| {
            *low = low.ceil();
            *high = high.floor();
            low <= high
        });
        self
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty() && !self.has_nan
    }

    pub fn has_numbers(&self) -> bool {
        !self.spans.is_empty()
    }

    pub fn contains(&self, number: f64) -> bool {
        let within = |(low, high): &(f64, f64)| (*low..=*high).contains(&number);
        (self.has_nan && number.is_nan()) || self.spans.iter().any(within)
    }

    /// Its finite bounds.
    pub fn edges(&self) -> impl Iterator<Item = f64> {
        self.spans.iter().flat_map(|(low, high)| [*low, *high]).filter(|edge| edge.is_finite())
    }

    /// A member that is small and has few digits.
    pub fn sample(&self) -> f64 {
        let plainest = |(low, high): &(f64, f64)| match (*low > 0.0, *high < 0.0) {
            (true, _) => plainest(*low, *high),
            (_, true) => -plainest(-high, -low),
            _ => 0.0,
        };
        let samples = self.spans.iter().map(plainest);
        let order = |number: &f64| (*number < 0.0, rank(number.abs()));
        samples.min_by_key(order).unwrap_or(f64::NAN)
    }

    /// What tells it from others, as words.
    pub fn words(&self) -> impl Iterator<Item = u64> {
        let bounds = self.spans.iter().flat_map(|(low, high)| [rank(*low), rank(*high)]);
        let head = (self.spans.len() as u64) << 1 | u64::from(self.has_nan);
        std::iter::once(head).chain(bounds.map(i64::cast_unsigned))
    }
}

/// The number with the fewest digits from `low`, which is positive, up to `high`.
fn plainest(low: f64, high: f64) -> f64 {
    let scales = (0..=15).map(|decimals| 10f64.powi(decimals));
    let mut rounded =
        scales.flat_map(|scale| [0.0, 1.0].map(|up| ((low * scale).ceil() + up) / scale));
    rounded.find(|number| (low..=high).contains(number)).unwrap_or(low)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_half_line_ends_at_the_very_float_where_the_test_changes() {
        let low = Domain::half_line(|charge| charge * 100.0 < 20.0);
        let edge = low.edges().next().unwrap();
        assert!(edge * 100.0 < 20.0 && edge.next_up() * 100.0 >= 20.0);
        assert!(!low.meets(&low.others()));
        assert_eq!(low.others().others(), low);
        assert_eq!(Domain::half_line(|number| number > 0.0), Domain::from(0f64.next_up()));
    }

    #[test]
    fn samples_are_plain_members() {
        let above = |low: f64| Domain::from(low.next_up());
        assert_eq!(above(0.9).sample(), 1.0);
        assert_eq!(above(0.2).and(&above(0.9).others()).sample(), 0.3);
        assert_eq!(above(-3.5).others().sample(), -4.0);
        assert_eq!(Domain::point(0.0).others().sample(), 1.0);
        assert!(Domain::nan().sample().is_nan());
        assert!(Domain::between(0.2, 0.9).whole().is_empty());
    }
}
