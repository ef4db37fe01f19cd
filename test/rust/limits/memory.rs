//! Small files that expand a great deal either work or are refused, in the 1 GB that `bt` gets here.

use crate::support::{Folder, Output, document};

const MIB: usize = 1 << 20;

fn joined(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

fn sequence(children: &str) -> String {
    document(&format!("<Sequence>{children}</Sequence>"))
}

fn run(command: &str, tree: &str, nodes: &str) -> Output {
    let folder = Folder::with(&[("t.xml", tree), ("n.yaml", nodes)]);
    let line = format!("{command} t.xml --nodes n.yaml");
    let mut bt = crate::support::command_with_ros(folder.path(""));
    Output::of(bt.args(line.split_whitespace()))
}

#[track_caller]
fn assert_one_error(output: Output, expected: &str) {
    let report = output.refused(&[expected]).stderr;
    assert_eq!(report.matches("error:").count(), 1, "{report:.2000}");
}

/// A publisher of a path of 10,000 poses, each with that `header`.
fn path(header: &str) -> String {
    let pose = |x| format!("      - {{header: {header}, pose: {{position: {{x: {x}, y: 1}}}}}}\n");
    let head = "publishers:\n  Path:\n    topic: path\n    type: nav_msgs/msg/Path\n";
    format!("{head}    ports: {{frame: map}}\n    message:\n      poses:\n{}", joined(10_000, pose))
}

#[test]
fn all_uses_of_a_constant_message_share_it() {
    let tree = sequence(&"<Path/>".repeat(200));
    for command in ["check", "simulate --quiet"] {
        run(command, &tree, &path("{frame_id: map}")).clean();
    }
}

#[test]
fn what_is_compiled_for_each_use_is_limited() {
    let expected = "past the limit of 8 MiB of scripts and messages";
    // Only its type tells that `now` is a time, and no constant text.
    let stamp = cfg!(feature = "ros").then_some("{stamp: now}");
    for header in ["{frame_id: '{frame}'}"].into_iter().chain(stamp) {
        assert_one_error(run("check", &sequence(&"<Path/>".repeat(200)), &path(header)), expected);
    }
    let long = format!("conditions: {{C: {{when: 'min({}1)'}}}}", "1,".repeat(30_000));
    assert_one_error(run("check", &sequence(&"<C/>".repeat(100_000)), &long), expected);

    let queue = format!("<LoopInt queue='{}'><AlwaysSuccess/></LoopInt>", "1;".repeat(10 * MIB));
    assert_one_error(run("check", &document(&queue), ""), expected);

    let echo = "publishers: {Say: {topic: say, type: std_msgs/msg/String, ports: {p: null}, message: {data: 'PS'}}}";
    let tree = document(&format!("<Say p='{}'/>", "x".repeat(MIB)));
    assert_one_error(run("check", &tree, &echo.replace("PS", &"-{p}".repeat(2000))), expected);
}

#[test]
fn many_trees_with_many_keys_are_checked_one_by_one_or_refused() {
    let files = |count| {
        let tree = |index| format!("<BehaviorTree ID='T{index}'><AlwaysSuccess/></BehaviorTree>\n");
        let trees = format!("<root BTCPP_format='4'>{}</root>", joined(count, tree));
        (trees, format!("blackboard:\n{}", joined(count, |index| format!("  k{index}: 1\n"))))
    };
    let (trees, keys) = files(500);
    run("check", &trees, &keys).clean();
    let (trees, keys) = files(5000);
    assert_one_error(run("check", &trees, &keys), "5000 trees with 5000 keys each");
    run("simulate --tree T7", &trees, &keys).clean();
}

#[test]
fn aliases_cannot_multiply_a_text() {
    let first = format!("conditions:\n  C: {{when: true, description: &d {}}}\n", "x".repeat(MIB));
    let others = joined(1000, |index| format!("  C{index}: {{when: true, description: *d}}\n"));
    let output = run("check", &document("<C/>"), &(first + &others));
    assert_one_error(output, "more than 32 MiB of text, counting aliases");
}

#[test]
fn an_entry_has_a_limited_number_of_ports() {
    let ports = joined(1001, |index| format!("p{index}: 1, "));
    let nodes = format!("conditions: {{C: {{when: true, ports: {{{ports}}}}}}}");
    assert_one_error(run("check", &document("<C/>"), &nodes), "more than 1000 ports");
}

#[test]
fn the_paths_of_nodes_are_limited() {
    let leaves = "<AlwaysSuccess/>".repeat(20_000);
    let tree = document(&format!("<SubTree ID='Sub' name='{}'/>", "n".repeat(60_000))).replace(
        "</root>",
        &format!("<BehaviorTree ID='Sub'><Sequence>{leaves}</Sequence></BehaviorTree></root>"),
    );
    assert_one_error(run("show", &tree, ""), "bytes of paths");
}

#[test]
fn scripts_share_a_text_that_they_copy_and_cannot_fill_the_memory_with_new_ones() {
    let nodes = format!("blackboard: {{text: {}}}", "x".repeat(MIB - 1));
    let scripts = |value: &str| {
        sequence(&joined(5000, |index| format!("<Script code=\"copy{index} := {value}\"/>")))
    };
    assert_eq!(run("simulate --quiet", &scripts("text"), &nodes).clean().stdout, "SUCCESS\n");
    let output = run("simulate --quiet", &scripts("text + '!'"), &nodes);
    assert_one_error(output, "the blackboard outgrew the limit of 256 MiB");

    let in_one_entry = sequence(&"<Script code=\"copy := text + '!'\"/>".repeat(1000));
    assert_eq!(run("simulate --quiet", &in_one_entry, &nodes).clean().stdout, "SUCCESS\n");
}

#[test]
fn neither_can_calls_of_text_nor_expressions_in_ports() {
    let nodes = format!(
        "blackboard: {{long: {}}}\nconditions: {{Has: {{ports: {{it: null}}, when: known(it)}}}}",
        "x".repeat(MIB - 1)
    );
    let calls = sequence(&"<ScriptCondition code='known(text(long))'/>".repeat(1500));
    assert_eq!(run("simulate --quiet", &calls, &nodes).clean().stdout, "SUCCESS\n");
    let ports = sequence(&"<Has it=\"{long + '!'}\"/>".repeat(1500));
    let output = run("simulate --quiet", &ports, &nodes);
    assert_one_error(output, "the blackboard outgrew the limit of 256 MiB");
}

#[test]
fn a_message_cannot_fill_the_memory_with_text() {
    let data = "-{text}".repeat(2000);
    let nodes = format!(
        "blackboard: {{text: {}}}\n\
         publishers: {{Say: {{topic: say, type: std_msgs/msg/String, message: {{data: '{data}'}}}}}}",
        "x".repeat(MIB)
    );
    let output = run("simulate --quiet", &document("<Say/>"), &nodes);
    assert_one_error(output, "the texts of a message outgrew the limit of 64 MiB");
}
