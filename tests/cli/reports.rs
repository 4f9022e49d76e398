//! The terminal and JSON reports, `explain`, and the docs that are made from their output.

use serde_json::json;

use crate::support::{Run, Scratch, fixture, repository};

/// Two requests whose system prompts differ by a clock, between `before` and `after`.
fn clocked(before: &str, after: &str) -> Scratch {
    let request = |second| {
        let system = format!("{before}09:14:0{second}{after}");
        json!({"model": "claude-sonnet-4-6", "system": system, "messages": [{"role": "user", "content": "Hi"}]})
    };
    let scratch = Scratch::new();
    scratch.write("log.jsonl", format!("{}\n{}\n", request(1), request(2)));
    scratch
}

#[test]
fn a_huge_line_is_cut_and_its_column_is_true() {
    let scratch = clocked(&"항구 😀 ".repeat(50_000), &" rope".repeat(50_000));
    assert!(scratch.run(&["check"]).stdout.len() < 3000);
    let findings = scratch.findings(&[]);
    let column = findings
        .iter()
        .find(|finding| finding["rule"] == "clock-in-prefix")
        .unwrap()["column"]
        .as_u64()
        .unwrap() as usize;
    let report = scratch.run(&["check"]).stdout;
    assert!(
        report.contains(&format!("[ log.jsonl:2:{column} ]")),
        "{report}"
    );
    let line = scratch.read("log.jsonl").lines().nth(1).unwrap().to_owned();
    assert_eq!(
        line.chars().skip(column - 1).take(8).collect::<String>(),
        "09:14:02"
    );
}

#[test]
fn keys_and_escape_sequences_are_never_printed() {
    let secret = "Zq8".repeat(12);
    let scratch = clocked(
        &format!("sk-ant-{secret} "),
        "\u{1b}[2J\u{2028}\u{c} and on",
    );
    for format in ["text", "json"] {
        let report = Run::of(
            scratch
                .command(&["check", "--format", format])
                .env("CLICOLOR_FORCE", "1"),
        )
        .stdout;
        assert!(!report.contains("\u{1b}[2J"), "{report}");
        let shown = anstream::adapter::strip_str(&report).to_string();
        assert!(
            shown.contains("09:14:02") && !shown.contains("Zq8"),
            "{shown}"
        );
    }
}

#[test]
fn colour_is_for_terminals() {
    let scratch = clocked("At ", ".");
    let has_colour = |variables: &[(&str, &str)]| {
        Run::of(scratch.command(&["check"]).envs(variables.to_vec()))
            .stdout
            .contains('\u{1b}')
    };
    assert!(has_colour(&[("CLICOLOR_FORCE", "1")]));
    assert!(!has_colour(&[]) && !has_colour(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn concise_and_json() {
    let scratch = Scratch::copy_of(&fixture("rules/tool-set-changed/recording/bad.jsonl"));
    insta::assert_snapshot!(
        "concise",
        scratch.run(&["check", "--format", "concise"]).stdout
    );
    insta::assert_snapshot!("json", scratch.run(&["check", "--format", "json"]).stdout);
}

#[test]
fn explain_describes_a_rule_or_a_model() {
    let scratch = Scratch::new();
    insta::assert_snapshot!(
        "explain-rule",
        scratch.run(&["explain", "lookback-exceeded"]).stdout
    );
    insta::assert_snapshot!(
        "explain-model",
        scratch
            .run(&["explain", "us.anthropic.claude-opus-4-7"])
            .stdout
    );
    assert!(
        scratch
            .run(&["explain", "claude-opus-5-6"])
            .stdout
            .contains("Minimum         unknown")
    );
    let mistyped = scratch.run(&["explain", "below-minimun"]);
    assert!(
        mistyped.status == 2 && mistyped.stderr.contains("`below-minimum`"),
        "{mistyped:?}"
    );
}

#[test]
fn every_rule_has_fixtures() {
    let listing = Scratch::new().run(&["explain"]).stdout;
    let rules: Vec<_> = listing
        .lines()
        .map_while(|line| line.split_whitespace().next())
        .collect();
    assert!(rules.len() > 30);
    for rule in rules {
        assert!(
            fixture("rules").join(rule).is_dir(),
            "{rule} has no fixtures"
        );
    }
}

#[test]
fn the_rule_reference_is_current() {
    let written = std::fs::read_to_string(repository().join("docs/rules.md")).unwrap();
    let generated = Scratch::new().run(&["explain", "--markdown"]).stdout;
    assert!(
        written == generated,
        "run `cargo run -- explain --markdown > docs/rules.md`"
    );
}

#[test]
fn the_manual_shows_the_real_output_of_the_demo() {
    let demo = Scratch::copy_of(&fixture("demo"));
    let map = demo.run(&["map"]).stdout;
    demo.git(&["init", "-q"]);
    demo.commit();
    let (desk, marker) = (
        "harbour_desk/desk.py",
        r#", "cache_control": {"type": "ephemeral"}"#,
    );
    let code = demo.read(desk);
    assert!(code.lines().nth(15).unwrap().contains(marker));
    demo.write(desk, code.replace(marker, ""));
    let gate = demo.run(&["check", "--base", "HEAD"]);
    assert_eq!(gate.status, 1);

    for (page, outputs) in [
        ("README.md", &[&map, &gate.stdout][..]),
        ("docs/guide.md", &[&gate.stdout]),
        ("docs/source.md", &[&map]),
    ] {
        let text = std::fs::read_to_string(repository().join(page)).unwrap();
        let mut blocks = text.split("```text\n").skip(1);
        for output in outputs {
            let (block, _) = blocks.next().unwrap().split_once("```").unwrap();
            let is_real = block.split("…\n").all(|lines| output.contains(lines));
            assert!(is_real, "{page} should quote from:\n{output}");
        }
    }
}
