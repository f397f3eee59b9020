"""Provides a set-up's tools: the worker's own programs where they fit, or else conda-forge's.

A tool is named by a conda match spec, such as "go", "python=3.13" or "nodejs>=18,<21|>=22".
micromamba installs it in the layer, so the worker itself never changes.
"""

import json
import operator
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Callable
from typing import Any

from reflex_cell.repository import SCRATCH
from reflex_cell.repository.layer import TOOLS, Environment, SetupFailed, worker_path

_SPEC = re.compile(r"(\w[\w.-]*) *([=<>!~\d][\w.*,|=<>!~ ]*)?", re.ASCII)
_CONDITION = re.compile(r"(==|=|!=|<=|>=|<|>|~=|)(\d+(?:\.\d+)*)(\.?\*)?")
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
# The command that prints a package's version, and the other programs that the package must have.
# Any other package is taken to have one program of its own name, which knows --version.
_PROGRAMS = {
    "go": ("go version",),
    "gxx": ("g++ --version",),
    "maven": ("mvn --version",),
    "nodejs": ("node --version", "npm"),
    "openjdk": ("javac -version", "java"),
    "rust": ("rustc --version", "cargo"),
}
_QUESTION_TIMEOUT_S = 60
_DOWNLOADS = SCRATCH / "micromamba"
_ACTIVATE = 'for it in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$it" >&2; done; env -0'


def _numbers(version: str) -> list[int]:
    return [int(it) for it in re.findall(r"\d+", version)]


def _meets(version: str, condition: str) -> bool:
    if not (parts := _CONDITION.fullmatch(condition)):
        return condition in ("", "*", "=*")
    sign, wanted = parts[1], _numbers(parts[2])
    have = _numbers(version) + [0] * len(wanted)
    if sign == "=" or (parts[3] and sign in ("", "==", "!=")):
        return (have[: len(wanted)] == wanted) != (sign == "!=")
    if sign == "~=":
        return have >= wanted and have[: len(wanted) - 1] == wanted[:-1]
    return _COMPARISONS[sign](have, wanted + [0] * (len(have) - len(wanted)))


def fits(version: str, constraint: str) -> bool:
    """Follows conda for versions that are all numbers. Any other constraint, such as one with a
    build string, fits nothing, and so is left to micromamba."""
    choices = re.sub(r" *([,|=<>!~]) *", r"\1", constraint.strip()).split("|")
    return any(all(_meets(version, it) for it in choice.split(",")) for choice in choices)


def _find(program: str) -> str | None:
    return shutil.which(program, path=":".join(worker_path()))


def _own_version(name: str) -> str | None:
    """Returns the version of the worker's own copy, or None if it has none that works."""
    if name == "python":
        return platform.python_version()
    question, *others = _PROGRAMS.get(name, (f"{name} --version",))
    if not all(map(_find, [question.split()[0], *others])):
        return None
    try:  # It is asked outside the tree, whose files could make it fetch another version.
        answer = subprocess.run(
            question.split(),
            cwd="/",
            env={**os.environ, "PATH": ":".join(worker_path())},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_QUESTION_TIMEOUT_S,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    found = re.search(rb"\d+(\.\d+)+|(?<=javac )\d+", answer.stdout + answer.stderr)
    return found[0].decode().replace("1.8.0", "8.0", name == "openjdk") if found else None


def installed() -> dict[str, str]:
    """Returns the version of each package that came from conda-forge, by its name."""
    records = (json.loads(it.read_bytes()) for it in TOOLS.glob("conda-meta/*.json"))
    return {it["name"]: it["version"] for it in records}


def _activate(environment: Environment) -> None:
    """Keeps the variables that the packages' activation scripts set, such as JAVA_HOME."""
    environment.variables["CONDA_PREFIX"] = str(TOOLS)
    if not any(TOOLS.glob("etc/conda/activate.d/*.sh")):
        return
    before = environment.for_setup()
    for line in environment.run("bash", "-c", _ACTIVATE, captures=True).split("\0")[:-1]:
        name, _, value = line.partition("=")
        is_kept = name not in ("PATH", "SHLVL", "OLDPWD", "_") and "BACKUP" not in name
        if is_kept and before.get(name) != value:
            environment.variables[name] = value


def _install(wanted: dict[str, str], environment: Environment) -> None:
    specs = [f"{name}{' ' * it[:1].isdigit()}{it}" for name, it in wanted.items()]
    listed = ", ".join(specs)
    if not (micromamba := _find("micromamba")):
        raise SetupFailed(
            f"the worker has no {listed}, and no micromamba to get that from conda-forge; put the "
            "micromamba program in the worker's /usr/local/bin (see "
            "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html)"
        )
    print(f"+ micromamba install {listed}", flush=True)
    verb = "install" if (TOOLS / "conda-meta").exists() else "create"
    options = ["--yes", "--quiet", "--override-channels", "--channel=conda-forge"]
    places = [f"--root-prefix={_DOWNLOADS}", f"--prefix={TOOLS}"]
    try:
        environment.run(micromamba, verb, *options, *places, *specs)
    except SetupFailed:
        is_pinned = wanted.keys() & environment.pins.keys()
        advice = (
            "the set-up had that on another worker, so give all workers the same version"
            if is_pinned
            else "check the names and versions in `tools`, and the worker's REFLEX_SETUP_HOSTS"
        )
        raise SetupFailed(f"micromamba could not get {listed} from conda-forge; {advice}") from None
    if str(TOOLS / "bin") not in environment.path:
        environment.path.append(str(TOOLS / "bin"))
    _activate(environment)


def provide(specs: list[str], environment: Environment) -> list[str]:
    """Returns NAME==VERSION for each spec: the version that commands will find on their PATH."""
    wanted = {}
    for spec in specs:
        if not (parts := _SPEC.fullmatch(spec.strip())):
            raise SetupFailed(f"{spec[:80]!r} is not a tool; write it as in python=3.13 or nodejs")
        name = parts[1].lower()
        pin = environment.pins.get(name)
        wanted[name] = f"=={pin}" if pin else parts[2] or ""

    own = {name: version for name in wanted if (version := _own_version(name))}
    asked: dict[str, str] = {}
    # A package may bring another tool along, which then hides the worker's and must fit as well.
    while True:
        have = own | installed()
        unfit = {
            name: constraint
            for name, constraint in wanted.items()
            if name not in asked and not (name in have and fits(have[name], constraint))
        }
        if not unfit:
            return [f"{name}=={have[name]}" for name in wanted if name in have]
        asked |= unfit
        _install(asked, environment)
