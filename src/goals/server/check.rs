//! Looking at a server for goals that a dead process left, but had not yet written down.

use std::sync::Arc;
use std::time::Duration;

use crate::base::Time;
use crate::goals::outbox::Outbox;

/// How long a new goal waits for a status that may never come: a server that has had no goal
/// sends none.
pub(in crate::goals) const STATUS_GRACE: Duration = Duration::from_millis(500);
/// Such a server has none to send if it has sent none this long after it was found.
const STATUS_LIMIT: Duration = Duration::from_secs(2);
/// How long an endpoint may take to be found. It usually takes less than a second.
const DISCOVERY: Duration = Duration::from_secs(3);
/// How long the server's process may take. If its first greeting is lost, Fast DDS sends the next
/// after 3 s.
const FIRST_CONTACT: Duration = Duration::from_secs(5);

/// Lasts until the server's status is known, and it has denied the guessed ids.
#[derive(Clone, Debug, Default)]
pub(in crate::goals) struct InheritanceCheck {
    /// What the dead process's goals on this server commanded.
    pub resources: Vec<Arc<str>>,
    /// The dead process had a status from it, so one will come unless it was restarted too.
    pub expects_status: bool,
    /// New goals wait until then.
    pub hold_until: Time,
    /// They wait until then while the cancel of a guessed id has had no answer.
    pub guesses_until: Time,
    /// The exit waits until then.
    pub wait_until: Time,
}

impl InheritanceCheck {
    pub fn new(expects_status: bool, outbox: &Outbox) -> Self {
        Self {
            resources: Vec::new(),
            expects_status,
            hold_until: outbox.now + outbox.halt_timeout,
            guesses_until: outbox.now + outbox.halt_timeout,
            wait_until: outbox.now + FIRST_CONTACT,
        }
    }

    pub fn note_server_found(&mut self, outbox: &Outbox) {
        let hold = if self.expects_status { DISCOVERY } else { STATUS_GRACE };
        let wait = if self.expects_status { DISCOVERY } else { STATUS_LIMIT };
        self.hold_until = outbox.now + hold.min(outbox.halt_timeout);
        self.guesses_until = outbox.now + outbox.halt_timeout;
        self.wait_until = outbox.now + wait;
    }

    /// A server that was stalled for long has only now had the chance to send its status.
    pub fn note_answer(&mut self, now: Time) {
        if self.expects_status {
            self.hold_until = self.hold_until.max((now + STATUS_GRACE).min(self.guesses_until));
            self.wait_until = self.wait_until.max(self.hold_until);
        }
    }
}
