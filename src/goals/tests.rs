//! The ledger, without ROS and on a virtual clock.

mod bench;
mod cases;
mod inheritance;
mod model;
mod orders;
mod pacing;
mod random;
mod strays;
mod world;
