//! From the bytes of a recorded break to the line that wrote them.

use serde_json::json;

use super::request;
use crate::support::{Scratch, fixture, place, tag};

const TIMES: [&str; 2] = ["2026-03-10T09:14:05Z", "2026-03-10T09:14:25Z"];
const PROMPT: &str = "You run the harbour office.\nCurrent time: @. Be brief.";

/// A project with these files, and a recording in which `@` in the system prompt takes two values.
fn project(prompt: &str, values: [&str; 2], files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    let lines = values.map(|value| request(&prompt.replace('@', value), "Hello").to_string());
    scratch.write("calls.jsonl", lines.join("\n"));
    scratch.write("prefixlint.toml", "rules.missing-breakpoint = 'off'");
    for (path, text) in files {
        scratch.write(path, text);
    }
    scratch
}

/// The source lines that the one finding shows.
fn lines_shown(scratch: &Scratch) -> Vec<String> {
    let [finding] = &scratch.findings(&[])[..] else {
        panic!("{}", scratch.run(&["check"]).stdout);
    };
    let places = finding["related"]
        .as_array()
        .unwrap()
        .iter()
        .chain([finding]);
    places
        .filter(|place| place["path"] != "calls.jsonl")
        .map(place)
        .collect()
}

fn with_call(code: &str, system: &str) -> String {
    format!(
        "import anthropic, datetime, json, random\n{code}\n\
         anthropic.Anthropic().messages.create(model='claude-sonnet-4-6', system={system}, messages=[])\n"
    )
}

#[test]
fn the_line_is_found_in_every_way_of_building_a_string() {
    for (path, text, line) in [
        (
            "a.py",
            "x = 1\np = f'You run the harbour office.\\nCurrent time: {now()}. Be brief.'",
            2,
        ),
        (
            "a.py",
            "p = ('You run the harbour office.\\n'\n  'Current time: ' + now() +\n  '. Be brief.')",
            2,
        ),
        (
            "a.py",
            "p = dedent('''\n    You run the harbour office.\n    Current time: {at}. Be brief.\n''')",
            3,
        ),
        (
            "a.py",
            "p = 'You run the %s office.\\n' \\\n  'Current time: %s. Be brief.' % values",
            2,
        ),
        (
            "a.py",
            "p = f'''You run the {place} office.\r\nCurrent time: {at.strftime(\"%c\")}. {style}'''",
            2,
        ),
        (
            "a.ts",
            "const p = `You run the harbour office.\nCurrent time: ${now()}. Be brief.`;",
            2,
        ),
        (
            "a.go",
            "package a\nvar p = fmt.Sprintf(\"Current time: %s. Be brief.\", now())",
            2,
        ),
        (
            "a.rs",
            "fn p() -> String {\n    format!(\"Current time: {}. Be brief.\", now())\n}",
            2,
        ),
        (
            "desk.j2",
            "You run the {{ place }} office.\nCurrent time: {{ now }}. {% if x %}Be brief.{% endif %}",
            2,
        ),
        (
            "desk.md",
            "\u{feff}You run the harbour office.\r\nCurrent time: {now}. Be brief.\r\n",
            2,
        ),
        (
            "prompts/a.yaml",
            "system: |\n  You run the harbour office.\n  Current time: ${now}. Be brief.\n",
            3,
        ),
    ] {
        let scratch = project(
            PROMPT,
            TIMES,
            &[(path, text), ("src/main.py", "load('desk.md')")],
        );
        assert_eq!(lines_shown(&scratch), [format!("{path}:{line}")], "{text}");
    }
}

#[test]
fn the_hole_may_open_the_text_or_hold_stable_text_too() {
    for (prompt, values, code) in [
        (
            "@ is the time at the harbour.",
            TIMES,
            "p = f'{now()} is the time at the harbour.'",
        ),
        ("Time: @", TIMES, "p = f'Time: {now()}'"),
        (
            "지금 항구의 시각은 @ 입니다.",
            TIMES,
            "p = f'지금 항구의 시각은 {now()} 입니다.'",
        ),
        (
            "Current time: Tuesday, @ (UTC). Be brief.",
            TIMES,
            "p = f'Current time: {now()}. Be brief.'",
        ),
        (
            "Your skills are: map, @.",
            ["tide, fuel", "fuel, tide"],
            "p = f'Your skills are: {\", \".join(skills)}.'",
        ),
    ] {
        assert_eq!(
            lines_shown(&project(prompt, values, &[("a.py", code)])),
            ["a.py:1"],
            "{code}"
        );
    }
}

