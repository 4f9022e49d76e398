#!/usr/bin/env python3
"""Measures the share of warnings and errors that is true, on pinned public applications.

    scripts/precision/run.py target/release/prefixlint CLONES

CLONES holds a git clone, bare or not, of each row of applications.tsv, at CLONES/OWNER+NAME.
The clones are only read, and nothing is fetched: a file whose blob is absent is passed over.
"""

import argparse
import csv
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple, NoReturn

LABELS = ("true", "trivial", "false", "unlabelled")


class Place(NamedTuple):
    repo: str
    rule: str
    path: str
    line: int


def fail(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(2)


def rows(name: str) -> list[dict[str, str]]:
    lines = Path(__file__).with_name(name).read_text("utf-8").splitlines()
    table = (line for line in lines if not line.startswith("#"))
    return list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))


def git(clone: Path, *args: str, **variables: str) -> subprocess.CompletedProcess[str]:
    directory = clone / ".git" if (clone / ".git").exists() else clone
    # With no protocol allowed, a partial clone cannot fetch the blobs that it lacks.
    env = os.environ | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""} | variables
    command = ["git", f"--git-dir={directory}", *args]
    return subprocess.run(command, env=env, capture_output=True, errors="replace", check=False)


def check(binary: Path, clone: Path, repo: str, commit: str) -> list[Place]:
    with tempfile.TemporaryDirectory() as temporary:
        tree = Path(temporary, "tree")
        tree.mkdir()
        # An index and a work tree of its own leave the clone's as they are. Git LFS would fetch.
        apart = {"GIT_INDEX_FILE": f"{temporary}/index", "GIT_WORK_TREE": str(tree)}
        no_lfs = [f"filter.lfs.{key}=" for key in ("process", "smudge", "required")]
        options = [word for setting in no_lfs for word in ("-c", setting)]
        read = git(clone, "read-tree", "--no-sparse-checkout", commit, **apart)
        if read.returncode:
            fail(f"{repo}: cannot read {commit}\n{read.stderr}")
        written = git(clone, *options, "checkout-index", "--all", **apart)
        # Status 1 is for single files, such as those whose blobs are absent.
        if written.returncode not in (0, 1):
            fail(f"{repo}: cannot export {commit}\n{written.stderr}")
        command = [str(binary), "check", ".", "--format", "json"]
        run = subprocess.run(command, cwd=tree, capture_output=True, encoding="utf-8", check=False)
    if run.returncode not in (0, 1):
        fail(f"{repo}: {binary} exited with status {run.returncode}\n{run.stderr}")
    return [
        Place(repo, finding["rule"], finding["path"], finding["line"])
        for finding in json.loads(run.stdout)["findings"]
        if finding["severity"] in ("warning", "error")
    ]


def report(found: list[Place], labels: dict[Place, str]) -> None:
    print(f"{'rule':24}" + "".join(f"{label:>11}" for label in LABELS))
    for rule in [*sorted({place.rule for place in found}), "all"]:
        counts = Counter(labels.get(p, "unlabelled") for p in found if rule in (p.rule, "all"))
        print(f"{rule:24}" + "".join(f"{counts[label]:11}" for label in LABELS))
    if judged := [labels[place] for place in found if place in labels]:
        true = judged.count("true")
        print(f"{true} of the {len(judged)} labelled findings are true ({true / len(judged):.0%}).")
    for place in sorted({*found} ^ {*labels}):
        state = f"no longer reported ({labels[place]})" if place in labels else "no label"
        print(f"{state}: {place.repo} {place.path}:{place.line} {place.rule}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("clones", type=Path)
    args = parser.parse_args()
    binary = args.binary.resolve()
    if not (binary.is_file() and os.access(binary, os.X_OK)):
        fail(f"{binary} is not an executable file")
    commits = {row["repo"]: row["commit"] for row in rows("applications.tsv")}
    clones = {repo: args.clones.resolve() / repo.replace("/", "+") for repo in commits}
    labels = {
        Place(row["repo"], row["rule"], row["path"], int(row["line"])): row["label"]
        for row in rows("labels.tsv")
    }

    if missing := [
        f"{repo} at {commit} is missing; clone it afresh:\n"
        f"    git clone --bare https://github.com/{repo} {shlex.quote(str(clones[repo]))}"
        for repo, commit in commits.items()
        if git(clones[repo], "cat-file", "-e", f"{commit}^{{commit}}").returncode
    ]:
        fail("\n".join(missing))
    found = [p for repo in commits for p in check(binary, clones[repo], repo, commits[repo])]
    report(found, labels)
    quiet = len(commits) - len({place.repo for place in found})
    print(f"{quiet} of the {len(commits)} applications have no warning or error.")


if __name__ == "__main__":
    main()
