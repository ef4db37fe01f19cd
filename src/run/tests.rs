//! The runner with no ROS, on a virtual clock.

mod bench;
mod depot;
mod jobs;
mod keys;
mod phases;
