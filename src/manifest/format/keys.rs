//! Every key of the manifest format. The reader checks files against these tables, and the
//! JSON Schema is written from them, so the two cannot disagree.

mod schema;

pub(crate) use schema::schema;

/// The version of the manifest format.
pub(crate) const VERSION: u64 = 1;

pub(crate) struct ManifestKey {
    pub name: &'static str,
    pub required: bool,
    shape: Shape,
    doc: &'static str,
}

enum Shape {
    Version,
    Text,
    /// One text, or a list of them.
    Texts,
    Flag,
    Count,
    Number,
    Seconds,
    /// Seconds, or `"{expression}"`.
    ComputedSeconds,
    /// An expression; `true` and `false` are expressions too.
    Expression,
    Word(&'static [&'static str]),
    Qos,
    Anything,
    Values,
    Paths,
    Fields(&'static [ManifestKey]),
    Entries(&'static [ManifestKey]),
}

const fn key(name: &'static str, shape: Shape, doc: &'static str) -> ManifestKey {
    ManifestKey { name, required: false, shape, doc }
}

const fn required(name: &'static str, shape: Shape, doc: &'static str) -> ManifestKey {
    ManifestKey { name, required: true, shape, doc }
}

pub(crate) const ANSWERS: [&str; 2] = ["failure", "success"];
pub(crate) const STATUSES: [&str; 3] = ["failure", "success", "running"];
pub(crate) const NO_VALUE: [&str; 2] = ["error", "default"];
pub(crate) const PRESETS: [&str; 7] = [
    "default",
    "reliable",
    "system_default",
    "sensor_data",
    "best_effort",
    "latched",
    "transient_local",
];
pub(crate) const POLICIES: [&str; 4] = ["replace", "update", "queue", "reject"];
pub(crate) const RELIABILITIES: [&str; 2] = ["reliable", "best_effort"];
pub(crate) const DURABILITIES: [&str; 2] = ["volatile", "transient_local"];

const DESCRIPTION: ManifestKey = key("description", Shape::Text, "Shown in Groot2's palette.");
const PORTS: ManifestKey =
    key("ports", Shape::Values, "Input ports and their defaults; null means required.");
const TOPIC: ManifestKey = required("topic", Shape::Text, "The topic's name. It may use `{port}`.");
const MESSAGE_TYPE: ManifestKey = required("type", Shape::Text, "Such as `std_msgs/msg/Bool`.");
const QOS: ManifestKey =
    key("qos", Shape::Qos, "A preset or a map. A subscription without it adapts.");
const SERVER: ManifestKey =
    required("server", Shape::Text, "The server's name. It may use `{port}`.");
const SERVER_TIMEOUT: ManifestKey = key(
    "server_timeout",
    Shape::ComputedSeconds,
    "Wall time to find the server, and again to get its answer. Default 5.",
);
const TIMEOUT: ManifestKey =
    key("timeout", Shape::ComputedSeconds, "ROS time that the node may run.");
const ONCE: ManifestKey = key(
    "once",
    Shape::Flag,
    "If nobody can tell whether an interrupted request was done, fail and do not send it again.",
);
const ON_HALT: ManifestKey = key(
    "on_halt",
    Shape::Values,
    "What output ports get when the node is halted; null empties one.",
);

const EXTENDS: ManifestKey =
    key("extends", Shape::Text, "An earlier entry of this section to build on.");
const WITHOUT: ManifestKey =
    key("without", Shape::Texts, "Ports and fields of that entry to leave out.");
const IF_NO_VALUE: ManifestKey =
    key("no_value", Shape::Word(&NO_VALUE), "What an optional port is if its key has no value.");
const MEMORY: ManifestKey =
    key("memory", Shape::Values, "Names that only this node knows, and their first values.");
const NODE_TOPICS: ManifestKey =
    key("topics", Shape::Entries(OWN_TOPICS), "Topics that only this node knows.");
const MAX_AGE: ManifestKey = key("max_age", Shape::Seconds, "An older message counts as no data.");
const HISTORY: ManifestKey =
    key("history", Shape::Count, "The key holds a list of the last so many messages.");
const OPTIONAL: ManifestKey =
    key("optional", Shape::Flag, "Nothing waits for the topic, or warns of its silence.");
const ON_START: ManifestKey =
    key("on_start", Shape::Values, "Assignments for the first tick after a reset.");
const ON_TICK: ManifestKey = key("on_tick", Shape::Values, "Assignments for every tick.");
const ON_SEND: ManifestKey = key("on_send", Shape::Values, "Assignments for each sending.");
const ON_SUCCESS: ManifestKey = key("on_success", Shape::Values, "Assignments for a success.");
const ON_END: ManifestKey = key("on_end", Shape::Values, "Assignments for a success or a failure.");
const SUCCESS_ONLY: ManifestKey =
    key("success_only", Shape::Texts, "Output ports that a failure leaves alone.");
const SUCCEED_ANYWAY_IF: ManifestKey =
    key("succeed_anyway_if", Shape::Expression, "A test of `outcome` that excuses a failure.");

pub(crate) const FILE: &[ManifestKey] = &[
    key("version", Shape::Version, "The version of this format."),
    key("include", Shape::Texts, "Manifests to read before this one."),
    key("blackboard", Shape::Values, "Initial values of root blackboard keys."),
    key("each_run", Shape::Values, "Values that root keys get at the start of every run."),
    key(
        "constants",
        Shape::Values,
        "Read-only keys that every subtree, script and Switch case sees.",
    ),
    key(
        "parameters",
        Shape::Entries(PARAMETERS),
        "ROS parameters of the node, as read-only root keys.",
    ),
    key("frames", Shape::Entries(FRAMES), "Root keys that hold the pose of a TF frame."),
    key("topics", Shape::Entries(TOPICS), "Root keys that hold a topic's latest message."),
    key("persist", Shape::Texts, "Root keys and queues that outlive a reload and a restart."),
    key(
        "serve",
        Shape::Entries(SERVE),
        "Action servers, whose goals run a `Serve` node or a tree.",
    ),
    key("conditions", Shape::Entries(CONDITIONS), "Nodes that test an expression."),
    key("actions", Shape::Entries(ACTIONS), "Nodes that send an action goal."),
    key("services", Shape::Entries(SERVICES), "Nodes that call a service."),
    key("publishers", Shape::Entries(PUBLISHERS), "Nodes that publish one message."),
    key("subscribers", Shape::Entries(SUBSCRIBERS), "Nodes that copy a topic's fields to ports."),
    key("cancels", Shape::Entries(CANCELS), "Nodes that cancel the tree's goals on a server."),
    key("scripts", Shape::Entries(SCRIPTS), "Nodes that compute, and may remember."),
    key(
        "decorators",
        Shape::Entries(DECORATORS),
        "Nodes that decide whether their child is ticked.",
    ),
    key("controls", Shape::Entries(CONTROLS), "Nodes that choose one of their children."),
    key(
        "rules",
        Shape::Entries(RULES),
        "What has to hold after every tick; `bt verify` proves it.",
    ),
    key("port_defaults", Shape::Values, "For built-in nodes, other defaults of their ports."),
];

pub(crate) const PARAMETERS: &[ManifestKey] = &[
    required("default", Shape::Anything, "It also gives the type. Text may use `{namespace}`."),
    key("min", Shape::Number, "The least value."),
    key("max", Shape::Number, "The greatest value."),
    key("description", Shape::Text, "Shown by `ros2 param describe`."),
];

pub(crate) const RULES: &[ManifestKey] = &[
    key("description", Shape::Text, "For whoever reads the manifest."),
    key("never", Shape::Expression, "This holds after no tick."),
    key("always", Shape::Expression, "This holds after every tick."),
    key("whenever", Shape::Expression, "While this holds, `then` is waited for."),
    key("then", Shape::Expression, "What has to follow `whenever`."),
    key("within", Shape::Seconds, "How soon it has to follow. Default: sooner or later."),
    key("assume", Shape::Expression, "The rule has a say only while this holds."),
];

pub(crate) const FRAMES: &[ManifestKey] = &[
    required("frame", Shape::Text, "The frame to locate. It may use `{parameter}`."),
    required("in", Shape::Text, "The frame that the pose is given in. It may use `{parameter}`."),
    key("max_age", Shape::Seconds, "A pose with an older stamp counts as no data."),
    key("required", Shape::Flag, "A run does not start until there is a pose."),
];

pub(crate) const TOPICS: &[ManifestKey] = &[
    key("topic", Shape::Text, "The topic's name. Default: the key."),
    MESSAGE_TYPE,
    MAX_AGE,
    HISTORY,
    OPTIONAL,
    QOS,
    key("required", Shape::Flag, "A run does not start until there is data."),
    key("queue", Shape::Count, "The key holds every message in order, up to this many, for `Pop`."),
    key("restarts", Shape::Flag, "A message starts a new run once the last one has finished."),
];

pub(crate) const CONDITIONS: &[ManifestKey] = &[
    DESCRIPTION,
    PORTS,
    required("when", Shape::Expression, "The node succeeds while this holds."),
    key("until", Shape::Expression, "Once true, the node stays true until this holds."),
    key("no_data", Shape::Word(&ANSWERS), "The answer while an input is missing, stale or NaN."),
    key("debounce", Shape::Seconds, "How long a change must last."),
    IF_NO_VALUE,
    MEMORY,
    NODE_TOPICS,
    EXTENDS,
    WITHOUT,
];

pub(crate) const ACTIONS: &[ManifestKey] = &[
    DESCRIPTION,
    SERVER,
    required("type", Shape::Text, "Such as `nav2_msgs/action/Spin`."),
    PORTS,
    key("goal", Shape::Anything, "The goal's fields. Those left out keep their defaults."),
    key("feedback", Shape::Paths, "Output ports, and the feedback field that each gets."),
    key("result", Shape::Paths, "Output ports, and the result field that each gets."),
    key("success_if", Shape::Expression, "A further test of a succeeded goal's `result`."),
    key("resource", Shape::Texts, "A goal waits for halted goals on these. Default: the server."),
    ONCE,
    ON_HALT,
    SERVER_TIMEOUT,
    TIMEOUT,
    key(
        "feedback_timeout",
        Shape::ComputedSeconds,
        "ROS time that a goal may go without feedback.",
    ),
    key(
        "resend",
        Shape::Expression,
        "While this holds, changed inputs send a new goal, uncancelled.",
    ),
    key(
        "resend_if_silent",
        Shape::Seconds,
        "Wall time without feedback after which a goal that followed another's end is sent again.",
    ),
    ON_SEND,
    ON_END,
    SUCCESS_ONLY,
    SUCCEED_ANYWAY_IF,
    IF_NO_VALUE,
    MEMORY,
    NODE_TOPICS,
    EXTENDS,
    WITHOUT,
];

pub(crate) const SERVICES: &[ManifestKey] = &[
    DESCRIPTION,
    SERVER,
    required("type", Shape::Text, "Such as `std_srvs/srv/SetBool`."),
    PORTS,
    key("request", Shape::Anything, "The request's fields. Those left out keep their defaults."),
    key("response", Shape::Paths, "Output ports, and the response field that each gets."),
    key("success_if", Shape::Expression, "A test of the `response`. Default: any reply will do."),
    ONCE,
    ON_HALT,
    SERVER_TIMEOUT,
    TIMEOUT,
    key("poll", Shape::Seconds, "The node gives its latest answer, and asks again so often."),
    ON_SEND,
    ON_END,
    SUCCESS_ONLY,
    SUCCEED_ANYWAY_IF,
    IF_NO_VALUE,
    MEMORY,
    NODE_TOPICS,
    EXTENDS,
    WITHOUT,
];

pub(crate) const PUBLISHERS: &[ManifestKey] = &[
    DESCRIPTION,
    TOPIC,
    MESSAGE_TYPE,
    PORTS,
    key("message", Shape::Anything, "The message's fields. Those left out keep their defaults."),
    QOS,
    key("required", Shape::Flag, "A run does not start until the topic has a subscriber."),
    IF_NO_VALUE,
    MEMORY,
    NODE_TOPICS,
    EXTENDS,
    WITHOUT,
];

pub(crate) const SUBSCRIBERS: &[ManifestKey] = &[
    DESCRIPTION,
    TOPIC,
    MESSAGE_TYPE,
    PORTS,
    required("message", Shape::Paths, "Output ports, and the field that each gets."),
    key(
        "otherwise",
        Shape::Values,
        "What an output gets while its field is missing or empty text.",
    ),
    QOS,
    IF_NO_VALUE,
    MEMORY,
    NODE_TOPICS,
    EXTENDS,
    WITHOUT,
];

pub(crate) const OWN_TOPICS: &[ManifestKey] = &[
    key("topic", Shape::Text, "The topic's name. It may use `{port}`. Default: the key."),
    MESSAGE_TYPE,
    MAX_AGE,
    HISTORY,
    OPTIONAL,
    QOS,
];

pub(crate) const CANCELS: &[ManifestKey] = &[
    DESCRIPTION,
    EXTENDS,
    WITHOUT,
    SERVER,
    required("type", Shape::Text, "Such as `nav2_msgs/action/Spin`."),
    PORTS,
];

pub(crate) const SCRIPTS: &[ManifestKey] = &[
    DESCRIPTION,
    PORTS,
    ON_START,
    ON_TICK,
    key("running_if", Shape::Expression, "The node is RUNNING while this holds."),
    key("success_if", Shape::Expression, "Otherwise it succeeds if this holds. Default: always."),
    key("outputs", Shape::Values, "Output ports, and what each gets on a success."),
    ON_SUCCESS,
    ON_END,
    IF_NO_VALUE,
    MEMORY,
    NODE_TOPICS,
    EXTENDS,
    WITHOUT,
];

pub(crate) const DECORATORS: &[ManifestKey] = &[
    DESCRIPTION,
    PORTS,
    ON_START,
    ON_TICK,
    key("tick_if", Shape::Expression, "The child is started if this holds. Default: always."),
    key("halt_if", Shape::Expression, "A running child is halted if this holds. Default: never."),
    key("otherwise", Shape::Word(&STATUSES), "The answer if the child is not ticked."),
    key("outputs", Shape::Values, "Output ports, and what each gets before the child's tick."),
    ON_SUCCESS,
    ON_END,
    IF_NO_VALUE,
    MEMORY,
    NODE_TOPICS,
    EXTENDS,
    WITHOUT,
];

pub(crate) const CONTROLS: &[ManifestKey] = &[
    DESCRIPTION,
    PORTS,
    ON_START,
    ON_TICK,
    required("child", Shape::Expression, "The index of the child to tick."),
    key("otherwise", Shape::Word(&STATUSES), "The answer if there is no such child."),
    ON_SUCCESS,
    ON_END,
    key("running_if", Shape::Expression, "If this holds after a child's success, it is RUNNING."),
    IF_NO_VALUE,
    MEMORY,
    NODE_TOPICS,
    EXTENDS,
    WITHOUT,
];

pub(crate) const SERVE: &[ManifestKey] = &[
    EXTENDS,
    WITHOUT,
    key("description", Shape::Text, "For whoever reads the manifest."),
    key("server", Shape::Text, "The action's name. Default: the entry's."),
    required("type", Shape::Text, "Such as `nav2_msgs/action/NavigateToPose`."),
    key("goal", Shape::Paths, "Root keys, and the field of the goal that each gets."),
    key("accept_if", Shape::Expression, "A test of the `goal`. Default: any will do."),
    key("feedback", Shape::Anything, "The feedback's fields. Without this, none is sent."),
    key("result", Shape::Anything, "The result's fields. They may use `reason()` and `ending`."),
    key("on_new_goal", Shape::Word(&POLICIES), "What a goal does to the one that is running."),
    key("exclusive", Shape::Flag, "Abort a goal while one of another tree or entry is running."),
    key(
        "again_if",
        Shape::Expression,
        "A goal that took over starts afresh, in place of a success.",
    ),
    key(
        "data_timeout",
        Shape::ComputedSeconds,
        "How long a goal waits for data that its keys need.",
    ),
    key("on_goal", Shape::Values, "Assignments before the keys of `goal` are worked out."),
    key("on_feedback", Shape::Values, "Assignments before the feedback is built."),
    key("on_result", Shape::Values, "Assignments before the result is built."),
    MEMORY,
    NODE_TOPICS,
    key("result_timeout", Shape::Seconds, "How long a result is kept for its client. Default 60."),
    key("goal_from", Shape::Values, "Keys of topics, and the goal that each message becomes."),
    key("tree", Shape::Text, "The ID or file that each goal runs. It may use `{goal.FIELD}`."),
    key("default_tree", Shape::Text, "The tree of a goal that names none."),
    key("reload_if", Shape::Expression, "A goal's tree is read again, though it is loaded."),
    key("allow", Shape::Texts, "More folders whose files a goal may name."),
    key("list_trees", Shape::Fields(LIST_TREES), "A service that lists the IDs of the trees."),
];

pub(crate) const LIST_TREES: &[ManifestKey] = &[
    required("server", Shape::Text, "The service's name."),
    required("type", Shape::Text, "Its response's first list of strings gets the IDs."),
];

pub(crate) const QOS_MAP: &[ManifestKey] = &[
    key("reliability", Shape::Word(&RELIABILITIES), "Default `reliable`."),
    key("durability", Shape::Word(&DURABILITIES), "Default `volatile`."),
    key("history", Shape::Word(&["keep_last"]), "Only `keep_last`, which never blocks."),
    key("depth", Shape::Count, "How many messages are queued."),
    key("batch", Shape::Seconds, "How long messages gather before they are taken, to save CPU."),
];
