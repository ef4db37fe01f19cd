//! Input at the limits works on a small stack, and input past them is refused in little memory.

mod memory;

use std::thread;

use bt_executor::{Registry, Status, Time};

use crate::support::{Folder, built, document, entry, load, simulate};

const LEAF: &str = "<AlwaysSuccess/>";

/// A file whose main tree calls the first of `count` others.
fn calls(count: usize, body: impl Fn(usize) -> String) -> String {
    let tree = |index| format!("<BehaviorTree ID='T{index}'>{}</BehaviorTree>\n", body(index + 1));
    let trees: String = (0..count).map(tree).collect();
    format!(
        "<root BTCPP_format='4' main_tree_to_execute='T0'>
         {trees}<BehaviorTree ID='T{count}'>{LEAF}</BehaviorTree></root>"
    )
}

fn nested(start: &str, levels: usize, inner: &str, end: &str) -> String {
    [&start.repeat(levels), inner, &end.repeat(levels)].concat()
}

fn sequence(children: &str, count: usize) -> String {
    format!("<Sequence>{}</Sequence>", children.repeat(count))
}

fn script(code: &str) -> String {
    format!("<Script code='{code}'/>")
}

/// As a thread that Rust starts has by default.
fn on_a_small_stack(work: impl FnOnce() + Send + 'static) {
    thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_tree_past_a_limit_gets_one_short_error() {
    let twice = |next| sequence(&format!("<SubTree ID='T{next}'/>"), 2);
    let attributes = |count| (0..count).map(|index| format!(" a{index}=''")).collect::<String>();
    let ports = "<input_port name='p' default='1'/>".repeat(2000);
    let model =
        format!("<TreeNodesModel><SubTree ID='T10'>{ports}</SubTree></TreeNodesModel></root>");
    let name = "x".repeat(40_000);
    let cases = [
        (document(&" ".repeat(32 << 20)), "larger than the limit of 32 MiB"),
        (document(&sequence("<A/>", 500_000)), "more XML elements than the limit of 500000"),
        (document(&format!("<A{}/>", attributes(201))), "more than 200 attributes"),
        (calls(60, twice), "limit of 250000 nodes"),
        (calls(10, twice).replace("</root>", &model), "limit of 2000000 attributes"),
        (calls(10, twice).replace(LEAF, &format!("<A name='{name}'/>")), "32 MiB of text"),
        (document(&nested("<Inverter>", 500, LEAF, "</Inverter>")), "deeper than the limit of 500"),
        (document(&"<Inverter>".repeat(100_000)), "deeper than the limit of 500"),
        (calls(5000, |next| format!("<SubTree ID='T{next}'/>")), "deeper than the limit of 500"),
        (calls(3, |next| format!("<T{}/>", next % 3)), "`T0` calls itself: T0 → T1 → T2 → T0"),
        (document(&script(&"1;".repeat(40_000))), "longer than the limit of 65535 bytes"),
        (document(&script(&"(".repeat(60_000))), "deeper than the limit of 200"),
        (document(&script(&nested("-", 60_000, "1", ""))), "deeper than the limit of 200"),
        (document(&script(&nested("1||", 20_000, "1", ""))), "deeper than the limit of 200"),
        (document(&script(&nested("1?1:", 10_000, "1", ""))), "deeper than the limit of 200"),
        (document(&script(&nested("a:=", 10_000, "1", ""))), "deeper than the limit of 200"),
        (document(&script(&"a[".repeat(10_000))), "deeper than the limit of 200"),
    ];
    on_a_small_stack(move || {
        for (text, expected) in cases {
            let mut errors = String::new();
            let load = || errors = load(&text, &Registry::new()).unwrap_err().to_string();
            let bytes = allocation_counter::measure(load).bytes_max;
            assert!(errors.contains(expected) && errors.len() < 200, "{expected}: {errors:.300}");
            assert!(bytes < 100 << 20, "{expected}: {bytes} bytes");
        }
    });
}

#[test]
fn the_deepest_expressions_in_the_deepest_trees_fit_a_small_stack() {
    on_a_small_stack(|| {
        for (start, end) in [("-", ""), ("abs(", ")"), ("(", ")"), ("0?0:", ""), ("", "||0")] {
            let code = format!("deep := {}", nested(start, 198, "1", end));
            let leaf = format!("<Sleep msec='9' _while='{code}' _onHalted='{code}'/>");
            let catch = "<TryCatch catch_on_halt='true' _while='1'><Inverter>";
            for body in [
                nested("<Inverter _onHalted='1'>", 499, &leaf, "</Inverter>"),
                nested(catch, 249, &leaf, &format!("</Inverter>{LEAF}</TryCatch>")),
                // Each halt starts the next level, and halts it in turn.
                nested(
                    "<TryCatch catch_on_halt='true'><Sleep msec='9'/>",
                    499,
                    &leaf,
                    "</TryCatch>",
                ),
            ] {
                let mut tree = built(&body);
                assert_eq!(tree.tick(Time::ZERO, &mut ()).unwrap(), Status::Running);
                tree.halt(Time::ZERO, &mut ()).unwrap();
                assert_eq!(entry(&tree, "deep").as_f64(), Some(1.0));
            }
            let mut tree = built(&format!("<ScriptCondition code='{code}'/>"));
            tree.tick(Time::ZERO, &mut ()).unwrap();
            assert!(tree.explain(bt_executor::NodeId::ROOT).is_some());
        }
    });
}

#[test]
fn the_deepest_tree_is_checked_drawn_and_simulated() {
    let folder = Folder::with(&[("t.xml", &calls(499, |next| format!("<T{next}/>")))]);
    for command in ["check", "show", "show --format svg", "simulate"] {
        folder.bt(&format!("{command} t.xml")).clean();
    }
}

#[test]
fn a_hundred_thousand_nodes_load_in_linear_memory() {
    let cost = |groups: usize| {
        let group =
            |n| format!("<Inverter><Script code='v{n} := {n}'/></Inverter><T1 p='{{v{n}}}'/>");
        let body = format!("<Fallback>{}</Fallback>", (0..groups).map(group).collect::<String>());
        let text = calls(1, |_| body.clone());
        allocation_counter::measure(|| {
            let tree = load(&text, &Registry::new()).unwrap().0;
            assert_eq!(tree.nodes().len(), 4 * groups + 1);
        })
    };
    let (small, large) = (cost(25_000 / 8), cost(25_000));
    assert!(large.count_total < 9 * small.count_total && large.bytes_max < 9 * small.bytes_max);
    assert!(large.bytes_max < 100 << 20, "{large:?}");
}

#[test]
fn no_tree_spins_within_a_tick() {
    let fail = "<AlwaysFailure/>";
    let recovery = "<RecoveryNode number_of_retries='2000000000'>";
    for body in [
        nested("<Repeat num_cycles='-1'>", 100, LEAF, "</Repeat>"),
        nested("<Repeat num_cycles='2000000000'>", 100, LEAF, "</Repeat>"),
        nested("<RetryUntilSuccessful num_attempts='-1'>", 100, fail, "</RetryUntilSuccessful>"),
        nested("<KeepRunningUntilFailure>", 100, LEAF, "</KeepRunningUntilFailure>"),
        nested(recovery, 100, fail, &format!("{LEAF}</RecoveryNode>")),
        nested("<RecoveryNode>", 100, fail, &format!("{LEAF}</RecoveryNode>")),
    ] {
        for version in ["\"3\"", "\"4\""] {
            let mut tree =
                load(&document(&body).replace("\"4\"", version), &Registry::new()).unwrap().0;
            for _ in 0..20 {
                assert_eq!(tree.tick(Time::ZERO, &mut ()).unwrap(), Status::Running);
            }
        }
    }
}

#[test]
fn no_script_grows_a_text_without_end() {
    let mut tree = built(&format!(r#"<Script code="s := 'ab'; {}"/>"#, "s += s;".repeat(60)));
    let error = tree.tick(Time::ZERO, &mut ()).unwrap_err();
    assert!(error.to_string().ends_with("the text outgrew the limit of 1 MiB"), "{error}");
}

#[test]
fn includes_are_limited_in_depth_and_cannot_form_a_cycle() {
    let include = |next| format!("<root BTCPP_format='4'><include path='{next}.xml'/></root>");
    let folder = Folder::with(&[("33.xml", &document(LEAF))]);
    (0..33).for_each(|index| folder.write(&format!("{index}.xml"), include(index + 1)));
    folder.bt("check 1.xml").clean();
    folder.bt("check 0.xml").refused(&["includes are nested deeper than the limit of 32"]);
    folder.write("33.xml", include(31));
    folder.bt("check 30.xml").refused(&["this is a cycle: 31.xml includes itself"]);
}

#[test]
fn a_flood_of_mistakes_is_cut_short() {
    let floods =
        ["<A/>\n", "<AlwaysSuccess _skipif='1'/>\n"].map(|it| document(&sequence(it, 2000)));
    let includes = document(LEAF).replace("</root>", &"<include/>\n".repeat(2000)) + "</root>";
    for text in floods.iter().chain([&includes]) {
        let found = load(text, &Registry::new()).map_or_else(|errors| errors, |loaded| loaded.1);
        assert_eq!(found.len(), 501);
        assert_eq!(found[500].message, "only the first 500 of these are reported");
    }
    let errors = load(&document(&format!("<{}/>", "A".repeat(100_000))), &Registry::new());
    assert!(errors.unwrap_err().to_string().len() < 2200);
}

#[test]
fn a_scenario_past_a_limit_is_refused() {
    let alias = |n: usize| format!("k{n}: &k{n} [{}]\n", format!("*k{},", n - 1).repeat(9));
    let aliases = format!("k0: &k0 x\n{}", (1..30).map(alias).collect::<String>());
    for (scenario, expected) in [
        (aliases, "more than 500000 values"),
        (format!("[{}", "1,".repeat(600_000)), "more than 500000 values"),
        ("- ".repeat(1000), "deeper than the limit of 64"),
    ] {
        simulate(&document(LEAF), &scenario, "").refused(&[expected]);
    }
}
