//! A running executor's past: exact from its flight record, if that is on this machine, and
//! otherwise as it was heard.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use walkdir::WalkDir;

use super::live::Live;
use super::memory::HeardPast;
use crate::base::{Diagnostic, Diagnostics};
use crate::cli::page::{Past, PastPoint, PastView, TimeLineSpan, nanoseconds};
use crate::offline::{Moment, Timeline};
use crate::report::record::{RecordedRun, node_folder};
use crate::tree::Registry;

/// How often to look for a record, until one is found.
const SEARCH_PERIOD: Duration = Duration::from_secs(1);

pub(super) struct LivePast {
    record_dir: PathBuf,
    domain: usize,
    registry: Registry,
    began: SystemTime,
    heard: Mutex<HeardPast>,
    search: Mutex<RecordSearch>,
}

#[derive(Default)]
struct RecordSearch {
    /// Where the executor's runs would be, once its name is known.
    folder: Option<PathBuf>,
    last_try: Option<Instant>,
    /// When the first of them begins.
    start: Option<i64>,
}

impl LivePast {
    pub fn new(record_dir: PathBuf, domain: usize, registry: Registry) -> Self {
        Self {
            record_dir,
            domain,
            registry,
            began: SystemTime::now(),
            heard: Mutex::default(),
            search: Mutex::default(),
        }
    }

    /// Takes in what has come. If time has gone back, it gives the time that it is now.
    pub fn note(&self, live: &Live) -> Option<i64> {
        let mut search = self.search.lock();
        let is_due = search.last_try.is_none_or(|tried| tried.elapsed() >= SEARCH_PERIOD);
        if let Some(name) = live.name.as_ref().filter(|_| search.start.is_none() && is_due) {
            let folder = node_folder(&self.record_dir, self.domain, name);
            *search = RecordSearch {
                start: self.runs(&folder).first().map(|run| run.first().date / 1000),
                folder: Some(folder),
                last_try: Some(Instant::now()),
            };
        }
        self.heard.lock().note(live)
    }

    pub fn span(&self) -> Option<TimeLineSpan> {
        let heard = self.heard.lock().span()?;
        let recorded = self.search.lock().start;
        Some(TimeLineSpan {
            start: recorded.map_or(heard.start, |start| start.min(heard.start)),
            ..heard
        })
    }

    /// The runs that have gone on while this was watching, oldest first. No other can be of the
    /// executor that is heard.
    fn runs(&self, folder: &Path) -> Vec<RecordedRun> {
        let files = WalkDir::new(folder).min_depth(2).max_depth(2).into_iter().flatten();
        let mut folders: Vec<_> = files
            .filter(|file| {
                let written = file.metadata().ok().and_then(|data| data.modified().ok());
                written.is_some_and(|written| written >= self.began)
            })
            .filter_map(|file| file.path().parent().map(Path::to_owned))
            .collect();
        folders.sort();
        folders.dedup();
        folders.iter().flat_map(|run| RecordedRun::all_in(run).unwrap_or_default()).collect()
    }

    /// There is none under simulated time, whose stamps are no dates of the record.
    fn recorded(&self, point: PastPoint) -> Option<PastView> {
        let folder = self.search.lock().folder.clone()?;
        let stamp = nanoseconds(point.at);
        let run = self.runs(&folder).into_iter().rfind(|run| run.first().date <= stamp)?;
        let timeline = Timeline::new(run, self.registry.clone());
        let checked = match point.tick {
            Some(tick) => timeline.checked_still(Moment::Tick(tick)),
            None => timeline.still_at_stamp(stamp),
        };
        let is_asked_for = point.tick.is_some();
        let checked = checked.ok().filter(|still| still.is_reached || is_asked_for)?;
        // Ticks are numbered as the topics do it, from the load of the tree.
        let tick = checked.still.picture.snapshot.tick;
        checked.differs_from.is_none().then(|| PastView { tick, ..PastView::of(checked) })
    }
}

impl Past for LivePast {
    fn view(&self, point: PastPoint) -> Result<PastView, Diagnostics> {
        let view = self.recorded(point).or_else(|| self.heard.lock().view(point.at));
        Ok(view.ok_or_else(|| Diagnostic::error("nothing is known of that time"))?)
    }
}
