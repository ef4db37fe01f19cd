//! The page of a record, for `bt why` and `bt replay`.

use std::sync::Arc;
use std::thread;

use tokio::sync::watch;

use super::board::{Board, PageLink, TimeLineSpan};
use super::entry::{TimeLineEntry, TimeLineEntryKind};
use super::{PageArgs, PageError, Past, PastPoint, PastView, nanoseconds, stop_signal};
use crate::base::{Diagnostic, Diagnostics};
use crate::offline::{CheckedStill, Moment, Timeline};

impl PageArgs {
    /// Serves the page of `timeline`, which opens at `moment`, until a signal ends it.
    pub(in crate::cli) fn show_record(
        &self,
        timeline: Timeline,
        moment: Moment,
    ) -> Result<(), Diagnostics> {
        let (start, end) = timeline.span();
        let first = timeline.still(moment)?;
        let opens_at = PastPoint {
            at: first.date / 1000,
            tick: matches!(moment, Moment::Tick(_)).then_some(first.tick),
        };
        let name = Some(timeline.run.first().node.clone());
        let link = PageLink { name, opens_at: Some(opens_at), ..PageLink::default() };
        let span = TimeLineSpan { start: start / 1000, end: end / 1000 };
        let served = self.serve_until_stopped(Arc::new(timeline), link, span);
        Ok(served.map_err(|why| Diagnostic::error(why.to_string()))?)
    }

    fn serve_until_stopped(
        &self,
        timeline: Arc<Timeline>,
        link: PageLink,
        span: TimeLineSpan,
    ) -> Result<(), PageError> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let stop = stop_signal()?;
            let board = self.serve(timeline.clone()).await?;
            board.send_modify(|board| {
                let doubt = Some("Reading the events…".to_owned());
                board.set_link(PageLink { doubt, ..link.clone() });
                board.set_span(span);
            });
            thread::Builder::new().spawn(move || {
                list_entries(&timeline, span, &board);
                board.send_modify(|board| board.set_link(link));
            })?;
            stop.await;
            Ok(())
        })
    }
}

/// A long record takes seconds, so the newest files come first.
fn list_entries(timeline: &Timeline, span: TimeLineSpan, board: &watch::Sender<Board>) {
    let add = |entry| board.send_modify(|board| board.add(entry));
    let mut has_exited = false;
    for mark in timeline.marks() {
        has_exited |= mark.kind == "exit";
        let kind = match &*mark.kind {
            "gap" => TimeLineEntryKind::Fault,
            "peer" => TimeLineEntryKind::Notice,
            "command" | "parameter" | "key" | "exit" => TimeLineEntryKind::Note,
            _ => continue,
        };
        add(TimeLineEntry::new(mark.date / 1000, kind, &mark.text));
    }
    for file in (0..timeline.run.files.len()).rev() {
        let replayed = timeline.events_of(file, |date, event| {
            if let Some(entry) = TimeLineEntry::of(date / 1000, &event.what) {
                add(entry);
            }
        });
        if let Err(why) = replayed {
            let (_, header) = &timeline.run.files[file];
            add(TimeLineEntry::new(header.date / 1000, TimeLineEntryKind::Fault, &why.to_string()));
        }
    }
    if !has_exited {
        add(match timeline.run.is_live() {
            true => TimeLineEntry::new(
                span.end,
                TimeLineEntryKind::Note,
                "The executor was still running",
            ),
            false => TimeLineEntry::new(
                span.end,
                TimeLineEntryKind::Fault,
                "The record ends with no shutdown",
            ),
        });
    }
}

impl Past for Timeline {
    fn view(&self, point: PastPoint) -> Result<PastView, Diagnostics> {
        let moment = point.tick.map_or(Moment::Date(nanoseconds(point.at)), Moment::Tick);
        Ok(PastView::of(self.checked_still(moment)?))
    }
}

impl PastView {
    pub(in crate::cli) fn of(checked: CheckedStill) -> Self {
        let CheckedStill { still, differs_from, .. } = checked;
        let at = still.date / 1000;
        let point = |tick| PastPoint { at, tick: Some(tick) };
        Self {
            at,
            tick: still.tick,
            picture: still.picture,
            earlier: (still.tick > 1).then(|| point(still.tick - 1)),
            later: Some(point(still.tick.saturating_add(1))),
            caveat: differs_from.map(|tick| {
                format!("This may be wrong: the replay differs from the record from tick {tick} on")
            }),
        }
    }
}
