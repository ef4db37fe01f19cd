//! Compiles only if `src/ros/raw/abi.rs` agrees with rclrs's generated bindings of a distribution.
//!
//! `test_distributions.py` compiles it once for each, with `RCLRS_BINDINGS` and `ros_distro` set.

#![allow(warnings)]

#[path = "../../src/ros/raw/abi.rs"]
mod abi;

mod theirs {
    include!(env!("RCLRS_BINDINGS"));
}

use std::mem::offset_of;

macro_rules! same_offsets {
    ($ours:ty, $theirs:ty: $($($field:ident).+ = $their_field:ident),+) => {
        $(const _: () = assert!(offset_of!($ours, $($field).+) == offset_of!($theirs, $their_field));)+
    };
}

macro_rules! same_size {
    ($ours:ty, $theirs:ty) => {
        const _: () = assert!(size_of::<$ours>() == size_of::<$theirs>());
    };
}

type Member = theirs::rosidl_typesupport_introspection_c__MessageMember;
type Members = theirs::rosidl_typesupport_introspection_c__MessageMembers;

same_offsets!(abi::SupportHandle, theirs::rosidl_message_type_support_t: members = data);

same_size!(abi::Members, Members);
same_offsets!(abi::Members, Members:
    namespace = message_namespace_, name = message_name_, count = member_count_, size = size_of_,
    members = members_, init = init_function, fini = fini_function);

same_size!(abi::Member, Member);
same_offsets!(abi::Member, Member:
    name = name_, type_id = type_id_, string_bound = string_upper_bound_, nested = members_,
    is_array = is_array_, array_size = array_size_, is_upper_bound = is_upper_bound_,
    offset = offset_, resize = resize_function);

// Humble's bindings have no string and no sequence.
#[cfg(not(ros_distro = "humble"))]
mod sequences {
    use super::*;

    type Bytes = theirs::rosidl_runtime_c__uint8__Sequence;

    same_size!(abi::Buffer, theirs::rosidl_runtime_c__String);
    same_offsets!(abi::Buffer, theirs::rosidl_runtime_c__String: data = data, len = size);
    same_size!(abi::ByteSequence, Bytes);
    same_offsets!(abi::ByteSequence, Bytes: buffer.data = data, buffer.len = size);
    #[cfg(ros_distro = "lyrical")]
    same_offsets!(abi::ByteSequence, Bytes: is_rosidl_buffer = is_rosidl_buffer);
}
