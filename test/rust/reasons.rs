//! Which failure a reason names.

use crate::support::{document, simulate};

/// What `bt simulate` blames. `Pick` fails in the second tick, `Wait` succeeds in its third call,
/// `Park` fails at once, and every condition is false.
fn blamed(body: &str) -> String {
    let body = body.replace("<Is", "<Condition ID='Is").replace("?/>", "'/>");
    let leaves = "leaves: {Pick: [RUNNING, FAILURE], Wait: [RUNNING, RUNNING, SUCCESS], \
                  Park: FAILURE, IsA: FAILURE, IsB: FAILURE}";
    let output = simulate(&document(&body), leaves, "");
    let last = output.stdout.lines().last().unwrap_or_else(|| panic!("{}", output.stderr));
    assert!(last.starts_with("FAILURE after"), "{last}");
    last.split(['(', ':']).nth(1).unwrap().split(' ').next().unwrap().to_owned()
}

#[test]
fn a_reason_names_the_failure_that_began_the_trouble() {
    let ladder = |rest| format!("<ReactiveFallback><IsA?/>{rest}<IsB?/></ReactiveFallback>");
    for (body, expected) in [
        ("<RecoveryNode><Pick/><Sequence><IsA?/><Wait/></Sequence></RecoveryNode>", "Pick"),
        ("<RecoveryNode><Pick/><Park/></RecoveryNode>", "Pick"),
        ("<RecoveryNode><IsB?/><IsA?/></RecoveryNode>", "IsB"),
        ("<Fallback><IsA?/><Pick/><Park/></Fallback>", "Pick"),
        ("<Fallback><IsA?/><IsB?/></Fallback>", "IsB"),
        ("<Fallback><IsA?/><Sequence><Wait/><AlwaysFailure/></Sequence></Fallback>", "IsA"),
        ("<TryCatch><Pick/><Sequence><Wait/><Park/></Sequence></TryCatch>", "Pick"),
        ("<Sequence><Fallback><Pick/><Wait/></Fallback><IsA?/></Sequence>", "IsA"),
        ("<Sequence><ForceSuccess><Pick/></ForceSuccess><Park/></Sequence>", "Park"),
        ("<Fallback><Timeout msec='5'><Wait/></Timeout><Park/></Fallback>", "Timeout"),
        ("<Inverter><Fallback><Pick/><Wait/></Fallback></Inverter>", "Inverter"),
        ("<IfThenElse><Pick/><Wait/><Park/></IfThenElse>", "Park"),
        (
            "<ParallelAll><Pick/><ReactiveFallback><IsA?/><Wait/></ReactiveFallback></ParallelAll>",
            "Pick",
        ),
        (&ladder("<TryCatch><Pick/><Wait/></TryCatch>"), "Pick"),
        (&ladder("<Sequence><Fallback><Pick/><Wait/></Fallback><Park/></Sequence>"), "Park"),
    ] {
        assert_eq!(blamed(body), expected, "{body}");
    }
}

#[test]
fn a_failure_of_an_earlier_attempt_is_not_blamed() {
    let retry = |attempt: &str| {
        blamed(&format!(
            "<Sequence><Script code='n := 0'/>
               <RetryUntilSuccessful num_attempts='2'>{attempt}</RetryUntilSuccessful>
             </Sequence>"
        ))
    };
    let pick = "<Pick _post='n := 1'/>";
    let guard = "<ScriptCondition name='Guard' code='n == 0'/>";
    assert_eq!(retry(&format!("<Sequence>{guard}{pick}</Sequence>")), "Guard");
    assert_eq!(retry(&format!("<Precondition if='n == 0'>{pick}</Precondition>")), "Precondition");
    assert_eq!(retry(&format!("<Sequence _failureIf='n == 1'>{pick}</Sequence>")), "Sequence");
    assert_eq!(retry(&format!("<IfThenElse>{guard}{pick}<Park/></IfThenElse>")), "Park");
}
