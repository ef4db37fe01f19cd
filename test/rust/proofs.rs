//! The shipped trees keep their rules, and a fault that is seeded in one is found.

use std::fs;

use crate::support::{Folder, ROOT};
use crate::verify::{list, report, text, verdict};

struct Shipped {
    name: &'static str,
    manifests: &'static [&'static str],
}

const LADDER: Shipped = Shipped { name: "priority_ladder", manifests: &["robot"] };
const PATROL: Shipped = Shipped { name: "patrol", manifests: &["nav2", "patrol"] };
/// It rejects every goal here, as the whole takes too long in a debug build. `scripts/test proof`
/// proves the whole.
const WAREHOUSE: Shipped = Shipped { name: "warehouse", manifests: &["warehouse"] };

impl Shipped {
    /// Copies of its files, in which the first `old` has become `new`, and their arguments.
    fn with(&self, old: &str, new: &str) -> (Folder, String) {
        let folder = Folder::with(&[]);
        let manifests = self.manifests.iter().map(|name| format!("config/{name}.yaml"));
        let files: Vec<_> =
            [format!("trees/{}.xml", self.name)].into_iter().chain(manifests).collect();
        let mut is_changed = old.is_empty();
        for file in &files {
            let text = fs::read_to_string(format!("{ROOT}/{file}")).unwrap();
            let text = text.replace("accept_if: len(goal.stops) > 0", "accept_if: false");
            folder.write(file, text.replacen(old, new, usize::from(!is_changed)));
            is_changed |= text.contains(old);
        }
        assert!(is_changed, "no file has {old}");
        (folder, format!("{} --time-limit 100", files.join(" --nodes ")))
    }

    fn rules(&self) -> String {
        fs::read_to_string(format!("{ROOT}/trees/{}.rules.yaml", self.name)).unwrap()
    }

    fn assert_proved(&self) {
        let (folder, arguments) = self.with("", "");
        folder.write("rules.yaml", self.rules());
        let report = report(&folder, &format!("{arguments} --nodes rules.yaml"));
        let rules = list(&report["rules"]);
        let mut findings = list(&report["findings"]).iter();
        let has_no_fault = findings.all(|finding| finding["message"] == "`goal` can never run");
        assert!(rules.len() >= 5 && has_no_fault, "{report:#}");
        for rule in rules {
            let is_vacuous =
                rule["remark"].as_str().is_some_and(|remark| remark.starts_with("but"));
            assert!(verdict(rule) == "proved" && !is_vacuous, "{rule:#}");
        }
    }

    /// Only the rule `name` is searched for, so that the search can end at its breach.
    #[track_caller]
    fn assert_found(&self, old: &str, new: &str, name: &str) {
        let rules = self.rules();
        let lines = rules.split_once(&format!("\n  {name}:\n")).unwrap().1.lines();
        let rule: Vec<_> = lines.take_while(|line| line.starts_with("    ")).collect();
        let (folder, arguments) = self.with(old, new);
        folder.write("rules.yaml", format!("rules:\n  {name}:\n{}", rule.join("\n")));
        let report = report(&folder, &format!("{arguments} --nodes rules.yaml"));
        let rule = &report["rules"][0];
        assert_eq!((text(&rule["name"]), &*verdict(rule)), (name, "broken"), "{report:#}");
    }
}

#[test]
fn the_ladder_keeps_its_rules() {
    LADDER.assert_proved();
}

#[test]
fn the_patrol_keeps_its_rules() {
    PATROL.assert_proved();
}

#[test]
fn the_warehouse_keeps_its_rules_while_it_works_on_orders() {
    WAREHOUSE.assert_proved();
}

#[test]
fn faults_in_the_ladder_are_found() {
    LADDER.assert_found(r#"<SubTree ID="StandStill"/>"#, "<AlwaysFailure/>", "stops_for_emergency");
    LADDER.assert_found("<Avoid/>", "<Avoid/><DriveTo target='{dock}'/>", "stops_for_obstacles");
    LADDER.assert_found("Maneuver\n    resource: wheels", "Maneuver", "one_mover");
}

#[test]
fn faults_in_the_patrol_are_found() {
    PATROL.assert_found(r#"num_attempts="-1""#, r#"num_attempts="1""#, "spares_the_battery");
    PATROL.assert_found("next_waypoint + 1 ==", "next_waypoint ==", "in_range");
    PATROL.assert_found(r#"msec="5000""#, r#"msec="50000""#, "keeps_trying_to_dock");
    PATROL.assert_found(r#" recheck_guards="true""#, "", "patrols");
}

#[test]
fn faults_in_the_warehouse_are_found() {
    WAREHOUSE.assert_found(
        "<IsEmergency/>",
        "<IsEmergency _failureIf='running(Pick)'/>",
        "stops_for_emergency",
    );
    WAREHOUSE.assert_found("[arm, wheels]", "arm", "one_mover");
    WAREHOUSE.assert_found("!running(Pick)", "!running(GoToShelf)", "spares_the_battery");
}
