"""The evidence job of a patch. job.py describes its report, and case.py its inputs."""

from typing import Any

from reflex_cell.evidence import job, warm
from reflex_cell.evidence.subjects.patch_subject import PatchSubject


def run(**inputs: Any) -> dict[str, Any]:
    return job.run(PatchSubject, inputs)


warm.load()
