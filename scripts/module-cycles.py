#!/usr/bin/env python3
"""Fails if modules of a crate import each other in a circle. A parent and its own children may.

A name counts as imported from the file that defines it, however it is exported. Tests do not count.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

Module = tuple[str, ...]

USE = re.compile(r"^(pub\S* )?use ([^;]+);", re.MULTILINE)
INLINE_PATH = re.compile(r"\b(?:crate|super)(?:::\w+)+")


def sources(root: Path) -> dict[Module, str]:
    """The code of each module, without comments and tests."""
    found = {}
    for file in root.rglob("*.rs"):
        module = tuple(part for part in file.relative_to(root).with_suffix("").parts if part not in ("mod", "lib"))
        if "tests" not in module:
            code = re.split(r"#\[cfg\(test\)\]\n\S* ?mod tests \{", file.read_text())[0]
            found[module] = re.sub(r"//.*", "", code)
    return found


def expanded(tree: str) -> Iterator[list[str]]:
    """The paths of a `use` tree such as `a::{b, c::{d, e}}`."""
    while inner := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        paths = ",".join(inner[1] + item.strip() for item in inner[2].split(",") if item.strip())
        tree = tree[: inner.start()] + paths + tree[inner.end() :]
    return (path.split(" as ")[0].strip().split("::") for path in tree.split(","))


def definer(code: dict[Module, str], module: Module, path: list[str]) -> Module | None:
    """The module that defines what `path` names in `module`, if that is in this crate."""
    at = module
    for place, name in enumerate(path):
        if name in ("crate", "super", "self"):
            at = {"crate": (), "super": at[:-1], "self": at}[name]
        elif (*at, name) in code:
            at = (*at, name)
        elif place == 0:
            return None
        else:
            imports = (used for _, tree in USE.findall(code[at]) for used in expanded(tree) if used[-1] == name)
            return next((definer(code, at, used) for used in imports), at)
    return at


def circles(code: dict[Module, str]) -> Iterator[str]:
    """The imports that lie on a circle among siblings, each of which stands for its children too."""
    edges: dict[Module, dict[Module, str]] = {}
    for module, text in code.items():
        paths = [path for _, tree in USE.findall(text) for path in expanded(tree)]
        for path in paths + [found.split("::") for found in INLINE_PATH.findall(USE.sub("", text))]:
            target = definer(code, module, path) or ()
            split = next((at + 1 for at, (a, b) in enumerate(zip(module, target)) if a != b), None)
            if split:
                edges.setdefault(module[:split], {})[target[:split]] = f"{'::'.join(module)} uses {path[-1]}"
    for source, targets in sorted(edges.items()):
        for target, cause in sorted(targets.items()):
            reached, frontier = {target}, [target]
            while frontier:
                new = edges.get(frontier.pop(), {}).keys() - reached
                reached |= new
                frontier += new
            if source in reached:
                yield f"{cause} of {'::'.join(target)}"


def main() -> None:
    repository = Path(__file__).parent.parent
    roots = [repository / "src", *sorted(repository.glob("*/src"))]
    found = [f"{root.relative_to(repository)}: {circle}" for root in roots for circle in circles(sources(root))]
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
