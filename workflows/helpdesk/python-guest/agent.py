"""A tool loop in pure Python, for `rig build`."""

from rig_guest import Task, chat, run_call, tools


def run(task: Task) -> str:
    messages, listing = task.messages(), tools()
    while True:
        reply = chat(messages, listing)
        if not reply["tool_calls"]:
            return str(reply["content"])
        messages += [reply, *map(run_call, reply["tool_calls"])]
