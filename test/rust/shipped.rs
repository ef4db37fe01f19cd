//! The shipped files: that they agree with the code, and are found.

use std::fs;

use crate::support::{Folder, Output, ROOT, command};

#[test]
fn the_schema_is_current() {
    let printed = Folder::with(&[]).bt("schema").clean().stdout;
    let committed = include_str!("../../config/manifest.schema.json");
    assert!(printed == committed, "run `bt schema > config/manifest.schema.json`");
}

#[test]
fn every_manifest_names_the_schema() {
    let files = fs::read_dir(format!("{ROOT}/config")).unwrap().map(|entry| entry.unwrap().path());
    let texts = files.map(|file| fs::read_to_string(file).unwrap());
    let manifests: Vec<_> = texts.filter(|text| text.contains("\nversion: 1\n")).collect();
    assert!(!manifests.is_empty());
    for text in manifests {
        assert!(
            text.starts_with("# yaml-language-server: $schema=manifest.schema.json\n"),
            "{text}"
        );
    }
}

#[test]
fn the_ros_package_has_the_crates_version() {
    let version = concat!("<version>", env!("CARGO_PKG_VERSION"), "</version>");
    assert!(include_str!("../../package.xml").contains(version));
}

#[test]
fn a_path_may_start_at_the_home_folder() {
    let output = Output::of(command("/").env("HOME", ROOT).args(["show", "~/trees/recovery.xml"]));
    assert!(output.clean().stdout.contains("Navigate"));
}
