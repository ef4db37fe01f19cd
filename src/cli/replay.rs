//! `bt replay`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::page::PageArgs;
use super::why::open_record;
use super::{TreeArgs, counted, installed_types, print, refuse, report, simulate};
use crate::base::printable::clipped;
use crate::base::{Diagnostic, Diagnostics, Source, Value};
use crate::offline::{
    Bag, ChangedFiles, FirstDifference, Incident, Moment, RehearsalOptions, ReplayOutcome,
    Scenario, StoryLine, Timeline, btlog,
};
use crate::report::date::{self, NamedTime};
use crate::report::record::DeedKind;
use crate::run::{OnFinish, Settings};
use crate::tree::Registry;

const MAX_COLUMNS: usize = 400;
/// How many lines tell what changed files do after their first difference.
const SEQUEL_LINES: usize = 15;
const MAX_BREACH_LINES: usize = 20;

#[derive(clap::Args)]
pub(super) struct ReplayArgs {
    /// A file or a folder of a record, or a rosbag2 recording [default: the newest run]
    #[arg(value_name = "RECORD|BAG")]
    record: Option<PathBuf>,
    /// A tree to run in place of the recorded one, or over the bag
    #[arg(value_name = "TREE")]
    file: Option<PathBuf>,
    #[command(flatten)]
    tree: TreeArgs,
    /// Print all that happens, as is always done for a bag
    #[arg(long)]
    story: bool,
    #[command(flatten)]
    page: PageArgs,
    /// Print JSON lines, of which the last is the verdict
    #[arg(long, conflicts_with = "web")]
    json: bool,
    /// Write a scenario that repeats what happened, for `bt test`
    #[arg(long, value_name = "FILE")]
    scenario: Option<PathBuf>,
    /// Write the run as a log for Groot2
    #[arg(long, value_name = "FILE")]
    btlog: Option<PathBuf>,
    /// Where the story, the scenario and the log begin, as for `bt why --at`
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    from: Option<NamedTime>,
    /// Where they end
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    to: Option<NamedTime>,
    /// Keep the run of changed files or over a bag as a record, for `bt why`
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// A goal of which the record tells nothing succeeds after this long [default: it runs on]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    goal_time: Option<Duration>,
    /// For the benchmarks: write a record that is so many times as long
    #[arg(long, hide = true, requires = "out")]
    laps: Option<u32>,
}

fn seconds(text: &str) -> Result<Duration, Diagnostic> {
    Value::from(text).to_duration().map_err(|why| Diagnostic::error(why.to_string()))
}

#[derive(Clone, Copy, PartialEq)]
enum ReplayKind {
    AsRecorded,
    Changed,
    OverBag,
}

/// What a replay is of.
enum Recording {
    Record(Timeline),
    Bag(Bag),
}

impl ReplayArgs {
    pub fn run(self, registry: Registry) -> ExitCode {
        self.replay(registry).unwrap_or_else(refuse)
    }

    fn open(&self, registry: &Registry) -> Result<Recording, Diagnostics> {
        let as_record =
            open_record(self.record.as_deref(), self.from.or(self.to), registry.clone());
        match (as_record, &self.record) {
            (Ok(timeline), _) => Ok(Recording::Record(timeline)),
            (Err(_), Some(path)) if Bag::may_be(path) => {
                let mut found = Diagnostics::default();
                let bag = Bag::open(path, &mut found)?;
                report(&found);
                Ok(Recording::Bag(bag))
            }
            (Err(why), _) => Err(why.into()),
        }
    }

