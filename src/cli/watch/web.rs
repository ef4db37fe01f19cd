//! Keeps the page up to date with a running executor.

use std::io;
use std::mem::discriminant;
use std::ops::ControlFlow;
use std::sync::Arc;

use tokio::sync::watch;

use super::Front;
use super::live::{Contact, Live};
use super::memory::microseconds;
use super::past::LivePast;
use crate::cli::page::{Board, PageArgs, PageError, PageLink, TimeLineEntry, TimeLineEntryKind};

pub(super) struct Web {
    board: watch::Sender<Board>,
    past: Arc<LivePast>,
    contact: Option<Contact>,
}

impl Web {
    pub(super) async fn serve(args: &PageArgs, past: LivePast) -> Result<Self, PageError> {
        let past = Arc::new(past);
        Ok(Self { board: args.serve(past.clone()).await?, past, contact: None })
    }

    /// The entry that tells of a contact which has just been lost.
    fn loss(&mut self, contact: &Contact, at: i64) -> Option<TimeLineEntry> {
        let before = self.contact.replace(contact.clone())?;
        match contact {
            _ if discriminant(&before) == discriminant(contact) => None,
            Contact::Quiet { .. } => Some(TimeLineEntry::new(
                at,
                TimeLineEntryKind::Fault,
                "The executor has gone quiet",
            )),
            Contact::Closed => {
                Some(TimeLineEntry::new(at, TimeLineEntryKind::Note, "The executor has shut down"))
            }
            _ => None,
        }
    }
}

impl Front for Web {
    fn refresh(&mut self, live: &Live) -> io::Result<ControlFlow<()>> {
        let rewound_to = self.past.note(live);
        let span = self.past.span();
        let loss = span.and_then(|span| self.loss(&live.contact, span.end));
        self.board.send_modify(|board| {
            if let Some(at) = rewound_to {
                board.rewind(at);
            }
            board.set_link(PageLink {
                name: live.name.clone(),
                tick: live.tick,
                trouble: (live.contact != Contact::Live).then(|| live.contact.to_string()),
                doubt: live.doubt.clone(),
                opens_at: None,
            });
            if let Some(span) = span {
                board.set_span(span);
            }
            if let Some(run) = &live.run {
                board.set_run(&run.structure, &run.snapshot);
            }
            board.set_blackboard(&live.blackboard);
            let entries = live.news.iter();
            let entries =
                entries.filter_map(|news| TimeLineEntry::of(microseconds(news.stamp), &news.what));
            for entry in entries.chain(loss) {
                board.add(entry);
            }
        });
        Ok(ControlFlow::Continue(()))
    }
}
