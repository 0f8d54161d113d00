#!/usr/bin/env python3
"""List the modules of a crate that import each other, directly or in a ring. Exits with 1 if any do.

A folder counts as one module among its siblings. Tests are left out, and a name that a parent
re-exports counts as an import of the module that defines it.
"""

import graphlib
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
USE = re.compile(r"^\s*(pub(?:\(\w+\))? )?use ([^;]+);", re.MULTILINE)
INLINE_PATH = re.compile(r"\b(?:crate|super)(?:::\w+)+")

Module = tuple[str, ...]


def expand(tree: str) -> list[Module]:
    """The paths of a `use` tree, such as `a::{b, c::d}`."""
    tree = re.sub(r"\s+", "", re.sub(r"\s+as\s+\w+", "", tree))
    while group := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        items = ",".join(group[1] + item for item in group[2].split(",") if item)
        tree = tree[: group.start()] + items + tree[group.end() :]
    return [tuple(part for part in path.split("::") if part != "self") for path in tree.split(",") if path]


class Crate:
    def __init__(self, source: Path) -> None:
        self.texts: dict[Module, str] = {}
        for file in source.rglob("*.rs"):
            parts = file.relative_to(source).with_suffix("").parts
            if "tests" not in parts and parts[0] not in ("bin", "main"):
                module = parts[:-1] if parts[-1] in ("mod", "lib") else parts
                code = file.read_text().split("#[cfg(test)]\nmod tests {")[0]
                self.texts[module] = re.sub(r"//.*", "", code)

    def resolve(self, module: Module, path: Module) -> Module | None:
        """The module that defines what a path names, if it is in this crate."""
        if path[0] not in ("crate", "super") and (*module, path[0]) not in self.texts:
            return None
        for part in path:
            if part in ("crate", "super"):
                module = () if part == "crate" else module[:-1]
            elif (*module, part) in self.texts:
                module = (*module, part)
            else:
                trees = (tree for _, tree in USE.findall(self.texts.get(module, "")))
                exported = [other for tree in trees for other in expand(tree) if other[-1] == part]
                return self.resolve(module, exported[0]) if exported and exported[0] != path else module
        return module

    def imports(self, module: Module) -> Iterator[Module]:
        text = self.texts[module]
        paths = [path for public, tree in USE.findall(text) if not public for path in expand(tree)]
        body = USE.sub("", text)
        paths += [tuple(path.split("::")) for path in INLINE_PATH.findall(body)]
        paths += [(name,) for name in set(re.findall(r"(?<![:\w])([a-z_]+)::", body)) - {"crate", "super"}]
        return (target for path in paths if path and (target := self.resolve(module, path)) is not None)

    def cycles(self) -> Iterator[list[str]]:
        graphs: dict[Module, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for module in self.texts:
            for target in self.imports(module):
                own, other = (*module, "self"), (*target, "self")
                depth = next((i for i, (a, b) in enumerate(zip(own, other, strict=False)) if a != b), None)
                if depth is not None:
                    graphs[module[:depth]][own[depth]].add(other[depth])
        for parent, graph in graphs.items():
            while True:
                try:
                    graphlib.TopologicalSorter(graph).prepare()
                    break
                except graphlib.CycleError as error:
                    ring = error.args[1][::-1]
                    yield ["::".join((*parent, name)) for name in ring]
                    graph[ring[0]].remove(ring[1])


def main() -> int:
    listed = subprocess.check_output(["git", "ls-files", "*Cargo.toml"], cwd=ROOT, text=True)
    sources = [Path(manifest).parent / "src" for manifest in listed.splitlines()]
    found = [f"{source}: {' -> '.join(ring)}" for source in sources for ring in Crate(ROOT / source).cycles()]
    print(*found, sep="\n", end="\n" if found else "")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
