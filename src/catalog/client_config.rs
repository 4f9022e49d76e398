//! The files in which MCP clients list their servers. Their values may be secrets, so no error
//! here repeats one.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;

use super::mcp::{Server, Transport};
use super::table::{Client, TABLE};
use crate::finding::Location;
use crate::os::http;

/// The keys under which clients keep their servers.
pub(crate) const SERVER_KEYS: [&str; 3] = ["mcpServers", "mcp_servers", "servers"];
const URL_KEYS: [&str; 3] = ["url", "serverUrl", "httpUrl"];
const HEADER_KEYS: [&str; 2] = ["headers", "http_headers"];

pub(crate) struct ClientConfig {
    pub path: PathBuf,
    pub client: Option<&'static Client>,
    pub entries: Vec<Entry>,
    text: String,
}

/// One server, as written.
pub(crate) struct Entry {
    pub name: String,
    pub fields: Value,
    /// The project that it is limited to, in a config that holds several.
    project: Option<PathBuf>,
    offset: usize,
}

/// JSON with or without comments, or TOML if the file's name says so.
pub(crate) fn read_document(path: &Path, text: &str) -> Result<Value> {
    if path.extension().is_some_and(|kind| kind == "toml") {
        return toml::from_str(text).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start);
            let line = Location::at_offset(path, text, start).line;
            anyhow!("it is not valid TOML: line {line}: {}", error.message())
        });
    }
    crate::text::json_with_comments(text).map_err(|error| anyhow!("it is not valid JSON: {error}"))
}

/// Each table of servers, with the project that it is limited to.
fn server_tables(document: &Value) -> impl Iterator<Item = (Option<&String>, &Value)> {
    let projects = document["projects"].as_object().into_iter().flatten();
    let projects = projects.map(|(folder, project)| (Some(folder), project));
    let scopes = [(None, document), (None, &document["mcp"])].into_iter();
    scopes
        .chain(projects)
        .flat_map(|(project, scope)| SERVER_KEYS.map(|key| (project, &scope[key])))
        .filter(|(_, table)| table.is_object())
}

/// Other programs' files have a `servers` key too, so that one counts only where the file's name or
/// the entries themselves point to MCP.
pub(crate) fn is_client_config(path: &Path, document: &Value) -> bool {
    let says_mcp = path.to_string_lossy().to_lowercase().contains("mcp");
    let has_transport = |entry: &Value| {
        let transport = entry["type"].as_str().unwrap_or_default();
        transport == "stdio" || (entry["command"].is_string() && entry["args"].is_array())
    };
    server_tables(document).any(|(_, table)| {
        let mut entries = table.as_object().into_iter().flatten();
        says_mcp
            || !std::ptr::eq(table, &document["servers"])
            || entries.any(|(_, entry)| has_transport(entry))
    })
}

impl ClientConfig {
    pub(crate) fn parse(path: &Path, text: String) -> Result<Self> {
        let document = read_document(path, &text)?;
        let keys = SERVER_KEYS.iter().filter_map(|key| text.find(key));
        let start = keys.min().unwrap_or_default();
        let mut entries = Vec::new();
        for (project, table) in server_tables(&document) {
            let scope = project.and_then(|folder| find_key(&text, 0, folder));
            for (name, fields) in table.as_object().into_iter().flatten() {
                entries.push(Entry {
                    name: name.clone(),
                    fields: fields.clone(),
                    project: project.map(PathBuf::from),
                    offset: find_key(&text, scope.unwrap_or(start), name).unwrap_or(start),
                });
            }
        }
        Ok(Self {
            path: path.to_owned(),
            client: TABLE.client(&std::path::absolute(path)?),
            entries,
            text,
        })
    }

    /// Where `value` is written in `entry`; the entry's own place if it is spelt with escapes.
    pub(crate) fn locate(&self, entry: &Entry, value: &str) -> Location {
        let distance = self.text[entry.offset..].find(value).unwrap_or_default();
        Location::at_offset(&self.path, &self.text, entry.offset + distance)
    }

    /// The servers that are `wanted`, or else those that the client would start here.
    pub(crate) fn servers(&self, wanted: &[String]) -> Result<Vec<Server>> {
        let here = std::env::current_dir()?;
        let mut usable: Vec<&Entry> = Vec::new();
        for entry in &self.entries {
            if entry
                .project
                .as_ref()
                .is_none_or(|only| here.starts_with(only))
            {
                usable.retain(|other| other.name != entry.name);
                usable.push(entry);
            }
        }
        let names = || usable.iter().map(|entry| entry.name.as_str());
        if let Some(name) = wanted
            .iter()
            .find(|name| !names().any(|known| known == *name))
        {
            return Err(crate::config::unknown_name("server", name, names()));
        }
        usable.retain(|entry| match wanted {
            [] => entry.fields["enabled"] != false && entry.fields["disabled"] != true,
            _ => wanted.contains(&entry.name),
        });
        if usable.is_empty() {
            bail!("it lists no enabled MCP server");
        }
        let server = |entry: &Entry| {
            self.server(entry)
                .with_context(|| format!("server `{}`", entry.name))
        };
        usable.into_iter().map(server).collect()
    }

    fn server(&self, entry: &Entry) -> Result<Server> {
        let fields = &entry.fields;
        let defers = self.client.is_some_and(|client| client.defers);
        Ok(Server {
            transport: self.transport(fields)?,
            entry: Some((entry.name.clone(), self.locate(entry, ""))),
            deferred: defers && fields["alwaysLoad"] != true,
            enabled_tools: fields.get("enabled_tools").map(texts),
            disabled_tools: texts(&fields["disabled_tools"]),
        })
    }

