//! `bt model`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use super::{print, refuse, report};
use crate::base::Diagnostics;
use crate::manifest::Manifest;
use crate::tree::xml::escape;
use crate::tree::{Direction, LoadOptions, NodeModel, Port, Registry};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A manifest that defines nodes (repeatable)
    #[arg(long = "nodes", value_name = "FILE")]
    node_files: Vec<PathBuf>,
}

impl Args {
    pub fn run(self, mut registry: Registry) -> ExitCode {
        let mut found = Diagnostics::default();
        let manifest = Manifest::load(&self.node_files, None, &mut found);
        if found.has_errors() {
            return refuse(found);
        }
        report(&found);
        manifest.bind(&mut registry, &mut LoadOptions::default());
        print(|out| {
            writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>")?;
            writeln!(out, "<root BTCPP_format=\"4\">\n  <TreeNodesModel>")?;
            // Groot2 has the nodes of BehaviorTree.CPP already.
            let is_new = |id: &str| !Registry::is_reserved(id) || id == "FallbackWithMemory";
            for model in registry.models().filter(|model| is_new(&model.id)) {
                write_model(model, out)?;
            }
            writeln!(out, "  </TreeNodesModel>\n</root>")
        })
    }
}

fn write_model(model: &NodeModel, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "    <{} ID=\"{}\">", model.kind, escape(&model.id))?;
    model.ports.iter().try_for_each(|port| write_port(port, out))?;
    if !model.description.is_empty() {
        let field = format!("<Metadata description=\"{}\"/>", escape(&model.description));
        writeln!(out, "      <MetadataFields>{field}</MetadataFields>")?;
    }
    writeln!(out, "    </{}>", model.kind)
}

fn write_port(port: &Port, out: &mut dyn Write) -> io::Result<()> {
    let tag = match port.direction {
        Direction::Input => "input_port",
        Direction::Output => "output_port",
    };
    write!(out, "      <{tag} name=\"{}\"", escape(&port.name))?;
    // Groot2 copies a default into the tree as text, which a list or a map does not survive.
    if let Some(default) = port.default.as_ref().and_then(|it| it.shallow().to_scalar()) {
        write!(out, " default=\"{}\"", escape(&default.to_string()))?;
    }
    match port.description.as_str() {
        "" => writeln!(out, "/>"),
        description => writeln!(out, ">{}</{tag}>", escape(description)),
    }
}
