//! The marker that `--fix` adds, and changes to code that sets markers out of a request's sight.

use super::NOTHING;
use crate::support::Scratch;

const LOOP: &str = r#"import anthropic
def chat(rules):
    client, turns = anthropic.Anthropic(), []
    while True:
        turns.append({"role": "user", "content": input()})
        reply = client.messages.create(
            model="claude-sonnet-4-5",
            system=rules,
            messages=turns,
        )
        turns.append({"role": "assistant", "content": reply.content})
"#;

fn fixed(path: &str, code: &str) -> String {
    let scratch = Scratch::new();
    scratch.write(path, code).run(&["check", "--fix"]);
    scratch.read(path)
}

#[test]
fn a_loop_that_resends_its_history_gains_the_top_level_marker() {
    let marked = LOOP.replace(
        "messages=turns,\n",
        "messages=turns,\n            cache_control={\"type\": \"ephemeral\"},\n",
    );
    assert_eq!(fixed("chat.py", LOOP), marked);
    assert_eq!(
        Scratch::new()
            .write("chat.py", marked)
            .run(&["check"])
            .status,
        0
    );
}

#[test]
fn typescript_gains_it_too() {
    let code = r#"import Anthropic from "@anthropic-ai/sdk";
export async function chat(system, next) {
  const messages = [];
  for (;;) {
    messages.push({ role: "user", content: await next() });
    await new Anthropic().messages.create({ model: "claude-sonnet-4-5", system, messages });
  }
}
"#;
    let marked = code.replace(
        "messages });",
        r#"messages, cache_control: { type: "ephemeral" } });"#,
    );
    assert_eq!(fixed("chat.ts", code), marked);
}

#[test]
fn a_marker_that_could_be_rejected_is_shown_and_not_added() {
    for code in [
        LOOP.replace("Anthropic()", "AnthropicBedrock()"),
        LOOP.replace("system=rules", "system=rules, **rules.options"),
    ] {
        assert_eq!(fixed("chat.py", &code), code);
        let findings = Scratch::new().write("chat.py", &code).findings(&[]);
        let missing = findings
            .iter()
            .find(|it| it["rule"] == "missing-breakpoint");
        assert_eq!(missing.unwrap()["fix"]["safe"], false, "{code}");
    }
}

#[test]
fn a_helper_that_stops_marking_turns_blocks() {
    let marking = "def prepare(turns):\n    turns = [dict(turn) for turn in turns]\n    \
                   turns[-1]['content'][-1]['cache_control'] = {'type': 'ephemeral'}\n    return turns\n";
    let plain = "def prepare(turns):\n    return [dict(turn) for turn in turns]\n";
    let blocking = |old, new| {
        let scratch = Scratch::repository_of(&[("prepare.py", old)]);
        scratch.write("prepare.py", new).stage();
        scratch.blocking_rules(&["--staged"])
    };
    assert_eq!(blocking(marking, plain), ["missing-breakpoint"]);
    assert_eq!(blocking(plain, marking), NOTHING);
}
