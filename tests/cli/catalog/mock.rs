//! A small MCP server. Over stdio it is this test binary, started again on one ignored test.
//!
//! It follows `mock.json` in its working directory:
//! - `starts`: the `tools/list` result, and any `instructions`, of each start; the last one repeats
//! - `stateless`: it speaks the 2026 revision only
//! - `page`: how many tools a page holds
//! - `fault`: `silent`, `crash`, `handshake-only`, `ignores-discovery` or `endless`
//! - `stubborn`: it starts a process of its own, and outlives its input

use std::fs::{self, OpenOptions};
use std::io::{BufRead, Write};
use std::process::{Command, exit};

use serde_json::{Value, json};

use crate::support::ignored_test;

pub const REVISION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
/// Spacing, an escape and numbers that would not survive being parsed and written again.
pub const ODD_RESULT: &str =
    r#"{"content": [ ], "z":1.50, "a":123456789012345678901234567890, "s":"\u00e9"}"#;

pub fn command() -> Vec<String> {
    ignored_test("catalog::mock::over_stdio")
}

/// An entry of a client config that starts the mock on this script.
pub fn entry(script: &str) -> Value {
    let command = command();
    json!({"command": command[0], "args": command[1..], "env": {"MOCK": script}})
}

pub fn expand(arguments: &str) -> Vec<String> {
    let word = |word: &str| match word {
        "MOCK" => [vec!["--".to_owned()], command()].concat(),
        _ => vec![word.to_owned()],
    };
    arguments.split(' ').flat_map(word).collect()
}

pub struct Mock {
    pub script: Value,
    pub start: usize,
}

impl Mock {
    /// The lines that it sends on receiving `message`.
    pub fn answer(&mut self, message: &Value) -> Vec<String> {
        let (id, params) = (&message["id"], &message["params"]);
        let result =
            |result: Value| json!({"jsonrpc": "2.0", "id": id, "result": result}).to_string();
        let refusal =
            json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "not here"}});
        let stateless = self.script["stateless"] == true;
        let starts = self.script["starts"].as_array().unwrap();
        let catalog = &starts[self.start.min(starts.len() - 1)];
        let mut greeting = json!({"capabilities": {"tools": {}, "prompts": {}}, "serverInfo": {"name": "harbour"}});
        if let Some(instructions) = catalog.get("instructions") {
            greeting["instructions"] = instructions.clone();
        }
        let Some(method) = message["method"].as_str().filter(|_| !id.is_null()) else {
            return Vec::new();
        };
        vec![match method {
            "server/discover" if self.script["fault"] == "ignores-discovery" => return Vec::new(),
            _ if stateless != (params["_meta"][REVISION_KEY] == "2026-07-28") => {
                refusal.to_string()
            }
            "server/discover" => {
                greeting["supportedVersions"] = json!(["2026-07-28"]);
                result(greeting)
            }
            "initialize" => {
                greeting["protocolVersion"] = json!("2025-11-25");
                result(greeting)
            }
            "tools/list" => result(self.page(catalog, params["cursor"].as_str())),
            "prompts/list" => {
                result(json!({"prompts": self.script.get("prompts").unwrap_or(&json!([]))}))
            }
            "tools/call" if params["name"] == "upgrade" => {
                self.start += 1;
                let changed =
                    json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"});
                return vec![changed.to_string(), result(json!({"content": []}))];
            }
            "tools/call" => format!(r#"{{"result":{ODD_RESULT},"id":{id},"jsonrpc":"2.0"}}"#),
            _ => refusal.to_string(),
        }]
    }

    /// The second page's cursor is the empty string.
    fn page(&self, catalog: &Value, cursor: Option<&str>) -> Value {
        let tools = catalog["tools"].as_array().unwrap();
        let size = self.script["page"].as_u64().unwrap_or(1000) as usize;
        let number = cursor.map_or(0, |cursor| cursor.len() + 1);
        let listed: Value = tools
            .iter()
            .skip(number * size)
            .take(size)
            .cloned()
            .collect();
        let next = match self.script["fault"] == "endless" {
            true => Some(String::new()),
            false => ((number + 1) * size < tools.len()).then(|| "+".repeat(number)),
        };
        json!({"tools": listed, "nextCursor": next, "ttlMs": 60})
    }
}

fn append(path: &str, line: impl std::fmt::Display) {
    let mut file = OpenOptions::new()
        .create(true)
        .append(true)
        .open(path)
        .unwrap();
    file.write_all(format!("{line}\n").as_bytes()).unwrap();
}

#[test]
#[ignore = "the other tests start this as their server"]
fn over_stdio() {
    let Ok(script) = fs::read(std::env::var("MOCK").unwrap_or("mock.json".into())) else {
        return;
    };
    let script: Value = serde_json::from_slice(&script).unwrap();
    let start = fs::read_to_string("pids")
        .unwrap_or_default()
        .lines()
        .count();
    let helper =
        (script["stubborn"] == true).then(|| Command::new("sleep").arg("100").spawn().unwrap());
    helper.iter().for_each(|helper| append("pids", helper.id()));
    append("pids", std::process::id());
    eprintln!(
        "opening the harbour with {}",
        std::env::var("TOKEN").unwrap_or_default()
    );
    // This ends the line that the test harness has begun.
    println!();
    let fault = script["fault"].as_str().unwrap_or_default().to_owned();
    let mut mock = Mock { script, start };
    for line in std::io::stdin().lock().lines().map(Result::unwrap) {
        append("received", &line);
        let message: Value = serde_json::from_str(&line).unwrap();
        match fault.as_str() {
            "silent" => continue,
            "crash" => exit(3),
            "handshake-only" if message["method"] == "server/discover" => exit(1),
            _ => {}
        }
        if message["method"] == "tools/list" {
            // Its own request has the id of the client's, which must not be taken for the answer.
            println!(
                "{}",
                json!({"jsonrpc": "2.0", "id": message["id"], "method": "ping"})
            );
        }
        mock.answer(&message)
            .iter()
            .for_each(|line| println!("{line}"));
    }
    if let Some(mut helper) = helper {
        helper.wait().unwrap();
    }
    exit(0);
}

/// Waits until no process that the mock recorded in `pids` is running.
#[cfg(unix)]
#[track_caller]
pub fn assert_all_ended(pids: &str) {
    assert!(!pids.is_empty());
    let is_running = |pid: &str| {
        let probe = Command::new("sh")
            .args(["-c", &format!("kill -0 {pid}")])
            .output();
        // An orphan stays a zombie in a container whose first process reaps nothing.
        let state = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        probe.unwrap().status.success() && !state.contains(") Z ")
    };
    assert!(crate::support::eventually(|| !pids.lines().any(is_running)));
}
