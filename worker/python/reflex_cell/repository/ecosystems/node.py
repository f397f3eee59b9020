"""Node: package.json, installed by npm, Yarn or pnpm.

An installer also runs the scripts of the tree's own packages, such as `prepare`, and compiles their
addons. What those make depends on the whole tree, while a layer is shared by all trees with the
same manifests. So prepare() turns them off for the set-up, and the build runs them for each tree.
"""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

from reflex_cell.repository import SCRATCH, TOP
from reflex_cell.repository.ecosystems import Asked, Found
from reflex_cell.repository.ecosystems import manifests, node_installers, node_packages
from reflex_cell.repository.ecosystems.manifests import get
from reflex_cell.repository.ecosystems.node_installers import PIN_PREFIX, Installer
from reflex_cell.repository.ecosystems.node_packages import MANIFEST, Package
from reflex_cell.repository.layer import ENV, Environment

PROGRAMS = ("node", "npm", "npx", "yarn", "pnpm", "jest", "vitest", "mocha")
SOURCES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx", ".vue", ".svelte")

_GLOBAL = ENV / "node"  # `npm install --global` writes here.
_HAS_LOCK = SCRATCH / "has-node-lock"  # It tells finish() that the lock came with the tree.
_INSTALL_SCRIPTS = "preinstall install postinstall prepublish preprepare prepare postprepare"
_PLACEHOLDER = re.compile(r"""echo ["']?(Error: )?no tests? specified["']?( *&& *exit \d)?""", re.I)


def _has_tests(package: Package) -> bool:
    return bool(package.script("test")) and not _PLACEHOLDER.fullmatch(package.script("test"))


def _starts(package: Package, scripts: list[str], wanted: str) -> bool:
    """Returns whether one of the scripts runs the `wanted` one, itself or by way of others."""
    reached = list(scripts)
    for name in reached:
        runs = r"\b(?:npm|yarn|pnpm|node)(?: +(?:run|run-script|-[\w-]+))* +(\w[\w:-]*)"
        for called in re.findall(runs, package.script(name)):
            reached += [it for it in (f"pre{called}", called) if it not in reached]
    return wanted in reached[len(scripts) :]


def _has_addon(package: Package) -> bool:
    """An installer compiles a binding.gyp unasked, unless the package has a script for that."""
    has_script = package.script("install") or package.script("preinstall")
    is_off = package.manifest.get("gypfile") is False
    return manifests.exists(package.path("binding.gyp")) and not has_script and not is_off


def _scripts_to_run(package: Package, installer: Installer, is_root: bool) -> list[str]:
    """Returns the scripts that the installer would have run. `run X` also runs preX and postX."""
    names = ["install"] if package.script("install") else ["preinstall", "postinstall"]
    if is_root and installer.program != "pnpm" and not _starts(package, ["prepublish"], "test"):
        names.append("prepublish")
    return list(filter(package.script, [*names, "prepare"]))


def _bin_links(package: Package) -> list[str]:
    """An installer links no program that has yet to be built, and the layer keeps no mode."""
    programs = get(dict, package.manifest, "bin") or {package.name: package.manifest.get("bin")}
    lines = []
    for name, path in programs.items():
        name = os.path.basename(name)
        is_file = isinstance(path, str) and manifests.is_inside(package.path(path))
        if is_file and re.fullmatch(r"\w[\w.+-]*", name):
            file, link = map(shlex.quote, (f"./{package.path(path)}", f"node_modules/.bin/{name}"))
            lines.append(
                f"if [ -f {file} ]; then chmod +x {file}; mkdir -p node_modules/.bin; "
                f"ln -sfr {file} {link}; fi"
            )
    return lines


def _build(root: Package, others: list[Package], installer: Installer) -> str | None:
    def steps(package: Package, may_build: bool) -> list[str]:
        scripts = _scripts_to_run(package, installer, package is root)
        builds_anyway = _starts(package, [*scripts, "pretest", "test"], "build")
        runs_tests = _starts(package, ["prebuild", "build", "postbuild"], "test")
        if may_build and package.script("build") and not runs_tests:
            scripts += [] if builds_anyway and package is root else ["build"]
        commands = ["npm exec -c 'node-gyp rebuild'"] if _has_addon(package) else []
        commands += [f"{installer.program} run {it}" for it in scripts]
        if package is root or not commands:
            return commands
        return [f"(cd {shlex.quote('./' + package.folder)} && {' && '.join(commands)})"]

    lines = []
    for package in others:
        lines += steps(package, not root.script("build")) + _bin_links(package)
    lines += steps(root, True)
    if root.script("build"):  # The root's script may have built the others' programs.
        lines += [it for each in others for it in _bin_links(each)]
    return "\n".join(lines) or None


