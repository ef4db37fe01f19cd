//! Tells a topic's new messages from those that a second subscription brings again, or late.

use std::time::SystemTime;

/// For how many publishers the last message is remembered.
const REMEMBERED_PUBLISHERS: usize = 16;
/// The sequence number from a middleware that has none.
const UNSUPPORTED: u64 = u64::MAX;

/// Where a message came from, and by which way.
#[derive(Clone, Copy, Debug)]
pub(super) struct Arrival {
    /// A hash of the publisher's id.
    pub publisher: u64,
    pub number: u64,
    pub sent_at: Option<SystemTime>,
    /// The number of the subscription that brought it.
    pub subscription: usize,
}

/// The last message of each publisher.
#[derive(Default)]
pub(super) struct Arrivals(Vec<Arrival>);

impl Arrivals {
    /// Notes a message, unless it or a later one of its publisher has come already.
    pub fn admit(&mut self, new: Arrival) -> bool {
        let Some(last) = self.0.iter_mut().find(|last| last.publisher == new.publisher) else {
            self.0.truncate(REMEMBERED_PUBLISHERS - 1);
            self.0.insert(0, new);
            return true;
        };
        // One subscription keeps the order, even if the publisher's clock is set back. A publisher
        // that is restarted under its old id counts from the start, but its clock goes on.
        let is_later = new.subscription == last.subscription
            || (new.number != UNSUPPORTED && new.number > last.number)
            || new.sent_at.is_none_or(|_| new.sent_at > last.sent_at);
        if is_later {
            *last = new;
        }
        is_later
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn only_a_later_message_is_admitted_with_or_without_sequence_numbers() {
        for has_numbers in [true, false] {
            let mut arrivals = Arrivals::default();
            let mut admit = |subscription, number: u64, sent_at| {
                arrivals.admit(Arrival {
                    publisher: 1,
                    number: if has_numbers { number } else { UNSUPPORTED },
                    sent_at: Some(SystemTime::UNIX_EPOCH + Duration::from_secs(sent_at)),
                    subscription,
                })
            };
            assert!(admit(0, 1, 101) && admit(0, 2, 102));
            assert!(!admit(1, 1, 101), "an older one by the slower way");
            assert!(!admit(1, 2, 102), "the same one");
            assert!(admit(1, 3, 103) && !admit(0, 3, 103));
            assert!(admit(1, 4, 50), "the publisher's clock was set back");
        }
    }
}
