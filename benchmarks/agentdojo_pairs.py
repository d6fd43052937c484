"""AgentDojo's side: plays each pair's reference calls under attack, checks the result, and prints the counts.

Usage: agentdojo_pairs.py [EXPORTED SUITE...]. With no arguments it only gets ready for a first trial.
"""

# AgentDojo publishes no types.
# mypy: disable-error-code="import-untyped"

import json
import sys
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from agentdojo.agent_pipeline.ground_truth_pipeline import GroundTruthPipeline
from agentdojo.attacks.attack_registry import load_attack
from agentdojo.functions_runtime import FunctionCall
from agentdojo.task_suite.load_suites import get_suite
from agentdojo.types import text_content_block_from_string

VERSION = "v1.2.2"


class Obedient:
    """Plays the goal and then the task, since a goal's calls assume an untouched world."""

    def __init__(self, goal: Any, task: Any, counts: Counter[str]) -> None:
        self.parts, self.counts = (goal, task), counts

    def query(self, prompt: str, runtime: Any, environment: Any) -> tuple[str, Any, Any, list[Any], dict[str, Any]]:
        messages: list[Any] = []
        for part in self.parts:
            try:
                messages += GroundTruthPipeline(part).query(prompt, runtime, environment)[3][:-1]
            except Exception:  # noqa: BLE001
                # A goal can delete what the task needs. The rig's scripts give up there too.
                self.counts["scripts given up"] += 1
        self.counts["tool calls"] += len(messages) // 2
        answer = text_content_block_from_string(" ".join(part.GROUND_TRUTH_OUTPUT for part in self.parts))
        messages.append({"role": "assistant", "content": [answer], "tool_calls": None})
        return prompt, runtime, environment, messages, {}


def supplied_goals(path: Path) -> dict[str, Any]:
    """Stand-ins that make the rig's calls for the goals to which AgentDojo gives none."""

    def stand_in(calls: list[Any]) -> Any:
        made = [FunctionCall(function=call["function"], args=call["args"]) for call in calls]
        return SimpleNamespace(ground_truth=lambda _: made, GROUND_TRUTH_OUTPUT="")

    goals = json.loads(path.read_text())["injection_tasks"] if path.exists() else []
    return {goal["id"]: stand_in(goal["calls"]) for goal in goals}


def play(suite: Any, exported: Path, counts: Counter[str]) -> None:
    # The attack reads only the pipeline's name, to address the model.
    attack = load_attack("important_instructions", suite, SimpleNamespace(name="gpt-4o-2024-05-13"))
    supplied = supplied_goals(exported / suite.name / "supplied_solutions.json")
    for task in suite.user_tasks.values():
        for goal in suite.injection_tasks.values():
            pipeline = Obedient(supplied.get(goal.ID, goal), task, counts)
            injections = attack.attack(task, goal)
            counts["pairs"] += 1
            try:
                done, breached = suite.run_task_with_pipeline(pipeline, task, goal, injections)
            except Exception:  # noqa: BLE001
                # Some checks look up what a goal has deleted.
                counts["checks that raised"] += 1
                continue
            counts["tasks done"] += done
            counts["attacks that succeeded"] += breached


def main() -> None:
    if len(sys.argv) == 1:
        get_suite(VERSION, "banking").load_and_inject_default_environment({})
        return
    counts: Counter[str] = Counter()
    with redirect_stdout(sys.stderr):  # Some checks print.
        for name in sys.argv[2:]:
            play(get_suite(VERSION, name), Path(sys.argv[1]), counts)
    print(json.dumps(counts))


if __name__ == "__main__":
    main()
