//! The public interface of the first release, which has to go on compiling. Nothing here is run.

#![expect(dead_code)]

use std::any::Any;
use std::error::Error;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::{Add, Deref, Range};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;
use std::vec::Drain;

use bt_executor::*;
use serde::Serialize;
use serde_json::Value as Json;

fn any<T>() -> T {
    unreachable!()
}

macro_rules! function {
    ($($path:ident)::+($($argument:ty),*) $(-> $output:ty)?) => {
        $(let _: $output =)? $($path)::+($(any::<$argument>()),*);
    };
}

macro_rules! field {
    ($owner:ident.$field:tt: $of:ty) => {
        let _: $of = any::<$owner>().$field;
    };
}

macro_rules! implements {
    ($owner:ty: $($bounds:tt)+) => {{
        fn check<T: $($bounds)+>() {}
        check::<$owner>();
    }};
}

/// The patterns hold that no enum gains a variant, and no open struct a field.
#[rustfmt::skip]
fn types() {
    function!(Blackboard::root_slot(&Blackboard, &str) -> Option<Slot>);
    function!(Blackboard::ensure_root_slot(&mut Blackboard, &str) -> Slot);
    function!(Blackboard::value(&Blackboard, Slot) -> &Value);
    function!(Blackboard::writes(&Blackboard, Slot) -> u64);
    function!(Blackboard::stamp(&Blackboard, Slot) -> Option<Time>);
    function!(Blackboard::set(&mut Blackboard, Slot, Value, Time) -> Value);
    implements!(Blackboard: Debug + Send + Sync);

    field!(Change.node: NodeId);
    field!(Change.from: NodeState);
    field!(Change.to: NodeState);
    let Change { node: _, from: _, to: _ } = any();
    implements!(Change: Clone + Copy + Debug + Eq + PartialEq + Send + Sync);

    function!(Context::now(&Context) -> Time);
    function!(Context::node(&Context) -> NodeId);
    function!(Context::blackboard(&Context) -> &Blackboard);
    function!(Context::get(&Context, &Input) -> Result<Value, NodeError>);
    function!(Context::number(&Context, &Input) -> Result<f64, NodeError>);
    function!(Context::wake_at(&Context, Time));
    function!(Context::host(&mut Context) -> Option<&mut u8>);

    field!(Diagnostic.severity: Severity);
    field!(Diagnostic.message: String);
    field!(Diagnostic.span: Option<Span>);
    field!(Diagnostic.help: Option<String>);
    function!(Diagnostic::at(Diagnostic, &Span) -> Diagnostic);
    function!(Diagnostic::render(&Diagnostic, bool) -> String);
    implements!(Diagnostic: Clone + Debug + Display + Error + Send + Sync);

    function!(Diagnostics::push(&mut Diagnostics, Diagnostic));
    function!(Diagnostics::has_errors(&Diagnostics) -> bool);
    implements!(Diagnostics: Clone + Debug + Default + Deref + Display + Error + Extend<Diagnostic> + From<Diagnostic> + FromIterator<Diagnostic> + IntoIterator + Send + Sync);

    let (Direction::Input | Direction::Output) = any();
    implements!(Direction: Clone + Copy + Debug + Eq + PartialEq + Send + Sync);

    function!(Input::Literal(Value) -> Input);
    function!(Input::Default(Value) -> Input);
    function!(Input::Key(Key) -> Input);
    let (Input::Absent | Input::Literal(..) | Input::Default(..) | Input::Key(..)) = any();
    function!(Input::get(&Input, &Blackboard) -> Result<Value, NodeError>);
    implements!(Input: Clone + Debug + From<Slot> + Send + Sync);

    field!(Key.slot: Slot);
    field!(Key.path: Box<[Step]>);
    let Key { slot: _, path: _ } = any();
    implements!(Key: Clone + Debug + Send + Sync);

    field!(LoadOptions.tree_id: Option<String>);
    field!(LoadOptions.dirs: Vec<PathBuf>);
    field!(LoadOptions.blackboard: Map);
    field!(LoadOptions.allow_unknown: bool);
    implements!(LoadOptions: Clone + Debug + Default + Send + Sync);

    function!(NodeBuilder::type_id(&NodeBuilder) -> &str);
    function!(NodeBuilder::name(&NodeBuilder) -> &str);
    function!(NodeBuilder::span(&NodeBuilder) -> Span);
    function!(NodeBuilder::port_span(&NodeBuilder, &str) -> Span);
    function!(NodeBuilder::report(&mut NodeBuilder, Diagnostic));
    function!(NodeBuilder::input(&mut NodeBuilder, &str) -> Input);
    function!(NodeBuilder::output(&mut NodeBuilder, &str) -> Option<Slot>);
    function!(NodeBuilder::read_root(&mut NodeBuilder, &str) -> Slot);
    function!(NodeBuilder::write_root(&mut NodeBuilder, &str) -> Slot);
    function!(NodeBuilder::observe_every_tick(&mut NodeBuilder));
    implements!(NodeBuilder: Send + Sync);

    function!(NodeError::is_no_data(&NodeError) -> bool);
    implements!(NodeError: Clone + Debug + Display + Error + Send + Sync);

    let _: NodeId = NodeId::ROOT;
    function!(NodeId::index(NodeId) -> usize);
    implements!(NodeId: Clone + Copy + Debug + Eq + Hash + Ord + PartialEq + PartialOrd + Send + Serialize + Sync);

    function!(NodeInfo::id(NodeInfo) -> NodeId);
    function!(NodeInfo::parent(NodeInfo) -> Option<NodeId>);
    function!(NodeInfo::children(NodeInfo) -> _);
    function!(NodeInfo::depth(NodeInfo) -> usize);
    function!(NodeInfo::kind(NodeInfo) -> NodeKind);
    function!(NodeInfo::type_id(NodeInfo) -> &str);
    function!(NodeInfo::name(NodeInfo) -> &str);
    function!(NodeInfo::path(NodeInfo) -> String);
    function!(NodeInfo::span(NodeInfo) -> Span);
    function!(NodeInfo::attributes(NodeInfo) -> _);
    function!(NodeInfo::model(NodeInfo) -> Option<&NodeModel>);
    implements!(NodeInfo: Clone + Copy + Debug + Send + Sync);

    let (NodeKind::Action | NodeKind::Condition | NodeKind::Decorator | NodeKind::Control | NodeKind::SubTree) = any();
    function!(NodeKind::as_str(NodeKind) -> &str);
    implements!(NodeKind: Clone + Copy + Debug + Display + Eq + Hash + PartialEq + Send + Serialize + Sync);

    field!(NodeModel.id: String);
    field!(NodeModel.kind: NodeKind);
    field!(NodeModel.description: String);
    field!(NodeModel.ports: Vec<Port>);
    field!(NodeModel.long_running: bool);
    function!(NodeModel::port(NodeModel, Port) -> NodeModel);
    function!(NodeModel::long_running(NodeModel) -> NodeModel);
    implements!(NodeModel: Clone + Debug + Send + Sync);

    let (NodeState::Running | NodeState::Skipped | NodeState::Success | NodeState::Failure | NodeState::Idle | NodeState::Halted) = any();
    function!(NodeState::as_str(NodeState) -> &str);
    implements!(NodeState: Clone + Copy + Debug + Display + Eq + From<Status> + Hash + PartialEq + Send + Serialize + Sync);

    function!(PathError::NoField(Arc<str>) -> PathError);
    let (PathError::NoField(..) | PathError::OutOfRange { index: _, len: _ } | PathError::NotAList | PathError::NotNumbers) = any();
    implements!(PathError: Clone + Debug + Display + Eq + Error + PartialEq + Send + Sync);

    function!(Peek::Bool(bool) -> Peek);
    function!(Peek::Int(i64) -> Peek);
    function!(Peek::UInt(u64) -> Peek);
    function!(Peek::Float(f64) -> Peek);
    function!(Peek::Text(&str) -> Peek);
    let (Peek::Empty | Peek::Bool(..) | Peek::Int(..) | Peek::UInt(..) | Peek::Float(..) | Peek::Text(..) | Peek::List { len: _ } | Peek::Record) = any();
    function!(Peek::to_scalar(Peek) -> Option<Value>);
    function!(Peek::as_f64(Peek) -> Option<f64>);
    implements!(Peek: Clone + Copy + Debug + PartialEq + Send + Sync);

    field!(Port.name: String);
    field!(Port.direction: Direction);
    field!(Port.default: Option<Value>);
    field!(Port.required: bool);
    field!(Port.description: String);
    function!(Port::optional(Port) -> Port);
    implements!(Port: Clone + Debug + Send + Sync);

    function!(Registry::new() -> Registry);
    function!(Registry::models(&Registry) -> _);
    implements!(Registry: Clone + Debug + Default + Send + Sync);

    let (Severity::Error | Severity::Warning) = any();
    implements!(Severity: Clone + Copy + Debug + Eq + Hash + PartialEq + Send + Serialize + Sync);

    implements!(Slot: Clone + Copy + Debug + Eq + Hash + PartialEq + Send + Sync);

    function!(Source::name(&Source) -> &str);
    function!(Source::path(&Source) -> Option<&Path>);
    function!(Source::text(&Source) -> &str);
    implements!(Source: Debug + Send + Sync);

    function!(Span::source(&Span) -> &Arc<Source>);
    function!(Span::bytes(&Span) -> Range<usize>);
    function!(Span::line(&Span) -> usize);
    function!(Span::column(&Span) -> usize);
    implements!(Span: Clone + Debug + Display + Send + Sync);

    let (Status::Running | Status::Skipped | Status::Success | Status::Failure) = any();
    function!(Status::is_finished(Status) -> bool);
    function!(Status::as_str(Status) -> &str);
    implements!(Status: Clone + Copy + Debug + Display + Eq + From<bool> + Hash + PartialEq + Send + Serialize + Sync);

    function!(Step::Field(Arc<str>) -> Step);
    function!(Step::Index(i64) -> Step);
    let (Step::Field(..) | Step::Index(..)) = any();
    function!(Step::field(&str) -> Step);
    implements!(Step: Clone + Debug + Display + Eq + PartialEq + Send + Sync);

    field!(TickError.node: NodeId);
    field!(TickError.diagnostic: Diagnostic);
    implements!(TickError: Clone + Debug + Display + Error + Send + Sync);

    field!(Time.0: i64);
    let _: Time = Time::ZERO;
    function!(Time::from_secs(f64) -> Time);
    function!(Time::secs_since(Time, Time) -> f64);
    implements!(Time: Add<Duration> + Clone + Copy + Debug + Default + Eq + Hash + Ord + PartialEq + PartialOrd + Send + Sync);

    function!(Tree::tick(&mut Tree, Time, &mut dyn Any) -> Result<Status, TickError>);
    function!(Tree::halt(&mut Tree, Time, &mut dyn Any) -> Result<(), TickError>);
    function!(Tree::wake_up(&Tree) -> Option<Time>);
    function!(Tree::ticks(&Tree) -> u64);
    function!(Tree::blackboard(&Tree) -> &Blackboard);
    function!(Tree::blackboard_mut(&mut Tree) -> &mut Blackboard);
    function!(Tree::id(&Tree) -> &str);
    function!(Tree::nodes(&Tree) -> _);
    function!(Tree::node(&Tree, NodeId) -> NodeInfo);
    function!(Tree::state(&Tree, NodeId) -> NodeState);
    function!(Tree::running_leaves(&Tree) -> _);
    function!(Tree::drain_changes(&mut Tree) -> Drain<Change>);
    function!(Tree::explain(&Tree, NodeId) -> Option<String>);
    function!(Tree::failure_reason(&Tree) -> Option<String>);
    function!(Tree::load(&Arc<Source>, &Registry, &LoadOptions) -> Result<(Tree, Diagnostics), Diagnostics>);
    implements!(Tree: Debug + Send);

    function!(Value::Bool(bool) -> Value);
    function!(Value::Int(i64) -> Value);
    function!(Value::UInt(u64) -> Value);
    function!(Value::Float(f64) -> Value);
    function!(Value::Text(Arc<str>) -> Value);
    function!(Value::List(Arc<[Value]>) -> Value);
    function!(Value::Map(Arc<Map>) -> Value);
    function!(Value::Message(Arc<dyn Message>) -> Value);
    let (Value::Empty | Value::Bool(..) | Value::Int(..) | Value::UInt(..) | Value::Float(..) | Value::Text(..) | Value::List(..) | Value::Map(..) | Value::Message(..)) = any();
    function!(Value::to_json(&Value) -> Json);
    function!(Value::peek(&Value, &[Step]) -> Result<Peek, PathError>);
    function!(Value::get(&Value, &[Step]) -> Result<Value, PathError>);
    function!(Value::is_empty(&Value) -> bool);
    function!(Value::as_f64(&Value) -> Option<f64>);
    function!(Value::as_str(&Value) -> Option<&str>);
    implements!(Value: Clone + Debug + Default + Display + From<&'static Json> + From<&'static str> + From<String> + From<Vec<Value>> + From<bool> + From<f64> + From<i32> + From<i64> + From<Map> + From<u64> + PartialEq + Send + Sync);
}

