//! Drawings of a tree, and viewers of a running one.

mod label;
mod layout;
pub(crate) mod printable;
mod show;
pub(crate) mod structure;
mod svg;
#[cfg(test)]
mod tests;
mod text;
#[cfg(feature = "ros")]
mod watch;

use std::process::ExitCode;

use crate::Registry;

/// The commands of `bt` that draw or follow a tree.
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Draw a tree as text or SVG
    Show(show::Args),
    /// Follow a running executor, in the terminal or the browser
    #[cfg(feature = "ros")]
    Watch(watch::Args),
    /// Follow a running executor (needs a build with ROS)
    #[cfg(not(feature = "ros"))]
    Watch {
        #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
        ignored: Vec<String>,
    },
}

impl Command {
    pub(crate) fn run(self, registry: Registry) -> ExitCode {
        match self {
            Self::Show(args) => args.run(registry),
            #[cfg(feature = "ros")]
            Self::Watch(args) => args.run(),
            #[cfg(not(feature = "ros"))]
            Self::Watch { .. } => {
                eprintln!("error: `bt watch` needs ROS; build without `--no-default-features`");
                ExitCode::from(2)
            }
        }
    }
}