    fn replay(&self, registry: Registry) -> Result<ExitCode, Diagnostics> {
        let recording = self.open(&registry)?;
        let files = ChangedFiles {
            tree: self.file.clone(),
            manifests: self.tree.node_files.clone(),
            options: self.tree.options(false),
            installed: installed_types(),
        };
        let (kind, span) = match &recording {
            Recording::Bag(bag) => (ReplayKind::OverBag, (bag.start, bag.end)),
            Recording::Record(timeline) if files.tree.is_none() && files.manifests.is_empty() => {
                (ReplayKind::AsRecorded, timeline.span())
            }
            Recording::Record(timeline) => (ReplayKind::Changed, timeline.span()),
        };
        let from = self
            .from
            .map_or(Ok(Moment::START), |time| Moment::named(time, span).map(|(first, _)| first))?;
        let to = self
            .to
            .map_or(Ok(Moment::END), |time| Moment::named(time, span).map(|(_, last)| last))?;
        let is_rehearsal = kind != ReplayKind::AsRecorded || self.laps.is_some();
        if !is_rehearsal && (self.out.is_some() || self.goal_time.is_some()) {
            let unused = "`--out` and `--goal-time` do nothing without a bag, a tree or `--nodes`";
            report(&[Diagnostic::warning(unused)]);
        }
        let is_read_again = self.exports() || self.page.web;
        let needs_record = kind != ReplayKind::AsRecorded && self.out.is_none() && is_read_again;
        let scratch = needs_record.then(TempDir::new).transpose();
        let scratch = scratch
            .map_err(|why| Diagnostic::error(format!("cannot make a temporary folder: {why}")))?;
        let record_in =
            self.out.clone().or(scratch.as_ref().map(|folder| folder.path().to_owned()));
        let options = RehearsalOptions { goal_time: self.goal_time, record_in };

        if let (Recording::Record(timeline), Some(laps)) = (&recording, self.laps) {
            let notes = timeline.repeat(laps, &options)?.notes;
            return if notes.is_empty() { Ok(ExitCode::SUCCESS) } else { Err(notes) };
        }
        let mut teller = Teller { args: self, kind, from, to, day: span.0, kept: Vec::new() };
        let mut tell = |line| teller.tell(line);
        let outcome = match &recording {
            Recording::Bag(bag) => {
                let settings = Settings { on_finish: OnFinish::Repeat, ..Settings::default() };
                files.run_over(bag, &registry, settings, &options, &mut tell)?
            }
            Recording::Record(timeline) if kind == ReplayKind::AsRecorded => {
                let cores = std::thread::available_parallelism().map_or(1, usize::from);
                match self.story {
                    true => timeline.replay(&mut tell)?,
                    false => timeline.check(cores, &mut tell)?,
                }
            }
            Recording::Record(timeline) => timeline.replay_changed(&files, &options, &mut tell)?,
        };
        report(&outcome.notes);
        let written = print(|out| teller.conclude(&outcome, out));
        if is_read_again {
            let timeline = match recording {
                Recording::Record(timeline) if kind == ReplayKind::AsRecorded => timeline,
                _ => open_record(options.record_in.as_deref(), None, registry)?,
            };
            self.export(&timeline, from, to)?;
            if self.page.web {
                let difference = outcome.difference.as_ref().map(|first| Moment::Tick(first.tick));
                let moment = self.from.map(|_| from).or(difference).unwrap_or(to);
                self.page.show_record(timeline, moment)?;
            }
        }
        // A rule that the robot has broken is a part of its record, and no fault of the replay.
        let is_broken = outcome.breaches > 0 && kind != ReplayKind::AsRecorded;
        let is_fine = teller.is_same(&outcome) && !is_broken && !outcome.notes.has_errors();
        Ok(if is_fine { written } else { ExitCode::FAILURE })
    }

    fn exports(&self) -> bool {
        self.scenario.is_some() || self.btlog.is_some()
    }

    fn export(&self, timeline: &Timeline, from: Moment, to: Moment) -> Result<(), Diagnostics> {
        let mut notes = Diagnostics::default();
        if let Some(file) = &self.scenario {
            notes.extend(write_scenario(timeline, Incident::attempts(from, to), file)?);
        }
        if let Some(file) = &self.btlog {
            save(file, &btlog(timeline, from, to, &mut notes)?)?;
        }
        report(&notes);
        Ok(())
    }
}

/// Keeps the first attempt that passes as a test. If none does, gives the reason of the last.
fn write_scenario(
    timeline: &Timeline,
    attempts: Vec<Incident>,
    file: &Path,
) -> Result<Diagnostics, Diagnostics> {
    let mut faults = Diagnostics::default();
    for incident in attempts {
        save(file, incident.scenario(timeline, file)?.as_bytes())?;
        faults = Diagnostics::default();
        let scenario = Scenario::read(&Source::read(file)?, &mut faults);
        let load = |scenario| {
            simulate::load(
                None,
                &TreeArgs::default(),
                scenario,
                timeline.registry.clone(),
                &mut faults,
            )
        };
        if let Some((mut simulation, _)) = scenario.and_then(load).filter(|_| !faults.has_errors())
        {
            while simulation.tick() {}
            faults = simulation.faults().clone();
        }
        if faults.is_empty() {
            return Ok(faults);
        }
    }
    let warning = Diagnostic::warning(format!(
        "{} is written, but does not pass as it stands",
        file.display()
    ));
    faults.push(
        warning.with_help("a simulation knows no time between its ticks; adjust the step above"),
    );
    Ok(faults)
}

fn save(file: &Path, content: &[u8]) -> Result<(), Diagnostic> {
    fs::write(file, content)
        .map_err(|why| Diagnostic::error(format!("cannot write {}: {why}", file.display())))
}

/// Prints the story as it unfolds, and then the verdict.
struct Teller<'a> {
    args: &'a ReplayArgs,
    kind: ReplayKind,
    from: Moment,
    to: Moment,
    /// A date of the day that goes without saying.
    day: i64,
    /// The breaches, unless they are printed with the story.
    kept: Vec<StoryLine>,
}

