//! Changes that make a call cache less, where a full check gives a note or nothing.

use super::{FIXED, NOTHING, STAMP, agent, function, stamped_agent};
use crate::support::Scratch;

const MARKER: &str = r#", "cache_control": {"type": "ephemeral"}"#;

/// A call that caches a long policy.
fn desk() -> String {
    format!(
        r#"import anthropic
POLICY = '''{}'''
def answer(question, customer):
    return anthropic.Anthropic().messages.create(
        model="claude-sonnet-4-5",
        system=[{{"type": "text", "text": POLICY{MARKER}}}],
        messages=[{{"role": "user", "content": [{{"type": "text", "text": question}}]}}],
    )
"#,
        "Boats over twelve metres moor on the outer pontoon.\n".repeat(150)
    )
}

fn changed(old: &str, new: &str) -> Scratch {
    let scratch = Scratch::repository_of(&[("desk.py", old)]);
    scratch.write("desk.py", new).stage();
    scratch
}

/// The rules on which a change blocks, given that undoing it passes.
fn blocked_by(old: &str, new: &str) -> Vec<String> {
    assert_eq!(changed(new, old).blocking_rules(&["--staged"]), NOTHING);
    changed(old, new).blocking_rules(&["--staged"])
}

#[test]
fn a_marker_that_is_removed_or_moved_onto_the_question_blocks() {
    let unmarked = desk().replace(MARKER, "");
    assert_eq!(blocked_by(&desk(), &unmarked), ["missing-breakpoint"]);
    let moved = unmarked.replace(": question", &format!(": question{MARKER}"));
    assert_eq!(blocked_by(&desk(), &moved), ["breakpoint-on-volatile"]);
}

