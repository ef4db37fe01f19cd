//! The states and transitions of a managed node, with the numbers of `lifecycle_msgs`.

use crate::base::Value;
use crate::ros::clients::protocol::record;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::ros::node) enum LifecycleState {
    Unconfigured = 1,
    Inactive = 2,
    Active = 3,
    Finalized = 4,
    Configuring = 10,
    CleaningUp = 11,
    ShuttingDown = 12,
    Activating = 13,
    Deactivating = 14,
    ErrorProcessing = 15,
}

use LifecycleState::*;

#[derive(Clone, Copy, Debug)]
pub(super) struct LifecycleTransition {
    pub id: u8,
    pub label: &'static str,
    pub from: LifecycleState,
    pub to: LifecycleState,
}

pub(super) const SUCCESS: &str = "transition_success";
pub(super) const FAILURE: &str = "transition_failure";
const ERROR: &str = "transition_error";

const fn edge(
    id: u8,
    label: &'static str,
    from: LifecycleState,
    to: LifecycleState,
) -> LifecycleTransition {
    LifecycleTransition { id, label, from, to }
}

/// As every managed node has them. This one never takes the way through an error.
pub(super) const TRANSITIONS: [LifecycleTransition; 25] = [
    edge(1, "configure", Unconfigured, Configuring),
    edge(10, SUCCESS, Configuring, Inactive),
    edge(11, FAILURE, Configuring, Unconfigured),
    edge(12, ERROR, Configuring, ErrorProcessing),
    edge(2, "cleanup", Inactive, CleaningUp),
    edge(20, SUCCESS, CleaningUp, Unconfigured),
    edge(21, FAILURE, CleaningUp, Inactive),
    edge(22, ERROR, CleaningUp, ErrorProcessing),
    edge(3, "activate", Inactive, Activating),
    edge(30, SUCCESS, Activating, Active),
    edge(31, FAILURE, Activating, Inactive),
    edge(32, ERROR, Activating, ErrorProcessing),
    edge(4, "deactivate", Active, Deactivating),
    edge(40, SUCCESS, Deactivating, Inactive),
    edge(41, FAILURE, Deactivating, Active),
    edge(42, ERROR, Deactivating, ErrorProcessing),
    edge(5, "shutdown", Unconfigured, ShuttingDown),
    edge(6, "shutdown", Inactive, ShuttingDown),
    edge(7, "shutdown", Active, ShuttingDown),
    edge(50, SUCCESS, ShuttingDown, Finalized),
    edge(51, FAILURE, ShuttingDown, Finalized),
    edge(52, ERROR, ShuttingDown, ErrorProcessing),
    edge(60, SUCCESS, ErrorProcessing, Unconfigured),
    edge(61, FAILURE, ErrorProcessing, Finalized),
    edge(62, ERROR, ErrorProcessing, Finalized),
];

impl LifecycleState {
    pub(super) const ALL: [Self; 10] = [
        Unconfigured,
        Inactive,
        Active,
        Finalized,
        Configuring,
        CleaningUp,
        ShuttingDown,
        Activating,
        Deactivating,
        ErrorProcessing,
    ];

    pub fn label(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(super) fn transitions(self) -> impl Iterator<Item = LifecycleTransition> {
        TRANSITIONS.into_iter().filter(move |transition| transition.from == self)
    }

    /// The transition from here that has this label or, if the label is empty, this id.
    pub(super) fn transition(self, id: u8, label: &str) -> Option<LifecycleTransition> {
        self.transitions()
            .find(|way| if label.is_empty() { way.id == id } else { way.label == label })
    }

    /// As a `lifecycle_msgs/msg/State`.
    pub(super) fn message(self) -> Value {
        record([("id", (self as i64).into()), ("label", self.label().into())])
    }
}

impl LifecycleTransition {
    /// As a `lifecycle_msgs/msg/TransitionDescription`, or the same fields of a `TransitionEvent`.
    pub fn message(self) -> Value {
        let transition = record([("id", i64::from(self.id).into()), ("label", self.label.into())]);
        record([
            ("transition", transition),
            ("start_state", self.from.message()),
            ("goal_state", self.to.message()),
        ])
    }
}
