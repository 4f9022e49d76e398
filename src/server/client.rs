//! The editor: what it can do, how it spells paths, and sending to it.

use std::io;
use std::path::{Path, PathBuf};

use gen_lsp_types::Uri;
use lsp_server::{Message, Notification, Request};
use reqwest::Url;
use serde::Serialize;
use serde_json::{Value, json};

use crate::os::paths;

const ERROR: u8 = 1;
const LOG: u8 = 4;

/// Read one by one, so that no capability which is of no concern here can fail the handshake.
#[derive(Clone, Copy, Default)]
pub(super) struct Capabilities {
    pub shows_related: bool,
    pub shows_markdown: bool,
    pub watches_files: bool,
}

impl Capabilities {
    pub(super) fn of(declared: &Value) -> Self {
        let document = &declared["textDocument"];
        let formats = document["hover"]["contentFormat"].as_array();
        Self {
            shows_related: document["publishDiagnostics"]["relatedInformation"] == true,
            shows_markdown: formats.is_some_and(|formats| formats.contains(&json!("markdown"))),
            watches_files: declared["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"]
                == true,
        }
    }
}

/// `None` for what is no file, such as an untitled buffer or one side of a diff.
pub(super) fn path_of(uri: &str) -> Option<PathBuf> {
    let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?;
    Some(paths::tidy(&url.to_file_path().ok()?))
}

pub(super) fn uri_of(path: &Path) -> Option<Uri> {
    Some(Url::from_file_path(path).ok()?.as_str().into())
}

pub(super) fn send(message: impl Into<Message>) -> io::Result<()> {
    message.into().write(&mut io::stdout().lock())
}

pub(super) fn notify(method: &str, parameters: impl Serialize) -> io::Result<()> {
    send(Notification::new(method.to_owned(), parameters))
}

pub(super) fn show_error(message: &str) -> io::Result<()> {
    let message = format!("prefixlint: {message}");
    notify(
        "window/showMessage",
        json!({"type": ERROR, "message": message}),
    )
}

pub(super) fn log(message: &str) -> io::Result<()> {
    notify(
        "window/logMessage",
        json!({"type": LOG, "message": message}),
    )
}

/// A prompt may be in a file of any type.
pub(super) fn watch_all_files() -> io::Result<()> {
    let registration = json!({
        "id": "files",
        "method": "workspace/didChangeWatchedFiles",
        "registerOptions": {"watchers": [{"globPattern": "**/*"}]},
    });
    let parameters = json!({"registrations": [registration]});
    send(Request::new(
        1.into(),
        "client/registerCapability".to_owned(),
        parameters,
    ))
}
