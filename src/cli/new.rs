//! `bt new`: a package to start from, or the manifest entry for an installed type.

mod entry;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::{print, refuse};
use crate::base::Diagnostic;

/// Each file of a new package, in which [`PLACEHOLDER`] stands for the package's name.
const FILES: [(&str, &str); 7] = [
    ("package.xml", include_str!("new/package/package.xml.in")),
    ("CMakeLists.txt", include_str!("new/package/CMakeLists.txt.in")),
    ("README.md", include_str!("new/package/README.md.in")),
    ("config/nodes.yaml", include_str!("new/package/nodes.yaml")),
    ("trees/mission.xml", include_str!("new/package/mission.xml")),
    ("trees/mission.scenario.yaml", include_str!("new/package/mission.scenario.yaml")),
    ("launch/mission.launch.xml", include_str!("new/package/mission.launch.xml")),
];
const PLACEHOLDER: &str = "@NAME@";

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub(super) struct NewArgs {
    /// The folder to write the package into, whose name it takes
    #[arg(value_name = "FOLDER")]
    folder: Option<PathBuf>,
    /// Print the manifest entry for an installed type, and the name of its server or topic
    #[arg(long, num_args = 2, value_names = ["TYPE", "SERVER"])]
    from: Vec<String>,
}

impl NewArgs {
    pub fn run(self) -> ExitCode {
        let text = match &self.from[..] {
            [type_name, server] => entry::write(type_name, server.trim()),
            _ => write_package(&self.folder.unwrap_or_default()),
        };
        text.map_or_else(refuse, |text| print(|out| out.write_all(text.as_bytes())))
    }
}

/// Gives what to tell the user.
fn write_package(folder: &Path) -> Result<String, Diagnostic> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_allowed = |letter: char| matches!(letter, 'a'..='z' | '0'..='9' | '_');
    if !name.starts_with(|letter: char| letter.is_ascii_lowercase())
        || !name.chars().all(is_allowed)
    {
        return Err(Diagnostic::error(format!("`{name}` is not the name of a ROS package"))
            .with_help("use small letters, digits and `_`, and start with a letter"));
    }
    if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Diagnostic::error(format!("{} exists, and is not empty", folder.display())));
    }
    write_files(folder, &name)
        .map_err(|why| Diagnostic::error(format!("cannot write {}: {why}", folder.display())))?;
    Ok(format!("Wrote the package {name}. Its README.md says how to test, prove and launch it.\n"))
}

fn write_files(folder: &Path, name: &str) -> io::Result<()> {
    for (file, text) in FILES {
        let path = folder.join(file);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, text.replace(PLACEHOLDER, name))?;
    }
    Ok(())
}
