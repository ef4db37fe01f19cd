//! Nav2's bond: the heartbeat by which its lifecycle manager knows that an active node is alive.
//!
//! Nav2's own nodes outlive their manager, so this end only speaks and never listens.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rclrs::Node;
use uuid::Uuid;

use crate::base::interface::{Sort, TypeName};
use crate::base::{Value, package};
use crate::manifest::Qos;
use crate::ros::clients::protocol::record;
use crate::ros::error::RosError;
use crate::ros::node::DriverHandle;
use crate::ros::raw::{MessageSupport, Publisher};
use crate::ros::topics::profile;

/// What the messages say of this end's patience. No peer reads it.
const HEARTBEAT_TIMEOUT: f64 = 4.0;

pub(super) struct Bond {
    publisher: Publisher,
    /// The node's name, by which the manager knows it.
    id: String,
    period: Duration,
}

/// Beats while it lives, and says farewell when it is dropped.
pub(super) struct Heartbeat {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Bond {
    /// There is none if the period is zero, or the package `bond` is not installed.
    pub fn new(node: &Node, period: Duration) -> Result<Option<Arc<Self>>, RosError> {
        if period.is_zero() || package::prefix("bond").is_err() {
            return Ok(None);
        }
        let status =
            TypeName { package: "bond".into(), sort: Sort::Message, name: "Status".into() };
        let qos = profile(Qos { depth: 5, ..Qos::RELIABLE });
        let publisher = Publisher::new(node, "bond", MessageSupport::load(&status, "")?, qos)?;
        Ok(Some(Arc::new(Self { publisher, id: node.name(), period })))
    }

    /// Each beat first takes the driver's lock, so a tick that is stuck breaks the bond.
    pub fn begin(self: &Arc<Self>, driver: &DriverHandle) -> io::Result<Heartbeat> {
        let (stop, stopped) = mpsc::channel();
        let bond = Arc::clone(self);
        let driver = driver.clone();
        let beat = move || {
            let instance = Uuid::new_v4().to_string();
            let alive = bond.status(&instance, true);
            while driver.ask(|runner| runner.phase().is_ending()) == Some(false) {
                bond.say(&alive);
                if stopped.recv_timeout(bond.period) != Err(RecvTimeoutError::Timeout) {
                    break;
                }
            }
            bond.say(&bond.status(&instance, false));
        };
        let thread = thread::Builder::new().name("bond".into()).spawn(beat)?;
        Ok(Heartbeat { stop, thread: Some(thread) })
    }

    fn status(&self, instance: &str, is_active: bool) -> Value {
        record([
            ("id", self.id.as_str().into()),
            ("instance_id", instance.into()),
            ("active", is_active.into()),
            ("heartbeat_timeout", HEARTBEAT_TIMEOUT.into()),
            ("heartbeat_period", self.period.as_secs_f64().into()),
        ])
    }

    fn say(&self, status: &Value) {
        if let Err(why) = self.publisher.publish(status) {
            tracing::warn!("A message on the bond was not sent: {why}");
        }
    }
}

/// It waits for the farewell, since one that reached a later bond would break that.
impl Drop for Heartbeat {
    fn drop(&mut self) {
        self.stop.send(()).ok();
        drop(self.thread.take().map(JoinHandle::join));
    }
}
