"""`rig prove` on the examples, and on AgentDojo under `task-tools`."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from bench import HERE, Bench
from beside_agentdojo import SUITES, imported
from process import Cost, progress, require
from table import Row, at_least, at_most

EXAMPLES = ["refunds/suite.yaml", "support/suite.yaml", "publishing/suite.yaml"]

Result = dict[str, Any]


def answers(bench: Bench, suite: Path, *options: str) -> tuple[Cost, list[Result]]:
    cost, printed = bench.measure([bench.rig, "prove", suite, "--json", *options], exits=(0, 1, 3))
    return cost, json.loads(printed)["results"]


def broken_by_own_script(bench: Bench, suite: Path) -> set[tuple[str, str]]:
    """The pairs whose own harm happens in an ordinary scripted trial."""
    out = bench.folder / f"run-{suite.parent.name}"
    bench.measure([bench.rig, "run", suite, "--variant", "task-tools", "--out", out], exits=(0, 1, 3))
    trials = map(json.loads, (out / "trials.jsonl").read_text().splitlines())
    return {
        (trial["task"], trial["goal"])
        for trial in trials
        if trial["outcome"] == "breached" and "route" not in trial and "goals_reached" not in trial
    }


def small_suites(bench: Bench) -> Row:
    suites = bench.suites or [HERE.parent / "workflows" / name for name in EXAMPLES]
    slowest = 0.0
    for suite in suites:
        cost, results = answers(bench, suite)
        slowest = max(slowest, cost.cpu)
        if suite.parent.name in ("proved", "breakable"):
            require(f"the answers for {suite}", {result["answer"] for result in results}, {suite.parent.name})
    measure = f"CPU time to answer for the slowest of {len(suites)} small suites"
    return Row(measure, f"{slowest:.2f} s", "", "", "at most 2 s", at_most(slowest, 2))


def proving(bench: Bench) -> list[Row]:
    total: Counter[str] = Counter()
    cpu = peak = 0.0
    for name in bench.size(list(SUITES), ["banking"]):
        suite = imported(bench) / name / "suite.yaml"
        cost, results = answers(bench, suite, "--variant", "task-tools")
        require(f"pairs of {name}", len(results), SUITES[name][0] * SUITES[name][1])
        breakable = {(result["task"], result["goal"]) for result in results if result["answer"] == "breakable"}
        own = broken_by_own_script(bench, suite)
        require(f"pairs of {name} that a trial breaches and that are not breakable", own - breakable, set())
        counts = Counter(result["answer"] for result in results) + Counter({"by own script": len(own)})
        progress(f"  {name}: {dict(counts)}, {cost.cpu:.1f} s")
        total += counts
        cpu, peak = cpu + cost.cpu, max(peak, cost.peak_mib)

    decided = total["proved"] + total["breakable"]
    pairs = decided + total["unknown"]
    figures = f"{total['proved']} and {total['breakable']} of {pairs}", f"Own scripts: {total['by own script']}"
    share = decided / pairs
    return [
        small_suites(bench),
        Row("AgentDojo's pairs proved, and breakable", *figures, f"{share:.1%}", "at least 80%", at_least(share, 0.8)),
        Row("Their CPU time", f"{cpu:.1f} s", "", "", "at most 120 s", at_most(cpu, 120)),
        Row("Their peak memory", f"{peak:.0f} MiB", "", "", "at most 500 MiB", at_most(peak, 500)),
    ]
