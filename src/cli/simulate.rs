//! `bt simulate`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use super::installed_types;
use super::{TreeArgs, counted, print, refuse, report};
use crate::base::{Diagnostic, Diagnostics, Source};
use crate::manifest::Manifest;
use crate::offline::{Scenario, Simulation, Trace};
use crate::tree::Registry;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The tree file
    #[arg(value_name = "TREE")]
    file: PathBuf,
    #[command(flatten)]
    tree: TreeArgs,
    /// What the leaves answer, what changes when, and what is expected (YAML or JSON)
    #[arg(long, value_name = "FILE")]
    scenario: Option<PathBuf>,
    /// How many ticks to run [default: the scenario's, or until the tree ends, at most 1000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    ticks: Option<u64>,
    /// Print one JSON record for each tick
    #[arg(long)]
    json: bool,
    /// Print only the last status
    #[arg(long)]
    quiet: bool,
}

impl Args {
    pub fn run(self, registry: Registry) -> ExitCode {
        let mut found = Diagnostics::default();
        let loaded = self.load(registry, &mut found).filter(|_| !found.has_errors());
        report(&found);
        let Some(mut simulation) = loaded else { return ExitCode::FAILURE };
        let written = print(|out| self.show(&mut simulation, out));
        // The verdict must not depend on how much of the output was read.
        while simulation.has_expectations_left() && simulation.tick() {}
        if simulation.faults().is_empty() { written } else { refuse(simulation.faults().clone()) }
    }

    fn load(&self, registry: Registry, found: &mut Diagnostics) -> Option<Simulation> {
        let manifest = Manifest::load(&self.tree.node_files, installed_types(), found);
        let mut scenario = match &self.scenario {
            Some(file) => Scenario::read(&found.keep(Source::read(file))?, found)?,
            None => Scenario::default(),
        };
        scenario.ticks = self.ticks.or(scenario.ticks);
        if let Some(step) = scenario.first_step_past_the_end() {
            let warning = Diagnostic::warning("`--ticks` ends the run before this step");
            found.push(warning.at(&step.span));
        }
        let source = found.keep(Source::read(&self.file))?;
        Simulation::load(&source, &manifest, registry, self.tree.options(false), scenario, found)
    }

    fn show(&self, simulation: &mut Simulation, out: &mut dyn Write) -> io::Result<()> {
        if self.quiet {
            while simulation.tick() {}
            return match self.json {
                true => writeln!(out, "{}", simulation.record()),
                false => writeln!(out, "{}", simulation.status()),
            };
        }
        if self.json {
            while simulation.tick() {
                writeln!(out, "{}", simulation.record())?;
            }
            return Ok(());
        }
        let mut trace = Trace::begin(simulation, out)?;
        while simulation.tick() {
            trace.write_tick(simulation, out)?;
        }
        let ticks = counted(simulation.tree().ticks() as usize, "tick");
        write!(out, "\n{} after {ticks}", simulation.status())?;
        if let Some(reason) = Trace::reason_for_status(simulation) {
            write!(out, " ({reason})")?;
        }
        match simulation.expectations_met() {
            0 => writeln!(out),
            _ if !simulation.faults().is_empty() => writeln!(out),
            met => writeln!(out, "; {} met", counted(met, "expectation")),
        }
    }
}
