//! What a robot was doing at one moment of its record, and why.

use std::collections::{HashMap, VecDeque};
use std::fs;

use super::playback::Playback;
use super::rehearsal::REHEARSAL_NODE;
use super::{Moment, StoryLine, Timeline};
use crate::base::printable::clipped;
use crate::base::{Diagnostics, Source, Time, Value};
use crate::goals::GoalId;
use crate::report::record::{DeedKind, RecordReader};
use crate::report::wire::{BlackboardView, Snapshot};
use crate::report::{Picture, date};
use crate::run::{Effect, RunPhase};
use crate::tree::{NodeKind, NodeState, Tree};

/// How many files with events are replayed for the story, besides that of the moment.
const EARLIER_FILES: usize = 2;
const MAX_ROWS: usize = 6;
const MAX_VALUES: usize = 12;
const VALUE_COLUMNS: usize = 70;

/// The answer to "why?".
#[derive(Default)]
pub(crate) struct Account {
    pub date: i64,
    pub tick: u64,
    /// A heading, and the lines under it. None is without lines.
    pub sections: Vec<(&'static str, Vec<String>)>,
    /// What led up to the moment: the date, the text, and how many like it came just before.
    pub story: VecDeque<(i64, String, u64)>,
    pub notes: Diagnostics,
}

/// What is gathered on the way to the moment.
#[derive(Default)]
struct Backstory {
    story: VecDeque<(StoryLine, u64)>,
    length: usize,
    switch: Option<StoryLine>,
    /// The last change from outside of each key and parameter.
    changes: Vec<StoryLine>,
    feedback: HashMap<GoalId, (i64, Value)>,
    differs_at: Option<u64>,
}

impl Backstory {
    fn note(&mut self, playback: &Playback, is_same: bool) {
        let watched = &playback.watched;
        if !is_same {
            self.differs_at.get_or_insert(watched.tick);
        }
        for effect in &watched.effects {
            if let Effect::Feedback(goal, feedback) = effect {
                self.feedback.insert(*goal, (playback.date, feedback.clone()));
            }
        }
        if watched.is_eventful() {
            for line in watched.story(playback.date) {
                self.remember(line);
            }
        }
    }

    fn remember(&mut self, line: StoryLine) {
        let subject = |line: &StoryLine| {
            line.deed.as_ref().map(|deed| (deed.kind, deed.name.clone(), deed.peer.clone()))
        };
        match line.kind() {
            Some(DeedKind::Accepted) => return,
            None => self.switch = Some(line.clone()),
            Some(DeedKind::Loaded) => self.switch = None,
            Some(DeedKind::Parameter | DeedKind::Key) => {
                self.changes.retain(|other| subject(other) != subject(&line));
                self.changes.push(line.clone());
            }
            _ => {}
        }
        // A tree that publishes or logs in every tick would push all else out of the story.
        let is_chatter = matches!(line.kind(), Some(DeedKind::Message | DeedKind::Log));
        let is_alike = |(other, _): &(StoryLine, u64)| {
            subject(other) == subject(&line)
                && (line.kind() != Some(DeedKind::Log) || other.text == line.text)
        };
        let earlier = self.story.iter().rposition(is_alike).filter(|_| is_chatter);
        let repeats = earlier
            .and_then(|earlier| self.story.remove(earlier))
            .map_or(0, |(_, count)| count + 1);
        self.story.push_back((line, repeats));
        if self.story.len() > self.length {
            self.story.pop_front();
        }
    }
}

impl Timeline {
    /// The account of `moment`, with a story of so many `lines`.
    pub fn why(&self, moment: Moment, lines: usize) -> Account {
        self.replayed_account(moment, lines)
            .unwrap_or_else(|notes| Account { notes, ..self.recorded_account(moment, lines) })
    }

