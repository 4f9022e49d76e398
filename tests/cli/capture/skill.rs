//! The skill for coding agents says only what is so.

use itertools::Itertools;
use regex::Regex;
use serde_json::{Value, json};

use super::{Bench, call, program, request};
use crate::support::{Run, fixture, repository};

const CLOCK: &str = r"\nCurrent time: {now}.";
const WINDOW: &str = "[-5:]";

fn skill() -> String {
    std::fs::read_to_string(repository().join("skills/prefixlint/SKILL.md")).unwrap()
}

/// Runs the commands of a section as written, with the scripted program for the project's own.
fn follow(section: &str, bench: &Bench) -> Vec<Run> {
    let run = |line: &str| {
        let (words, has_program) = line
            .split_once(" -- ")
            .map_or((line, false), |it| (it.0, true));
        let mut command = bench
            .scratch
            .command(&words.split(' ').skip(1).collect_vec());
        if has_program {
            command.arg("--").args(program::command());
        }
        Run::of(&mut command)
    };
    section
        .lines()
        .filter(|line| line.starts_with("prefixlint "))
        .map(run)
        .collect()
}

#[test]
fn following_it_finds_a_fault_and_proves_the_fix() {
    let script = |system| json!({"calls": [call(request(system, "Hello"))]});
    let bench = Bench::new(script("It is $NOW."));
    let scratch = &bench.scratch;
    for name in ["desk.py", "office.py", "handbook.md"] {
        let original = std::fs::read(fixture("demo/harbour_desk").join(name)).unwrap();
        scratch.write(format!("harbour_desk/{name}"), original);
    }
    scratch.git(&["init", "-q"]);
    scratch.commit();
    let skill = skill();
    let [_, look, fix, prove] = skill.split("\n## ").collect_array().unwrap();
    let statuses = |runs: &[Run]| runs.iter().map(|run| run.status).collect_vec();

    let before = [look, fix, prove]
        .into_iter()
        .flat_map(|it| follow(it, &bench))
        .collect_vec();
    assert_eq!(statuses(&before), [0, 1, 1, 0, 0, 0, 1], "{before:#?}");

    let desk = "harbour_desk/desk.py";
    scratch.write(
        desk,
        scratch.read(desk).replace(CLOCK, "").replace(WINDOW, ""),
    );
    scratch.write("program.script", script("Be brief.").to_string());
    let after = follow(prove, &bench);
    assert_eq!(statuses(&after), [0, 0, 0], "{after:#?}");
    let change = &after[0].json()["reuse_changes"][0];
    assert!(change["reused_after"].as_u64() > change["reused_before"].as_u64());
    let map = after[1].json();
    let is_lost = |part: &Value| part["ends_reuse"] == true && part["layer"] != "messages";
    assert!(
        !map["calls"][0]["parts"]
            .as_array()
            .unwrap()
            .iter()
            .any(is_lost)
    );

    // Each word in backticks is a command, a rule or a field of those reports.
    let reports = before.iter().chain(&after).map(|run| &run.stdout).join("");
    let listed = scratch.run(&["explain"]).stdout + &scratch.run(&["--help"]).stdout;
    for word in Regex::new("`([a-z][a-z_-]*)`")
        .unwrap()
        .captures_iter(&skill)
    {
        let is_listed = listed
            .lines()
            .any(|line| line.split_whitespace().next() == Some(&word[1]));
        assert!(
            is_listed || reports.contains(&format!("\"{}\":", &word[1])),
            "{}",
            &word[0]
        );
    }
}
