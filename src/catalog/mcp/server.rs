//! How to reach a server, and which of its tools the client offers.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use reqwest::Url;

use crate::catalog::Tool;
use crate::finding::Location;
use crate::os::http;
use crate::text::secrets;

pub(crate) enum Transport {
    Stdio {
        program: OsString,
        arguments: Vec<OsString>,
        environment: Vec<(String, String)>,
        folder: Option<PathBuf>,
    },
    Http {
        url: Url,
        headers: Vec<(String, String)>,
    },
}

pub(crate) struct Server {
    pub transport: Transport,
    /// Its name and place in a client config.
    pub entry: Option<(String, Location)>,
    pub deferred: bool,
    /// The client's filters on which tools the model is offered.
    pub enabled_tools: Option<Vec<String>>,
    pub disabled_tools: Vec<String>,
}

impl Server {
    pub(crate) fn new(transport: Transport) -> Self {
        Self {
            transport,
            entry: None,
            deferred: false,
            enabled_tools: None,
            disabled_tools: Vec::new(),
        }
    }

    /// A name that is safe to print: arguments, and a URL's path, can hold keys.
    pub(crate) fn label(&self) -> String {
        match (&self.entry, &self.transport) {
            (Some((name, _)), _) => name.clone(),
            (None, Transport::Http { url, .. }) => http::origin(url),
            (None, Transport::Stdio { program, .. }) => {
                let name = Path::new(program).file_name().unwrap_or(program);
                name.display().to_string()
            }
        }
    }

    pub(super) fn offers(&self, tool: &Tool) -> bool {
        let names_it = |names: &Vec<String>| names.iter().any(|name| name == tool.name());
        self.enabled_tools.as_ref().is_none_or(names_it) && !names_it(&self.disabled_tools)
    }

    /// Hides the values that the server was given, which it may repeat in a log or an error.
    pub(super) fn conceal(&self, text: &str) -> String {
        const SHORTEST_SECRET: usize = 8;
        let (Transport::Stdio {
            environment: given, ..
        }
        | Transport::Http { headers: given, .. }) = &self.transport;
        let parts = given.iter().flat_map(|(_, value)| value.split_whitespace());
        parts
            .filter(|part| part.len() >= SHORTEST_SECRET)
            .fold(text.to_owned(), |text, part| {
                text.replace(part, secrets::HIDDEN)
            })
    }
}

/// What a connection is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// The server's log is kept, to explain a failure.
    Listing,
    /// The server's log, and its notifications and requests, are passed on.
    Relaying,
}
