//! The shape of the source: which folder may use which, and where `unsafe` and rclrs may be.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Each may import only from those before it.
const LAYERS: [&str; 9] =
    ["base", "tree", "goals", "manifest", "run", "report", "offline", "ros", "cli"];

/// Each source file's path below `src`, with its code but not its comments or tests.
fn sources() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut pending = vec![root.clone()];
    let mut files = Vec::new();
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let code: Vec<_> =
                text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            files.push((path.strip_prefix(&root).unwrap().to_owned(), code.join("\n")));
        }
    }
    assert!(files.len() > 100);
    files
}

fn layer_of(path: &Path) -> Option<usize> {
    let first = path.with_extension("").iter().next()?.to_owned();
    LAYERS.iter().position(|layer| *layer == first)
}

fn without_tests<'c>(path: &Path, code: &'c str) -> &'c str {
    let is_test = path.with_extension("").iter().any(|part| part == "tests");
    if is_test { "" } else { code.split("#[cfg(test)]\nmod tests {").next().unwrap() }
}

#[test]
fn a_folder_imports_only_from_those_before_it_and_never_through_the_root() {
    for (path, code) in sources() {
        let Some(layer) = layer_of(&path) else {
            assert!(
                path.starts_with("bin") || path == Path::new("lib.rs"),
                "{path:?} is in no layer"
            );
            continue;
        };
        for rest in code.split("crate::").skip(1) {
            let name = rest.split(|c: char| !c.is_alphanumeric()).next().unwrap();
            assert!(LAYERS[..=layer].contains(&name), "{path:?} uses `crate::{name}`");
        }
        let up_to_the_root = "super::".repeat(path.iter().count());
        assert!(
            !without_tests(&path, &code).contains(&up_to_the_root),
            "{path:?} reaches the root"
        );
    }
}

#[test]
fn only_the_ros_layer_knows_ros_and_only_its_raw_module_is_unsafe() {
    for (path, code) in sources() {
        let module = path.with_extension("");
        assert!(module.starts_with("ros") || !code.contains("rclrs::"), "{path:?}");
        assert!(module.starts_with("ros/raw") || !code.contains("unsafe_code"), "{path:?}");
    }
}

#[test]
fn the_core_has_no_thread_file_socket_or_clock() {
    for (path, code) in sources() {
        let is_core =
            ["goals", "run", "tree/engine", "tree/script", "tree/blackboard", "manifest/nodes"]
                .iter()
                .any(|folder| path.with_extension("").starts_with(folder));
        for word in ["Instant", "SystemTime", "thread::", "std::fs", "std::net", "std::env"] {
            assert!(!is_core || !without_tests(&path, &code).contains(word), "{path:?} has {word}");
        }
    }
}

#[test]
fn each_type_has_a_name_of_its_own() {
    let mut homes = HashMap::new();
    for (path, code) in sources() {
        let items = without_tests(&path, &code).lines().filter(|line| !line.starts_with(' '));
        for line in items {
            let mut words = line.split(|c: char| !c.is_alphanumeric());
            let kind = words.find(|word| ["struct", "enum", "trait", "type"].contains(word));
            if let Some(name) = kind.and(words.next()).filter(|name| !name.is_empty()) {
                assert_eq!(homes.insert(name.to_owned(), path.clone()), None, "{name} in {path:?}");
            }
        }
    }
}
