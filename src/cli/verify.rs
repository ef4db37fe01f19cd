//! `bt verify`.

use std::io::{self, IsTerminal, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::{TreeArgs, counted, installed_types, print, refuse, report};
use crate::base::printable::printable;
use crate::base::{Diagnostic, Diagnostics, Source};
use crate::manifest::Manifest;
use crate::offline::verify::{
    Counterexample, RuleVerdict, SearchProgress, Verification, VerifyJob, quoted,
};
use crate::run::{OnFinish, Settings};
use crate::tree::Registry;

/// The version of what `--json` prints.
const JSON_VERSION: u32 = 1;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The tree file
    #[arg(value_name = "TREE")]
    file: PathBuf,
    #[command(flatten)]
    tree: TreeArgs,
    /// Write a scenario for each counterexample into this folder
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// The node's `tick_rate`
    #[arg(long, value_name = "HZ", default_value_t = Settings::default().tick_rate, value_parser = within(1e-3, 1e6))]
    tick_rate: f64,
    /// The node's `halt_timeout`. With 0, no goal waits for a cancelled one
    #[arg(long, value_name = "SECONDS", default_value_t = Settings::default().halt_timeout.as_secs_f64(), value_parser = within(0.0, 1e6))]
    halt_timeout: f64,
    /// When to stop searching
    #[arg(long, value_name = "SECONDS", default_value_t = 30.0, value_parser = within(1e-3, 1e7))]
    time_limit: f64,
    /// How much memory the states may take
    #[arg(long, value_name = "MB", default_value_t = 768, value_parser = clap::value_parser!(u32).range(1..))]
    memory_limit: u32,
    /// How many threads search [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Print the verdicts as one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("expected a number from {0} to {1}")]
struct OutOfRange(f64, f64);

fn within(least: f64, most: f64) -> impl Fn(&str) -> Result<f64, OutOfRange> + Clone {
    move |text| {
        text.parse()
            .ok()
            .filter(|number| (least..=most).contains(number))
            .ok_or(OutOfRange(least, most))
    }
}

/// The files of the counterexamples, in the order of the rules and of the findings.
struct ScenarioFiles {
    of_rules: Vec<Option<PathBuf>>,
    of_findings: Vec<Option<PathBuf>>,
}

impl Args {
    pub fn run(self, registry: Registry) -> ExitCode {
        let started = Instant::now();
        let mut found = Diagnostics::default();
        let job = self.job(registry, &mut found).filter(|_| !found.has_errors());
        let verification = job.and_then(|job| job.run(&mut found, &mut progress_line(started)));
        if io::stderr().is_terminal() {
            eprint!("\r\x1b[K");
        }
        report(&found);
        let Some(verification) = verification else { return ExitCode::FAILURE };
        let files = match self.write_scenarios(&verification) {
            Ok(files) => files,
            Err(error) => return refuse(error),
        };
        let written = print(|out| match self.json {
            true => writeln!(out, "{}", self.to_json(&verification, &files)),
            false => self.tell(&verification, &files, started.elapsed(), out),
        });
        if verification.is_clean() { written } else { ExitCode::FAILURE }
    }

    fn job(&self, registry: Registry, found: &mut Diagnostics) -> Option<VerifyJob> {
        let manifest = Manifest::load(&self.tree.node_files, installed_types(), found);
        manifest.excuse_missing_packages();
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        Some(VerifyJob {
            source: found.keep(Source::read(&self.file))?,
            manifest,
            registry,
            options: self.tree.options(false),
            settings: Settings {
                tick_rate: self.tick_rate,
                halt_timeout: Duration::from_secs_f64(self.halt_timeout),
                on_finish: OnFinish::Repeat,
                goal_gap: Duration::ZERO,
                ..Settings::default()
            },
            time_limit: Duration::from_secs_f64(self.time_limit),
            memory_limit: (self.memory_limit as usize) << 20,
            threads: self.threads.map_or_else(cores, usize::from),
        })
    }

    fn write_scenarios(&self, verification: &Verification) -> Result<ScenarioFiles, Diagnostic> {
        let mut taken = Vec::new();
        let mut write = |name: &str, example: Option<&Counterexample>| -> Result<_, Diagnostic> {
            let (Some(folder), Some(example)) = (&self.out, example) else { return Ok(None) };
            let is_safe = |letter: char| letter.is_alphanumeric() || "_-".contains(letter);
            let mut name: String = name
                .chars()
                .take(60)
                .map(|letter| if is_safe(letter) { letter } else { '_' })
                .collect();
            while taken.contains(&name.to_lowercase()) {
                name.push('_');
            }
            taken.push(name.to_lowercase());
            let file = folder.join(format!("{name}.scenario.yaml"));
            let written = std::fs::create_dir_all(folder)
                .and_then(|()| std::fs::write(&file, self.scenario(example)));
            written.map_err(|why| {
                Diagnostic::error(format!("cannot write {}: {why}", file.display()))
            })?;
            Ok(Some(file))
        };
        let rules = verification.rules.iter().map(|rule| {
            write(
                &rule.name,
                if let RuleVerdict::Broken(example) = &rule.verdict { Some(example) } else { None },
            )
        });
        let of_rules = rules.collect::<Result<_, _>>()?;
        let findings = verification.findings.iter().map(|finding| {
            let line = finding.diagnostic.span.as_ref().map_or(0, |span| span.line());
            write(&format!("error_at_line_{line}"), finding.counterexample.as_deref())
        });
        Ok(ScenarioFiles { of_rules, of_findings: findings.collect::<Result<_, _>>()? })
    }

    fn scenario(&self, example: &Counterexample) -> String {
        let location = |path: &PathBuf| {
            let is_named = path.starts_with("package:") || path.starts_with("~");
            let whole = std::path::absolute(path).ok().filter(|_| !is_named);
            quoted(&whole.as_deref().unwrap_or(path).to_string_lossy())
        };
        let list = |paths: &[PathBuf]| paths.iter().map(location).collect::<Vec<_>>().join(", ");
        let comments = std::iter::once(&example.diagnostic.message).chain(&example.story);
        let mut text: String =
            comments.map(|line| format!("# {}\n", printable(line).replace('\n', " "))).collect();
        text += &format!(
            "version: 1\ntree: {}\nnodes: [{}]\n",
            location(&self.file),
            list(&self.tree.node_files)
        );
        if let Some(id) = &self.tree.tree_id {
            text += &format!("tree_id: {}\n", quoted(id));
        }
        if !self.tree.dirs.is_empty() {
            text += &format!("tree_dirs: [{}]\n", list(&self.tree.dirs));
        }
        text + &example.scenario
    }

    fn assumptions(&self) -> [String; 4] {
        [
            format!("ticks come at least {} times a second, and a tree that ends starts again", self.tick_rate),
            format!(
                "servers answer in the end, accept or reject within `server_timeout`, and end a cancelled goal within {} s",
                self.halt_timeout
            ),
            "what comes from outside suits the fields and functions that it is put into".into(),
            "parameters keep their defaults, and nobody halts, pauses or reloads the tree or sets its keys".into(),
        ]
    }

    fn tell(
        &self,
        verification: &Verification,
        files: &ScenarioFiles,
        took: Duration,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let colour = io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        for (finding, file) in verification.findings.iter().zip(&files.of_findings) {
            writeln!(out, "{}\n", finding.diagnostic.render(colour))?;
            if let Some(example) = &finding.counterexample {
                tell_story(example, file.as_deref(), out)?;
            }
        }
        for (rule, file) in verification.rules.iter().zip(&files.of_rules) {
            if let RuleVerdict::Broken(example) = &rule.verdict {
                writeln!(out, "{}\n", example.diagnostic.render(colour))?;
                tell_story(example, file.as_deref(), out)?;
            }
        }
        for rule in &verification.rules {
            let (verdict, remark) = verdict_of(rule);
            let remark = remark.map(|remark| format!(", {remark}")).unwrap_or_default();
            writeln!(out, "{verdict:<8} {}", printable(&format!("{}{remark}", rule.name)))?;
        }
        if verification.rules.iter().any(|rule| matches!(rule.verdict, RuleVerdict::Proved)) {
            writeln!(out, "\nA proof assumes that\n  - {}\n", self.assumptions().join("\n  - "))?;
        }
        if !verification.proposals.is_empty() {
            let rules = printable(&verification.proposals.join("\u{a0}")).replace('\u{a0}', "\n  ");
            writeln!(
                out,
                "The tree's priorities imply these rules, for a manifest:\n\nrules:\n  {rules}\n"
            )?;
        }
        let states = counted(verification.states, "state");
        let extent = match &verification.shortfall {
            Some(shortfall) => format!("Searched {states}, and not all: {}", printable(shortfall)),
            None => format!("Searched all {states}"),
        };
        let findings = counted(verification.findings.len(), "finding");
        writeln!(
            out,
            "{extent}; {}, {findings}, {:.2} s",
            counted(verification.rules.len(), "rule"),
            took.as_secs_f64()
        )
    }

    fn to_json(&self, verification: &Verification, files: &ScenarioFiles) -> Json {
        let rules = verification.rules.iter().zip(&files.of_rules).map(|(rule, file)| {
            let (verdict, remark) = verdict_of(rule);
            let mut entry = json!({"name": rule.name, "verdict": verdict, "scenario": path_json(file), "remark": remark});
            if let RuleVerdict::Broken(example) = &rule.verdict {
                add_details(&mut entry, &example.diagnostic, Some(example));
            }
            entry
        });
        let findings =
            verification.findings.iter().zip(&files.of_findings).map(|(finding, file)| {
                let mut entry = json!({"kind": finding.kind, "scenario": path_json(file)});
                add_details(&mut entry, &finding.diagnostic, finding.counterexample.as_deref());
                entry
            });
        json!({
            "version": JSON_VERSION,
            "states": verification.states,
            "rules": rules.collect::<Vec<_>>(),
            "findings": findings.collect::<Vec<_>>(),
            "incomplete": verification.shortfall,
            "assumptions": self.assumptions(),
            "proposed": verification.proposals,
        })
    }
}

fn path_json(file: &Option<PathBuf>) -> Json {
    json!(file.as_deref().map(Path::to_string_lossy))
}

fn add_details(entry: &mut Json, diagnostic: &Diagnostic, example: Option<&Counterexample>) {
    let span = diagnostic.span.as_ref();
    entry["message"] = json!(diagnostic.message);
    entry["help"] = json!(diagnostic.help);
    entry["file"] = json!(span.map(|span| span.source().name()));
    entry["line"] = json!(span.map(|span| span.line()));
    if let Some(example) = example {
        entry["story"] = json!(example.story);
        entry["may_be_false"] = json!(example.is_scripted);
    }
}

fn verdict_of(rule: &crate::offline::verify::RuleReport) -> (&'static str, Option<String>) {
    match &rule.verdict {
        RuleVerdict::Proved => ("proved", rule.caveat.clone()),
        RuleVerdict::Broken(example) => {
            ("broken", example.is_scripted.then(|| "but the alarm may be false".into()))
        }
        RuleVerdict::Bounded(why) => ("bounded", Some(format!("since {why}"))),
    }
}

fn tell_story(
    example: &Counterexample,
    file: Option<&Path>,
    out: &mut dyn Write,
) -> io::Result<()> {
    for line in &example.story {
        writeln!(out, "  {}", printable(line))?;
    }
    if example.is_scripted {
        writeln!(
            out,
            "  No values were found that make the conditions answer so, and the alarm may be false."
        )?;
    }
    match file {
        Some(file) => writeln!(out, "  To see it: bt simulate --scenario {}\n", file.display()),
        None => writeln!(out, "  `--out FOLDER` writes this as a scenario.\n"),
    }
}

/// Tells how far the search has come: in one line on a terminal, and otherwise now and then.
fn progress_line(started: Instant) -> impl FnMut(SearchProgress) {
    let is_terminal = io::stderr().is_terminal();
    let pause = Duration::from_millis(if is_terminal { 250 } else { 5000 });
    let mut due = started + pause;
    move |SearchProgress { states, waiting, bytes }| {
        if Instant::now() >= due {
            due = Instant::now() + pause;
            let line = format!(
                "{states} states, {waiting} to go, {} MB, {} s",
                bytes >> 20,
                started.elapsed().as_secs()
            );
            _ = if is_terminal {
                write!(io::stderr(), "\r\x1b[K{line}")
            } else {
                writeln!(io::stderr(), "{line}")
            };
        }
    }
}
