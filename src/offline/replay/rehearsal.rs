//! The driver of a run that never happened: it ticks as the node would, with model servers.

use std::path::PathBuf;
use std::time::Duration;

use super::imitation::{ImitatedServers, Lives};
use super::watched::WatchedRunner;
use super::{ReplayOutcome, StoryLine};
use crate::base::{Diagnostic, Time};
use crate::goals::{Answer, Event, PeerId, Prefix, Progress, ServerId};
use crate::report::record::{RecordSettings, Recorder};
use crate::run::{Clock, Effect, Now, Peer, PeerRole, Presence, RunInput, TickSchedule};

/// What its record has in the place of a node's name.
pub(super) const REHEARSAL_NODE: &str = "a replay";
/// Time passes by this much at least, so that a deadline which stays due cannot stop it.
const LEAST_STEP: Duration = Duration::from_micros(100);

#[derive(Default)]
pub(crate) struct RehearsalOptions {
    /// After how long a goal succeeds of which nothing else is known.
    pub goal_time: Option<Duration>,
    /// Where the run is recorded, if it is.
    pub record_in: Option<PathBuf>,
}

pub(super) struct Rehearsal<'t> {
    pub watched: WatchedRunner,
    pub outcome: ReplayOutcome,
    /// What has to be added to a wall time to give a date.
    pub date_offset: i64,
    /// Until it is free, a record says when it ticks and what its servers answer.
    pub is_free: bool,
    servers: ImitatedServers,
    schedule: TickSchedule,
    clock: Clock,
    tell: &'t mut dyn FnMut(StoryLine),
}

impl<'t> Rehearsal<'t> {
    pub fn new(
        mut watched: WatchedRunner,
        date: i64,
        lives: Lives,
        options: &RehearsalOptions,
        tell: &'t mut dyn FnMut(StoryLine),
    ) -> Result<Self, Diagnostic> {
        let now = watched.runner.now();
        let date_offset = date.saturating_sub(now.wall.0);
        if let Some(folder) = options.record_in.clone() {
            let run = Prefix::random().to_string();
            let settings = RecordSettings {
                folder,
                max_bytes: u64::MAX / 2,
                node: REHEARSAL_NODE.to_owned(),
                run,
                is_live: false,
            };
            let recorder = Recorder::start(settings, date_offset, &mut watched.runner);
            let mut recorder =
                recorder.map_err(|why| Diagnostic::error(format!("cannot record: {why}")))?;
            recorder.resume_from(&watched.scribe, watched.tick, &mut watched.runner);
            watched.recorder = Some(recorder);
        }
        Ok(Self {
            outcome: ReplayOutcome { span: (date, date), ..ReplayOutcome::default() },
            date_offset,
            is_free: false,
            servers: ImitatedServers::new(lives, options.goal_time),
            schedule: TickSchedule::new(watched.runner.settings(), now),
            clock: Clock::new(now.tree != now.wall || now.ros.is_none()),
            watched,
            tell,
        })
    }

    /// From now on it has its own schedule and model servers.
    pub fn set_free(&mut self) {
        self.is_free = true;
        self.schedule =
            TickSchedule::new(self.watched.runner.settings(), self.watched.runner.now());
        self.servers.take_over(&self.watched);
    }

    /// Gives the runner one input, and carries out its effects.
    pub fn apply(&mut self, now: Now, input: RunInput) {
        let is_configuring = matches!(input, RunInput::Configure(_));
        let tick = self.watched.tick;
        self.watched.apply(now, input);
        self.outcome.ticks += self.watched.tick - tick;
        self.outcome.note(&self.watched, now.wall.0.saturating_add(self.date_offset), self.tell);
        if !self.is_free {
            return;
        }
        if is_configuring {
            self.schedule.configure(self.watched.runner.settings(), now);
        }
        self.servers.receive(&self.watched);
        for effect in &self.watched.effects {
            if let Effect::WantsTick(wish) = effect {
                self.schedule.wish(*wish, now);
            }
        }
    }

    /// Says that something is on the far side of a peer.
    pub fn announce(&mut self, now: Now, role: PeerRole, peer: &Peer) {
        if role == PeerRole::Action {
            self.apply(now, RunInput::AddServer(ServerId(peer.number), peer.name.clone()));
            self.apply(now, RunInput::Server(ServerId(peer.number), Event::Ready));
        } else {
            let presence = Presence { is_there: true, ..Presence::default() };
            self.apply(now, RunInput::Presence(PeerId(peer.number), presence));
        }
    }

    /// Gives the runner what the model servers have to say by `now`.
    pub fn take_answers(&mut self, now: Now) {
        while let Some(input) = self.servers.take_due(now.wall) {
            let RunInput::Answer(server, goal, Answer::Result(end), _) = input else {
                self.apply(now, input);
                continue;
            };
            self.apply(now, input);
            // The real server's last status has the goal running, for which it would be cancelled.
            let statuses = self.watched.runner.requests().ledger.statuses_without(server, goal);
            for (publisher, mut listed) in statuses {
                listed.push((goal, Progress::Ended(end)));
                self.apply(now, RunInput::Status(server, publisher, listed));
            }
        }
    }

    /// Does all that is due at `now`.
    pub fn step(&mut self, now: Now) {
        self.take_answers(now);
        match self.schedule.due(now).filter(|_| self.watched.runner.is_ticking()) {
            Some(cause) => {
                self.apply(now, RunInput::Tick);
                self.schedule.ticked(cause, now, now, self.watched.runner.wake_up(), &self.clock);
            }
            None => self.apply(now, RunInput::Advance),
        }
    }

    /// Does all that is due before the wall time `until`.
    pub fn run_until(&mut self, until: Time) {
        loop {
            let runner = &self.watched.runner;
            let last = runner.now();
            let tick =
                self.schedule.next_deadline(last, &self.clock).filter(|_| runner.is_ticking());
            let next = [tick, runner.next_deadline(), self.servers.next_time()]
                .into_iter()
                .flatten()
                .min();
            let Some(wall) = next.map(|next| next.max(last.wall + LEAST_STEP)) else { return };
            if wall >= until || runner.has_exited() {
                return;
            }
            let passed = wall.since(last.wall);
            self.step(match self.clock.is_real() {
                true => Now { wall, tree: wall, ros: last.ros.map(|ros| (Time(ros) + passed).0) },
                false => Now { wall, ..last },
            });
        }
    }

    pub fn finish(mut self) -> ReplayOutcome {
        if let Some(why) = self.watched.recorder.take().and_then(Recorder::close) {
            self.outcome.notes.push(Diagnostic::error(why));
        }
        self.outcome
    }
}
