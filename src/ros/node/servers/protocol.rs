//! The messages of an action server, in the terms of the served goals.

use crate::base::Value;
use crate::goals::GoalId;
use crate::goals::served::{ClientReply, ListedGoal};
use crate::ros::clients::protocol::{field, read_id, record, write_id};
use crate::ros::messages::{GoalStatusArray, GoalStatusMessage};
use crate::run::ClientWish;

const NANOS: i64 = 1_000_000_000;

pub(super) type ReadRequest = fn(&Value) -> (GoalId, ClientWish);

pub(super) fn read_goal(request: &Value) -> (GoalId, ClientWish) {
    (read_id(request), ClientWish::Goal(field(request, "goal")))
}

pub(super) fn read_result_request(request: &Value) -> (GoalId, ClientWish) {
    (read_id(request), ClientWish::Result)
}

pub(super) fn read_cancel(request: &Value) -> (GoalId, ClientWish) {
    let info = field(request, "goal_info");
    let stamp = field(&info, "stamp");
    let number = |name| field(&stamp, name).as_f64().unwrap_or_default() as i64;
    (read_id(&info), ClientWish::Cancel(number("sec") * NANOS + number("nanosec")))
}

/// The response's defaults say that a goal is rejected or unknown.
pub(super) fn write_reply(reply: ClientReply) -> Value {
    match reply {
        ClientReply::Accepted { stamp } => {
            record([("accepted", true.into()), ("stamp", write_stamp(stamp))])
        }
        ClientReply::Rejected | ClientReply::UnknownGoal => record([]),
        ClientReply::Cancel(code, goals) => {
            let info = |goal: &ListedGoal| {
                record([("goal_id", write_id(goal.id)), ("stamp", write_stamp(goal.stamp))])
            };
            let goals: Vec<_> = goals.iter().map(info).collect();
            record([("return_code", (code as i64).into()), ("goals_canceling", goals.into())])
        }
        ClientReply::Result(status, Value::Empty) => record([("status", (status as i64).into())]),
        ClientReply::Result(status, result) => {
            record([("status", (status as i64).into()), ("result", result)])
        }
    }
}

pub(super) fn write_feedback(id: GoalId, feedback: Value) -> Value {
    record([("goal_id", write_id(id)), ("feedback", feedback)])
}

pub(super) fn write_status(goals: &[ListedGoal]) -> GoalStatusArray {
    let status = |goal: &ListedGoal| {
        let mut status = GoalStatusMessage { status: goal.status as i8, ..Default::default() };
        status.goal_info.goal_id.uuid = goal.id.0;
        status.goal_info.stamp.sec = goal.stamp.div_euclid(NANOS) as i32;
        status.goal_info.stamp.nanosec = goal.stamp.rem_euclid(NANOS) as u32;
        status
    };
    GoalStatusArray { status_list: goals.iter().map(status).collect() }
}

fn write_stamp(stamp: i64) -> Value {
    record([("sec", stamp.div_euclid(NANOS).into()), ("nanosec", stamp.rem_euclid(NANOS).into())])
}
