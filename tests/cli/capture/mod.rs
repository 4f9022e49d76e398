//! `probe`, `record`, and the way from a recorded break to its source line.

mod clouds;
mod probe;
mod program;
mod record;
mod runs;
mod skill;
mod to_source;
mod upstream;

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Run, Scratch};
use upstream::Upstream;

const KEY: &str = "not-a-real-key-0123456789";

/// A folder with a scripted program in it, and a mock as the only upstream.
struct Bench {
    scratch: Scratch,
    upstream: Upstream,
}

impl Bench {
    fn new(script: Value) -> Self {
        let scratch = Scratch::new();
        scratch.write("program.script", script.to_string());
        let upstream = Upstream::start(scratch.path());
        Self { scratch, upstream }
    }

    /// prefixlint with these words, on the program, and with nothing of the caller's environment.
    fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_prefixlint"));
        command
            .current_dir(self.scratch.path())
            .env_clear()
            .stdin(Stdio::null());
        command.envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)));
        let addresses = [
            "ANTHROPIC_BASE_URL",
            "GOOGLE_GEMINI_BASE_URL",
            "GROQ_BASE_URL",
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        ];
        command.envs(addresses.map(|name| (name, &self.upstream.url)));
        command.env("OPENAI_BASE_URL", format!("{}/v1", self.upstream.url));
        command.env("ANTHROPIC_API_KEY", KEY);
        command
            .args(shlex::split(words).unwrap())
            .arg("--")
            .args(program::command());
        command
    }

    fn run(&self, words: &str) -> Run {
        run(self.command(words))
    }

    /// What the program was answered, as `{"status": …, "body": …}`, across all its runs.
    fn replies(&self) -> Vec<Value> {
        json_lines(&self.scratch.read("replies.log"))
    }
}

fn run(command: Command) -> Run {
    Run::of(&mut command.into())
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn request(system: &str, question: &str) -> Value {
    json!({
        "model": "claude-sonnet-4-6",
        "max_tokens": 9,
        "system": system,
        "messages": [{"role": "user", "content": question}],
    })
}

fn call(body: Value) -> Value {
    json!({"url": "$ANTHROPIC_BASE_URL/v1/messages", "body": body})
}
