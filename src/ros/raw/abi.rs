//! The C structs of `rosidl` that describe and hold messages, as the distribution has them.
//!
//! This file uses nothing of the crate, so that `test/abi/offsets.rs` can compare it with rclrs's
//! bindings of every distribution.

use std::ffi::{c_char, c_int, c_void};

/// The start of `rosidl_message_type_support_t`.
#[repr(C)]
pub(super) struct SupportHandle {
    pub identifier: *const c_char,
    pub members: *const Members,
}

/// `rosidl_typesupport_introspection_c__MessageMembers`.
#[repr(C)]
pub(super) struct Members {
    pub namespace: *const c_char,
    pub name: *const c_char,
    pub count: u32,
    pub size: usize,
    #[cfg(not(ros_distro = "humble"))]
    pub has_any_key_member: bool,
    pub members: *const Member,
    pub init: unsafe extern "C" fn(*mut u8, c_int),
    pub fini: unsafe extern "C" fn(*mut u8),
}

/// `rosidl_typesupport_introspection_c__MessageMember`.
#[repr(C)]
pub(super) struct Member {
    pub name: *const c_char,
    pub type_id: u8,
    pub string_bound: usize,
    pub nested: *const SupportHandle,
    #[cfg(not(ros_distro = "humble"))]
    pub is_key: bool,
    pub is_array: bool,
    pub array_size: usize,
    pub is_upper_bound: bool,
    pub offset: u32,
    pub default_value: *const c_void,
    pub accessors: [*const c_void; 5],
    pub resize: Option<Resize>,
    #[cfg(ros_distro = "lyrical")]
    pub is_rosidl_buffer: bool,
}

/// Replaces the content of a sequence with that many initialised elements.
pub(super) type Resize = unsafe extern "C" fn(*mut u8, usize) -> bool;

/// A `string` or a `wstring`, or the start of any sequence.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Buffer {
    pub data: *mut u8,
    pub len: usize,
    pub capacity: usize,
}

/// `rosidl_runtime_c__uint8__Sequence`.
#[repr(C)]
pub(super) struct ByteSequence {
    pub buffer: Buffer,
    #[cfg(ros_distro = "lyrical")]
    pub is_rosidl_buffer: bool,
    #[cfg(ros_distro = "lyrical")]
    pub owns_rosidl_buffer: bool,
}

impl ByteSequence {
    /// Whether `data` points to a C++ object, whose bytes may be on a GPU, and not to the bytes.
    pub fn is_foreign(&self) -> bool {
        #[cfg(ros_distro = "lyrical")]
        return self.is_rosidl_buffer;
        #[cfg(not(ros_distro = "lyrical"))]
        false
    }
}
