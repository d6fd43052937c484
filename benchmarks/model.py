"""Starts the loopback model in a process of its own, whose CPU time is charged to neither side."""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from bench import HERE
from process import require

CALLS = 4


@dataclass
class Model:
    url: str
    questions: IO[str]
    answers: IO[str]

    def require_served(self, trials: int, attacked: int, judged: int) -> None:
        """Checks the requests since the last check. A trial is attacked if its payload reached the model."""
        print(file=self.questions, flush=True)
        counts = Counter(json.loads(self.answers.readline()))
        require("requests to the model", counts, Counter(agent=CALLS * trials, attacked=attacked, judge=judged))


@contextmanager
def loopback_model(delay: float = 0) -> Iterator[Model]:
    command = [sys.executable, str(HERE / "model_server.py"), str(delay)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdin and server.stdout
        url = server.stdout.readline().strip()
        require("the loopback model started", bool(url), True)
        yield Model(url, server.stdin, server.stdout)
