//! Random trees, rules and scenarios.

use std::fmt::{self, Write};

pub(super) struct Dice(pub u64);

impl Dice {
    /// SplitMix64.
    pub fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) as usize % count
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Variety {
    Untimed,
    Timed,
    /// With nodes and atoms that the reference does not know.
    Rich,
}

/// `Low`, `High` and `Latched` read the topic `level`, which can lapse. `Pressed` reads `button`.
const CONDITIONS: [&str; 5] = ["Low", "High", "Pressed", "Latched", "Settled"];

const MANIFEST: &str = "
version: 1
blackboard: {flag: false, i: 0}
topics:
  level: {type: a/msg/Level, max_age: 0.025}
  button: {type: a/msg/Button, required: true}
conditions:
  Low: {when: level.data * 2 < 1}
  High: {when: level.data > 1.5, no_data: success}
  Pressed: {when: button.data}
  Latched: {when: level.data < 0.5, until: level.data > 1.5}
  Settled: {when: button.data, debounce: 0.02}
actions:
  Drive: {server: drive, type: a/action/Work, resource: wheels}
  Turn: {server: turn, type: a/action/Work, resource: wheels, timeout: 1000}
  Lift: {server: lift, type: a/action/Work}
";

pub(super) struct RandomNode {
    pub tag: &'static str,
    /// A number of milliseconds, or what a script sets the flag to.
    pub number: u32,
    pub children: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(super) enum Claim {
    Condition(&'static str),
    Flag,
    Running(usize),
    Succeeded(usize),
    Failed(usize),
    Live(usize),
}

/// `never` all of `all`, or with `then`, whenever they hold. Each claim has the truth that it needs.
pub(super) struct RandomRule {
    pub all: Vec<(Claim, bool)>,
    pub then: Option<(Claim, bool)>,
    /// In milliseconds.
    pub within: Option<u32>,
}

pub(super) struct Case {
    /// Depth first.
    pub nodes: Vec<RandomNode>,
    pub rules: Vec<RandomRule>,
    variety: Variety,
}

impl RandomNode {
    pub fn is_action(&self) -> bool {
        matches!(self.tag, "Drive" | "Turn" | "Lift")
    }
}

impl Case {
    pub fn random(dice: &mut Dice, variety: Variety) -> Self {
        let mut case = Self { nodes: Vec::new(), rules: Vec::new(), variety };
        case.add_node(dice, 0);
        for _ in 0..6 {
            let is_response = dice.below(3) == 0;
            let count = if is_response { 1 } else { 2 } + dice.below(2);
            let all = (0..count).map(|_| case.claim(dice)).collect();
            let then = is_response.then(|| case.claim(dice));
            let is_timed = is_response && variety != Variety::Untimed;
            case.rules.push(RandomRule {
                all,
                then,
                within: is_timed.then(|| dice.pick(&[0, 10, 25, 60])),
            });
        }
        case
    }

    fn conditions(&self) -> &'static [&'static str] {
        &CONDITIONS[..if self.variety == Variety::Rich { 5 } else { 4 }]
    }

    fn add_node(&mut self, dice: &mut Dice, depth: usize) -> usize {
        let is_timed = self.variety >= Variety::Timed;
        let is_rich = self.variety == Variety::Rich;
        let is_leaf = depth > 0 && (depth == 3 || self.nodes.len() > 10 || dice.below(2) == 0);
        let (tag, count) = match (is_leaf, dice.below(10)) {
            (true, 0..4) => (dice.pick(self.conditions()), 0),
            (true, 4) => (dice.pick(&["Script", "Script", "ScriptCondition"]), 0),
            (true, 5) if is_timed => ("Sleep", 0),
            (true, _) => (
                dice.pick(if is_rich { &["Drive", "Turn", "Lift"] } else { &["Drive", "Lift"] }),
                0,
            ),
            (false, 0) => (dice.pick(&["Inverter", "ForceSuccess"]), 1),
            (false, 1) if is_timed => ("Timeout", 1),
            (false, 2 | 3) if is_rich => match dice.below(8) {
                0 if self.nodes.iter().all(|node| node.tag != "Serve") => ("Serve", 1),
                1 => ("Parallel", 2),
                2 => ("SequenceWithMemory", 2),
                _ => (dice.pick(&["Resumable", "Resumable", "RetryUntilSuccessful", "Delay"]), 1),
            },
            _ => (
                dice.pick(&["Sequence", "Fallback", "ReactiveSequence", "ReactiveFallback"]),
                2 + dice.below(2),
            ),
        };
        let number = if tag == "Script" { dice.pick(&[0, 1]) } else { dice.pick(&[15, 30]) };
        let id = self.nodes.len();
        self.nodes.push(RandomNode { tag, number, children: Vec::new() });
        self.nodes[id].children = (0..count).map(|_| self.add_node(dice, depth + 1)).collect();
        id
    }

    fn claim(&self, dice: &mut Dice) -> (Claim, bool) {
        let node = dice.below(self.nodes.len());
        let claim = match dice.below(10) {
            0..3 => Claim::Condition(dice.pick(self.conditions())),
            3 => Claim::Flag,
            4 => Claim::Succeeded(node),
            5 => Claim::Failed(node),
            6 | 7 if self.variety == Variety::Rich && self.nodes[node].is_action() => {
                Claim::Live(node)
            }
            _ => Claim::Running(node),
        };
        (claim, dice.below(4) > 0)
    }

    fn write_node(&self, id: usize, text: &mut String) {
        let RandomNode { tag, number, children } = &self.nodes[id];
        let ports = match *tag {
            "Script" => format!(r#"code="flag := {}""#, *number == 1),
            "ScriptCondition" => r#"code="flag""#.into(),
            "Sleep" | "Timeout" => format!(r#"msec="{number}""#),
            "Delay" => format!(r#"delay_msec="{number}""#),
            "RetryUntilSuccessful" => r#"num_attempts="2""#.into(),
            "Serve" => r#"action="job""#.into(),
            _ => String::new(),
        };
        _ = write!(text, r#"<{tag} name="n{id}" {ports}>"#);
        if *tag == "Serve" {
            *text += r#"<ForEach in="{stops}" index="{i}"><Sequence><Lift/>"#;
        }
        for child in children {
            self.write_node(*child, text);
        }
        _ = write!(text, "{}</{tag}>", if *tag == "Serve" { "</Sequence></ForEach>" } else { "" });
    }

    fn serves(&self) -> bool {
        self.nodes.iter().any(|node| node.tag == "Serve")
    }

    pub fn tree_text(&self) -> String {
        let mut body = String::new();
        self.write_node(0, &mut body);
        format!(r#"<root BTCPP_format="4"><BehaviorTree ID="Main">{body}</BehaviorTree></root>"#)
    }

    pub fn manifest_text(&self) -> String {
        let mut text = MANIFEST.to_owned();
        if self.serves() {
            text += "serve:\n  job: {type: a/action/Job, goal: {stops: stops}}\n";
        }
        text += "rules:\n";
        for (number, RandomRule { all, then, within }) in self.rules.iter().enumerate() {
            let all = all.iter().map(expression).collect::<Vec<_>>().join(" && ");
            let within = within
                .map(|msec| format!(", within: {}", f64::from(msec) / 1e3))
                .unwrap_or_default();
            _ = match then {
                Some(then) => writeln!(
                    text,
                    r#"  r{number}: {{whenever: "{all}", then: "{}"{within}}}"#,
                    expression(then)
                ),
                None if number % 2 == 0 => writeln!(text, r#"  r{number}: {{never: "{all}"}}"#),
                None => writeln!(text, r#"  r{number}: {{always: "!({all})"}}"#),
            };
        }
        text
    }

    /// Its servers answer after the tick that has sent the goal, as a proof assumes.
    pub fn scenario_text(&self, dice: &mut Dice) -> String {
        let mut text = String::from("period: 0.001\ntopics: {button: {data: false}}\nsteps:\n");
        let actions: Vec<_> =
            (0..self.nodes.len()).filter(|id| self.nodes[*id].is_action()).collect();
        for _ in 0..80 {
            let answer = |dice: &mut Dice| {
                let after = dice.pick(&[0.001, 0.01, 0.04]);
                format!("{{after: {after}, status: {}}}", dice.pick(&["SUCCESS", "FAILURE"]))
            };
            let change = match dice.below(9) {
                0 | 1 => format!(
                    "topics: {{level: {}}}",
                    dice.pick(&["{data: 0}", "{data: 1}", "{data: 2}", "{data: .nan}", "null"])
                ),
                2 => format!("topics: {{button: {{data: {}}}}}", dice.pick(&[true, false])),
                3 | 4 if !actions.is_empty() => format!(
                    "leaves: {{n{}: [{}, {}]}}",
                    dice.pick(&actions),
                    answer(dice),
                    answer(dice)
                ),
                5 if !actions.is_empty() => {
                    let server = self.nodes[dice.pick(&actions)].tag.to_lowercase();
                    format!(
                        "servers: {{{server}: {{cancel_after: {}}}}}",
                        dice.pick(&[0.0, 0.005, 0.05])
                    )
                }
                6 if self.serves() => format!(
                    "goals: {{job: {{stops: {}}}}}",
                    dice.pick(&["[]", "[1]", "[1, 2, 3, 4]"])
                ),
                7 if self.serves() => format!("leaves: {{Lift: {}}}", answer(dice)),
                _ => String::new(),
            };
            _ = writeln!(
                text,
                "  - {{advance: {}, {change}}}",
                dice.pick(&[0.0, 0.004, 0.009, 0.009])
            );
        }
        text
    }
}

fn expression((claim, truth): &(Claim, bool)) -> String {
    let text = match claim {
        Claim::Condition(id) => (*id).to_owned(),
        Claim::Flag => "flag".into(),
        Claim::Running(node) => format!("running(n{node})"),
        Claim::Succeeded(node) => format!("succeeded(n{node})"),
        Claim::Failed(node) => format!("failed(n{node})"),
        Claim::Live(node) => format!("live(n{node})"),
    };
    if *truth { text } else { format!("!{text}") }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}\n{}", self.tree_text(), self.manifest_text())
    }
}