    fn replayed_account(&self, moment: Moment, lines: usize) -> Result<Account, Diagnostics> {
        let file = self.file_at(moment);
        let events_before = |file: usize| self.run.files[file].1.before.eventful_steps;
        let eventful =
            (0..file).rev().filter(|file| events_before(*file) < events_before(file + 1));
        let earlier: Vec<_> = eventful.take(EARLIER_FILES).collect();
        let mut memory = Backstory { length: lines, ..Backstory::default() };
        for file in earlier.into_iter().rev() {
            // The moment can be told without them.
            drop(
                self.play_file(file, Moment::END, |playback, is_same| {
                    memory.note(playback, is_same)
                }),
            );
        }
        let mut playback =
            self.play_file(file, moment, |playback, is_same| memory.note(playback, is_same))?;
        let picture = playback.watched.onlooker.picture(&mut playback.watched.runner);
        let witness = Witness { playback: &playback, picture: &picture, memory: &memory };
        let mut sections = witness.sections();
        sections.insert(0, ("Record", self.remarks(&playback, &memory, moment)));
        sections.retain(|(_, lines)| !lines.is_empty());
        let story = memory.story.into_iter().map(|(line, repeats)| (line.date, line.text, repeats));
        let Playback { date, watched, notes, .. } = playback;
        Ok(Account { date, tick: watched.tick, sections, story: story.collect(), notes })
    }

    /// What a reader has to know of the record itself.
    fn remarks(&self, playback: &Playback, memory: &Backstory, moment: Moment) -> Vec<String> {
        let mut remarks = Vec::new();
        let next = self.run.files.get(playback.file + 1).map(|(_, header)| header);
        for header in [&self.run.files[playback.file].1].into_iter().chain(next) {
            let until = date::beside(header.date, playback.date);
            remarks.extend(header.gap.iter().map(|why| format!("has a gap until {until}: {why}")));
        }
        let is_end = next.is_none() && !playback.has_reached(moment, self.span().1);
        let is_real = self.run.first().node != REHEARSAL_NODE;
        if is_end && is_real && playback.watched.runner.phase() != RunPhase::Closed {
            remarks.push(match self.run.is_live() {
                true => "ends here for now: the executor is running".to_owned(),
                false => "ends here with no shutdown: the process was killed or crashed, or the \
                          power or the disk failed"
                    .to_owned(),
            });
        }
        remarks.extend(memory.differs_at.map(|tick| {
            format!(
                "differs from its replay from tick {tick} on, so this may be wrong; see `bt replay`"
            )
        }));
        remarks
    }

    /// The story alone, from the recorded events, for a run that cannot be replayed.
    fn recorded_account(&self, moment: Moment, lines: usize) -> Account {
        let mut account = Account { date: self.run.first().date, ..Account::default() };
        let files = self.run.files[..=self.file_at(moment)].iter();
        for (date, event) in files.flat_map(|(path, _)| RecordReader::events(path)) {
            let tick = event["tick"].as_u64().unwrap_or(0);
            if matches!(moment, Moment::Date(last) if date > last)
                || matches!(moment, Moment::Tick(last) if tick > last)
            {
                break;
            }
            account.date = date;
            account.tick = tick;
            account.story.push_back((
                date,
                event["text"].as_str().unwrap_or_default().to_owned(),
                0,
            ));
            if account.story.len() > lines {
                account.story.pop_front();
            }
        }
        account
    }
}

/// All that is known at the moment.
struct Witness<'w> {
    playback: &'w Playback<'w>,
    picture: &'w Picture,
    memory: &'w Backstory,
}

