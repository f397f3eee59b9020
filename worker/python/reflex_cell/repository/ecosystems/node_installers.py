"""Says which of npm, Yarn and pnpm installs a Node tree, and prepares each for node.py."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from reflex_cell.repository import SCRATCH, TOP
from reflex_cell.repository.ecosystems import manifests
from reflex_cell.repository.ecosystems.manifests import get
from reflex_cell.repository.ecosystems.node_packages import Package
from reflex_cell.repository.layer import Environment

PIN_PREFIX = "npm:"
_LOCKS = {
    "pnpm": ("pnpm-lock.yaml",),
    "npm": ("npm-shrinkwrap.json", "package-lock.json"),
    "yarn": ("yarn.lock",),
}
_SETTINGS = {
    "npm": (),
    "yarn": (".yarnrc", ".yarnrc.yml", ".yarn/releases", ".yarn/plugins", ".yarn/patches"),
    "pnpm": ("pnpm-workspace.yaml", ".pnpmfile.cjs"),
}
# The major version that writes each format of lock. A later format gets the default.
_PNPM_FOR_FORMAT = {"5.3": "6", "5.4": "7", "6.0": "8", "6.1": "8"}
_YARN_FOR_FORMAT = {"4": "2", "5": "3", "6": "3"}


@dataclass(frozen=True)
class Installer:
    program: str
    version: str  # It is empty for the npm that comes with Node.
    lock: str | None

    @property
    def is_berry(self) -> bool:
        """Yarn became another program at version 2."""
        return self.program == "yarn" and not re.match(r"[01]\b", self.version)

    @property
    def commands(self) -> list[str]:
        package = "@yarnpkg/cli-dist" if self.is_berry else self.program
        getting = [f"npm install --global {package}@{self.version}"] if self.version else []
        if self.program == "npm":
            return [*getting, "npm ci" if self.lock else "npm install"]
        frozen = " --immutable" if self.is_berry else " --frozen-lockfile"
        return [*getting, f"{self.program} install{frozen if self.lock else ''}"]

    def inputs(self, root: Package) -> list[str]:
        patches = get(dict, root.manifest, "pnpm", "patchedDependencies") or get(
            dict, manifests.yaml_table("pnpm-workspace.yaml"), "patchedDependencies"
        )
        patch_files = filter(manifests.exists, manifests.strings(patches.values()))
        return [*_LOCKS[self.program], ".npmrc", *_SETTINGS[self.program], *patch_files]


def _version_for(program: str, lock: str | None) -> str:
    start = manifests.text(lock, is_whole=False) if lock and program != "npm" else ""
    if program == "pnpm":
        found = re.search(r"lockfileVersion: *['\"]?([\d.]+)", start)
        return _PNPM_FOR_FORMAT.get(found[1] if found else "", "10")
    if found := re.search(r"(?m)^__metadata:\n +version: *(\d+)", start):
        return _YARN_FOR_FORMAT.get(found[1], "4")
    return "1" if program == "yarn" else ""


def choose(root: Package) -> Installer:
    """Goes by the field `packageManager`, or else by the lock."""
    field = get(str, root.manifest, "packageManager")
    named = re.match(r"(npm|yarn|pnpm)@(?:[~^]?(\d[\w.-]*))?", field, re.ASCII)
    locked = (name for name, locks in _LOCKS.items() if manifests.first(*locks))
    usual = "pnpm" if manifests.exists("pnpm-workspace.yaml") else "npm"
    program = named[1] if named else next(locked, usual)
    lock = manifests.first(*_LOCKS[program])
    return Installer(program, (named and named[2]) or _version_for(program, lock), lock)


def _registry(environment: Environment) -> str:
    question = ("npm", "config", "get", "registry", "--workspaces=false")
    return environment.run(*question, captures=True).strip().rstrip("/")


def _prepare_pnpm(environment: Environment) -> None:
    """pnpm has read its variables under two prefixes."""
    registry = _registry(environment)
    for prefix in ("npm", "pnpm"):
        environment.setup_variables[f"{prefix}_config_registry"] = registry
    # Before each script, pnpm would go by the files' times and install again.
    environment.variables["pnpm_config_verify_deps_before_run"] = "false"


def _prepare_yarn(installer: Installer, environment: Environment) -> None:
    """Yarn has a registry of its own, which is another name for npm's. The proxy admits npm's."""
    given, registry = environment.setup_variables, _registry(environment)
    if installer.is_berry:
        environment.variables["YARN_ENABLE_TELEMETRY"] = "0"
        registry = get(str, manifests.yaml_table(".yarnrc.yml"), "npmRegistryServer") or registry
        given |= {
            "YARN_NPM_REGISTRY_SERVER": registry,
            "YARN_UNSAFE_HTTP_WHITELIST": urlsplit(registry).hostname or "",
            "YARN_ENABLE_IMMUTABLE_INSTALLS": "false",  # It would refuse to make a missing lock.
        }
        for name in given.keys() & {"http_proxy", "https_proxy"}:
            given[f"YARN_{name.upper()}"] = given[name]
        return
    given |= {"YARN_REGISTRY": registry, "YARN_CACHE_FOLDER": str(SCRATCH / "yarn")}
    if installer.lock:  # This Yarn fetches from the very addresses in its lock.
        lock = TOP / installer.lock
        usual = rb"https?://registry\.(yarnpkg\.com|npmjs\.org)(?=/)"
        lock.write_bytes(re.sub(usual, lambda _: registry.encode(), lock.read_bytes()))


def _lock_pins(pins: dict[str, str], environment: Environment) -> None:
    """Writes a lock of npm's first format, which may have versions alone: npm finds the rest."""
    lock: dict[str, Any] = {"lockfileVersion": 1}
    for place, version in pins.items():
        entry = lock
        for name in place.split(">"):
            entry = entry.setdefault("dependencies", {}).setdefault(name, {})
        entry["version"] = version
    (TOP / "package-lock.json").write_text(json.dumps(lock))
    environment.setup_variables["npm_config_package_lock"] = "true"


