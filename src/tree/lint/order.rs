//! Mistakes in which child comes where.

use super::facts::{Analysis, first_guard, is_reactive, proceeds_on};
use super::warn;
use crate::base::Diagnostic;
use crate::tree::{NodeInfo, Outline, Status};

/// A child after one that never lets its parent go on.
pub(super) fn unreachable(node: NodeInfo, analysis: &Analysis) -> Option<Diagnostic> {
    let proceed = proceeds_on(node)?;
    let mut rest = node.children().skip_while(|it| analysis.facts(*it).possible.lets_pass(proceed));
    let (blocker, victim) = (rest.next()?.name(), rest.next()?);
    let verb = if proceed == Status::Success { "succeeds" } else { "fails" };
    let message =
        format!("`{}` is never reached: `{blocker}` before it never {verb}", victim.name());
    warn(victim, message, format!("move `{blocker}` to the end, or put a condition before it"))
}

/// A long action that a reactive node must run to its end on every tick to get to another.
pub(super) fn restarting(node: NodeInfo, analysis: &Analysis) -> Option<Diagnostic> {
    let proceed = proceeds_on(node).filter(|_| is_reactive(node))?;
    let mut rest = node.children().skip_while(|it| analysis.facts(*it).quick.lets_pass(proceed));
    let child = rest.next().filter(|it| analysis.facts(*it).possible.lets_pass(proceed))?;
    let first = analysis.name(analysis.facts(child).long?);
    // In a fallback, a guard is there to preempt, even if what it guards takes no time.
    let victim = |later: NodeInfo| {
        let guard = || first_guard(later).filter(|_| proceed == Status::Failure);
        analysis.facts(later).long.or_else(|| Some(guard()?.uninverted().id()))
    };
    let second = analysis.name(rest.find_map(victim)?);
    if proceed == Status::Success {
        let message =
            format!("`{first}` restarts on every tick once it is done, and halts `{second}`");
        warn(child, message, "put the two in a `Sequence`, which remembers its place")
    } else {
        let message = format!(
            "`{first}` has no guard: `{second}` is never reached while it runs, and if it fails it \
             restarts on every tick"
        );
        warn(child, message, "put a condition before it, move it to the end, or use `Fallback`")
    }
}

/// A `RateController` whose timer is reset each time its child succeeds.
pub(super) fn rate_without_effect(node: NodeInfo, outline: &Outline) -> Option<Diagnostic> {
    let parent = outline.node(node.parent().filter(|_| node.built_in() == Some("RateController"))?);
    if parent.is_unknown() || parent.built_in() == Some("PipelineSequence") {
        return None;
    }
    let message =
        format!("this limits nothing, as `{}` resets it after each success", parent.name());
    warn(node, message, "put it directly under a `PipelineSequence`, or wait with `Sleep`")
}
