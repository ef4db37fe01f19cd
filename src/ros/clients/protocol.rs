//! The action protocol: three services and two topics, in the ledger's terms.

use crate::base::interface::{Sort, TypeName};
use crate::base::{Map, Peek, Step, Value};
use crate::goals::{Answer, End, GoalId, Progress, Request};
use crate::ros::messages::GoalStatusArray;

// The constants of `action_msgs/msg/GoalStatus`.
const ACCEPTED: i64 = 1;
const EXECUTING: i64 = 2;
const CANCELING: i64 = 3;
const SUCCEEDED: i64 = 4;
const CANCELED: i64 = 5;
const ABORTED: i64 = 6;
// The constants of `action_msgs/srv/CancelGoal`.
const ERROR_UNKNOWN_GOAL_ID: i64 = 2;
const ERROR_GOAL_TERMINATED: i64 = 3;

/// The message of a request about the goal `id`. Only a goal uses `goal`.
pub(crate) fn write_request(request: Request, id: GoalId, goal: Value) -> Value {
    let id = ("goal_id", write_id(id));
    match request {
        Request::Goal => record([id, ("goal", goal)]),
        // With an id and a zero stamp, the server cancels that goal and no other.
        Request::Cancel => record([("goal_info", record([id]))]),
        Request::Result => record([id]),
    }
}

pub(crate) fn write_id(id: GoalId) -> Value {
    record([("uuid", Value::List(id.0.map(|byte| Value::Int(byte.into())).into()))])
}

/// The name of one of an action's services or topics.
pub(crate) fn part_name(action: &str, part: &str) -> String {
    format!("{action}/_action/{part}")
}

/// The type of every action's `cancel_goal`.
pub(crate) fn cancel_type() -> TypeName {
    TypeName { package: "action_msgs".into(), sort: Sort::Service, name: "CancelGoal".into() }
}

/// What a reply to `request` says, and the result if it has one.
pub(crate) fn read_reply(request: Request, reply: &Value) -> (Answer, Option<Value>) {
    let number = |name| field(reply, name).as_f64().map_or(0, |number| number as i64);
    match request {
        Request::Goal if number("accepted") != 0 => (Answer::Accepted, None),
        Request::Goal => (Answer::Rejected, None),
        Request::Result => match progress(number("status")) {
            Some(Progress::Ended(end)) => (Answer::Result(end), Some(field(reply, "result"))),
            Some(_) => (Answer::Accepted, None),
            None => (Answer::NoSuchGoal, None),
        },
        Request::Cancel => match (number("return_code"), field(reply, "goals_canceling").shallow())
        {
            (ERROR_UNKNOWN_GOAL_ID, _) => (Answer::NoSuchGoal, None),
            // rcl also says this of a goal that is being cancelled already.
            (ERROR_GOAL_TERMINATED, _) => (Answer::NotCancellable, None),
            // rclpy reports a refusal as no error, with no goal listed.
            (0, Peek::List { len: 1.. }) => (Answer::CancelAccepted, None),
            _ => (Answer::CancelRefused, None),
        },
    }
}

pub(crate) fn read_status(status: &GoalStatusArray) -> Vec<(GoalId, Progress)> {
    let goals = status.status_list.iter();
    goals
        .filter_map(|goal| {
            Some((GoalId(goal.goal_info.goal_id.uuid), progress(goal.status.into())?))
        })
        .collect()
}

pub(crate) fn read_feedback(message: &Value) -> (GoalId, Value) {
    (read_id(message), field(message, "feedback"))
}

/// The field `goal_id` of a message.
pub(crate) fn read_id(message: &Value) -> GoalId {
    let mut id = GoalId([0; 16]);
    let uuid = field(&field(message, "goal_id"), "uuid");
    for (byte, item) in id.0.iter_mut().zip(uuid.items()) {
        *byte = item.as_f64().unwrap_or_default() as u8;
    }
    id
}

fn progress(status: i64) -> Option<Progress> {
    Some(match status {
        ACCEPTED | EXECUTING => Progress::Active,
        CANCELING => Progress::Cancelling,
        SUCCEEDED => Progress::Ended(End::Succeeded),
        CANCELED => Progress::Ended(End::Cancelled),
        ABORTED => Progress::Ended(End::Aborted),
        _ => return None,
    })
}

pub(crate) fn record<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Map::from(fields.map(|(name, value)| (name.to_owned(), value))).into()
}

pub(crate) fn field(message: &Value, name: &str) -> Value {
    message.get(&[Step::field(name)]).unwrap_or_default()
}
