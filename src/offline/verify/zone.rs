//! Sets of readings of clocks, as bounds on the differences between any two, in nanoseconds.

const UNBOUNDED: i64 = i64::MAX / 2;

/// Clock 0 always reads zero. The bounds are as tight as they can be.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Zone {
    size: usize,
    /// At `size * a + b`: by how much clock `a` can be ahead of clock `b`.
    bounds: Vec<i64>,
}

/// Where a clock of a new zone comes from.
#[derive(Clone, Copy)]
pub(super) enum ClockSource {
    /// A clock of the old zone. Clock 0 gives one that has just been started.
    Old(usize),
    /// It reads anything from zero up to this.
    AtMost(i64),
}

fn sum(one: i64, other: i64) -> i64 {
    if one >= UNBOUNDED || other >= UNBOUNDED { UNBOUNDED } else { one + other }
}

impl Zone {
    pub fn without_clocks() -> Self {
        Self { size: 1, bounds: vec![0] }
    }

    pub fn clocks(&self) -> usize {
        self.size - 1
    }

    fn bound(&self, ahead: usize, behind: usize) -> i64 {
        self.bounds[self.size * ahead + behind]
    }

    /// One with these clocks, from number 1 on.
    pub fn with_clocks(&self, clocks: &[ClockSource]) -> Self {
        use ClockSource::{AtMost, Old};
        let all = || std::iter::once(Old(0)).chain(clocks.iter().copied()).enumerate();
        let mut bounds = Vec::with_capacity((clocks.len() + 1).pow(2));
        for (row, ahead) in all() {
            bounds.extend(all().map(|(column, behind)| match (ahead, behind) {
                _ if row == column => 0,
                (Old(ahead), Old(behind)) => self.bound(ahead, behind),
                (Old(ahead), AtMost(_)) => self.bound(ahead, 0),
                (AtMost(most), Old(behind)) => sum(most, self.bound(0, behind)),
                (AtMost(most), AtMost(_)) => most,
            }));
        }
        Self { size: clocks.len() + 1, bounds }
    }

    /// Lets any time pass.
    pub fn let_time_pass(&mut self) {
        for clock in 1..self.size {
            self.bounds[self.size * clock] = UNBOUNDED;
        }
    }

    /// These two keep the readings that suit, and tell whether any is left.
    pub fn at_most(&mut self, clock: usize, most: i64) -> bool {
        self.limit(clock, 0, most)
    }

    pub fn at_least(&mut self, clock: usize, least: i64) -> bool {
        self.limit(0, clock, -least)
    }

    fn limit(&mut self, ahead: usize, behind: usize, most: i64) -> bool {
        if sum(most, self.bound(behind, ahead)) < 0 {
            return false;
        }
        if most < self.bound(ahead, behind) {
            for row in 0..self.size {
                for column in 0..self.size {
                    let through =
                        sum(sum(self.bound(row, ahead), most), self.bound(behind, column));
                    let bound = &mut self.bounds[self.size * row + column];
                    *bound = through.min(*bound);
                }
            }
        }
        true
    }

    pub fn includes(&self, other: &Self) -> bool {
        self.bounds.iter().zip(&other.bounds).all(|(ours, theirs)| ours >= theirs)
    }
}
