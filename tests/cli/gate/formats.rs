//! SARIF, GitHub annotations, Markdown and `--redact`.

use super::{CLOCK, FIXED, agent, clock_recording};
use crate::support::Scratch;

const FORMATS: [&str; 6] = ["text", "concise", "json", "sarif", "github", "markdown"];

fn project() -> Scratch {
    Scratch::repository_of(&[
        ("desk/agent.py", &agent(CLOCK)),
        ("day.jsonl", &clock_recording(3)),
    ])
}

fn report(scratch: &Scratch, format: &str) -> String {
    scratch.run(&["check", "--format", format]).stdout
}

#[test]
fn reports_for_ci() {
    let scratch = project();
    for format in ["sarif", "github", "markdown"] {
        let report = report(&scratch, format).replace(env!("CARGO_PKG_VERSION"), "[version]");
        insta::assert_snapshot!(format, report);
    }
}

#[test]
fn the_exit_status_is_the_same_in_every_format() {
    let scratch = project();
    scratch
        .write("good.py", agent(FIXED))
        .write("notes.txt", "no recording");
    for format in FORMATS {
        let status = |path| scratch.run(&["check", "--format", format, path]).status;
        assert_eq!(
            ["good.py", "desk", "notes.txt"].map(status),
            [0, 1, 2],
            "{format}"
        );
    }
}

#[test]
fn redact_leaves_no_prompt_text() {
    let scratch = project();
    scratch
        .write("desk/edited.py", agent(FIXED).replace("answer", "reply"))
        .commit();
    scratch.write(
        "desk/edited.py",
        agent("'You run the marina.'").replace("answer", "reply"),
    );
    let quotes = |report: String| {
        ["desk. It is", "marina", "Boats", "Ferries", "09:14"]
            .iter()
            .any(|text| report.contains(text))
    };
    for scope in [".", "--base=HEAD"] {
        assert!(quotes(scratch.run(&["check", scope]).stdout));
        for format in FORMATS {
            let run = scratch.run(&["check", scope, "--redact", "-v", "--format", format]);
            assert!(run.stdout.contains("prefix"), "{run:?}");
            assert!(!quotes(run.stdout + &run.stderr), "{format}");
        }
    }
}

#[test]
fn a_code_host_gets_paths_from_the_top_of_the_repository() {
    let scratch = project();
    let report = |format| {
        scratch
            .run_in("desk", &["check", "--format", format])
            .stdout
    };
    assert!(report("github").starts_with("::error file=desk/agent.py,line=8,"));
    assert!(report("sarif").contains(r#""uri": "desk/agent.py""#));
}

#[test]
fn sarif_tells_twins_apart() {
    let scratch = Scratch::new();
    scratch
        .write("a.py", agent(CLOCK))
        .write("b.py", agent(CLOCK));
    let report = scratch.run(&["check", "--format", "sarif"]).json();
    let fingerprint = |index: usize| &report["runs"][0]["results"][index]["partialFingerprints"];
    assert!(fingerprint(1).is_object() && fingerprint(0) != fingerprint(1));
}

#[test]
fn markdown_fits_in_a_comment() {
    let scratch = Scratch::new();
    for number in 0..250 {
        scratch.write(format!("agent_{number}.py"), agent(CLOCK));
    }
    let report = report(&scratch, "markdown");
    assert!(report.len() < 65_536 && report.contains("more findings"));
}

#[cfg(unix)]
#[test]
fn odd_names_and_text_stay_text() {
    let scratch = Scratch::new();
    let system = "f\"\x1b[31m ``` <b>@all</b> ##[group] {datetime.now()}\"";
    scratch.write("a,b%0A`\n::warning::\x1b[2J.py", agent(system));
    for format in FORMATS {
        assert!(!report(&scratch, format).contains('\x1b'), "{format}");
    }
    for format in ["text", "concise", "github", "markdown"] {
        let report = report(&scratch, format);
        assert!(
            !report.contains("\n::") && !report.contains("##["),
            "{report}"
        );
    }
    let file = r"::error file=a%2Cb%250A`\n%3A%3Awarning%3A%3A\u{1b}[2J.py,line=8,";
    assert!(report(&scratch, "github").starts_with(file));
    assert!(report(&scratch, "sarif").contains("a%2Cb%250A%60%0A%3A%3Awarning%3A%3A%1B%5B2J.py"));
    let markdown = report(&scratch, "markdown");
    assert!(
        markdown.contains("At `` a,b%0A`\\n") && markdown.contains("````text\n8 | "),
        "{markdown}"
    );
}
