//! Checks that the sourced ROS 2 lays its structs out as the build expects.

use std::env;

use super::TypeError;
use super::abi::{Members, SupportHandle};
use super::layout::handle;
use crate::base::interface::{Sort, TypeName};

const BUILT_FOR: &str = env!("ROS_DISTRO");
const KNOWN_TYPE: &str = "builtin_interfaces/msg/Time";
/// The type id and the offset of its `int32 sec` and its `uint32 nanosec`.
const KNOWN_FIELDS: [(u8, u32); 2] = [(13, 0), (12, 4)];
const KNOWN_SIZE: usize = 8;

/// Goes by the distribution's name, and then by a type that every distribution has.
pub(in crate::ros) fn check_distribution() -> Result<(), TypeError> {
    let sourced = env::var("ROS_DISTRO").unwrap_or_default();
    if !sourced.is_empty() && sourced != BUILT_FOR {
        return Err(TypeError::Distribution { built_for: BUILT_FOR, sourced });
    }
    let misfit = || TypeError::Layout { built_for: BUILT_FOR };
    let name = TypeName::parse(KNOWN_TYPE, Sort::Message).map_err(|_| misfit())?;
    let handle = handle("rosidl_typesupport_introspection_c", "message", &name, "")?;
    // SAFETY: In every distribution, the handle's second field points to static `Members`.
    let members = unsafe { (*handle.cast::<SupportHandle>()).members };
    // SAFETY: As above.
    if unsafe { describes_known_type(members) } { Ok(()) } else { Err(misfit()) }
}

/// Compares numbers only: under a wrong layout, the pointer to a name could be anything.
///
/// # Safety
///
/// `members` points to the `Members` of any distribution. Where ours has the list of members,
/// another's has a truth value or a pointer into its library.
unsafe fn describes_known_type(members: *const Members) -> bool {
    // SAFETY: These lie within the shortest form of the struct, and any bits are valid for them.
    let (count, size, list) = unsafe { ((*members).count, (*members).size, (*members).members) };
    if count as usize != KNOWN_FIELDS.len() || size != KNOWN_SIZE || list.addr() <= 1 {
        return false;
    }
    KNOWN_FIELDS.iter().enumerate().all(|(index, known)| {
        let member = list.wrapping_add(index);
        // SAFETY: The address is within the library, and these reads need no alignment.
        *known
            == unsafe {
                (
                    (&raw const (*member).type_id).read(),
                    (&raw const (*member).offset).read_unaligned(),
                )
            }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ros::raw::abi::Member;
    use std::mem::offset_of;

    /// Whether the check passes on a description whose members are `stride` bytes apart.
    fn passes(stride: usize, has_list: bool) -> bool {
        let mut list = [0u32; 128];
        for (index, (type_id, offset)) in KNOWN_FIELDS.into_iter().enumerate() {
            list[(index * stride + offset_of!(Member, type_id)) / 4] = type_id.into();
            list[(index * stride + offset_of!(Member, offset)) / 4] = offset;
        }
        let mut members = [0usize; 8];
        members[offset_of!(Members, count) / 8] = KNOWN_FIELDS.len();
        members[offset_of!(Members, size) / 8] = KNOWN_SIZE;
        if has_list {
            members[offset_of!(Members, members) / 8] = list.as_ptr().expose_provenance();
        }
        // SAFETY: Both arrays are larger than what is read of them.
        unsafe { describes_known_type(members.as_ptr().cast()) }
    }

    #[test]
    fn the_structs_of_another_distribution_are_noticed() {
        check_distribution().unwrap();
        assert!(passes(size_of::<Member>(), true));
        assert!(!passes(size_of::<Member>() + 8, true));
        assert!(!passes(size_of::<Member>() - 8, true));
        assert!(!passes(size_of::<Member>(), false));
    }
}
