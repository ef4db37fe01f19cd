//! Clients of services whose types are chosen at run time.
//!
//! Cyclone DDS reads the responses to a service's other clients into our block too, and then says
//! that there was none. So a block for a response has to free what it holds. rclrs makes it with
//! no word of its type, and so each type that needs freeing has a number, which is part of the
//! block's Rust type.

use std::borrow::Cow;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::OnceLock;

use futures::FutureExt;
use futures::future::BoxFuture;
use rclrs::{IntoPrimitiveOptions, Node, QoSProfile, RclrsError};

use super::{Block, LARGE, SMALL, TYPE_SUPPORT, chosen_support, is_small, stands_in};
use crate::ros::error::RosError;
use crate::ros::raw::layout::Layout;
use crate::ros::raw::{RawMessage, ServiceSupport, TypeError};

/// So many types of response can have a number. Any other has this one, and is never freed.
const UNNUMBERED: usize = 32;
static NUMBERED_TYPES: [OnceLock<&'static Layout>; UNNUMBERED] =
    [const { OnceLock::new() }; UNNUMBERED];

type MakeClient = fn(&Node, &str, QoSProfile) -> Result<Box<dyn ClientEntity>, RclrsError>;

macro_rules! makers {
    ($($number:literal)*) => { [$(make::<SMALL, $number>),*] };
}

const NUMBERED_MAKERS: [MakeClient; UNNUMBERED] = makers!(
    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
);

/// Room for a response of the type that has this number.
#[repr(transparent)]
#[derive(Debug, Default)]
struct ResponseBlock<const WORDS: usize, const NUMBER: usize>(Block<WORDS>);

/// rclrs asks for this, but clones no response. An empty copy could not be freed twice.
impl<const WORDS: usize, const NUMBER: usize> Clone for ResponseBlock<WORDS, NUMBER> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<const WORDS: usize, const NUMBER: usize> Drop for ResponseBlock<WORDS, NUMBER> {
    fn drop(&mut self) {
        if let Some(layout) = NUMBERED_TYPES.get(NUMBER).and_then(OnceLock::get) {
            // SAFETY: The block is zero, or the middleware filled it with this type, which fits it.
            unsafe { (layout.fini)(self.0.0.as_mut_ptr().cast()) }
        }
    }
}

stands_in!(ResponseBlock<WORDS, NUMBER>);

impl<const WORDS: usize, const NUMBER: usize> rosidl_runtime_rs::Service
    for ResponseBlock<WORDS, NUMBER>
{
    type Request = Block<WORDS>;
    type Response = Self;

    fn get_type_support() -> *const c_void {
        chosen_support()
    }
}

/// A response, or `None` if its client is gone.
pub(in crate::ros) type FutureResponse = BoxFuture<'static, Option<RawMessage>>;

/// An rclrs client over any size and number of block.
trait ClientEntity: Send + Sync {
    fn send(
        &self,
        request: &RawMessage,
        response: &'static Layout,
    ) -> Result<FutureResponse, RclrsError>;

    fn is_ready(&self) -> bool;
}

impl<const WORDS: usize, const NUMBER: usize> ClientEntity
    for rclrs::Client<ResponseBlock<WORDS, NUMBER>>
{
    fn send(
        &self,
        request: &RawMessage,
        response: &'static Layout,
    ) -> Result<FutureResponse, RclrsError> {
        let promise = self.call::<_, ResponseBlock<WORDS, NUMBER>>(&Block::lend(request))?;
        let adopt = move |block: ResponseBlock<WORDS, NUMBER>| {
            // SAFETY: The middleware filled the block with the response, and it is not dropped.
            unsafe { RawMessage::adopt(response, &ManuallyDrop::new(block).0.0) }
        };
        Ok(promise.map(move |block| block.ok().map(adopt)).boxed())
    }

    fn is_ready(&self) -> bool {
        self.service_is_ready().unwrap_or(false)
    }
}

fn make<const WORDS: usize, const NUMBER: usize>(
    node: &Node,
    service: &str,
    qos: QoSProfile,
) -> Result<Box<dyn ClientEntity>, RclrsError> {
    Ok(Box::new(node.create_client::<ResponseBlock<WORDS, NUMBER>>(service.qos(qos))?))
}

/// The number of a type whose messages may need freeing, while there are numbers left.
fn number_of(layout: &'static Layout) -> Option<usize> {
    let is_own = |known: &OnceLock<_>| ptr::eq(*known.get_or_init(|| layout), layout);
    layout.owns_memory().then(|| NUMBERED_TYPES.iter().position(is_own)).flatten()
}

pub(in crate::ros) struct Client {
    support: ServiceSupport,
    entity: Box<dyn ClientEntity>,
}

impl Client {
    pub fn new(
        node: &Node,
        service: &str,
        support: ServiceSupport,
        qos: QoSProfile,
    ) -> Result<Self, RclrsError> {
        TYPE_SUPPORT.set(support.handle);
        let make: MakeClient = if is_small(&support.request) && is_small(&support.response) {
            let number = number_of(support.response.layout);
            number.map_or(make::<SMALL, UNNUMBERED>, |number| NUMBERED_MAKERS[number])
        } else {
            make::<LARGE, UNNUMBERED>
        };
        Ok(Self { support, entity: make(node, service, qos)? })
    }

    /// Sends a request without waiting. An unnumbered response is freed only by polling it to its
    /// end, so one that is no longer wanted is still to be kept until then.
    pub fn call(&self, request: &RawMessage) -> Result<FutureResponse, RosError> {
        if !ptr::eq(request.layout, self.support.request.layout) {
            return Err(TypeError::Build(self.support.request.description().name.clone()).into());
        }
        Ok(self.entity.send(request, self.support.response.layout)?)
    }

    /// Whether the server is matched in both directions.
    pub fn is_ready(&self) -> bool {
        self.entity.is_ready()
    }
}
