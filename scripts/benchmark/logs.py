"""Seeded logs of agent traffic: 25 tools, a 6,000-token system prompt and a growing history."""

import heapq
import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

Json = dict[str, Any]

WORDS = (
    "account order refund policy customer review check record update file search result always "
    "never before after confirm explain report ticket status detail source test the a of to and "
    "with for when then each must should value field list page"
)
MODEL = "claude-sonnet-4-6"
MARKER = {"type": "ephemeral"}
START = 1_790_000_000


@dataclass(frozen=True)
class Traffic:
    conversations: int
    turns: int = 40
    tools: int = 25
    system_bytes: int = 24_000
    seconds_apart: int = 45
    has_clock: bool = False
    has_usage: bool = True


@dataclass(frozen=True)
class Call:
    second: int
    conversation: int
    body: str
    read: int
    write: int


def prose(draw: random.Random, length: int) -> str:
    words, text = WORDS.split(), ""
    while len(text) < length:
        text += " ".join(draw.choices(words, k=draw.randint(8, 16))).capitalize() + ". "
    return text.rstrip()


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def tool(draw: random.Random, number: int) -> Json:
    fields = {
        name: {"type": "string", "description": prose(draw, 30)} for name in ("query", "path")
    }
    return {
        "name": f"tool_{number:02}",
        "description": prose(draw, 260),
        "input_schema": {"type": "object", "properties": fields, "required": ["query"]},
    }


def stamp(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def conversation(traffic: Traffic, number: int, system: str, tools: list[Json]) -> Iterator[Call]:
    draw = random.Random(number)
    second = START + number * traffic.seconds_apart
    history: list[Json] = []
    newest = text_block(f"Task {number}: {prose(draw, 200)}")
    cached = (len(system) + len(json.dumps(tools))) // 4 if number else 0
    for _ in range(traffic.turns):
        second += draw.randint(4, 20)
        opening = f"Current time: {stamp(second)}\n" if traffic.has_clock else ""
        marked = {"role": "user", "content": [newest | {"cache_control": MARKER}]}
        body = json.dumps(
            {
                "model": MODEL,
                "max_tokens": 4096,
                "tools": tools,
                "system": [text_block(opening + system) | {"cache_control": MARKER}],
                "messages": [*history, marked],
            }
        )
        read = 0 if traffic.has_clock else cached
        cached = len(body) // 4
        yield Call(second, number, body, read, cached - read)

        call_id = f"toolu_{draw.getrandbits(96):024x}"
        call = {
            "type": "tool_use",
            "id": call_id,
            "name": "tool_00",
            "input": {"query": prose(draw, 20)},
        }
        history.append({"role": "user", "content": [newest]})
        history.append({"role": "assistant", "content": [text_block(prose(draw, 60)), call]})
        result = prose(draw, draw.randint(400, 900))
        newest = {"type": "tool_result", "tool_use_id": call_id, "content": result}


def calls(traffic: Traffic) -> Iterator[Call]:
    draw = random.Random(0)
    system = prose(draw, traffic.system_bytes)
    tools = [tool(draw, number) for number in range(traffic.tools)]
    conversations = (conversation(traffic, n, system, tools) for n in range(traffic.conversations))
    return heapq.merge(*conversations, key=lambda call: call.second)


def own_record(call: Call) -> Json:
    usage = {
        "input_tokens": 3,
        "cache_read_input_tokens": call.read,
        "cache_creation_input_tokens": call.write,
    }
    return {"time": stamp(call.second), "conversation": f"c{call.conversation}", "usage": usage}


def promptcachelint_record(call: Call) -> Json:
    return {
        "provider": "anthropic",
        "id": f"msg_{call.conversation}_{call.second}",
        "at": call.second,
        "model": MODEL,
        "session_id": f"c{call.conversation}",
        "session_explicit": True,
        "usage": {
            "input_tokens": 3,
            "cache_read": call.read,
            "cache_write": call.write,
            "output_tokens": 90,
        },
    }


def write(path: Path, traffic: Traffic, *, for_rival: bool = False) -> Path:
    envelope, key = (promptcachelint_record, "body") if for_rival else (own_record, "request")
    with path.open("w") as log:
        for call in calls(traffic):
            fields = envelope(call)
            if not traffic.has_usage:
                del fields["usage"]
            log.write(f'{json.dumps(fields)[:-1]}, "{key}": {call.body}}}\n')
    return path
