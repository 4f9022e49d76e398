#!/usr/bin/env python3
"""Measures prefixlint beside md5sum, git grep and two other linters, and prints Markdown tables.

It needs Linux, git and 2 GB of temporary space, and installs the other linters from PyPI.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import cycle, starmap
from pathlib import Path

import commands
import editor
import inputs
import logs
from edits import LANGUAGES, Edit
from measure import Command, apart, median, once

CHECKOUT = Path(__file__).resolve().parents[2]
RIVALS = ["pcdlint==0.3.0", "promptcachelint==0.1.0"]
PACKAGE = "pydantic-ai-slim==2.85.0"
APPLICATION = "homeassistant==2026.2.3"
PROMPT = "harbour_desk/desk.py"
APPLICATION_LINES = 500_000
SAMPLED_EDITS = 31
TYPED_EDITS = 1000
TYPING_SECONDS = 1500
SETTINGS = ["user.name=benchmark", "user.email=benchmark@example.invalid", "gc.auto=0"]
GIT = ["git", *(word for setting in SETTINGS for word in ("-c", setting))]

Row = tuple[str, str, str]


@dataclass(frozen=True)
class Bench:
    binary: Path
    work: Path
    applications: list[Path]

    def run(self, *command: str | Path, folder: Path | None = None) -> None:
        subprocess.run(command, cwd=folder or self.work, check=True, stdout=subprocess.DEVNULL)

    def installed(self, program: str) -> Path:
        environment = self.work / "rivals"
        if not environment.exists():
            self.run(sys.executable, "-m", "venv", environment)
            self.run(
                environment / "bin/pip",
                "install",
                "--quiet",
                "--disable-pip-version-check",
                *RIVALS,
            )
        return environment / "bin" / program

    def log(self, traffic: logs.Traffic, *, for_rival: bool = False) -> Path:
        return apart(logs.write, self.work / "log.jsonl", traffic, for_rival=for_rival)

    def source_of(self, release: str, package: str) -> Path:
        target = self.work / package
        if not target.exists():
            options = ["--quiet", "--disable-pip-version-check", "--no-deps", "--no-compile"]
            options += ["--ignore-requires-python"]
            wheel = ["--python-version", "3.14", "--only-binary", ":all:", release]
            self.run(self.installed("pip"), "install", *options, "--target", target, *wheel)
        return target / package

    def package(self) -> Path:
        return self.source_of(PACKAGE, "pydantic_ai")

    def commit_all(self, repository: Path) -> None:
        for step in (["init"], ["add", "--force", "."], ["commit", "--message", "Start"]):
            self.run(*GIT, "-c", "init.defaultBranch=main", *step, folder=repository)

    def check(self, *arguments: str | Path) -> Command:
        return [self.binary, "check", *arguments]


def code_in(folder: Path) -> list[Path]:
    return sorted(it for it in folder.rglob("*") if it.suffix in LANGUAGES and it.is_file())


def lines_of(folder: Path) -> int:
    return sum(path.read_bytes().count(b"\n") for path in code_in(folder))


def agent_logs(bench: Bench) -> Iterator[Row]:
    for name, traffic in [
        ("healthy", logs.Traffic(40)),
        ("healthy, no usage", logs.Traffic(40, has_usage=False)),
        ("a clock in the system prompt", logs.Traffic(40, has_clock=True)),
        ("a clock, no usage", logs.Traffic(40, has_clock=True, has_usage=False)),
        ("healthy", logs.Traffic(400)),
    ]:
        log = bench.log(traffic)
        size = log.stat().st_size / 1e6
        ours, md5 = median(bench.check(log), bench.work), median(["md5sum", log], bench.work)
        others = f"{ours.cpu / md5.cpu:.1f}× the CPU time of `md5sum`"
        replay = median([bench.binary, "replay", log], bench.work)
        others += f"; `replay` takes {replay.cpu / ours.cpu:.1f}×"
        if traffic.conversations < 100 and traffic.has_usage:
            theirs: Command = [
                bench.installed("promptcachelint"),
                "report",
                bench.log(traffic, for_rival=True),
                "--json",
            ]
            others += f"; promptcachelint takes {once(theirs, bench.work).cpu / md5.cpu:.0f}×"
        yield (
            f"{size:,.0f} MB agent log, {name}",
            f"{ours.cpu:.2f} s CPU, {ours.megabytes:.0f} MB",
            others,
        )


def short_conversations(bench: Bench) -> Iterator[Row]:
    tenth, whole = (
        median(
            bench.check(
                bench.log(logs.Traffic(count, turns=2, tools=0, system_bytes=6000, seconds_apart=1))
            ),
            bench.work,
            runs=3,
        )
        for count in (10_000, 100_000)
    )
    yield (
        "100,000 two-turn conversations with one system prompt",
        f"{whole.cpu:.2f} s CPU, {whole.megabytes:.0f} MB",
        f"{whole.cpu / tenth.cpu:.1f}× the time and "
        f"{whole.megabytes / tenth.megabytes:.1f}× the memory of 10,000",
    )
    page = median([bench.binary, "replay", "--format", "html", "log.jsonl"], bench.work, runs=3)
    yield (
        "The same, as `replay --format html`",
        f"{page.cpu:.2f} s CPU, {page.megabytes:.0f} MB",
        "",
    )


def growth(bench: Bench, name: str, command: Callable[[int], Command]) -> Row:
    """The cost of 10,000 of something, beside that of 1,000."""
    tenth, whole = (median(command(count), bench.work, runs=3) for count in (1_000, 10_000))
    return (
        name,
        f"{whole.cpu:.2f} s CPU, {whole.megabytes:.0f} MB",
        f"{whole.cpu / tenth.cpu:.1f}× the time of 1,000",
    )


def little_shared(bench: Bench) -> Iterator[Row]:
    def requests(count: int) -> Command:
        return bench.check(apart(inputs.unrelated_requests, bench.work / "log.jsonl", count))

    def files(count: int) -> Command:
        return bench.check(apart(inputs.small_files, bench.work / f"logs-{count}", count))

    def reordered(count: int) -> Command:
        folder = apart(inputs.catalogs, bench.work / f"catalog-{count}", count)
        lock: Command = [bench.binary, "catalog", "lock", "--lock", folder / "lock"]
        bench.run(*lock, folder / "tools.json")
        return [*lock, "--check", folder / "shuffled.json"]

    yield growth(bench, "10,000 requests that share nothing, 65 MB", requests)
    yield growth(bench, "10,000 small logs, with a finding in each", files)
    yield growth(bench, "10,000 reordered tools, as `catalog lock --check`", reordered)


def source(bench: Bench) -> Iterator[Row]:
    package = bench.package()
    ours = median(bench.check(), package)
    theirs = once([bench.installed("pcdlint"), "check", ".", "--format", "json"], package)
    yield (
        f"Source of `pydantic-ai-slim`, {lines_of(package):,} lines",
        f"{ours.cpu:.2f} s CPU, {ours.megabytes:.0f} MB",
        f"pcdlint takes {theirs.cpu / ours.cpu:.0f}× the CPU time",
    )


def large_application(bench: Bench, name: str) -> Path:
    """A repository of the demo beside renamed copies of the package."""
    application = bench.work / name
    shutil.copytree(CHECKOUT / "fixtures/demo/harbour_desk", application / "harbour_desk")
    for number in range(-(-APPLICATION_LINES // lines_of(bench.package()))):
        copy = Path(shutil.copytree(bench.package(), application / f"service_{number}"))
        for path in copy.rglob("*.py"):
            path.write_bytes(path.read_bytes().replace(b"pydantic_ai", copy.name.encode()))
    bench.commit_all(application)
    return application


def sampled_files(application: Path) -> list[Path]:
    """Evenly spaced among those that are no tests, and that every kind of edit fits."""
    paths = [
        path
        for path in code_in(application)
        if "test" not in str(path.relative_to(application)).lower()
        and LANGUAGES[path.suffix].is_editable(path.read_text(errors="replace"))
    ]
    return paths[:: max(len(paths) // SAMPLED_EDITS, 1)][:SAMPLED_EDITS]


def staged(bench: Bench) -> Iterator[Row]:
    for original in bench.applications or [bench.source_of(APPLICATION, "homeassistant")]:
        application = bench.work / "staged" / original.name
        folder = application if bench.applications else application / original.name
        shutil.copytree(original, folder, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        bench.commit_all(application)
        yield from commits(bench, application)
        shutil.rmtree(application)


def commits(bench: Bench, application: Path) -> Iterator[Row]:
    """Commits edits of every kind, one after the other. None is checked twice."""
    grep = median(["git", "grep", "-c", "system"], application, runs=21).wall
    full = median(bench.check(), application, runs=3).wall
    cold = median(bench.check("--staged", "--no-cache"), application, runs=3).wall
    yield (
        f"`--staged` in {application.name}, {lines_of(application):,} lines, with nothing cached",
        f"{cold:.1f} s",
        f"{cold / full:.2f}× the wall time of `check`",
    )
    once(bench.check("--staged"), application)

    def committed(path: Path, code: str) -> float:
        path.write_text(code)
        bench.run(*GIT, "add", "--force", path, folder=application)
        wall = once(bench.check("--staged"), application).wall
        bench.run(*GIT, "commit", "--message", "Edit", folder=application)
        return wall

    def row(change: str, walls: list[float]) -> Row:
        middle, high = statistics.median(walls), sorted(walls)[len(walls) * 95 // 100]
        return (
            f"Warm, {change}",
            f"median {middle * 1000:.0f} ms; {sum(it < cold / 2 for it in walls)} of {len(walls)} "
            "needed no analysis",
            f"{middle / grep:.1f}× `git grep -c system`; 95th percentile {high / grep:.0f}×",
        )

    walls: dict[str, list[float]] = defaultdict(list)
    for number, path in enumerate(sampled_files(application)):
        language, added = LANGUAGES[path.suffix], path.with_stem(f"added_{number}")
        for name, edit in language.edits().items():
            walls[name].append(committed(path, edit(path.read_text(), number)))
        walls["a file added"].append(committed(added, language.new_file(path.read_text(), number)))
    yield from starmap(row, walls.items())
    yield row("all of those", [wall for kind in walls.values() for wall in kind])


def typed(bench: Bench) -> Iterator[Row]:
    def row(folder: Path, files: dict[Path, Edit], grep: float | None = None) -> Row:
        samples = editor.typing(bench.binary, folder, files, TYPED_EDITS, TYPING_SECONDS)
        wall = statistics.median(sample.wall for sample in samples)
        cpu = samples[-1].cpu_so_far / len(samples)
        fifth = max(len(samples) // 5, 1)
        early, late = (
            statistics.median(sample.megabytes for sample in part)
            for part in (samples[:fifth], samples[-fifth:])
        )
        return (
            f"`server` in {lines_of(folder):,} lines: median of {len(samples):,} edits",
            f"{wall * 1000:.1f} ms, {cpu * 1000:.1f} ms CPU on average; "
            f"{early:.0f} MB in the first fifth, {late:.0f} MB in the last",
            f"{wall / grep:.1f}× the wall time of `git grep -c system`" if grep else "",
        )

    demo = CHECKOUT / "fixtures/demo"
    yield row(demo, {demo / PROMPT: reworded})
    application = large_application(bench, "typed")
    files: dict[Path, Edit] = {application / PROMPT: reworded}
    files |= zip(sampled_files(application / "service_0"), cycle(LANGUAGES[".py"].edits().values()))
    grep = median(["git", "grep", "-c", "system"], application, runs=21).wall
    yield row(application, files, grep)


def reworded(code: str, number: int) -> str:
    edited = code.replace("harbour office", f"marina {number} office")
    if edited == code:
        raise ValueError("the demo's prompt no longer has the word to edit")
    return edited


def small_project(bench: Bench) -> Iterator[Row]:
    ours = median(bench.check(), CHECKOUT / "fixtures/demo/harbour_desk", runs=21)
    yield "The demo's source", f"{ours.wall * 1000:.0f} ms, {ours.megabytes:.0f} MB", ""


def every_command(bench: Bench) -> Iterator[Row]:
    print("\n| Command | Small input | Large input |\n|---|---|---|")
    sources = (CHECKOUT / "fixtures/demo/harbour_desk", bench.package())
    return commands.rows(bench.binary, bench.work, sources)


SUITES: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "logs": agent_logs,
    "conversations": short_conversations,
    "unshared": little_shared,
    "source": source,
    "staged": staged,
    "editor": typed,
    "small": small_project,
    "commands": every_command,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SUITES, action="append", help="run only these suites")
    parser.add_argument("--binary", type=Path, help="the default is a fresh release build")
    parser.add_argument(
        "--application",
        type=Path,
        action="append",
        default=[],
        help="time `--staged` in a copy of this project, and not in Home Assistant",
    )
    arguments = parser.parse_args()
    if not arguments.binary:
        subprocess.run(
            ["cargo", "build", "--release", "--target-dir", "target"], cwd=CHECKOUT, check=True
        )
    binary = (arguments.binary or CHECKOUT / "target/release/prefixlint").resolve()
    print("| `prefixlint check` on | Takes | Compared |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as work:
        os.environ["PREFIXLINT_CACHE_DIR"] = str(Path(work, "cache"))
        for name in arguments.only or SUITES:
            for row in SUITES[name](Bench(binary, Path(work), arguments.application)):
                print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
