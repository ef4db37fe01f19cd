//! `bt why`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::{Value as Json, json};

use super::page::PageArgs;
use super::{print, refuse, report};
use crate::base::printable::{clipped, printable};
use crate::base::{Diagnostic, package};
use crate::offline::{Account, Moment, Timeline};
use crate::report::date::{self, NamedTime};
use crate::report::record::{RecordedRun, default_folder};
use crate::tree::Registry;

const MAX_COLUMNS: usize = 400;

#[derive(clap::Args)]
pub(super) struct WhyArgs {
    /// A file or a folder of the record [default: the newest run, or the one that has the time]
    record: Option<PathBuf>,
    /// `03:12`, `2026-03-14 03:12:07`, seconds from the start (`90`) or the end (`-30`), or
    /// `tick:1200` [default: the end]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    at: Option<NamedTime>,
    /// How many of the events before that time to show
    #[arg(long, value_name = "N", default_value_t = 12)]
    lines: usize,
    /// Print one JSON object
    #[arg(long, conflicts_with = "web")]
    json: bool,
    #[command(flatten)]
    page: PageArgs,
}

impl WhyArgs {
    pub fn run(self, registry: Registry) -> ExitCode {
        let timeline = match open_record(self.record.as_deref(), self.at, registry) {
            Ok(timeline) => timeline,
            Err(why) => return refuse(why),
        };
        let moment = match self.at.map(|time| Moment::named(time, timeline.span())) {
            Some(Ok((_, last))) => last,
            Some(Err(why)) => {
                let [start, end] = <[i64; 2]>::from(timeline.span()).map(date::in_full);
                let path = timeline.run.path().display();
                return refuse(why.with_help(format!(
                    "the nearest run goes from {start} to {end}, and `bt why {path}` tells how it ended"
                )));
            }
            None => Moment::END,
        };
        let account = timeline.why(moment, self.lines);
        report(&account.notes);
        let written = print(|out| match self.json {
            true => writeln!(out, "{}", to_json(&account, &timeline.run)),
            false => write(&account, &timeline.run, out),
        });
        match self.page.web.then(|| self.page.show_record(timeline, moment)) {
            Some(Err(why)) => refuse(why),
            _ => written,
        }
    }
}

/// The newest run at `path` that has `time`, or else the last that ended before it, or else the
/// newest of all.
pub(super) fn open_record(
    path: Option<&Path>,
    time: Option<NamedTime>,
    registry: Registry,
) -> Result<Timeline, Diagnostic> {
    let folder = default_folder();
    let given = path.unwrap_or(&folder);
    let refusal = |why: &dyn std::fmt::Display| {
        let error = Diagnostic::error(format!("cannot read {}: {why}", given.display()));
        match path {
            Some(path) if path.exists() => error,
            Some(path) => error.with_near_file(path),
            None => error.with_help("name the record, which is under the node's `record_dir`"),
        }
    };
    let place = package::resolve(given).map_err(|why| refusal(&why))?;
    let runs = RecordedRun::all_in(&place).map_err(|why| refusal(&why))?;
    let mut timelines: Vec<_> =
        runs.into_iter().map(|run| Timeline::new(run, registry.clone())).collect();
    let has_time =
        |timeline: &Timeline| time.is_none_or(|time| Moment::named(time, timeline.span()).is_ok());
    let is_before = |timeline: &Timeline| {
        let (start, end) = timeline.span();
        time.and_then(|time| time.dates(start, end)).is_some_and(|(first, _)| end < first)
    };
    let chosen = timelines.iter().rposition(has_time);
    let chosen = chosen.or_else(|| timelines.iter().rposition(is_before));
    let timeline = timelines.remove(chosen.unwrap_or(timelines.len() - 1));
    // A minute may have both a crash and the start that followed it.
    let is_own = |other: &&Timeline| other.run.first().node == timeline.run.first().node;
    if matches!(time, Some(NamedTime::Date(..) | NamedTime::TimeOfDay(..)))
        && let Some(earlier) = timelines.iter().rfind(is_own).filter(|other| has_time(other))
    {
        let path = earlier.run.path().display().to_string();
        eprintln!("note: an earlier run has that time too: {}\n", printable(&path));
    }
    let mut others: Vec<_> = timelines.iter().map(|other| &*other.run.first().node).collect();
    others.retain(|other| *other != timeline.run.first().node);
    others.sort_unstable();
    others.dedup();
    if !others.is_empty() {
        eprintln!("note: there are also records of {}\n", clipped(&others.join(", "), MAX_COLUMNS));
    }
    Ok(timeline)
}

fn write(account: &Account, run: &RecordedRun, out: &mut dyn Write) -> io::Result<()> {
    let node = printable(&run.first().node);
    writeln!(out, "{node} at {}, tick {}", date::in_full(account.date), account.tick)?;
    writeln!(out, "from {}\n", printable(&run.path().display().to_string()))?;
    for (heading, lines) in &account.sections {
        for (index, line) in lines.iter().enumerate() {
            let heading = if index == 0 { heading } else { "" };
            writeln!(out, "{heading:<9} {}", clipped(line, MAX_COLUMNS))?;
        }
    }
    if !account.story.is_empty() {
        writeln!(out, "\nBefore that")?;
    }
    for (date, text, repeats) in &account.story {
        let repeats = if *repeats > 0 { format!(" [and {repeats} before]") } else { String::new() };
        writeln!(
            out,
            "  {}  {}{repeats}",
            date::beside(*date, account.date),
            clipped(text, MAX_COLUMNS)
        )?;
    }
    Ok(())
}

fn to_json(account: &Account, run: &RecordedRun) -> Json {
    let seconds = |date: i64| date as f64 / 1e9;
    let mut json = json!({
        "version": 1,
        "node": run.first().node,
        "time": seconds(account.date),
        "tick": account.tick,
    });
    for (heading, lines) in &account.sections {
        json[heading.to_lowercase()] = json!(lines);
    }
    let story =
        account.story.iter().map(|(date, text, _)| json!({"time": seconds(*date), "text": text}));
    json["before"] = story.collect();
    json
}
