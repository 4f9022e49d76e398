//! `prefixlint map`

use serde_json::{Value, json};

use crate::support::projects::Project;
use crate::support::{Scratch, fixture};

#[test]
fn the_demo_is_mapped_in_each_format() {
    let demo = Scratch::copy_of(&fixture("demo"));
    for format in ["text", "markdown", "json"] {
        let run = demo.run(&["map", "--format", format]);
        assert_eq!(run.status, 0, "{run:?}");
        insta::assert_snapshot!(format, run.stdout);
    }
}

#[test]
fn a_wrapper_gives_one_call_for_each_place_that_binds_its_prompt() {
    let scratch = Scratch::new();
    scratch.write(
        "desk.py",
        "def send(client, system, turns):\n    \
             return client.messages.create(model='claude-sonnet-4-5', system=system, messages=turns)\n\
         def chat(client):\n    \
             turns = []\n    \
             while True:\n        \
                 turns.append({'role': 'user', 'content': input()})\n        \
                 send(client, 'Run the desk.', turns)\n\
         def title(client, library):\n    \
             send(client, library.prompt('title'), [])\n",
    );
    let map = scratch.run(&["map", "--format", "json"]).json();
    let calls = map["calls"].as_array().unwrap().iter();
    let calls = calls.map(|call| {
        json!([
            call["line"],
            call["sent_at"]["line"],
            call["in_loop"],
            call["coverage"]
        ])
    });
    assert_eq!(
        json!(calls.collect::<Vec<_>>()),
        json!([[7, 2, true, "complete"], [9, 2, false, "none"]])
    );
}

#[test]
fn a_volume_gives_dollars_a_month_and_redaction_hides_code() {
    let demo = Scratch::copy_of(&fixture("demo"));
    let map = demo
        .run(&["map", "--format", "json", "--per-day", "1000"])
        .json();
    let usd = |key: &str| map["calls"][0][key].as_f64().unwrap();
    assert!((usd("usd_a_month") / usd("usd_per_1000_requests") - 30.0).abs() < 0.1);
    assert!(demo.run(&["map"]).stdout.contains("datetime.now"));
    assert!(
        !demo
            .run(&["map", "--redact"])
            .stdout
            .contains("datetime.now")
    );
}

#[test]
fn a_value_that_arrives_by_many_ways_is_one_row() {
    let scratch = Scratch::new();
    scratch.write(
        "desk.py",
        "import lookup\ndef ask(client, guest):\n    \
             client.responses.create(model='gpt-5', instructions=describe(guest), input='Hello')\n\
         def describe(guest):\n    \
             return lookup.title(guest) if guest.is_known else lookup.title(guest)\n",
    );
    let map = scratch.run(&["map", "--all"]).stdout;
    assert_eq!(map.matches("lookup.title(guest)").count(), 1, "{map}");
}

#[test]
fn each_tool_counts_once_whether_a_library_makes_it_or_a_file_holds_it() {
    let scratch = Scratch::new();
    scratch
        .write(
            "tools.json",
            r#"{"offered": [
                {"name": "moor", "description": "Moors a boat."},
                {"name": "refuel", "description": "Sells fuel."}]}"#,
        )
        .write(
            "filed.ts",
            "import { readFileSync } from 'fs';\n\
             const tools = JSON.parse(readFileSync('tools.json', 'utf8')).offered;\n\
             export const ask = (input) => client.responses.create({ model: 'gpt-5', tools, input });\n",
        )
        .write(
            "made.ts",
            "import { Agent, tool } from '@openai/agents';\n\
             const moor = tool({ name: 'moor', description: 'Moors a boat.' });\n\
             export const desk = new Agent({ instructions: 'Run the desk.', tools: [moor] });\n",
        );
    let tools = |file| scratch.run(&["map", file]).stdout;
    assert!(
        tools("filed.ts").contains(" 2 tools "),
        "{}",
        tools("filed.ts")
    );
    assert!(
        tools("made.ts").contains(" 1 tool "),
        "{}",
        tools("made.ts")
    );
}

