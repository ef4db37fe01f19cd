//! Turns the executor's measurements into the entries of `/diagnostics`.

use std::time::{Duration, Instant};

use super::storm::Storms;
use super::wire::{GoalView, InputState, InputView, Phase};
use crate::base::printable::printable;

/// Without a report for this long, the tick thread counts as stuck.
const STUCK_AFTER: Duration = Duration::from_secs(5);
/// How long overruns and dropped events keep their warning up.
const SHORT_MEMORY: Duration = Duration::from_secs(5);
/// How long a goal that may still be running keeps its warning up.
const LONG_MEMORY: Duration = Duration::from_secs(60);

/// What the executor measures about itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Health {
    pub target_rate: f64,
    pub tick_rate: f64,
    /// Since the start.
    pub overruns: u64,
    /// Since the last report.
    pub longest_tick: Duration,
    pub inputs: Vec<InputView>,
    /// The names of the conditions that answer without data.
    pub no_data: Vec<String>,
    pub missing_servers: Vec<String>,
    pub warnings: Vec<String>,
    /// Each rule by name, with how it was first broken, if it has been.
    pub rules: Vec<(String, Option<String>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum HealthLevel {
    Ok = 0,
    Warn = 1,
    Error = 2,
}

/// One entry of `/diagnostics`.
pub(crate) struct HealthEntry {
    pub name: &'static str,
    /// These hold no figure that keeps changing, since viewers get them on every change.
    pub findings: Vec<(HealthLevel, String)>,
    pub values: Vec<(String, String)>,
}

/// A count that is a worry for a while after it has grown.
#[derive(Default)]
struct RecentCount {
    total: u64,
    grew: Option<Instant>,
}

impl RecentCount {
    fn add(&mut self, count: u64, now: Instant) {
        self.total += count;
        self.grew = if count > 0 { Some(now) } else { self.grew };
    }

    fn is_recent(&self, memory: Duration, now: Instant) -> bool {
        self.grew.is_some_and(|grew| now < grew + memory)
    }
}

pub(super) struct HealthChecks {
    health: Health,
    reported: Instant,
    overruns: RecentCount,
    dropped: RecentCount,
    refused: (RecentCount, String),
    unconfirmed: (RecentCount, String),
    storms: Storms,
}

impl HealthChecks {
    pub(super) fn new(now: Instant) -> Self {
        Self {
            health: Health::default(),
            reported: now,
            overruns: RecentCount::default(),
            dropped: RecentCount::default(),
            refused: Default::default(),
            unconfirmed: Default::default(),
            storms: Storms::default(),
        }
    }

    pub(super) fn inputs(&self) -> &[InputView] {
        &self.health.inputs
    }

    pub(super) fn dropped(&self) -> u64 {
        self.dropped.total
    }

    pub(super) fn note_health(&mut self, health: Health, now: Instant) {
        self.overruns.add(health.overruns.saturating_sub(self.overruns.total), now);
        self.health = health;
        self.reported = now;
    }

    pub(super) fn note_dropped(&mut self, count: u64, now: Instant) {
        self.dropped.add(count, now);
    }

    /// Tells whether the goal begins a storm, or has ended in a way that may have left it running.
    pub(super) fn note_goal(&mut self, goal: &GoalView, now: Instant) -> bool {
        if goal.phase == Phase::Sent && self.storms.note(&goal.server, &goal.name, now) {
            for warning in self.storms.warnings(now) {
                tracing::warn!("There is {}", printable(&warning));
            }
            return true;
        }
        let (tally, server) = match goal.fate.as_deref() {
            Some("cancel_refused") => &mut self.refused,
            Some("unconfirmed") => &mut self.unconfirmed,
            _ => return false,
        };
        tally.add(1, now);
        server.clone_from(&goal.server);
        true
    }

    pub(super) fn checks(&self, now: Instant) -> Vec<HealthEntry> {
        let usual = [self.tick(now), self.topics(), self.goals(now), self.monitor(now)];
        usual.into_iter().chain(self.rules()).collect()
    }

    /// The findings that an operator should see beside the tree.
    pub(super) fn problems(&self, now: Instant) -> Vec<String> {
        // A stray overrun is common on a busy machine, and no news while the rate holds.
        let rate_holds = self.health.tick_rate >= 0.9 * self.health.target_rate;
        let mut checks = self.checks(now);
        checks[0].findings.retain(|(level, _)| *level == HealthLevel::Error || !rate_holds);
        let findings = checks.into_iter().flat_map(|check| check.findings);
        findings.map(|(_, text)| text).collect()
    }

    fn tick(&self, now: Instant) -> HealthEntry {
        let mut findings = Vec::new();
        if now > self.reported + STUCK_AFTER {
            findings.push((HealthLevel::Error, "the tick thread is stuck".to_owned()));
        }
        if self.overruns.is_recent(SHORT_MEMORY, now) {
            findings.push((HealthLevel::Warn, "ticks overrun their period".to_owned()));
        }
        let health = &self.health;
        let mut values = pairs([
            ("target_rate", health.target_rate.to_string()),
            ("tick_rate", format!("{:.1}", health.tick_rate)),
            ("overruns", health.overruns.to_string()),
            ("longest_tick_ms", format!("{:.3}", health.longest_tick.as_secs_f64() * 1e3)),
        ]);
        // Nothing is known before the first report.
        values.retain(|_| health.target_rate > 0.0);
        HealthEntry { name: "tick", findings, values }
    }

    fn topics(&self) -> HealthEntry {
        let Health { inputs, no_data, .. } = &self.health;
        let mut findings = Vec::new();
        for input in inputs.iter().filter(|input| input.state != InputState::Ok) {
            let is_mismatch = input.state == InputState::QosMismatch;
            let level = if is_mismatch { HealthLevel::Error } else { HealthLevel::Warn };
            findings.push((level, format!("{} ({}): {input}", input.key, input.topic)));
        }
        if !no_data.is_empty() {
            findings.push((HealthLevel::Warn, format!("no data for {}", no_data.join(", "))));
        }
        let values = inputs.iter().map(|input| (input.key.clone(), input.to_string())).collect();
        HealthEntry { name: "inputs", findings, values }
    }

    fn goals(&self, now: Instant) -> HealthEntry {
        let missing = &self.health.missing_servers;
        let mut findings: Vec<_> = missing
            .iter()
            .map(|server| (HealthLevel::Warn, format!("missing server {server}")))
            .collect();
        findings.extend(self.storms.warnings(now).map(|text| (HealthLevel::Warn, text)));
        let doubts = [("cancel refused", &self.refused), ("unconfirmed cancel", &self.unconfirmed)];
        for (what, (tally, server)) in doubts {
            if tally.is_recent(LONG_MEMORY, now) {
                findings.push((
                    HealthLevel::Warn,
                    format!("{what} on {server}: the goal may still run"),
                ));
            }
        }
        let values = pairs([
            ("missing_servers", missing.join(", ")),
            ("cancel_refused", self.refused.0.total.to_string()),
            ("unconfirmed", self.unconfirmed.0.total.to_string()),
        ]);
        HealthEntry { name: "goals", findings, values }
    }

    fn rules(&self) -> Option<HealthEntry> {
        let rules = &self.health.rules;
        let breaches = rules.iter().filter_map(|(_, breach)| breach.clone());
        let findings = breaches.map(|breach| (HealthLevel::Error, breach)).collect();
        let value = |(name, breach): &(String, Option<String>)| {
            (name.clone(), if breach.is_some() { "broken" } else { "kept" }.to_owned())
        };
        let values = rules.iter().map(value).collect();
        (!rules.is_empty()).then_some(HealthEntry { name: "rules", findings, values })
    }

    fn monitor(&self, now: Instant) -> HealthEntry {
        let mut findings: Vec<_> =
            self.health.warnings.iter().map(|text| (HealthLevel::Warn, text.clone())).collect();
        if self.dropped.is_recent(SHORT_MEMORY, now) {
            findings.push((HealthLevel::Warn, "events are being dropped".to_owned()));
        }
        let values = pairs([("dropped_events", self.dropped.total.to_string())]);
        HealthEntry { name: "monitor", findings, values }
    }
}

pub(super) fn pairs<const N: usize>(pairs: [(&str, String); N]) -> Vec<(String, String)> {
    pairs.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn silence_of_the_tick_thread_is_a_problem_until_it_reports() {
        let start = Instant::now();
        let later = start + Duration::from_secs(6);
        let mut checks = HealthChecks::new(start);
        assert_eq!(checks.problems(later), ["the tick thread is stuck"]);
        checks.note_health(Health::default(), later);
        assert!(checks.problems(later).is_empty());
    }

    #[test]
    fn an_overrun_warns_for_a_while() {
        let start = Instant::now();
        let later = start + Duration::from_secs(6);
        let health = Health { overruns: 3, ..Health::default() };
        let mut checks = HealthChecks::new(start);
        checks.note_health(health.clone(), start);
        assert_eq!(checks.tick(start).findings[0].0, HealthLevel::Warn);
        checks.note_health(health, later);
        assert!(checks.tick(later).findings.is_empty());
    }
}
