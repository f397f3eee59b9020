"""Knows the reasons for which a module or a name may be missing here, in code that is right."""

import ast
import fnmatch
import os
import re
import sys

from reflex_cell.evidence import Side
from reflex_cell.evidence.static import Unchecked, conventions, environments, lookup, python
from reflex_cell.evidence.static import references
from reflex_cell.evidence.static.inspection import Inspection
from reflex_cell.evidence.static.lookup import Missing
from reflex_cell.evidence.static.references import Reference
from reflex_cell.evidence.static.tree import Tree

_MANIFESTS = (
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|(tox|hatch|pixi)\.(ini|toml)|noxfile\.py|Pipfile"
    r"|[^/]*(requirements|constraints)[^/]*(/[^/]+)?\.(txt|in|pip)|environment[^/]*\.ya?ml)$"
)
_BUILD_FILES = (
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|\w*build\w*\.py|Cargo\.toml|CMakeLists\.txt"
    r"|meson\.build|Makefile|reflex\.ya?ml|\.gitmodules)$"
)
_COMPILED_FROM = r"(pyx|pyi|py\.\w+|c|cc|cpp|rs|f|f90|i|ui|qrc|([\w-]+\.)?(so|pyd))"
# The distributions whose names do not show what they install.
_DISTRIBUTIONS = dict(
    it.split(":")
    for it in "PIL:pillow bs4:beautifulsoup4 cv2:opencv sklearn:scikit-learn skimage:scikit-image "
    "attr:attrs git:gitpython Crypto:pycryptodome Cryptodome:pycryptodomex MySQLdb:mysqlclient "
    "pkg_resources:setuptools fitz:pymupdf gi:pygobject grpc:grpcio dns:dnspython bson:pymongo "
    "gridfs:pymongo google:protobuf mpl_toolkits:matplotlib pylab:matplotlib Bio:biopython "
    "rest_framework:djangorestframework botocore:boto3 pythoncom:pywin32 pywintypes:pywin32".split()
)
# What these modules have depends on the platform, and their sources do not show it.
_BY_PLATFORM = set(
    "os sys signal socket ctypes errno select time asyncio stat mmap resource fcntl termios ssl "
    "locale curses readline".split()
)
_ON_OTHER_PLATFORMS = re.compile(
    r"_.*|[A-Z][A-Z\d_]+|(?i:.*(win|dll|proactor|iocp|android|pypy|last_?error).*)|startfile|"
    r"list(drives|mounts|volumes)|l?chflags|lchmod|plock|[gs]et_handle_inheritable|frozen|ps[12]|"
    r"last_\w+|tracebacklimit|real_prefix|gettotalrefcount|getobjects|kqueue|kevent|devpoll|"
    r"fromshare|FormatError|LINES|COLS"
)
# These get attributes from plugins and hosts.
_EXTENDED = {"pytest", "builtins", "__main__"}
# The standard library has these only in other versions or implementations of Python.
_IN_OTHER_PYTHONS = set(
    "annotationlib compression tomllib distutils imp asyncore asynchat __builtin__ __pypy__ "
    "ConfigParser Queue StringIO cStringIO cPickle urllib2 urlparse httplib HTMLParser Cookie "
    "cookielib SocketServer BaseHTTPServer Tkinter thread copy_reg xmlrpclib _winreg java clr js "
    "pyodide micropython".split()
)


def is_in_some_python(module: str) -> bool:
    return module in sys.stdlib_module_names or module in _IN_OTHER_PYTHONS


def _is_declared(tree: Tree, side: Side, name: str) -> bool:
    """A distribution's name often has more than its module's, as in PyYAML or python-dateutil."""
    core = re.escape(name.strip("_")).replace("_", "[-_.]")
    names = "|".join(filter(None, [core, _DISTRIBUTIONS.get(name), "pywin32" * ("win32" in name)]))
    distribution = rf"([\w.]+-|py|python)?({names})(py|python|\d|[-.][\w.-]+)?"
    requirement = rf"(?i)(^|[\"'=:,-])[ \t]*{distribution}[ \t]*([\[<>=!~;@#,\"'\r]|$)"
    return any(tree.search(side, requirement, _MANIFESTS))


