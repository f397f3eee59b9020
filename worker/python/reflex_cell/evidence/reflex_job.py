"""The evidence job of a reflex. job.py describes its report, and case.py its inputs."""

from typing import Any

from reflex_cell.evidence import job, slow_imports, warm
from reflex_cell.evidence.subjects.reflex_subject import ReflexSubject


def run(**inputs: Any) -> dict[str, Any]:
    if inputs.get("checks") != ["static"]:  # That check runs nothing.
        slow_imports.load()
    return job.run(ReflexSubject, inputs)


warm.load()
