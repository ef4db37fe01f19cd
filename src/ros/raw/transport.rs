//! Carries run-time types through the generic publishers, subscriptions and clients of rclrs.
//!
//! rclrs hands the address of a Rust message to rcl, and asks the message's type for its type
//! support once, on the thread that creates the entity. So one Rust type, a block of memory
//! whose type support is chosen just before, stands in for every C struct that fits it.

mod client;
mod service;

use std::any::Any;
use std::borrow::Cow;
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;

use rclrs::{IntoPrimitiveOptions, MessageInfo, Node, QoSProfile, RclrsError, Worker};

pub(in crate::ros) use self::client::{Client, FutureResponse};
pub(in crate::ros) use self::service::{RawResponse, RawService};
use super::{MessageSupport, RawMessage};
use crate::base::Value;
use crate::ros::error::RosError;

/// Blocks are zeroed and moved for each message, so most types get a small one.
const SMALL: usize = 1 << 7;
const LARGE: usize = 1 << 13;
pub(super) const LARGEST_STRUCT: usize = LARGE * size_of::<u64>();

thread_local!(static TYPE_SUPPORT: Cell<usize> = const { Cell::new(0) });

/// Room for a C struct. It owns nothing, so dropping one that was sent frees nothing.
#[repr(C)]
#[derive(Clone, Debug)]
struct Block<const WORDS: usize>([u64; WORDS]);

impl<const WORDS: usize> Block<WORDS> {
    /// A shallow copy, valid while `message` lives.
    fn lend(message: &RawMessage) -> Self {
        let mut block = Self::default();
        block.0[..message.words.len()].copy_from_slice(&message.words);
        block
    }
}

/// Zero is a valid empty string and sequence, which deserialisers fill and `fini` accepts.
impl<const WORDS: usize> Default for Block<WORDS> {
    fn default() -> Self {
        Self([0; WORDS])
    }
}

/// Has rclrs take a kind of block for a message of the type that was chosen last.
macro_rules! stands_in {
    ($block:ident<$($size:ident),+>) => {
        impl<$(const $size: usize),+> rosidl_runtime_rs::Message for $block<$($size),+> {
            type RmwMsg = Self;

            fn into_rmw_message(message: Cow<'_, Self>) -> Cow<'_, Self> {
                message
            }

            fn from_rmw_message(message: Self) -> Self {
                message
            }
        }

        impl<$(const $size: usize),+> rosidl_runtime_rs::RmwMessage for $block<$($size),+> {
            const TYPE_NAME: &'static str = "a type chosen at run time";

            fn get_type_support() -> *const c_void {
                chosen_support()
            }
        }
    };
}
use stands_in;

stands_in!(Block<WORDS>);

fn chosen_support() -> *const c_void {
    ptr::with_exposed_provenance(TYPE_SUPPORT.get())
}

fn is_small(support: &MessageSupport) -> bool {
    support.layout.size <= SMALL * size_of::<u64>()
}

/// An rclrs entity over one of the two sizes of block.
enum BySize<Small, Large> {
    Small(Small),
    Large(Large),
}

macro_rules! either {
    ($entity:expr, $inner:ident => $body:expr) => {
        match $entity {
            BySize::Small($inner) => $body,
            BySize::Large($inner) => $body,
        }
    };
}

/// Receives messages for as long as it lives.
pub(in crate::ros) struct Subscription {
    _entity: Box<dyn Any + Send + Sync>,
}

impl Subscription {
    /// `receive` runs on the thread of `worker`.
    pub fn new(
        worker: &Worker<()>,
        topic: &str,
        support: MessageSupport,
        qos: QoSProfile,
        receive: impl FnMut(RawMessage, MessageInfo) + Send + Sync + 'static,
    ) -> Result<Self, RclrsError> {
        if is_small(&support) {
            Self::sized::<SMALL>(worker, topic, support, qos, receive)
        } else {
            Self::sized::<LARGE>(worker, topic, support, qos, receive)
        }
    }

    fn sized<const WORDS: usize>(
        worker: &Worker<()>,
        topic: &str,
        support: MessageSupport,
        qos: QoSProfile,
        mut receive: impl FnMut(RawMessage, MessageInfo) + Send + Sync + 'static,
    ) -> Result<Self, RclrsError> {
        TYPE_SUPPORT.set(support.handle);
        let callback = move |_: &mut (), block: Block<WORDS>, info: MessageInfo| {
            // SAFETY: The middleware filled the block with this type, and the block is ours.
            receive(unsafe { RawMessage::adopt(support.layout, &block.0) }, info);
        };
        let entity = worker.create_subscription::<Block<WORDS>, _>(topic.qos(qos), callback)?;
        Ok(Self { _entity: Box::new(entity) })
    }
}

pub(in crate::ros) struct Publisher {
    support: MessageSupport,
    entity: BySize<rclrs::Publisher<Block<SMALL>>, rclrs::Publisher<Block<LARGE>>>,
}

impl Publisher {
    pub fn new(
        node: &Node,
        topic: &str,
        support: MessageSupport,
        qos: QoSProfile,
    ) -> Result<Self, RclrsError> {
        TYPE_SUPPORT.set(support.handle);
        let entity = if is_small(&support) {
            BySize::Small(node.create_publisher(topic.qos(qos))?)
        } else {
            BySize::Large(node.create_publisher(topic.qos(qos))?)
        };
        Ok(Self { support, entity })
    }

    pub fn publish(&self, value: &Value) -> Result<(), RosError> {
        let message = RawMessage::build(&self.support, value)?;
        either!(&self.entity, entity => entity.publish(Block::lend(&message)))
            .map_err(RosError::from)
    }

    /// How many subscriptions are matched.
    pub fn subscribers(&self) -> usize {
        either!(&self.entity, entity => entity.get_subscription_count()).unwrap_or(0)
    }
}
