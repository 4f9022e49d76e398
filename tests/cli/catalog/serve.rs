//! `catalog serve`

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::mock::{self, ODD_RESULT};
use super::{catalog, described, names, tool, with_schema};
use crate::support::{Run, Scratch, assert_refused};

/// A client of the proxy.
pub struct Session {
    proxy: Child,
    output: Lines<BufReader<ChildStdout>>,
    /// The requests and notifications that it has been sent.
    pub unasked: Vec<String>,
}

impl Session {
    pub fn open(scratch: &Scratch, arguments: &str) -> Self {
        let mut proxy = Command::new(env!("CARGO_BIN_EXE_prefixlint"))
            .current_dir(scratch.path())
            .args(mock::expand(&format!("catalog serve {arguments}")))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            output: BufReader::new(proxy.stdout.take().unwrap()).lines(),
            proxy,
            unasked: Vec::new(),
        }
    }

    fn send(&mut self, line: &str) {
        writeln!(self.proxy.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    /// The answer's exact text.
    pub fn ask(&mut self, method: &str, params: Value) -> String {
        self.send(
            &json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string(),
        );
        loop {
            let line = self.output.next().unwrap().unwrap();
            let message: Value = serde_json::from_str(&line).unwrap();
            if message["method"].is_null() {
                assert_eq!(message["id"], 1);
                return line;
            }
            self.unasked.push(line);
        }
    }

    fn result(&mut self, method: &str) -> Value {
        serde_json::from_str::<Value>(&self.ask(method, json!({}))).unwrap()["result"].take()
    }

    pub fn greet(&mut self) -> Value {
        let greeting = self.result("initialize");
        self.send(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        greeting
    }

    pub fn list(&mut self) -> Value {
        self.result("tools/list")
    }

    pub fn close(self) -> Run {
        let output = self.proxy.wait_with_output().unwrap();
        Run {
            status: output.status.code().unwrap(),
            stdout: self.output.map(Result::unwrap).collect(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

fn wordy(name: &str, kind: &str) -> Value {
    let mut tool = with_schema(name, json!({"title": "Arguments", "type": kind}));
    tool["annotations"] = json!({"readOnlyHint": true});
    tool
}

/// A project whose overlay was made from the first of the server's `starts`.
fn slimmed(starts: Value, options: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.save("saved.json", &starts[0]);
    scratch.save("mock.json", &json!({"starts": starts, "page": 2}));
    assert_eq!(
        scratch
            .catalog(&format!("slim saved.json --out overlay.json{options}"))
            .status,
        0
    );
    scratch
}

#[test]
fn the_overlay_is_served_in_the_locks_order_with_the_same_bytes() {
    let [a, b, c] = ["a", "b", "c"].map(|name| wordy(name, "object"));
    let mut rekeyed = a.clone();
    rekeyed.sort_all_objects();
    let scratch = slimmed(
        json!([{"tools": [c, a, b]}, {"tools": [b, c, rekeyed]}]),
        "",
    );
    scratch.catalog("lock saved.json --sort");
    let answers = [(); 2].map(|()| {
        let mut session = Session::open(&scratch, "overlay.json MOCK");
        session.greet();
        let answer = session.ask("tools/list", json!({}));
        assert!(!session.close().stderr.contains("overlay"));
        answer
    });
    assert_eq!(answers[0], answers[1]);
    let result = &serde_json::from_str::<Value>(&answers[0]).unwrap()["result"];
    assert_eq!(names(result), "a b c");
    assert_eq!(result["tools"][0]["inputSchema"], json!({"type": "object"}));
    assert_eq!(result["tools"][0]["annotations"], a["annotations"]);
    assert_eq!(
        (result.get("nextCursor"), &result["ttlMs"]),
        (None, &json!(60))
    );
}

#[test]
fn everything_else_passes_byte_for_byte() {
    let scratch = slimmed(json!([catalog("a")]), "");
    let mut session = Session::open(&scratch, "overlay.json MOCK");
    session.greet();
    session.list();
    let odd = r#"{ "id":1, "result":{"n":1.50} }"#;
    session.send(odd);
    let answer = session.ask("tools/call", json!({"name": "a"}));
    assert_eq!(
        answer,
        format!(r#"{{"result":{ODD_RESULT},"id":1,"jsonrpc":"2.0"}}"#)
    );
    assert!(
        session
            .ask("resources/list", json!({}))
            .contains("not here")
    );
    assert!(session.unasked.concat().contains("ping"));
    let run = session.close();
    assert!(run.status == 0 && run.stderr.contains("opening the harbour"));
    assert!(scratch.read("received").contains(odd));
}

#[test]
fn a_tool_that_changes_later_is_never_served_stale() {
    let before = json!({"tools": [wordy("a", "object"), wordy("b", "object"), tool("gone")]});
    let after = json!({"tools": [tool("new"), wordy("a", "object"), wordy("b", "array")]});
    let scratch = slimmed(json!([before, after]), " --trim-text");
    let mut session = Session::open(&scratch, "overlay.json MOCK");
    session.greet();
    assert_eq!(names(&session.list()), "a b gone");
    session.ask("tools/call", json!({"name": "upgrade"}));
    assert!(session.unasked.concat().contains("list_changed"));
    let listed = session.list();
    assert_eq!(names(&listed), "a b new");
    assert_eq!(listed["tools"][0]["inputSchema"], json!({"type": "object"}));
    assert_eq!(listed["tools"][1], wordy("b", "array"));
    let log = session.close().stderr;
    assert_eq!(
        log.matches("changed `b`; added `new`; removed `gone`")
            .count(),
        1,
        "{log}"
    );
    assert!(log.contains("prefixlint catalog slim --out overlay.json --trim-text"));
}

#[test]
fn strict_mode_refuses_a_server_that_differs_at_start() {
    let scratch = slimmed(json!([catalog("a")]), "");
    scratch.save(
        "mock.json",
        &json!({"starts": [{"tools": [described("a", "Other.")]}]}),
    );
    let mut session = Session::open(&scratch, "overlay.json --strict MOCK");
    session.greet();
    let answer = session.ask("tools/list", json!({}));
    assert!(
        answer.contains("\"error\"") && answer.contains("catalog slim"),
        "{answer}"
    );
    session.close();
}

#[test]
fn hoisted_text_follows_the_servers_present_instructions() {
    let text = "The berth's number, as it is painted on the quay and printed on the booking.";
    let schema = json!({"properties": {"berth": {"description": text}}});
    let tools = ["a", "b", "c"].map(|name| with_schema(name, schema.clone()));
    let scratch = slimmed(
        json!([{"tools": tools, "instructions": "Old."}]),
        " --hoist",
    );
    scratch.save(
        "mock.json",
        &json!({"starts": [{"tools": tools, "instructions": "New."}]}),
    );
    let mut session = Session::open(&scratch, "overlay.json MOCK");
    let instructions = session.greet()["instructions"].as_str().unwrap().to_owned();
    assert!(instructions.starts_with("New.\n") && instructions.ends_with(text));
    assert!(!session.list().to_string().contains(text));
    session.close();
}

#[test]
fn piped_requests_are_answered_and_the_server_is_stopped() {
    let scratch = slimmed(json!([catalog("a")]), "");
    scratch.save(
        "mock.json",
        &json!({"starts": [catalog("a")], "stubborn": cfg!(unix)}),
    );
    let mut command = scratch.catalog_command("serve overlay.json MOCK");
    let run = Run::of(command.write_stdin(r#"{"jsonrpc":"2.0","id":"x","method":"tools/list"}"#));
    assert!(run.status == 0 && run.stdout.contains("Does a."), "{run:?}");
    #[cfg(unix)]
    mock::assert_all_ended(&scratch.read("pids"));
}

#[test]
fn a_server_that_ends_is_a_failure() {
    let scratch = slimmed(json!([catalog("a")]), "");
    scratch.save(
        "mock.json",
        &json!({"starts": [catalog("a")], "fault": "crash"}),
    );
    let mut command = scratch.catalog_command("serve overlay.json MOCK");
    let run = Run::of(command.write_stdin(r#"{"jsonrpc":"2.0","id":1,"method":"initialize"}"#));
    assert_refused(run, "ended (exit");
}

#[test]
fn a_config_entry_cannot_proxy_itself() {
    let scratch = slimmed(json!([catalog("a")]), "");
    let arguments = ["catalog", "serve", "overlay.json", "--config", ".mcp.json"];
    let entry = json!({"command": env!("CARGO_BIN_EXE_prefixlint"), "args": arguments});
    scratch.save(".mcp.json", &json!({"mcpServers": {"harbour": entry}}));
    assert_refused(
        scratch.catalog("list --config .mcp.json"),
        "starts this proxy again",
    );
}

#[test]
fn an_overlay_from_a_later_release_is_refused() {
    let scratch = slimmed(json!([catalog("a")]), "");
    let mut overlay = scratch.load("overlay.json");
    overlay["prefixlint"] = json!({"version": 2});
    scratch.save("overlay.json", &overlay);
    assert_refused(
        scratch.catalog("serve overlay.json MOCK"),
        "upgrade prefixlint",
    );
}
