//! Odd and hostile source ends quickly, and never passes in silence.

use crate::support::Scratch;

const CLOCK: &str = "import time\ndef ask(client):\n    client.responses.create(model='gpt-5', instructions=f'{time.time()}')\n";
const FOUND: [&str; 1] = ["warning[clock-in-prefix]"];

fn tags(name: &str, content: impl AsRef<[u8]>) -> Vec<String> {
    Scratch::new().write(name, content).tags(&[])
}

#[test]
fn how_a_file_was_saved_changes_nothing() {
    let wide: Vec<u8> = format!("\u{feff}{CLOCK}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(tags("app.py", wide), FOUND);
    assert_eq!(tags("app.py", CLOCK.replace('\n', "\r\n")), FOUND);
    assert_eq!(tags("app.py", CLOCK.replace('\n', "\r")), FOUND);
    assert_eq!(tags("APP.PY", CLOCK), FOUND);
}

#[test]
fn a_prompt_on_one_long_line_is_not_taken_for_minified_code() {
    let rules = "Mind the tide; ask first. ".repeat(1000);
    let script = format!(
        "const rules = '{rules}';\nexport const ask = () => generateText({{ system: rules + Date.now() }});"
    );
    assert_eq!(tags("app.js", script), ["error[clock-in-prefix]"]);
    let minified = format!(
        "{}generateText({{system:''+Date.now()}})",
        "a(b);".repeat(1000)
    );
    assert!(tags("app.js", minified).is_empty());
}

#[test]
fn deep_nesting_hides_only_itself() {
    let nested = format!("deep = {}1{}\n", "[".repeat(20_000), "]".repeat(20_000));
    assert_eq!(tags("app.py", nested + CLOCK), FOUND);
}

#[test]
fn a_syntax_error_near_a_model_call_is_reported() {
    let run = Scratch::new()
        .write("app.py", format!("{CLOCK}    broken = = 1\n"))
        .run(&["check", "--format", "json"]);
    assert_eq!(run.json()["findings"].as_array().unwrap().len(), 1);
    assert!(
        run.json()["summary"]["skipped"][0]["reason"]
            .as_str()
            .unwrap()
            .contains("only in part")
    );
}

#[test]
fn a_change_that_reaches_much_of_a_project_reports_only_its_own_fault() {
    let scratch = Scratch::new();
    scratch
        .write("old.py", CLOCK)
        .write("order.py", "def tidy(names):\n    return sorted(names)\n");
    for number in 0..200 {
        scratch.write(
            format!("use{number}.py"),
            "from order import tidy\ndef names():\n    return tidy([])\n",
        );
    }
    scratch.write("desk.py", "from order import tidy\nclient.responses.create(instructions=', '.join(tidy({'a', 'b'})))\n");
    let git = |arguments: &[&str]| {
        let mut git = std::process::Command::new("git");
        git.current_dir(scratch.path()).args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "commit.gpgsign=false",
        ]);
        assert!(git.args(arguments).output().unwrap().status.success());
    };
    git(&["init"]);
    git(&["add", "."]);
    git(&["commit", "-m", "Start"]);
    scratch.write("order.py", "def tidy(names):\n    return names\n");
    assert_eq!(
        scratch.tags(&["--base", "HEAD"]),
        ["warning[unordered-in-prefix]"]
    );
}

#[test]
fn a_data_file_that_nests_without_end_is_only_unknown() {
    for (name, opening) in [
        ("p.json", "{\"a\": "),
        ("p.yaml", "a: "),
        ("p.toml", "a = "),
    ] {
        let scratch = Scratch::new();
        scratch.write(name, format!("{opening}{}", "[".repeat(100_000)));
        scratch.write(
            "desk.py",
            format!("import yaml\nrules = yaml.safe_load(open('{name}'))['a']\nclient.responses.create(instructions=rules)\n"),
        );
        let run = scratch.run(&["map"]);
        assert!(
            run.status == 0 && run.stdout.contains("parsed data"),
            "{run:?}"
        );
    }
}
