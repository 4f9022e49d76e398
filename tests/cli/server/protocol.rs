//! The life cycle, and messages that make no sense.

use super::*;

#[test]
fn requests_are_refused_before_the_handshake_and_after_shutdown() {
    let scratch = Scratch::new();
    let mut editor = Editor::start(scratch.path(), &[]);
    assert_eq!(
        editor.request("shutdown", Value::Null)["error"]["code"],
        -32002
    );
    let mut editor = editor.initialize(json!({}));
    assert_eq!(
        editor.request("shutdown", Value::Null).get("result"),
        Some(&Value::Null)
    );
    assert_eq!(
        editor.request("shutdown", Value::Null)["error"]["code"],
        -32600
    );
    assert_eq!(editor.exit(), Some(0));
}

#[test]
fn it_ends_with_an_editor_that_does_not_say_goodbye() {
    let scratch = Scratch::new();
    assert_eq!(Editor::on(scratch.path()).exit(), Some(1));
    let run = scratch.run(&["server"]);
    assert_eq!((run.status, run.stdout.as_str()), (1, ""));
}

#[test]
fn nonsense_gets_an_error_and_the_server_goes_on() {
    let scratch = project(CALM);
    let mut editor = Editor::on(scratch.path());
    editor.send_raw("{\"key\": sk-ant-k3k3k3k3k3k3k3k3k3k3k3k3");
    editor.notify("textDocument/didOpen", json!({"textDocument": 3}));
    let untitled = json!({"uri": "untitled:1", "languageId": "python", "version": 0, "text": ""});
    editor.notify("textDocument/didOpen", json!({"textDocument": untitled}));
    assert_eq!(
        editor.request("textDocument/hover", json!({}))["error"]["code"],
        -32602
    );
    assert_eq!(
        editor.request("textDocument/rename", json!({}))["error"]["code"],
        -32601
    );
    assert_eq!(codes(&editor.open("helper.py", &clock())), CLOCK_RULE);
    let logged = editor
        .received
        .iter()
        .filter(|it| it["method"] == "window/logMessage");
    assert_eq!(logged.count(), 2);
    assert!(!json!(editor.received).to_string().contains("k3k3"));
}

#[test]
fn a_client_that_can_watch_files_is_asked_to() {
    let scratch = Scratch::new();
    let watches = json!({"workspace": {"didChangeWatchedFiles": {"dynamicRegistration": true}}});
    let mut editor =
        Editor::start(scratch.path(), &[]).initialize(json!({"capabilities": watches}));
    let asked = editor.until(|message| message["method"] == "client/registerCapability");
    assert_eq!(
        asked["params"]["registrations"][0]["method"],
        "workspace/didChangeWatchedFiles"
    );
}
