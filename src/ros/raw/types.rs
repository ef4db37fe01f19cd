//! Finds installed interface types, and says what is wrong with a name that has none.

use std::fs;
use std::sync::Arc;

use super::{MessageSupport, RawMessage, TypeError};
use crate::base::interface::{Describe, MessageType, Part, TypeName};
use crate::base::{Diagnostic, Map, Value, package};

/// Where each package lists its interfaces, on lines such as `srv/SetBool.idl`.
const INDEX: &str = "share/ament_index/resource_index/rosidl_interfaces";

/// Describes the types of the sourced ROS, if one is sourced.
pub(crate) fn installed_types() -> Option<Describe> {
    (!package::prefixes().is_empty()).then_some(describe)
}

/// The fields of one part of an installed type.
fn describe(name: &TypeName, part: Part) -> Result<Arc<MessageType>, Diagnostic> {
    Ok(support(name, part).map_err(|why| explain(name, &why))?.description())
}

/// That part with the defaults of its type, or no value if the type is not installed.
pub(crate) fn installed_defaults(name: &TypeName, part: Part) -> Value {
    let built =
        support(name, part).and_then(|support| RawMessage::build(&support, &Map::new().into()));
    built.map(RawMessage::into_value).unwrap_or_default()
}

fn support(name: &TypeName, part: Part) -> Result<MessageSupport, TypeError> {
    let suffix = match part {
        Part::Whole => "",
        Part::Request => "_Request",
        Part::Response => "_Response",
        Part::Goal => "_Goal",
        Part::Feedback => "_Feedback",
        Part::Result => "_Result",
    };
    MessageSupport::load(name, suffix)
}

fn explain(name: &TypeName, why: &TypeError) -> Diagnostic {
    if let Some(action) = name.action_of_feedback() {
        return explain(&action, why);
    }
    let (wanted, installed) = (name.to_string(), installed());
    if installed.contains(&wanted) {
        return Diagnostic::error(format!("cannot use `{wanted}`: {why}"));
    }
    let unknown = Diagnostic::error(format!("unknown interface type `{wanted}`"));
    let (own, others): (Vec<_>, Vec<_>) =
        installed.iter().partition(|it| it.split('/').next() == Some(&name.package));
    let unknown = match package::prefix(&name.package) {
        Ok(_) => unknown.with_help(format!("see `ros2 interface package {}`", name.package)),
        Err(why) => unknown.with_help(why.to_string()),
    };
    // Only the same name counts in another package, or a missing package would look like a typo.
    let same_name = |it: &&String| it.rsplit('/').next() == Some(&name.name);
    let near = own.iter().find(|it| same_name(it)).or_else(|| {
        let short = own.iter().filter_map(|it| it.rsplit('/').next());
        let near = crate::base::diagnostic::near_match(&name.name, short)?;
        own.iter().find(|it| it.rsplit('/').next() == Some(near))
    });
    match near {
        Some(near) => unknown.with_help(format!("did you mean `{near}`?")),
        None => unknown.suggest(&wanted, others.into_iter().filter(same_name)),
    }
}

/// The full names of all installed types.
fn installed() -> Vec<String> {
    let folders = package::prefixes().into_iter().filter_map(|it| it.join(INDEX).read_dir().ok());
    let mut names = Vec::new();
    for list in folders.flatten().flatten() {
        let package = list.file_name().to_string_lossy().into_owned();
        let text = fs::read_to_string(list.path()).unwrap_or_default();
        let types = text.lines().filter_map(|line| line.strip_suffix(".idl"));
        names.extend(types.map(|name| format!("{package}/{name}")));
    }
    names
}
