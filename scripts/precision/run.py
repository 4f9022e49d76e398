#!/usr/bin/env python3
"""Reruns the published figures on source, on pinned commits of public applications.

    scripts/precision/run.py target/release/prefixlint CLONES

    warnings  the share of warnings and errors that is true (applications.tsv, labels.tsv)
    faults    how many faults are found in the commit before their maintainers' fix (fixes.tsv)
    gate      how many of those fixes the gate stops when they are undone, and how many it passes

CLONES holds a git clone, bare or not, of each repository in those tables, at CLONES/OWNER+NAME.
The clones are only read, and nothing is fetched: a file whose blob is absent is passed over.
"""

import argparse
import csv
import os
import shlex
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from clones import Clone, Finding, Line, fail

FIGURES = ("warnings", "faults", "gate")
LABELS = ("true", "trivial", "false", "unlabelled")
# A label may name another line of a statement than a finding does.
SLACK_LINES = 3


class Place(NamedTuple):
    repo: str
    rule: str
    line: Line


class Fix(NamedTuple):
    clone: Clone
    parent: str
    commit: str
    rules: list[str]
    places: list[Line]
    fault: str

    def is_named_by(self, finding: Finding) -> bool:
        return finding.rule in self.rules and any(
            shown.path == place.path and abs(shown.number - place.number) <= SLACK_LINES
            for shown in (finding.line, *finding.related)
            for place in self.places
        )

    def is_defended_by(self, finding: Finding) -> bool:
        # The gate reports a call that caches less than before under this rule, whatever the cause.
        return finding.rule in (*self.rules, "missing-breakpoint")

    def __str__(self) -> str:
        return f"{self.clone.repo}@{self.commit[:8]} {self.fault}"


def rows(name: str) -> list[dict[str, str]]:
    lines = Path(__file__).with_name(name).read_text("utf-8").splitlines()
    table = (line for line in lines if not line.startswith("#"))
    return list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))


def read_fixes(clones: Path) -> list[Fix]:
    def line(written: str) -> Line:
        path, _, number = written.rpartition(":")
        return Line(path, int(number))

    return [
        Fix(
            Clone(clones, row["repo"]),
            row["parent"],
            row["fix"],
            row["rules"].split(),
            [line(place) for place in row["places"].split()],
            row["fault"],
        )
        for row in rows("fixes.tsv")
    ]


def require(commits: list[tuple[Clone, str]]) -> None:
    advice: dict[str, None] = {}
    for clone, commit in commits:
        if not clone.has(commit):
            url, path = f"https://github.com/{clone.repo}", shlex.quote(str(clone.path))
            fetch = f"git -C {path} fetch {url} {commit}"
            advice[fetch if clone.path.exists() else f"git clone --bare {url} {path}"] = None
    if advice:
        fail("\n    ".join(["Some pinned commits are missing. To get them:", *advice]))


def measure_warnings(binary: Path, applications: list[tuple[Clone, str]]) -> None:
    labels = {
        Place(row["repo"], row["rule"], Line(row["path"], int(row["line"]))): row["label"]
        for row in rows("labels.tsv")
    }
    found = [
        Place(clone.repo, finding.rule, finding.line)
        for clone, commit in applications
        for finding in clone.check(binary, commit)
        if finding.blocks
    ]
    print(f"{'rule':24}" + "".join(f"{label:>11}" for label in LABELS))
    for rule in [*sorted({place.rule for place in found}), "all"]:
        counts = Counter(labels.get(p, "unlabelled") for p in found if rule in (p.rule, "all"))
        print(f"{rule:24}" + "".join(f"{counts[label]:11}" for label in LABELS))
    if judged := [labels[place] for place in found if place in labels]:
        true = judged.count("true")
        print(f"{true} of the {len(judged)} labelled findings are true ({true / len(judged):.0%}).")
    for place in sorted({*found} ^ {*labels}):
        state = f"no longer reported ({labels[place]})" if place in labels else "no label"
        print(f"{state}: {place.repo} {place.line.path}:{place.line.number} {place.rule}")
    quiet = len(applications) - len({place.repo for place in found})
    print(f"{quiet} of the {len(applications)} applications have no warning or error.")


def measure_faults(binary: Path, fixes: list[Fix], lists_misses: bool) -> None:
    found = blocking = 0
    for fix in fixes:
        named = list(filter(fix.is_named_by, fix.clone.check(binary, fix.parent)))
        found += bool(named)
        blocking += any(finding.blocks for finding in named)
        if lists_misses and not named:
            print(f"not found: {fix}")
    print(f"{found} of the {len(fixes)} fixed faults are found, {blocking} as a warning or error.")


def measure_gate(binary: Path, fixes: list[Fix], lists_misses: bool) -> None:
    stopped = passed = 0
    for fix in fixes:
        undone = fix.clone.gate(binary, base=fix.commit, staged=fix.parent)
        is_stopped = any(map(fix.is_defended_by, undone))
        is_passed = not fix.clone.gate(binary, base=fix.parent, staged=fix.commit)
        stopped += is_stopped
        passed += is_passed
        if lists_misses and not is_stopped:
            print(f"not stopped when undone: {fix}")
        if lists_misses and not is_passed:
            print(f"stopped when made: {fix}")
    print(f"The gate stops {stopped} of the {len(fixes)} fixes undone, and passes {passed} made.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--only", choices=FIGURES, action="append", help="may be repeated")
    parser.add_argument(
        "--misses", action="store_true", help="list them; a fix that is tuned on measures nothing"
    )
    args = parser.parse_args()
    binary, clones, figures = args.binary.resolve(), args.clones.resolve(), args.only or FIGURES
    if not (binary.is_file() and os.access(binary, os.X_OK)):
        fail(f"{binary} is not an executable file")
    applications = [(Clone(clones, row["repo"]), row["commit"]) for row in rows("applications.tsv")]
    fixes = read_fixes(clones)
    parents = [(fix.clone, fix.parent) for fix in fixes]
    commits = {
        "warnings": applications,
        "faults": parents,
        "gate": [(fix.clone, fix.commit) for fix in fixes] + parents,
    }
    require([commit for figure in figures for commit in commits[figure]])

    if "warnings" in figures:
        measure_warnings(binary, applications)
    if "faults" in figures:
        measure_faults(binary, fixes, args.misses)
    if "gate" in figures:
        measure_gate(binary, fixes, args.misses)


if __name__ == "__main__":
    main()
