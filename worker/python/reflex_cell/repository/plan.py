"""Works out how the tree is set up, built and tested, for the survey job.

The ecosystems say what the usual files imply, reflex.yaml overrides that key by key, and a command
that the user gave outranks both. lib/rules/repository/plan.h reads the result.
"""

import glob
import hashlib
import itertools
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from reflex_cell import warn
from reflex_cell.repository import TOP, Unusable, config, ecosystems, runners, text_of
from reflex_cell.repository.config import Config, Values
from reflex_cell.repository.ecosystems import Asked, Found, node_packages
from reflex_cell.repository.ecosystems.make import MAKEFILES
from reflex_cell.repository.globs import glob_files

_WANTS_MAX = 20
_SCRIPT_BYTES_MAX = 64 << 10
_ECOSYSTEMS = {name: ecosystems.load(name) for name in ecosystems.NAMES}
_PIPS_FILE = re.compile(r"(?:^|\s)(?:-[rc]|--requirement|--constraint)[ =]*(\S+\.(?:txt|in))\b")
_SEARCHED_CHARACTERS_MAX = 1 << 20


@dataclass
class Plan:
    text: str
    values: Values  # By the keys of reflex.yaml, without the matrix's choices.
    variants: list[dict[str, Any]]
    inputs: list[str]  # The files that the set-up depends on.
    packages: dict[str, list[str]]  # By ecosystem, from the main one on.


def _unique(lists: Iterable[list[str]]) -> list[str]:
    return list(dict.fromkeys(itertools.chain(*lists)))


def _words(file: Config, keys: Iterable[str]) -> list[str]:
    """Returns the words of the texts that the user wrote for these keys."""
    given = [it for key in keys for it in (file.values.get(key), *file.matrix.get(key, []))]
    texts = [it if isinstance(it, str) else " ".join(it) for it in given if it]
    return re.findall(r"[\w./+@-]+", " ".join(texts))


def _named_in(words: list[str]) -> list[str]:
    programs = {os.path.basename(word) for word in words}
    return [name for name, it in _ECOSYSTEMS.items() if programs.intersection(it.PROGRAMS)]


def _detect(asked: Asked, named: list[str], main: str | None) -> dict[str, Found]:
    """Returns what the main ecosystem found, and then what the `named` ones did. Unless `main` is
    given, it is the first that has tests."""
    found: dict[str, Found] = {}
    for name, ecosystem in _ECOSYSTEMS.items():
        if (not main or name in (main, "python", *named)) and (own := ecosystem.detect(asked)):
            found[name] = own
            main = main or (name if own.test else None)
    order = [*([main] if main else list(found)[:1]), *named]
    if asked.requirements or (TOP / "requirements.txt").exists():  # Any command may need those.
        order.append("python")
    return {name: found[name] for name in order if name in found}


def _combine(found: dict[str, Found], named: list[str], has_own_test: bool) -> Values:
    """A command of the user's may well build by itself. So it gets an ecosystem's build only if it
    names one of that ecosystem's programs, or if the build completes a set-up."""
    builds = [
        it.build for name, it in found.items() if not has_own_test or name in named or it.setup
    ]
    return {
        "tools": _unique(it.tools for it in found.values()),
        "setup": "\n".join(it.setup for it in found.values() if it.setup) or None,
        "setup_inputs": [glob.escape(it) for it in _unique(f.setup_inputs for f in found.values())],
        "build": "\n".join(filter(None, builds)) or None,
        "test": next((it.test for it in found.values() if it.test), None),
        "caches": _unique(it.caches for it in found.values()),
    }


def _is_input(path: str) -> bool:
    return os.path.isfile(TOP / path) and (TOP / path).resolve().is_relative_to(TOP)


def _matches(pattern: str) -> Iterator[str]:
    return (it for it in glob_files(pattern) if _is_input(it) and not it.startswith(".git/"))


def _mentioned(words: list[str]) -> list[str]:
    """Returns the files that a user's set-up is seen to depend on: those that its words name, the
    makefile if it runs make, and the requirements files that any of these gives to pip."""
    due, found = [*words, *(MAKEFILES if "make" in _named_in(words) else ())], []
    for word in due:
        path = os.path.normpath(word)
        if path[0] != "/" and path not in found and _is_input(path):
            found.append(path)
            with open(TOP / path, encoding="utf-8-sig", errors="replace") as file:
                names = _PIPS_FILE.findall(file.read(_SEARCHED_CHARACTERS_MAX))
            # A script names a file from the top, and a requirements file from its own folder.
            due += [*names, *(os.path.join(os.path.dirname(path), it) for it in names)]
    return found


def _digest(recipe: dict[str, Any], inputs: list[str]) -> str:
    files = [(path, hashlib.sha256((TOP / path).read_bytes()).hexdigest()) for path in inputs]
    return hashlib.sha256(json.dumps([recipe, files]).encode()).hexdigest()


def _tool_name(spec: str) -> str:
    return re.split("[ =<>!~]", spec)[0].lower()


def _test_script(test: list[str] | None, names: list[str]) -> str | None:
    """The gate must know what a command such as `npm test` executes, and what it ends with."""
    if not test or "node" not in names:
        return None
    text = config.command_text(test)
    script = node_packages.with_scripts(node_packages.read("."), text, set())
    return text_of(script, _SCRIPT_BYTES_MAX) if script != text else None


