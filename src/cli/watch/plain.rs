//! The executor as plain lines, for a pipe or a file.

use std::io::{self, Write};
use std::mem::discriminant;
use std::ops::ControlFlow;

use super::live::{Contact, Live, WatchedRun};
use super::{Front, clock};
use crate::base::printable::printable;
use crate::report::draw::label::glyph;
use crate::report::draw::text::rows;
use crate::report::wire::{EventKind, InputView};

pub(super) struct Plain<W> {
    out: W,
    contact: Option<Contact>,
    doubt: Option<String>,
    instance: String,
    problems: Vec<String>,
    queues: Vec<String>,
}

impl<W: Write> Plain<W> {
    pub(super) fn new(out: W) -> Self {
        Self {
            out,
            contact: None,
            doubt: None,
            instance: String::new(),
            problems: Vec::new(),
            queues: Vec::new(),
        }
    }

    fn line(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.out, "{}", printable(text))
    }

    fn contact(&mut self, live: &Live) -> io::Result<()> {
        let repeats = match (self.contact.replace(live.contact.clone()), &live.contact) {
            (Some(old), new @ Contact::Quiet { .. }) => discriminant(&old) == discriminant(new),
            (old, new) => old.as_ref() == Some(new),
        };
        match (&live.contact, &live.name) {
            _ if repeats => Ok(()),
            (Contact::Live, Some(name)) => self.line(&format!("Watching {name}")),
            (contact, _) => self.line(&contact.to_string()),
        }
    }

    /// Draws each tree once, as it is when first seen.
    fn tree(&mut self, WatchedRun { structure, snapshot }: &WatchedRun) -> io::Result<()> {
        if self.instance == structure.instance {
            return Ok(());
        }
        self.instance.clone_from(&structure.instance);
        self.line(&format!("{} ({})", structure.tree, snapshot.state))?;
        for (lines, node) in rows(structure) {
            let status = snapshot.statuses[node.id];
            self.line(&format!("{lines}{} {}  {status}", glyph(node), node.name))?;
        }
        Ok(())
    }

    fn queues(&mut self, WatchedRun { snapshot, .. }: &WatchedRun) -> io::Result<()> {
        let line = |input: &InputView| Some(format!("Queue {}: {}", input.key, input.queue?));
        let lines: Vec<_> = snapshot.inputs.iter().filter_map(line).collect();
        let before = std::mem::replace(&mut self.queues, lines.clone());
        for line in lines.iter().filter(|line| !before.contains(line)) {
            self.line(&format!("{} {line}", clock(snapshot.stamp)))?;
        }
        Ok(())
    }

    fn problems(&mut self, WatchedRun { snapshot, .. }: &WatchedRun) -> io::Result<()> {
        let before = std::mem::replace(&mut self.problems, snapshot.problems.clone());
        let time = clock(snapshot.stamp);
        for problem in before.iter().filter(|problem| !snapshot.problems.contains(problem)) {
            self.line(&format!("{time} Cleared: {problem}"))?;
        }
        for problem in snapshot.problems.iter().filter(|problem| !before.contains(problem)) {
            self.line(&format!("{time} Warning: {problem}"))?;
        }
        Ok(())
    }
}

impl<W: Write> Front for Plain<W> {
    fn refresh(&mut self, live: &Live) -> io::Result<ControlFlow<()>> {
        if live.contact == Contact::Live {
            self.contact(live)?;
        }
        for event in
            live.news.iter().filter(|event| !matches!(event.what, EventKind::Change { .. }))
        {
            self.line(&format!("{} {}", clock(event.stamp), event.what))?;
        }
        if let Some(run) = &live.run {
            self.tree(run)?;
            self.queues(run)?;
            self.problems(run)?;
        }
        self.contact(live)?;
        if std::mem::replace(&mut self.doubt, live.doubt.clone()) != live.doubt {
            live.doubt.iter().try_for_each(|doubt| self.line(doubt))?;
        }
        Ok(ControlFlow::Continue(()))
    }
}
