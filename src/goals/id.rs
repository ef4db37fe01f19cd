//! Goal ids that tell which process they came from.

use std::fmt;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use uuid::Uuid;

use crate::base::{State, StateVisitor};

const PREFIX_BYTES: usize = 10;
/// How many ids are recorded ahead of their use, at least. A server queues ten requests by default.
const IDS_AHEAD: u64 = 8;
/// And at most, since the next process cancels each of them on every server.
const MOST_IDS_AHEAD: u64 = 64;

/// The random start that all goal ids of one process share.
///
/// Recording it once records every id that the process will ever use, so no goal has to wait for
/// the disk. It also tells our goals from other clients' in a server's status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Prefix([u8; PREFIX_BYTES]);

impl Prefix {
    pub fn random() -> Self {
        GoalId(Uuid::new_v4().into_bytes()).prefix()
    }

    /// The id of this process's goal with that number.
    pub fn goal(self, number: u64) -> GoalId {
        let mut id = u128::from(number).to_be_bytes();
        id[..PREFIX_BYTES].copy_from_slice(&self.0);
        GoalId(id)
    }

    /// The ids that come after the first `issued`: enough for one tick to use all its `routes`
    /// before the record is written again.
    pub fn ahead(self, issued: u64, routes: usize) -> impl Iterator<Item = GoalId> {
        (1..=(routes as u64).clamp(IDS_AHEAD, MOST_IDS_AHEAD))
            .map(move |step| self.goal(issued + step))
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.goal(0).to_string()[..2 * PREFIX_BYTES])
    }
}

impl From<Prefix> for String {
    fn from(prefix: Prefix) -> Self {
        prefix.to_string()
    }
}

impl TryFrom<String> for Prefix {
    type Error = uuid::Error;

    fn try_from(digits: String) -> Result<Self, uuid::Error> {
        GoalId::try_from(digits + &"00".repeat(16 - PREFIX_BYTES)).map(GoalId::prefix)
    }
}

/// The UUID of a goal, written as 32 hexadecimal digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct GoalId(pub [u8; 16]);

impl GoalId {
    pub fn prefix(self) -> Prefix {
        Prefix(std::array::from_fn(|index| self.0[index]))
    }
}

/// A binary format has its bytes.
impl Serialize for GoalId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for GoalId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return Deserialize::deserialize(deserializer).map(Self);
        }
        String::deserialize(deserializer)?.try_into().map_err(D::Error::custom)
    }
}

impl State for GoalId {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let mut id = u128::from_be_bytes(self.0);
        visitor.id(&mut id);
        self.0 = id.to_be_bytes();
    }
}

impl fmt::Display for GoalId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Uuid::from_bytes(self.0).simple().fmt(f)
    }
}

impl From<GoalId> for String {
    fn from(id: GoalId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for GoalId {
    type Error = uuid::Error;

    fn try_from(digits: String) -> Result<Self, uuid::Error> {
        Uuid::parse_str(&digits).map(|id| Self(id.into_bytes()))
    }
}
