//! Decides when to tick: on the timer, and at a bounded rate in between.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::{Clock, Now, Settings, TickWish};
use crate::base::Time;
use crate::goals::PeerId;

/// The mean distance between the extra ticks that one topic causes. A topic that is usually
/// quiet is thus seen at once, however busy the others are.
const TOPIC_INTERVAL: Duration = Duration::from_millis(5);
const TOPIC_BURST: u32 = 3;
/// A topic of which so many messages shared its last tick is a stream. Its next message will bring
/// the tick that is due, so no thread is woken for that, unless the stream stops for this long.
const STREAM_MESSAGES: u32 = 4;
const STREAM_PATIENCE: Duration = Duration::from_millis(10);
/// The mean distance between extra ticks for all events together, and likewise for wake-ups.
const EXTRA_INTERVAL: Duration = Duration::from_millis(1);
const EXTRA_BURST: u32 = 32;
/// Slow ticks are spaced further, so that neither kind takes more than this part of a core.
const CORE_SHARE: u32 = 4;

/// Allows a burst, and then one use for each cost that has passed.
#[derive(Clone, Copy, Debug)]
struct TickBudget {
    ready_at: Time,
    savings: Duration,
}

impl TickBudget {
    fn new(now: Time, interval: Duration, burst: u32) -> Self {
        let savings = interval * (burst - 1);
        Self { ready_at: now - savings, savings }
    }

    fn spend(&mut self, now: Time, cost: Duration) {
        self.ready_at = self.ready_at.max(now - self.savings) + cost;
    }
}

/// One topic's share of the extra ticks.
#[derive(Clone, Copy, Debug)]
struct TopicBudget {
    budget: TickBudget,
    claimed: Time,
    /// How many messages share the tick at `claimed`.
    sharing: u32,
    is_stream: bool,
}

impl TopicBudget {
    fn new(now: Time) -> Self {
        let budget = TickBudget::new(now, TOPIC_INTERVAL, TOPIC_BURST);
        Self { budget, claimed: now, sharing: 0, is_stream: false }
    }

    /// When a message that has just come may be ticked for. Those that have to wait share a tick.
    fn claim(&mut self, now: Time) -> Time {
        if self.claimed <= now {
            self.claimed = self.budget.ready_at.max(now);
            self.budget.spend(self.claimed, TOPIC_INTERVAL);
            self.is_stream = self.sharing >= STREAM_MESSAGES && self.claimed > now;
            self.sharing = 0;
        }
        self.sharing = self.sharing.saturating_add(1);
        self.claimed
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TickCause {
    Timer,
    Event,
    WakeUp,
}

/// What has been measured of the ticks.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TickTally {
    pub timer_ticks: u64,
    /// The timer's ticks that were left out, since the start.
    pub overruns: u64,
    pub longest: Duration,
}

pub(crate) struct TickSchedule {
    period: Duration,
    tick_on_event: bool,
    topics: FxHashMap<PeerId, TopicBudget>,
    timer_at: Time,
    /// How many of the timer's ticks may be owed, in a [lull](super::Lull).
    slack: u32,
    /// The wall time at which the last tick began.
    ticked_at: Time,
    /// From when a tick for events is due, and when a thread has to be woken for it.
    event_at: Option<Time>,
    event_alarm: Option<Time>,
    wake_up: Option<Time>,
    events: TickBudget,
    wake_ups: TickBudget,
    tally: TickTally,
}

impl TickSchedule {
    pub fn new(settings: &Settings, now: Now) -> Self {
        let budget = TickBudget::new(now.wall, EXTRA_INTERVAL, EXTRA_BURST);
        Self {
            period: Duration::from_secs_f64(1.0 / settings.tick_rate),
            tick_on_event: settings.tick_on_event,
            topics: FxHashMap::default(),
            timer_at: now.tree,
            slack: 0,
            ticked_at: now.wall,
            event_at: None,
            event_alarm: None,
            wake_up: None,
            events: budget,
            wake_ups: budget,
            tally: TickTally::default(),
        }
    }

    pub fn configure(&mut self, settings: &Settings, now: Now) {
        self.period = Duration::from_secs_f64(1.0 / settings.tick_rate);
        self.tick_on_event = settings.tick_on_event;
        self.timer_at = self.timer_at.min(now.tree + self.period);
    }

