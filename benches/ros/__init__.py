"""The node's benchmarks on real ROS 2 processes. `scripts/bench` runs them."""
