//! A second model checker, with its own reading of the nodes. It uses nothing of the crate.
//!
//! It tries every value of every input at every tick, and lets 5 or 10 ms pass between ticks.

use std::collections::{HashMap, HashSet, VecDeque};

use super::random::{Case, Claim, RandomRule};

#[derive(Clone, Copy, PartialEq)]
enum Answer {
    Success,
    Failure,
    Running,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct NodeMemory {
    is_running: bool,
    child: usize,
    msec_left: u32,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Situation {
    nodes: Vec<NodeMemory>,
    flag: bool,
    is_latched: bool,
    /// For how long the rule has waited.
    waited: Option<u32>,
}

struct ReferenceTick<'c> {
    case: &'c Case,
    now: Situation,
    level: Option<u8>,
    is_pressed: bool,
    /// What the server of the one running action says.
    server: Answer,
    answers: Vec<(usize, Answer)>,
    /// The action that has been ticked and has got no answer.
    stalled: Option<usize>,
}

impl ReferenceTick<'_> {
    fn holds(&self, condition: &str) -> bool {
        match condition {
            "Low" => self.level == Some(0),
            "High" => matches!(self.level, None | Some(2)),
            "Pressed" => self.is_pressed,
            _ => self.level.is_some() && self.now.is_latched,
        }
    }

    fn halt(&mut self, id: usize) {
        self.now.nodes[id] = NodeMemory::default();
        self.stalled = self.stalled.filter(|stalled| *stalled != id);
        for child in &self.case.nodes[id].children {
            self.halt(*child);
        }
    }

    fn tick(&mut self, id: usize) -> Answer {
        let answer = self.answer(id);
        self.answers.push((id, answer));
        if answer == Answer::Running {
            self.now.nodes[id].is_running = true
        } else {
            self.halt(id)
        }
        answer
    }

    fn answer(&mut self, id: usize) -> Answer {
        let node = &self.case.nodes[id];
        let of = |holds| if holds { Answer::Success } else { Answer::Failure };
        let was_running = self.now.nodes[id].is_running;
        if !was_running && matches!(node.tag, "Sleep" | "Timeout") {
            self.now.nodes[id].msec_left = node.number;
        }
        let is_up = self.now.nodes[id].msec_left == 0;
        match node.tag {
            "Drive" | "Lift" if was_running => {
                self.stalled = (self.server == Answer::Running).then_some(id);
                self.server
            }
            "Drive" | "Lift" => Answer::Running,
            "Sleep" if is_up => Answer::Success,
            "Sleep" => Answer::Running,
            "Timeout" if is_up => Answer::Failure,
            "Script" => {
                self.now.flag = node.number == 1;
                Answer::Success
            }
            "ScriptCondition" => of(self.now.flag),
            "Timeout" | "Inverter" | "ForceSuccess" => {
                match (self.tick(node.children[0]), node.tag) {
                    (answer @ Answer::Running, _) | (answer, "Timeout") => answer,
                    (answer, "Inverter") => of(answer == Answer::Failure),
                    _ => Answer::Success,
                }
            }
            "Sequence" | "Fallback" | "ReactiveSequence" | "ReactiveFallback" => {
                let goes_on = of(node.tag.ends_with("Sequence"));
                let first =
                    if node.tag.starts_with("Reactive") { 0 } else { self.now.nodes[id].child };
                for (place, child) in node.children.iter().enumerate().skip(first) {
                    let answer = self.tick(*child);
                    if answer != goes_on {
                        self.now.nodes[id].child = place;
                        node.children[place + 1..].iter().for_each(|later| self.halt(*later));
                        return answer;
                    }
                }
                goes_on
            }
            condition => of(self.holds(condition)),
        }
    }