def prepare(installer: Installer, environment: Environment) -> None:
    pins = {
        name.removeprefix(PIN_PREFIX): version
        for name, version in environment.pins.items()
        if name.startswith(PIN_PREFIX)
    }
    if installer.program == "yarn":
        _prepare_yarn(installer, environment)
    elif installer.program == "pnpm":
        _prepare_pnpm(environment)
    elif pins and not installer.lock:
        _lock_pins(pins, environment)


def versions(folder: Path, is_deep: bool, above: str = "") -> dict[str, str]:
    """Returns the version of each package that is installed in the folder, by its place, such as
    "jest" or "jest>chalk". The tree's own packages are left out."""
    found = {}
    modules = folder / "node_modules"
    for path in (*modules.glob("[!.@]*/package.json"), *modules.glob("@*/*/package.json")):
        place = above + str(path.parent.relative_to(modules))
        if "/node_modules/" not in os.path.realpath(path):
            continue
        try:
            manifest = json.loads(path.read_bytes())
        except (OSError, ValueError):
            continue
        name, version = get(str, manifest, "name"), get(str, manifest, "version")
        is_alias = name != place.removeprefix(above)
        found[place] = f"npm:{name}@{version}" if is_alias else version
        if is_deep and not path.parent.is_symlink():
            found |= versions(path.parent, True, f"{place}>")
    return found


def direct_versions(installer: Installer, packages: list[Package]) -> dict[str, str]:
    """Returns the versions of what the packages depend on. Where they differ, the first counts."""
    found: dict[str, str] = {}
    if installer.is_berry and installer.lock:  # This Yarn usually makes no node_modules.
        lock = (TOP / installer.lock).read_text(errors="replace")
        found.update(re.findall(r'(?m)^  resolution: "(\S+)@npm:([\w.+-]+)', lock))
    for package in reversed(packages):
        found |= versions(TOP / package.folder, is_deep=False)
    direct = {name for it in packages for name in it.dependencies}
    return {name: version for name, version in found.items() if name in direct}
