//! What the terminal shows, as lines of styled text.

use crossterm::style::{Color, StyledContent, Stylize};
use serde_json::Value as Json;
use unicode_width::UnicodeWidthStr;

use super::clock;
use super::live::{Contact, Live, WatchedRun};
use crate::base::printable::{clipped, wrapped};
use crate::report::draw::label::{detail, glyph};
use crate::report::draw::text::rows;
use crate::report::structure::NodeView;
use crate::report::wire::{EventKind, GoalView, InputView, RunState, ServedGoalView, short_id};
use crate::tree::NodeState;

pub(super) type Line = Vec<StyledContent<String>>;

const MAX_REASON_LINES: usize = 4;
const KEYS: &str = "q quit   ↑↓ scroll   f follow the active branch   a all nodes";

/// The part of the tree that the user has chosen to see.
#[derive(Default)]
pub(super) struct Viewport {
    /// The first row shown.
    pub top: usize,
    /// Whether the user has scrolled, which ends following the active branch.
    pub scrolled: bool,
    /// Whether inactive branches are shown even in a tree that does not fit.
    pub unfolded: bool,
}

impl Viewport {
    pub(super) fn scroll_to(&mut self, top: usize) {
        (self.top, self.scrolled) = (top, true);
    }

    /// Exactly `height` lines, none wider than `width`.
    pub(super) fn frame(&mut self, live: &Live, width: usize, height: usize) -> Vec<Line> {
        let mut lines = header(live, width);
        let room = height.saturating_sub(lines.len() + 1);
        if let Some(run) = &live.run {
            let mut panels = section("Served goals", served(live, run), room / 6);
            panels.extend(section("Queues", queues(run), room / 6));
            panels.extend(section("Goals", goals(live, run), room / 6));
            panels.extend(section("Warnings", warnings(run), room / 6));
            // The setbacks get what the tree leaves, and at least a fifth.
            let spare = room.saturating_sub(panels.len() + run.structure.nodes.len() + 2);
            panels.extend(setbacks(live, width, spare.max(room / 5)));
            lines.extend(self.tree(run, room.saturating_sub(panels.len())));
            lines.extend(panels);
        } else {
            lines.extend(setbacks(live, width, room.saturating_sub(2)));
        }
        lines.resize(height.saturating_sub(1), Line::new());
        lines.push(vec![KEYS.to_owned().dim()]);
        lines.into_iter().map(|line| fit(line, width)).collect()
    }

    fn tree(&mut self, run: &WatchedRun, room: usize) -> Vec<Line> {
        let WatchedRun { structure, snapshot } = run;
        let fold = !self.unfolded && structure.nodes.len() > room;
        let is_open = |id: usize| !fold || id == 0 || snapshot.statuses[id] == NodeState::Running;
        let visible: Vec<_> =
            rows(structure).filter(|(_, node)| node.parent.is_none_or(is_open)).collect();
        let active = visible.iter().position(|(_, node)| snapshot.active.contains(&node.id));
        self.top = self.top.min(visible.len());
        if let Some(row) = active
            && !self.scrolled
            && !(self.top + room / 2..self.top + room).contains(&row)
        {
            // Low on the screen, since the way to it lies above.
            self.top = row.saturating_sub(room * 3 / 4);
        }
        self.top = self.top.min(visible.len().saturating_sub(room));
        let ends = structure.ends();
        let shown = visible.into_iter().skip(self.top).take(room);
        shown
            .map(|(lines, node)| {
                let hidden = if is_open(node.id) { 0 } else { ends[node.id] - node.id - 1 };
                node_line(run, lines, node, hidden)
            })
            .collect()
    }
}

fn header(live: &Live, width: usize) -> Vec<Line> {
    let mut title = vec![live.name.as_deref().unwrap_or("bt watch").to_owned().bold()];
    let mut notes = Vec::new();
    if let Some(WatchedRun { structure, snapshot }) = &live.run {
        let colour = match snapshot.state {
            RunState::Running => Color::Cyan,
            RunState::Succeeded => Color::Green,
            RunState::Failed | RunState::Error => Color::Red,
            RunState::Idle | RunState::Halted | RunState::Paused => Color::Yellow,
        };
        title.push(format!("  {}  ", clipped(&structure.tree, 30)).stylize());
        title.push(match live.contact {
            Contact::Live => format!(" {} ", snapshot.state).with(colour).reverse(),
            _ => format!(" was {} ", snapshot.state).dim(),
        });
        title.push(format!("  tick {}", live.tick).dim());
        if snapshot.state != RunState::Running {
            let reason = wrapped(&snapshot.reason, width).into_iter().take(MAX_REASON_LINES);
            notes.extend(reason.map(|text| vec![text.with(colour)]));
        }
    }
    if live.contact != Contact::Live {
        notes.insert(0, vec![format!(" {} ", live.contact).yellow().reverse()]);
    }
    notes.extend(live.doubt.clone().map(|doubt| vec![doubt.yellow()]));
    notes.resize(notes.len().max(1), Line::new());
    [title].into_iter().chain(notes).collect()
}

