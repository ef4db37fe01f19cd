//! `bt check`.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::installed_types;
use super::{TreeArgs, counted, print, report};
use crate::base::{Diagnostic, Diagnostics, Severity, Source, Span};
use crate::manifest::{Binding, Manifest};
use crate::run::ProgramFiles;
use crate::tree::load::Survey;
use crate::tree::{LoadOptions, Registry, Tree};

/// The version of what `--json` prints.
const JSON_VERSION: u32 = 1;

#[derive(clap::Args)]
pub(super) struct CheckArgs {
    /// The tree files. A manifest whose goals name their trees needs none
    #[arg(value_name = "TREE", required_unless_present = "node_files")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    tree: TreeArgs,
    /// Accept node types, subtrees and packages that are defined elsewhere
    #[arg(long)]
    allow_unknown: bool,
    /// Treat warnings as errors
    #[arg(long)]
    deny_warnings: bool,
    /// Print the findings as one JSON object, for editors
    #[arg(long)]
    json: bool,
}

impl CheckArgs {
    pub fn run(self, registry: &Registry) -> ExitCode {
        let (mut registry, mut options) = (registry.clone(), self.tree.options(self.allow_unknown));
        let (describe, mut found) = (installed_types(), Diagnostics::default());
        let manifest = Manifest::load(&self.tree.node_files, describe, &mut found);
        if manifest.needs_no_tree() {
            found.extend(self.check_served_trees(&manifest, &registry, &options));
        } else if self.files.is_empty() {
            let error = Diagnostic::error("no tree is given, and no entry of `serve` has a `tree`");
            found.push(error.with_help("a manifest's entries are checked as a tree uses them"));
        }
        let binding = manifest.bind(&mut registry, &mut options);
        let checked = self.files.iter().flat_map(|file| {
            Source::read(file).map_or_else(Diagnostics::from, |source| {
                check(&source, &registry, &options, &binding)
            })
        });
        // Files can share a manifest or an include, and so its mistakes.
        let mut said = HashSet::new();
        let all = found.sorted().into_iter().chain(checked);
        let mut all: Vec<_> =
            all.filter(|diagnostic| said.insert(diagnostic.to_string())).collect();
        if self.deny_warnings {
            all.iter_mut().for_each(|diagnostic| diagnostic.severity = Severity::Error);
        }
        let types_checked = describe.is_some();
        let written = print(|out| match self.json {
            true => writeln!(out, "{}", to_json(&all, types_checked)),
            false => self.summarize(&all, types_checked, out),
        });
        if all.iter().any(|it| it.severity == Severity::Error) {
            ExitCode::FAILURE
        } else {
            written
        }
    }

    /// Loads what a node would at its start. An ID may be one of any of the files.
    fn check_served_trees(
        &self,
        manifest: &Arc<Manifest>,
        registry: &Registry,
        options: &LoadOptions,
    ) -> Diagnostics {
        let attempt = |main| {
            let manifest = Arc::clone(manifest);
            let files = ProgramFiles {
                manifest,
                registry: registry.clone(),
                options: options.clone(),
                main,
            };
            let mut found = Diagnostics::default();
            let program = files.load_main(|_, _, _| {}, &mut found);
            for tree in program.map(|mut program| program.usual_trees(&[])).unwrap_or_default() {
                files.load_for_goals(&tree, |_, _, _| {}, &mut found);
            }
            found
        };
        let sources = self.files.iter().filter_map(|file| Source::read(file).ok());
        let attempts = sources.map(|source| attempt(Some(source)));
        attempts.min_by_key(Diagnostics::has_errors).unwrap_or_else(|| attempt(None))
    }

    fn summarize(
        &self,
        found: &[Diagnostic],
        types_checked: bool,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        report(found);
        if !types_checked && !self.tree.node_files.is_empty() {
            let why =
                if cfg!(feature = "ros") { "ROS is not sourced" } else { "built without ROS" };
            writeln!(out, "note: interface types and their fields were not checked ({why})")?;
        }
        let errors = found.iter().filter(|it| it.severity == Severity::Error).count();
        let warnings = found.len() - errors;
        let files = match self.files.len() {
            0 => counted(self.tree.node_files.len(), "manifest"),
            trees => counted(trees, "file"),
        };
        match (errors, warnings) {
            (0, 0) => writeln!(out, "Checked {files}: no problems"),
            (0, _) => writeln!(out, "Checked {files}: {}", counted(warnings, "warning")),
            (_, 0) => writeln!(out, "Checked {files}: {}", counted(errors, "error")),
            _ => {
                let (errors, warnings) = (counted(errors, "error"), counted(warnings, "warning"));
                writeln!(out, "Checked {files}: {errors}, {warnings}")
            }
        }
    }
}

/// Checks every tree of a file.
pub(super) fn check(
    source: &Arc<Source>,
    registry: &Registry,
    options: &LoadOptions,
    binding: &Binding,
) -> Diagnostics {
    let finish = |tree: Option<&Tree>, found: &mut Diagnostics| _ = binding.finish(tree, found);
    Survey::of(source, registry, options, finish).diagnostics
}

fn to_json(found: &[Diagnostic], types_checked: bool) -> Json {
    let diagnostics = found.iter().map(|Diagnostic { severity, message, span, help, .. }| {
        let (span, end) = (span.as_ref(), span.as_ref().map(end_of));
        json!({
            "severity": severity,
            "message": message,
            "help": help,
            "file": span.map(|span| span.source().name()),
            "line": span.map(Span::line),
            "column": span.map(Span::column),
            "end_line": end.as_ref().map(Span::line),
            "end_column": end.as_ref().map(Span::column),
        })
    });
    let diagnostics: Vec<_> = diagnostics.collect();
    json!({"version": JSON_VERSION, "types_checked": types_checked, "diagnostics": diagnostics})
}

fn end_of(span: &Span) -> Span {
    Span::new(span.source(), span.bytes().end..span.bytes().end)
}
