//! The protocol: what the editor has open, what it has been shown, and the answers to its requests.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use anyhow::Result;
use gen_lsp_types as lsp;
use gen_lsp_types::{Diagnostic, TextDocumentContentChangeEvent as Change, Uri};
use itertools::Itertools;
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use serde_json::{Value, from_value, json};

use super::actions;
use super::client::{self, Capabilities, path_of, uri_of};
use super::diagnostics::File;
use super::worker::{Job, Report, State, contain};
use super::workspace::Target;
use crate::report::printable::printable;
use crate::{input, source};

/// A request waits this long for the analysis of what was just typed. Editors gather the answers
/// of all their servers, so a longer wait would hold up the others'.
const LONGEST_WAIT: Duration = Duration::from_millis(500);
const HOVER: &str = "textDocument/hover";
const CODE_ACTION: &str = "textDocument/codeAction";
/// `TextDocumentSyncKind.Full`
const WHOLE_TEXT: u8 = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Starting,
    Running,
    ShutDown,
}

struct Buffer {
    uri: Uri,
    version: i32,
    text: Arc<str>,
}

pub(super) struct Session {
    phase: Phase,
    client: Capabilities,
    jobs: Sender<Job>,
    folders: BTreeSet<PathBuf>,
    buffers: BTreeMap<PathBuf, Buffer>,
    revision: u64,
    report: Report,
    published: BTreeMap<PathBuf, lsp::PublishDiagnosticsParams>,
    waiting: Vec<(Instant, Request)>,
}

impl Session {
    pub(super) fn new(jobs: Sender<Job>) -> Self {
        Self {
            phase: Phase::Starting,
            client: Capabilities::default(),
            jobs,
            folders: BTreeSet::new(),
            buffers: BTreeMap::new(),
            revision: 0,
            report: Report::default(),
            published: BTreeMap::new(),
            waiting: Vec::new(),
        }
    }

    /// The protocol asks for 1 if the editor leaves without `shutdown`.
    pub(super) fn exit_code(&self) -> ExitCode {
        u8::from(self.phase != Phase::ShutDown).into()
    }

    /// When `answer_waiting` is due.
    pub(super) fn deadline(&self) -> Option<Instant> {
        Some(self.waiting.first()?.0 + LONGEST_WAIT)
    }

    pub(super) fn receive(&mut self, message: Message) -> io::Result<ControlFlow<()>> {
        match message {
            Message::Request(request) => self.request(request)?,
            Message::Notification(it) if it.method == "exit" => return Ok(ControlFlow::Break(())),
            Message::Notification(notification) if self.phase == Phase::Running => {
                let method = printable(&notification.method);
                if let Err(error) = self.notification(notification) {
                    client::log(&format!("passed over `{method}`: {}", printable(error)))?;
                }
            }
            Message::Notification(_) | Message::Response(_) => {}
        }
        Ok(ControlFlow::Continue(()))
    }

    fn request(&mut self, request: Request) -> io::Result<()> {
        let (code, reason) = match (self.phase, request.method.as_str()) {
            (Phase::Starting, "initialize") => {
                return client::send(Response::new_ok(
                    request.id,
                    self.initialize(&request.params),
                ));
            }
            (Phase::Running, "shutdown") => {
                self.answer_waiting()?;
                self.phase = Phase::ShutDown;
                return client::send(Response::new_ok(request.id, ()));
            }
            (Phase::Running, HOVER | CODE_ACTION) => {
                self.waiting.push((Instant::now(), request));
                return match self.report.revision == self.revision {
                    true => self.answer_waiting(),
                    false => Ok(()),
                };
            }
            (Phase::Starting, _) => (ErrorCode::ServerNotInitialized, "send `initialize` first"),
            (Phase::Running, _) => (ErrorCode::MethodNotFound, "prefixlint has no such method"),
            (Phase::ShutDown, _) => (ErrorCode::InvalidRequest, "the server has shut down"),
        };
        refuse(request.id, code, reason)
    }

