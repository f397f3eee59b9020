"""CMake: CMakeLists.txt, with its tests run by CTest.

Each tree is configured and built from nothing. There is a set-up only for what FetchContent
downloads, whose sources it keeps.
"""

import os
import re
import shlex

from reflex_cell.repository import TOP, remove
from reflex_cell.repository.ecosystems import Asked, Found, manifests
from reflex_cell.repository.layer import ENV, Environment

PROGRAMS = ("cmake", "ctest")
SOURCES = (".c", ".h", ".cc", ".cpp", ".cxx", ".hpp")

_LISTS = "CMakeLists.txt"
_FETCHED = ENV / "cmake"
_FIRST_WITH_TEST_DIR = "3.20"
_OLDEST_THAT_4_READS = "3.5"


def _calls(text: str, command: str) -> list[list[str]]:
    """Returns the arguments of each call of the command, as far as its first bracket."""
    calls = re.findall(rf'(?im)^[ \t]*{command}[ \t]*\(((?:"[^"]*"|[^")])*)', text)
    words = (re.findall(r'"[^"]*"|#.*|[^\s"]+', it) for it in calls)
    return [[it.strip('"') for it in call if it[0] != "#"] or [""] for call in words]


def _texts() -> dict[str, str]:
    """Returns the top list, those of its subdirectories, and the modules that these include."""
    texts: dict[str, str] = {}
    paths = [_LISTS]
    for path in paths:
        if path in texts or not manifests.exists(path):
            continue
        text, folder = manifests.text(path), os.path.dirname(path)
        texts[path] = text = re.sub(r"\$\{CMAKE_CURRENT_(SOURCE|LIST)_DIR\}/", "", text)
        paths += [manifests.join(folder, it[0], _LISTS) for it in _calls(text, "add_subdirectory")]
        for name, *_ in _calls(text, "include"):
            name = re.sub(r"^\$\{\w+_SOURCE_DIR\}/", "", name).removesuffix(".cmake") + ".cmake"
            paths += [manifests.join(it, name) for it in (folder, ".", "cmake")]
    return texts


def _tools(text: str) -> list[str]:
    required = [" ".join(it) for it in _calls(text, "cmake_minimum_required")[:1]]
    versions = re.findall(r"\d+(?:\.\d+)+", "".join(required))
    spec = f"cmake>={manifests.newest([_FIRST_WITH_TEST_DIR, *versions[:1]])}"
    if versions and manifests.newest([*versions, _OLDEST_THAT_4_READS]) not in versions:
        spec += ",<4"
    words = {it for call in _calls(text, "project")[:1] for it in call[1:]}
    languages = words & {"C", "CXX", "Fortran", "NONE"} or {"C", "CXX"}
    compilers = {"C": "gcc", "CXX": "gxx", "Fortran": "gfortran"}
    return [spec, "make", *(tool for name, tool in compilers.items() if name in languages)]


def _test_switches(texts: dict[str, str]) -> list[str]:
    """Returns the arguments that turn on the project's tests, where they are off by default."""
    project = next((it[0] for it in _calls(texts[_LISTS], "project")), "")
    prefix = rf"(\w+_)?(BUILD|ENABLE|WITH)_|{re.escape(project.replace('-', '_'))}_"
    pattern = re.compile(rf"({prefix})(UNIT_?)?TEST(S|ING)?", re.IGNORECASE | re.ASCII)
    own = (text for path, text in texts.items() if path == _LISTS or path.startswith("cmake/"))
    options = [it for text in own for it in _calls(text, "option")]
    names = [it[0].replace("${PROJECT_NAME}", project) for it in options if it[2:] != ["ON"]]
    return [f"-D{it}=ON" for it in names if pattern.fullmatch(it)]


def _tested_folder(texts: dict[str, str]) -> str | None:
    """CTest finds tests only from the folder that enables them."""
    for path, text in texts.items():
        if _calls(text, "enable_testing") or ["CTest"] in _calls(text, "include"):
            return os.path.dirname(path) if path.endswith(_LISTS) else ""
    return None


def detect(asked: Asked) -> Found | None:
    if not manifests.exists(_LISTS):
        return None
    texts = _texts()
    found = Found(tools=_tools(texts[_LISTS]))
    folder = "_build" if os.path.lexists(TOP / "build") else "build"
    if (tested := _tested_folder(texts)) is not None:
        place = manifests.join(folder, tested)
        found.test = ["ctest", "--test-dir", place, "--output-on-failure", "--no-tests=error"]
    if re.search(r"\bcmake\b", " ".join(asked.command or [])):
        return found  # Such a command configures in its own way.

    switches = _test_switches(texts)
    declared = {path: _calls(text, "FetchContent_Declare") for path, text in texts.items()}
    if any(declared.values()):
        switches.append(f"-DFETCHCONTENT_BASE_DIR={_FETCHED}")
        found.setup = shlex.join(["cmake", "-S", ".", "-B", "/tmp/configured", *switches])
        found.setup_inputs = [path for path, calls in declared.items() if calls or path == _LISTS]
        found.packages = [" ".join(it) for calls in declared.values() for it in calls]
        switches.append("-DFETCHCONTENT_FULLY_DISCONNECTED=ON")
    configure = shlex.join(["cmake", "-S", ".", "-B", folder, *switches])
    found.build = f"{configure}\ncmake --build {folder} --parallel $(nproc)"
    return found


def prepare(environment: Environment) -> None:
    """CMake needs no variables."""


def finish(environment: Environment) -> list[str]:
    """The lists name the versions of what they fetch, so there is nothing to pin."""
    for folder in (*_FETCHED.glob("*-build"), *_FETCHED.glob("*-subbuild")):
        remove(folder)
    return []
