//! `prefixlint probe`

use std::fs::{self, File};

use serde_json::{Value, json};

use super::{Bench, KEY, call, request, run};
use crate::support::tag;

fn one_call(body: Value) -> Bench {
    Bench::new(json!({"calls": [call(body)]}))
}

fn with_tools(names: &[&str], choice: Value) -> Value {
    let schema = json!({"required": ["nights"], "properties": {"nights": {"type": "integer", "minimum": 3}}});
    let mut body = request("Be brief.", "Hello");
    body["tools"] = names
        .iter()
        .map(|name| json!({"name": name, "input_schema": schema}))
        .collect();
    body["tool_choice"] = choice;
    body
}

/// The first block of each reply.
fn blocks(bench: &Bench) -> Vec<Value> {
    let block = |reply: &Value| {
        serde_json::from_str::<Value>(reply["body"].as_str().unwrap()).unwrap()["content"][0].take()
    };
    bench.replies().iter().map(block).collect()
}

#[test]
fn a_clock_in_seconds_is_found_on_its_line_and_nothing_is_left_behind() {
    let bench = one_call(request("You run the harbour. Time: $NOW", "Hello"));
    bench.scratch.write(
        "app.py",
        "import agents\nagents.start(f'You run the harbour. Time: {agents.stamp()}')\n",
    );
    let run = bench.run("probe --format json");
    let findings = run.json()["findings"].take();
    assert_eq!(
        (run.status, findings.as_array().unwrap().len()),
        (1, 1),
        "{run:?}"
    );
    assert_eq!(findings[0]["rule"], "clock-in-prefix");
    assert_eq!(
        (&findings[0]["path"], &findings[0]["line"]),
        (&json!("app.py"), &json!(2))
    );
    assert_eq!(findings[0]["related"][0]["path"], "<probe>");
    assert_eq!(bench.upstream.requests(), [""; 0]);
    let names = fs::read_dir(bench.scratch.path())
        .unwrap()
        .map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = names.collect();
    names.sort();
    assert_eq!(
        names,
        ["app.py", "first-line", "program.script", "replies.log"]
    );
}

