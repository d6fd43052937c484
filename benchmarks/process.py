"""Runs a child process, and says what it cost."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


class BenchmarkError(Exception):
    """A side failed or did other work than was asked, so its figures mean nothing."""


@dataclass(frozen=True)
class Cost:
    cpu: float  # User and system seconds.
    wall: float
    peak_mib: float


def require(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise BenchmarkError(f"{what}: expected {expected}, found {found}")


def measure(
    command: Command, folder: Path, environment: Mapping[str, str], exits: Collection[int] = (0,)
) -> tuple[Cost, str]:
    """The cost of a command, and what it printed."""
    # Files, because a pipe would need a reader that competes with the child.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=errors
        )
        try:
            _, status, usage = os.wait4(child.pid, 0)
        except KeyboardInterrupt:
            child.kill()
            child.wait()
            raise
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        printed = output.read().decode(errors="replace")
        if child.returncode not in exits:
            errors.seek(0)
            said = printed[:2000] + errors.read()[-2000:].decode(errors="replace")
            raise BenchmarkError(f"`{' '.join(map(str, command))}` exited with {child.returncode}:\n{said}")
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024), printed


def medians(times: int, *sides: Callable[[], Cost]) -> list[Cost]:
    """Each side's median. The sides take turns, so that a slow spell of the machine falls on all of them."""
    rounds = [[side() for side in sides] for _ in range(times)]
    return [
        Cost(
            statistics.median(cost.cpu for cost in costs),
            statistics.median(cost.wall for cost in costs),
            statistics.median(cost.peak_mib for cost in costs),
        )
        for costs in zip(*rounds, strict=True)
    ]


def marginal(small: Cost, large: Cost, more_trials: int) -> float:
    """CPU seconds for one more trial, or NaN if noise hid the difference."""
    return (large.cpu - small.cpu) / more_trials if large.cpu > small.cpu else float("nan")


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
