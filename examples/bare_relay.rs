//! The floor of the benchmark of served goals: no tree, only a service whose callback sends a goal.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    bt_executor::bare_relay("bench_msgs/action/Relay")
}