#[test]
fn a_cached_prompt_passes_with_the_time_in_its_newest_message() {
    let mut body = request("", "It is $NOW. When is high water?");
    let text = "Boats keep to starboard in the channel. ".repeat(300);
    body["system"] =
        json!([{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]);
    let bench = one_call(body);
    // An old recording says nothing about the program as it is now.
    let old =
        ["05", "25"].map(|second| request(&format!("Time: 2026-03-10T09:14:{second}Z"), "Hello"));
    bench
        .scratch
        .write("old.jsonl", format!("{}\n{}\n", old[0], old[1]));
    let run = bench.run("probe --format json --runs 3");
    let report = run.json();
    assert_eq!(
        (run.status, &report["findings"]),
        (0, &json!([])),
        "{run:?}"
    );
    assert_eq!(report["summary"]["requests"], 3);
    assert_eq!(bench.replies()[0], bench.replies()[2]);
}

#[test]
fn each_run_has_its_own_seed_the_same_input_and_no_real_key() {
    let print = "[$PYTHONHASHSEED $INPUT] $ANTHROPIC_API_KEY $GEMINI_API_KEY $MINE $GROQ_API_KEY $OPENAI_MAX_TOKENS $XAI_API_KEY $NO_PROXY";
    let bench = Bench::new(json!({"print": print, "calls": [call(request("Be brief.", "Hello"))]}));
    bench
        .scratch
        .write(".env", format!("\u{feff}export GROQ_API_KEY='{KEY}'\r\n"))
        .write("input", "ahoy");
    let mut command = bench.command("probe");
    command.envs([
        ("GEMINI_API_KEY", KEY),
        ("MINE", "sk-ant-0123"),
        ("OPENAI_MAX_TOKENS", "9"),
        ("NO_PROXY", "intranet"),
    ]);
    let output = command
        .stdin(File::open(bench.scratch.path().join("input")).unwrap())
        .output()
        .unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    let keys = "prefixlint-placeholder ".repeat(4);
    for seed in [1, 2] {
        assert!(
            stderr.contains(&format!(
                "[{seed} ahoy] {keys}9 unset intranet,127.0.0.1,localhost"
            )),
            "{stderr}"
        );
    }
    assert!(
        output
            .stdout
            .starts_with(b"Checked 1 recording (2 requests). No findings.")
    );
}

#[test]
fn every_credential_in_reach_is_replaced_and_named_unless_it_is_kept() {
    let names = [
        "ZAI_API_KEY",
        "HF_TOKEN",
        "VERCEL_OIDC_TOKEN",
        "AZURE_CLIENT_SECRET",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_PROFILE",
        "AWS_BEARER_TOKEN_BEDROCK",
        "GOOGLE_APPLICATION_CREDENTIALS",
    ];
    let print = names.map(|name| format!("{name}=${name}")).join(" ")
        + " $ABOVE_API_KEY $BELOW_API_KEY $DATABASE_URL $OPENAI_AGENTS_DISABLE_TRACING";
    let script = json!({"print": print, "calls": [call(request("Be brief.", "Hello"))]});
    let bench = Bench::new(Value::Null);
    let scratch = &bench.scratch;
    scratch.write("app/program.script", script.to_string());
    scratch.write(".env", "ABOVE_API_KEY = real # mine\n");
    scratch.write("app/services/chat/.env.local", "BELOW_API_KEY=real\n");
    let said = |words| {
        let mut command = bench.command(words);
        command.current_dir(scratch.path().join("app"));
        command.envs(names.map(|name| (name, "real")));
        command.env("DATABASE_URL", "sqlite");
        run(command).stderr
    };
    let all = said("probe");
    let ending = " prefixlint-placeholder prefixlint-placeholder sqlite 1\n";
    assert!(!all.contains("=real") && all.contains(ending), "{all}");
    let announced = all.lines().next().unwrap();
    assert!(names.iter().all(|name| announced.contains(name)), "{all}");

    let kept = said("probe --keep-env HF_TOKEN --keep-env AWS_PROFILE");
    let real = names.map(|name| kept.contains(&format!("{name}=real")));
    assert_eq!(real, [false, true, false, false, true, true, true, false]);
}

#[test]
fn the_same_question_twice_is_not_taken_for_a_stable_prefix() {
    let policy = "Boats keep to starboard in the channel. ".repeat(300);
    let mut body = request(&policy, "Hello");
    let report = one_call(body.clone()).run("probe --format json").json();
    let help = report["findings"][0]["help"].as_str().unwrap();
    assert!(
        help.starts_with("put one breakpoint on the last system block"),
        "{help}"
    );
    assert!(report["summary"].to_string().contains("never differed"));

    body["messages"][0]["content"] =
        json!([{"type": "text", "text": "Hello", "cache_control": {"type": "ephemeral"}}]);
    let report = one_call(body).run("probe --format json").json();
    assert_eq!(tag(&report["findings"][0]), "note[missing-breakpoint]");
    assert_eq!(report["findings"][0]["help"], help);

    let varied = one_call(request(&policy, "Question $PREFIXLINT_RUN")).run("probe");
    assert!(!varied.stdout.contains("never differed"), "{varied:?}");
}

#[test]
fn tools_are_called_only_when_asked_and_only_so_often() {
    let calls = [
        json!({"type": "none"}),
        json!({"type": "tool", "name": "tide"}),
        Value::Null,
        Value::Null,
    ];
    let calls = calls.map(|choice| call(with_tools(&["tide", "berth"], choice)));
    let names = |words: &str| {
        let bench = Bench::new(json!({"calls": calls}));
        assert!(bench.run(words).status < 2);
        let blocks = blocks(&bench);
        assert_eq!(blocks[..4], blocks[4..]);
        assert!(
            blocks
                .iter()
                .all(|block| block["type"] == "text" || block["input"] == json!({"nights": 3}))
        );
        blocks[..4]
            .iter()
            .map(|block| block["name"].clone())
            .collect::<Value>()
    };
    assert_eq!(names("probe"), json!([null, null, null, null]));
    assert_eq!(
        names("probe --tool-turns 2"),
        json!([null, "tide", "berth", null])
    );
    assert_eq!(
        names("probe --tool-turns 9 --tool berth"),
        json!([null, null, "berth", "berth"])
    );
}

#[test]
fn a_run_that_proves_nothing_is_a_failure_with_its_reason() {
    let plain = call(request("Be brief.", "Hello"));
    let forced = call(with_tools(&["tide"], json!({"type": "any"})));
    let upload = json!({"url": "$OPENAI_BASE_URL/files", "body": "data"});
    for (words, script, reason) in [
        ("probe", json!({}), "sent no model request"),
        (
            "probe",
            json!({"calls": [plain], "then": 3}),
            "3) after 1 model request",
        ),
        (
            "probe",
            json!({"calls": [forced], "then": 1}),
            "allow it with --tool-turns",
        ),
        (
            "probe",
            json!({"calls": [upload], "then": 1}),
            "could not answer POST /v1/files",
        ),
        (
            "probe",
            json!({"calls": [call(json!("{"))]}),
            "its body is not a JSON object",
        ),
        (
            "probe --timeout 1",
            json!({"then": "wait"}),
            "was stopped after 1 second",
        ),
        (
            "probe --tool-turns 1 --tool tides",
            json!({"calls": [forced]}),
            "it offered `tide`",
        ),
        ("probe --source missing", json!({}), "cannot read missing"),
        ("probe --wait-for 8000", json!({}), "--drive"),
        ("probe --runs 1", json!({}), "--runs"),
    ] {
        let run = Bench::new(script).run(words);
        assert_eq!(run.status, 2, "{run:?}");
        assert!(run.stderr.contains(reason), "{reason}: {run:?}");
    }
}

#[test]
fn every_api_streams_to_its_end() {
    let body = json!({"model": "gpt-4.1", "stream": true, "input": "Hello", "messages": [{"role": "user", "content": "Hello"}]});
    let calls = ["messages", "chat/completions", "responses"]
        .map(|path| json!({"url": format!("$OPENAI_BASE_URL/{path}"), "body": body}));
    let bench = Bench::new(json!({"calls": calls}));
    assert_eq!(bench.run("probe").status, 0);
    for (reply, ending) in bench.replies().iter().zip([
        "event: message_stop",
        "data: [DONE]",
        "event: response.completed",
    ]) {
        let body = reply["body"].as_str().unwrap();
        assert!(body.contains("the stand-in's reply"), "{body}");
        assert!(
            body.trim_end()
                .rsplit("\n\n")
                .next()
                .unwrap()
                .starts_with(ending),
            "{body}"
        );
    }
}

#[test]
fn comments_and_the_baseline_apply_as_in_check() {
    let bench = one_call(request("You run the harbour. Time: $NOW", "Hello"));
    let code = "import datetime, openai\ndef ask():\n    openai.OpenAI().responses.create(model='gpt-4.1', input='Hello', \
                instructions=f'You run the harbour. Time: {datetime.datetime.now()}')";
    bench.scratch.write("app.py", code);
    assert_eq!(bench.run("probe").status, 1);
    bench
        .scratch
        .run(&["check", "--write-baseline", "known.json"]);
    bench
        .scratch
        .write("prefixlint.toml", "baseline = 'known.json'");
    assert!(
        bench
            .run("probe")
            .stdout
            .contains("No findings.\nLeft out 1 finding that the baseline lists.")
    );
    bench.scratch.write("prefixlint.toml", "");
    bench.scratch.write(
        "app.py",
        format!("{code}  # prefixlint: ignore[clock-in-prefix] a demo"),
    );
    assert!(bench.run("probe").stdout.contains("No findings."));
}

#[test]
fn config_and_redaction_apply_as_in_check() {
    let bench = one_call(request("You run the harbour. Time: $NOW", "Hello"));
    bench
        .scratch
        .write("prefixlint.toml", "[rules]\nclock-in-prefix = 'note'\n");
    let run = run(bench.command("probe --redact --format json"));
    assert_eq!(
        (run.status, tag(&run.json()["findings"][0])),
        (0, "note[clock-in-prefix]".to_owned())
    );
    assert!(!run.stdout.contains("harbour"), "{run:?}");
}

#[test]
fn a_missing_breakpoint_is_advised_in_the_terms_of_the_framework() {
    let system = "Boats keep to starboard in the channel. ".repeat(300);
    let bench = one_call(request(&system, "When is high water?"));
    bench.scratch.write(
        "app.py",
        "from pydantic_ai import Agent\nAgent('anthropic:claude-sonnet-4-6', instructions=load())\n",
    );
    let findings = bench.run("probe --format json").json()["findings"].take();
    let [finding] = &findings.as_array().unwrap()[..] else {
        panic!("{findings}");
    };
    let option = "In Pydantic AI, set `model_settings.anthropic_cache_instructions`";
    assert!(
        finding["help"].as_str().unwrap().contains(option),
        "{finding}"
    );
}
