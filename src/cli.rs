//! The tool `bt`.

mod check;
mod lsp;
mod model;
mod new;
mod page;
mod replay;
mod show;
mod simulate;
mod test;
mod verify;
#[cfg(feature = "ros")]
mod watch;
mod why;

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, Parser};

#[cfg(not(feature = "ros"))]
use self::without_ros::{installed_defaults, installed_types};
use crate::base::{Diagnostic, Diagnostics, Source};
use crate::manifest::{self, Manifest};
#[cfg(feature = "ros")]
use crate::ros::{installed_defaults, installed_types};
use crate::tree::load::Survey;
use crate::tree::{LoadOptions, Outline, Registry};

/// Check, simulate, draw and follow behavior trees
#[derive(Parser)]
#[command(name = "bt", version)]
#[command(after_help = "Exit codes: 0 fine, 1 the input is at fault, 2 wrong usage.")]
enum ToolCommand {
    /// Report every error and warning in trees, without running them
    Check(check::CheckArgs),
    /// Run a tree and its manifests against model servers, in virtual time
    Simulate(simulate::SimulateArgs),
    /// Run every scenario, with JUnit results and coverage
    Test(test::TestArgs),
    /// Prove the manifests' rules for every order of events, or show how they break
    Verify(verify::Args),
    /// Tell from the flight record what the robot was doing at some time, and why
    Why(why::WhyArgs),
    /// Run a flight record again, with its own files or with changed ones, or a tree over a bag
    Replay(replay::ReplayArgs),
    /// Draw a tree as text or SVG
    Show(show::ShowArgs),
    /// Follow a running executor, in the terminal or the browser
    #[cfg(feature = "ros")]
    Watch(watch::WatchArgs),
    /// Follow a running executor (needs a build with ROS)
    #[cfg(not(feature = "ros"))]
    Watch {
        #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
        ignored: Vec<String>,
    },
    /// Write a package to start from, or print the manifest entry for an installed type
    New(new::NewArgs),
    /// Serve an editor through the Language Server Protocol
    Lsp(lsp::LspArgs),
    /// Print the TreeNodesModel that Groot2 needs for the manifests' nodes
    Model(model::ModelArgs),
    /// Print the JSON Schema of manifests, for editors
    Schema,
    /// Print the completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Runs `bt` with the arguments of this process, on the node types of `registry`.
pub fn run(registry: Registry) -> ExitCode {
    match ToolCommand::parse() {
        ToolCommand::Check(args) => args.run(&registry),
        ToolCommand::Simulate(args) => args.run(registry),
        ToolCommand::Test(args) => args.run(&registry),
        ToolCommand::Verify(args) => args.run(registry),
        ToolCommand::Why(args) => args.run(registry),
        ToolCommand::Replay(args) => args.run(registry),
        ToolCommand::Show(args) => args.run(registry),
        #[cfg(feature = "ros")]
        ToolCommand::Watch(args) => args.run(registry),
        #[cfg(not(feature = "ros"))]
        ToolCommand::Watch { .. } => {
            eprintln!("error: `bt watch` needs ROS; build without `--no-default-features`");
            ExitCode::from(2)
        }
        ToolCommand::New(args) => args.run(),
        ToolCommand::Lsp(args) => args.run(registry),
        ToolCommand::Model(args) => args.run(registry),
        ToolCommand::Schema => print(|out| writeln!(out, "{:#}", manifest::schema())),
        ToolCommand::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut ToolCommand::command(), "bt", &mut script);
            print(|out| out.write_all(&script))
        }
    }
}

impl LoadOptions {
    /// Has [`Tree::load`](crate::tree::Tree::load) know the nodes and keys of these manifests, and gives their warnings.
    ///
    /// The tree's owner writes each topic's message to its root key. Conditions, subscribers,
    /// `max_age` and `each_run` then work, but to tick a node that sends something is an error.
    pub fn read_manifests(&mut self, files: &[PathBuf]) -> Result<Diagnostics, Diagnostics> {
        let mut found = Diagnostics::default();
        let manifest = Manifest::load(files, installed_types(), &mut found);
        if found.has_errors() {
            return Err(found);
        }
        manifest.serve_loads(self);
        Ok(found)
    }
}

/// The options of every command that reads a tree.
#[derive(clap::Args, Default)]
pub(crate) struct TreeArgs {
    /// A manifest that defines nodes (repeatable)
    #[arg(long = "nodes", value_name = "FILE")]
    node_files: Vec<PathBuf>,
    /// A folder whose trees can be used as subtrees (repeatable)
    #[arg(long = "dir", value_name = "FOLDER")]
    dirs: Vec<PathBuf>,
    /// The tree to use, where a file has several
    #[arg(long = "tree", value_name = "ID")]
    tree_id: Option<String>,
}

impl TreeArgs {
    fn options(&self, allow_unknown: bool) -> LoadOptions {
        let (dirs, tree_id) = (self.dirs.clone(), self.tree_id.clone());
        LoadOptions { dirs, tree_id, allow_unknown, ..LoadOptions::default() }
    }

    /// Loads the chosen or main tree, or else each that no other calls. Nodes may be unknown.
    pub fn load_to_show(
        &self,
        path: &Path,
        mut registry: Registry,
    ) -> Result<Vec<Arc<Outline>>, Diagnostics> {
        let (mut options, mut found) = (self.options(true), Diagnostics::default());
        Manifest::load(&self.node_files, None, &mut found).bind(&mut registry, &mut options);
        let mut survey = Survey::of(&Source::read(path)?, &registry, &options, |_, _| {});
        found.extend(survey.diagnostics);
        if found.has_errors() {
            return Err(found);
        }
        if survey.has_main {
            survey.outlines.truncate(1);
        }
        Ok(survey.outlines)
    }
}

/// What a build without ROS knows of installed types.
#[cfg(not(feature = "ros"))]
mod without_ros {
    use crate::base::Value;
    use crate::base::interface::{Describe, Part, TypeName};

    pub fn installed_types() -> Option<Describe> {
        None
    }

    pub fn installed_defaults(_: &TypeName, _: Part) -> Value {
        Value::Empty
    }
}

/// Prints each diagnostic with its source line to standard error.
fn report(diagnostics: &[Diagnostic]) {
    let mut stderr = io::stderr().lock();
    let colour = stderr.is_terminal() && std::env::var_os("NO_COLOR").is_none();
    for diagnostic in diagnostics {
        _ = writeln!(stderr, "{}\n", diagnostic.render(colour));
    }
}

pub(crate) fn refuse(diagnostics: impl Into<Diagnostics>) -> ExitCode {
    report(&diagnostics.into());
    ExitCode::FAILURE
}

/// Writes to standard output. A reader that stops early, as `head` does, is no fault.
pub(crate) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> ExitCode {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(why) if why.kind() != io::ErrorKind::BrokenPipe => {
            refuse(Diagnostic::error(format!("cannot write the output: {why}")))
        }
        _ => ExitCode::SUCCESS,
    }
}

/// `1 error`, `2 errors`.
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
