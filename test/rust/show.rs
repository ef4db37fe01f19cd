//! `bt show`.

use quick_xml::Reader;
use quick_xml::events::Event;

use crate::support::{Folder, document};

const TREES: &str = r#"<root BTCPP_format="4">
  <BehaviorTree ID="Main">
    <ReactiveFallback name="top"><IsLow level="0.2"/><SubTree ID="Work" to="{goal}"/></ReactiveFallback>
  </BehaviorTree>
  <BehaviorTree ID="Work"><Inverter><Go/></Inverter></BehaviorTree>
  <BehaviorTree ID="Spare"><AlwaysSuccess/></BehaviorTree>
</root>"#;

#[test]
fn text_expands_subtrees_and_takes_kinds_from_the_manifest() {
    let nodes = "conditions: {IsLow: {ports: {level: 0.1}, when: level > 1}}";
    let folder = Folder::with(&[("t.xml", TREES), ("n.yaml", nodes)]);
    let expected = "\
Main
? top  ReactiveFallback
├─ ○ IsLow  level=0.2
└─ ▣ Work  SubTree to={goal}
   └─ ◇ Inverter
      └─ □ Go

Spare
□ AlwaysSuccess
";
    assert_eq!(folder.bt("show t.xml --nodes n.yaml").clean().stdout, expected);
    assert_eq!(folder.bt("show t.xml --tree Work").clean().stdout, "Work\n◇ Inverter\n└─ □ Go\n");
}

#[test]
fn the_svg_is_well_formed_whatever_the_names() {
    let tree = document(r#"<Sequence name="&lt;/text>&lt;script>&amp;"><Go to="]]>"/></Sequence>"#);
    let svg = Folder::with(&[("t.xml", &tree)]).bt("show t.xml --format svg").clean().stdout;
    let mut reader = Reader::from_str(&svg);
    let events = std::iter::repeat_with(|| reader.read_event().unwrap());
    assert!(events.take_while(|event| *event != Event::Eof).count() > 20);
    assert!(svg.contains(">&lt;/text&gt;&lt;script&gt;&amp;</text>"), "{svg}");
}

#[test]
fn a_file_of_models_alone_is_no_fault() {
    let folder = Folder::with(&[("m.xml", r#"<root BTCPP_format="4"><TreeNodesModel/></root>"#)]);
    let run = folder.bt("show m.xml");
    assert_eq!((run.code, &*run.stdout), (Some(0), ""));
    assert_eq!(run.stderr, "note: `m.xml` has no tree to draw\n");
}

#[test]
fn a_file_that_cannot_be_drawn_is_refused() {
    let folder = Folder::with(&[("torn.xml", "<root>\n<Behavior")]);
    folder.bt("show torn.xml").refused(&["torn.xml:2"]);
    folder.bt("show absent.xml").refused(&["absent.xml"]);
}
