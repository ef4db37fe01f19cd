//! `bt show`: draws a file.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use super::{TreeArgs, print, refuse};
use crate::report::draw::{svg, text};
use crate::report::structure::Structure;
use crate::tree::Registry;

#[derive(clap::Args)]
pub(crate) struct ShowArgs {
    /// The XML file, as a path or a package:// URL
    #[arg(value_name = "TREE")]
    file: PathBuf,
    /// What to write to the standard output
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    options: TreeArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Indented lines
    Text,
    /// The diagram of `bt watch --web`
    Svg,
}

impl ShowArgs {
    pub(super) fn run(self, registry: Registry) -> ExitCode {
        match self.options.load_to_show(&self.file, registry) {
            Ok(trees) => {
                if trees.is_empty() {
                    eprintln!("note: `{}` has no tree to draw", self.file.display());
                }
                let trees: Vec<_> = trees.iter().map(|outline| Structure::of(outline)).collect();
                print(|mut out| self.format.write(&mut out, &trees))
            }
            Err(diagnostics) => refuse(diagnostics),
        }
    }
}

impl Format {
    fn write(self, out: &mut impl Write, trees: &[Structure]) -> io::Result<()> {
        match self {
            Self::Svg => write!(out, "{}", svg::SvgDocument(trees))?,
            Self::Text => {
                for (index, tree) in trees.iter().enumerate() {
                    if index > 0 {
                        writeln!(out)?;
                    }
                    text::write(out, tree)?;
                }
            }
        }
        Ok(())
    }
}
