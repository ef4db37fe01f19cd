//! `~/start`, `~/halt`, `~/reload` and `~/set_blackboard`.

use std::any::Any;
use std::sync::Arc;

use parking_lot::Mutex;
use rclrs::{Node, RclrsError};

use super::driver::Handle;
use super::reload::Control;
use crate::base::{Diagnostic, Step, Time, Value};
use crate::ros::messages::{
    ParameterValue, SetParameters, SetParametersRequest, SetParametersResponse,
    SetParametersResult, Trigger, TriggerRequest, TriggerResponse,
};
use crate::tree::Tree;

/// The services are offered while the result lives.
///
/// They belong to the node and not to a worker, whose thread ends if a reply cannot be delivered.
pub(crate) fn offer(
    node: &Node,
    executor: &Handle,
    control: &Arc<Mutex<Control>>,
) -> Result<Box<dyn Any>, RclrsError> {
    let handle = executor.clone();
    let start = trigger(node, "~/start", move || {
        Ok(handle.update(|it| it.start()).ok_or(crate::ros::CLOSING)??)
    })?;
    let handle = executor.clone();
    let halt = trigger(node, "~/halt", move || {
        Ok(handle.update(|it| it.halt()).ok_or(crate::ros::CLOSING)?)
    })?;
    let control = Arc::downgrade(control);
    let reload = trigger(node, "~/reload", move || {
        control.upgrade().ok_or(crate::ros::CLOSING)?.lock().reload().map(|()| "reloaded")
    })?;
    let handle = executor.clone();
    let set = node.create_service::<SetParameters, _>("~/set_blackboard", move |request| {
        set_blackboard(&handle, request)
    })?;
    Ok(Box::new((start, halt, reload, set)))
}

fn trigger(
    node: &Node,
    name: &str,
    act: impl Fn() -> Result<&'static str, String> + Send + Sync + 'static,
) -> Result<rclrs::Service<Trigger>, RclrsError> {
    node.create_service::<Trigger, _>(name, move |_: TriggerRequest| match act() {
        Ok(message) => TriggerResponse { success: true, message: message.into() },
        Err(message) => TriggerResponse { success: false, message },
    })
}

/// All the values of one request reach the tree between the same two ticks.
fn set_blackboard(executor: &Handle, request: SetParametersRequest) -> SetParametersResponse {
    let entries: Vec<_> =
        request.parameters.into_iter().map(|it| (it.name, value_of(it.value))).collect();
    let count = entries.len();
    let set_all = |tree: &mut Tree, now| {
        entries.into_iter().map(|(key, value)| set(tree, key.trim(), value?, now)).collect()
    };
    let results: Option<Vec<_>> = executor.update(|executor| executor.edit_tree(set_all)).flatten();
    let results = results.unwrap_or_else(|| vec![Err(crate::ros::CLOSING.into()); count]);
    let results = results.into_iter().map(|result| SetParametersResult {
        successful: result.is_ok(),
        reason: crate::ros::without_nul(&result.unwrap_or_else(|why| why)),
    });
    SetParametersResponse { results: results.collect() }
}

/// Writes a root entry, or with a dotted key a field of one. The text of a success is a warning.
fn set(tree: &mut Tree, key: &str, value: Value, now: Time) -> Result<String, String> {
    let (key, blackboard) = (key.trim_start_matches('@'), tree.blackboard());
    let path = Step::parse_path(key).ok_or_else(|| format!("`{key:.100}` is not a key"))?;
    let (root, path) = match &path[..] {
        [Step::Field(root), rest @ ..] if blackboard.root_slot(key).is_none() => (&**root, rest),
        _ => (key, &[][..]),
    };
    let known = blackboard.root_slot(root);
    if known.is_some_and(|slot| blackboard.is_topic(slot)) {
        return Err(format!("`{root}` holds a topic's messages; publish on the topic instead"));
    }
    let old = known.map(|slot| blackboard.value(slot).clone()).unwrap_or_default();
    let value = old.with(path, value).map_err(|why| format!("cannot set `{key:.100}`: {why}"))?;
    let warning = (!known.is_some_and(|slot| tree.reads(slot))).then(|| {
        let read = blackboard.entries().filter(|it| it.scope.is_empty() && tree.reads(it.slot));
        let warning = Diagnostic::warning(format!("set, but the tree does not read `{root:.100}`"));
        warning.suggest(root, read.map(|entry| entry.key)).to_string()
    });
    let slot = tree.blackboard_mut().ensure_root_slot(root);
    tree.blackboard_mut().set(slot, value, now);
    Ok(warning.unwrap_or_default())
}

fn value_of(parameter: ParameterValue) -> Result<Value, String> {
    fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
        Value::List(items.into_iter().map(Into::into).collect())
    }
    // The constants of `rcl_interfaces/msg/ParameterType`.
    Ok(match parameter.type_ {
        0 => Value::Empty,
        1 => parameter.bool_value.into(),
        2 => parameter.integer_value.into(),
        3 => parameter.double_value.into(),
        4 => Value::from_marked_json(&parameter.string_value)
            .unwrap_or(Ok(parameter.string_value.into()))
            .map_err(|why| why.to_string())?,
        5 => list(parameter.byte_array_value.into_iter().map(i64::from)),
        6 => list(parameter.bool_array_value),
        7 => list(parameter.integer_array_value),
        8 => list(parameter.double_array_value),
        9 => list(parameter.string_array_value),
        other => return Err(format!("{other} is not a parameter type")),
    })
}
