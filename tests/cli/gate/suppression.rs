//! Suppression comments, and ignores in config.

use super::{CLOCK, FIXED, NOTHING, agent, clock_recording};
use crate::support::Scratch;

const IGNORE: &str = "prefixlint: ignore[clock-in-prefix] runs once a night";
const FAULT: &str = "error[clock-in-prefix]";
const UNUSED: &str = "note[unused-suppression]";

fn tags(path: &str, code: &str) -> Vec<String> {
    Scratch::new().write(path, code).tags(&[])
}

/// The code with a line put above the first that holds `marker`.
fn with_line_above(code: &str, marker: &str, line: &str) -> String {
    let start = code[..code.find(marker).unwrap()].rfind('\n').unwrap();
    format!("{}\n{line}{}", &code[..start], &code[start..])
}

#[test]
fn a_comment_speaks_for_its_line_or_the_next_statement() {
    let long = "f\"\"\"You run the desk.\n    It is {datetime.now()}.\n    \"\"\"";
    let comment = format!("    # {IGNORE}");
    for code in [
        agent(&format!("{CLOCK}  # {IGNORE}")),
        agent(&format!(
            "{CLOCK}  # noqa: E501  # prefixlint: ignore[clock-in-prefix]"
        )),
        agent(&format!("{long}  # {IGNORE}")),
        with_line_above(&agent(long), "system = ", &comment),
        with_line_above(&agent(CLOCK), "messages.create", &comment),
    ] {
        assert_eq!(tags("agent.py", &code), NOTHING, "{code}");
    }
}

#[test]
fn every_language_has_them() {
    let typescript = r#"import OpenAI from "openai";
export function answer(question: string) {
  const instructions = `You run the desk. It is ${new Date().toISOString()}.`;
  return new OpenAI().responses.create({ model: "gpt-5", instructions, input: question });
}"#;
    let go = r#"package main
import ("context"; "time"; "github.com/openai/openai-go")
func answer(client openai.Client, question string) {
	system := "You run the desk. It is " + time.Now().String()
	client.Chat.Completions.New(context.TODO(), openai.ChatCompletionNewParams{
		Model: "gpt-5",
		Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(system), openai.UserMessage(question)},
	})
}"#;
    let rust = r#"use rig::providers::openai;
fn agent(client: openai::Client) {
    let system = format!("You run the desk. It is {}.", chrono::Utc::now());
    client.agent("gpt-5").preamble(&system).build();
}"#;
    for (path, code) in [("a.ts", typescript), ("a.go", go), ("a.rs", rust)] {
        assert!(
            tags(path, code).concat().contains("[clock-in-prefix]"),
            "{path}"
        );
        for comment in [format!("// {IGNORE}"), format!("/* {IGNORE} */")] {
            let waived = with_line_above(code, "You run", &comment);
            assert_eq!(tags(path, &waived), NOTHING, "{waived}");
        }
    }
}

#[test]
fn a_comment_silences_nothing_else() {
    let other_rule = format!("{CLOCK}  # prefixlint: ignore[unsorted-json] no");
    assert_eq!(tags("a.py", &agent(&other_rule)), [FAULT, UNUSED]);
    let both = format!("{CLOCK}  # prefixlint: ignore[unsorted-json, clock-in-prefix] one of them");
    assert_eq!(tags("a.py", &agent(&both)), [UNUSED]);
    let line_before = format!("''  # {IGNORE}\n    system += {CLOCK}");
    assert_eq!(tags("a.py", &agent(&line_before)), [UNUSED, FAULT]);
    assert_eq!(
        tags("a.py", &agent(&format!("{CLOCK} + '# {IGNORE}'"))),
        [FAULT]
    );
    let quoted = format!("{CLOCK}  # or write `{IGNORE}`");
    assert_eq!(tags("a.py", &agent(&quoted)), [FAULT]);
}

#[test]
fn a_mistyped_comment_is_explained() {
    for (comment, advice) in [
        ("ignore[clock-in-prefx]", "did you mean `clock-in-prefix`?"),
        ("ignore", "ignore[rule-id]"),
        ("ignore[clock-in-prefix", "ignore[rule-id]"),
    ] {
        let scratch = Scratch::new();
        let run = scratch
            .write("a.py", agent(&format!("{CLOCK}  # prefixlint: {comment}")))
            .run(&["check"]);
        assert!(run.status == 1 && run.stdout.contains(advice), "{run:?}");
    }
}

#[test]
fn a_comment_is_not_unused_because_its_call_was_not_checked() {
    let clock = format!(
        "from datetime import datetime\ndef stamp():\n    return str(datetime.now())  # {IGNORE}\n"
    );
    let caller = format!("from shared.clock import stamp\n{}", agent("stamp()"));
    let scratch = Scratch::repository_of(&[("shared/clock.py", &clock), ("agent.py", &caller)]);
    scratch
        .write("shared/clock.py", clock + "# edited\n")
        .stage();
    for arguments in [&["."][..], &["shared"], &["shared/clock.py"], &["--staged"]] {
        assert_eq!(scratch.tags(arguments), NOTHING, "{arguments:?}");
    }
    assert!(!scratch.run_in("shared", &["check"]).stdout.contains(UNUSED));
    scratch.write("agent.py", agent(FIXED));
    assert_eq!(scratch.tags(&["shared/clock.py"]), [UNUSED]);
}

#[test]
fn a_comment_is_not_unused_in_a_file_that_a_walk_passes_over() {
    let code = agent(&format!("{FIXED}  # {IGNORE}"));
    assert_eq!(tags("agent.py", &code), [UNUSED]);
    assert_eq!(tags("test_agent.py", &code), NOTHING);
    assert_eq!(tags("tests/agent.py", &code), NOTHING);
    assert_eq!(tags("agent.py", &format!("# @generated\n{code}")), NOTHING);
}

#[test]
fn a_diff_reports_only_the_comments_that_it_leaves_unused() {
    let waived = |system| agent(&format!("{system}  # {IGNORE}"));
    let unused = |scratch: &Scratch| {
        scratch
            .stage()
            .tags(&["--staged"])
            .contains(&UNUSED.to_owned())
    };
    let scratch = Scratch::repository_of(&[("a.py", &waived(CLOCK)), ("b.py", &waived(FIXED))]);
    assert!(!unused(scratch.write("b.py", waived(FIXED) + "# edited\n")));
    assert!(unused(scratch.write("a.py", waived(FIXED))));
}

#[test]
fn config_ignores_a_rule_by_path() {
    let scratch = Scratch::new();
    scratch
        .write("logs/load/a.jsonl", clock_recording(3))
        .write("logs/b.jsonl", clock_recording(3));
    let config =
        "[per-path-ignores]\n'logs/load/' = ['clock-in-prefix']\n'b.jsonl' = ['ttl-expired']";
    scratch.write("prefixlint.toml", config);
    assert_eq!(scratch.faults(&[]), ["logs/b.jsonl:2"]);
    assert_eq!(scratch.run_in("logs/load", &["check", "a.jsonl"]).status, 0);
}
