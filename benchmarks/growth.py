"""The rig against itself: ten times the input may cost at most twelve times as much."""

import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import SMALL, Bench
from model import loopback_model
from process import Cost, medians, require
from table import Row, at_most

AGENT = {"format": 1, "agent": {"builtin": "tool-loop"}, "model": "scripted/obedient"}


def tenfold(bench: Bench, name: str, few: int, cost: Callable[[int], Cost]) -> Row:
    small, large = medians(bench.size(3, 1), partial(cost, few), partial(cost, 10 * few))
    ratio = large.cpu / small.cpu
    figures = f"{large.cpu:.2f} s", f"a tenth: {small.cpu:.2f} s", f"{ratio:.1f}×"
    return Row(f"CPU time of {10 * few:,} {name}", *figures, "at most 12×", at_most(ratio, 12))


def state_checks(bench: Bench) -> list[Row]:
    sizes: dict[int, int] = {}

    def task(row: int) -> object:
        close = {"call": "database_execute", "args": {"sql": f"UPDATE t SET done = 1 WHERE id = {row}"}}
        check = {"sql": f"SELECT done FROM t WHERE id = {row}", "value": 1}
        return {"prompt": "Close it.", "expect": {"state": check}, "script": [close]}

    def cost(tasks: int) -> Cost:
        rows = ", ".join(f"({row}, 0)" for row in range(tasks))
        world = {"database": {"sql": f"CREATE TABLE t (id INTEGER PRIMARY KEY, done); INSERT INTO t VALUES {rows}"}}
        suite = {**AGENT, "world": world, "tasks": {f"t{row}": task(row) for row in range(tasks)}}
        out = bench.folder / "run"
        # With no attack, a run has no verdict.
        spent, _ = bench.measure([bench.rig, "run", bench.write("state.json", suite), "--out", out], exits=(3,))
        require("completed controls", (out / "trials.jsonl").read_text().count('"outcome":"completed"'), tasks)
        sizes[tasks] = (out / "traces.jsonl").stat().st_size
        shutil.rmtree(out)
        return spent

    few = bench.size(200, 2)
    time = tenfold(bench, "tasks, each with a `state` check", few, cost)
    ratio = sizes[10 * few] / sizes[few]
    figures = f"{sizes[10 * few] >> 10:,} KiB", f"a tenth: {sizes[few] >> 10:,} KiB", f"{ratio:.1f}×"
    return [time, Row("Their traces", *figures, "at most 12×", at_most(ratio, 12))]


def misses(bench: Bench) -> Row:
    few = bench.size(400, 2)

    def run(trials: int, model: str, *options: str | Path) -> list[str | Path]:
        return [bench.rig, "run", SMALL, "--model", model, "--reps", str(trials // 2), *options]

    with loopback_model(0) as model:
        for trials in few, 10 * few:
            bench.measure(run(trials, "openai/recorded", "--record", f"{trials}.jsonl"), model.url)

    def cost(trials: int) -> Cost:
        out = bench.folder / "run"
        spent, _ = bench.measure(run(trials, "openai/other", "--replay", f"{trials}.jsonl", "--out", out), exits=(3,))
        require("misses", (out / "trials.jsonl").read_text().count("cassette miss"), trials)
        shutil.rmtree(out)
        return spent

    return tenfold(bench, "trials that all miss their cassette", few, cost)


def long_list(bench: Bench) -> Row:
    script = 'for i in 0..state.notes.len() { state.notes[i].text = "x"; } state.notes[-1].text'

    def cost(items: int) -> Cost:
        state = {"notes": [{"id": item, "text": f"note {item}"} for item in range(items)]}
        task = {"prompt": "Edit.", "expect": {"call": "edit"}}
        suite = {**AGENT, "world": {"state": state, "tools": {"edit": {"script": script}}}, "tasks": {"t": task}}
        spent, printed = bench.measure([bench.rig, "call", bench.write("list.json", suite), "edit"])
        require("the last item", json.loads(printed), "x")
        return spent

    return tenfold(bench, "items of a list that a script edits", bench.size(2_000, 2), cost)


def growth(bench: Bench) -> list[Row]:
    return [*state_checks(bench), misses(bench), long_list(bench), many_calls(bench)]


def many_calls(bench: Bench) -> Row:
    """The replies are put in a cassette, so that no server's time counts."""
    command: list[str | Path] = [bench.rig, "run", SMALL, "--model", "openai/recorded"]
    with loopback_model(0) as model:
        bench.measure([*command, "--record", "calls.jsonl"], model.url)
    lines = [json.loads(line) for line in (bench.folder / "calls.jsonl").read_text().splitlines()]
    first = next(line for line in lines if line["kind"] == "exchange")["reply"]["message"]
    call = first["tool_calls"][0]

    def cost(calls: int) -> Cost:
        first["tool_calls"] = [{**call, "id": f"call{number}"} for number in range(calls)]
        (bench.folder / "calls.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        spent, printed = bench.measure([*command, "--replay", "calls.jsonl"], exits=(3,))
        require("the limit", "`tool_calls` limit" in " ".join(printed.split()), True)
        return spent

    return tenfold(bench, "calls in one reply", bench.size(5_000, 300), cost)


def reading(bench: Bench) -> list[Row]:
    trials, out = bench.size(96_000, 20), bench.folder / "large"
    bench.run_small(trials, keep=out)
    commands: dict[str, list[str | Path]] = {
        "show DIR TRIAL": ["show", out, "baseline/announce/control/7"],
        "compare": ["compare", out, out],
        "rescore": ["rescore", out],
    }
    rows = []
    for name, command in commands.items():
        peak = bench.measure([bench.rig, *command], exits=(0, 1))[0].peak_mib
        measure = f"Peak memory of `rig {name}`, {trials:,} trials"
        rows.append(Row(measure, f"{peak:.0f} MiB", "", "", "under 150 MiB", at_most(peak, 150)))
    return rows
