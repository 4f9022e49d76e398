"""Runs the linter on commits of git clones, which it only reads."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple, NoReturn


class Line(NamedTuple):
    path: str
    number: int


class Finding(NamedTuple):
    rule: str
    blocks: bool
    line: Line
    related: list[Line]


def fail(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(2)


def run(
    *command: str | Path, folder: Path | None = None, **variables: str
) -> subprocess.CompletedProcess[str]:
    # Inside a git hook, the caller's variables would point every command at its repository.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    # With no protocol allowed, a partial clone cannot fetch the blobs that it lacks.
    env |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""} | variables
    return subprocess.run(
        command,
        cwd=folder,
        env=env,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )


class Clone:
    def __init__(self, clones: Path, repo: str) -> None:
        self.repo = repo
        self.path = clones / repo.replace("/", "+")
        self.git_folder = self.path / ".git" if (self.path / ".git").exists() else self.path

    def git(self, *words: str, **variables: str) -> subprocess.CompletedProcess[str]:
        return run("git", f"--git-dir={self.git_folder}", *words, folder=None, **variables)

    def has(self, commit: str) -> bool:
        return self.git("cat-file", "-e", f"{commit}^{{commit}}").returncode == 0

    def check(self, binary: Path, commit: str) -> list[Finding]:
        """All that the linter finds in the commit's files."""
        with tempfile.TemporaryDirectory() as temporary:
            tree = Path(temporary, "tree")
            tree.mkdir()
            # An index and a work tree of its own leave the clone's alone. Git LFS would fetch.
            apart = {"GIT_INDEX_FILE": f"{temporary}/index", "GIT_WORK_TREE": str(tree)}
            no_lfs = [f"filter.lfs.{key}=" for key in ("process", "smudge", "required")]
            options = [word for setting in no_lfs for word in ("-c", setting)]
            self.expect(self.git("read-tree", "--no-sparse-checkout", commit, **apart))
            # Status 1 is for single files, such as those whose blobs are absent.
            self.expect(self.git(*options, "checkout-index", "--all", **apart), 1)
            return self.findings(binary, tree, ".")

    def gate(self, binary: Path, base: str, staged: str) -> list[Finding]:
        """What blocks the change from one commit's files to another's."""
        objects = self.git("rev-parse", "--path-format=absolute", "--git-path", "objects")
        with tempfile.TemporaryDirectory() as temporary:
            # A repository that borrows the clone's objects needs no copy of either side.
            borrower = Path(temporary)
            self.expect(run("git", "init", folder=borrower))
            (borrower / ".git/objects/info/alternates").write_text(self.expect(objects), "utf-8")
            self.expect(run("git", "update-ref", "HEAD", base, folder=borrower))
            self.expect(run("git", "read-tree", staged, folder=borrower))
            return [it for it in self.findings(binary, borrower, "--staged") if it.blocks]

    def findings(self, binary: Path, folder: Path, what: str) -> list[Finding]:
        report = self.expect(run(binary, "check", what, "--format", "json", folder=folder), 1)
        return [
            Finding(
                finding["rule"],
                finding["severity"] != "note",
                Line(finding["path"], finding["line"]),
                [Line(step["path"], step["line"]) for step in finding["related"]],
            )
            for finding in json.loads(report)["findings"]
        ]

    def expect(self, done: subprocess.CompletedProcess[str], *tolerated: int) -> str:
        if done.returncode not in (0, *tolerated):
            command = " ".join(map(str, done.args))
            fail(f"{self.repo}: `{command}` exited with status {done.returncode}\n{done.stderr}")
        return done.stdout
