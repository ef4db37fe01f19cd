//! Mistakes in which child comes where.

use super::facts::{Analysis, ancestors, first_guard, proceeds_on, reactive_proceeds_on};
use super::warn;
use crate::base::Diagnostic;
use crate::tree::engine::FlowRule;
use crate::tree::{NodeInfo, Outline, Status};

/// A child after one that never lets its parent go on.
pub(super) fn unreachable(node: NodeInfo, analysis: &Analysis) -> Option<Diagnostic> {
    let proceed = proceeds_on(node)?;
    let lets_pass = |child: &NodeInfo| analysis.facts(*child).possible.lets_pass(proceed);
    let mut rest = node.children().skip_while(lets_pass);
    let blocker = rest.next()?.name();
    let victim = rest.next()?;
    let verb = if proceed == Status::Success { "succeeds" } else { "fails" };
    let message =
        format!("`{}` is never reached: `{blocker}` before it never {verb}", victim.name());
    warn(victim, message, format!("move `{blocker}` to the end, or put a condition before it"))
}

/// A child that takes time, and that a reactive node must run to its end to get to a later one.
pub(super) fn restarting(node: NodeInfo, analysis: &Analysis) -> Option<Diagnostic> {
    let proceed = reactive_proceeds_on(node)?;
    let passes_at_once = |child: &NodeInfo| analysis.facts(*child).quick.lets_pass(proceed);
    let mut rest = node.children().skip_while(passes_at_once);
    let child = rest.next()?;
    let facts = analysis.facts(child);
    if !facts.possible.lets_pass(proceed) {
        return None;
    }
    let first = analysis.name(facts.long.or(facts.slow).unwrap_or(child.id()));
    let is_default_action = proceed == Status::Failure && facts.long.is_some();
    let victim = |later: NodeInfo| {
        let facts = analysis.facts(later);
        // In a fallback, a guard is there to preempt, even if what it guards takes no time.
        let guard = || first_guard(later).filter(|_| is_default_action);
        facts.long.or_else(|| Some(guard()?.uninverted().id())).or(facts.slow).or(facts.maybe_long)
    };
    let second = analysis.name(rest.find_map(victim)?);
    if is_default_action {
        let message = format!(
            "`{first}` has no guard: `{second}` is never reached while it runs, and if it fails it \
             restarts on every tick"
        );
        return warn(
            child,
            message,
            "put a condition before it, move it to the end, or use `Fallback`",
        );
    }
    let message = format!("`{first}` restarts on every tick once it is done, and halts `{second}`");
    let help = if facts.long.is_some() {
        "put the two in a `Sequence`, which remembers its place"
    } else if facts.slow.is_some() {
        "it takes time, which a guard cannot: test a topic, or use `WhileDoElse` to keep asking"
    } else {
        "it yields between its steps, which a guard cannot: use a plain `Sequence` or `Fallback`"
    };
    warn(child, message, help)
}

/// A `Parallel` in an endless loop, which a service ends before a long action can finish.
pub(super) fn race_in_a_loop(node: NodeInfo, analysis: &Analysis) -> Option<Diagnostic> {
    let FlowRule::Together { successes } = node.flow().rule else { return None };
    let is_brief = |child: &NodeInfo| {
        let facts = analysis.facts(*child);
        let waits_for_reply = facts.slow.is_some_and(|slow| {
            analysis.outline.node(slow).model().is_some_and(|model| !model.is_built_in)
        });
        waits_for_reply && facts.maybe_long.is_none() && facts.possible.has(Status::Success)
    };
    let winner = node.children().filter(is_brief).nth(successes.checked_sub(1)?)?;
    let action = node.children().find_map(|child| analysis.facts(child).long)?;
    // Another step that takes long would pace the rounds.
    let takes_long = |step: &NodeInfo| analysis.facts(*step).maybe_long.is_some();
    let passes_success_on = |above: &NodeInfo| match above.flow().rule {
        FlowRule::Remaps { on_success, .. } => on_success == Status::Success,
        FlowRule::InOrder { proceed: Status::Success, .. } => {
            above.children().filter(takes_long).nth(1).is_none()
        }
        FlowRule::InOrder { .. } => true,
        _ => false,
    };
    let (FlowRule::Repeats { again_on: Status::Success, rounds: Some(-1), .. }
    | FlowRule::Remaps { on_success: Status::Running, .. }) =
        ancestors(node, analysis.outline).find(|above| !passes_success_on(above))?.flow().rule
    else {
        return None;
    };
    let (first, second) = (winner.name(), analysis.name(action));
    let message = format!("`{first}` ends every round of the loop, and so restarts `{second}`");
    warn(winner, message, format!("put the loop around `{first}` alone, inside the parallel node"))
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
