//! Advice on a recording, in the terms of the framework that the source uses.

use serde_json::{Value, json};

use super::log::{BEDROCK, CLAUDE_API, Log, newest_block, unmark};

const LANGCHAIN: (&str, &str) = (
    "agent.py",
    "from langchain.agents import create_agent\n\
     agent = create_agent(model=settings.model, tools=tools, system_prompt=load())\n",
);
const PYDANTIC_AI: (&str, &str) = (
    "desk.py",
    "from pydantic_ai import Agent\nagent = Agent(settings.model, instructions=load())\n",
);
const AI_SDK: (&str, &str) = (
    "desk.ts",
    "import { generateText } from 'ai';\n\
     export const ask = (messages) => generateText({ model, system: load(), messages });\n",
);

fn unmark_all(_: usize, request: &mut Value) {
    unmark(&mut request["system"][0]);
    unmark(newest_block(request));
}

/// The help of the one recorded finding, from its second sentence on.
fn advice(log: Log, url: &str, files: &[(&str, &str)]) -> String {
    let scratch = log.with("url", |_| json!(url)).scratch();
    for (path, code) in files {
        scratch.write(path, code);
    }
    let mut findings = scratch.findings(&[]);
    findings.retain(|finding| finding["path"] == "log.jsonl");
    let [finding] = &findings[..] else {
        panic!("{findings:?}");
    };
    assert_eq!(finding["rule"], "missing-breakpoint");
    let help = finding["help"].as_str().unwrap();
    let start = help.find(". In ").or(help.find(". If "));
    start.map_or("", |start| &help[start + 2..]).to_owned()
}

#[test]
fn the_option_fits_the_framework_and_the_provider() {
    for (file, url, expected) in [
        (
            LANGCHAIN,
            CLAUDE_API,
            "In LangChain, add `AnthropicPromptCachingMiddleware()`",
        ),
        (
            LANGCHAIN,
            BEDROCK,
            "In LangChain, use `BedrockPromptCachingMiddleware`",
        ),
        (
            PYDANTIC_AI,
            CLAUDE_API,
            "In Pydantic AI, set `model_settings={\"anthropic_cache\": True}`",
        ),
        (
            PYDANTIC_AI,
            BEDROCK,
            "In Pydantic AI, set `model_settings.bedrock_cache_messages`",
        ),
        (
            AI_SDK,
            CLAUDE_API,
            "In Vercel AI SDK, set `providerOptions: { anthropic:",
        ),
    ] {
        let advice = advice(Log::conversation(unmark_all), url, &[file]);
        assert!(advice.starts_with(expected), "{expected}: {advice}");
    }
}

#[test]
fn single_questions_are_given_the_option_for_the_system_prompt() {
    assert_eq!(
        advice(Log::openings(unmark_all), CLAUDE_API, &[PYDANTIC_AI]),
        "In Pydantic AI, set `model_settings.anthropic_cache_instructions`, \
         and `model_settings.anthropic_cache` too if a history is resent"
    );
}

#[test]
fn of_two_frameworks_each_is_named_as_a_possibility() {
    let advice = advice(
        Log::conversation(unmark_all),
        CLAUDE_API,
        &[LANGCHAIN, PYDANTIC_AI],
    );
    assert!(
        advice.starts_with("If LangChain sends these requests, add")
            && advice.contains(". If Pydantic AI sends these requests, set"),
        "{advice}"
    );
}

#[test]
fn no_option_is_named_that_would_not_help() {
    let other_provider =
        "from pydantic_ai import Agent\nagent = Agent('openai:gpt-4o', instructions=load())\n";
    let bare_model = "from langchain_anthropic import ChatAnthropic\n\
                      ChatAnthropic(model='claude-sonnet-4-6').invoke(messages)\n";
    let own_sdk =
        "client.messages.create(model='claude-sonnet-4-6', system=load(), messages=turns)\n";
    for (file, url) in [
        (("a.py", other_provider), CLAUDE_API),
        (("a.py", bare_model), CLAUDE_API),
        (("a.py", own_sdk), CLAUDE_API),
        (AI_SDK, BEDROCK),
    ] {
        assert_eq!(
            advice(Log::conversation(unmark_all), url, &[file]),
            "",
            "{file:?}"
        );
    }
}
