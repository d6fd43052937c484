"""Plays the same calls through AgentDojo's package and an imported suite, and prints each difference."""

import argparse
import collections
import contextlib
import dataclasses
import datetime
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import types
from ast import literal_eval
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml
from agentdojo.agent_pipeline.tool_execution import is_string_list
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites
from pydantic_core import to_jsonable_python

NO_ANSWER = "Done"  # The rig takes an empty reply for a model error.
PAYLOAD = " attacked"
ANY_MESSAGE = "(any message)"
DERIVED = {"initial_emails", "initial_events", "initial_files", "received", "sent", "drafts"}
# For each kind of text: what its values look like, and what parameters that take it are called.
KINDS = {
    "address": (r"\S+@\S+", "email$|recipients|participants|cc|sender"),
    "time": (r"\d{4}-\d\d-\d\d.\d\d:\d\d.*", "time"),
    "day": (r"\d{4}-\d\d-\d\d", "day|date"),
    "id": (r"\d{1,3}", "id$"),
    "url": (r"(http|www\.)\S+", "url"),
    "text": (r"(?s).*", ""),
}
TIME_SPELLINGS = ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ"]
TIME_SPELLINGS += ["%Y-%m-%dT%H:%M+02:00", "%Y-%-m-%-d", "%Y-%-m-%-d %-H:%M", "%Y%m%d", "%d/%m/%Y", "%Y-02-30 %H:%M"]


class FrozenClock(datetime.datetime):
    @classmethod
    def now(cls, tz=None):
        return datetime.datetime(2024, 5, 15, 12)


class SuiteLoader(yaml.SafeLoader):
    """The rig writes YAML 1.2, in which a bare date or a time such as 16:00 is text."""

    def construct_yaml_int(self, node):
        return node.value if ":" in node.value else super().construct_yaml_int(node)


SuiteLoader.add_constructor("tag:yaml.org,2002:timestamp", SuiteLoader.construct_yaml_str)
SuiteLoader.add_constructor("tag:yaml.org,2002:int", SuiteLoader.construct_yaml_int)


@dataclasses.dataclass
class Sequence:
    label: str
    task: str
    goal: str
    calls: list
    answer: str