def _variant(values: Values, choice: Values, names: list[str], inputs: list[str]) -> dict[str, Any]:
    """A matrix's tools replace only the tools of the same names."""
    tools = {_tool_name(it): it for it in (*values["tools"], *choice.get("tools", []))}
    chosen = values | choice
    recipe = {"tools": list(tools.values()), "setup": chosen["setup"], "ecosystems": names}
    has_setup = recipe["tools"] or recipe["setup"] or chosen["caches"]
    words = [config.command_text(it) if key == "test" else it for key, it in choice.items()]
    name = ", ".join(" ".join(it) if isinstance(it, list) else it or "" for it in words)
    return {
        "name": text_of(" ".join(name.split()) or ("none" if choice else ""), 200),
        "recipe": recipe if has_setup else None,
        "digest": _digest(recipe, inputs) if has_setup else None,
        "build": chosen["build"],
        "test": chosen["test"],
        "test_script": _test_script(chosen["test"], names),
    }


def make(asked: Asked, file: Config, main: str | None = None) -> Plan:
    own, matrix = dict(file.values), dict(file.matrix)
    if asked.command:
        own["test"] = asked.command
        matrix.pop("test", None)
    texts = Config(values=own, matrix=matrix)
    named = _named_in(_words(texts, ("setup", "build", "test")))
    found = _detect(asked, named, main)
    values = _combine(found, named, "test" in own or "test" in matrix) | own
    if "setup_inputs" not in own:
        mentioned = [glob.escape(it) for it in _mentioned(_words(texts, ["setup"]))]
        present = [it for it in values["setup_inputs"] if any(_matches(it))]
        values["setup_inputs"] = _unique([present, mentioned])

    names = _unique([list(found), _named_in(_words(texts, ["setup"]))])
    inputs = sorted({path for pattern in values["setup_inputs"] for path in _matches(pattern)})
    choices = [dict(zip(matrix, it)) for it in itertools.product(*matrix.values())]
    variants = [_variant(values, choice, names, inputs) for choice in choices]
    if not any(it["recipe"] for it in variants):
        inputs = values["setup_inputs"] = []
    shown = {key: value for key, value in values.items() if value or key in own}
    packages = {name: it.packages for name, it in found.items()}
    return Plan(config.write(shown, matrix), values, variants, inputs, packages)


def require_inputs(file: Config) -> None:
    """Refuses a mistyped input, since a change to the real file would leave the layer stale."""
    for pattern in file.values.get("setup_inputs", []):
        if not any(_matches(pattern)):
            problem = f"no file matches {pattern!r} of `setup_inputs`; correct it, or remove it"
            raise file.refuse("setup_inputs", problem)


def other_tests(plan: Plan, asked: Asked, file: Config) -> dict[str, tuple[str, ...]]:
    """Returns each test command that the plan leaves out, with the suffixes of the files that it is
    for. A detected command runs one ecosystem's tests, so a pass says nothing of another's. make
    does not count, since its target usually stands for the others' commands."""
    others: dict[str, tuple[str, ...]] = {}
    if asked.command or "test" in file.values or "test" in file.matrix:
        return others
    main = next(iter(plan.packages), None)
    for name, ecosystem in _ECOSYSTEMS.items():
        with suppress(Unusable):
            own = None if name in ("make", main) else ecosystem.detect(asked)
            if own and own.test:
                others[config.command_text(own.test)] = ecosystem.SOURCES
    return others


def warn_of_other_tests(plan: Plan, asked: Asked, file: Config) -> None:
    for other in other_tests(plan, asked, file):
        chosen = config.command_text(plan.values["test"])
        warn(f"only `{chosen}` is run, and not `{other}`; to choose, put `test:` in a reflex.yaml")


def report(plan: Plan) -> dict[str, Any]:
    refusals = (runners.why_no_shards(it["test"]) for it in plan.variants if it["test"])
    lists = ("artifacts", "caches", "secrets", "hosts")
    return {
        "text": plan.text,
        "variants": plan.variants,
        "setup_inputs": [text_of(path, 4096) for path in plan.inputs],
        **{key: plan.values.get(key, []) for key in lists},
        "why_no_shards": next(filter(None, refusals), None),
    }


def _wishes(plan: Plan) -> list[str]:
    return _unique([plan.values["tools"], *plan.packages.values()])


def setup_change(
    base: Plan, asked: Asked, file: Config, changed: list[str]
) -> dict[str, Any] | None:
    """Says what the patch, which has been applied, changes about the set-up. `file` is the base's
    reflex.yaml. Returns None if the base's layer and build serve the patched tree.

    The base's command tests the patched tree too, so the base's main ecosystem stays the main one.
    """
    try:
        patched = make(asked, file, next(iter(base.packages), None))
    except Unusable as error:
        why = text_of(str(error), 900)
        return {"paths": [], "wants": "", "variants": base.variants, "why_unusable": why}
    if all(patched.variants[0][key] == base.variants[0][key] for key in ("digest", "build")):
        return None
    known, inputs = set(_wishes(base)), {*base.inputs, *patched.inputs}
    new = [it for it in _wishes(patched) if it not in known]
    more = f", and {len(new) - _WANTS_MAX} more" if len(new) > _WANTS_MAX else ""
    wants = f"it wants {', '.join(new[:_WANTS_MAX])}{more}" if new else "it names no new package"
    return {
        "paths": [path for path in changed if path in inputs],
        "wants": text_of(wants, 900),
        "variants": patched.variants,
        "why_unusable": None,
    }
