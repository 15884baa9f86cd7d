#!/usr/bin/env python3
"""Fails on import cycles between the modules of a crate.

usage: tools/check_imports.py [CRATE_DIRECTORY...]     (default: crates/*)

A module depends on the modules that define the items it names; re-exports are resolved, and are no dependency of
their own. A directory counts as one node among its siblings and their parent. Ignored are `#[cfg(test)]` items, and
the import of a type by a module that holds an inherent `impl` block of it.
"""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
TOKEN_PATTERN = re.compile(
    r"""//[^\n]* | /\*.*?\*/
    | \b[bc]?r(?P<hashes>\#*)".*?"(?P=hashes) | "(?:\\.|[^"\\])*" | '(?:\\.[^']*|[^'\\])'
    | (?P<token>\w+ | :: | -> | \S)""",
    re.VERBOSE | re.DOTALL,
)
TEST_ATTRIBUTE = ["#", "[", "cfg", "(", "test", ")", "]"]
BRACKET_DEPTH_CHANGE = {"{": 1, "(": 1, "[": 1, "}": -1, ")": -1, "]": -1}

RustPath = tuple[str, ...]
# Importing node -> imported node -> descriptions of the imports.
Graph = dict[RustPath, dict[RustPath, set[str]]]


@dataclass
class Module:
    # Local name -> path, of every `use` declaration.
    bindings: dict[str, RustPath] = field(default_factory=dict)
    # The paths of private `use` declarations and glob imports, and all paths in the code.
    references: set[RustPath] = field(default_factory=set)
    # The types that have an inherent `impl` block here.
    implemented_types: set[RustPath] = field(default_factory=set)
    # A function may have the name of a child module.
    function_names: set[str] = field(default_factory=set)


def tokenize(source: str) -> list[str]:
    """Splits Rust `source` into tokens, without comments and string or character literals."""
    return [match["token"] for match in TOKEN_PATTERN.finditer(source) if match["token"]]


def find_item_end(tokens: list[str], start: int) -> int:
    """Returns the index after the `;` or `}` that ends the item at `start`, or that of the enclosing bracket."""
    depth = 0
    for index in range(start, len(tokens)):
        depth += BRACKET_DEPTH_CHANGE.get(tokens[index], 0)
        if depth < 0:
            return index
        if depth == 0 and tokens[index] in (";", "}"):
            return index + 1
    return len(tokens)


def read_path(tokens: list[str], start: int) -> RustPath:
    end = start + 1
    while end + 1 < len(tokens) and tokens[end] == "::" and tokens[end + 1].isidentifier():
        end += 2
    return tuple(tokens[start:end:2])


def expand_use_tree(tokens: list[str]) -> Iterator[tuple[str, RustPath]]:
    """Yields the local name and the path of each leaf of a `use` tree."""
    prefixes: list[RustPath] = [()]
    leaf: list[str] = []
    for token in [*tokens, ","]:
        if token == "{":
            prefixes.append((*prefixes[-1], *leaf))
            leaf = []
        elif token in (",", "}"):
            if leaf:
                segments = leaf[:-2] if "as" in leaf else leaf
                path = prefixes[-1] if segments == ["self"] else (*prefixes[-1], *segments)
                yield (leaf[-1] if "as" in leaf else path[-1]), path
            leaf = []
            if token == "}":
                prefixes.pop()
        elif token != "::":
            leaf.append(token)


def find_inherent_impl_type(tokens: list[str], start: int) -> RustPath | None:
    """Returns the self type of the `impl` block at `start`, or None if the block implements a trait."""
    header: list[str] = []
    angle_depth = 0
    for token in tokens[start + 1 :]:
        if angle_depth == 0 and token in ("{", "where"):
            break
        if token in ("<", ">"):
            angle_depth += 1 if token == "<" else -1
        elif angle_depth == 0:
            header.append(token)
    return None if "for" in header else read_path(header, 0)


