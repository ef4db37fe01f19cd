//! The node as a managed one: configure loads, activate starts, and deactivate halts.
//!
//! Transitions run on the thread that loads, one after another.

mod bond;
mod graph;
mod services;

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use rclrs::Node;

use self::bond::{Bond, Heartbeat};
use self::graph::{FAILURE, LifecycleState, LifecycleTransition, SUCCESS};
pub(super) use self::services::offer;
use super::reload::{Control, Refusal};
use crate::base::interface::{Sort, TypeName};
use crate::manifest::Qos;
use crate::ros::error::RosError;
use crate::ros::raw::{MessageSupport, Publisher};
use crate::ros::topics::profile;
use crate::ros::wall_time;
use crate::run::RunInput;

/// How often a deactivation looks whether its goals have ended.
const SETTLING_PAUSE: Duration = Duration::from_millis(2);

/// It can be read while a transition is under way.
pub(super) type SharedState = Arc<Mutex<LifecycleState>>;

pub(super) struct Lifecycle {
    pub state: SharedState,
    events: Publisher,
    bond: Option<Arc<Bond>>,
    heartbeat: Option<Heartbeat>,
}

fn lifecycle_type(sort: Sort, name: &str) -> TypeName {
    TypeName { package: "lifecycle_msgs".into(), sort, name: name.into() }
}

impl Lifecycle {
    pub fn new(node: &Node, heartbeat_period: Duration) -> Result<Self, RosError> {
        let support = MessageSupport::load(&lifecycle_type(Sort::Message, "TransitionEvent"), "")?;
        Ok(Self {
            state: Arc::new(Mutex::new(LifecycleState::Unconfigured)),
            events: Publisher::new(node, "~/transition_event", support, profile(Qos::RELIABLE))?,
            // The manager gives a bond little time to form, so its publisher is matched ahead.
            bond: Bond::new(node, heartbeat_period)?,
            heartbeat: None,
        })
    }

    /// Whether the node is to have a tree.
    pub fn is_configured(&self) -> bool {
        !matches!(*self.state.lock(), LifecycleState::Unconfigured | LifecycleState::Finalized)
    }

    /// Takes the transition from the present state that a request names, if there is one.
    fn take(&self, id: u8, label: &str) -> Option<LifecycleTransition> {
        let mut state = self.state.lock();
        let transition = state.transition(id, label)?;
        *state = transition.to;
        drop(state);
        if let Err(why) = self.events.publish(&transition.message()) {
            tracing::warn!("A message on ~/transition_event was not sent: {why}");
        }
        Some(transition)
    }
}

impl Control {
    /// Makes the transition that has this label or, without one, this id. Tells whether it succeeded.
    pub fn change_state(&mut self, id: u8, label: &str) -> bool {
        let Some(lifecycle) = &self.lifecycle else { return false };
        let Some(transition) = lifecycle.take(id, label) else {
            let asked = if label.is_empty() { id.to_string() } else { format!("{label:.60?}") };
            let state = lifecycle.state.lock().label();
            tracing::warn!("There is no transition {asked} from the state {state}");
            return false;
        };
        let outcome = match transition.to {
            LifecycleState::Configuring => self.load(),
            LifecycleState::Activating => self.activate(),
            passing => {
                self.deactivate();
                if passing != LifecycleState::Deactivating {
                    self.loader.unload();
                }
                Ok(())
            }
        };
        let exit = if outcome.is_ok() { SUCCESS } else { FAILURE };
        let end = self.lifecycle.as_ref().and_then(|lifecycle| lifecycle.take(0, exit));
        let state = end.map(|end| end.to.label()).unwrap_or_default();
        match &outcome {
            Ok(()) => tracing::info!("The node is {state}"),
            // The findings of a load have been logged.
            Err(Refusal::Load(_)) => {
                tracing::error!("The tree cannot run, so the node stays {state}")
            }
            Err(why) => tracing::error!("The node stays {state}: {why}"),
        }
        outcome.is_ok()
    }

    fn activate(&mut self) -> Result<(), Refusal> {
        if self.driver.ask(|runner| runner.phase().is_ending()) != Some(false) {
            return Err(RosError::Closing.into());
        }
        if let Some(lifecycle) = &mut self.lifecycle {
            let heartbeat = lifecycle.bond.as_ref().map(|bond| bond.begin(&self.driver));
            lifecycle.heartbeat = heartbeat.transpose().map_err(RosError::from)?;
        }
        self.driver.apply(RunInput::Activate);
        Ok(())
    }

    /// Halts the tree, and waits for its goals as a shutdown does.
    fn deactivate(&mut self) {
        let deadline = self.driver.update(|driver| {
            driver.apply(RunInput::Deactivate);
            driver.runner.requests().ledger.exit_deadline()
        });
        while deadline.is_some_and(|deadline| wall_time() < deadline)
            && self.driver.ask(|runner| runner.requests().is_settled()) == Some(false)
        {
            thread::sleep(SETTLING_PAUSE);
        }
        if let Some(lifecycle) = &mut self.lifecycle {
            lifecycle.heartbeat = None;
        }
    }
}