    fn initialize(&mut self, parameters: &Value) -> Value {
        self.phase = Phase::Running;
        self.client = Capabilities::of(&parameters["capabilities"]);
        let folders = parameters["workspaceFolders"]
            .as_array()
            .into_iter()
            .flatten();
        let folders = folders
            .map(|folder| &folder["uri"])
            .chain([&parameters["rootUri"]]);
        let mut folders = folders
            .filter_map(|uri| path_of(uri.as_str()?))
            .collect_vec();
        // `rootUri` is for servers that know no workspace folders.
        if folders.len() > 1 && parameters["rootUri"].is_string() {
            folders.pop();
        }
        self.folders = folders.into_iter().collect();
        json!({
            "serverInfo": {"name": "prefixlint", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {
                "textDocumentSync": {"openClose": true, "change": WHOLE_TEXT, "save": true},
                "hoverProvider": true,
                "codeActionProvider": {"codeActionKinds": [actions::QUICK_FIX, actions::FIX_ALL]},
                "workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}},
            },
        })
    }

    fn notification(&mut self, Notification { method, params }: Notification) -> Result<()> {
        match method.as_str() {
            "initialized" if self.client.watches_files => client::watch_all_files()?,
            "initialized" => {}
            "textDocument/didOpen" => {
                let opened = from_value::<lsp::DidOpenTextDocumentParams>(params)?.text_document;
                self.set_buffer(opened.uri, Some((opened.version, opened.text)))?;
                // It may have been made a moment ago.
                self.jobs.send(Job::Rescan)?;
            }
            "textDocument/didChange" => {
                let mut changed = from_value::<lsp::DidChangeTextDocumentParams>(params)?;
                let Some(Change::TextDocumentContentChangeWholeDocument(whole)) =
                    changed.content_changes.pop()
                else {
                    anyhow::bail!("the server asked for the whole text with each change");
                };
                let document = changed.text_document;
                let uri = document.text_document_identifier.uri;
                self.set_buffer(uri, Some((document.version, whole.text)))?;
            }
            "textDocument/didClose" => {
                let closed = from_value::<lsp::DidCloseTextDocumentParams>(params)?;
                self.set_buffer(closed.text_document.uri, None)?;
            }
            "workspace/didChangeWorkspaceFolders" => {
                let event = from_value::<lsp::DidChangeWorkspaceFoldersParams>(params)?.event;
                let path = |folder: &lsp::WorkspaceFolder| path_of(folder.uri.as_ref());
                let removed = event.removed.iter().filter_map(path).collect_vec();
                self.folders.retain(|folder| !removed.contains(folder));
                self.folders.extend(event.added.iter().filter_map(path));
            }
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => {
                return Ok(self.jobs.send(Job::Rescan)?);
            }
            _ => return Ok(()),
        }
        self.revision += 1;
        let texts = self
            .buffers
            .iter()
            .map(|(path, it)| (path.clone(), it.text.clone()));
        Ok(self.jobs.send(Job::Check(State {
            revision: self.revision,
            targets: self.targets(),
            buffers: texts.collect(),
        }))?)
    }

    fn set_buffer(&mut self, uri: Uri, content: Option<(i32, String)>) -> io::Result<()> {
        // Their positions are in the text as it was.
        self.answer_waiting()?;
        let Some(path) = path_of(uri.as_ref()) else {
            return Ok(());
        };
        match content {
            Some((version, text)) => {
                let text = text.into();
                self.buffers.insert(path, Buffer { uri, version, text })
            }
            None => self.buffers.remove(&path),
        };
        Ok(())
    }

    /// Each folder, and each open source file outside them that is not an installed package's.
    fn targets(&self) -> Vec<Target> {
        let is_alone = |path: &&PathBuf| {
            source::is_source(path)
                && !path.iter().any(input::is_foreign)
                && !self.folders.iter().any(|folder| path.starts_with(folder))
        };
        let files = self.buffers.keys().filter(is_alone).cloned();
        let folders = self.folders.iter().cloned().map(Target::Folder);
        folders.chain(files.map(Target::File)).collect()
    }

    /// Shows a report, unless the editor has moved on: then another is on its way.
    pub(super) fn accept(&mut self, report: Report) -> io::Result<()> {
        if report.revision != self.revision || self.phase != Phase::Running {
            return Ok(());
        }
        let problems = report.problems.iter().unique();
        for problem in problems.filter(|problem| !self.report.problems.contains(problem)) {
            client::show_error(&problem.lines().map(printable).join("\n"))?;
        }
        self.report = report;
        let paths = self.buffers.keys().chain(self.report.files.keys());
        for path in paths
            .chain(self.published.keys())
            .unique()
            .cloned()
            .collect_vec()
        {
            self.publish(path)?;
        }
        self.answer_waiting()
    }

    /// Sends a file's diagnostics if they, or the version that they are for, are new.
    fn publish(&mut self, path: PathBuf) -> io::Result<()> {
        let (buffer, before) = (self.buffers.get(&path), self.published.remove(&path));
        let spelled = buffer
            .map(|it| &it.uri)
            .or(before.as_ref().map(|it| &it.uri));
        let Some(uri) = spelled.cloned().or_else(|| uri_of(&path)) else {
            return Ok(());
        };
        let now = lsp::PublishDiagnosticsParams {
            uri,
            version: buffer.map(|buffer| buffer.version),
            diagnostics: self.diagnostics(&path),
        };
        let is_kept = buffer.is_some() || !now.diagnostics.is_empty();
        if before.as_ref().map_or(is_kept, |before| *before != now) {
            client::notify("textDocument/publishDiagnostics", &now)?;
        }
        self.published.extend(is_kept.then_some((path, now)));
        Ok(())
    }

    fn diagnostics(&self, path: &Path) -> Vec<Diagnostic> {
        let of_file = |file: &File| {
            let findings = file.findings.iter();
            let findings = findings.map(|it| it.diagnostic(self.client.shows_related));
            findings.chain(file.skips.iter().cloned()).collect()
        };
        self.report.files.get(path).map(of_file).unwrap_or_default()
    }

    /// Answers from the last report, and with nothing for a file that has changed since.
    pub(super) fn answer_waiting(&mut self) -> io::Result<()> {
        for (_, Request { id, method, params }) in std::mem::take(&mut self.waiting) {
            match contain(|| self.answer(&method, params)) {
                Ok(result) => client::send(Response::new_ok(id, result)),
                Err(error) if error.is::<serde_json::Error>() => {
                    refuse(id, ErrorCode::InvalidParams, error)
                }
                Err(error) => refuse(id, ErrorCode::InternalError, error),
            }?;
        }
        Ok(())
    }

    fn answer(&self, method: &str, parameters: Value) -> Result<Value> {
        Ok(if method == HOVER {
            let asked: lsp::TextDocumentPositionParams = from_value(parameters)?;
            let file = self.analysed(&asked.text_document.uri);
            json!(file.and_then(|(_, file)| actions::hover(file, asked.position, self.client)))
        } else {
            let asked: lsp::CodeActionParams = from_value(parameters)?;
            let file = self.analysed(&asked.text_document.uri);
            json!(file.map(|(path, file)| actions::code_actions(path, file, &asked, self.client)))
        })
    }

    /// What was found in a file, if that was in the text which the editor has now.
    fn analysed(&self, uri: &Uri) -> Option<(&PathBuf, &File)> {
        let path = path_of(uri.as_ref())?;
        let is_current =
            self.report.buffers.get(&path) == self.buffers.get(&path).map(|it| &it.text);
        self.report
            .files
            .get_key_value(&path)
            .filter(|_| is_current)
    }
}

fn refuse(id: RequestId, code: ErrorCode, reason: impl ToString) -> io::Result<()> {
    client::send(Response::new_err(id, code as i32, printable(reason)))
}
