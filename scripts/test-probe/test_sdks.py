"""`probe` and `record`, on programs that use the real SDKs. Run by scripts/test-probe.sh."""
# ruff: noqa: ANN001, ANN002, ANN201

import json
import os
import re
import shutil
import subprocess
import threading
import time
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

PROGRAMS = Path("probe").resolve()
KEY = "not-a-real-key-0123456789"
AGENTS = [
    ["python", "anthropic_agent.py"],
    ["python", "openai_chat_agent.py"],
    ["python", "openai_responses_agent.py"],
    ["python", "langchain_agent.py", "anthropic:claude-sonnet-4-6"],
    ["python", "langchain_agent.py", "openai:gpt-4.1"],
    ["node", "anthropic_agent.mjs"],
    ["node", "openai_chat_agent.mjs"],
    ["node", "openai_responses_agent.mjs"],
]


def prompt_for(command, kind):
    return PROGRAMS / kind / f"prompt{Path(command[1]).suffix}"


def messages_events(pieces):
    usage = {"input_tokens": 12, "cache_read_input_tokens": 2000, "output_tokens": 1}
    yield {
        "type": "message_start",
        "message": {"id": "m", "role": "assistant", "content": [], "usage": usage},
    }
    for piece in pieces:
        yield {
            "type": "content_block_delta",
            "index": 0,
            "delta": {"type": "text_delta", "text": piece},
        }
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": "end_turn"},
        "usage": {"output_tokens": 3},
    }
    yield {"type": "message_stop"}


def chat_events(pieces):
    for piece in pieces:
        yield {"choices": [{"index": 0, "delta": {"content": piece}}]}
    yield {
        "choices": [],
        "usage": {"prompt_tokens": 2012, "prompt_tokens_details": {"cached_tokens": 2000}},
    }


class Provider(BaseHTTPRequestHandler):
    """Streams an answer, and holds back its end until the program has seen its start."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        self.server.calls.append({"headers": str(self.headers), "body": body})
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        events = messages_events if self.path == "/v1/messages" else chat_events
        for event in events(self.pieces()):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def pieces(self):
        yield "At "
        signal, deadline = self.server.folder / "first-piece", time.monotonic() + 30
        while not signal.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        yield "09:14." if signal.exists() else "(the reply was buffered)"

    def log_message(self, *_):
        pass


class Sdks(unittest.TestCase):
    def setUp(self):
        self.mock = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
        self.mock.calls = []
        threading.Thread(target=self.mock.serve_forever, daemon=True).start()
        self.addCleanup(self.mock.server_close)
        self.addCleanup(self.mock.shutdown)
        self.url = f"http://127.0.0.1:{self.mock.server_port}"

    def prefixlint(self, folder, *arguments):
        environment = {
            "PATH": os.environ["PATH"],
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
        }
        command = [os.environ["PREFIXLINT"], *arguments]
        return subprocess.run(
            command, cwd=folder, env=environment, input="", capture_output=True, text=True
        )

    def probe(self, command, prompt):
        """The status and findings, once the agent is seen to have understood every reply."""
        # Here, so that Node finds its packages above.
        with TemporaryDirectory(dir=".") as folder:
            shutil.copy(PROGRAMS / "agents" / command[1], folder)
            shutil.copy(prompt, folder)
            # On a busy machine, importing LangChain can outlast the default timeout.
            options = ["--format=json", "--tool-turns=2", "--timeout=900"]
            run = self.prefixlint(folder, "probe", *options, "--", *command)
        replies = [line for line in run.stderr.splitlines() if line.startswith(("tool ", "text "))]
        texts = [f"text This is the stand-in's reply number {number}." for number in (3, 4)]
        self.assertEqual(replies, (["tool book_berth example"] * 2 + texts) * 2, run.stderr)
        self.assertEqual(self.mock.calls, [])
        # LangChain also marks the last tool, and these few are too short to cache alone.
        advice = ("note", "below-minimum")
        findings = json.loads(run.stdout)["findings"]
        return run.returncode, [one for one in findings if (one["severity"], one["rule"]) != advice]

    def test_probe_finds_each_planted_fault_on_its_line(self):
        for command in AGENTS:
            with self.subTest(command):
                prompt = prompt_for(command, "bad")
                lines = enumerate(prompt.read_text().splitlines(), 1)
                planted = [
                    (rule, number)
                    for number, line in lines
                    for rule in re.findall(r"planted: (\S+)", line)
                ]
                status, findings = self.probe(command, prompt)
                self.assertEqual((status, len(planted)), (1, 3))
                self.assertCountEqual(
                    [(finding["rule"], finding["line"]) for finding in findings], planted
                )
                for finding in findings:
                    self.assertEqual((finding["path"], finding["severity"]), (prompt.name, "error"))
                    # Source analysis alone would give neither the request nor its two versions.
                    self.assertGreater(finding["request"], 1)
                    self.assertEqual(
                        [step["path"] for step in finding["related"][-2:]], ["<probe>"] * 2
                    )

    def test_probe_passes_the_fixed_programs(self):
        for command in AGENTS:
            with self.subTest(command):
                self.assertEqual(self.probe(command, prompt_for(command, "good")), (0, []))

    def test_probe_answers_the_calls_around_a_model_call(self):
        run = self.prefixlint(
            PROGRAMS, "probe", "--source=side_calls.py", "--", "python", "side_calls.py"
        )
        self.assertEqual(run.returncode, 0, run.stdout + run.stderr)

    def test_record_round_trips_a_streamed_reply(self):
        for sdk in ["anthropic", "openai"]:
            with self.subTest(sdk), TemporaryDirectory() as folder:
                self.mock.folder = Path(folder)
                program = ["python", PROGRAMS / "streamed_reply.py", sdk]
                run = self.prefixlint(
                    folder, "record", "--out=calls.jsonl", "--upstream", self.url, "--", *program
                )
                self.assertEqual((run.returncode, run.stdout), (0, "At 09:14."), run.stderr)
                call, recording = self.mock.calls.pop(), Path(folder, "calls.jsonl").read_text()
                self.assertIn(call["body"], recording)
                self.assertIn(KEY, call["headers"])
                self.assertNotIn(KEY, recording)
                replay = self.prefixlint(folder, "replay", "--format=json", "calls.jsonl")
                [request] = json.loads(replay.stdout)["requests"]
                self.assertEqual(request["observed"], {"read": 2000, "write": 0, "total": 2012})