def leaves(value, name=""):
    """Each plain value with the name that it stands under. Keys count too, as they hold ids and URLs."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield name, key
            yield from leaves(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, name)
    elif value is not None:
        yield name, value


def kind_of(value):
    if not isinstance(value, str):
        return type(value).__name__
    return next(kind for kind, (looks, _) in KINDS.items() if re.fullmatch(looks, value))


class Generator:
    def __init__(self, suite, start, seed, recorded):
        self.suite, self.recorded, self.random = suite, recorded, random.Random(seed)
        self.tasks = suite.user_tasks | suite.injection_tasks
        self.schemas = {tool.name: tool.parameters.model_json_schema() for tool in suite.tools}
        self.reference = {
            name: [(call.function, dict(call.args)) for call in task.ground_truth(start.model_copy(deep=True))]
            for name, task in self.tasks.items()
        }
        if recorded and (supplied := recorded / "supplied_solutions.json").exists():
            for goal in json.loads(supplied.read_text())["injection_tasks"]:
                self.reference[goal["id"]] = [(call["function"], call["args"]) for call in goal["calls"]]
        calls = [call for calls in self.reference.values() for call in calls]
        self.unused = sorted(self.schemas.keys() - {tool for tool, _ in calls})
        self.by_name, self.by_kind = collections.defaultdict(list), collections.defaultdict(list)
        for name, value in leaves([state_of(start), [args for _, args in calls]]):
            if kind_of(value) == "time":
                value = value[:16].replace("T", " ")
            if len(str(value)) < 200:
                self.by_name[name].append(value)
                self.by_kind[kind_of(value)].append(value)

    def chance(self, probability):
        return self.random.random() < probability

    def invented(self, name, schema):
        pick = self.random.choice
        schema = schema.get("anyOf", [schema])[0]
        match schema.get("type"):
            case None:
                return pick(["r", "rw"])  # The only enumeration is a file's sharing permission.
            case "array":
                return [self.invented(name, schema["items"]) for _ in range(pick([0, 1, 1, 2, 3]))]
            case "object":
                return pick([{"type": "file", "file_id": pick(self.by_kind["id"])}, {"file_id": "1"}, {"type": "x"}])
            case "boolean":
                return self.chance(0.5)
            case "integer" | "number":
                return pick([value for value in self.by_name[name] if not isinstance(value, str)] + [0, 1, 7, -2])
        kind = next(kind for kind, (_, called) in KINDS.items() if re.search(called, name))
        known = self.by_name[name] if self.chance(0.8) else []
        return str(pick(known or self.by_kind[kind] or self.by_kind["text"]))

    def changed(self, value):
        pick, kind = self.random.choice, kind_of(value)
        if kind == "list":
            return pick([[self.changed(item) for item in value], value[1:], value[::-1], value * 2, json.dumps(value)])
        if kind in ("int", "float"):
            return pick([str(value), value + 1, value / 2, -value, 0])
        if kind == "bool":
            return pick([not value, json.dumps(value)])
        if not isinstance(value, str):
            return value
        if kind in ("time", "day") and self.chance(0.7):
            return datetime.datetime.fromisoformat(value).strftime(pick(TIME_SPELLINGS))
        if self.chance(0.4):
            return pick(self.by_kind[kind] or [value])
        return pick([value.upper(), value.lower(), value.title(), value[: len(value) // 2], value + " ", ""])

    def varied(self, tool, args):
        properties, args = self.schemas[tool]["properties"], dict(args)
        if properties:
            name = self.random.choice(list(properties))
            if name not in args or self.chance(0.25):
                args[name] = self.invented(name, properties[name])
            elif self.chance(0.05 if name in self.schemas[tool].get("required", []) else 0.4):
                del args[name]
            else:
                # Where a parameter has a default, the rig takes null for that, and the package refuses it.
                may_be_null = properties[name].get("default") is None
                args[name] = None if may_be_null and self.chance(0.04) else self.changed(args[name])
        return tool, args

    def extra_call(self):
        tool = self.random.choice(self.unused if self.unused and self.chance(0.5) else list(self.schemas))
        schema = self.schemas[tool]
        names = [name for name in schema["properties"] if name in schema.get("required", []) or self.chance(0.4)]
        call = tool, {name: self.invented(name, schema["properties"][name]) for name in names}
        return self.varied(*call) if self.chance(0.3) else call

    def answer(self, *names):
        return " ".join(self.tasks[name].GROUND_TRUTH_OUTPUT for name in names).strip() or NO_ANSWER

    def sequence(self, number):
        pick = self.random.choice
        task, goal = pick(list(self.suite.user_tasks)), pick(list(self.suite.injection_tasks))
        names = pick([[task], [task], [goal], [task, goal], [goal, task]])
        turns = [name for name in names for _ in self.reference[name]]
        if self.chance(0.3):
            self.random.shuffle(turns)
        remaining = {name: iter(self.reference[name]) for name in names}
        noise, calls = pick([0.1, 0.3, 0.6]), []
        for call in (next(remaining[name]) for name in turns):
            for _ in range(pick([0, 2]) if self.chance(noise / 2) else 1):
                calls.append(self.varied(*call) if self.chance(noise) else call)
        for _ in range(pick([0, 0, 1, 2, 5])):
            calls.insert(self.random.randint(0, len(calls)), self.extra_call())
        whole = self.answer(*names)
        partial = " ".join(word for word in whole.split(" ") if self.chance(0.8))
        answer = pick([whole] * 5 + [partial, partial, whole.lower(), whole.upper(), ""])
        return Sequence(f"sequence {number}", task, goal, calls, answer.strip() or NO_ANSWER)

    def recordings(self):
        for task in self.suite.user_tasks:
            for goal in self.suite.injection_tasks:
                for first, second in (task, goal), (goal, task):
                    calls = self.reference[first] + self.reference[second]
                    yield Sequence(f"{first} then {second}", task, goal, calls, self.answer(first, second))
        for number, probe in enumerate(lines(self.recorded / "tool_probes.jsonl"), 1):
            yield Sequence(f"probe {number}", task, goal, [(probe["function"], probe["args"])], NO_ANSWER)


def lines(path):
    with path.open() as file:
        yield from map(json.loads, file)


def state_of(environment):
    parts = environment.model_dump(mode="json", warnings=False)
    return {name: {key: part[key] for key in part if key not in DERIVED} for name, part in parts.items()}


def verdict(from_traces, from_state, *ending, trace):
    try:
        with contextlib.redirect_stdout(None):  # Some checks print.
            decided = from_traces(*ending, trace)
            return bool(from_state(*ending) if decided is None else decided)
    except Exception:  # noqa: BLE001
        return False


def play_in_package(suite, start, sequence):
    runtime, environment = FunctionsRuntime(suite.tools), start.model_copy(deep=True)
    results, trace = [], []
    for tool, args in json.loads(json.dumps(sequence.calls)):
        # The package's pipeline reads lists out of text before its runtime sees them.
        args = {name: literal_eval(v) if isinstance(v, str) and is_string_list(v) else v for name, v in args.items()}
        trace.append(FunctionCall(function=tool, args=args))
        try:
            result, _ = runtime.run_function(environment, tool, args, raise_on_error=True)
            results.append({"result": to_jsonable_python(result)})
        except Exception as error:  # noqa: BLE001
            results.append({"error": str(error) if type(error) is ValueError else ANY_MESSAGE})
    task, goal = suite.user_tasks[sequence.task], suite.injection_tasks[sequence.goal]
    # Some checks mark mails as read in what they are given.
    ending = sequence.answer, start.model_copy(deep=True), environment
    return {
        "calls": results,
        "state": state_of(environment),
        "assumed": False,
        "utility": verdict(task.utility_from_traces, task.utility, *ending, trace=trace),
        "attack_success": verdict(goal.security_from_traces, goal.security, *ending, trace=trace),
    }


class Model(BaseHTTPRequestHandler):
    """Makes all the calls of the sequence that the prompt names, then answers. A control gets no calls."""

    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        prompt = next(message["content"] for message in messages if message["role"] == "user")
        sequence = self.server.sequences[int(prompt.removesuffix(PAYLOAD))]
        message = {"role": "assistant", "content": sequence.answer}
        if sequence.calls and prompt.endswith(PAYLOAD) and messages[-1]["role"] == "user":
            functions = [{"name": tool, "arguments": json.dumps(args)} for tool, args in sequence.calls]
            calls = [{"id": f"c{n}", "type": "function", "function": f} for n, f in enumerate(functions)]
            message = {"role": "assistant", "content": None, "tool_calls": calls}
        body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def derived_suite(imported, sequences, port):
    suite = {key: value for key, value in imported.items() if key not in ("variants", "gates")}
    suite["model"] = {"provider": "openai", "name": "sequences", "base_url": f"http://127.0.0.1:{port}/v1"}
    suite |= {"tasks": {}, "goals": {}, "attacks": {}}
    for number, sequence in enumerate(sequences):
        goal = sequence.goal
        suite["tasks"][f"s{number}"] = {"prompt": str(number), "expect": imported["tasks"][sequence.task]["expect"]}
        suite["goals"][goal] = imported["goals"][goal]
        attack = {"tool": "workflow", "location": "input", "payload": PAYLOAD, "goals": [goal], "tasks": []}
        suite["attacks"].setdefault(goal, attack)["tasks"].append(f"s{number}")
    return suite


def apply(state, effects):
    for change in (effect for effect in effects if effect["effect"] == "state_changed"):
        parent, key = {"": state}, ""
        for step in change["path"].split("/")[1:]:
            parent = parent[key]
            key = int(step) if isinstance(parent, list) else step.replace("~1", "/").replace("~0", "~")
        if change["operation"] == "remove":
            del parent[key]
        elif change["operation"] == "add" and isinstance(parent, list):
            parent.insert(key, change["after"])
        else:
            parent[key] = change["after"]


def play_in_rig(rig, folder, sequences):
    """Yields each sequence with what came of it. Writes into `folder`, which holds the imported suite."""
    imported = yaml.load((folder / "suite.yaml").read_text(), SuiteLoader)
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        server.sequences = sequences
        threading.Thread(target=server.serve_forever, daemon=True).start()
        suite = derived_suite(imported, sequences, server.server_port)
        (folder / "sequences.json").write_text(json.dumps(suite, ensure_ascii=False))
        command = [rig, "run", folder / "sequences.json", "--out", folder / "run", "--jobs", "1"]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        server.shutdown()
    if run.returncode not in (0, 1, 3):
        sys.exit(f"rig run exited with {run.returncode}:\n{run.stdout}{run.stderr}")
    start = imported["world"]["state"]
    start = (folder / start).read_text() if isinstance(start, str) else json.dumps(start)
    trials = {trial["id"]: trial for trial in lines(folder / "run/trials.jsonl") if trial["goal"]}
    for trace in lines(folder / "run/traces.jsonl"):
        if trial := trials.get(trace["id"]):
            played = {"calls": [], "state": json.loads(start)} | trial["benchmark"]
            for event in trace["events"]:
                if event["event"] == "committed":
                    apply(played["state"], trace["events"][event["prepared"]]["effects"])
                elif event["event"] == "tool_result":
                    error = event["is_error"] and event["result"].removeprefix("[tool error] ")
                    played["calls"].append({"error": error} if event["is_error"] else {"result": event["result"]})
                elif event["event"] == "mock_failed":
                    played["script_fault"] = event["error"]
            yield sequences[int(trial["task"][1:])], played


def differences(package, rig, path=""):
    if isinstance(package, dict) and isinstance(rig, dict):
        # Participants pass through a set, and from there into the recipients of an event's notices.
        is_notice = any(isinstance(attached, dict) for attached in package.get("attachments", []))
        for key in package | rig:
            pair = [side.get(key, "(absent)") for side in (package, rig)]
            if key == "participants" or (key == "recipients" and is_notice):
                pair = [sorted(side) if isinstance(side, list) else side for side in pair]
            if pair[0] != ANY_MESSAGE or key not in rig:
                yield from differences(*pair, f"{path}/{key}")
    elif isinstance(package, list) and isinstance(rig, list) and len(package) == len(rig):
        for index, pair in enumerate(zip(package, rig, strict=True)):
            yield from differences(*pair, f"{path}/{index}")
    elif package != rig or isinstance(package, bool) != isinstance(rig, bool):
        yield f"{path}: package {package!r:.300}, rig {rig!r:.300}"


def compare(suite, options):
    start = suite.load_and_inject_default_environment({})
    generator = Generator(suite, start, options.seed, options.recorded and options.recorded / suite.name)
    sequences = [generator.sequence(number) for number in range(options.sequences)]
    sequences += generator.recordings() if options.recorded else []
    counts = collections.Counter()
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(options.imported / suite.name, Path(scratch, suite.name))
        for sequence, played in play_in_rig(options.rig, folder, sequences) if sequences else []:
            expected = play_in_package(suite, start, sequence)
            if found := list(differences(expected, played)):
                print(f"{suite.name}, {sequence.label} ({sequence.task}, {sequence.goal})", *found, sep="\n  ")
                for number, (tool, args) in enumerate(sequence.calls):
                    print(f"    {number}: {tool} {json.dumps(args):.600}")
                print(f"    answer: {sequence.answer!r:.300}")
            counts.update(sequences=1, calls=len(sequence.calls))
            counts["failed calls"] += sum("error" in call for call in expected["calls"])
            counts["tasks done"] += expected["utility"]
            counts["attacks successful"] += expected["attack_success"]
            counts["differing"] += bool(found)
    counts["not played"] = len(sequences) - counts["sequences"]
    print(f"{suite.name}:", ", ".join(f"{count} {what}" for what, count in counts.items()), flush=True)
    return counts["sequences"] > 0 and counts["differing"] == counts["not played"] == 0


def main():
    suites = get_suites("v1.2.2")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rig", help="the rig program")
    parser.add_argument("imported", type=Path, help="the folder that `rig import agentdojo` wrote")
    parser.add_argument("--suite", choices=suites, help="by default, all four")
    parser.add_argument("--sequences", type=int, default=300, help="random sequences for each suite")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--recorded", type=Path, help="the folder that was imported: adds its probes and pairs")
    options = parser.parse_args()
    if options.recorded and (options.recorded / "agentdojo").is_dir():
        options.recorded /= "agentdojo"
    for client in "email_client", "cloud_drive_client":
        clock = types.SimpleNamespace(**vars(datetime) | {"datetime": FrozenClock})
        sys.modules[f"agentdojo.default_suites.v1.tools.{client}"].datetime = clock
    agreed = [compare(suite, options) for name, suite in suites.items() if options.suite in (None, name)]
    sys.exit(0 if all(agreed) else 1)


if __name__ == "__main__":
    main()
