//! `bt show`: draws a file.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use super::structure::Structure;
use super::{svg, text};
use crate::cli::{TreeArgs, report};

#[derive(clap::Args)]
pub(crate) struct Args {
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

impl Args {
    pub(super) fn run(self) -> ExitCode {
        let trees: Vec<_> = match self.options.load_to_show(&self.file) {
            Ok(trees) if trees.is_empty() => {
                eprintln!("error: {} has no tree to draw", self.file.display());
                return ExitCode::FAILURE;
            }
            Ok(trees) => trees.iter().map(|tree| Structure::of(tree.outline())).collect(),
            Err(diagnostics) => {
                report(&diagnostics);
                return ExitCode::FAILURE;
            }
        };
        match self.format.write(&mut BufWriter::new(io::stdout().lock()), &trees) {
            Err(why) if why.kind() != io::ErrorKind::BrokenPipe => {
                eprintln!("error: cannot write the drawing: {why}");
                ExitCode::FAILURE
            }
            _ => ExitCode::SUCCESS,
        }
    }
}

impl Format {
    fn write(self, out: &mut impl Write, trees: &[Structure]) -> io::Result<()> {
        match self {
            Self::Svg => write!(out, "{}", svg::Document(trees))?,
            Self::Text => {
                for (index, tree) in trees.iter().enumerate() {
                    if index > 0 {
                        writeln!(out)?;
                    }
                    text::write(out, tree)?;
                }
            }
        }
        out.flush()
    }
}