    fn transport(&self, fields: &Value) -> Result<Transport> {
        let workspace = self.workspace()?;
        let expand = |text: &str| expand(text, &workspace);
        let expanded_pairs = |table: &Value| -> Result<Vec<(String, String)>> {
            let expanded = pairs(table).map(|(name, value)| Ok((name, expand(&value)?)));
            expanded.collect()
        };
        if let Some(program) = fields["command"].as_str() {
            let arguments = texts(&fields["args"]).into_iter();
            let folder = fields["cwd"].as_str().map(expand).transpose()?;
            return Ok(Transport::Stdio {
                program: expand(program)?.into(),
                arguments: arguments
                    .map(|argument| Ok(expand(&argument)?.into()))
                    .collect::<Result<_>>()?,
                environment: expanded_pairs(&fields["env"])?,
                folder: Some(workspace.join(folder.unwrap_or_default())),
            });
        }
        let Some(url) = URL_KEYS.iter().find_map(|key| fields[key].as_str()) else {
            bail!("it has neither a `command` nor a `url`");
        };
        if let Some(kind @ ("sse" | "ws")) = fields["type"].as_str() {
            bail!(
                "its transport is `{kind}`, and prefixlint speaks stdio and Streamable HTTP; choose the other servers with --server"
            );
        }
        let mut headers = Vec::new();
        for key in HEADER_KEYS {
            headers.extend(expanded_pairs(&fields[key])?);
        }
        for (header, name) in pairs(&fields["env_http_headers"]) {
            headers.push((header, variable_named_by("`env_http_headers`", &name)?));
        }
        if let Some(name) = fields["bearer_token_env_var"].as_str() {
            headers.push(bearer("`bearer_token_env_var`", name)?);
        }
        let url = http::parse_url(&expand(url)?)?;
        Ok(Transport::Http { url, headers })
    }

    /// The project's folder: the config's own, or the one above `.vscode` and its like.
    fn workspace(&self) -> Result<PathBuf> {
        let mut folder = crate::os::paths::tidy(&std::path::absolute(&self.path)?);
        folder.pop();
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        if matches!(&*name, ".vscode" | ".cursor" | ".codex") {
            folder.pop();
        }
        // A config in the home folder serves every project.
        let is_global = Some(&folder) == std::env::home_dir().as_ref();
        Ok(if is_global {
            std::env::current_dir()?
        } else {
            folder
        })
    }
}

/// Where `name` next appears as a JSON key or in a TOML table's heading.
fn find_key(text: &str, from: usize, name: &str) -> Option<usize> {
    let places = text[from..].match_indices(name).map(|(at, _)| from + at);
    places.into_iter().find(|&at| {
        let after = text[at + name.len()..].trim_start_matches(['"', '\'', ' ']);
        text[..at].ends_with(['"', '\'', '.', ' ', '\t', '\n'])
            && after.starts_with([':', ']', '='])
    })
}

fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn texts(list: &Value) -> Vec<String> {
    let items = list.as_array().into_iter().flatten();
    items.filter_map(text_of).collect()
}

fn pairs(table: &Value) -> impl Iterator<Item = (String, String)> {
    let fields = table.as_object().into_iter().flatten();
    fields.filter_map(|(name, value)| Some((name.clone(), text_of(value)?)))
}

fn variable(name: &str) -> Result<String> {
    std::env::var(name).map_err(|_| anyhow!("the environment variable `{name}` is not set"))
}

/// The error does not repeat `name`, since people write the key itself there by mistake.
pub(crate) fn variable_named_by(setting: &str, name: &str) -> Result<String> {
    std::env::var(name)
        .map_err(|_| anyhow!("{setting} must name an environment variable that is set"))
}

/// The header that carries the token in the environment variable `name`.
pub(crate) fn bearer(setting: &str, name: &str) -> Result<(String, String)> {
    let value = format!("Bearer {}", variable_named_by(setting, name)?);
    Ok(("Authorization".to_owned(), value))
}

/// Fills in `${NAME}`, `${NAME:-default}`, `${env:NAME}` and the editors' own variables.
fn expand(text: &str, workspace: &Path) -> Result<String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, opened)) = rest.split_once("${")
        && let Some((reference, after)) = opened.split_once('}')
    {
        expanded += before;
        expanded += &resolve(reference, workspace)?;
        rest = after;
    }
    Ok(expanded + rest)
}

fn resolve(reference: &str, workspace: &Path) -> Result<String> {
    if let Some((name, default)) = reference.split_once(":-") {
        let set = variable(name).ok().filter(|value| !value.is_empty());
        return Ok(set.unwrap_or_else(|| default.to_owned()));
    }
    if let Some(id) = reference.strip_prefix("input:") {
        let name = id.to_uppercase().replace(['-', '.'], "_");
        return variable(&name).with_context(|| format!("the editor would ask for `{id}`"));
    }
    let shown = |path: &Path| path.display().to_string();
    Ok(match reference {
        "workspaceFolder" | "workspaceRoot" => shown(workspace),
        "workspaceFolderBasename" => shown(workspace.file_name().unwrap_or_default().as_ref()),
        "userHome" => shown(&std::env::home_dir().context("there is no home folder")?),
        "pathSeparator" | "/" => std::path::MAIN_SEPARATOR.to_string(),
        _ => variable(reference.trim_start_matches("env:"))?,
    })
}
