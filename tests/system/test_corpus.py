"""Model-written programs get the verdicts that were published for them.

The answers are GPT-4's to HumanEval, from the Reflexion paper's repository (noahshinn/reflexion,
MIT). They are not part of this project; REFLEX_CORPUS_DIR names the folder that has them.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, TAGS

CORPUS = Path(os.environ.get("REFLEX_CORPUS_DIR", ROOT.parent / "shared/data"))
ANSWERS = CORPUS / "reflexion_humaneval_py_pass_at_1.jsonl"


@pytest.mark.skipif(not ANSWERS.exists(), reason=f"{ANSWERS.name} is not in REFLEX_CORPUS_DIR")
def test_each_answer_gets_its_published_verdict(new_fleet):
    fleet = new_fleet()
    published = {}
    for task in map(json.loads, ANSWERS.read_text().splitlines()):
        name = task["task_id"].replace("/", "_")
        published[name] = task["is_solved"]
        entry = f'limits = {{"timeout_s": 3}}\ndef run():\n    check({task["entry_point"]})\n'
        source = "\n".join([task["prompt"], task["solution"], task["test"], TAGS, entry])
        fleet.write_file(f"answers/{name}.py", source)
    assert (len(published), sum(published.values())) == (164, 150)

    runs = fleet.lines("sandbox", "run", "answers")
    assert {run["reflex"]: run["outcome"] == "ok" for run in runs} == published
    query = "SELECT json_object_agg(reflex, outcome = 'ok') FROM report.runs"
    stored = subprocess.check_output(["psql", "-Atc", query, fleet.one("status")["database_url"]])
    assert json.loads(stored) == published
