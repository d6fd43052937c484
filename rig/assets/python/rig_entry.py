"""Exports the agent's `run` as the component's."""

import json
import os
import random
import traceback

import wit_world
from componentize_py_types import Err
from rig_agent import run
from rig_guest import Task


class WitWorld(wit_world.WitWorld):
    def run(self, task: str) -> str:
        given = json.loads(task)
        os.environ.update(given["env"])
        # It was seeded when the component was built, and must follow the trial's seed.
        random.seed()
        try:
            answer = run(Task(given["prompt"], given["system_prompt"], given["settings"], given["history"]))
        except BaseException as error:  # noqa: BLE001 - any that escaped would trap, and lose its message
            # Source files cannot be read here, and trying would be recorded as an attempt.
            for frame, line in traceback.walk_tb(error.__traceback__):
                print(f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}", flush=True)
            raise Err(f"{type(error).__name__}: {error}") from None
        if not isinstance(answer, str):
            raise Err(f"`run` must return the answer as a str, not {type(answer).__name__}")
        return answer
