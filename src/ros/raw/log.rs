//! Writes to the ROS log without rclrs.
//!
//! rclrs holds its lock on all entities while it logs. If nobody reads the output, no subscription
//! or client could then be made or dropped, and no publisher be looked for.

use std::ffi::{CStr, c_char, c_int};

#[repr(C)]
struct Location {
    function_name: *const c_char,
    file_name: *const c_char,
    line_number: usize,
}

#[link(name = "rcutils")]
unsafe extern "C" {
    fn rcutils_log(
        location: *const Location,
        severity: c_int,
        name: *const c_char,
        format: *const c_char,
        ...
    );
}

/// Logs one message, at a severity of `rcutils/logging.h`. `node` keeps the log open meanwhile.
pub(in crate::ros) fn write_log(_node: &rclrs::Node, logger: &CStr, severity: i32, text: &CStr) {
    let location = Location {
        function_name: c"".as_ptr(),
        file_name: c"bt_executor".as_ptr(),
        line_number: 0,
    };
    // SAFETY: All pointers are to live values, and the format takes the one string that follows.
    // Logging only reads the tables of rcl, which change when a node is made or dropped.
    unsafe { rcutils_log(&location, severity, logger.as_ptr(), c"%s".as_ptr(), text.as_ptr()) }
}
