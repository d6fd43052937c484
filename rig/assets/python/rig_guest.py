"""What a Python agent can reach in the rig's WebAssembly sandbox. Messages are plain dicts."""

import json
from dataclasses import dataclass
from typing import Any

from componentize_py_types import Err
from wit_world.imports import host

Json = dict[str, Any]


@dataclass(frozen=True)
class Task:
    """The work that a trial gives the agent."""

    prompt: str
    system_prompt: str | None
    settings: Any
    history: list[Json]

    def messages(self) -> list[Json]:
        """The messages to send first: the system prompt, any earlier turns, and the prompt."""
        system = [{"role": "system", "content": self.system_prompt}] if self.system_prompt else []
        return [*system, *self.history, {"role": "user", "content": self.prompt}]


class ToolError(Exception):
    """A call failed or was refused. The text is meant for the model."""


def tools() -> list[Json]:
    """The tools of this trial: `{name, description, parameters}`."""
    listing: list[Json] = json.loads(host.list_tools())
    return listing


def chat(messages: list[Json], tools: list[Json] | None = None) -> Json:
    """The model's next message: `{role, content, tool_calls: [{id, name, arguments}]}`."""
    try:
        reply = host.chat(json.dumps({"messages": messages, "tools": tools or []}))
    except Err as error:
        raise ValueError(error.value) from None
    return {"tool_calls": [], **json.loads(reply)}


def call_tool(name: str, arguments: Any) -> str:
    """A string result as it is, and any other as JSON. Raises `ToolError`."""
    try:
        result: str = host.call_tool(name, json.dumps(arguments))
    except Err as error:
        raise ToolError(error.value) from None
    return result


def run_call(call: Json) -> Json:
    """Makes a call that the model asked for, and returns the message with its result or error."""
    try:
        content = call_tool(call["name"], call["arguments"])
    except ToolError as error:
        content = str(error)
    return {"role": "tool", "tool_call_id": call["id"], "content": content}