#[test]
fn an_input_ahead_of_the_policy_blocks_only_where_none_stood() {
    let personal = desk().replace(": POLICY", r#": f"You serve {customer}." + POLICY"#);
    assert_eq!(changed(&desk(), &personal).blocking_rules(&[]), NOTHING);
    assert_eq!(blocked_by(&desk(), &personal), ["system-changed"]);
    assert_eq!(
        blocked_by(
            &personal,
            &personal.replace("{customer}", "{customer.name}")
        ),
        NOTHING
    );
}

#[test]
fn a_model_with_a_higher_minimum_blocks() {
    assert_eq!(
        blocked_by(&desk(), &desk().replace("sonnet", "haiku")),
        ["below-minimum"]
    );
}

#[test]
fn a_further_model_that_it_may_run_on_does_not_block() {
    let among = |models| {
        desk().replace(
            r#""claude-sonnet-4-5""#,
            &format!("customer.model or {models}"),
        )
    };
    let (old, new) = (
        among("'claude-sonnet-4-5'"),
        among("('claude-haiku-4-5' if customer.is_free else 'claude-sonnet-4-5')"),
    );
    assert_eq!(blocked_by(&old, &new), NOTHING);
    assert_eq!(
        blocked_by(&old, &among("'claude-haiku-4-5'")),
        ["below-minimum"]
    );
}

#[test]
fn a_call_in_a_sample_may_cache_less() {
    let blocks = |path| {
        let scratch = Scratch::repository_of(&[("clock.py", STAMP), (path, &desk())]);
        let personal = desk().replace("\"text\": POLICY", "\"text\": f'For {customer}. ' + POLICY");
        scratch.write(path, personal).stage();
        scratch.blocking_rules(&["--staged"])
    };
    assert_eq!(blocks("desk/ask.py"), ["system-changed"]);
    assert_eq!(blocks("examples/ask.py"), NOTHING);
}

#[test]
fn a_call_that_leaves_its_marked_adapter_blocks_if_the_other_needs_markers() {
    let desk = |through: &str| {
        let policy = "Boats over twelve metres moor on the outer pontoon. ".repeat(150);
        format!(
            "def marked(http, model, system, turns):\n    \
             http.post({{'model': 'claude-sonnet-4-5', 'messages': turns, 'system': [{{'type': 'text', 'text': system{MARKER}}}]}})\n\
             def plain(http, model, system, turns):\n    \
             http.post({{'model': 'claude-sonnet-4-5', 'messages': turns, 'system': system}})\n\
             def any_host(http, model, system, turns):\n    \
             http.post({{'model': model, 'messages': turns, 'system': system}})\n\
             def answer(http, model, turns):\n    {through}(http, model, '{policy}', turns)\n"
        )
    };
    assert_eq!(
        blocked_by(&desk("marked"), &desk("plain")),
        ["missing-breakpoint"]
    );
    assert_eq!(blocked_by(&desk("marked"), &desk("any_host")), NOTHING);
}

#[test]
fn a_cache_key_that_is_removed_blocks() {
    let keyed = "def answer(client, rules, turns, chat):\n    \
                 client.chat.completions.create(model='gpt-5', messages=turns, prompt_cache_key=chat)\n";
    assert_eq!(
        blocked_by(keyed, &keyed.replace(", prompt_cache_key=chat", "")),
        ["missing-cache-key"]
    );
}

#[test]
fn a_marker_that_only_goes_out_of_sight_does_not_block() {
    let hidden = desk().replace(
        &format!(r#"[{{"type": "text", "text": POLICY{MARKER}}}]"#),
        "customer.blocks(POLICY)",
    );
    assert_eq!(
        changed(&desk(), &hidden).blocking_rules(&["--staged"]),
        NOTHING
    );
}

#[test]
fn an_old_clock_that_only_comes_into_sight_at_another_call_does_not_block() {
    let blocks = |old_system: &str| {
        let second = |system| stamped_agent() + &function("again", system);
        let scratch =
            Scratch::repository_of(&[("clock.py", STAMP), ("desk.py", &second(old_system))]);
        scratch.write("desk.py", second("stamp()")).stage();
        scratch.blocking_rules(&["--staged"])
    };
    assert_eq!(blocks("plugins.stamp()"), NOTHING);
    assert_eq!(blocks(FIXED), ["clock-in-prefix"]);
}

#[test]
fn the_report_leads_with_what_each_call_reuses() {
    let unmarked = desk().replace(MARKER, "");
    let report = |old: &str, new: &str, format| {
        changed(old, new)
            .run(&["check", "--staged", "--format", format])
            .stdout
    };
    insta::assert_snapshot!("reuse-lost", report(&desk(), &unmarked, "text"));
    insta::assert_snapshot!("reuse-gained", report(&unmarked, &desk(), "markdown"));
}

#[test]
fn a_merge_is_not_blocked_by_what_its_other_parent_has() {
    let scratch = Scratch::repository_of(&[("agent.py", &agent(FIXED)), ("clock.py", STAMP)]);
    scratch.git(&["branch", "topic"]);
    scratch.write("agent.py", stamped_agent()).commit();
    scratch.git(&["switch", "-q", "topic"]);
    scratch.write("notes.txt", "Ebb at noon.").commit();
    scratch.git(&["merge", "-q", "--no-commit", "main"]);
    assert_eq!(scratch.faults(&["--staged"]), NOTHING);
    scratch.write("second.py", agent(super::CLOCK)).stage();
    assert_eq!(scratch.faults(&["--staged"]), ["second.py:8"]);
}

#[test]
fn an_input_that_moves_ahead_of_the_policy_blocks() {
    let with = |text: &str| {
        desk().replace(
            "[{\"type\": \"text\", \"text\": POLICY",
            &format!("[{{\"type\": \"text\", \"text\": {text}"),
        )
    };
    let (behind, ahead) = (
        with(r#"POLICY + f"You serve {customer}." + "Be brief.""#),
        with(r#"f"You serve {customer}." + POLICY + "Be brief.""#),
    );
    assert_eq!(blocked_by(&behind, &ahead), ["system-changed"]);
    let shorter = behind.replace("Boats over twelve metres moor", "Boats moor");
    assert_eq!(blocked_by(&behind, &shorter), NOTHING);
}

#[test]
fn tools_that_are_no_longer_sorted_block() {
    let sorted = "def answer(client, servers, turns):\n    \
                  tools = [tool for server in servers for tool in server.list_tools()]\n    \
                  tools.sort(key=lambda tool: tool['name'])\n    \
                  client.chat.completions.create(model='gpt-5', messages=turns, tools=tools)\n";
    let unsorted = sorted.replace("tools.sort(key=lambda tool: tool['name'])", "pass");
    assert_eq!(blocked_by(sorted, &unsorted), ["tool-order-changed"]);
}

#[test]
fn an_input_in_a_side_call_does_not_block() {
    let agent = r#"TOOLS = [{"type": "function", "function": {"name": "moor", "description": "Moors."}}]
class Agent:
    def __init__(self, client):
        self.client, self.turns = client, []
    def answer(self, question):
        self.turns.append({"role": "user", "content": question})
        self.client.chat.completions.create(model="gpt-5", tools=TOOLS, messages=self.turns)
    def summarize(self, focus):
        system = {"role": "system", "content": "Summarize."}
        self.client.chat.completions.create(model="gpt-5", messages=[system, *self.turns])
"#;
    let focused = agent.replace(r#""Summarize.""#, r#"f"Summarize {focus}.""#);
    assert_eq!(blocked_by(agent, &focused), NOTHING);
    let alone = |code: &str| code.replace("tools=TOOLS, ", "");
    assert_eq!(
        blocked_by(&alone(agent), &alone(&focused)),
        ["system-changed"]
    );
}

#[test]
fn a_first_marker_is_not_blocked_for_the_history_that_it_leaves_out() {
    let marked = r#"import anthropic
def chat(client):
    turns = []
    while True:
        turns.append({"role": "user", "content": input()})
        system = [{"type": "text", "text": open("rules.md").read(), "cache_control": {"type": "ephemeral"}}]
        client.messages.create(model="claude-sonnet-4-5", system=system, messages=turns)
"#;
    let change = changed(&marked.replace(MARKER, ""), marked);
    assert_eq!(change.blocking_rules(&[]), ["missing-breakpoint"]);
    assert_eq!(change.blocking_rules(&["--staged"]), NOTHING);
}
