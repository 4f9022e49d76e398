//! Config, the choice of files, and exit statuses.

use crate::support::{Scratch, fixture};

const CLOCK: &str = "error[clock-in-prefix]";

fn recording(rule: &str) -> Vec<u8> {
    std::fs::read(fixture(&format!("rules/{rule}/recording/bad.jsonl"))).unwrap()
}

fn project(path: &str, config: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write(path, recording("clock-in-prefix"))
        .write("prefixlint.toml", config);
    scratch
}

#[test]
fn a_rule_can_be_lowered_or_switched_off() {
    assert_eq!(project("a.jsonl", "").tags(&[]), [CLOCK]);
    assert_eq!(
        project("a.jsonl", "rules.clock-in-prefix = 'note'").tags(&[]),
        ["note[clock-in-prefix]"]
    );
    assert_eq!(
        project("a.jsonl", "rules.clock-in-prefix = 'off'").tags(&[]),
        [""; 0]
    );
    assert_eq!(
        project("a.jsonl", "rules.clock-in-prefix = 'off'").tags(&["--isolated"]),
        [CLOCK]
    );
}

#[test]
fn config_is_found_upward_and_its_paths_start_from_it() {
    let scratch = Scratch::new();
    scratch.write("app/logs/old.jsonl", recording("clock-in-prefix"));
    scratch.write("app/pyproject.toml", "[project]\nname = 'app'\n");
    scratch.write(
        "pyproject.toml",
        "[tool.prefixlint]\nexclude = ['app/logs/old*']\n",
    );
    let status = |arguments: &[&str]| scratch.run_in("app", arguments).status;
    assert_eq!(
        (status(&["check"]), status(&["check", "logs/old.jsonl"])),
        (0, 1)
    );
}

#[test]
fn a_mistyped_name_is_refused_with_the_nearest_right_one() {
    for (config, nearest) in [
        (
            "exlude = []",
            "line 1: unknown key `exlude`; did you mean `exclude`?",
        ),
        (
            "\n[rules]\nclock-in-prefx = 'off'",
            "line 3: unknown name `clock-in-prefx`; did you mean `clock-in-prefix`?",
        ),
        (
            "prefix-edited = 'error'",
            "unknown key `prefix-edited`; expected one of",
        ),
        ("rules.clock-in-prefix = 'warn'", "did you mean `warning`?"),
        ("models.mine.min_tokens = 1", "did you mean `min-tokens`?"),
        (
            "models.mine.long-prompt = { above = 1, input_price = 2 }",
            "did you mean `input-price`?",
        ),
        (
            "[[source.sinks]]\ncalls = ['ask']\nsytem = ['0']",
            "line 3: unknown key `sytem`; did you mean `system`?",
        ),
        ("'ex`clude' = []", "`ex`clude`; did you mean `exclude`?"),
        (
            "models.mine.like = 'claude-sonet-4-6'",
            "did you mean `claude-sonnet-4-6`?",
        ),
        (
            "models.mine.provider = 'antropic'",
            "did you mean `anthropic`?",
        ),
    ] {
        let run = project("a.jsonl", config).run(&["check"]);
        assert!(run.status == 2 && run.stderr.contains(nearest), "{run:?}");
    }
}

#[test]
fn of_two_faults_in_a_pyproject_the_line_and_the_message_are_of_the_same() {
    for (settings, fault) in [
        ("baseline = 1\nrulez = 1", "line 4: invalid type: integer"),
        ("basline = 1\nrules = 1", "line 4: unknown key `basline`;"),
    ] {
        let pyproject = format!("[project]\nsince = 2026-03-10\n[tool.prefixlint]\n{settings}");
        let run = Scratch::new()
            .write("pyproject.toml", pyproject)
            .run(&["check"]);
        assert!(run.status == 2 && run.stderr.contains(fault), "{run:?}");
    }
}

#[test]
fn a_model_can_be_added_or_overridden() {
    let tags = |rule: &str, config: &str| {
        Scratch::new()
            .write("a.jsonl", recording(rule))
            .write("prefixlint.toml", config)
            .tags(&[])
    };
    assert_eq!(tags("unknown-model", ""), ["note[unknown-model]"]);
    assert_eq!(
        tags(
            "unknown-model",
            "models.harbour-prod.like = 'claude-haiku-4-5'"
        ),
        ["warning[below-minimum]"]
    );
    assert_eq!(
        tags("below-minimum", "models.claude-haiku-4-5.min-tokens = 512"),
        [""; 0]
    );
}

#[test]
fn recordings_in_test_folders_are_counted_until_opted_in() {
    let scratch = project("tests/cassettes/a.jsonl", "");
    let run = scratch.run(&["check"]);
    assert!(
        run.status == 0 && run.stdout.contains("Left 1 recording in test folders"),
        "{run:?}"
    );
    assert_eq!(scratch.tags(&["tests/cassettes"]), [CLOCK]);
    assert_eq!(
        project(
            "tests/cassettes/a.jsonl",
            "recordings = ['tests/cassettes']"
        )
        .tags(&[]),
        [CLOCK]
    );
}

#[test]
fn ignored_files_are_read_only_when_asked_for() {
    let ignoring = |config| {
        let scratch = project("logs/a.jsonl", config);
        scratch.write(".gitignore", "*.jsonl\n");
        scratch
    };
    assert_eq!(ignoring("").tags(&[]), [""; 0]);
    assert_eq!(ignoring("").tags(&["logs"]), [CLOCK]);
    assert_eq!(ignoring("recordings = ['logs/*.jsonl']").tags(&[]), [CLOCK]);
}

#[test]
fn a_folder_of_build_output_is_read_only_when_named() {
    let scratch = project("node_modules/a.jsonl", "");
    assert_eq!(scratch.tags(&[]), [""; 0]);
    assert_eq!(scratch.tags(&["node_modules"]), [CLOCK]);
    scratch.write("node_modules/.gitignore", "*.jsonl\n");
    assert_eq!(scratch.tags(&["node_modules"]), [CLOCK]);
}

#[test]
fn exit_statuses() {
    let scratch = project("a.jsonl", "");
    scratch
        .write("notes.txt", "No requests here.")
        .write("empty/.keep", "");
    let status = |arguments: &[&str]| scratch.run(&[&["check"], arguments].concat()).status;
    assert_eq!(
        [
            status(&[]),
            status(&["--format", "json"]),
            status(&["--fail-on", "never"])
        ],
        [1, 1, 0]
    );
    assert_eq!(
        [
            status(&["empty"]),
            status(&["absent"]),
            status(&["notes.txt"]),
            status(&["--no-such-flag"])
        ],
        [0, 2, 2, 2]
    );
}

#[test]
fn recordings_that_are_not_there_are_named() {
    let scratch = Scratch::new();
    scratch
        .write("prefixlint.toml", "recordings = ['tapes', 'logs']")
        .write("logs/notes.txt", "");
    let run = scratch.run(&["check"]);
    assert!(
        run.status == 0
            && run.stdout.contains("names tapes,")
            && !run.stdout.contains("names logs"),
        "{run:?}"
    );
}
