//! The ways along which `map` follows a value to its text.

use serde_json::Value;

use crate::support::Scratch;

fn calls(files: &[(&str, &str)]) -> Vec<Value> {
    let scratch = Scratch::new();
    for (path, text) in files {
        scratch.write(path, text);
    }
    let map = scratch.run(&["map", "--format", "json"]).json();
    map["calls"].as_array().unwrap().clone()
}

/// The rows of one layer of the first call, each as `what path:line`.
fn rows(layer: &str, files: &[(&str, &str)]) -> Vec<String> {
    let calls = calls(files);
    let parts = calls[0]["parts"].as_array().unwrap().iter();
    let row = |part: &Value| {
        let text = |key: &str| part[key].as_str().unwrap().to_owned();
        format!("{} {}:{}", text("what"), text("path"), part["line"])
    };
    parts.filter(|it| it["layer"] == layer).map(row).collect()
}

#[test]
fn the_results_of_gathered_tasks_are_kept_apart() {
    let code = "import asyncio, uuid
async def ticket(): return str(uuid.uuid4())
async def rules(): return 'Run the desk.'
async def ask(client):
    number, system = await asyncio.gather(ticket(), rules())
    await client.responses.create(model='gpt-5', instructions=system, input=number)
";
    assert_eq!(rows("system", &[("desk.py", code)]), ["text desk.py:3"]);
}

#[test]
fn objects_that_a_loop_makes_have_the_text_of_its_items() {
    let code = "DESKS = [{'name': 'north', 'rules': 'Run the north desk.'}]
class Desk:
    def __init__(self, rules):
        self.rules = rules
    def ask(self, client, turns):
        client.responses.create(model='gpt-5', instructions=self.rules, input=turns)
def open_all():
    desks = {}
    for row in DESKS:
        desks[row['name']] = Desk(row['rules'])
    return desks
";
    assert_eq!(rows("system", &[("desk.py", code)]), ["text desk.py:1"]);
}

#[test]
fn a_settings_file_that_code_names_gives_a_field_its_text() {
    let code = "import dataclasses, tomllib
@dataclasses.dataclass
class Model:
    system_prompt: str
BLANK = Model(system_prompt='')
def load(folder):
    return parse(Model, folder / 'agent.toml')
def ask(client, model: Model, turns):
    client.responses.create(model='gpt-5', instructions=model.system_prompt, input=turns)
";
    let settings = "[model]\nsystem_prompt = 'Run the desk.'\n";
    let text_in = |path| {
        let rows = rows("system", &[("desk.py", code), (path, settings)]);
        rows.contains(&format!("text {path}:2"))
    };
    assert!(text_in("agents/desk/agent.toml"));
    assert!(!text_in("agents/desk/other.toml"));
}

#[test]
fn tools_are_read_from_the_files_of_one_name_in_any_folder() {
    let code = "import yaml
def tools_in(folder):
    listed = yaml.safe_load((folder / 'bundle.yaml').read_text())['tools']
    return [{'name': name, 'description': tool['about']} for name, tool in listed.items()]
def ask(client, folder, turns):
    client.responses.create(model='gpt-5', tools=tools_in(folder), input=turns)
";
    let bundle = "tools:\n  tide:\n    about: Gives the height of the tide at a port.\n";
    let tokens = |paths: &[&str]| {
        let mut files = vec![("desk.py", code)];
        files.extend(paths.iter().map(|&path| (path, bundle)));
        calls(&files)[0]["fixed_tokens"].as_u64().unwrap()
    };
    let (one, two) = ("sea/bundle.yaml", "river/bundle.yaml");
    assert_eq!(tokens(&["sea/other.yaml"]), tokens(&[]));
    assert!(tokens(&[]) < tokens(&[one]) && tokens(&[one]) < tokens(&[one, two]));
}

