//! The ledger and the journal, without ROS and on a virtual clock.

mod cases;
mod journal;
mod orders;
mod world;
