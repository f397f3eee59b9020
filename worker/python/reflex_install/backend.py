"""Calls one hook of a project's build backend (PEP 660), and notes what the result depends on.

The build environment's Python, which may be an old one, runs this file in the project's folder.
The arguments are the hook, a folder for its results, the backend's name and the backend's path.
REFLEX_ISOLATED asks that the backend not see the system's packages.
"""

import functools
import importlib
import json
import os
import sys

_STARTS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.exec", "os.fork")


def main() -> None:
    hook, folder, name, *path = sys.argv[1:]
    read, started = set(), set()

    def audit(event: str, arguments: tuple) -> None:  # type: ignore[type-arg]
        if event == "open" and not isinstance(arguments[0], int):
            if not arguments[2] & os.O_WRONLY:
                read.add(os.path.abspath(os.fsdecode(arguments[0])))
        elif event in _STARTS:
            words = arguments[1] if event == "subprocess.Popen" else arguments[:1] or ["fork"]
            words = list(map(os.fsdecode, words))
            started.add(" ".join(words[2:] if words[:2] == ["/bin/sh", "-c"] else words))

    if hasattr(sys, "addaudithook"):
        sys.addaudithook(audit)
    else:
        started.add("unknown")
    if os.environ.pop("REFLEX_ISOLATED", ""):
        sys.path = [it for it in sys.path if not it.endswith("-packages") or sys.prefix in it]
    sys.path[:0] = [os.path.abspath(it) for it in path]
    sys.argv[1:] = []
    module, _, inside = name.partition(":")
    backend = functools.reduce(
        getattr, filter(None, inside.split(".")), importlib.import_module(module)
    )
    kind = "editable" if hasattr(backend, "build_editable") else "wheel"
    if hook == "requires":
        name = "get_requires_for_build_" + kind
        result = getattr(backend, name)() if hasattr(backend, name) else []
    else:
        result = getattr(backend, "build_" + kind)(folder)
    answer = {"result": result, "read": sorted(read), "started": sorted(started)}
    with open(os.path.join(folder, "answer.json"), "w") as file:
        json.dump(answer, file)


if __name__ == "__main__":
    main()