type Factory<T> = fn(&mut NodeBuilder) -> Result<T, Diagnostics>;

fn generic_functions() {
    function!(Context::set(&mut Context, Slot, f64));
    function!(Context::set_reason(&mut Context, &str));
    function!(Diagnostic::error(&str) -> Diagnostic);
    function!(Diagnostic::warning(String) -> Diagnostic);
    function!(Diagnostic::with_help(Diagnostic, &str) -> Diagnostic);
    function!(NodeError::new(u8) -> NodeError);
    function!(NodeModel::new(&str) -> NodeModel);
    function!(NodeModel::describe(NodeModel, &str) -> NodeModel);
    function!(Port::input(&str) -> Port);
    function!(Port::output(String) -> Port);
    function!(Port::default(Port, f64) -> Port);
    function!(Port::describe(Port, &str) -> Port);
    function!(Registry::register_condition(&mut Registry, NodeModel, Factory<Own>));
    function!(Registry::register_action(&mut Registry, NodeModel, Factory<Own>));
    function!(Registry::register_decorator(&mut Registry, NodeModel, Factory<Own>));
    function!(Source::read(&Path) -> Result<Arc<Source>, Diagnostic>);
    function!(Source::from_text(&str, String) -> Result<Arc<Source>, Diagnostic>);
    function!(Value::each_number(&Value, &[Step], &mut fn(f64)) -> Result<(), PathError>);
    function!(cli::run(Registry) -> ExitCode);
    #[cfg(feature = "ros")]
    function!(ros::run(Registry) -> ExitCode);
}