fn node_line(run: &WatchedRun, lines: String, node: &NodeView, hidden: usize) -> Line {
    let status = run.snapshot.statuses[node.id];
    let colour = match status {
        NodeState::Running => Color::Cyan,
        NodeState::Success => Color::DarkGreen,
        NodeState::Failure => Color::DarkRed,
        NodeState::Halted => Color::DarkYellow,
        NodeState::Idle | NodeState::Skipped => Color::Reset,
    };
    let word = if status == NodeState::Idle { String::new() } else { status.to_string() };
    let mut name = format!("{} {}", glyph(node), clipped(&node.name, 48)).with(colour);
    if status == NodeState::Running {
        name = name.bold();
    }
    if run.snapshot.active.contains(&node.id) {
        name = name.reverse();
    }
    let hidden = if hidden > 0 { format!(" (+{hidden})") } else { String::new() };
    let rest = format!("{hidden}  {}", detail(node));
    vec![format!("{word:<8}").with(colour), lines.dim(), name, rest.dim()]
}

fn goals(live: &Live, run: &WatchedRun) -> Vec<Line> {
    let line = |goal: &GoalView| {
        vec![
            goal.name.clone().bold(),
            format!("  {}  {}", goal.server, goal.phase).dim(),
            fields(live.blackboard.feedback.get(&goal.goal_id)).stylize(),
        ]
    };
    run.snapshot.goals.iter().map(line).collect()
}

fn served(live: &Live, run: &WatchedRun) -> Vec<Line> {
    let line = |goal: &ServedGoalView| {
        vec![
            goal.action.clone().bold(),
            format!("  {}  {}", short_id(&goal.goal_id), goal.status).dim(),
            fields(live.blackboard.feedback.get(&goal.goal_id)).stylize(),
            fields(Some(&goal.goal)).dim(),
        ]
    };
    run.snapshot.served.iter().map(line).collect()
}

fn queues(run: &WatchedRun) -> Vec<Line> {
    let line = |input: &InputView| {
        let fill = format!("  {}", input.queue?);
        Some(vec![input.key.clone().bold(), format!("  {}", input.topic).dim(), fill.stylize()])
    };
    run.snapshot.inputs.iter().filter_map(line).collect()
}

/// The fields of a message, as `  name=value` each.
fn fields(message: Option<&Json>) -> String {
    let mut leaves = Vec::new();
    if let Some(json) = message {
        flatten("", json, &mut leaves);
    }
    // Plain fields such as a distance say more than the parts of a pose.
    leaves.sort_by_key(|(name, _)| name.matches('.').count());
    leaves.into_iter().map(|(name, value)| format!("  {name}={value}")).collect()
}

/// Collects the leaves of `json` with their dotted paths.
fn flatten(path: &str, json: &Json, leaves: &mut Vec<(String, String)>) {
    match json {
        Json::Object(fields) => {
            let dot = if path.is_empty() { "" } else { "." };
            fields.iter().for_each(|(name, v)| flatten(&format!("{path}{dot}{name}"), v, leaves));
        }
        _ => {
            let real = json.as_f64().filter(|_| json.is_f64());
            let text = real.map_or_else(|| json.to_string(), |real| format!("{real:.3}"));
            leaves.push((path.to_owned(), text));
        }
    }
}

fn warnings(run: &WatchedRun) -> Vec<Line> {
    run.snapshot.problems.iter().map(|problem| vec![problem.clone().yellow()]).collect()
}

/// The switches that were not simply the next step, newest first, each with its whole reason.
fn setbacks(live: &Live, width: usize, room: usize) -> Vec<Line> {
    let mut lines = Vec::new();
    for event in live.journal.iter().rev() {
        if let EventKind::Switch(switch) = &event.what
            && switch.from.is_some()
            && (switch.preempted || switch.causes.iter().any(|it| it.status == NodeState::Failure))
        {
            let time = format!("{} ", clock(event.stamp));
            lines.push(vec![time.dim(), switch.summary.clone().stylize()]);
            let reason = wrapped(&switch.reason, width.saturating_sub(2));
            lines.extend(reason.into_iter().map(|text| vec![format!("  {text}").magenta()]));
        }
    }
    section("Last preemptions and failures", lines, room)
}

/// At most `room` of `lines` under a heading, or nothing if there are none.
fn section(heading: &str, lines: Vec<Line>, room: usize) -> Vec<Line> {
    if lines.is_empty() || room == 0 {
        return Vec::new();
    }
    let cut = if lines.len() > room { " …" } else { "" };
    let heading = vec![heading.to_owned().bold().underlined(), cut.to_owned().dim()];
    [Line::new(), heading].into_iter().chain(lines.into_iter().take(room)).collect()
}

/// Makes `line` printable and cuts it to `width`. Every text passes through here.
fn fit(line: Line, mut width: usize) -> Line {
    let fit_span = |span: StyledContent<String>| {
        let text = clipped(span.content(), width);
        width = width.saturating_sub(text.width());
        StyledContent::new(*span.style(), text)
    };
    line.into_iter().map(fit_span).collect()
}
