//! The runner's phases, with no ROS and on a virtual clock.