    /// Takes note of a tick that the runner wants.
    pub fn wish(&mut self, wish: TickWish, now: Now) {
        match wish {
            TickWish::First => {
                self.timer_at = now.tree;
                self.topics.clear();
            }
            _ if !self.tick_on_event => {}
            TickWish::Message(topic) => {
                let budget = self.topics.entry(topic).or_insert(TopicBudget::new(now.wall));
                // Every tick sees a busy topic, whatever brought it about.
                let earliest = match budget.claim(now.wall) {
                    later if later > now.wall => later.max(self.ticked_at + TOPIC_INTERVAL),
                    at_once => at_once,
                };
                let patience = if budget.is_stream { STREAM_PATIENCE } else { Duration::ZERO };
                self.note_event(earliest, patience);
            }
            TickWish::Event => self.note_event(now.wall, Duration::ZERO),
        }
    }

    /// Asks for a tick, at `earliest` or within `patience` after.
    fn note_event(&mut self, earliest: Time, patience: Duration) {
        self.event_at = Time::earlier(self.event_at, Some(earliest));
        self.event_alarm = Time::earlier(self.event_alarm, Some(earliest + patience));
    }

    /// Lets the timer's next `ticks` wait for the one after them. That takes a real clock.
    pub fn set_slack(&mut self, ticks: u32, clock: &Clock) {
        self.slack = if clock.is_real() { ticks } else { 0 };
    }

    /// The moment of the oldest tick that is owed at `now`, which then counts as done. Those after
    /// `alarm`, when the thread was to wake, are not owed but late.
    pub fn take_owed(&mut self, now: Now, alarm: Time) -> Option<Now> {
        let at = self.timer_at;
        let end = self.wake_up.unwrap_or(alarm).min(alarm).min(now.tree);
        if self.slack == 0 || at >= end {
            return None;
        }
        self.slack -= 1;
        self.timer_at += self.period;
        self.tally.timer_ticks += 1;
        let ago = now.tree.since(at);
        Some(Now { wall: now.wall - ago, tree: at, ros: now.ros.map(|ros| (Time(ros) - ago).0) })
    }

    pub fn due(&self, now: Now) -> Option<TickCause> {
        if now.tree >= self.timer_at {
            Some(TickCause::Timer)
        } else if self.event_at.is_some_and(|at| now.wall >= at.max(self.events.ready_at)) {
            Some(TickCause::Event)
        } else {
            let is_due = self.wake_up.is_some_and(|at| now.tree >= at);
            (is_due && now.wall >= self.wake_ups.ready_at).then_some(TickCause::WakeUp)
        }
    }

    /// Books a tick from `start` to `end`, after which the tree wants another at `wake_up`.
    pub fn ticked(
        &mut self,
        cause: TickCause,
        start: Now,
        end: Now,
        wake_up: Option<Time>,
        clock: &Clock,
    ) {
        let took = end.wall.since(start.wall);
        self.ticked_at = start.wall;
        self.event_at = None;
        self.event_alarm = None;
        self.wake_up = wake_up;
        self.note_length(took);
        let cost = EXTRA_INTERVAL.max(took * CORE_SHARE);
        match cause {
            TickCause::Event => self.events.spend(start.wall, cost),
            TickCause::WakeUp => self.wake_ups.spend(start.wall, cost),
            TickCause::Timer => {
                // Counted from the tick's end, so that even a slow tree lets the inputs in.
                let period = self.period.as_nanos() as i64;
                let missed = end.tree.0.saturating_sub(self.timer_at.0) / period;
                self.timer_at = Time(self.timer_at.0.saturating_add(missed * period)) + self.period;
                self.tally.timer_ticks += 1;
                // A simulator's coarse steps are no fault of the ticks.
                self.tally.overruns +=
                    if clock.is_real() { missed as u64 } else { u64::from(took > self.period) };
            }
        }
    }

    /// When a tick will be due, unless that is up to `/clock`.
    pub fn next_deadline(&self, now: Now, clock: &Clock) -> Option<Time> {
        let timer = clock.wall_time_of(self.timer_at + self.period.saturating_mul(self.slack), now);
        let event = self.event_alarm.map(|at| at.max(self.events.ready_at));
        let wake_up = self.wake_up.and_then(|at| clock.wall_time_of(at, now));
        Time::earlier(Time::earlier(timer, event), wake_up.map(|at| at.max(self.wake_ups.ready_at)))
    }

    /// Takes note of how long a tick has taken.
    pub fn note_length(&mut self, took: Duration) {
        self.tally.longest = self.tally.longest.max(took);
    }

