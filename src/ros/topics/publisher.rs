//! The publisher behind a manifest's publisher nodes.

use parking_lot::Mutex;
use rclrs::Node;

use super::subscription::profile;
use crate::base::Value;
use crate::manifest::{Endpoint, Qos};
use crate::ros::raw::{MessageSupport, Publisher};

pub(crate) struct TopicPublisher {
    pub is_bulky: bool,
    name: String,
    publisher: Publisher,
    failure: Mutex<Option<String>>,
}

impl TopicPublisher {
    pub fn new(node: &Node, endpoint: &Endpoint) -> Result<Self, String> {
        let support = MessageSupport::load(&endpoint.type_name, "")?;
        let qos = profile(endpoint.qos.unwrap_or(Qos::RELIABLE));
        Ok(Self {
            is_bulky: support.description().is_bulky(),
            name: endpoint.name.clone(),
            publisher: Publisher::new(node, &endpoint.name, support, qos)
                .map_err(crate::ros::cause)?,
            failure: Mutex::default(),
        })
    }

    pub fn publish(&self, message: &Value) {
        if let Err(why) = self.publisher.publish(message) {
            self.note_failure(&why);
        }
    }

    pub fn note_failure(&self, why: &str) {
        *self.failure.lock() = Some(format!("a message on {} was not sent: {why}", self.name));
    }

    /// The last failure since the last call.
    pub fn take_failure(&self) -> Option<String> {
        self.failure.lock().take()
    }

    pub fn has_subscribers(&self) -> bool {
        self.publisher.has_subscribers()
    }
}