#[test]
fn a_request_that_is_only_measured_is_no_call() {
    let code = r#"pub struct Request { model: String, system: String, messages: Vec<Turn> }
fn send(request: Request) {
    post(serde_json::json!({"model": request.model, "system": request.system, "messages": request.messages}));
}
fn size(request: &Request) -> usize { request.messages.len() }
fn is_large(request: &Request) -> bool { size(request) > 9 }
pub fn ask(messages: Vec<Turn>) {
    let probe = Request { model: "claude-sonnet-4-6".into(), system: "Guess.".into(), messages: vec![] };
    let _ = is_large(&probe);
    send(Request { model: "claude-sonnet-4-6".into(), system: "Run the desk.".into(), messages });
}
"#;
    let calls = calls(&[("src/main.rs", code)]);
    let lines: Vec<_> = calls.iter().map(|it| &it["line"]).collect();
    assert_eq!(lines, [10]);
}

#[test]
fn a_variant_s_field_is_not_taken_for_a_function_of_its_name() {
    let code = r#"enum Block { Text { text: String } }
impl Block {
    fn text(text: String) -> Self { Self::Text { text } }
}
pub fn log() -> Block { Block::text(chrono::Utc::now().to_string()) }
pub fn ask() {
    let block: Block = Block::text("Run the desk.".into());
    let Block::Text { text } = block;
    post(serde_json::json!({"model": "claude-sonnet-4-6", "system": text, "messages": []}));
}
"#;
    assert_eq!(
        rows("system", &[("src/main.rs", code)]),
        ["text src/main.rs:7"]
    );
}

#[test]
fn each_agent_of_a_factory_has_its_own_system_text() {
    let code = "import time
from pydantic_ai import Agent
def make(rules):
    return Agent('openai:gpt-5', instructions=rules + ' Be brief.')
def ask(question):
    return make('Run the desk.').run_sync(question)
clock = make(f'It is {time.time()}.')
";
    let calls = calls(&[("desk.py", code)]);
    let summary = |call: &Value| {
        let mut parts = call["parts"].as_array().unwrap().iter();
        let has_clock = parts.any(|it| it["what"] == "a clock");
        (call["line"].as_u64().unwrap(), has_clock)
    };
    let summaries: Vec<_> = calls.iter().map(summary).collect();
    assert_eq!(summaries, [(6, false), (7, true)]);
}

#[test]
fn an_agent_s_own_loop_is_shown_as_its_history() {
    let code =
        "from agents import Agent\ndesk = Agent(name='desk', instructions='Run the desk.')\n";
    let rows = rows("messages", &[("desk.py", code)]);
    assert_eq!(rows, ["the agent's steps desk.py:2"]);
}

/// The fixed tokens of the first call, and the lines of the other system text that it may send.
fn counted(file: &str, code: &str) -> (u64, Vec<u64>) {
    let call = &calls(&[(file, code)])[0];
    let others = call["system_alternatives"].as_array().unwrap().iter();
    let lines = others.map(|it| it["line"].as_u64().unwrap());
    (call["fixed_tokens"].as_u64().unwrap(), lines.collect())
}

#[test]
fn of_texts_that_exclude_each_other_only_the_largest_counts() {
    let code = |night: &str| {
        format!(
            "import os
DAY = 'Run the desk by day, when the ferries come and go.'
NIGHT = '{night}'
def by_day(): return DAY + os.environ['PORT'] + os.environ['PIER']
def by_night(): return NIGHT
def ask(client, is_day, turns):
    client.responses.create(model='gpt-5', instructions=by_day() if is_day else by_night(), input=turns)
"
        )
    };
    let (short, long) = ("Sleep.".to_owned(), ["word"; 40].join(" "));
    assert_eq!(counted("desk.py", &code(&short)), (12, vec![3]));
    assert_eq!(counted("desk.py", &code(&long)), (40, vec![2]));
    let map = &calls(&[("desk.py", &code(&long))])[0];
    let mut parts = map["parts"].as_array().unwrap().iter();
    let setting = parts.find(|it| it["what"] == "a setting").unwrap();
    assert_eq!(setting["alternative"], true);
}

#[test]
fn a_pattern_is_no_part_of_the_text_that_it_tidies() {
    let tidied = |call: &str| {
        let code = format!(
            "import re\nSPACES = re.compile(r'(?<=[a-z])[ ]+(?=[.,;:!?])')\nRULES = 'Run the desk.'
def ask(client, turns):
    client.responses.create(model='gpt-5', instructions={call}, input=turns)
"
        );
        rows("system", &[("desk.py", &code)])
    };
    assert_eq!(tidied("SPACES.sub('', RULES)"), ["text desk.py:3"]);
    assert_eq!(tidied("re.sub(r'[ ]+$', '', RULES)"), ["text desk.py:3"]);
}