#[test]
fn no_line_is_given_where_it_could_be_wrong() {
    let right = "p = f'You run the harbour office.\\nCurrent time: {now()}. Be brief.'";
    for files in [
        &[("a.py", right), ("b.py", right)][..],
        &[(
            "a.py",
            "p = f'You run the bakery.\\nCurrent time: {now()}. Be brief.'",
        )],
        &[("a.py", "p = f'Current time: {now()}. Be thorough.'")],
        &[("a.py", "p = f'You run the {place} office.'")],
        &[("a.py", "# Current time: {now}. Be brief.")],
        &[
            ("a.py", "x = 1"),
            ("README.md", "Current time: {now}. Be brief."),
        ],
        &[("a.py", "x = 1"), ("tests/test_a.py", right)],
    ] {
        assert_eq!(
            lines_shown(&project(PROMPT, TIMES, files)),
            [""; 0],
            "{files:?}"
        );
    }
    let files = [("a.py", right), ("b.py", "log(f'Current time: {now()}')")];
    assert_eq!(lines_shown(&project(PROMPT, TIMES, &files)), ["a.py:1"]);
}

#[test]
fn a_confirmed_finding_is_one_error_with_the_identity_of_its_source() {
    let text = "'You run the harbour office.\\nCurrent time: {now}. Be brief.'";
    let clock = "datetime.datetime.now()";
    for code in [
        with_call(&format!("now = {clock}"), &format!("f{text}")),
        with_call(
            &format!("TEMPLATE = {text}"),
            &format!("TEMPLATE.format(now={clock})"),
        ),
        with_call("", &format!("open('desk.txt').read().format(now={clock})")),
        with_call(
            "LEAD = 'You run the harbour office.\\nCurrent time: '",
            &format!("LEAD + str({clock}) + TAIL"),
        ),
    ] {
        let scratch = project(
            PROMPT,
            TIMES,
            &[
                ("app.py", &code),
                ("desk.txt", &PROMPT.replace('@', "{now}")),
            ],
        );
        if !code.contains("desk.txt") {
            scratch.write("desk.txt", "");
        }
        let (alone, together) = (scratch.findings(&["app.py"]), scratch.findings(&[]));
        assert_eq!(
            alone.iter().map(tag).collect::<Vec<_>>(),
            ["warning[clock-in-prefix]"],
            "{code}"
        );
        assert_eq!(
            together.iter().map(tag).collect::<Vec<_>>(),
            ["error[clock-in-prefix]"],
            "{code}"
        );
        for field in ["path", "line", "column", "fingerprint"] {
            assert_eq!(together[0][field], alone[0][field]);
        }
        assert_eq!(
            (&together[0]["request"], &together[0]["tokens_lost"]),
            (&json!(2), &json!(0))
        );
    }
}

#[test]
fn a_break_confirms_only_the_value_that_caused_it() {
    let code = with_call(
        "today = datetime.date.today()",
        "f'Today is {today}, and the harbour is {state()}. Be brief.'",
    );
    let prompt = "Today is 2026-03-10, and the harbour is @. Be brief.";
    let scratch = project(prompt, TIMES, &[("app.py", &code)]);
    assert_eq!(
        scratch.tags(&[]),
        ["note[clock-in-prefix]", "warning[clock-in-prefix]"]
    );
}

#[test]
fn tool_order_is_confirmed_only_by_the_same_tools() {
    let project = |code: &str| {
        let scratch = Scratch::new();
        let lines = [["tide", "berth"], ["berth", "tide"]].map(|names| {
            let mut body = request("Be brief.", "Hello");
            body["tools"] = names
                .iter()
                .map(|name| json!({"name": name, "input_schema": {}}))
                .collect();
            body.to_string()
        });
        scratch
            .write("calls.jsonl", lines.join("\n"))
            .write("app.py", code);
        scratch
    };
    let unordered = |names: &str| {
        with_call(
            &format!("tools = [{{'name': name}} for name in {names}]"),
            "'Be brief.', tools=tools",
        )
    };
    assert_eq!(
        project(&unordered("{'tide', 'berth'}")).tags(&[]),
        ["error[tool-order-changed]"]
    );
    assert_eq!(
        project(&unordered("{'bake', 'knead'}")).findings(&[]).len(),
        2
    );
    let opaque = project("from tools import berth, tide\nagents.start(tools={tide, berth})");
    assert_eq!(lines_shown(&opaque), ["app.py:2"]);
}

#[test]
fn a_recorded_window_confirms_neither_of_two_in_source() {
    let demo = Scratch::copy_of(&fixture("demo"));
    let agent = "harbour_desk/agent.py";
    demo.write(agent, demo.read(agent).replace("=turns,", "=turns[-9:],"));
    let mut windows = demo.findings(&[]);
    windows.retain(|finding| finding["rule"] == "history-rewritten");
    assert_eq!(
        windows.iter().map(place).collect::<Vec<_>>(),
        [
            "harbour_desk/agent.py:18",
            "harbour_desk/desk.py:27",
            "logs/desk.jsonl:4"
        ]
    );
}

#[test]
fn the_demo_has_one_finding_for_each_cause() {
    let demo = Scratch::copy_of(&fixture("demo"));
    assert_eq!(
        demo.tags(&[]),
        [
            "error[clock-in-prefix]",
            "error[history-rewritten]",
            "error[system-changed]",
            "warning[missing-breakpoint]"
        ]
    );
    insta::assert_snapshot!(demo.run(&["check"]).stdout);
}
