"""Finds what a reflex's code would do, such as opening a file or starting a program.

The inspect, simulate and scan jobs call it. It reads the syntax tree, so it sees only what is
written out.
"""

import ast
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from reflex_cell.reading import declared_grants
from reflex_cell.reading.syntax import Declarations
from reflex_cell.rules import MAIN_MEMORY, WRITABLE

_NETWORK = re.compile(
    r"socket\.(socket|create_connection|create_server|getaddrinfo|gethostbyname)"
    r"|urllib\.request\.(urlopen|urlretrieve|build_opener)|http\.client\.HTTPS?Connection"
    r"|asyncio\.(open_connection|start_server)|xmlrpc\.client\.ServerProxy"
    r"|(smtplib|ftplib|imaplib|poplib|telnetlib)\.(SMTP|FTP|IMAP4|POP3|Telnet)(_SSL|_TLS)?"
    r"|(requests|httpx|aiohttp|urllib3)\.(get|put|post|patch|delete|head|request|stream"
    r"|\w*Session|\w*Client|PoolManager)"
)
_SHELL = re.compile(
    r"os\.(system|popen)|subprocess\.get(status)?output|asyncio\.create_subprocess_shell"
)
_PROGRAM = re.compile(
    r"subprocess\.(run|call|check_call|check_output|Popen)|os\.(exec[lv]\w*|posix_spawnp?|spawn\w+)"
    r"|pty\.spawn|asyncio\.create_subprocess_exec"
)
# Each of these functions writes to the path that is its argument at this position.
_WRITERS = {
    **{f"os.{name}": 0 for name in "remove unlink rmdir mkdir makedirs chmod truncate".split()},
    **{f"os.{name}": 1 for name in ("rename", "replace", "symlink", "link")},
    **{f"shutil.{name}": 1 for name in ("copy", "copy2", "copyfile", "copytree", "move")},
    "shutil.rmtree": 0,
    "sqlite3.connect": 0,
}
_READERS = {"os.listdir", "os.scandir", "os.walk", "glob.glob"}
_OPENERS = {"open", "io.open", "gzip.open", "bz2.open", "lzma.open", "codecs.open"}
_PATH_METHODS = {
    **dict.fromkeys(("read_text", "read_bytes", "iterdir"), "read"),
    **dict.fromkeys(("write_text", "write_bytes", "touch", "mkdir", "unlink"), "write"),
}
IMPORTERS = ("__import__", "import_module")
_LOOK_UP_BY_NAME = ("getattr", *IMPORTERS)
_OPAQUE = re.compile(r"eval|exec|__import__|importlib\.import_module|ctypes\..*")


class Effect(NamedTuple):
    # network, program, read, write, variable, memory, main_memory, llm, secret, or opaque
    kind: str
    line: int
    call: str
    target: str | None  # a path, program, host, variable or secret, where that is a literal


class Names:
    """Resolves `sp.run` to `subprocess.run`, by the file's imports."""

    def __init__(self, tree: ast.AST) -> None:
        self._aliases: dict[str, str] = {}
        self._starred: list[str] = []
        self.imports: dict[str, int] = {}  # each module, and its first line
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    top = alias.name.partition(".")[0]
                    self._aliases[alias.asname or top] = alias.name if alias.asname else top
                    self.imports.setdefault(alias.name, node.lineno)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                self.imports.setdefault(node.module, node.lineno)
                for alias in node.names:
                    self._aliases[alias.asname or alias.name] = f"{node.module}.{alias.name}"
                    self._starred += [node.module] * (alias.name == "*")

    def of(self, node: ast.AST) -> str:
        """Returns the full name of a bare name or of an imported name's attribute; or else ""."""
        parts: list[str] = []
        while isinstance(node, ast.Attribute):
            parts.insert(0, node.attr)
            node = node.value
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "__import__":
            return ".".join([literal(_argument(node, 0)) or "?", *parts])
        if not isinstance(node, ast.Name) or (parts and node.id not in self._aliases):
            return ""
        return ".".join([self._aliases.get(node.id, node.id), *parts])

    def candidates(self, node: ast.AST) -> list[str]:
        """Returns the result of of(), and what a bare name would be if it came from `import *`."""
        name = self.of(node)
        return [name, *(f"{module}.{name}" for module in self._starred if "." not in name)]


def literal(node: ast.AST | None) -> str | None:
    """Returns the text of a string literal, of a list's first item, or of Path()'s argument."""
    if isinstance(node, (ast.List, ast.Tuple)) and node.elts:
        node = node.elts[0]
    if isinstance(node, ast.Call) and "Path" in (
        getattr(node.func, "id", ""),
        getattr(node.func, "attr", ""),
    ):
        node = node.args[0] if len(node.args) == 1 else None
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _argument(call: ast.Call, place: int, keyword: str = "") -> ast.expr | None:
    named = {each.arg: each.value for each in call.keywords}
    return call.args[place] if place < len(call.args) else named.get(keyword)


