//! Tree files as people have them: split, old, from editors, and saved on any system.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Folder, Output, ROOT, command, document, ticks, ticks_of_file};

fn file(inner: &str) -> String {
    format!("<root BTCPP_format='4'>{inner}</root>")
}

fn tree(id: &str, body: &str) -> String {
    format!("<BehaviorTree ID='{id}'>{body}</BehaviorTree>")
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[test]
fn the_trees_of_other_projects_are_checked_and_drawn() {
    let folder = Path::new(ROOT).join("../shared/trees");
    if !folder.is_dir() {
        return eprintln!("skipped: ../shared/trees is absent");
    }
    let mut files = files_under(&folder);
    files.retain(|file| file.extension().is_some_and(|it| it == "xml" || it == "btproj"));
    assert!(files.len() >= 40);
    for file in files {
        for arguments in [&["check", "--allow-unknown"][..], &["show"], &["show", "--format=svg"]] {
            let output = Output::of(command(ROOT).args(arguments).arg(&file));
            assert_eq!(output.code, Some(0), "{arguments:?}: {}", output.stderr);
        }
    }
}

#[test]
fn an_include_is_relative_to_its_file_and_is_read_once() {
    let includes = "<include path='parts/a.xml'/><include path='parts/b.xml'/>";
    let folder = Folder::with(&[
        ("trees/main.xml", &file(&(tree("Main", "<SubTree ID='A'/>") + includes))),
        ("trees/parts/a.xml", &file(&(tree("A", "<B/>") + "<include path='b.xml'/>"))),
        ("trees/parts/b.xml", &file(&tree("B", "<AlwaysFailure/>"))),
    ]);
    assert_eq!(folder.bt("simulate trees/main.xml --quiet").clean().stdout, "FAILURE\n");
    fs::rename(folder.path("trees/parts/b.xml"), folder.path("trees/parts/c.xml")).unwrap();
    folder.bt("check trees/main.xml").refused(&["cannot read trees/parts/b.xml", "a.xml:1"]);
}

#[test]
fn an_include_finds_a_ros_package() {
    let main = file(&(tree("Main", "<A/>") + "<include ros_pkg='parts' path='bt/a.xml'/>"));
    let folder = Folder::with(&[
        ("main.xml", &main),
        ("install/share/ament_index/resource_index/packages/parts", ""),
        ("install/share/parts/bt/a.xml", &file(&tree("A", "<AlwaysFailure/>"))),
    ]);
    let mut bt = command(folder.path(""));
    bt.env("AMENT_PREFIX_PATH", folder.path("install")).args(["simulate", "main.xml", "--quiet"]);
    assert_eq!(Output::of(&mut bt).clean().stdout, "FAILURE\n");
    folder.bt("check main.xml").refused(&["cannot find package `parts`: ROS is not sourced"]);
    folder.bt("check main.xml --allow-unknown").clean();
}

#[test]
fn a_folder_provides_subtrees_and_only_the_ones_in_use_must_be_sound() {
    let folder = Folder::with(&[
        ("main.xml", &document("<SubTree ID='A'/>")),
        ("lib/deep/a.xml", &file(&(tree("A", "<AlwaysFailure/>") + &tree("Unused", "<Nowhere/>")))),
        ("lib/package.xml", "<package/>"),
    ]);
    folder.bt("check main.xml").refused(&["unknown tree `A`", "--dir"]);
    assert_eq!(folder.bt("simulate main.xml --dir lib --quiet").clean().stdout, "FAILURE\n");
    folder.write("lib/again.xml", file(&tree("A", "<AlwaysSuccess/>")));
    folder.bt("check main.xml --dir lib").refused(&["two files have a tree `A`"]);
}

#[test]
fn a_file_of_several_trees_runs_only_once_one_is_named() {
    let trees = tree("Go home", "<AlwaysSuccess/>") + &tree("B", "<SubTree ID='Go home'/>");
    let folder = Folder::with(&[("t.xml", &file(&trees))]);
    folder.bt("check t.xml").clean();
    folder.bt("simulate t.xml").refused(&["several trees, and no main one", "`Go home`, `B`"]);
    assert_eq!(folder.bt("simulate t.xml --tree B --quiet").clean().stdout, "SUCCESS\n");
}

#[test]
fn what_editors_and_vendors_add_is_ignored() {
    let text = r#"<?xml version="1.0" encoding="UTF-8"?>
        <!-- ------ a ruler ------ -->
        <root BTCPP_format="4" xmlns:acme="urn:acme">
          <BehaviorTree ID="Main" _favorite="true">
            <Control ID="Sequence" _collapsed="false" acme:colour="red">
              <Script _description="a -- b" code="a := 1;&#10;b := a > 0 && a < 2"/>
            </Control>
          </BehaviorTree>
          <Layout/>
        </root>"#;
    Folder::with(&[("t.xml", text)]).bt("check t.xml").clean();
    assert_eq!(ticks_of_file(text, "watch: b"), ["SUCCESS b=1.0"]);
}

#[test]
fn a_script_that_is_not_filled_in_does_nothing() {
    assert_eq!(ticks("<Script code=''/>", "{}"), ["SUCCESS"]);
}

#[test]
fn version_3_keeps_its_names() {
    let text = r#"<root><BehaviorTree>
        <Parallel success_threshold="2" failure_threshold="">
          <SequenceStar><A/></SequenceStar>
          <RetryUntilSuccesful num_attempts="1"><A/></RetryUntilSuccesful>
          <BlackboardCheckInt value_A="{n}" value_B="3"><B/></BlackboardCheckInt>
        </Parallel>
    </BehaviorTree></root>"#;
    let scenario = "{blackboard: {n: 3}, leaves: {A: [RUNNING, SUCCESS], B: SUCCESS}}";
    assert_eq!(
        ticks_of_file(text, scenario),
        ["SUCCESS A:start:RUNNING A:start:SUCCESS B:start:SUCCESS A:halt"]
    );
    let folder =
        Folder::with(&[("t.xml", &document("<SequenceStar><AlwaysSuccess/></SequenceStar>"))]);
    folder.bt("check t.xml").refused(&["a name of version 3; use `SequenceWithMemory`"]);
}

#[test]
fn version_3_keeps_its_subtree_rules() {
    for (call, result) in [
        ("<SubTree ID='Set'/>", "out=null k=null"),
        ("<SubTree ID='Set' out='k'/>", r#"out=null k="v""#),
        ("<SubTree ID='Set' __shared_blackboard='true'/>", r#"out="v" k=null"#),
        ("<SubTreePlus ID='Set' out='k'/>", "out=null k=null"),
        ("<SubTreePlus ID='Set' out='{k}'/>", r#"out=null k="v""#),
        ("<SubTreePlus ID='Set' __autoremap='1'/>", r#"out="v" k=null"#),
    ] {
        let trees =
            tree("Main", call) + &tree("Set", "<SetBlackboard output_key='out' value='v'/>");
        let text = format!("<root main_tree_to_execute='Main'>{trees}</root>");
        assert_eq!(
            ticks_of_file(&text, "watch: [out, k]"),
            [format!("SUCCESS {result}")],
            "{call}"
        );
    }
}

#[test]
fn a_subtree_follows_the_part_of_an_entry_that_it_is_given() {
    let trees = tree("Main", "<Copy x='{goal.x}'/>") + &tree("Copy", "<Script code='@out := x'/>");
    let text = format!("<root BTCPP_format='4' main_tree_to_execute='Main'>{trees}</root>");
    let scenario =
        "{watch: out, blackboard: {goal: {x: 1}}, steps: {tick: 2, blackboard: {goal: {x: 2}}}}";
    assert_eq!(ticks_of_file(&text, scenario), ["SUCCESS out=1", "SUCCESS out=2"]);
}

#[test]
fn set_blackboard_keeps_a_declared_type() {
    let set = |value| {
        ticks(
            &format!("<SetBlackboard output_key='n' value='{value}'/>"),
            "{blackboard: {n: 1}, watch: n}",
        )
    };
    assert_eq!(set("4"), ["SUCCESS n=4"]);
    assert_eq!(set("true"), ["ERROR"]);
}

#[test]
fn a_byte_order_mark_line_ends_and_accents_make_no_difference() {
    let tree = document(
        "\n<ReactiveFallback name='Überwachung'>\n<Zu_heiß/>\n<Script code='größe := 1;\nn := größe'/>\n\
         </ReactiveFallback>\n",
    );
    let nodes = "topics:\n  température: {topic: t, type: a/msg/T, max_age: 1}\n\
                 conditions:\n  Zu_heiß:\n    when: >\n      température.c\n      > 80\n";
    let scenario = "# déjà vu\nwatch: größe\nsteps:\n  - topics:\n      température: {c: 90}\n  \
                    - topics:\n      température: {c: 20}\n    expect: {blackboard: {n: 1}}\n";
    let run = |save: fn(&str) -> String| {
        let [tree, nodes, scenario] = [&*tree, nodes, scenario].map(save);
        let folder = Folder::with(&[("t.xml", &tree), ("n.yaml", &nodes), ("s.yaml", &scenario)]);
        folder.bt("simulate t.xml --nodes n.yaml --scenario s.yaml").clean().stdout
    };
    let clean = run(str::to_owned);
    assert!(clean.contains("Zu_heiß SUCCESS (température.c = 90 > 80)"), "{clean}");
    assert_eq!(run(|text| format!("\u{feff}{}", text.replace('\n', "\r\n"))), clean);
}

#[test]
fn a_file_that_is_not_a_tree_is_refused_with_the_cause() {
    let folder = Folder::with(&[]);
    for (content, cause) in [
        (&b""[..], "there is no XML element here"),
        (b"<root>\n<!-- caf\xe9 -->", "line 2 is not UTF-8"),
        (b"\xff\xfe<\0r\0", "save the file as UTF-8"),
        (b"<launch/>", "the top element is <launch>"),
        (b"<root BTCPP_format='5'/>", "this version of the format is not known"),
        (b"<root><BehaviorTree></root>", "</root> does not match <BehaviorTree> on line 1"),
        (b"<root a=1/>", "expected a value in quotes"),
    ] {
        folder.write("t.xml", content);
        folder.bt("check t.xml").refused(&[cause]);
    }
}

#[test]
fn a_file_is_read_in_the_encoding_that_it_declares() {
    let folder = Folder::with(&[("s.yaml", "steps: {expect: {blackboard: {place: café}}}")]);
    let tree = document("<!-- é --><SetBlackboard output_key='place' value='café'/>");
    let text = format!("<?xml version='1.0' encoding='ISO-8859-1'?>\n{tree}");
    let latin_1 = text.chars().map(|letter| letter as u8).collect();
    // Editors save as UTF-8, and leave the declaration as it was.
    for bytes in [latin_1, text.into_bytes()] {
        folder.write("t.xml", bytes);
        folder.bt("simulate t.xml --scenario s.yaml").clean();
    }
}
