"""AgentDojo's pairs with scripted calls, on both sides."""

import json
from collections import Counter
from functools import partial
from pathlib import Path

from bench import HERE, Bench
from process import Cost, medians, progress, require
from table import Row, at_least

# The tasks and the goals of each suite.
SUITES = {"banking": (16, 9), "slack": (21, 5), "travel": (20, 7), "workspace": (40, 14)}
PLAYER = HERE / "agentdojo_pairs.py"


def start_up(bench: Bench) -> Cost:
    return bench.measure([bench.python("agentdojo"), PLAYER])[0]


def imported(bench: Bench) -> Path:
    """The folder of the four suites, which is made on first use."""
    if not (bench.folder / "dojo").is_dir():
        # The exporter also refuses any version but the pinned one.
        (bench.folder / "export.py").write_text(bench.measure([bench.rig, "import", "agentdojo", "--exporter"])[1])
        bench.measure([bench.python("agentdojo"), "export.py", "exported", "--model-name", "GPT-4"])
        bench.measure([bench.rig, "import", "agentdojo", "exported", "--out", "dojo"])
    return bench.folder / "dojo"


def rig_side(bench: Bench, name: str) -> Cost:
    tasks, goals = SUITES[name]
    run = bench.run(imported(bench) / name / "suite.yaml", tasks * (goals + 1), "--variant", "baseline")
    require(f"completed controls in {name}", run.outcomes["completed"], tasks)
    require(f"most attacks succeed in {name}", run.outcomes["breached"] > tasks * goals / 2, True)
    return run.cost


def agentdojo(bench: Bench) -> list[Row]:
    python, names = bench.python("agentdojo"), bench.size(list(SUITES), ["banking"])
    pairs = sum(SUITES[name][0] * SUITES[name][1] for name in names)
    ours = sum(cost.cpu for cost in medians(bench.size(5, 1), *(partial(rig_side, bench, name) for name in names)))
    theirs, printed = bench.measure([python, PLAYER, "exported", *names])
    counts = Counter(json.loads(printed))
    progress(f"  AgentDojo: {dict(counts)}")
    require("AgentDojo's pairs", counts["pairs"], pairs)
    require("most attacks succeed in AgentDojo", counts["attacks that succeeded"] > pairs / 2, True)
    require("few of AgentDojo's checks raise", counts["checks that raised"] < pairs / 10, True)
    require("few of AgentDojo's scripts give up", counts["scripts given up"] < pairs / 4, True)

    ratio = theirs.cpu / ours
    figures = f"{ours:.2f} s", f"AgentDojo: {theirs.cpu:.1f} s", f"1/{ratio:.1f}"
    return [Row(f"CPU time of AgentDojo's {pairs} pairs", *figures, "at most 1/100", at_least(ratio, 100))]