    fn is(&self, (claim, truth): &(Claim, bool)) -> bool {
        *truth
            == match *claim {
                Claim::Condition(condition) => self.holds(condition),
                Claim::Flag => self.now.flag,
                Claim::Running(id) => self.now.nodes[id].is_running,
                Claim::Succeeded(id) => self.answers.contains(&(id, Answer::Success)),
                Claim::Failed(id) => self.answers.contains(&(id, Answer::Failure)),
                Claim::Live(_) => unreachable!("only rich cases have it"),
            }
    }

    /// Tells whether the rule is broken, `msec` after the tick before.
    fn judge(&mut self, rule: &RandomRule, msec: u32) -> bool {
        let holds = rule.all.iter().all(|claim| self.is(claim));
        let Some(then) = &rule.then else { return holds };
        let waited =
            self.now.waited.map(|waited| if rule.within.is_some() { waited + msec } else { 0 });
        let is_event = rule
            .all
            .iter()
            .any(|(claim, _)| matches!(claim, Claim::Succeeded(_) | Claim::Failed(_)));
        let waits = (holds || (is_event && waited.is_some())) && !self.is(then);
        self.now.waited = waits.then(|| waited.unwrap_or(0));
        waited.zip(rule.within).is_some_and(|(waited, within)| waited > within)
    }
}

/// Each way on from `from`: where it leads, whether it breaks the rule, and whether a server stalls.
fn ticks_from(case: &Case, rule: &RandomRule, from: &Situation) -> Vec<(Situation, bool, bool)> {
    let has_time = rule.within.is_some() || from.nodes.iter().any(|node| node.msec_left > 0);
    let mut ways = Vec::new();
    for msec in if has_time { &[5, 10][..] } else { &[10] } {
        for level in [None, Some(0), Some(1), Some(2)] {
            for is_pressed in [false, true] {
                for server in [Answer::Running, Answer::Success, Answer::Failure] {
                    let mut now = from.clone();
                    for node in &mut now.nodes {
                        node.msec_left = node.msec_left.saturating_sub(*msec);
                    }
                    now.is_latched = level.map_or(now.is_latched, |level| {
                        level == 0 || (now.is_latched && level == 1)
                    });
                    let mut tick = ReferenceTick {
                        case,
                        now,
                        level,
                        is_pressed,
                        server,
                        answers: Vec::new(),
                        stalled: None,
                    };
                    tick.tick(0);
                    let is_broken = tick.judge(rule, *msec);
                    ways.push((tick.now, is_broken, tick.stalled.is_some()));
                }
            }
        }
    }
    ways
}

/// The fewest ticks that break the rule. A wait that can go on for ever counts as 0.
pub(super) fn shortest_breach(case: &Case, rule: &RandomRule) -> Option<usize> {
    let start = Situation {
        nodes: vec![NodeMemory::default(); case.nodes.len()],
        flag: false,
        is_latched: false,
        waited: None,
    };
    let mut numbers = HashMap::from([(start.clone(), 0)]);
    let mut queue = VecDeque::from([(start, 1)]);
    let mut waits = HashSet::new();
    while let Some((from, ticks)) = queue.pop_front() {
        for (to, is_broken, stalls) in ticks_from(case, rule, &from) {
            if is_broken {
                return Some(ticks);
            }
            if !numbers.contains_key(&to) {
                numbers.insert(to.clone(), numbers.len());
                queue.push_back((to.clone(), ticks + 1));
            }
            if from.waited.is_some() && to.waited.is_some() && rule.within.is_none() {
                waits.insert((numbers[&from], numbers[&to], stalls));
            }
        }
    }
    let leads_to = |start: usize, end: usize| {
        let mut reached = vec![start];
        for next in 0.. {
            let Some(here) = reached.get(next).copied() else { break };
            let new: HashSet<_> = waits
                .iter()
                .filter(|(from, to, _)| *from == here && !reached.contains(to))
                .map(|(_, to, _)| *to)
                .collect();
            reached.extend(new);
        }
        reached.contains(&end)
    };
    waits.iter().any(|(from, to, stalls)| !stalls && leads_to(*to, *from)).then_some(0)
}