    /// The tally since the last call.
    pub fn take_tally(&mut self) -> TickTally {
        let overruns = self.tally.overruns;
        std::mem::replace(&mut self.tally, TickTally { overruns, ..TickTally::default() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Bench {
        schedule: TickSchedule,
        clock: Clock,
        origin: Time,
    }

    impl Bench {
        fn new(rate: f64) -> Self {
            let (clock, origin) = (Clock::new(false), Time::ZERO);
            Self {
                schedule: TickSchedule::new(
                    &Settings { tick_rate: rate, ..Settings::default() },
                    Now::default(),
                ),
                clock,
                origin,
            }
        }

        fn at(&self, micros: u64) -> Now {
            let passed = Duration::from_micros(micros);
            Now { wall: self.origin + passed, tree: Time::ZERO + passed, ros: None }
        }

        fn tick(&mut self, micros: u64, takes: u64) -> Option<TickCause> {
            let (start, end) = (self.at(micros), self.at(micros + takes));
            let cause = self.schedule.due(start)?;
            self.schedule.ticked(cause, start, end, None, &self.clock);
            Some(cause)
        }
    }

    #[test]
    fn missed_ticks_are_counted_and_not_made_up_for() {
        let mut bench = Bench::new(100.0);
        let ticks = [0, 9_999, 10_000, 55_000, 55_001, 59_999, 60_000]
            .map(|at| bench.tick(at, 0).is_some());
        assert_eq!(ticks, [true, false, true, true, false, false, true]);
        assert_eq!(bench.schedule.take_tally().overruns, 3);
    }

    #[test]
    fn a_tick_longer_than_the_period_is_followed_by_a_pause() {
        let mut bench = Bench::new(1000.0);
        bench.tick(0, 2_500);
        assert_eq!(
            bench.schedule.next_deadline(bench.at(2_500), &bench.clock),
            Some(bench.at(3_000).wall)
        );
    }

    #[test]
    fn a_busy_topic_neither_starves_the_timer_nor_delays_a_quiet_topic() {
        let mut bench = Bench::new(100.0);
        let (mut busy, mut quiet) =
            (TopicBudget::new(bench.origin), TopicBudget::new(bench.origin));
        let mut causes = Vec::new();
        for micros in (0..1_000_000).step_by(100) {
            let wall = bench.at(micros).wall;
            bench.schedule.note_event(busy.claim(wall), Duration::ZERO);
            causes.extend(bench.tick(micros, 0));
            if micros % 100_000 == 33_300 {
                bench.schedule.note_event(quiet.claim(wall), Duration::ZERO);
                assert_eq!(bench.tick(micros, 0), Some(TickCause::Event));
            }
        }
        let count = |cause| causes.iter().filter(|other| **other == cause).count();
        assert_eq!(count(TickCause::Timer), 100);
        assert!((100..=203).contains(&count(TickCause::Event)), "{}", count(TickCause::Event));
    }

    #[test]
    fn a_stream_brings_its_own_ticks_and_its_last_message_is_not_forgotten() {
        // How long after the last message a thread is woken for its tick.
        let last_wait = |period: usize, messages: usize| {
            let mut bench = Bench::new(0.1);
            bench.tick(0, 0);
            let mut last = 0;
            for micros in (0..).step_by(period).take(messages) {
                bench.tick(micros, 0);
                bench.schedule.wish(TickWish::Message(PeerId(1)), bench.at(micros));
                bench.tick(micros, 0);
                last = micros;
            }
            let now = bench.at(last);
            bench.schedule.next_deadline(now, &bench.clock).unwrap().since(now.wall)
        };
        assert!(last_wait(10, 100) <= TOPIC_INTERVAL, "a burst");
        assert!(last_wait(2_000, 100) <= TOPIC_INTERVAL, "500 Hz");
        let stream = last_wait(1_000, 102);
        assert!(STREAM_PATIENCE < stream && stream <= STREAM_PATIENCE + TOPIC_INTERVAL);
    }

    #[test]
    fn a_busy_topic_needs_no_tick_of_its_own_soon_after_another() {
        let mut bench = Bench::new(200.0);
        let ticks = (0..1_000_000).step_by(1_000).filter(|&micros| {
            bench.schedule.wish(TickWish::Message(PeerId(1)), bench.at(micros));
            bench.tick(micros, 0).is_some()
        });
        assert!((200..=204).contains(&ticks.count()));
    }

    #[test]
    fn slow_extra_ticks_take_a_quarter_of_the_time_at_most() {
        let mut bench = Bench::new(0.1);
        let ticks = (0..1_000_000).step_by(2_000).filter(|&micros| {
            bench.schedule.note_event(bench.at(micros).wall, Duration::ZERO);
            bench.tick(micros, 2_000).is_some()
        });
        assert!((125..=131).contains(&ticks.count()));
    }
}