fn calls_of(file: &str, code: &str) -> Vec<Value> {
    let scratch = Scratch::new();
    let map = scratch
        .write(file, code)
        .run(&["map", "--format", "json"])
        .json();
    map["calls"].as_array().unwrap().clone()
}

/// The fixed tokens of the first call's tools, and what their first row is called.
fn tools_of(file: &str, code: &str) -> (u64, String) {
    let calls = calls_of(file, code);
    let parts = calls[0]["parts"].as_array().unwrap().iter();
    let tools: Vec<_> = parts.filter(|part| part["layer"] == "tools").collect();
    let tokens = tools.iter().filter_map(|part| part["tokens"].as_u64());
    (tokens.sum(), tools[0]["what"].as_str().unwrap().to_owned())
}

#[test]
fn every_tool_of_a_registry_counts() {
    let (long, short) = ("word ".repeat(100), "word ".repeat(60));
    let python = format!(
        "class Tool:\n    \
             def schema(self): return {{'name': 'a', 'description': self.description}}\n\
         class Bash(Tool):\n    description = '{long}'\n\
         class Grep(Tool):\n    @property\n    def description(self): return '{short}'\n\
         def ask(client, tools: list[Tool]):\n    \
             client.responses.create(model='gpt-5', tools=[t.schema() for t in tools], input='a')\n"
    );
    let rust = format!(
        r#"trait Tool {{ fn about(&self) -> &str; }}
        struct Bash; impl Tool for Bash {{ fn about(&self) -> &str {{ "{long}" }} }}
        struct Grep; impl Tool for Grep {{ fn about(&self) -> &str {{ "{short}" }} }}
        fn schema<T: Tool + ?Sized>(tool: &T) -> Value {{ json!({{"name": "a", "description": tool.about()}}) }}
        fn ask(all: &[Box<dyn Tool>]) {{
            let tools: Vec<_> = all.iter().map(|it| schema(it.as_ref())).collect();
            post(json!({{"model": "gpt-5", "tools": tools, "messages": [{{"role": "user", "content": "a"}}]}}));
        }}"#
    );
    for (file, code) in [("app.py", python), ("app.rs", rust)] {
        let (tokens, what) = tools_of(file, &code);
        assert!((160..170).contains(&tokens), "{file}: {tokens}");
        assert_eq!(what, "a list of tools");
    }
}

#[test]
fn a_tool_is_described_by_its_docstring_or_by_the_call_that_makes_it() {
    let code = format!(
        "from langchain.agents import create_agent\n\
         from langchain_core.tools import StructuredTool\n\
         def bash(command):\n    '{}'\n\
         class Files:\n    \
             def __init__(self): self.tools = [StructuredTool.from_function(grep, description='{}')]\n\
         agent = create_agent('openai:gpt-5', tools=[bash], middleware=[Files()], system_prompt='Desk')\n",
        "word ".repeat(100),
        "word ".repeat(60),
    );
    let (tokens, what) = tools_of("app.py", &code);
    assert!((160..170).contains(&tokens), "{tokens}");
    assert_eq!(what, "2 tools");
}

#[test]
fn a_helper_that_adds_nothing_gives_one_call_for_each_caller() {
    let scratch = Scratch::new();
    scratch.write(
        "app.py",
        "def ask(client, text):\n    \
             client.chat.completions.create(model='gpt-5', messages=[{'role': 'user', 'content': text}])\n\
         def terms(client, page): ask(client, 'List the terms in: ' + page)\n\
         def translate(client, page): ask(client, 'Translate: ' + page)\n",
    );
    let map = scratch.run(&["map", "--format", "json"]).json();
    let calls = map["calls"].as_array().unwrap().iter();
    let lines: Vec<_> = calls.map(|call| &call["line"]).collect();
    assert_eq!(json!(lines), json!([3, 4]));
}

#[test]
fn a_call_with_a_model_is_listed_though_none_of_its_text_is_in_sight() {
    let scratch = Scratch::new();
    scratch.write(
        "app.py",
        "import requests\ndef ask(url, question):\n    \
             requests.post(url, json={'model': 'gpt-5', 'messages': [{'role': 'user', 'content': question}]})\n",
    );
    let map = scratch.run(&["map", "--format", "json"]).json();
    assert_eq!(map["calls"][0]["model"], "gpt-5");
}

