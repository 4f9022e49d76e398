//! Diffs, baselines, suppressions, fixes and the formats for CI.

mod baseline;
mod cache;
mod diff;
mod edits;
mod fix;
mod formats;
mod hit_rate;
mod laws;
mod markers;
mod notebooks;
mod prefix_edited;
mod regression;
mod repository;
mod setup;
mod suppression;

use serde_json::json;

use crate::support::{Scratch, assert_refused, git, place};

const CLOCK: &str = r#"f"You run the harbour desk. It is {datetime.now()}.""#;
const FIXED: &str = r#""You run the harbour desk.""#;
const STAMP: &str =
    "from datetime import datetime\n\ndef stamp():\n    return str(datetime.now())\n";
const NOTHING: [&str; 0] = [];

/// A Python function that sends `system`, which stands on its second line.
fn function(name: &str, system: &str) -> String {
    format!(
        r#"def {name}(question, names: set[str], facts: dict[str, str]):
    system = {system}
    return anthropic.Anthropic().messages.create(
        model="claude-sonnet-4-5",
        max_tokens=500,
        system=[{{"type": "text", "text": system + RULES,
                 "cache_control": {{"type": "ephemeral"}}}}],
        messages=[{{"role": "user", "content": question}}],
    )
"#
    )
}

/// A module with one model call, long enough to be cached. `system` stands on line 8.
fn agent(system: &str) -> String {
    format!(
        "import json\nimport os\nfrom datetime import date, datetime\nimport anthropic\n\n\n{}\nRULES = '''{}'''\n",
        function("answer", system),
        "Boats over twelve metres moor on the outer pontoon.\n".repeat(150),
    )
}

/// A module that sends the clock of `STAMP`, saved as `clock.py`.
fn stamped_agent() -> String {
    format!("from clock import stamp\n{}", agent("stamp()"))
}

/// A conversation with a system prompt that `opening` starts on each turn.
fn recording(turns: usize, opening: impl Fn(usize) -> String) -> String {
    let rules = "Ferries sail from pier two whenever the tide allows. ".repeat(150);
    let mut messages = Vec::new();
    let mut lines = String::new();
    for turn in 0..turns {
        messages.push(json!({"role": "user", "content": format!("Is berth {turn} free?")}));
        let request = json!({
            "model": "claude-sonnet-4-5",
            "cache_control": {"type": "ephemeral"},
            "system": format!("{} {rules}", opening(turn)),
            "messages": messages,
        });
        lines += &format!("{}\n", json!({"request": request}));
        messages.push(json!({"role": "assistant", "content": "It is."}));
    }
    lines
}

fn clock_recording(turns: usize) -> String {
    recording(turns, |turn| format!("Logged 2026-03-10T09:14:{turn:02}Z!"))
}

impl Scratch {
    /// Where the warnings and errors are, as `path:line`.
    fn faults(&self, arguments: &[&str]) -> Vec<String> {
        let findings = self.findings(arguments);
        let faults = findings
            .iter()
            .filter(|finding| finding["severity"] != "note");
        faults.map(place).collect()
    }

    /// Stages everything, and gives the faults on which `--staged` and `--base` agree.
    fn new_faults(&self) -> Vec<String> {
        let staged = self.stage().faults(&["--staged"]);
        assert_eq!(staged, self.faults(&["--base", "HEAD"]));
        staged
    }
}
