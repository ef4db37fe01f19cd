//! The files that the editor has open, and the manifests that belong to each tree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{self, Component, Path, PathBuf};
use std::sync::Arc;

use crate::base::{Diagnostic, Diagnostics, Source, package};
use crate::cli::{TreeArgs, check, installed_types};
use crate::manifest::{self, Binding, Manifest};
use crate::offline::Scenario;
use crate::tree::{LoadOptions, Registry};

const SCENARIO_SUFFIX: &str = ".scenario.yaml";

pub(super) struct Project {
    arguments: TreeArgs,
    registry: Registry,
    /// As they are in the editor, saved or not.
    open: BTreeMap<PathBuf, Result<Arc<Source>, Diagnostic>>,
}

/// The nodes and keys that a tree can use.
pub(super) struct Vocabulary {
    pub manifest: Arc<Manifest>,
    pub registry: Registry,
    pub options: LoadOptions,
    binding: Binding,
    found: Diagnostics,
}

impl Project {
    pub fn new(arguments: TreeArgs, registry: Registry) -> Self {
        Self { arguments, registry, open: BTreeMap::new() }
    }

    pub fn open(&mut self, path: PathBuf, text: String) {
        self.open.insert(path.clone(), Source::unsaved(path, text));
    }

    pub fn close(&mut self, path: &Path) {
        self.open.remove(path);
    }

    pub fn open_files(&self) -> impl Iterator<Item = &Path> {
        self.open.keys().map(PathBuf::as_path)
    }

    pub fn open_tree(&self, path: &Path) -> Option<&Arc<Source>> {
        self.open.get(path)?.as_ref().ok().filter(|source| is_tree(source))
    }

    pub fn definitions(&self, tree: &Path) -> Vocabulary {
        self.definitions_in(&self.manifests_of(tree))
    }

    /// Checks the open trees and manifests, each finding with its file. An entry is checked in
    /// full only where it is used, so a manifest brings the trees that belong to it.
    pub fn check(&self) -> Vec<(PathBuf, Diagnostic)> {
        let mut findings = Vec::new();
        let mut report = |path: &Path, found: Diagnostics| {
            for diagnostic in found {
                let own = diagnostic.span.as_ref().and_then(|span| span.source().path());
                findings.push((absolute(own.unwrap_or(path)), diagnostic));
            }
        };
        let mut trees = BTreeSet::new();
        for (path, source) in &self.open {
            match source {
                Err(refusal) => report(path, refusal.clone().into()),
                Ok(source) if is_manifest(source) => {
                    report(path, self.definitions_in(std::slice::from_ref(path)).found);
                    let nearby = files_near(path, "trees").filter(|file| has_suffix(file, ".xml"));
                    trees.extend(nearby.filter(|tree| self.manifests_of(tree).contains(path)));
                }
                Ok(_) => _ = trees.insert(path.clone()),
            }
        }
        for path in trees {
            let Some(tree) = self.read(&path).ok().filter(|source| is_tree(source)) else {
                continue;
            };
            let known = self.definitions(&path);
            report(&path, check::check(&tree, &known.registry, &known.options, &known.binding));
            report(&path, known.found);
        }
        findings
    }

    fn read(&self, path: &Path) -> Result<Arc<Source>, Diagnostic> {
        self.open.get(path).cloned().unwrap_or_else(|| Source::read(path))
    }

    fn definitions_in(&self, files: &[PathBuf]) -> Vocabulary {
        let mut found = Diagnostics::default();
        let mut registry = self.registry.clone();
        let mut options = self.arguments.options(false);
        let sources = files.iter().map(|file| self.read(file));
        let manifest = Manifest::from_sources(sources, installed_types(), &mut found);
        let binding = manifest.bind(&mut registry, &mut options);
        Vocabulary { manifest, registry, options, binding, found }
    }

    /// Those of `--nodes`, or else of a scenario for the tree, or else all that are near it.
    fn manifests_of(&self, tree: &Path) -> Vec<PathBuf> {
        let of_scenario = |file: PathBuf| {
            let scenario = Scenario::read(&self.read(&file).ok()?, &mut Diagnostics::default())?;
            let is_for_tree = scenario.tree.is_some_and(|own| absolute(&own) == tree);
            is_for_tree.then_some(scenario.nodes)
        };
        let named = Some(self.arguments.node_files.clone()).filter(|files| !files.is_empty());
        let mut scenarios =
            files_near(tree, "test").filter(|file| has_suffix(file, SCENARIO_SUFFIX));
        match named.or_else(|| scenarios.find_map(of_scenario)) {
            Some(files) => files.iter().map(|file| absolute(file)).collect(),
            None => files_near(tree, "config")
                .filter(|file| has_suffix(file, ".yaml") || has_suffix(file, ".yml"))
                .filter(|file| self.read(file).is_ok_and(|source| is_manifest(&source)))
                .collect(),
        }
    }
}

/// The path as an editor has it: from the root, without `..`, and with its links as they are.
pub(super) fn absolute(location: &Path) -> PathBuf {
    let path = package::resolve(location).ok().and_then(|path| path::absolute(path).ok());
    let mut plain = PathBuf::new();
    for part in path.as_deref().unwrap_or(location).components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            part => plain.push(part),
        }
    }
    plain
}

/// The files in the folder of `file`, and in that folder's `sibling`, in the order of their paths.
fn files_near(file: &Path, sibling: &str) -> impl Iterator<Item = PathBuf> {
    let own = file.parent().unwrap_or(file);
    let folders = [own.to_owned(), own.with_file_name(sibling)];
    let entries = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    entries.map(|entry| entry.path()).collect::<BTreeSet<_>>().into_iter()
}

fn has_suffix(file: &Path, suffix: &str) -> bool {
    file.to_string_lossy().ends_with(suffix)
}

/// These two go by the text, since a file that is being typed need not parse.
fn is_tree(source: &Source) -> bool {
    source.name().ends_with(".xml")
        && ["<root", "<BehaviorTree"].iter().any(|tag| source.text().contains(tag))
}

fn is_manifest(source: &Source) -> bool {
    let sections = &manifest::schema()["properties"];
    let mut keys = source.text().lines().filter_map(|line| Some(line.split_once(':')?.0));
    !source.name().ends_with(".xml")
        && !source.name().ends_with(SCENARIO_SUFFIX)
        && !keys.clone().any(|key| key == "steps")
        && keys.any(|key| key != "version" && sections.get(key).is_some())
}