#[test]
fn a_project_s_notes_for_agents_are_not_those_of_its_user() {
    let code = |name| {
        format!(
            "def ask(client, folder, turns):
    client.responses.create(model='gpt-5', instructions=(folder / '{name}').read_text(), input=turns)
"
        )
    };
    let first = |name| rows("system", &[("desk.py", &code(name)), (name, "Be brief.")]).remove(0);
    assert_eq!(first("desk.md"), "text desk.md:1");
    assert_eq!(first("AGENTS.md"), "live data desk.py:2");
}

#[test]
fn a_tsconfig_may_leave_its_paths_to_another() {
    let files = [
        ("tsconfig.json", r#"{"references": [{"path": "./tsconfig.app.json"}]}"#),
        ("tsconfig.app.json", r#"{"compilerOptions": {"paths": {"@desk/*": ["lib/*"]}}}"#),
        ("lib/rules.ts", "export const rules = 'Run the desk.';"),
        (
            "ask.ts",
            "import { rules } from '@desk/rules';
export const ask = (client, input) => client.responses.create({ model: 'gpt-5', instructions: rules, input });",
        ),
    ];
    assert_eq!(rows("system", &files), ["text lib/rules.ts:1"]);
}

#[test]
fn what_go_fills_in_through_a_pointer_is_said_to_be_there() {
    let first = |fill: &str| {
        let code = format!(
            r#"package main
import ("flag"; "github.com/anthropics/anthropic-sdk-go"; "github.com/spf13/viper")
type Settings struct {{ Rules string }}
func Ask(client anthropic.Client, turns []anthropic.MessageParam) {{
	var settings Settings
	{fill}
	client.Messages.New(ctx, anthropic.MessageNewParams{{Model: "claude-haiku-4-5", Messages: turns,
		System: []anthropic.TextBlockParam{{{{Text: settings.Rules}}}}}})
}}
"#
        );
        rows("system", &[("main.go", &code)]).remove(0)
    };
    assert_eq!(first("viper.Unmarshal(&settings)"), "parsed data main.go:6");
    assert_eq!(
        first(r#"flag.StringVar(&settings.Rules, "rules", "", "")"#),
        "a setting main.go:6"
    );
}

#[test]
fn a_history_is_found_in_an_object_that_a_table_holds() {
    let code = "class Chat:
    def __init__(self): self.turns = []
class Desk:
    def __init__(self): self.chats = {}
    def open(self, guest): self.chats[guest] = Chat()
    def ask(self, client, guest, question):
        self.chats[guest].turns.append({'role': 'user', 'content': question})
        client.chat.completions.create(model='gpt-5', messages=self.chats[guest].turns)
";
    assert!(rows("messages", &[("desk.py", code)]).contains(&"history desk.py:7".into()));
}

#[test]
fn labels_notices_and_empty_tools_are_no_model_calls() {
    let files = [
        (
            "tabs.ts",
            "export const tabs = { messages: 'Inbox', tools: 'Workshop' };",
        ),
        (
            "audit.ts",
            "export const note = (logger, messages) => logger.trace('Sent', { system: 'Run the desk.', messages });",
        ),
        (
            "notice.py",
            "import dataclasses
@dataclasses.dataclass
class SystemMessage:
    content: str
def warn(screen): screen.show(SystemMessage(content='The desk is closed.'))
",
        ),
        (
            "tide.py",
            "from langchain_core.tools import tool\n@tool('tide')\ndef tide(port): return 3\n",
        ),
    ];
    assert_eq!(calls(&files), [] as [Value; 0]);
}

#[test]
fn text_that_lies_too_deep_is_still_traced_to_the_data_that_holds_it() {
    let code = "import json
def ask(client, path, turns):
    plan = json.load(open(path))
    rules = plan['desks']['north']['shifts']['day']['rules']
    client.responses.create(model='gpt-5', instructions=rules, input=turns)
";
    assert!(rows("system", &[("desk.py", code)]).contains(&"parsed data desk.py:3".into()));
}

#[test]
fn what_only_a_sample_calls_is_given_by_the_library_s_user() {
    let library = "class Desk:
    def __init__(self, rules): self.rules = rules
    def ask(self, client):
        client.responses.create(model='gpt-5', instructions=self.rules, input='Hello')
";
    let caller = "from desk import Desk\nDesk('Talk like a pirate.')\n";
    let system = |path| rows("system", &[("desk.py", library), (path, caller)]);
    assert_eq!(system("main.py"), ["text main.py:2"]);
    assert_eq!(system("examples/pirate.py"), ["an input desk.py:4"]);
}

#[test]
fn a_file_is_found_by_its_package_or_where_a_setting_may_name_another() {
    for path in [
        "importlib.resources.files('desk.texts').joinpath('rules.md')",
        "pathlib.Path('desk/texts/rules.md' if not os.getenv('RULES') else os.getenv('RULES'))",
    ] {
        let code = format!(
            "import importlib.resources, os, pathlib
def ask(client, turns):
    client.responses.create(model='gpt-5', instructions={path}.read_text(), input=turns)
"
        );
        let files = [("ask.py", &*code), ("desk/texts/rules.md", "Be brief.")];
        assert_eq!(
            rows("system", &files),
            ["text desk/texts/rules.md:1"],
            "{path}"
        );
    }
}

#[test]
fn turns_that_are_each_wrapped_in_a_record_are_a_history() {
    let python = "import dataclasses
@dataclasses.dataclass
class Logged:
    turn: dict
class Desk:
    def __init__(self): self.log = []
    def ask(self, client, question):
        self.log.append(Logged(turn={'role': 'user', 'content': question}))
        client.chat.completions.create(model='gpt-5', messages=[it.turn for it in self.log])
";
    let go = r#"package main
type Turn struct{ Role, Content string }
type Logged struct{ Turn }
type Desk struct{ Log []Logged }
func (desk *Desk) Ask(question string) {
	desk.Log = append(desk.Log, Logged{Turn: Turn{Role: "user", Content: question}})
	var turns []Turn
	for _, logged := range desk.Log {
		turns = append(turns, logged.Turn)
	}
	post(Request{Model: "gpt-5", Messages: turns})
}
"#;
    for file in [("desk.py", python), ("desk.go", go)] {
        let rows = rows("messages", &[file]);
        assert!(rows.iter().any(|it| it.starts_with("history")), "{rows:?}");
    }
}

#[test]
fn a_request_may_be_returned_inside_a_record() {
    let code = "import { streamText } from 'ai';
function plan(turns) {
  const request = { model: 'gpt-5', messages: [{ role: 'system', content: 'Run the desk.' }, ...turns] };
  return { request, started: true };
}
export const ask = (turns) => streamText({ ...plan(turns).request });
";
    assert_eq!(calls(&[("desk.ts", code)]).len(), 1);
    assert_eq!(rows("system", &[("desk.ts", code)]), ["text desk.ts:3"]);
}

#[test]
fn tools_that_an_object_files_by_name_keep_their_text() {
    let code = "const tide = { name: 'tide', description: 'Gives the tide.' };
class Shelf {
  byName: Record<string, any>;
  constructor(all: any[]) { this.byName = all.reduce((so, it) => { so[it.name] = it; return so; }, {}); }
  list() { return Object.entries(this.byName).map(([name, it]) => ({ name, description: it.description })); }
}
const send = (client, shelf: Shelf, input) => client.responses.create({ model: 'gpt-5', tools: shelf.list(), input });
export const ask = (client, input) => send(client, new Shelf([tide]), input);
";
    assert_eq!(
        rows("tools", &[("desk.ts", code)]),
        ["a list of tools desk.ts:1"]
    );
}

#[test]
fn turns_that_are_parsed_one_by_one_are_a_history() {
    let code = "import json
def ask(client, path):
    turns = []
    for line in open(path):
        turns.append(json.loads(line))
    client.chat.completions.create(model='gpt-5', messages=turns)
";
    assert_eq!(
        rows("messages", &[("desk.py", code)]),
        ["history desk.py:5"]
    );
}
