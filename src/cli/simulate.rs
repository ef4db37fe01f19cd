//! `bt simulate`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use super::{TreeArgs, counted, installed_types, print, refuse, report};
use crate::base::{Diagnostic, Diagnostics, Source};
use crate::manifest::Manifest;
use crate::offline::{Scenario, Simulation, Trace};
use crate::run::ProgramFiles;
use crate::tree::Registry;

#[derive(clap::Args)]
pub(super) struct SimulateArgs {
    /// The tree file [default: the scenario's `tree`]
    #[arg(value_name = "TREE", required_unless_present = "scenario")]
    file: Option<PathBuf>,
    #[command(flatten)]
    tree: TreeArgs,
    /// What the leaves answer, what changes when, and what is expected (YAML or JSON)
    #[arg(long, value_name = "FILE")]
    scenario: Option<PathBuf>,
    /// How many ticks to run [default: the scenario's, or until the tree ends, at most 1000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    ticks: Option<u64>,
    /// Also show each goal, cancel, request and message that is sent
    #[arg(long)]
    sent: bool,
    /// Print one JSON record for each tick
    #[arg(long)]
    json: bool,
    /// Print only the last status
    #[arg(long)]
    quiet: bool,
}

impl SimulateArgs {
    pub fn run(self, registry: Registry) -> ExitCode {
        let mut found = Diagnostics::default();
        let loaded = self.load(registry, &mut found).filter(|_| !found.has_errors());
        report(&found);
        let Some(mut simulation) = loaded else { return ExitCode::FAILURE };
        let written = print(|out| self.show(&mut simulation, out));
        // The verdict must not depend on how much of the output was read.
        while (simulation.has_expectations_left() || simulation.has_rules()) && simulation.tick() {}
        if simulation.faults().is_empty() { written } else { refuse(simulation.faults().clone()) }
    }

    fn load(&self, registry: Registry, found: &mut Diagnostics) -> Option<Simulation> {
        let mut scenario = match &self.scenario {
            Some(file) => Scenario::read(&found.keep(Source::read(file))?, found)?,
            None => Scenario::default(),
        };
        scenario.ticks = self.ticks.or(scenario.ticks);
        if let Some(step) = scenario.first_step_past_the_end() {
            let warning = Diagnostic::warning("`--ticks` ends the run before this step");
            found.push(warning.at(&step.span));
        }
        let (simulation, _) = load(self.file.as_deref(), &self.tree, scenario, registry, found)?;
        Some(simulation)
    }

    fn show(&self, simulation: &mut Simulation, out: &mut dyn Write) -> io::Result<()> {
        if self.quiet {
            while simulation.tick() {}
            return match self.json {
                true => writeln!(out, "{}", simulation.record(self.sent)),
                false => writeln!(out, "{}", simulation.status()),
            };
        }
        if self.json {
            while simulation.tick() {
                writeln!(out, "{}", simulation.record(self.sent))?;
            }
            return Ok(());
        }
        let mut trace = Trace::begin(simulation, self.sent, out)?;
        while simulation.tick() {
            let changes = simulation.take_changes();
            trace.write_tick(simulation, &changes, out)?;
        }
        writeln!(out, "\n{}", summary(simulation))
    }
}

/// Loads the tree of `scenario`. What the command line gives comes before what the scenario names.
pub(super) fn load(
    file: Option<&Path>,
    args: &TreeArgs,
    scenario: Scenario,
    registry: Registry,
    found: &mut Diagnostics,
) -> Option<(Simulation, Arc<Manifest>)> {
    let node_files = if args.node_files.is_empty() { &scenario.nodes } else { &args.node_files };
    let manifest = Manifest::load(node_files, installed_types(), found);
    manifest.excuse_missing_packages();
    let mut options = args.options(false);
    options.dirs.extend_from_slice(&scenario.tree_dirs);
    options.tree_id = options.tree_id.or(scenario.tree_id.clone());
    let file = file.or(scenario.tree.as_deref());
    if file.is_none() && !manifest.needs_no_tree() {
        let error = Diagnostic::error("the scenario names no tree");
        found.push(error.with_help("add `tree: FILE`, and `nodes: [FILE]` for its manifests"));
        return None;
    }
    let main = found.keep(file.map(Source::read).transpose())?;
    let files = ProgramFiles { manifest: Arc::clone(&manifest), registry, options, main };
    Some((Simulation::load(files, scenario, found)?, manifest))
}

/// How a run has ended, in one line.
pub(super) fn summary(simulation: &Simulation) -> String {
    let ticks = counted(simulation.ticks() as usize, "tick");
    let mut line = format!("{} after {ticks}", simulation.status());
    if let Some(reason) = Trace::reason_for_status(simulation) {
        line += &format!(" ({reason})");
    }
    if simulation.expectations_met() > 0 && simulation.faults().is_empty() {
        line += &format!("; {} met", counted(simulation.expectations_met(), "expectation"));
    }
    line
}
