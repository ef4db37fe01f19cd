//! How a node passes a tick to its children, as its factory declares it for the lints.

use super::Status;

/// What the lints may assume about one node.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Flow {
    pub rule: FlowRule,
    /// Whether it answers RUNNING when it starts, before its rule has any say.
    pub waits: bool,
}

/// How a node's answer follows from those of its children.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum FlowRule {
    /// It may answer anything.
    #[default]
    Unknown,
    /// A leaf with one answer.
    Always(Status),
    /// It ticks its children in order, for as long as they answer `proceed`.
    InOrder { proceed: Status, start: Start, yields: bool },
    /// It gives the answer of its child another meaning.
    Remaps { on_success: Status, on_failure: Status, on_skipped: Status },
    /// It runs its child again after `again_on`. The rounds are -1 for ever, if they are known.
    Repeats { again_on: Status, rounds: Option<i32>, yields: bool },
    /// It begins with its first child, and waits for that.
    FirstChild,
    /// Its first child chooses between the others.
    Branches,
    /// It ticks any one of its children, or without any answers `otherwise`.
    Chooses { otherwise: Option<Status> },
    /// It ticks all its children, and succeeds when that many have.
    Together { successes: usize },
}

/// Where a sequence or a fallback starts while it runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Start {
    /// At its first child, and it halts a later one for an earlier one that runs.
    Reactive,
    /// At its running child.
    Running,
    /// The same, and its name or its use says that this is meant.
    Remembered,
}

impl FlowRule {
    /// The rule of a node that answers as its child does.
    pub const AS_CHILD: Self = Self::Remaps {
        on_success: Status::Success,
        on_failure: Status::Failure,
        on_skipped: Status::Skipped,
    };

    /// The rule of a node that ticks its child or answers `otherwise`, if that is known.
    pub fn gate(otherwise: Option<Status>) -> Self {
        if otherwise.is_some() { Self::Chooses { otherwise } } else { Self::Unknown }
    }
}
