//! `bt test`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use walkdir::WalkDir;

use super::{TreeArgs, counted, print, refuse, report, simulate};
use crate::base::printable::printable;
use crate::base::{Diagnostic, Diagnostics, Severity, Source, package};
use crate::offline::{Coverage, Scenario};
use crate::tree::Registry;
use crate::tree::xml::XmlWriter;

const SUFFIXES: [&str; 3] = [".scenario.yaml", ".scenario.yml", ".scenario.json"];

#[derive(clap::Args)]
pub(super) struct TestArgs {
    /// Scenario files, and folders to search for `*.scenario.yaml`
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    tree: TreeArgs,
    /// Write the results as JUnit XML, for CI
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Name the nodes and answers that no scenario has reached
    #[arg(long)]
    coverage: bool,
}

/// What became of one scenario.
struct TestResult {
    file: PathBuf,
    /// How the run ended. A scenario that could not be loaded has none.
    summary: Option<String>,
    found: Diagnostics,
    time: Duration,
}

impl TestArgs {
    pub fn run(self, registry: &Registry) -> ExitCode {
        let files = match self.scenario_files() {
            Ok(files) => files,
            Err(error) => return refuse(error),
        };
        let mut coverage = Coverage::default();
        let mut results = Vec::new();
        for file in files {
            let began = Instant::now();
            let mut found = Diagnostics::default();
            let summary = self.test(&file, registry, &mut coverage, &mut found);
            let result = TestResult { file, summary, found, time: began.elapsed() };
            print(|out| result.write(out));
            report(&result.found);
            results.push(result);
        }
        let failed = results.iter().filter(|result| result.found.has_errors()).count();
        let written = print(|out| {
            if self.coverage {
                write_coverage(&coverage, out)?;
            }
            let scenarios = counted(results.len(), "scenario");
            writeln!(out, "\nRan {scenarios}: {} passed, {failed} failed", results.len() - failed)
        });
        if let Some(file) = &self.junit
            && let Err(why) = fs::write(file, junit(&results))
        {
            return refuse(Diagnostic::error(format!("cannot write {}: {why}", file.display())));
        }
        if failed > 0 { ExitCode::FAILURE } else { written }
    }

    /// A path without any scenario is an error, so that a mistyped one cannot pass.
    fn scenario_files(&self) -> Result<Vec<PathBuf>, Diagnostic> {
        let mut files = indexmap::IndexMap::new();
        for path in &self.paths {
            let unreadable = |why: &dyn std::fmt::Display| {
                Diagnostic::error(format!("cannot read {}: {why}", path.display()))
            };
            let walk = WalkDir::new(package::resolve(path).map_err(|why| unreadable(&why))?);
            let visible = walk.sort_by_file_name().into_iter().filter_entry(|entry| {
                entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
            });
            let mut has_scenario = false;
            for entry in visible {
                let entry = entry.map_err(|why| unreadable(&why))?;
                let name = entry.file_name().to_string_lossy();
                let is_wanted =
                    entry.depth() == 0 || SUFFIXES.iter().any(|end| name.ends_with(end));
                if is_wanted && !entry.path().is_dir() {
                    let file = entry.path().strip_prefix("./").unwrap_or(entry.path());
                    files
                        .entry(file.canonicalize().unwrap_or(file.into()))
                        .or_insert(file.to_owned());
                    has_scenario = true;
                }
            }
            if !has_scenario {
                let error =
                    Diagnostic::error(format!("there is no scenario in {}", path.display()));
                return Err(error.with_help("name each one `NAME.scenario.yaml`"));
            }
        }
        Ok(files.into_values().collect())
    }

    fn test(
        &self,
        file: &Path,
        registry: &Registry,
        coverage: &mut Coverage,
        found: &mut Diagnostics,
    ) -> Option<String> {
        let scenario = Scenario::read(&found.keep(Source::read(file))?, found)?;
        let loaded = simulate::load(None, &self.tree, scenario, registry.clone(), found);
        let (mut simulation, manifest) = loaded.filter(|_| !found.has_errors())?;
        if !simulation.has_expectations_left() && !simulation.has_rules() {
            let warning =
                Diagnostic::warning("the scenario expects nothing, so only an error can fail it");
            found.push(warning.with_help("add `expect` to one of its `steps`"));
        }
        if !simulation.is_for_goals() {
            coverage.begin(simulation.tree(), &manifest);
        }
        while simulation.tick() {
            if simulation.has_new_tree() {
                coverage.begin(simulation.tree(), &manifest);
            }
            coverage.note(&simulation.take_changes());
        }
        found.extend(simulation.faults().iter().cloned());
        Some(simulate::summary(&simulation))
    }
}

impl TestResult {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let verdict = if self.found.has_errors() { "FAILED" } else { "ok" };
        let summary = self.summary.as_deref().unwrap_or("it cannot be loaded");
        writeln!(out, "{verdict:<6} {}: {summary}", printable(&self.file.to_string_lossy()))
    }
}

fn write_coverage(coverage: &Coverage, out: &mut dyn Write) -> io::Result<()> {
    let nodes = coverage.nodes().count();
    let reached = coverage.nodes().filter(|node| node.is_reached).count();
    let answers: usize = coverage.nodes().map(|node| node.answers).sum();
    let given = answers - coverage.nodes().map(|node| node.missing.len()).sum::<usize>();
    writeln!(out, "\nCoverage: {reached} of {nodes} nodes, {given} of {answers} answers")?;
    for node in coverage.nodes() {
        let missing: Vec<_> = node.missing.iter().map(|answer| answer.as_str()).collect();
        let gap = match missing[..] {
            _ if !node.is_reached => "was never reached".to_owned(),
            [] => continue,
            _ => format!("never answered {}", missing.join(" or ")),
        };
        let line =
            format!("{}:{}: {} {gap}", node.span.source().name(), node.span.line(), node.name);
        writeln!(out, "  {}", printable(&line))?;
    }
    Ok(())
}

/// A run that differs is a `failure`, and a scenario that cannot be loaded an `error`.
fn junit(results: &[TestResult]) -> Vec<u8> {
    let failed = || results.iter().filter(|result| result.found.has_errors());
    let errors = failed().filter(|result| result.summary.is_none()).count();
    let seconds = |time: Duration| format!("{:.3}", time.as_secs_f64());
    let mut xml = XmlWriter::document();
    for tag in ["testsuites", "testsuite"] {
        xml.open(tag)
            .attribute("name", "bt test")
            .attribute("tests", &results.len().to_string())
            .attribute("failures", &(failed().count() - errors).to_string())
            .attribute("errors", &errors.to_string())
            .attribute("time", &seconds(results.iter().map(|result| result.time).sum()));
    }
    for result in results {
        xml.open("testcase")
            .attribute("classname", "scenarios")
            .attribute("name", &result.file.to_string_lossy())
            .attribute("time", &seconds(result.time));
        let errors: Vec<_> =
            result.found.iter().filter(|found| found.severity == Severity::Error).collect();
        if let Some(first) = errors.first() {
            let rendered: Vec<_> = errors.iter().map(|error| error.render(false)).collect();
            let tag = if result.summary.is_some() { "failure" } else { "error" };
            xml.open(tag).attribute("message", &first.message).text(&rendered.join("\n\n")).close();
        }
        xml.close();
    }
    xml.finish()
}
