//! Writes to the ROS log without rclrs.
//!
//! rclrs holds its lock on all entities while it logs. If nobody reads the output, no subscription
//! or client could then be made or dropped, and no publisher be looked for.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::OnceLock;

#[repr(C)]
struct Location {
    function_name: *const c_char,
    file_name: *const c_char,
    line_number: usize,
}

/// It gets a location, a severity, a logger's name, a time, a format and a pointer to its arguments.
type OutputHandler =
    unsafe extern "C" fn(*const Location, c_int, *const c_char, i64, *const c_char, *mut c_void);

static HANDLER_OF_RCL: OnceLock<Option<OutputHandler>> = OnceLock::new();

#[link(name = "rcutils")]
unsafe extern "C" {
    fn rcutils_logging_get_output_handler() -> Option<OutputHandler>;
    fn rcutils_logging_set_output_handler(handler: OutputHandler);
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

/// Drops what rclrs would write on the threads that serve. It is due before those start.
///
/// Setting the levels of its loggers will not do: every call of rcl reads their table without a
/// lock, and crashes if the table grows meanwhile.
pub(in crate::ros) fn silence_rclrs() {
    // SAFETY: Both only touch a pointer, which no other thread is using yet.
    unsafe {
        HANDLER_OF_RCL.get_or_init(|| rcutils_logging_get_output_handler());
        rcutils_logging_set_output_handler(filter);
    }
}

/// rclrs logs an undelivered response under its service's name, and has an error for every
/// publisher whose history policy the graph does not carry.
fn is_of_rclrs(logger: &[u8]) -> bool {
    logger.starts_with(b"/") || logger == b"QoSProfile.conversion"
}

unsafe extern "C" fn filter(
    location: *const Location,
    severity: c_int,
    name: *const c_char,
    time: i64,
    format: *const c_char,
    arguments: *mut c_void,
) {
    // SAFETY: rcutils passes a name that is null or a C string, and the rest goes on as it came.
    unsafe {
        if (name.is_null() || !is_of_rclrs(CStr::from_ptr(name).to_bytes()))
            && let Some(Some(handler)) = HANDLER_OF_RCL.get()
        {
            handler(location, severity, name, time, format, arguments);
        }
    }
}