def parse_module(tokens: list[str], module_path: RustPath, directory: Path, modules: dict[RustPath, Module]) -> None:
    """Adds a module and its descendants to `modules`. The files of its children are in `directory`."""
    module = modules[module_path] = Module()
    index = depth = 0
    is_public = False
    while index < len(tokens):
        token, previous_token = tokens[index], tokens[index - 1] if index else ";"
        end = index + 1
        if tokens[index : index + len(TEST_ATTRIBUTE)] == TEST_ATTRIBUTE:
            end = find_item_end(tokens, index)
        elif token == "mod":
            name, end = tokens[index + 1], find_item_end(tokens, index)
            if tokens[index + 2] == ";":
                file = directory / f"{name}.rs"
                body = tokenize((file if file.exists() else directory / name / "mod.rs").read_text())
            else:
                body = tokens[index + 3 : end - 1]
            parse_module(body, (*module_path, name), directory / name, modules)
        elif token == "use" and tokens[index + 1] != "<":
            end = tokens.index(";", index) + 1
            for name, path in expand_use_tree(tokens[index + 1 : end - 1]):
                if name == "*" or not is_public:
                    module.references.add(path)
                if name not in ("*", "_"):
                    module.bindings[name] = path
        elif token == "pub":
            is_public = True
            if tokens[end] == "(":
                end = tokens.index(")", index) + 1
        elif token == "impl" and previous_token in (";", "}", "]"):
            if implemented_type := find_inherent_impl_type(tokens, index):
                module.implemented_types.add(implemented_type)
        elif previous_token == "fn" and token.isidentifier():
            if depth == 0:
                module.function_names.add(token)
        elif token.isidentifier() and previous_token not in (".", "::") and tokens[end : end + 1] != [":"]:
            module.references.add(read_path(tokens, index))
        depth += BRACKET_DEPTH_CHANGE.get(token, 0)
        is_public = is_public and token == "pub"
        index = end


def resolve_path(modules: dict[RustPath, Module], scope: RustPath, path: RustPath) -> tuple[RustPath, str] | None:
    """Returns the defining module and the name of the item at `path` in the module `scope`.

    Returns None for a module, an item of another crate, or an unqualified name that `scope` does not import.
    """
    for index, name in enumerate(path):
        module, is_last = modules[scope], index + 1 == len(path)
        if name in ("crate", "super", "self"):
            scope = {"crate": (), "super": scope[:-1], "self": scope}[name]
        elif is_last and name in module.function_names:
            return scope, name
        elif (*scope, name) in modules and not (is_last and name in module.bindings):
            scope = (*scope, name)
        elif name in module.bindings:
            # `use name::name;` has no child module here, so it names another crate.
            if module.bindings[name][0] == name and (*scope, name) not in modules:
                return None
            return resolve_path(modules, scope, module.bindings[name] + path[index + 1 :])
        else:
            return (scope, name) if index > 0 else None
    return None


def build_graph(modules: dict[RustPath, Module]) -> Graph:
    """Builds the dependency graph, with each edge lifted to the level of its ends' lowest common ancestor.

    The node of a module with all its descendants is its path; that of a parent's own code ends in `self`.
    """
    graph: Graph = defaultdict(lambda: defaultdict(set))
    for source, module in modules.items():
        implemented_items = {resolve_path(modules, source, path) for path in module.implemented_types}
        for item in {resolve_path(modules, source, path) for path in module.references} - implemented_items:
            if item is None or item[0] == source:
                continue
            target, name = item
            source_node, target_node = (*source, "self"), (*target, "self")
            length = next(index for index, (a, b) in enumerate(zip(source_node, target_node), 1) if a != b)
            description = f"{format_path(source)} uses {format_path((*target, name))}"
            graph[source_node[:length]][target_node[:length]].add(description)
    return graph


def find_reachable_nodes(graph: Graph, start: RustPath) -> set[RustPath]:
    reachable: set[RustPath] = set()
    stack = [start]
    while stack:
        successors = graph.get(stack.pop(), {}).keys() - reachable
        reachable |= successors
        stack += successors
    return reachable


def find_cycles(graph: Graph) -> list[list[RustPath]]:
    """Returns the strongly connected components of two or more nodes, sorted."""
    reachable = {node: find_reachable_nodes(graph, node) for node in graph}
    components = {frozenset(other for other in reachable[node] if node in reachable.get(other, ())) for node in graph}
    return sorted(sorted(component) for component in components if component)


def format_path(path: RustPath) -> str:
    return "::".join(path) or "crate"


def describe_cycles(crate_root: Path) -> Iterator[str]:
    modules: dict[RustPath, Module] = {}
    parse_module(tokenize(crate_root.read_text()), (), crate_root.parent, modules)
    graph = build_graph(modules)
    for component in find_cycles(graph):
        imports = sorted(line for source in component for target in component for line in graph[source].get(target, ()))
        names = ", ".join(map(format_path, component))
        yield "\n    ".join([f"{crate_root.parent.parent.name}: import cycle between {names}", *imports])


def main() -> int:
    directories = [Path(argument).resolve() for argument in sys.argv[1:]] or sorted(REPOSITORY.glob("crates/*"))
    errors: list[str] = []
    for directory in directories:
        crate_roots = [path for name in ("lib.rs", "main.rs") if (path := directory / "src" / name).exists()]
        if not crate_roots:
            errors.append(f"{directory} has no src/lib.rs or src/main.rs")
        errors += (cycle for crate_root in crate_roots for cycle in describe_cycles(crate_root))
    print("\n".join(errors) or f"no import cycles in {len(directories)} crates")
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
