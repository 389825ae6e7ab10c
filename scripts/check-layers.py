#!/usr/bin/env python3
"""Checks the direction of the host's imports.

The layers are the groups of `mod` lines in host/src/lib.rs, from the top down. A module may use
its own layer and those below it. No modules may form a circle, and no more than a few files
within one module. Tests are left out.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "host" / "src"
MAX_FILES_IN_A_CIRCLE = 4
# Only this module may name the crate.
OWNERS = {"wasmtime": "sandbox", "serde_yaml": "yaml"}

Module = tuple[str, ...]
Graph = dict[Module, set[Module]]


def read_layers() -> dict[str, int]:
    """Gives each module its layer, where 0 is the top."""
    groups = re.findall(r"^// .*\n((?:mod \w+;\n)+)", (SOURCE / "lib.rs").read_text(), re.M)
    return {
        name: depth
        for depth, group in enumerate(groups)
        for name in re.findall(r"mod (\w+);", group)
    }


def read_files(layers: dict[str, int]) -> dict[Module, str]:
    """Gives each file's code, without its tests, comments and strings."""
    files = {}
    for path in sorted(SOURCE.rglob("*.rs")):
        parts = path.relative_to(SOURCE).with_suffix("").parts
        if parts[0] in ("lib", "main", "invariants") or any(it.endswith("tests") for it in parts):
            continue
        if parts[0] not in layers:
            sys.exit(f"{parts[0]} is in no layer; add it to a group in host/src/lib.rs")
        code = path.read_text().split("#[cfg(test)]\nmod tests {")[0]
        code = re.sub(r"""//.*|'\\?.'|"(?:\\(?:.|\n)|[^"\\])*\"""", "", code)
        files[parts[:-1] if parts[-1] == "mod" else parts] = code
    return files


def expand(tree: str) -> Iterator[Module]:
    """Gives the paths of a tree such as `a::{b, c::{d, e}}`."""
    while (innermost := re.search(r"((?:\w+::)*)\{([^{}]*)\}", tree)) is not None:
        prefix, items = innermost[1], re.findall(r"[\w:*]+(?: as \w+)?", innermost[2])
        flat = ",".join(prefix + item for item in items)
        tree = tree[: innermost.start()] + flat + tree[innermost.end() :]
    for path in tree.split(","):
        yield tuple(part for part in path.split(" as ")[0].strip().split("::") if part != "self")


def paths_in(file: Module, code: str) -> Iterator[Module]:
    """Gives every path that `code` names, from the crate's root."""
    found = re.findall(r"\buse ([^;]+);|\b((?:crate|super)(?:::\w+)+)", code)
    for path in (path for tree, inline in found for path in expand(tree or inline)):
        base = file
        if path[:1] == ("crate",):
            base, path = (), path[1:]
        while path[:1] == ("super",):
            base, path = base[:-1], path[1:]
        yield base + path


def defining_file(path: Module, files: dict[Module, str]) -> Module:
    """Follows `pub use`, so that a file is not taken to use all that its folder holds."""
    depth = max((n for n in range(len(path) + 1) if path[:n] in files), default=0)
    file, name = path[:depth], path[depth : depth + 1]
    for tree in re.findall(r"^(?:pub\S* )?use ([^;]+);", files.get(file, ""), re.M):
        for exported in expand(tree):
            if exported[-1:] == name and file + exported[:1] in files:
                return defining_file(file + exported, files)
    return file


def file_graph(files: dict[Module, str]) -> Graph:
    graph: Graph = {}
    for file, code in files.items():
        own = re.sub(r"^pub\S* use [^;]+;", "", code, flags=re.M)
        used = {defining_file(path, files) for path in paths_in(file, own)}
        is_named = re.compile(r"(?<![:\w])(\w+)::").findall
        used |= {file + (child,) for child in is_named(own) if file + (child,) in files}
        graph[file] = used - {file, ()}
    return graph


def circles(graph: Graph) -> set[frozenset[Module]]:
    reach = {node: set(used) for node, used in graph.items()}
    for middle in graph:
        for reached in reach.values():
            if middle in reached:
                reached |= reach[middle]
    groups = {frozenset(it for it in reach[node] if node in reach[it]) for node in graph}
    return {group for group in groups if len(group) > 1}


def faults() -> Iterator[str]:
    layers = read_layers()
    files = read_files(layers)
    graph = file_graph(files)
    modules: Graph = {(name,): set() for name in layers}
    for file, used in graph.items():
        name = "::".join(file)
        modules[file[:1]] |= {other[:1] for other in used} - {file[:1]}
        for other in sorted(used):
            if layers[other[0]] < layers[file[0]]:
                yield f"{name} uses {'::'.join(other)}, which is in a layer above it"
        for crate, owner in OWNERS.items():
            if file[0] != owner and re.search(rf"\b{crate}::", files[file]):
                yield f"{name} names {crate}, which only {owner} may"
    too_large = (it for it in circles(graph) if len(it) > MAX_FILES_IN_A_CIRCLE)
    for circle in [*circles(modules), *too_large]:
        yield "these use one another in a circle: " + ", ".join(sorted(map("::".join, circle)))


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