impl Teller<'_> {
    fn tell(&mut self, line: StoryLine) {
        if self.args.story || self.kind == ReplayKind::OverBag {
            if line.is_between(self.from, self.to) {
                // A reader that stops early does not stop the replay.
                drop(self.write_line(&line, &mut io::stdout()));
            }
        } else if line.kind() == Some(DeedKind::Breach) && self.kept.len() < MAX_BREACH_LINES {
            self.kept.push(line);
        }
    }

    fn write_line(&self, line: &StoryLine, out: &mut dyn Write) -> io::Result<()> {
        if self.args.json {
            return writeln!(out, "{}", line.to_json());
        }
        let date = date::beside(line.date, self.day);
        writeln!(out, "  {date} {:>8}  {}", line.tick, clipped(&line.text, MAX_COLUMNS))
    }

    /// A tree that reads what is not there may have acted in any way, but a bag has nothing to
    /// be compared with.
    fn is_same(&self, outcome: &ReplayOutcome) -> bool {
        outcome.difference.is_none()
            && (outcome.lacks.is_empty() || self.kind == ReplayKind::OverBag)
    }

    fn conclude(&self, outcome: &ReplayOutcome, out: &mut dyn Write) -> io::Result<()> {
        let holder = if self.kind == ReplayKind::OverBag { "bag" } else { "record" };
        let lacks = outcome.lacks.iter().map(|lack| {
            Diagnostic::warning(format!("the tree reads {lack}, which the {holder} lacks"))
                .with_help("the tree gets no data for it, so the robot may have acted otherwise")
        });
        report(&lacks.collect::<Vec<_>>());
        for line in &self.kept {
            self.write_line(line, out)?;
        }
        if self.args.json {
            return writeln!(out, "{}", self.verdict(outcome));
        }
        if let Some(difference) = &outcome.difference {
            self.write_difference(difference, out)?;
        }
        if !outcome.sequel.is_empty() && !self.args.story {
            writeln!(out, "\nFrom there on, with model servers:")?;
            for line in outcome.sequel.iter().take(SEQUEL_LINES) {
                self.write_line(line, out)?;
            }
            if outcome.sequel.len() > SEQUEL_LINES {
                writeln!(out, "  and more, which `--story` shows")?;
            }
        }
        let verdict = match (self.kind, &outcome.difference) {
            (ReplayKind::OverBag, _) => "Ran over the bag",
            (_, Some(_)) => "\nDifferent",
            _ if !self.is_same(outcome) => "No difference, as far as the record can tell",
            (ReplayKind::AsRecorded, _) => "The same as recorded",
            (ReplayKind::Changed, _) => "The changed files act the same",
        };
        let (start, end) = outcome.span;
        let ticks = counted(outcome.ticks as usize, "tick");
        let goals = counted(outcome.goals_sent as usize, "goal");
        let length = date::length(end.saturating_sub(start));
        writeln!(out, "{verdict}: {ticks} and {goals} in {length} from {}", date::in_full(start))
    }

    fn write_difference(
        &self,
        difference: &FirstDifference,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let FirstDifference { tick, date, recorded, replayed, why } = difference;
        writeln!(out, "The first difference is at tick {tick}, {}", date::in_full(*date))?;
        let other = if self.kind == ReplayKind::Changed { "Changed" } else { "Replayed" };
        for (heading, lines) in [("Recorded", recorded), (other, replayed), ("Why", why)] {
            let nothing = ["nothing is sent".to_owned()];
            let lines = if lines.is_empty() && heading != "Why" { &nothing[..] } else { lines };
            for (index, line) in lines.iter().enumerate() {
                writeln!(
                    out,
                    "  {:<9} {}",
                    if index == 0 { heading } else { "" },
                    clipped(line, MAX_COLUMNS)
                )?;
            }
        }
        Ok(())
    }

    fn verdict(&self, outcome: &ReplayOutcome) -> Json {
        let difference = outcome.difference.as_ref().map(|FirstDifference { tick, date, recorded, replayed, why }| {
            json!({"tick": tick, "time": *date as f64 / 1e9, "recorded": recorded, "replayed": replayed, "why": why})
        });
        let mut verdict = json!({
            "version": 1,
            "ticks": outcome.ticks,
            "goals_sent": outcome.goals_sent,
            "same": self.is_same(outcome),
            "first_difference": difference,
        });
        if !outcome.lacks.is_empty() {
            verdict["lacks"] = json!(outcome.lacks);
        }
        if outcome.breaches > 0 {
            verdict["breaches"] = outcome.breaches.into();
        }
        verdict
    }
}
