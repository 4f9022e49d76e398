"""Times every command in every format, on a small and a large input."""

import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import inputs
import logs
import peers
from measure import Command, apart, median, once

REPORTS = "text concise json sarif github markdown"
CLIENT = "PYTHON PEERS client log.jsonl"
SERVER = "PYTHON PEERS server catalog/tools.json"
RUNS = 3


@dataclass(frozen=True)
class Case:
    name: str
    arguments: str
    formats: str = ""
    has_input: bool = True


CASES = [
    Case("`check`, source", "check source", REPORTS),
    Case("`check`, a log", "check log.jsonl", REPORTS),
    Case("`check`, a folder of logs", "check logs", REPORTS),
    Case("`check`, a catalog", "check catalog/tools.json", REPORTS),
    Case("`map`", "map source", "text json markdown"),
    Case("`replay`", "replay log.jsonl", "text json html"),
    Case("`replay --model`", "replay --model claude-haiku-4-5 log.jsonl", "text json html"),
    Case("`replay --against`", "replay --against old.jsonl log.jsonl", "text json html"),
    Case("`probe`", f"probe --source empty -- {CLIENT}", REPORTS),
    Case("`record`", f"record --upstream UPSTREAM --out out.jsonl -- {CLIENT}"),
    Case("`catalog list`", "catalog list catalog/tools.json", REPORTS),
    Case(
        "`catalog lock --check`", "catalog lock --check --lock lock catalog/shuffled.json", REPORTS
    ),
    Case("`catalog slim`", "catalog slim --out slim.json catalog/tools.json", "text json"),
    Case(
        "`catalog slim --trim-text --hoist`",
        "catalog slim --trim-text --hoist --out slim.json catalog/tools.json",
        "text json",
    ),
    Case(
        "`catalog lock` through `catalog serve`",
        f"catalog lock --lock served -- BINARY catalog serve slim.json -- {SERVER}",
    ),
    Case("`explain`", "explain clock-in-prefix", has_input=False),
    Case("`init`", "init", has_input=False),
    Case("`completions`", "completions bash", has_input=False),
]


def prepare(binary: Path, folder: Path, source: Path, scale: int) -> Path:
    """Scale 1 is a log of 2.5 MB, 50 small logs and 50 tools."""
    shutil.copytree(source, folder / "source")
    (folder / "empty").mkdir()
    apart(logs.write, folder / "old.jsonl", logs.Traffic(scale))
    apart(logs.write, folder / "log.jsonl", logs.Traffic(scale, has_clock=True))
    apart(inputs.small_files, folder / "logs", 50 * scale)
    apart(inputs.catalogs, folder / "catalog", 50 * scale)
    once([binary, "catalog", "lock", "--lock", "lock", "catalog/tools.json"], folder)
    return folder


def cell(binary: Path, case: Case, folder: Path, upstream: str) -> str:
    """Milliseconds of CPU in each format, and the most memory that any took."""
    placeholders = {
        "BINARY": str(binary),
        "UPSTREAM": upstream,
        "PYTHON": sys.executable,
        "PEERS": str(Path(peers.__file__).resolve()),
    }
    own, _, program = case.arguments.partition(" -- ")
    costs = []
    for name in case.formats.split() or [""]:
        words = [*own.split(), *(["--format", name] if name else [])]
        words += ["--", *program.split()] if program else []
        # A bare environment keeps the user's keys, proxies and base URLs away from the client.
        command: Command = ["env", "-i", f"PATH={os.defpath}", binary]
        command += [placeholders.get(word, word) for word in words]
        costs.append((name, median(command, folder, RUNS)))
    times = ", ".join(f"{name} {cost.cpu * 1000:,.0f}".strip() for name, cost in costs)
    return f"{times} ms; {max(cost.megabytes for _, cost in costs):.0f} MB"


def rows(binary: Path, work: Path, sources: tuple[Path, Path]) -> Iterator[tuple[str, str, str]]:
    small = prepare(binary, work / "small", sources[0], 1)
    large = prepare(binary, work / "large", sources[1], 40)
    with peers.provider() as upstream:
        for case in CASES:
            yield (
                case.name,
                cell(binary, case, small, upstream),
                cell(binary, case, large, upstream) if case.has_input else "",
            )
