"""A whole small run, against the time that each peer takes to be ready for its first trial."""

from functools import partial

import beside_agentdojo
import beside_toolkit
from bench import Bench
from model import loopback_model
from process import medians
from table import Row, at_least

TRIALS = 6


def startup(bench: Bench) -> list[Row]:
    (ours,) = medians(bench.size(21, 1), partial(bench.run_small, TRIALS))
    with loopback_model() as model:
        peers = {
            "AgentDojo": partial(beside_agentdojo.start_up, bench),
            "toolkit": partial(beside_toolkit.start_up, bench, model),
        }
        costs = medians(bench.size(5, 1), *peers.values())
    rows = []
    for name, theirs in zip(peers, costs, strict=True):
        ratio = theirs.wall / ours.wall
        figures = f"{ours.wall * 1000:.0f} ms", f"{name}'s start-up: {theirs.wall:.2f} s", f"1/{ratio:.1f}"
        rows.append(Row(f"Wall time of a run of {TRIALS} trials", *figures, "at most 1/50", at_least(ratio, 50)))
    return rows
