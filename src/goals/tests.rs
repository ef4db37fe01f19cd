//! The ledger, without ROS and on a virtual clock.

mod cases;
mod orders;
mod world;