def _is_built(tree: Tree, parts: tuple[str, ...]) -> bool:
    name = re.escape(parts[-1])
    sources = re.compile(rf"(^|/){name}\.{_COMPILED_FROM}$")
    if re.search("_pb2(_grpc)?$", name) or any(map(sources.search, tree.paths)):
        return True
    for _, rules in tree.search("new", ".", r"(^|/)\.gitignore$"):
        globs = {it.strip().rstrip("/").rpartition("/")[2] for it in os.fsdecode(rules).split("\n")}
        # A rule such as `/*.py` is about a folder, and says nothing of this name.
        telling = [it for it in globs if re.search("[A-Za-z]{2}", it.removesuffix(".py"))]
        if any(fnmatch.filter([parts[-1], f"{parts[-1]}.py"], it) for it in telling):
            return True
    named = name if name.startswith("_") else "[./]".join(map(re.escape, parts[-2:]))
    return tree.has(rf"\b{named}\b|\b{name}\.py\b", _BUILD_FILES)


def _is_elsewhere(tree: Tree, reference: Reference) -> bool:
    """Scripts and tests put the tree's other folders on the path, by many means."""
    first = re.compile(rf"(^|/){re.escape(reference.parts[0])}(\.py$|/.*\.py$)")
    roots = {path[: it.start()] for path in tree.paths if (it := first.search(path))}
    roots = {it for it in roots if tree.read("new", f"{it}/__init__.py".lstrip("/")) is None}
    return any(lookup.in_folder(tree, "new", it, reference) == "found" for it in roots)


def _is_in_base(inspection: Inspection, parts: tuple[str, ...]) -> bool:
    files = inspection.tree.search("old", rf"\b{re.escape(parts[-1])}\b")
    found = (it for path, source in files for it in references.of(inspection.subject, path, source))
    return any(it.parts[: len(parts)] == parts for it in found)


def _is_put_there(inspection: Inspection, parts: tuple[str, ...]) -> bool:
    name, tree = re.escape(parts[-1]), inspection.tree
    quoted = rf"[\"'.]{name}[\"']"
    if tree.has(rf"setattr\([^)]*{quoted}|{quoted}.*create=True"):
        return True
    dotted = re.escape(".".join(parts))
    if any(b"sys.modules" in it for _, it in tree.search("new", rf"[\"']{dotted}[\"'.]")):
        return True
    files = tree.search("new", rf"\.{name}\b.*=")
    found = (it for path, source in files for it in references.of(inspection.subject, path, source))
    return any(it.is_assigned and it.parts == parts for it in found)


def _require_same_environment(inspection: Inspection, reference: Reference, gap: Missing) -> None:
    tree, name = inspection.tree, reference.parts[gap.place]
    shown = ".".join(reference.parts[: gap.place + 1])
    source = tree.read("new", reference.path) or b""
    # A folder that is named from __file__ is in the tree, which has been searched.
    has_own_path = re.search(rb"sys\.path(?!.*__file__)", source)
    if gap.is_foreign and (has_own_path or not environments.is_for_python(inspection)):
        raise Unchecked(f"{shown} is not in the tests' environment, but may be in the file's own")
    if gap.place == 1 and reference.parts[0] in _BY_PLATFORM:
        if _ON_OTHER_PLATFORMS.fullmatch(name) or re.search(rb"sys\.platform|os\.name", source):
            raise Unchecked(f"{shown} is missing here, but may exist on another platform")
    line = b"".join(source.splitlines()[reference.node.lineno - 1 : reference.node.end_lineno])
    if isinstance(reference.node, ast.Attribute) and re.search(rb"type: *ignore|no-member", line):
        raise Unchecked(f"{shown} is missing here, but a comment says that this is known")
    # This job builds nothing, so an extension or generated code is still the base's.
    others = [it for it in tree.changed.values() if not python.is_python(it)]
    for file in (it for it in others if not conventions.is_doc(it.path)):
        if re.search(rf"\b{re.escape(name)}\b".encode(), file.new or b""):
            raise Unchecked(f"{shown} is missing here, but may be built from {file.path}")


def is_excused(inspection: Inspection, reference: Reference, gap: Missing, was_there: bool) -> bool:
    """Raises Unchecked if there may be a reason. `was_there` says that the base had the thing."""
    tree, parts = inspection.tree, reference.parts[: gap.place + 1]
    if parts[0] in _EXTENDED and (gap.place or parts[0] != "pytest"):
        return True
    if gap.is_foreign and parts[0] in sys.stdlib_module_names:
        return True
    for name in parts if gap.is_foreign else ():
        # A module of the tree may give way to a package, but the project's own name is no package.
        if _is_declared(tree, "new", name) and not (was_there and _is_declared(tree, "old", name)):
            return True
    if _is_built(tree, parts) or _is_put_there(inspection, parts):
        return True
    if reference.root is None and _is_elsewhere(tree, reference):
        return True
    if not was_there and _is_in_base(inspection, parts):
        return True
    _require_same_environment(inspection, reference, gap)
    return False
