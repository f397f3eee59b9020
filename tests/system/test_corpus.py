"""Model-written programs get the verdicts that were published for them.

The tasks are HumanEval (openai/human-eval, MIT), and the answers GPT-4's from the Reflexion paper's
repository (noahshinn/reflexion, MIT). They are not part of this project; REFLEX_CORPUS_DIR names
the folder that has them.
"""

import ast
import contextlib
import gzip
import json
import os
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, TAGS

CORPUS = Path(os.environ.get("REFLEX_CORPUS_DIR", ROOT.parent / "shared/data"))
ANSWERS = CORPUS / "reflexion_humaneval_py_pass_at_1.jsonl"
TASKS = CORPUS / "HumanEval.jsonl.gz"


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


def first_example(task):
    """The first check of the form `assert candidate(literals) == literal`, if JSON has it."""
    for node in ast.walk(ast.parse(task["test"])):
        match node:
            case ast.Assert(
                ast.Compare(ast.Call(ast.Name("candidate"), given), [ast.Eq()], [wanted])
            ):
                with contextlib.suppress(ValueError, TypeError):
                    inputs = list(map(ast.literal_eval, given))
                    if json.loads(json.dumps(inputs)) == inputs:
                        return [{"inputs": inputs, "output": ast.literal_eval(wanted)}]
    return []


# The canonical solutions that are not promoted at once: the stage that stops each, and its words.
STOPPED = {
    32: ("edge_cases", '{"xs": [1]}'),  # searches for ever for the zero of a constant
    39: ("edge_cases", '{"n": -1}'),  # counts down from -1 to 0
    44: ("edge_cases", '"base": 1}'),  # divides by 1 until it reaches 0
    76: ("edge_cases", '"n": 0}'),  # multiplies by 0 until it reaches x
    156: ("edge_cases", '{"number": -1}'),  # counts down from -1 to 0
    160: ("security", "B307"),  # passes its inputs to eval()
    162: ("security", "MD5"),
}


@pytest.mark.skipif(not TASKS.exists(), reason=f"{TASKS.name} is not in REFLEX_CORPUS_DIR")
@pytest.mark.long
def test_the_canonical_solutions_go_through_promotion(new_fleet):
    fleet = new_fleet(REFLEX_SCRUTINY="")
    for task in map(json.loads, gzip.decompress(TASKS.read_bytes()).splitlines()):
        name = task["task_id"].replace("HumanEval/", "task_")
        declarations = f"run = {task['entry_point']}\nexamples = {first_example(task)!r}\n{TAGS}"
        source = f"{task['prompt']}{task['canonical_solution']}\n\n{declarations}"
        fleet.write_file(f"reflexes/sandbox/{name}.py", source)
        suite = f"from {name} import *\n{task['test']}\ndef test_it(): check(run)\n"
        fleet.write_file(f"tests/reflex/{name}_tests.py", suite)

    with fleet.start("promote", "reflexes/sandbox", "--json", stderr=subprocess.DEVNULL) as command:
        promotions = list(map(json.loads, command.stdout))
    stops = {
        int(each["reflex"][5:]): stage
        for each in promotions
        for stage in reversed(each["stages"])
        if stage["verdict"] in ("failed", "waiting")
    }
    assert len(promotions) == 164 and stops.keys() == STOPPED.keys(), json.dumps(stops)
    for number, (name, words) in STOPPED.items():
        assert stops[number]["name"] == name and words in stops[number]["detail"], stops[number]
    assert len(fleet.read_json("reflexes/changelog.json")) == 164 - len(STOPPED)