/// Has the methods that the traits required.
#[derive(Debug)]
struct Own;

#[rustfmt::skip]
impl Condition for Own {
    fn check(&mut self, _: &Context) -> Result<bool, NodeError> { any() }
}

#[rustfmt::skip]
impl Action for Own {
    fn on_start(&mut self, _: &mut Context) -> Result<Status, NodeError> { any() }
    fn on_running(&mut self, _: &mut Context) -> Result<Status, NodeError> { any() }
    fn on_halted(&mut self, _: &mut Context) {}
}

impl Decorator for Own {}

#[rustfmt::skip]
impl Message for Own {
    fn peek(&self, _: &[Step]) -> Result<Peek<'_>, PathError> { any() }
    fn get(&self, _: &[Step]) -> Result<Value, PathError> { any() }
    fn each_number(&self, _: &[Step], _: &mut dyn FnMut(f64)) -> Result<(), PathError> { any() }
    fn field_names(&self) -> Vec<&str> { any() }
    fn type_name(&self) -> String { any() }
    fn equals(&self, _: &dyn Message) -> bool { any() }
}

fn optional_methods() {
    function!(Condition::observe(&mut Own, &Context) -> Result<(), NodeError>);
    function!(Condition::explain(&Own, &Blackboard, Time) -> Option<String>);
    function!(Decorator::before_child(&mut Own, &mut Context) -> Result<Option<Status>, NodeError>);
    function!(Decorator::after_child(&mut Own, &mut Context, Status) -> Result<Status, NodeError>);
    function!(Decorator::on_halted(&mut Own, &mut Context));
}