#[test]
fn a_template_is_read_where_a_library_is_given_its_name() {
    let scratch = Scratch::new();
    scratch.write("src/prompts/desk.md", "You sell tickets.");
    scratch.write(
        "src/main.rs",
        r#"fn ask(turns: Vec<Value>) {
            post(json!({"model": "gpt-5", "system": embedded_prompt("desk"), "messages": turns}));
        }"#,
    );
    let map = scratch.run(&["map", "--format", "json"]).json();
    assert_eq!(map["calls"][0]["parts"][0]["path"], "src/prompts/desk.md");
}

#[test]
fn caching_middleware_counts_however_it_gets_into_the_list() {
    let scratch = Scratch::new();
    scratch.write(
        "app.py",
        "from langchain.agents import create_agent\n\
         from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware\n\
         middleware = []\n\
         middleware.extend([AnthropicPromptCachingMiddleware()])\n\
         agent = create_agent('anthropic:claude-sonnet-4-5', system_prompt='Desk', middleware=middleware)\n",
    );
    assert!(scratch.run(&["map"]).stdout.contains("◆ breakpoint"));
}

#[test]
fn of_the_files_that_a_path_may_name_only_the_longest_counts() {
    let scratch = Scratch::new();
    scratch.write("prompts/desk.md", "word ".repeat(100));
    scratch.write("prompts/cargo.md", "word ".repeat(60));
    scratch.write(
        "app.py",
        "def ask(client, role, given):\n    \
             system = given or open(f'prompts/{role}.md').read()\n    \
             client.responses.create(model='gpt-5', instructions=system, input='a')\n",
    );
    let map = scratch.run(&["map", "--format", "json"]).json();
    let parts = map["calls"][0]["parts"].as_array().unwrap().iter();
    let tokens: u64 = parts.filter_map(|part| part["tokens"].as_u64()).sum();
    assert!((100..110).contains(&tokens), "{tokens}");
    let other = &map["calls"][0]["system_alternatives"][0];
    assert_eq!(other["path"], "prompts/cargo.md");
    assert!((60..70).contains(&other["tokens"].as_u64().unwrap()));
    let listed = |all: &[&str]| {
        scratch
            .run(&[&["map"], all].concat())
            .stdout
            .contains("cargo.md:1 (")
    };
    assert!(listed(&["--all"]) && !listed(&[]));
}

#[test]
fn a_long_entry_still_shows_the_largest_text_of_each_layer() {
    let scratch = Scratch::new();
    let ids: String = (0..30).map(|_| "        str(uuid.uuid4()),\n").collect();
    scratch.write("policy.md", "word ".repeat(2000));
    scratch.write(
        "app.py",
        format!(
            "import uuid\ndef ask(client):\n    system = ''.join([\n{ids}        \
                 open('policy.md').read()])\n    \
                 client.responses.create(model='gpt-5', instructions=system, input='a')\n"
        ),
    );
    let map = scratch.run(&["map"]).stdout;
    assert!(
        map.contains("more parts") && map.contains("policy.md:1"),
        "{map}"
    );
}

#[test]
fn a_class_that_is_passed_as_a_value_is_not_taken_to_hold_nothing() {
    let scratch = Scratch::new();
    scratch.write(
        "app.py",
        "class Settings:\n    opening: str\n\
         def load(kind):\n    return kind(**fetch())\n\
         client.responses.create(model='gpt-5', instructions=load(Settings).opening, input='Hello')\n",
    );
    let map = scratch.run(&["map", "--format", "json"]).json();
    assert_eq!(map["calls"][0]["coverage"], "partial");
}

