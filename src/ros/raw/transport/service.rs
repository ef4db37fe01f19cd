//! Services of a run-time type.
//!
//! rclrs sends a response after its callback has returned, so a lent block would dangle. A
//! response therefore carries the message that its block points into.

use std::any::Any;
use std::borrow::Cow;
use std::ffi::c_void;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use rclrs::{IntoPrimitiveOptions, Node, QoSProfile, RclrsError};

use super::{Block, LARGE, SMALL, TYPE_SUPPORT, chosen_support, is_small, stands_in};
use crate::base::{Map, Value};
use crate::ros::raw::{RawMessage, ServiceSupport};

/// What a service answers.
pub(in crate::ros) struct RawResponse {
    /// If it does not fit the type, the type's defaults are sent.
    pub message: Value,
    /// It is dropped once the response has been sent, or could not be.
    pub receipt: Option<Box<dyn Any + Send + Sync>>,
}

impl From<Value> for RawResponse {
    fn from(message: Value) -> Self {
        Self { message, receipt: None }
    }
}

/// The middleware reads only the block, which is at the start.
#[repr(C)]
#[derive(Clone, Debug, Default)]
struct OwnedBlock<const WORDS: usize> {
    block: Block<WORDS>,
    owner: Option<Arc<dyn Any + Send + Sync>>,
}

impl<const WORDS: usize> OwnedBlock<WORDS> {
    fn new(support: ServiceSupport, response: RawResponse) -> Self {
        let build = |value: &Value| RawMessage::build(&support.response, value);
        let Ok(message) = build(&response.message).or_else(|_| build(&Map::new().into())) else {
            return Self::default();
        };
        Self { block: Block::lend(&message), owner: Some(Arc::new((message, response.receipt))) }
    }
}

stands_in!(OwnedBlock<WORDS>);

impl<const WORDS: usize> rosidl_runtime_rs::Service for OwnedBlock<WORDS> {
    type Request = Block<WORDS>;
    type Response = Self;

    fn get_type_support() -> *const c_void {
        chosen_support()
    }
}

/// Answers requests for as long as it lives.
pub(in crate::ros) struct RawService {
    _entity: Box<dyn Any + Send + Sync>,
}

impl RawService {
    /// `answer` runs on the node's own thread, and its future on the thread that spins.
    pub fn new(
        node: &Node,
        name: &str,
        support: ServiceSupport,
        qos: QoSProfile,
        answer: impl FnMut(Value) -> BoxFuture<'static, RawResponse> + Send + 'static,
    ) -> Result<Self, RclrsError> {
        if is_small(&support.request) && is_small(&support.response) {
            Self::sized::<SMALL>(node, name, support, qos, answer)
        } else {
            Self::sized::<LARGE>(node, name, support, qos, answer)
        }
    }

    fn sized<const WORDS: usize>(
        node: &Node,
        name: &str,
        support: ServiceSupport,
        qos: QoSProfile,
        mut answer: impl FnMut(Value) -> BoxFuture<'static, RawResponse> + Send + 'static,
    ) -> Result<Self, RclrsError> {
        TYPE_SUPPORT.set(support.handle);
        let callback = move |block: Block<WORDS>| {
            // SAFETY: The middleware filled the block with the request, and the block is ours.
            let request = unsafe { RawMessage::adopt(support.request.layout, &block.0) };
            answer(request.into_value()).map(move |response| OwnedBlock::new(support, response))
        };
        let entity = node.create_async_service::<OwnedBlock<WORDS>, _>(name.qos(qos), callback)?;
        Ok(Self { _entity: Box::new(entity) })
    }
}