impl Witness<'_> {
    fn sections(&self) -> Vec<(&'static str, Vec<String>)> {
        let program = self.playback.watched.runner.program();
        let dated = |line: &StoryLine| format!("{} ({})", line.text, self.at_date(line.date));
        let Picture { snapshot, blackboard, .. } = self.picture;
        let files = program.into_iter().flat_map(|program| program.recipe.sources());
        let mut sections = vec![
            ("State", self.state()),
            ("Job", self.jobs()),
            ("Branch", self.branches(snapshot)),
            (
                "Because",
                self.memory
                    .switch
                    .iter()
                    .filter(|_| !snapshot.active.is_empty())
                    .map(dated)
                    .collect(),
            ),
            ("Goals", self.goals()),
            ("Checks", program.map(|program| checks(&program.tree)).unwrap_or_default()),
            ("Values", values(blackboard)),
            ("Changed", self.memory.changes.iter().rev().map(dated).collect()),
            ("Problems", snapshot.problems.clone()),
            ("Files", files.map(|source| version(source)).collect()),
        ];
        for (_, lines) in sections.iter_mut().filter(|(_, lines)| lines.len() > MAX_ROWS) {
            let more = lines.split_off(MAX_ROWS - 1).len();
            lines.push(format!("and {more} more"));
        }
        sections
    }

    fn at_date(&self, then: i64) -> String {
        let now = self.playback.date;
        format!("{}, {} before", date::beside(then, now), date::length(now.saturating_sub(then)))
    }

    /// A wall time as a date.
    fn at(&self, time: Time) -> String {
        let passed = self.playback.watched.runner.now().wall.0.saturating_sub(time.0);
        self.at_date(self.playback.date.saturating_sub(passed))
    }

    fn state(&self) -> Vec<String> {
        let watched = &self.playback.watched;
        let mut lines = Vec::new();
        if let Some((since, state, reason)) = &watched.scribe.state {
            let reason = if reason.is_empty() { String::new() } else { format!(": {reason}") };
            lines.push(format!("{state}{reason} (since {})", self.at(*since)));
        }
        lines.push(match watched.runner.program() {
            Some(program) => {
                format!("tree {} (loaded {})", program.tree.id(), self.at(watched.scribe.loaded_at))
            }
            None => "no tree is loaded".to_owned(),
        });
        lines
    }

    fn jobs(&self) -> Vec<String> {
        let jobs = self.playback.watched.scribe.jobs.iter();
        let lines = jobs.map(|(since, job)| {
            format!(
                "{} on {}: {} (came {})",
                job.status,
                job.action,
                job.goal.summary(),
                self.at(*since)
            )
        });
        lines.collect()
    }

    /// Each running leaf, after the nodes above it that the tree has given a name.
    fn branches(&self, snapshot: &Snapshot) -> Vec<String> {
        let structure = &self.picture.structure;
        let branch = |leaf: &usize| {
            let nodes = structure.lineage(*leaf).map(|node| &structure.nodes[node]);
            let named = nodes.filter(|node| {
                node.id == *leaf || node.is_named() || node.kind == NodeKind::SubTree
            });
            let mut names: Vec<_> = named.map(|node| &*node.name).collect();
            names.reverse();
            let node = &structure.nodes[*leaf];
            format!(
                "{} ({}:{})",
                names.join(" > "),
                node.file.rsplit('/').next().unwrap_or_default(),
                node.line
            )
        };
        snapshot.active.iter().map(branch).collect()
    }

    fn goals(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for open in &self.playback.watched.scribe.goals {
            let sent = &open.sent;
            lines.push(format!(
                "{} on {}: {} (sent {})",
                sent.name,
                sent.peer,
                sent.value.summary(),
                self.at(open.sent_at)
            ));
            let feedback = sent.goal.and_then(|goal| self.memory.feedback.get(&goal));
            lines.push(match (open.cancelled_at, open.is_accepted, feedback) {
                (Some(since), ..) => {
                    format!("  cancelled ({}), and its server has not ended it", self.at(since))
                }
                (_, _, Some((date, feedback))) => {
                    format!("  last feedback: {} ({})", feedback.summary(), self.at_date(*date))
                }
                (_, true, _) => "  accepted; no feedback and no result".to_owned(),
                (_, false, _) => "  its server has not answered".to_owned(),
            });
        }
        lines
    }
}

/// What the conditions have last answered, and the values that they read now.
pub(super) fn checks(tree: &Tree) -> Vec<String> {
    let conditions = tree.nodes().filter(|node| node.kind() == NodeKind::Condition);
    let lines = conditions.filter_map(|node| {
        let state = tree.state(node.id());
        let has_answered = matches!(state, NodeState::Success | NodeState::Failure);
        let reading = tree.explain(node.id()).filter(|_| has_answered)?;
        Some(format!("{} {state}: {reading}", node.name()))
    });
    lines.collect()
}

fn values(blackboard: &BlackboardView) -> Vec<String> {
    let entries = blackboard.values.iter().filter(|(_, value)| !value.is_null());
    let mut shown: Vec<_> =
        entries.map(|(key, value)| clipped(&format!("{key} = {value}"), VALUE_COLUMNS)).collect();
    if shown.len() > MAX_VALUES {
        let more = shown.split_off(MAX_VALUES).len();
        shown.push(format!("and {more} more"));
    }
    if shown.is_empty() { shown } else { vec![shown.join(", ")] }
}

/// Whether the file of this name still has the text that was recorded, if there is such a file.
pub(super) fn is_as_on_disk(source: &Source) -> Option<bool> {
    fs::metadata(source.name()).ok().filter(fs::Metadata::is_file)?;
    Some(Source::read(source.name()).is_ok_and(|now| now.text() == source.text()))
}

fn version(source: &Source) -> String {
    let change = if is_as_on_disk(source) == Some(false) { "; it has changed since" } else { "" };
    format!("{} (crc32 {:08x}{change})", source.name(), crc32fast::hash(source.text().as_bytes()))
}
