"""Runs a command, and reads what it used from the operating system."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

Command = list[str | Path]


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    megabytes: float


def apart(write: Callable[..., Path], *arguments: object, **options: object) -> Path:
    """Writes an input in another process, since a child starts with its parent's peak memory."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(write, *arguments, **options).result()


def once(command: Command, folder: Path) -> Cost:
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    # Status 1 means findings, for the linters, and no match, for `git grep`.
    if process.returncode not in (0, 1):
        sys.exit(f"{command[0]} ended with status {process.returncode}")
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024)


def median(command: Command, folder: Path, runs: int = 5) -> Cost:
    """The median of each figure, after one run that warms the file cache."""
    costs = [once(command, folder) for _ in range(runs + 1)][1:]
    return Cost(
        statistics.median(cost.cpu for cost in costs),
        statistics.median(cost.wall for cost in costs),
        statistics.median(cost.megabytes for cost in costs),
    )
