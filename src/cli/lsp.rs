//! `bt lsp`: a language server for trees and manifests, on standard input and output.

mod cursor;
mod help;
mod project;
mod protocol;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::ExitCode;

use lsp_server::{Connection, ErrorCode, Message, Notification, ProtocolError, Request, Response};
use serde_json::{Value as Json, json};

use self::project::Project;
use self::protocol::{DocumentEvent, PositionRequest};
use super::{TreeArgs, refuse};
use crate::base::Diagnostic;
use crate::tree::Registry;

#[derive(clap::Args)]
pub(super) struct LspArgs {
    #[command(flatten)]
    tree: TreeArgs,
    /// Accepted because editors pass it. There is no other transport.
    #[arg(long, hide = true)]
    stdio: bool,
}

impl LspArgs {
    pub fn run(self, registry: Registry) -> ExitCode {
        let (connection, threads) = Connection::stdio();
        let project = Project::new(self.tree, registry);
        let served = LanguageServer { connection, project, marked: BTreeSet::new() }.serve();
        match served.map(|()| threads.join()) {
            Ok(Ok(())) => ExitCode::SUCCESS,
            Ok(Err(why)) => refuse(Diagnostic::error(format!("cannot talk to the editor: {why}"))),
            Err(why) => refuse(Diagnostic::error(format!("cannot talk to the editor: {why}"))),
        }
    }
}

struct LanguageServer {
    connection: Connection,
    project: Project,
    /// The files in which the editor shows diagnostics.
    marked: BTreeSet<PathBuf>,
}

impl LanguageServer {
    fn serve(mut self) -> Result<(), ProtocolError> {
        const WHOLE_TEXT: u8 = 1;
        self.connection.initialize(json!({
            "textDocumentSync": {"openClose": true, "change": WHOLE_TEXT, "save": true},
            "completionProvider": {"triggerCharacters": ["<", " ", "\"", "{"]},
            "definitionProvider": true,
            "hoverProvider": true,
        }))?;
        let mut has_changed = false;
        while let Ok(message) = self.connection.receiver.recv() {
            match message {
                Message::Request(request) if self.connection.handle_shutdown(&request)? => break,
                Message::Request(request) => self.send(self.answer(request)),
                Message::Notification(notification) => has_changed |= self.note(notification),
                Message::Response(_) => {}
            }
            // Keystrokes that came during a check share the next one.
            if has_changed && self.connection.receiver.is_empty() {
                has_changed = false;
                self.publish_diagnostics();
            }
        }
        Ok(())
    }

    /// Takes a notification in, and tells whether a file has changed.
    fn note(&mut self, notification: Notification) -> bool {
        let event = serde_json::from_value::<DocumentEvent>(notification.params).ok();
        let Some((path, text)) = event.and_then(DocumentEvent::into_file) else { return false };
        match (&*notification.method, text) {
            ("textDocument/didOpen" | "textDocument/didChange", Some(text)) => {
                self.project.open(path, text)
            }
            ("textDocument/didClose", _) => self.project.close(&path),
            _ => {}
        }
        true
    }

    fn answer(&self, request: Request) -> Response {
        let Request { id, method, params } = request;
        let help = match &*method {
            "textDocument/completion" => help::complete,
            "textDocument/definition" => help::define,
            "textDocument/hover" => help::describe,
            _ => return Response::new_err(id, ErrorCode::MethodNotFound as i32, method),
        };
        match serde_json::from_value::<PositionRequest>(params) {
            Ok(request) => {
                let answer = request.path().and_then(|path| {
                    let tree = self.project.open_tree(&path)?;
                    let cursor =
                        cursor::TagAtCursor::at(tree.text(), request.offset_in(tree.text()))?;
                    help(&cursor, &self.project.definitions(&path))
                });
                Response::new_ok(id, answer)
            }
            Err(why) => Response::new_err(id, ErrorCode::InvalidParams as i32, why.to_string()),
        }
    }

    fn publish_diagnostics(&mut self) {
        let cleared = self.marked.iter().map(PathBuf::as_path).chain(self.project.open_files());
        let mut by_file: BTreeMap<_, Vec<Json>> =
            cleared.map(|path| (path.to_owned(), Vec::new())).collect();
        for (path, diagnostic) in self.project.check() {
            let (listed, diagnostic) =
                (by_file.entry(path).or_default(), protocol::diagnostic(&diagnostic));
            // Trees can share a manifest or an include, and so its mistakes.
            if !listed.contains(&diagnostic) {
                listed.push(diagnostic);
            }
        }
        self.marked.clear();
        for (path, diagnostics) in by_file {
            let params = json!({"uri": protocol::uri(&path), "diagnostics": diagnostics});
            self.send(Notification::new("textDocument/publishDiagnostics".into(), params));
            if !diagnostics.is_empty() {
                self.marked.insert(path);
            }
        }
    }

    /// An editor that has gone also ends the input, and so the loop.
    fn send(&self, message: impl Into<Message>) {
        self.connection.sender.send(message.into()).ok();
    }
}
