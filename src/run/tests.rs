//! The runner with no ROS, on a virtual clock.

mod bench;
mod clients;
mod depot;
mod jobs;
mod keys;
mod lulls;
mod phases;
mod served;
mod served_jobs;
mod served_trees;
