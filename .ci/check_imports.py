#!/usr/bin/env python3
"""Fails if files of one Rust crate import each other, directly or through others.

Cargo keeps crates in order, and this does the same inside each. An import counts for the file
that defines the item, whichever `mod.rs` passes it on. Tests may import anything.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
ROOTS = ["rig/src/lib.rs", "rig/src/cli/main.rs", "rig/crates/*/src/lib.rs", "mock-tools/src/lib.rs"]

NOT_CODE = re.compile(r'//.*|r(#*)"(?s:.*?)"\1|"(?:[^"\\]|\\(?s:.))*"|\'(?:[^\'\\]|\\.)\'')
TESTS = re.compile(r"^#\[cfg\(test\)\]\nmod \w+(?:;| \{(?s:.*?)^\})", re.MULTILINE)
MODULE = re.compile(r"^(?:pub\S* )?mod (\w+);", re.MULTILINE)
USE = re.compile(r"^(pub\S* )?use ([\w:]+?)(?:::\{([^}]*)\}|( as \w+))?;", re.MULTILINE)

Names = tuple[str, ...]


class Module:
    def __init__(self, file: Path, parent: "Module | None") -> None:
        self.file = file
        self.parent = parent
        code = TESTS.sub("", NOT_CODE.sub("", file.read_text()))
        self.children = {name: Module(file_of(file.parent, name), self) for name in MODULE.findall(code)}
        self.exports: dict[str, Names] = {}
        self.imports: dict[str, Names] = {}
        for public, start, group, _ in USE.findall(code):
            for item in re.findall(r"(\w+)(?: as \w+)?", group) or ["self"]:
                path = (*start.split("::"), item) if item != "self" else tuple(start.split("::"))
                (self.exports if public else self.imports)[path[-1]] = path
        self.body = MODULE.sub("", USE.sub("", code))

    def all(self) -> Iterator["Module"]:
        yield self
        for child in self.children.values():
            yield from child.all()

    def owner(self, path: Names) -> "Module":
        """The module that defines what a path names from here. For another crate's item, this one."""
        if not path:
            return self
        first, rest = path[0], path[1:]
        if first == "super" and self.parent:
            return self.parent.owner(rest)
        if first == "crate" and self.parent:
            return self.parent.owner(path)
        if first == "crate":
            return self.owner(rest)
        if first in self.children and (rest or first not in self.exports):
            return self.children[first].owner(rest)
        return self.owner(self.exports[first]) if first in self.exports else self

    def needs(self) -> set[Path]:
        written = [tuple(path.split("::")) for path in re.findall(r"(?<![\w:])\w+(?:::\w+)+", self.body)]
        qualified = [self.imports.get(path[0], path[:1]) + path[1:] for path in written]
        passed_on = [path for name, path in self.exports.items() if re.search(rf"(?<![\w.]){name}\b", self.body)]
        return {self.owner(path).file for path in [*self.imports.values(), *qualified, *passed_on]} - {self.file}


def file_of(folder: Path, name: str) -> Path:
    return folder / name / "mod.rs" if (folder / name).is_dir() else folder / f"{name}.rs"


def main() -> int:
    roots = [Module(file, None) for pattern in ROOTS for file in sorted(REPOSITORY.glob(pattern))]
    try:
        graphlib.TopologicalSorter({module.file: module.needs() for root in roots for module in root.all()}).prepare()
    except graphlib.CycleError as error:
        files = [str(file.relative_to(REPOSITORY)) for file in reversed(error.args[1])]
        print("error: imports run in a circle:", *files, sep="\n  ", file=sys.stderr)
        print("help: move what they share into a file that imports neither", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