/// What each part of the first call is called, in one layer.
fn parts_of(layer: &str, file: &str, code: &str) -> Vec<String> {
    let scratch = Scratch::new();
    scratch.write(file, code);
    let map = scratch.run(&["map", "--format", "json"]).json();
    let parts = map["calls"][0]["parts"].as_array().unwrap().iter();
    let own = parts.filter(|part| part["layer"] == layer);
    own.map(|part| part["what"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_field_that_a_turn_prints_is_not_taken_for_fixed_text() {
    let code = "class Desk:\n    def __init__(self, guest):\n        self.guest = guest\n    \
        def ask(self, client):\n        turn = {'role': 'user', 'content': f'Greet {self.guest} now.'}\n        \
        client.chat.completions.create(model='gpt-5', messages=[turn])\n";
    assert_eq!(
        parts_of("messages", "desk.py", code),
        ["text", "the question", "text"]
    );
}

#[test]
fn records_that_each_hold_a_turn_are_a_history() {
    let code = "class Held { message: any; constructor(message: any) { this.message = message; } }\n\
        class Desk {\n  held: Held[] = [];\n  \
        add(message: any) { const one: Held = { message }; this.held.push(one); }\n  \
        ask(client) { client.chat.completions.create({ model: 'gpt-5', messages: this.held.map((it) => it.message) }); }\n}\n\
        export const say = (desk: Desk, content) => desk.add({ role: 'user', content });\n";
    assert!(parts_of("messages", "desk.ts", code).contains(&"history".into()));
}

#[test]
fn system_text_that_an_adapter_is_given_among_turns_is_said_to_be_there() {
    let code = "def relay(client, turns):\n    out = []\n    for turn in turns:\n        \
        if turn.role == 'system':\n            out.append({'role': 'system', 'content': turn.content})\n        \
        else:\n            out.append({'role': 'user', 'content': turn.content})\n    \
        client.chat.completions.create(model='gpt-5', messages=out)\n";
    assert_eq!(
        parts_of("system", "relay.py", code),
        ["among the given turns"]
    );
}

#[test]
fn a_decorator_adds_its_tool_to_the_agent_that_a_table_of_functions_passes_it() {
    let code = "from pydantic_ai import Agent\n\
        def with_tides(agent):\n    @agent.tool\n    def tides(context):\n        'Gives the height of the tide.'\n\
        SETUPS = {'tides': with_tides}\n\
        def ask(name, turns):\n    agent = Agent('openai:gpt-5', instructions='Run the desk.')\n    \
        SETUPS[name](agent)\n    agent.run_sync('Hello', message_history=turns)\n";
    let (tokens, what) = tools_of("desk.py", code);
    assert!(tokens > 0 && what == "1 tool", "{tokens} {what}");
}

#[test]
fn the_callers_of_one_agent_share_its_entry() {
    let code = "import openai\n\
        turns = []\n\
        def run(client, system):\n    turns.append({'role': 'user', 'content': input()})\n    \
        client.responses.create(model='gpt-5', instructions=system, input=turns)\n\
        DESK = 'Run the desk.'\n\
        def from_mail(client):\n    run(client, DESK)\n\
        def from_phone(client):\n    run(client, DESK)\n\
        def from_kiosk(client):\n    run(client, 'Sell tickets.')\n";
    let calls = calls_of("desk.py", code);
    let lines = |call: &Value| (call["line"].clone(), call["also_at"].clone());
    assert_eq!(
        calls.iter().map(lines).collect::<Vec<_>>(),
        [
            (json!(8), json!([{"path": "desk.py", "line": 10}])),
            (json!(12), json!([]))
        ]
    );
}

#[test]
fn a_saved_conversation_is_no_model_call() {
    let saved = |more: &str| {
        let code = format!(
            "def save(store, turns):\n    store.put({{'model': 'gpt-5', 'system': 'Run the desk.', 'messages': turns{more}}})\n"
        );
        calls_of("desk.py", &code).len()
    };
    assert_eq!((saved(""), saved(", 'usage': {}")), (1, 0));
}

#[test]
fn tools_are_read_from_each_file_of_a_glob() {
    let code = "import json, openai, pathlib\n\
        def load():\n    for path in sorted((pathlib.Path(__file__).parent / 'tools').glob('*.json')):\n        \
        yield {'type': 'function', 'function': json.loads(path.read_text())}\n\
        def ask(client, turns):\n    client.chat.completions.create(model='gpt-5', messages=turns, tools=list(load()))\n";
    let tokens = |names: &[&str]| {
        let scratch = Scratch::new();
        for name in names {
            scratch.write(
                format!("tools/{name}.json"),
                json!({"name": name, "description": "Looks it up."}).to_string(),
            );
        }
        let map = scratch
            .write("desk.py", code)
            .run(&["map", "--format", "json"])
            .json();
        map["calls"][0]["fixed_tokens"].as_u64().unwrap()
    };
    assert!(tokens(&[]) < tokens(&["tide"]) && tokens(&["tide"]) < tokens(&["tide", "wind"]));
}

#[test]
fn a_class_that_is_passed_and_then_called_has_its_defaults() {
    let code = "import dataclasses, openai\n\
        @dataclasses.dataclass\nclass Tide:\n    name: str = 'tide'\n    description: str = 'Looks up the tides.'\n\
        def made(kind):\n    return kind()\n\
        def ask(client, turns):\n    tools = [{'name': it.name, 'description': it.description} for it in [made(Tide)]]\n    \
        client.responses.create(model='gpt-5', input=turns, tools=tools)\n";
    assert!(tools_of("desk.py", code).0 > 0);
}

#[test]
fn a_plugin_adds_its_tools() {
    let code = "import { tool } from '@opencode-ai/plugin';\n\
        export const Desk = async () => ({ 'chat.message': note, tool: { tide: tool({ description: 'Looks up the tides.' }) } });\n";
    assert_eq!(tools_of("desk.ts", code).1, "1 tool");
}

#[test]
fn a_body_of_which_nothing_is_known_is_a_call_only_beside_an_endpoint() {
    let calls = |path| {
        let code = format!(
            "def relay(http, model, turns):\n    http.post('{path}', json={{'model': model, 'messages': turns}})\n"
        );
        calls_of("desk.py", &code).len()
    };
    assert_eq!((calls("/v1/chat/completions"), calls("/v1/drafts")), (1, 0));
}

#[test]
fn system_text_that_only_a_parser_gives_is_said_to_be_out_of_sight() {
    let code = "struct Agent { opening: String }\nstruct Desk { agent: Agent }\n\
        impl Desk { pub fn ask(&self) {\n\
        post(json!({\"model\": \"gpt-5\", \"system\": format!(\"Desk. {}\", self.agent.opening), \"messages\": []}));\n} }\n";
    assert_eq!(calls_of("desk.rs", code)[0]["coverage"], "partial");
}

#[test]
fn a_package_that_is_checked_from_inside_finds_its_own_modules() {
    let scratch = Scratch::new();
    scratch.write("desk/__init__.py", "");
    scratch.write(
        "desk/words.py",
        "import time\ndef opening():\n    return f'It is {time.time()}.'\n",
    );
    scratch.write(
        "desk/ask.py",
        "from desk.words import opening\ndef ask(client, turns):\n    client.responses.create(model='gpt-5', instructions=opening(), input=turns)\n",
    );
    let report = scratch
        .run_in("desk", &["check", "--format", "concise"])
        .stdout;
    assert!(
        report.starts_with("words.py:3:") && report.contains("clock-in-prefix"),
        "{report}"
    );
}

/// The place and the files of the system text of each call in a project.
fn system_files(scratch: &Scratch) -> Value {
    let map = scratch.run(&["map", "--format", "json"]).json();
    let of_call = |call: &Value| {
        let parts = call["parts"].as_array().unwrap().iter();
        let texts = parts.filter(|it| it["layer"] == "system" && it["changes"] == "never");
        let files: Vec<_> = texts.map(|it| &it["path"]).collect();
        json!([call["line"], files])
    };
    map["calls"]
        .as_array()
        .unwrap()
        .iter()
        .map(of_call)
        .collect()
}

#[test]
fn a_loop_that_runs_several_agents_gives_a_call_for_each_with_its_own_files() {
    let scratch = Scratch::new();
    scratch.write("rules.md", "No swimming in the harbour.");
    scratch.write("tides.md", "The tide turns twice a day.");
    scratch.write(
        "desk.py",
        "def run(client, turns):\n    \
             while True:\n        \
                 reply = client.chat.completions.create(model='gpt-5', messages=turns)\n        \
                 turns.append({'role': 'assistant', 'content': reply.text})\n\
         def desk(client):\n    \
             text = open('rules.md').read() + '\\n' + open('tides.md').read()\n    \
             run(client, [{'role': 'system', 'content': text}])\n\
         def pilot(client):\n    \
             run(client, [{'role': 'system', 'content': 'Guide the ship.'}])\n",
    );
    assert_eq!(
        system_files(&scratch),
        json!([[7, ["rules.md", "tides.md"]], [9, ["desk.py"]]])
    );
}

#[test]
fn the_settings_that_the_code_names_count_before_larger_ones() {
    let scratch = Scratch::new();
    scratch.write("config/usual.yaml", "opening: Run the desk.\n");
    scratch.write(
        "config/festival.yaml",
        "opening: Run the desk, and tell every visitor about the festival.\n",
    );
    scratch.write(
        "desk.py",
        "DEFAULT = 'config/usual.yaml'\n\
         class Settings(BaseModel):\n    \
             opening: str\n\
         def ask(client, settings: Settings):\n    \
             client.responses.create(model='gpt-5', instructions=settings.opening, input='Hello')\n",
    );
    assert_eq!(system_files(&scratch), json!([[5, ["config/usual.yaml"]]]));
}

#[test]
fn a_clock_that_is_kept_has_the_rate_of_its_keeping() {
    let cases = [
        (
            "python",
            "A session that is begun",
            json!(["conversation", "conversation"]),
        ),
        (
            "python",
            "A session's history is no part",
            json!(["maybe", "process"]),
        ),
        (
            "typescript",
            "A session and a prompt",
            json!(["conversation"]),
        ),
        (
            "typescript",
            "A session that is stored after",
            json!(["conversation", "conversation"]),
        ),
        ("python", "A loop's deadline", json!(["request", "maybe"])),
        ("go", "A bare return", json!(["process"])),
        ("rust", "Messages as variants", json!(["process"])),
    ];
    for (language, title, expected) in cases {
        let (scratch, projects) = (Scratch::new(), Project::all_in(language));
        let project = projects.iter().find(|it| it.title.starts_with(title));
        project.unwrap().write(&scratch);
        let map = scratch.run(&["map", "--format", "json"]).json();
        let calls = map["calls"].as_array().unwrap().iter();
        let parts = calls.flat_map(|call| call["parts"].as_array().unwrap());
        let varying = parts.filter(|it| it["layer"] == "system" && it["changes"] != "never");
        let rates: Value = varying.map(|it| it["changes"].clone()).collect();
        assert_eq!(rates, expected, "{title}");
    }
}

#[test]
fn a_session_that_a_helper_returns_has_a_history() {
    let scratch = Scratch::new();
    scratch.write(
        "desk.py",
        "SESSIONS = {}\n\
         def session_of(user):\n    \
             return SESSIONS.setdefault(user, {'turns': []})\n\
         def ask(client, user, question):\n    \
             session = session_of(user)\n    \
             session['turns'].append({'role': 'user', 'content': question})\n    \
             client.responses.create(model='gpt-5', input=session['turns'])\n",
    );
    let map = scratch.run(&["map"]).stdout;
    let rows = map
        .lines()
        .filter(|it| it.contains("desk.py:") && it.starts_with(' '));
    let has_history: Vec<_> = rows.map(|it| it.contains("history")).collect();
    assert_eq!(has_history, [true, false], "{map}");
}

#[test]
fn what_an_override_puts_ahead_of_its_base_stands_ahead() {
    let scratch = Scratch::new();
    scratch.write(
        "desk.py",
        "import time\n\
         class Desk:\n    \
             def opening(self): return 'Run the desk.'\n    \
             def ask(self, client, turns):\n        \
                 client.responses.create(model='gpt-5', instructions=self.opening(), input=turns)\n\
         class NightDesk(Desk):\n    \
             def opening(self): return str(time.time()) + super().opening()\n",
    );
    let map = scratch.run(&["map", "--format", "json"]).json();
    let parts = map["calls"][0]["parts"].as_array().unwrap();
    let system = parts.iter().filter(|it| it["layer"] == "system");
    let rates: Value = system.map(|it| it["changes"].clone()).collect();
    assert_eq!(rates, json!(["request", "never"]));
}
