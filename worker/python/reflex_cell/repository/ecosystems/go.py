"""Go: go.mod, or go.work with the modules that it uses."""

import re
import shutil
from pathlib import Path

from reflex_cell.repository.ecosystems import Asked, Found, manifests
from reflex_cell.repository.layer import Environment

PROGRAMS = ("go", "gofmt", "gotestsum")
SOURCES = (".go",)


def _directives(path: str, verb: str) -> list[list[str]]:
    """Returns the words of each such line of a go.mod or a go.work, in a block or alone."""
    text = re.sub(r"(?m)(^|\s)//.*", "", manifests.text(path))
    found = re.findall(rf"(?m)^[ \t]*{verb}\b[ \t]*(?:\(([^)]*)\)|(.*))", text)
    lines = (line for block, alone in found for line in (block or alone).splitlines())
    words = ([it.strip('"`') for it in re.findall(r'"[^"]*"|\S+', line)] for line in lines)
    return list(filter(None, words))


def _replacements(folder: str, name: str) -> list[str]:
    """Returns the go.mod of each module that the file takes from a folder of the tree."""
    targets = (it[-1] for it in _directives(manifests.join(folder, name), "replace"))
    return [manifests.join(folder, it, "go.mod") for it in targets if it.startswith(".")]


def detect(asked: Asked) -> Found | None:
    if not (top := manifests.first("go.work", "go.mod")):
        return None
    used = [manifests.join(it[0]) for it in _directives("go.work", "use")] or ["."]
    folders = [it for it in used if manifests.exists(manifests.join(it, "go.mod"))]
    modules = [manifests.join(it, "go.mod") for it in folders]
    lines = _directives(top, "go") + _directives(top, "toolchain")
    oldest = manifests.newest(v for it in lines for v in re.findall(r"\d+(?:\.\d+)+", it[0]))
    patterns = ["./..." if it == "." else f"./{it}/..." for it in folders]
    found = Found(
        tools=[f"go>={oldest}" if oldest else "go"],
        test=["go", "test", "-count=1", *patterns] if patterns else None,
        caches=["~/.cache/go-build"],
        packages=["@".join(it) for path in modules for it in _directives(path, "require")],
    )
    if found.packages and not manifests.exists("vendor/modules.txt"):
        replaced = _replacements(".", "go.work")
        replaced += [it for folder in folders for it in _replacements(folder, "go.mod")]
        sums = [manifests.join(it, "go.sum") for it in folders]
        found.setup = "go mod download"
        found.setup_inputs = ["go.work", "go.work.sum", *modules, *sums]
        found.setup_inputs += filter(manifests.exists, replaced)
    return found


def prepare(environment: Environment) -> None:
    # Go's caches of test results and of packages' imports go by files' sizes and times, which two
    # trees may share, so both are turned off. Its cache of compiled code goes by content.
    environment.variables |= {"GOFLAGS": "-count=1 -modcacherw", "GODEBUG": "goindex=0"}
    environment.variables |= {"GOTOOLCHAIN": "local"}
    environment.path.append(str(Path.home() / "go/bin"))
    # conda-forge's Go looks for conda-forge's compiler, or has cgo turned off.
    path = environment.for_setup()["PATH"]
    if not shutil.which(environment.variables.get("CC", ""), path=path):
        has_compiler = shutil.which("gcc", path=path)
        environment.variables["CGO_ENABLED"] = "1" if has_compiler else "0"
        environment.variables |= {"CC": "gcc", "CXX": "g++"} if has_compiler else {}


def finish(environment: Environment) -> list[str]:
    """go.mod leaves no choice of versions, so there is nothing to pin."""
    downloads = Path.home() / "go/pkg/mod/cache/download"
    paths = (it.relative_to(downloads) for it in downloads.glob("**/@v/*.zip"))
    escaped = (f"go:{it.parents[1]}=={it.stem}" for it in paths)
    return [re.sub("!(.)", lambda it: it[1].upper(), each) for each in escaped]
