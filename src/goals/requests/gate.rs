//! Keeps back what a persisted step sends, until the state that tells of the step has been saved.
//!
//! A crash then never finds a goal on its server that the saved state does not know.

use std::ops::Range;

use super::{Requests, Ticket};
use crate::base::{State, StateVisitor, Value};
use crate::goals::PeerId;

/// While the disk hangs, messages beyond this many push out the oldest.
const MAX_HELD: usize = 1000;

#[derive(Default)]
pub(super) struct Gate {
    /// The numbers of the nodes whose steps are saved.
    recorded: Vec<Range<usize>>,
    held: Vec<Held>,
}

struct Held {
    what: GatedSend,
    /// The save that it waits for, once that has a number.
    save: Option<u64>,
    /// Its node, unless it waits even when it takes over from a lower branch.
    preemptor: Option<usize>,
}

enum GatedSend {
    Run(Ticket),
    Message(PeerId, Value),
}

impl Gate {
    pub fn holds(&self, ticket: Ticket) -> bool {
        self.held.iter().any(|held| matches!(held.what, GatedSend::Run(own) if own == ticket))
    }

    fn records(&self, node: usize) -> bool {
        self.recorded.iter().any(|nodes| nodes.contains(&node))
    }
}

impl Held {
    fn is_message(&self) -> bool {
        matches!(self.what, GatedSend::Message(..))
    }
}

impl State for Gate {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let run = || GatedSend::Run(Ticket::default());
        let blank = || Held { what: run(), save: None, preemptor: None };
        visitor.list(&mut self.held, blank, |visitor, Held { what, save, preemptor }| {
            visitor.variant(what, [run(), GatedSend::Message(PeerId(0), Value::Empty)]);
            match what {
                GatedSend::Run(ticket) => visitor.field(ticket),
                GatedSend::Message(publisher, message) => {
                    visitor.field(&mut publisher.0);
                    visitor.field(message);
                }
            }
            visitor.unhashed(|visitor| visitor.field(save));
            visitor.field(preemptor);
        });
    }
}

impl Requests {
    /// From now on, what these nodes send waits for a save.
    pub fn record_steps_of(&mut self, nodes: Vec<Range<usize>>) {
        self.gate.recorded = nodes;
    }

    pub(super) fn hold_run(&mut self, ticket: Ticket, node: usize, is_once: bool) {
        if self.gate.records(node) {
            let preemptor = (!is_once).then_some(node);
            self.gate.held.push(Held { what: GatedSend::Run(ticket), save: None, preemptor });
            if let Ticket::Goal(id) = ticket {
                self.ledger.set_held(id, true);
            }
        }
    }

    /// Publishes now or after the next save. No message overtakes another on its topic.
    pub(super) fn pass_message(&mut self, publisher: PeerId, message: Value, step: Option<usize>) {
        let is_step = step.is_some_and(|node| self.gate.records(node));
        if !is_step || self.gate.held.len() >= MAX_HELD {
            self.release(|held| matches!(held.what, GatedSend::Message(to, _) if to == publisher));
        }
        if is_step {
            let what = GatedSend::Message(publisher, message);
            self.gate.held.push(Held { what, save: None, preemptor: None });
        } else {
            self.ledger.stir();
            self.published.push((publisher, message));
        }
    }

    /// These nodes have just taken over from a lower branch, so what they have begun is urgent.
    pub fn hurry(&mut self, preemptors: &Range<usize>) {
        let is_urgent = |held: &Held| held.preemptor.is_some_and(|node| preemptors.contains(&node));
        self.release(|held| held.is_message() || (held.save.is_none() && is_urgent(held)));
    }

    /// A message counts as published already, and must not come long after a halt.
    pub fn release_messages(&mut self) {
        self.release(Held::is_message);
    }

    /// Whether something waits for a save that has not been asked for.
    pub fn needs_save(&self) -> bool {
        self.gate.held.last().is_some_and(|held| held.save.is_none())
    }

    /// The state as it is now is that of the save with this number.
    pub fn await_save(&mut self, number: u64) {
        for held in &mut self.gate.held {
            held.save.get_or_insert(number);
        }
    }

    /// All saves up to this number are done. Tells whether anything is free to leave by that.
    pub fn note_saved(&mut self, number: u64) -> bool {
        let before = self.gate.held.len();
        self.release(|held| held.save.is_some_and(|save| save <= number));
        self.gate.held.len() < before
    }

    /// A run that has ended has nothing left to send.
    pub(super) fn drop_hold(&mut self, ticket: Ticket) {
        self.gate.held.retain(|held| !matches!(held.what, GatedSend::Run(own) if own == ticket));
    }

    fn release(&mut self, is_free: impl Fn(&Held) -> bool) {
        for held in self.gate.held.extract_if(.., |held| is_free(held)) {
            self.ledger.stir();
            match held.what {
                GatedSend::Message(publisher, message) => self.published.push((publisher, message)),
                GatedSend::Run(Ticket::Goal(id)) => self.ledger.set_held(id, false),
                GatedSend::Run(Ticket::Call(number)) => {
                    if let Some(call) = self.calls.iter_mut().find(|call| call.number == number) {
                        call.deadline = self.now + call.server_timeout;
                    }
                }
            }
        }
    }
}
