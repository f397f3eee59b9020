"""Reads a Node tree's own packages, which are its root and its workspaces, and the version of Node
that they ask for. node.py makes its plan from these."""

import graphlib
import re
from dataclasses import dataclass

from reflex_cell.repository.ecosystems import manifests
from reflex_cell.repository.ecosystems.manifests import Table, get

MANIFEST = "package.json"
_DEPENDENCIES = ("peerDependencies", "optionalDependencies", "devDependencies", "dependencies")
_LONG_TERM = "argon boron carbon dubnium erbium fermium gallium hydrogen iron jod krypton".split()
_COMPARATOR = re.compile(r"(>=|<=|[<>=^~]|)[ v=]*(\d{1,9})((?:\.\d{1,9}){0,2})\S*")
_OLDEST_USABLE = 10  # A range that admits nothing from this on was left behind, and npm only warns.
_CALL = re.compile(r"(?:^|(?<=&& ))(?:npm|yarn|pnpm) (?:run )?([\w:-]+)(?=$| &&)")
_CALLS_MAX = 32


@dataclass
class Package:
    folder: str
    manifest: Table

    def path(self, name: str = MANIFEST) -> str:
        return manifests.join(self.folder, name)

    @property
    def name(self) -> str:
        return get(str, self.manifest, "name")

    def script(self, name: str) -> str:
        return get(str, self.manifest, "scripts", name).strip()

    @property
    def dependencies(self) -> dict[str, str]:
        tables = (get(dict, self.manifest, key) for key in _DEPENDENCIES)
        return {name: it for table in tables for name, it in table.items() if isinstance(it, str)}

    def local_paths(self, protocols: str) -> list[str]:
        """Returns the folders and archives of the tree that it depends on by these protocols."""
        pattern = rf"(?:(?:{protocols}):|(?=\.\.?/))(.+)"
        found = filter(None, (re.fullmatch(pattern, it) for it in self.dependencies.values()))
        return list(filter(manifests.is_inside, (self.path(it[1]) for it in found)))


def read(folder: str) -> Package:
    return Package(folder, manifests.json_table(manifests.join(folder, MANIFEST)))


def with_scripts(root: Package, text: str, reached: set[str]) -> str:
    """Returns the shell text with the root's scripts in the places of plain calls such as
    `npm test`. Each script is written out once, and is then among `reached`."""

    def replace(call: re.Match[str]) -> str:
        name = call[1]
        if not root.script(name) or name in reached or len(reached) == _CALLS_MAX:
            return call[0]
        reached.add(name)
        scripts = filter(None, (root.script(f"{it}{name}") for it in ("pre", "", "post")))
        return " && ".join(with_scripts(root, it, reached) for it in scripts)

    return text if re.search(r"\bcd ", text) else _CALL.sub(replace, text)


def workspaces(root: Package) -> list[Package]:
    """Returns each workspace after those that it depends on."""
    patterns = manifests.strings(
        get(list, manifests.yaml_table("pnpm-workspace.yaml"), "packages")
        or get(list, root.manifest, "workspaces")
        or get(list, root.manifest, "workspaces", "packages")
    )
    chosen = manifests.folders_with(MANIFEST, (it for it in patterns if it[:1] != "!"))
    negated = (it[1:] for it in patterns if it[:1] == "!")
    left_out = manifests.folders_with(MANIFEST, [".", *negated])
    found = {it: read(it) for it in chosen if it not in left_out and "node_modules/" not in it}
    folders = {it.name: folder for folder, it in found.items()}
    needs = {
        folder: [folders[name] for name in it.dependencies if name in folders]
        for folder, it in found.items()
    }
    try:
        return [found[it] for it in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError:
        return list(found.values())


def linked(packages: list[Package]) -> list[Package]:
    """Returns the other packages of the tree that these depend on by a path."""
    found = list(packages)
    for package in found:
        for folder in package.local_paths("file|link|portal"):
            is_new = all(it.folder != folder for it in found)
            if is_new and manifests.exists(manifests.join(folder, MANIFEST)):
                found.append(read(folder))
    return found[: len(packages) - 1 : -1]


def _conditions(choice: str) -> list[str] | None:
    """Translates a range that has no `||`. Returns None if it admits only very old versions."""
    conditions = []
    for sign, major, rest in _COMPARATOR.findall(re.sub(r"(\S+) +- +", r">=\1 <=", choice)):
        following = int(major) + 1
        if sign[:1] != ">" and int(major) < _OLDEST_USABLE:
            return None
        if sign == ">" and not rest:
            conditions.append(f">={following}")
        elif sign == "<=":
            conditions.append(f"<{following}")
        elif sign in (">", ">=", "<"):
            conditions.append(f"{sign}{major}{rest}")
        else:
            conditions += [f">={major}{rest}", f"<{following}"]
    return conditions


def _major(version: str) -> str | None:
    name = version.lower().removeprefix("lts/")
    if name in _LONG_TERM:
        return str(4 + 2 * _LONG_TERM.index(name))
    found = re.match(r"v?([1-9]\d*)", name)
    return found[1] if found else None


def node_spec(root: Package) -> str:
    """An exact version asks only for its major one, since conda-forge has not every release."""
    files = (manifests.text(it) for it in (".nvmrc", ".node-version"))
    named = [word for it in files for word in re.sub("#.*", "", it).split()[:1]]
    named += re.findall(r"(?m)^node(?:js)?[ \t]+(\S+)", manifests.text(".tool-versions"))
    named.append(get(str, root.manifest, "volta", "node"))
    if major := next(filter(None, map(_major, named)), None):
        return f"nodejs={major}"
    choices = [_conditions(it) for it in get(str, root.manifest, "engines", "node").split("||")]
    return "nodejs" + ("" if [] in choices else "|".join(",".join(it) for it in choices if it))
