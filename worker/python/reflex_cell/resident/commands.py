"""The box's agent runs a command for box.run here, in a child process."""

import os

from reflex_cell.resident import agent, files, loop, processes
from reflex_cell.resident.agent import Call, Json, Refusal

_NOT_EXECUTABLE, _NOT_FOUND = 126, 127


def read_variables(given: object, field: str) -> dict[str, str]:
    if given is None:
        return {}
    if isinstance(given, dict) and all(
        isinstance(value, str) and name and "=" not in name and "\0" not in name + value
        for name, value in given.items()
    ):
        return given
    raise Refusal("invalid", f"{field} must be an object of strings, with no '=' in a name")


def read_folder(given: str | None, field: str) -> str:
    folder = files.resolve(given or ".")
    if not os.path.isdir(folder):
        raise Refusal("invalid", f"{field}: there is no folder {folder}")
    return folder


def _start(arguments: list[str], folder: str, variables: dict[str, str]) -> None:
    try:
        os.chdir(folder)
        processes.execute(arguments, {**os.environ, "PWD": folder, **variables})
    except OSError as error:
        why = f"cannot start {arguments[0]}: {error.strerror}"
        os.write(2, f"{why}\n".encode())
        os.write(processes.LINE_FD, why.replace("\n", " ").encode() + b"\n")
        os._exit(_NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_EXECUTABLE)


async def run(call: Call) -> Json:
    """Returns when the command itself has ended. What it left in the background goes on."""
    command, given = call.given["command"], call.given.get("args")
    if not command.strip():
        raise Refusal("invalid", "command is empty")
    arguments = [command, *given] if given else ["/bin/sh", "-c", command]
    folder = read_folder(call.given.get("working_dir"), "working_dir")
    variables = read_variables(call.given.get("environment"), "environment")
    agent.write_all(1, f"$ {' '.join([command, *(given or ())])[:500]}\n".encode())

    started = loop.now()
    child = processes.Child(lambda: _start(arguments, folder, variables), captured=True)
    for output in child.outputs:
        output.keep(call)
    is_in_time = await loop.until(lambda: child.status is not None, call.deadline)
    if not is_in_time:
        await child.end()
    stdout, stderr = (output.take() for output in child.outputs)
    if not is_in_time:
        raise Refusal(
            "timeout",
            f"the command timed out after {call.timeout_s:g} s, and was killed; give it a longer "
            "timeout",
            {"stdout": stdout, "stderr": stderr},
        )
    status = child.status or 0
    error = await child.receive(0)
    return {
        "stdout": stdout,
        "stderr": stderr,
        "exit_code": status if status >= 0 else 128 - status,
        "duration_ms": round((loop.now() - started) * 1000),
        "success": status == 0,
        **({"error": error.decode()} if error else {}),
    }
