"""Rust: Cargo.toml, with its workspace.

The set-up compiles the dependencies, and finish() leaves only those in the layer's target/. So each
tree compiles just its own crates, and no program of an earlier tree is there for a test to run.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from reflex_cell.repository.ecosystems import Asked, Found, manifests
from reflex_cell.repository.ecosystems.manifests import Table, get
from reflex_cell.repository.layer import Environment, SetupFailed

PROGRAMS = ("cargo", "rustc")
SOURCES = (".rs",)

_MANIFEST, _LOCK = "Cargo.toml", "Cargo.lock"
_PIN_PREFIX = "cargo:"
_VERSION = re.compile(r"\d+\.\d+(\.\d+)?", re.ASCII)
_FIRST_WITH_EDITION = {"2018": "1.31", "2021": "1.56", "2024": "1.85"}
_FIRST_WITH_LOCK_FORMAT = {"3": "1.53", "4": "1.78"}


def _dependencies(manifest: Table) -> Iterator[tuple[str, str | Table]]:
    owners = [manifest, get(dict, manifest, "workspace"), *get(dict, manifest, "target").values()]
    for owner in owners:
        for key in get(dict, owner):
            if re.fullmatch("(dev[-_]|build[-_])?dependencies", key):
                yield from get(dict, owner, key).items()
    for patches in get(dict, manifest, "patch").values():
        yield from get(dict, patches).items()


def _crates() -> dict[str, Table]:
    """Returns the manifest of the root, of its members, and of all that they name by a path."""
    members = get(list, manifests.toml_table(_MANIFEST), "workspace", "members")
    folders = [".", *manifests.folders_with(_MANIFEST, manifests.strings(members))]
    found: dict[str, Table] = {}
    for folder in folders:
        if (path := manifests.join(folder, _MANIFEST)) not in found and manifests.exists(path):
            found[path] = manifests.toml_table(path)
            named = (get(str, it, "path") for _, it in _dependencies(found[path]))
            folders += [manifests.join(folder, it) for it in named if it]
    return found


def _channel() -> str:
    """Returns what rustup would be asked for. The older file may have just that word."""
    path = manifests.first("rust-toolchain", "rust-toolchain.toml") or ""
    if len(words := manifests.text(path).split()) <= 1:
        return "".join(words)
    return get(str, manifests.toml_table(path), "toolchain", "channel")


def _rust_spec(crates: dict[str, Table]) -> str:
    if exact := _VERSION.match(_channel()):
        return f"rust={exact[0]}"
    formats = re.findall(r"(?m)^version = (\d+)$", manifests.text(_LOCK, is_whole=False))
    needs = [_FIRST_WITH_LOCK_FORMAT.get(it, "") for it in formats]
    for manifest in crates.values():
        for package in (manifest.get("package"), get(dict, manifest, "workspace", "package")):
            needs.append(get(str, package, "rust-version"))
            needs.append(_FIRST_WITH_EDITION.get(get(str, package, "edition"), ""))
    oldest = manifests.newest(filter(_VERSION.fullmatch, needs))
    return f"rust>={oldest}" if oldest else "rust"


def detect(asked: Asked) -> Found | None:
    if not manifests.exists(_MANIFEST):
        return None
    crates = _crates()
    workspace = crates[_MANIFEST].get("workspace")
    has_choice = workspace is None or get(list, workspace, "default-members")
    test = ["cargo", "test", *([] if has_choice else ["--workspace"])]
    found = Found(tools=[_rust_spec(crates)], test=[*test, "--no-fail-fast"])
    for name, source in (it for manifest in crates.values() for it in _dependencies(manifest)):
        if not {"path", "workspace"} & get(dict, source).keys():
            version = get(str, source) or get(str, source, "git") or get(str, source, "version")
            found.packages.append(f"{get(str, source, 'package') or name}@{version or '*'}")
    if found.packages:
        # The tree's own crates need not compile for the set-up to have done its part.
        found.setup = f"cargo fetch\n{' '.join(test)} --no-run || true"
        found.setup_inputs = [*crates, _LOCK, ".cargo/config.toml", ".cargo/config"]
    return found


def prepare(environment: Environment) -> None:
    environment.path.append(str(Path.home() / ".cargo/bin"))
    environment.variables |= {"CARGO_NET_OFFLINE": "true", "CARGO_INCREMENTAL": "0"}
    environment.setup_variables["CARGO_NET_OFFLINE"] = "false"
    if (channel := _channel()).startswith(("nightly", "beta")):
        environment.warnings.append(
            f"the repository asks for Rust {channel[:40]}, which conda-forge does not have; for "
            "that compiler, put its folder in the worker's REFLEX_TOOLCHAINS"
        )


def _locked() -> dict[str, str]:
    """Returns the registries' crates, each by its name and the part of its version that Cargo
    keeps apart, such as "syn@2" or "rand@0.8"."""
    found = {}
    for crate in get(list, manifests.toml_table(_LOCK), "package"):
        name, version = get(str, crate, "name"), get(str, crate, "version")
        series = re.match(r"(0\.){0,2}\d+", version)
        if series and get(str, crate, "source").startswith(("registry+", "sparse+")):
            found[f"{_PIN_PREFIX}{name}@{series[0]}"] = version
    return found


def _apply_pins(environment: Environment) -> None:
    """A tree with no lock gets the newest crates, which may be newer than another worker's."""
    tried: set[str] = set()
    while True:
        locked = _locked().items()
        due = {key: it for key, it in locked if environment.pins.get(key, it) != it}
        if not (key := min(due.keys() - tried, default=None)):
            break
        crate = f"{key.removeprefix(_PIN_PREFIX).partition('@')[0]}@{due[key]}"
        try:
            environment.run("cargo", "update", "-p", crate, "--precise", environment.pins[key])
            tried.clear()
        except SetupFailed:  # A crate that needs the newer version must go back first.
            tried.add(key)
    if environment.pins and _locked():
        environment.run("cargo", "fetch")


def _forget_own_crates(environment: Environment) -> None:
    with suppress(SetupFailed):  # Cargo then goes by the times that origins.py gives the files.
        question = ("cargo", "metadata", "--offline", "--no-deps", "--format-version=1")
        own = json.loads(environment.run(*question, captures=True))["packages"]
        chosen = (f"--package={it['name']}@{it['version']}" for it in own)
        environment.run("cargo", "clean", "--quiet", *chosen)


def finish(environment: Environment) -> list[str]:
    if not manifests.exists(_LOCK):
        return []
    _apply_pins(environment)
    _forget_own_crates(environment)
    return [f"{key}=={version}" for key, version in _locked().items()]
