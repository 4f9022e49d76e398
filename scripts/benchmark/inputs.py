"""Seeded inputs in which little repeats, with the word frequencies of Python's own manual."""

import json
import random
from pathlib import Path

from logs import MARKER, MODEL, START, Json, stamp, text_block


class Prose:
    def __init__(self) -> None:
        # Loaded here, in the process that writes, since a child inherits its parent's peak memory.
        from pydoc_data.topics import topics

        self.words = " ".join(topics.values()).split()
        self.draw = random.Random(0)

    def __call__(self, length: int) -> str:
        return " ".join(self.draw.choices(self.words, k=length // 5))[:length]


def record(second: int, system: str, question: str) -> str:
    request = {
        "model": MODEL,
        "max_tokens": 100,
        "system": [text_block(system) | {"cache_control": MARKER}],
        "messages": [{"role": "user", "content": question}],
    }
    return json.dumps({"time": START + second, "request": request}) + "\n"


def unrelated_requests(path: Path, count: int) -> Path:
    """Each has its own system prompt, so near the minimum that its tokens must be counted."""
    prose = Prose()
    with path.open("w") as log:
        log.writelines(record(5 * n, prose(6000), prose(200)) for n in range(count))
    return path


def small_files(folder: Path, count: int) -> Path:
    """Each holds two requests and a finding: a clock in the system prompt."""
    system = Prose()(5000)
    folder.mkdir()
    for number in range(count):
        seconds = (10 * number, 10 * number + 5)
        lines = (record(at, f"Time: {stamp(START + at)}\n{system}", "Hello") for at in seconds)
        (folder / f"{number}.jsonl").write_text("".join(lines))
    return folder


def catalogs(folder: Path, count: int) -> Path:
    """Writes `tools.json`, and the same tools in another order as `shuffled.json`."""
    prose = Prose()

    def tool(number: int) -> Json:
        descriptions = {"id": "The id of the record, as `list_records` gives it."}
        descriptions |= {name: prose(60) for name in ("title", "note", "image_base64")}
        fields = {name: {"type": "string", "description": it} for name, it in descriptions.items()}
        schema = {"type": "object", "title": "Arguments", "properties": fields, "required": ["id"]}
        return {"name": f"add_record_{number}", "description": prose(300), "inputSchema": schema}

    tools = [tool(number) for number in range(count)]
    folder.mkdir()
    (folder / "tools.json").write_text(json.dumps({"tools": tools}, indent=1))
    prose.draw.shuffle(tools)
    (folder / "shuffled.json").write_text(json.dumps({"tools": tools}, indent=1))
    return folder
