//! `prefix-edited`

use serde_json::{Value, json};

use super::{CLOCK, FIXED, NOTHING, agent, function, place, recording};
use crate::support::{Scratch, fixture};

fn example(name: &str) -> String {
    std::fs::read_to_string(fixture(&format!(
        "rules/prefix-edited/diff/{name}/agent.py"
    )))
    .unwrap()
}

fn edited(path: &str, before: &str, after: &str) -> Scratch {
    let scratch = Scratch::repository_of(&[(path, before)]);
    scratch.write(path, after).stage();
    scratch
}

fn only_edit(scratch: &Scratch) -> Value {
    let mut findings = scratch.findings(&["--staged"]);
    assert_eq!(findings, scratch.findings(&["--base", "HEAD"]));
    findings.retain(|finding| finding["rule"] == "prefix-edited");
    assert_eq!(findings.len(), 1, "{findings:?}");
    findings.remove(0)
}

#[test]
fn an_edited_system_prompt_is_a_note_that_config_can_raise() {
    let scratch = edited("agent.py", &example("before"), &example("bad"));
    let run = scratch.run(&["check", "--staged"]);
    assert_eq!(run.status, 0);
    insta::assert_snapshot!(run.stdout);
    scratch.write("prefixlint.toml", "[rules]\nprefix-edited = 'error'");
    assert_eq!(scratch.run(&["check", "--staged"]).status, 1);
    assert_eq!(scratch.tags(&[]), NOTHING);
}

#[test]
fn what_leaves_the_prefix_as_it_is_sent_is_quiet() {
    let before = example("before");
    let reformatted = before
        .replace("\"tide_table\"", "'tide_' 'table'")
        .replace("SYSTEM", "PROMPT");
    let with_new_prompt = before.clone() + &function("greet", "'Say hello.'");
    for after in [
        example("good"),
        reformatted,
        before.replace('\n', "\r\n"),
        with_new_prompt,
    ] {
        let tags = edited("agent.py", &before, &after).tags(&["--staged"]);
        assert!(!tags.contains(&"note[prefix-edited]".to_owned()), "{after}");
    }
}

#[test]
fn an_edited_tool_loses_the_system_prompt_too() {
    let before = example("before");
    let system = only_edit(&edited("agent.py", &before, &example("bad")));
    let tools = only_edit(&edited(
        "agent.py",
        &before,
        &before.replace("low water", "slack water"),
    ));
    assert_eq!(system["invalidates"], json!(["system", "messages"]));
    assert_eq!(tools["invalidates"], json!(["tools", "system", "messages"]));
    assert!(tools["tokens_lost"].as_u64() > system["tokens_lost"].as_u64());
    assert_eq!(place(&system), "agent.py:4");
}

#[test]
fn the_first_tool_and_the_last_are_edits() {
    let (with, without) = (
        example("before"),
        example("before").replace("tools=TOOLS,", ""),
    );
    assert_eq!(
        only_edit(&edited("agent.py", &without, &with))["layer"],
        "tools"
    );
    assert_eq!(
        only_edit(&edited("agent.py", &with, &without))["layer"],
        "tools"
    );
}

#[test]
fn a_prompt_that_two_calls_send_is_edited_once() {
    let before = agent(FIXED) + &function("again", FIXED);
    let edit = only_edit(&edited(
        "agent.py",
        &before,
        &before.replacen("outer", "inner", 1),
    ));
    assert!(
        (1500..2500).contains(&edit["tokens_lost"].as_u64().unwrap()),
        "{edit}"
    );
}

#[test]
fn a_prompt_in_a_file_of_its_own_is_followed() {
    let scratch = Scratch::repository_of(&[
        ("agent.py", &agent("open('prompt.md').read()")),
        ("prompt.md", "# Desk\n\nBe brief.\n"),
    ]);
    scratch.write("prompt.md", "# Desk\n\nBe kind.\n").stage();
    assert_eq!(place(&only_edit(&scratch)), "prompt.md:3");
}

#[test]
fn an_edit_that_is_a_fault_is_reported_as_that_alone() {
    let scratch = edited("agent.py", &agent(FIXED), &agent(CLOCK));
    assert_eq!(scratch.tags(&["--staged"]), ["error[clock-in-prefix]"]);
}

#[test]
fn a_committed_recording_is_compared() {
    let log = |opening: &'static str, turns| recording(turns, |_| opening.to_owned());
    let scratch = edited("log.jsonl", &log("Be brief.", 3), &log("Be kind.", 3));
    assert_eq!(only_edit(&scratch)["layer"], "system");
    let longer = edited("log.jsonl", &log("Be brief.", 3), &log("Be brief.", 5));
    assert_eq!(longer.tags(&["--staged"]), NOTHING);
}

#[test]
fn a_committed_catalog_is_compared() {
    let catalog = |description| {
        let schema = json!({"type": "object"});
        json!({"tools": [{"name": "tides", "description": description, "inputSchema": schema}]})
            .to_string()
    };
    let scratch = edited(
        "tools.json",
        &catalog("High water."),
        &catalog("Low water."),
    );
    assert_eq!(only_edit(&scratch)["layer"], "tools");
}
