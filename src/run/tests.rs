//! The runner with no ROS, on a virtual clock.

mod bench;
mod keys;
mod phases;
