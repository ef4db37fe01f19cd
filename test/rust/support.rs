//! Runs `bt` on files in a scratch folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use bt_executor::{Diagnostics, LoadOptions, Registry, Source, Tree};
use proptest::test_runner::{Config as ProptestConfig, RngSeed};
use serde_json::Value as Json;
use tempfile::TempDir;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A file whose one tree is `body`.
pub fn document(body: &str) -> String {
    format!(r#"<root BTCPP_format="4"><BehaviorTree ID="Main">{body}</BehaviorTree></root>"#)
}

pub struct Folder(TempDir);

#[derive(Debug)]
pub struct Output {
    /// A signal gives none.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        for (name, text) in files {
            folder.write(name, text);
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Runs `bt` here, with the arguments of `line`.
    pub fn bt(&self, line: &str) -> Output {
        Output::of(command(self.0.path()).args(line.split_whitespace()))
    }
}

/// `bt` in `folder`, as on a machine where ROS is not sourced.
pub fn command(folder: impl AsRef<Path>) -> Command {
    let mut command = command_with_ros(folder);
    command.env_remove("AMENT_PREFIX_PATH");
    command
}

/// `bt` in `folder`. It is killed if it takes two minutes, and has 1 GB of address space.
pub fn command_with_ros(folder: impl AsRef<Path>) -> Command {
    let mut command = Command::new("timeout");
    command.args(["--signal=KILL", "120", "prlimit", "--as=1000000000"]);
    command.arg(env!("CARGO_BIN_EXE_bt")).current_dir(folder);
    command
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }

    /// Each line of the output as JSON.
    pub fn records(&self) -> Vec<Json> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Asserts exit code 0 and no warning.
    #[track_caller]
    pub fn clean(self) -> Self {
        assert!(self.code == Some(0) && self.stderr.is_empty(), "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts exit code 1, with each of `parts` in the report.
    #[track_caller]
    pub fn refused(self, parts: &[&str]) -> Self {
        assert_eq!(self.code, Some(1), "{}\n{}", self.stdout, self.stderr);
        for part in parts {
            assert!(self.stderr.contains(part), "no {part:?} in:\n{}", self.stderr);
        }
        self
    }
}

/// Runs `bt simulate` with further arguments on a tree and a scenario.
pub fn simulate(tree: &str, scenario: &str, arguments: &str) -> Output {
    let folder = Folder::with(&[("t.xml", tree), ("s.yaml", scenario)]);
    folder.bt(&format!("simulate t.xml --scenario s.yaml {arguments}"))
}

/// Each tick of the tree `body` as `STATUS event… key=value…`.
#[track_caller]
pub fn ticks(body: &str, scenario: &str) -> Vec<String> {
    ticks_of_file(&document(body), scenario)
}

#[track_caller]
pub fn ticks_of_file(tree: &str, scenario: &str) -> Vec<String> {
    let output = simulate(tree, scenario, "--json");
    assert!(!output.stdout.is_empty(), "{}", output.stderr);
    let line = |record: &Json| {
        let events = record["events"].as_array().into_iter().flatten();
        let words = [&record["status"]].into_iter().chain(events);
        let values = record["blackboard"].as_object().into_iter().flatten();
        let words = words.map(|word| word.as_str().unwrap().to_owned());
        words
            .chain(values.map(|(key, value)| format!("{key}={value}")))
            .collect::<Vec<_>>()
            .join(" ")
    };
    output.records().iter().map(line).collect()
}

/// Loads text through the library.
pub fn load(tree: &str, registry: &Registry) -> Result<(Tree, Diagnostics), Diagnostics> {
    Tree::load(&Source::from_text("t.xml", tree)?, registry, &LoadOptions::default())
}

/// A tree of built-in nodes.
#[track_caller]
pub fn built(body: &str) -> Tree {
    load(&document(body), &Registry::new()).unwrap().0
}

/// What a root entry holds.
pub fn entry(tree: &Tree, key: &str) -> Json {
    let blackboard = tree.blackboard();
    blackboard.value(blackboard.root_slot(key).unwrap()).to_json()
}

/// The same cases on every run.
pub fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}
