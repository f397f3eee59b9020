"""The lines of a Python context's code that go to the shell: `!command` and `name = !command`.

translate() turns each into a call of run(), and keeps every line at its number.
"""

import contextlib
import re
import subprocess
import sys
from typing import Any

# The context puts run() among the builtins under this name.
FUNCTION = "__shell__"

_SHELL_LINE = re.compile(
    r"(?P<indent>[ \t]*)(?P<target>[\w.]+[ \t]*=[ \t]*)?!(?P<command>(?:\\\n|.)*)"
)
# Plots always come back as images, so this line of many notebooks has nothing to do.
_MATPLOTLIB_LINE = re.compile(r"([ \t]*)%matplotlib\b.*")
# These are the parts of Python that decide where a statement ends.
_TOKEN = re.compile(
    r"""\#[^\n]* | \\\n | [()\[\]{}\n]
      | (?P<long>'''|\"\"\") (?:\\.|[^\\])*? (?:(?P=long)|\Z)
      | (?P<short>['"]) (?:\\.|[^\\\n])*? (?P=short)""",
    re.VERBOSE | re.DOTALL,
)
_MENTION = re.compile(r"(?<![$\\])(?:\{(?P<expression>[^{}]+)\}|\$(?P<name>[^\W\d]\w*))")


def _statement_end(code: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(code, start):
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        if token[0] == "\n" and depth <= 0:
            return token.end()
    return len(code)


def translate(code: str) -> str:
    """Only the start of a statement counts, so a `!` in a string or in brackets stays as it is."""
    if not re.search(r"!(?!=)|%matplotlib", code):
        return code
    code = re.sub(r"\r\n?", "\n", code)
    pieces, start = [], 0
    while start < len(code):
        if line := _SHELL_LINE.match(code, start):
            command, target = line["command"], line["target"] or ""
            breaks = "\n" * command.count("\n")
            pieces.append(
                f"{line['indent']}{target}{FUNCTION}({command!r}, {bool(target)}{breaks})"
            )
        elif line := _MATPLOTLIB_LINE.match(code, start):
            pieces.append(f"{line[1]}pass")
        end = line.end() if line else _statement_end(code, start)
        if not line:
            pieces.append(code[start:end])
        start = end
    return "".join(pieces)


def _expand(command: str, variables: dict[str, Any]) -> str:
    """Fills in each `$name` and `{expression}` that names a variable of the code's. Any other is
    the shell's own, such as $HOME or awk's {print $1}."""
    def fill(mention: re.Match[str]) -> str:
        with contextlib.suppress(SyntaxError):
            code = compile((mention["expression"] or mention["name"]).strip(), "<command>", "eval")
            if not variables.keys().isdisjoint(code.co_names):
                return str(eval(code, variables))
        return mention[0]

    return _MENTION.sub(fill, command)


def run(command: str, captures: bool) -> list[str] | None:
    """With `captures`, this returns the lines that the command has printed. A command that fails
    raises nothing, and leaves its status in the variable _exit_code."""
    caller = sys._getframe(1)
    expanded = _expand(command, {**caller.f_globals, **caller.f_locals})
    sys.stdout.flush()
    done = subprocess.run(
        ["/bin/bash", "-c", expanded],
        stdout=subprocess.PIPE if captures else None,
        stderr=subprocess.STDOUT if captures else None,
    )
    caller.f_globals["_exit_code"] = done.returncode
    return done.stdout.decode(errors="replace").splitlines() if captures else None