def _program(call: ast.Call, name: str) -> str | None:
    shell = next((each.value for each in call.keywords if each.arg == "shell"), None)
    if _SHELL.fullmatch(name) or (shell and getattr(shell, "value", True)):
        return "sh"
    path = literal(_argument(call, int(name.startswith("os.spawn")), "args"))
    return path and os.path.basename(path)


def _access(mode: ast.expr | None) -> str:
    return "write" if set(literal(mode) or "r") & set("wax+") else "read"


def _of_call(call: ast.Call, name: str) -> tuple[str, str | None] | None:
    first = literal(_argument(call, 0, "file"))
    if _NETWORK.fullmatch(name):
        is_local = getattr(_argument(call, 0, "family"), "attr", "") == "AF_UNIX"
        return None if is_local else ("network", first)
    if _SHELL.fullmatch(name) or _PROGRAM.fullmatch(name):
        return "program", _program(call, name)
    if name in _OPENERS:
        return _access(_argument(call, 1, "mode")), first
    if name in _WRITERS:
        target = literal(_argument(call, _WRITERS[name]))
        return None if target == ":memory:" else ("write", target)
    if name in _READERS:
        return "read", first
    if name in ("os.getenv", "os.environ.get"):
        return "variable", first
    if name == "reflex_sandbox.secret":
        return "secret", literal(_argument(call, 0, "name"))
    if name in ("reflex_sandbox.memory", "reflex_sandbox.llm"):
        return name.partition(".")[2], None
    return ("opaque", None) if _OPAQUE.fullmatch(name) else None


def _of_node(node: ast.AST, names: Names) -> Iterator[Effect]:
    if isinstance(node, ast.Call):
        for name in names.candidates(node.func):
            if found := _of_call(node, name):
                yield Effect(found[0], node.lineno, name, found[1])
                return
        if isinstance(node.func, ast.Attribute):
            method, path = node.func.attr, literal(node.func.value)
            if method in _PATH_METHODS:
                yield Effect(_PATH_METHODS[method], node.lineno, method, path)
            elif method == "open" and path:
                yield Effect(_access(_argument(node, 0, "mode")), node.lineno, method, path)
    elif isinstance(node, ast.Subscript) and names.of(node.value) == "os.environ":
        yield Effect("variable", node.lineno, "os.environ", literal(node.slice))
    elif isinstance(node, ast.Constant) and MAIN_MEMORY in (literal(node) or ""):
        yield Effect("main_memory", node.lineno, "", MAIN_MEMORY)


def find(tree: ast.AST, names: Names) -> list[Effect]:
    nodes = list(ast.walk(tree))
    prose = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    wanted = (n for n in nodes if not (isinstance(n, ast.Constant) and id(n) in prose))
    found = [effect for node in wanted for effect in _of_node(node, names)]
    if any(getattr(node, "attr", "") == "chdir" for node in nodes):  # then ".." could lead anywhere
        found = [e._replace(target=None) if (e.target or "").startswith("..") else e for e in found]
    return sorted(found, key=lambda effect: effect.line)


def names_helper(tree: ast.AST, helper: str) -> bool:
    """Returns whether the code names this function of reflex_sandbox. In doubt it says yes."""
    words = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module == "reflex_sandbox":
            words |= {node.module, *(each.name.replace("*", helper) for each in node.names)}
        elif isinstance(node, ast.Import):
            words |= {each.name for each in node.names}
        elif isinstance(node, ast.Attribute):
            words.add(node.attr)
        elif isinstance(node, ast.Call):
            if getattr(node.func, "id", getattr(node.func, "attr", "")) in _LOOK_UP_BY_NAME:
                words |= {literal(each) or "" for each in node.args}
    return {"reflex_sandbox", helper} <= words


def is_outside(path: str | None, folders: tuple[str, ...]) -> bool:
    whole = os.path.normpath(os.path.join("/sandbox", path or "")) + "/"
    return not whole.startswith((*folders, "/dev/null/", "/dev/std"))


def why_undeclared(effect: Effect, declared: Declarations) -> str | None:
    """If a cell would block the effect whatever is granted, returns what to do about it."""
    binaries = declared.get("binaries", list)
    if effect.kind == "network" and not (
        declared_grants.wants_whole_network(declared) or declared_grants.hosts(declared)
    ):
        return f"the network ({effect.call}); remove that, or list its hosts in ALLOW_EXTERNAL"
    if effect.kind == "secret":
        secrets = declared_grants.secrets(declared)
        if not secrets or (effect.target and effect.target not in secrets):
            return "a secret that it does not declare; add its name to `secrets`"
    if effect.kind == "program" and effect.target and effect.target not in (binaries or ()):
        return f"the program {effect.target[:80]!r}; remove that, or declare it in `binaries`"
    if effect.kind == "program" and not binaries:
        return f"a program ({effect.call}); remove that, or declare it in `binaries`"
    if effect.kind == "write" and is_outside(effect.target, WRITABLE):
        return f"{effect.target!r:.200} for writing; write in /sandbox, /tmp or /dev/shm"
    if effect.kind == "main_memory":
        return f"{MAIN_MEMORY} by name; call reflex_sandbox.memory() instead"
    return None
