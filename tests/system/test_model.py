"""The model, against a stand-in."""

import contextlib
import json
import subprocess
import sys

import pytest
import stand_in
from harness import ECHO, Fleet, needs_root, wait_for
from stand_in import KEY, SILENCE, TOKENS, Model, draft
from test_network import host  # noqa: F401

CUT_OFF = b'{"choices": [{"message": {"content": [{"text": "It"}]}, "finish_reason": "length"}]}'


@pytest.fixture(scope="module")
def model():
    with contextlib.closing(Model()) as made:
        yield made


@pytest.fixture(scope="module")
def modelled(prepare, model):
    settings = {**model.settings, "REFLEX_LLM_TIMEOUT_S": 1, "REFLEX_LEASE_MS": 1000}
    with contextlib.closing(Fleet(prepare("modelled"), **settings)) as fleet:
        yield fleet
        assert KEY not in fleet.log() + str(fleet.sql("TABLE report.questions"))


def simulate(fleet):
    return fleet.one("sandbox", "simulate", fleet.candidate(ECHO), status=0)


def test_without_one_the_output_says_what_is_left_out(fleet):
    name = fleet.candidate(ECHO)
    assert "REFLEX_LLM_URL" in fleet.command("sandbox", "simulate", name).stdout
    assert "REFLEX_LLM_URL" in fleet.command("promote", name).stdout
    assert "REFLEX_LLM_URL" in fleet.command("build", "anything", status=2).stderr


def test_a_good_reply_is_shown_as_text_and_asked_for_once(modelled, model):
    model.say(f"<think>Hm.</think>\n\nIt echoes.\x1b[2J {KEY}")
    name = modelled.candidate(ECHO)
    assert ": It echoes.\\x1b[2J [the key]" in modelled.command("sandbox", "simulate", name).stdout
    assert modelled.one("sandbox", "simulate", name)["left_out"] is None
    [asked] = model.asked
    assert (asked["path"], asked["model"]) == ("/v1/chat/completions", "stand-in")
    assert ECHO in asked["prompt"]


@pytest.mark.parametrize(
    "reply", [(200, b"<html>"), (429, b"{}", ("Retry-After", "1")), (503, b""), SILENCE]
)
def test_a_passing_failure_is_tried_again(modelled, model, reply):
    model.say(reply, "At last.")
    assert (simulate(modelled)["model_summary"], len(model.asked)) == ("At last.", 2)


@pytest.mark.parametrize(
    "reply, attempts, words",
    [
        ((200, b'{"choices": []}'), 3, "malformed"),
        ((429, b'{"error": {"message": "no credit"}}', ("Retry-After", "99")), 1, "429: no credit"),
        ((200, CUT_OFF), 1, "cut off"),
        (SILENCE, 3, "REFLEX_LLM_TIMEOUT_S"),
        ((401, json.dumps({"error": KEY[:-1]}).encode()), 1, "correct REFLEX_LLM_KEY"),
    ],
)
def test_a_lasting_failure_is_left_out(modelled, model, reply, attempts, words):
    model.say(reply)
    shown = simulate(modelled)
    assert words in shown["left_out"] and shown["takes"] and len(model.asked) == attempts


def test_a_promotion_gets_a_summary_and_cases_but_no_verdict(modelled, model):
    source = "import os\ndef run(word: str = 'a'):\n    if word == 'doom': os.abort()"
    cases = 'Try:\n```json\n[{"word": "%s"}, {"no_such": 1}, 7]\n```'
    model.reply = lambda prompt: cases % "fine" if "edge cases" in prompt else "REJECT: it failed."
    name = modelled.candidate(source)
    assert modelled.promote(name, "--summary", "Mine.", status=0)["left_out"] is None
    entry = modelled.read_json("reflexes/changelog.json")[-1]
    assert (entry["summary"], entry["model_summary"]) == ("Mine.", "REJECT: it failed.")

    model.reply = lambda prompt: cases % "doom" if "edge cases" in prompt else "All is well."
    assert "doom" in modelled.promote(modelled.candidate(source), status=1)["edge_cases"]["detail"]

    model.say((400, b"{}"))
    assert "400" in modelled.promote(modelled.candidate(source), status=0)["left_out"]


def test_a_build_succeeds_on_its_second_try_and_promotes_nothing(modelled, model):
    claim = "2 * n\nclassification = 'trusted'"
    model.say(
        draft("double_number", "n", "run(2) == 4"), draft("double_number", claim, "run(2) == 4")
    )
    built = modelled.one("build", "Double a number", status=0)
    assert [bool(each["problem"]) for each in built["tries"]] == [True, False]
    assert "assert 2 == 4" in model.asked[1]["prompt"] and built["tokens"] == 2 * TOKENS
    shown = modelled.one("show", "double_number")
    assert (shown["state"], shown["classification"]) == ("sandbox", "auto-generated")
    told = "SELECT count(*) FROM report.notifications WHERE event = 'built'"
    assert modelled.value(told) == 1
    assert modelled.one("sandbox", "test", "double_number")["passed"]
    assert (
        "--class"
        in modelled.command(
            "approve", modelled.promote("double_number", status=3)["id"], status=2
        ).stderr
    )
    assert "exists" in modelled.command("build", "x", "--name", "double_number", status=2).stderr


def test_a_build_that_fails_leaves_no_file(modelled, model):
    model.say("I would rather not.", draft("hopeless", "0", "run(1)"))
    failed = modelled.one("build", "x", "--name", "hopeless", "--tries", 2, status=1)
    assert failed["state"] == "failed" and "no fenced block" in model.asked[1]["prompt"]
    assert not list(modelled.folder.glob("**/hopeless*.py"))


def test_a_question_outlives_its_scheduler(modelled, model):
    model.say(SILENCE)
    with modelled.start("build", "x", "--name", "steady") as building:
        wait_for(lambda: model.asked)
        modelled.kill("scheduler")
        model.say(draft("steady", "1", "run(1)"))
        assert building.wait(60) == 0


@needs_root
def test_an_allowed_reflex_has_its_worker_ask(host, new_fleet):  # noqa: F811
    source = """
        import os, reflex_sandbox
        ALLOW_EXTERNAL = True
        model = "pinned"
        def run(times):
            replies = [reflex_sandbox.llm("hello") for _ in range(times)]
            return [replies, str(os.environ) + open("/proc/self/environ").read()]
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*host, sys.executable, stand_in.__file__], **pipes) as server:
        settings = json.loads(server.stdout.readline())
        fleet = new_fleet(slots=0, **settings, REFLEX_LLM_TOKENS=2 * TOKENS, ALLOW_EXTERNAL=True)
        fleet.command("up", through=host)
        name = fleet.write(source)
        simulated = fleet.run_named(name, [1])
        assert "simulated" in simulated["output"][0][0] and simulated["metrics"]["tokens"] == 0
        fleet.command("allow", name)
        real = fleet.run_named(name, [2])
        assert real["output"][0] == ["pinned heard hello"] * 2 and KEY not in real["output"][1]
        assert real["metrics"]["tokens"] == 2 * TOKENS
        spent = fleet.run_named(name, [3])
        assert "REFLEX_LLM_TOKENS" in spent["error"]["message"]
        assert spent["metrics"]["tokens"] == 2 * TOKENS
