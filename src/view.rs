//! Drawings of a tree, and viewers of a running one.

use std::process::ExitCode;

/// The commands of `bt` that draw or follow a tree.
#[derive(clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn run(self) -> ExitCode {
        match self {}
    }
}
