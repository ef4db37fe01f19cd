//! No text makes loading or ticking panic.

use bt_executor::{Diagnostics, LoadOptions, Registry, Source, Time, Tree, Value};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::json;

use crate::support::{document, seeded};

const SAMPLE: &str = r#"<?xml version="1.0"?>
<root BTCPP_format="4" main_tree_to_execute="Main" recheck_guards="true">
  <BehaviorTree ID="Main">
    <ReactiveFallback name="é">
      <Sequence><ScriptCondition code="n &lt; 1"/><Sleep msec="{n}"/></Sequence>
      <Parallel success_count="1"><SubTree ID="Other" p="{map.x}" q="{=}"/><Other/></Parallel>
    </ReactiveFallback>
  </BehaviorTree>
  <BehaviorTree ID="Other">
    <LoopInt queue="1;2" value="{i}" _while="true">
      <Switch2 variable="{i}" case_1="1" case_2="{@n}">
        <SetBlackboard output_key="q" value="{p}"/><Action ID="AlwaysSuccess"/><Script code="{@text}"/>
      </Switch2>
    </LoopInt>
  </BehaviorTree>
  <TreeNodesModel><SubTree ID="Other"><input_port name="p" default="1"/></SubTree></TreeNodesModel>
</root>"#;
const XML_PIECES: &str = "< > / \" ' = & &# &#0; &#xD800; &lt; { } {} {=} {@} . [ ] ; @ - -1 0 é 𝄞 \
    \u{feff} \0 \r <!-- --> <![CDATA[ <? <!DOCTYPE </Sequence> <Sequence> <Main/> <include/> \
    <Inverter/> <RoundRobin/> <SubTree/> <BehaviorTree/> 99999999999999999999 _autoremap=\"1\"";
const OPERANDS: &str = "n text list map none list[n] list[-9] map.x map.y @n 0 1 -1 0.5 1e999 0x1F \
    9223372036854775807 18446744073709551615 true 'é' '' '7.9' min(list) len(text) age(n) (0/0)";
const OPERATORS: &str = "+ - * / .. & | ^ && || == != < > <= >= ; ;n:= ;text+= ;list= ?1: -~ &&!";
const MARKS: &str = "( ) [ ] . , ? : := = ' \" ! ~ @ é \0 1e 0x 1. abs( age( and not";

fn word_of(words: &'static str) -> impl Strategy<Value = &'static str> {
    select(words.split(' ').collect::<Vec<_>>())
}

/// Loads, and then renders every message and asks every node for its reason.
fn exercise(text: &str) {
    let values = json!({"n": 3, "text": "n := 2", "list": [1, 2.5], "map": {"x": 1}});
    let Value::Map(blackboard) = Value::from(&values) else { unreachable!() };
    let mut options = LoadOptions::default();
    options.blackboard = (*blackboard).clone();
    let render = |found: &Diagnostics| found.iter().for_each(|it| assert_ne!(it.render(false), ""));
    match Tree::load(&Source::from_text("t.xml", text).unwrap(), &Registry::new(), &options) {
        Err(errors) => {
            assert!(errors.has_errors());
            render(&errors);
        }
        Ok((mut tree, warnings)) => {
            render(&warnings);
            for _ in 0..3 {
                _ = tree.tick(Time::ZERO, &mut ());
                tree.nodes().for_each(|node| _ = tree.explain(node.id()));
            }
            _ = tree.halt(Time::ZERO, &mut ());
        }
    }
}

fn exercise_script(code: &str) {
    let code = quick_xml::escape::escape(code);
    exercise(&document(&format!(r#"<ScriptCondition code="{code}"/>"#)));
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn on_a_damaged_file(
        edits in vec((any::<Index>(), 0..12_usize, prop::option::of(word_of(XML_PIECES))), 1..3),
        is_version_3: bool,
    ) {
        let sample = if is_version_3 { SAMPLE.replace("BTCPP_format", "x") } else { SAMPLE.into() };
        let mut letters: Vec<_> = sample.chars().collect();
        for (place, cut, piece) in edits {
            let start = place.index(letters.len());
            letters.splice(start..letters.len().min(start + cut), piece.unwrap_or("").chars());
        }
        exercise(&String::from_iter(letters));
    }

    #[test]
    fn on_any_port_value(port: Index, value in vec(word_of(XML_PIECES), 0..4)) {
        let mut parts: Vec<_> = SAMPLE.split('"').collect();
        let (value, position) = (value.concat(), port.index(parts.len() / 2) * 2 + 1);
        parts[position] = &value;
        exercise(&parts.join("\""));
    }

    #[test]
    fn on_any_text(text: String) {
        exercise(&text);
        exercise_script(&text);
    }

    #[test]
    fn on_any_tokens(
        tokens in vec(prop_oneof![word_of(OPERANDS), word_of(OPERATORS), word_of(MARKS)], 0..8),
    ) {
        exercise_script(&tokens.concat());
    }

    #[test]
    fn on_any_operation(
        first in word_of(OPERANDS),
        rest in vec((word_of(OPERATORS), word_of(OPERANDS)), 0..4),
    ) {
        let append = |code, (sign, operand)| format!("{code} {sign} {operand}");
        exercise_script(&rest.into_iter().fold(first.to_owned(), append));
    }
}
