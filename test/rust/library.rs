//! Nodes of one's own, through the public interface.

use bt_executor::{
    Condition, Context, Diagnostic, LoadOptions, NodeError, NodeModel, Port, Registry, Source,
    Status, Time, Tree,
};
use serde_json::json;

use crate::support::{Folder, document, entry, load};

#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../../examples/custom_nodes.rs"]
mod example;

fn tick(tree: &mut Tree, seconds: f64) -> Status {
    tree.tick(Time::from_secs(seconds), &mut ()).unwrap()
}

#[test]
fn the_example_runs_its_tree() {
    let text = include_str!("../../examples/custom_nodes.xml");
    let (mut tree, warnings) = load(text, &example::registry()).unwrap();
    assert_eq!(warnings.to_string(), "");
    for (seconds, brightness) in [(0.0, 0.0), (0.25, 0.5), (0.5, 1.0)] {
        assert_eq!(tick(&mut tree, seconds), Status::Running);
        assert_eq!(entry(&tree, "brightness"), brightness);
    }
    for reason in ["IsPrime: divisible by 3", "Cooldown: cooling down"] {
        assert_eq!(tick(&mut tree, 0.6), Status::Running);
        assert_eq!(tree.failure_reason().unwrap(), reason);
    }
    assert_eq!(tick(&mut tree, 0.7), Status::Success);
}

#[test]
fn a_halt_reaches_an_action_through_a_decorator() {
    let text = document(r#"<Cooldown seconds="1"><Ramp level="{level}"/></Cooldown>"#);
    let mut tree = load(&text, &example::registry()).unwrap().0;
    tick(&mut tree, 0.0);
    tick(&mut tree, 0.5);
    assert_eq!(entry(&tree, "level"), 0.5);
    tree.halt(Time::from_secs(0.5), &mut ()).unwrap();
    assert_eq!(entry(&tree, "level"), 0.0);
}

#[test]
fn ports_are_checked_at_load_and_their_values_at_a_tick() {
    let errors = load(&document(r#"<IsPrime valeu="3"/>"#), &example::registry()).unwrap_err();
    assert!(
        errors.to_string().ends_with("has no port `valeu` (did you mean `value`?)"),
        "{errors}"
    );

    let mut tree = load(&document(r#"<IsPrime value="x"/>"#), &example::registry()).unwrap().0;
    let error = tree.tick(Time::ZERO, &mut ()).unwrap_err();
    assert_eq!(error.to_string(), r#"t.xml:1:49: IsPrime: "x" is not a number"#);
}

#[test]
fn a_factory_can_refuse_a_node() {
    struct Never;
    impl Condition for Never {
        fn check(&mut self, _: &Context) -> Result<bool, NodeError> {
            Ok(false)
        }
    }
    let mut registry = Registry::new();
    registry.register_condition::<Never>(NodeModel::new("Pin").port(Port::input("at")), |node| {
        Err(Diagnostic::error("there is no such pin").at(&node.port_span("at")).into())
    });
    let errors = load(&document(r#"<Pin at="99"/>"#), &registry).unwrap_err();
    assert_eq!(errors.to_string(), "t.xml:1:57: there is no such pin");
}

#[test]
fn a_tree_that_its_owner_ticks_can_use_a_manifest() {
    let manifest = "each_run: {tries: 0}
topics: {level: {type: std_msgs/msg/Float64, max_age: 1.0}}
conditions: {IsHigh: {when: level.data > 1}}";
    let folder = Folder::with(&[("nodes.yaml", manifest), ("broken.yaml", "topcs: {}")]);
    let mut options = LoadOptions::default();
    let refusal = options.read_manifests(&[folder.path("broken.yaml")]).unwrap_err();
    assert!(refusal.to_string().contains("topcs"));
    options.read_manifests(&[folder.path("nodes.yaml")]).unwrap();
    let text = document(r#"<Sequence><Script code="tries += 1"/><IsHigh/></Sequence>"#);
    let source = Source::from_text("tree.xml", text).unwrap();
    let mut tree = Tree::load(&source, &Registry::new(), &options).unwrap().0;

    let level = tree.blackboard().root_slot("level").unwrap();
    tree.blackboard_mut().set(level, (&json!({"data": 2.0})).into(), Time::ZERO);
    assert_eq!(tick(&mut tree, 0.5), Status::Success);
    assert_eq!(tick(&mut tree, 1.5), Status::Failure);
    assert_eq!(entry(&tree, "tries").as_f64(), Some(1.0));
}