def _test(root: Package, workspaces: list[Package], installer: Installer) -> list[str] | None:
    if _has_tests(root):
        return [installer.program, "test"]
    if not (folders := [it.folder for it in workspaces if _has_tests(it)]):
        return None
    if installer.program == "pnpm":
        return ["pnpm", "-r", "--no-bail", *(f"--filter=./{it}" for it in folders), "run", "test"]
    if installer.program == "yarn":  # Yarn's own loops stop at a workspace that fails.
        each = shlex.join(f"./{it}" for it in folders)
        loop = f'for it in {each}; do (cd "$it" && yarn test) || status=1; done'
        return ["sh", "-ec", f"status=0; {loop}; exit $status"]
    return ["npm", "test", *(f"--workspace={it}" for it in folders)]


def _copied(packages: list[Package], installer: Installer) -> list[str]:
    """Returns the paths of the tree that the installer copies into node_modules."""
    paths = [path for it in packages for path in it.local_paths("file")]
    if installer.program == "npm" and not re.search(
        r"(?m)^install-links *= *true", manifests.text(".npmrc")
    ):
        return list(filter(manifests.exists, paths))  # npm unpacks archives, and links folders.
    marks = (pair for it in packages for pair in get(dict, it.manifest, "dependenciesMeta").items())
    injected = {name for name, mark in marks if isinstance(mark, dict) and mark.get("injected")}
    return paths + [it.folder for it in packages if it.name in injected]


def _others(root: Package, workspaces: list[Package], installer: Installer) -> list[Package]:
    """Returns the packages besides the root that the installer leaves where they are."""
    linked = node_packages.linked([root, *workspaces])
    copied = _copied([root, *workspaces, *linked], installer)
    return [it for it in linked if it.folder not in copied] + workspaces


def detect(asked: Asked) -> Found | None:
    if not manifests.exists(MANIFEST):
        return None
    root = node_packages.read(".")
    workspaces, installer = node_packages.workspaces(root), node_installers.choose(root)
    others = _others(root, workspaces, installer)
    packages = [root, *others]
    found = Found(
        tools=[node_packages.node_spec(root)],
        build=_build(root, others, installer),
        test=_test(root, workspaces, installer),
        packages=[f"{name}@{it}" for each in packages for name, it in each.dependencies.items()],
    )
    needs_npm = found.build or re.search(r"\bnp[mx]\b", " ".join(asked.command or ["npm"]))
    if found.packages or workspaces or installer.version:
        found.setup = "\n".join(installer.commands)
        found.setup_inputs = [it.path() for it in packages] + installer.inputs(root)
        found.setup_inputs += _copied(packages, installer)
    elif not needs_npm:  # Debian's Node comes without npm, and would not count as the tool.
        found.tools = [it for it in found.tools if it.startswith("nodejs=")]
    return found


def _turn_off_scripts(package: Package) -> None:
    """Rewrites the set-up's copy of the manifest. Later jobs see their own tree's."""
    names = [it for it in _INSTALL_SCRIPTS.split() if package.script(it)]
    names += ["install"] if _has_addon(package) else []
    if names:
        off = {it: f"echo The {it} script is left to the build." for it in names}
        scripts = get(dict, package.manifest, "scripts") | off
        (TOP / package.path()).write_text(json.dumps(package.manifest | {"scripts": scripts}))


def prepare(environment: Environment) -> None:
    environment.path[:0] = [str(_GLOBAL / "bin")]
    environment.path.append(str(TOP / "node_modules/.bin"))
    environment.variables |= {
        "npm_config_prefix": str(_GLOBAL),
        "npm_config_update_notifier": "false",
        "npm_config_audit": "false",
        "npm_config_fund": "false",
        "npm_config_fetch_retries": "0",  # With no network, npm would keep trying for a minute.
    }
    environment.setup_variables["npm_config_fetch_retries"] = "2"
    environment.setup_variables["npm_config_cache"] = str(SCRATCH / "npm")
    (_GLOBAL / "lib").mkdir(parents=True, exist_ok=True)
    # node-gyp would download the headers, which come with Node.
    if node := shutil.which("node", path=environment.for_setup()["PATH"]):
        if (prefix := Path(node).resolve().parents[1]).joinpath("include/node/node.h").exists():
            environment.variables["npm_config_nodedir"] = str(prefix)
    root = node_packages.read(".")
    installer = node_installers.choose(root)
    if installer.lock:
        _HAS_LOCK.touch()
    node_installers.prepare(installer, environment)
    for package in (root, *_others(root, node_packages.workspaces(root), installer)):
        _turn_off_scripts(package)


def finish(environment: Environment) -> list[str]:
    """A lock is among the set-up's inputs, and stands for all but the direct dependencies."""
    root = node_packages.read(".")
    installer = node_installers.choose(root)
    if installer.program == "npm" and not _HAS_LOCK.exists():
        found = node_installers.versions(TOP, is_deep=True)
    else:
        found = node_installers.direct_versions(installer, [root, *node_packages.workspaces(root)])
    programs = node_installers.versions(_GLOBAL / "lib", is_deep=False)
    return [
        *(f"npm-global:{name}=={version}" for name, version in programs.items()),
        *(f"{PIN_PREFIX}{place}=={version}" for place, version in found.items()),
    ]
