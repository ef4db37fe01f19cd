//! The floor of the latency benchmark: no tree, only a subscription whose callback cancels.
//!
//! On `true` on the topic `button`, it cancels a goal of the action server `drive`: the one whose
//! id is all ones, which the benchmark sends.

use rclrs::{Context, CreateBasicExecutor, RclrsError, RclrsErrorFilter, SpinOptions};
use ros_env::action_msgs::srv::{CancelGoal, CancelGoal_Request, CancelGoal_Response};
use ros_env::std_msgs::msg::Bool;

fn main() -> Result<(), RclrsError> {
    let mut executor = Context::default_from_env()?.create_basic_executor();
    let node = executor.create_node("bare_callback")?;
    let cancel = node.create_client::<CancelGoal>("drive/_action/cancel_goal")?;
    let mut request = CancelGoal_Request::default();
    request.goal_info.goal_id.uuid = [1; 16];

    // A worker's callbacks run on the thread that waits on the middleware, so there is no hop.
    let worker = node.create_worker(());
    let _button = worker.create_subscription("button", move |_: &mut (), button: Bool| {
        if button.data
            && let Err(error) = cancel.call::<_, CancelGoal_Response>(&request)
        {
            eprintln!("{error}");
        }
    })?;

    executor.spin(SpinOptions::default()).first_error()
}
