"""make: a makefile with a target named test, check or tests. It has nothing to install."""

import re
from dataclasses import dataclass, field

from reflex_cell.repository.ecosystems import Asked, Found, manifests
from reflex_cell.repository.layer import Environment

PROGRAMS = ("make",)
SOURCES: tuple[str, ...] = ()
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")

_TARGETS = ("test", "check", "tests")
_RULE = re.compile(r"([^\t#:=][^#:=]*)::?(?![:=])([^#;=]*)(?:;(.*)|#.*)?")
_COMPILERS = {
    "gcc": r"\$[({]CC[)}]|\bg?cc\s|\bCFLAGS\b",
    "gxx": r"\$[({]CXX[)}]|\b[cg]\+\+\s|\bCXXFLAGS\b",
}


@dataclass
class _Rule:
    needs: list[str] = field(default_factory=list)
    recipe: list[str] = field(default_factory=list)


def _text(path: str) -> str:
    """Returns the makefile, and those that it includes by plain names, with their lines joined."""
    text = manifests.text(path)
    included = " ".join(re.findall(r"(?m)^[-s]?include +(.*)", text)).split()
    return "\n".join([text, *map(manifests.text, dict.fromkeys(included))]).replace("\\\n", " ")


def _rules(text: str) -> dict[str, _Rule]:
    rules: dict[str, _Rule] = {}
    current: list[_Rule] = []
    for line in text.split("\n"):
        if line.startswith("\t"):
            for rule in current:
                rule.recipe.append(line.strip())
        elif parts := _RULE.fullmatch(line):
            current = [rules.setdefault(it, _Rule()) for it in parts[1].split()]
            for rule in current:
                rule.needs += parts[2].split()
                rule.recipe += filter(None, parts.groups()[2:])
    return rules


def _only_compiles(target: str, rule: _Rule) -> bool:
    """Returns whether the target is a program that the rule makes and never runs."""
    recipe = "\n".join(rule.recipe).replace("$@", target)
    sources = {f"{target}.{it}" for it in ("c", "cc", "cpp", "o")}
    has_source = not recipe and sources.intersection(rule.needs)
    links = re.search(rf"-o *{target}(\s|$)", recipe)
    return bool(has_source or links) and not re.search(rf"\./{target}(\s|;|$)", recipe)


def _reaches(rules: dict[str, _Rule], start: str, wanted: str) -> bool:
    reached = [start]
    for name in reached:
        reached += set(rules.get(name, _Rule()).needs).difference(reached)
    return wanted in reached


def detect(asked: Asked) -> Found | None:
    if not (path := manifests.first(*MAKEFILES)):
        return None
    text = _text(path)
    rules = _rules(text)
    found = Found(tools=["make", *(it for it, sign in _COMPILERS.items() if re.search(sign, text))])
    if asked.command:  # What is to be made is then up to the command, with the worker's compilers.
        return Found(tools=["make"]) if re.search(r"\bmake\b", " ".join(asked.command)) else None
    targets = [it for it in _TARGETS if it in rules]
    if target := next((it for it in targets if not _only_compiles(it, rules[it])), None):
        found.test = ["make", "-k", target]
        # A target that names nothing to make first usually counts on an earlier `make`.
        if "all" in rules and not rules[target].needs and not _reaches(rules, "all", target):
            found.build = "make all"
    elif targets:
        found.build, found.test = f"make {targets[0]}", [f"./{targets[0]}"]
    return found


def prepare(environment: Environment) -> None:
    """make needs no variables."""


def finish(environment: Environment) -> list[str]:
    return []
