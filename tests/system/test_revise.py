"""`reflex build --revise` has the model mend a reflex, against a stand-in."""

import contextlib

import pytest
from harness import TAGS, Fleet
from reflex_fleet import Client, FleetError
from stand_in import Model

MEAN = '''"""The mean, in a currency."""
import stats
files = ["stats.py", "data/rate.txt"]
def run(numbers, note=None):
    return stats.mean(numbers) * int(open("data/rate.txt").read())
'''
BROKEN = "def mean(numbers): return sum(numbers) / len(numbers)\n"
MENDED = "def mean(numbers): return sum(numbers) / len(numbers) if numbers else 0\n"
SKIPS_THE_RUN = """
@pytest.fixture(autouse=True)
def skip(request):
    if "run" in request.node.name:
        pytest.skip()
"""


@pytest.fixture(scope="module")
def model():
    with contextlib.closing(Model()) as made:
        yield made


@pytest.fixture(scope="module")
def fleet(prepare, model):
    with contextlib.closing(Fleet(prepare("revise"), **model.settings)) as own:
        own.command("up", "--slots", 1)
        yield own


def answer(name, source, tests="def test_new(): pass", files=()):
    blocks = [TAGS + source, f"from {name} import run\n{tests}\n"]
    blocks += [f"# file: {path}\n{text}" for path, text in dict(files).items()]
    return "".join(f"```python\n{it}```\n" for it in blocks)


def test_a_failed_run_becomes_a_test_and_the_result_waits_for_a_person(fleet, model):
    fleet.write_file("reflexes/sandbox/stats.py", BROKEN)
    fleet.write_file("reflexes/sandbox/data/rate.txt", "2")
    name = fleet.candidate(MEAN, "def test_old(): assert run([1, 3]) == 4")
    fleet.promote(name, "--force", "--reason", "for a test", "--class", "trusted", status=0)
    inputs = fleet.write_inputs([{"numbers": [], "note": "'\"\\\n\u2028😀"}])
    failed = fleet.one("run", name, "--inputs", inputs, status=1)

    model.say(
        answer(name, MEAN),
        answer(name, MEAN, "import pytest\ndef test_a(): pass\n" + SKIPS_THE_RUN),
        answer(name, MEAN, "def test_empty(): assert run([]) == 0", {"stats.py": MENDED}),
    )
    built = fleet.one("build", "--revise", name, status=0)
    assert [built[it] for it in ("revises", "run_id", "warning")] == ["1.0.0", failed["id"], None]
    assert "test_run_" in built["tries"][0]["problem"] and "skipped" in built["tries"][1]["problem"]
    prompt = model.asked[0]["prompt"]
    for words in (BROKEN, "test_old", "ZeroDivisionError", '"numbers"', "llm(", "memory()"):
        assert words in prompt
    for words in ("requires =", "files =", "secrets =", "ALLOW_EXTERNAL =", "special_cases"):
        assert words in prompt

    shown = fleet.one("show", name)
    assert (shown["classification"], shown["serving"]) == ("auto-generated", "1.0.0")
    # Other reflexes may share the helper, so the model's is kept apart.
    assert (fleet.folder / "reflexes/sandbox/stats.py").read_text() == BROKEN
    assert (fleet.folder / f"reflexes/sandbox/{name}.files/stats.py").read_text() == MENDED
    model.say("Words.")
    waiting = fleet.promote(name, status=3)
    assert waiting["version"] == built["version"]
    tests = [it["name"] for it in waiting["tests"]["evidence"]["tests"]]
    assert tests == ["test_old", "test_empty", f"test_run_{failed['id']}"]
    fleet.command("approve", waiting["id"], "--class", "trusted")
    assert fleet.one("run", name, "--inputs", inputs)["output"] == 0


def test_a_draft_with_a_folder_of_its_own_stays_auto_generated(fleet, model):
    name = fleet.candidate(MEAN)
    fleet.write_file(f"reflexes/sandbox/{name}.files/stats.py", BROKEN)
    fleet.write_file(f"reflexes/sandbox/{name}.files/data/rate.txt", "2")
    model.say(answer(name, MEAN, files={"stats.py": MENDED}))
    built = fleet.one("build", "--revise", name, "take an empty list", status=0)
    run = fleet.run_named(name, [[]])
    assert (run["output"], run["version"]) == (0, built["version"])
    assert fleet.one("show", name)["classification"] == "auto-generated"


def test_words_revise_the_file_and_the_model_sees_what_its_promotion_found(fleet, model):
    name = fleet.candidate("def run(n):\n    return n or missing\n")
    skips = ("--force", "--reason", "for a test", "--skip", "tests,edge_cases,resources,security")
    assert fleet.promote(name, *skips, status=1)["static"]["verdict"] == "failed"
    model.say(answer(name, "def run(n):\n    return n or 1\n"))
    shown = fleet.command("build", "--revise", name, "make 0 into 1").stdout
    assert "revises 0.1.0: make 0 into 1" in shown
    assert "The check `static` found this" in model.asked[0]["prompt"]
    assert "missing" in (fleet.folder / f"reflexes/sandbox/{name}.py.1").read_text()


def test_it_warns_if_the_test_does_not_show_the_failure(fleet, model):
    source = "import sys\ndef run():\n    assert 'pytest' in sys.modules\n"
    name = fleet.write(source)
    run = fleet.run_named(name)["id"]
    model.say(answer(name, "def run():\n    return 1\n"))
    built = fleet.one("build", "--revise", name, "--from-run", run, status=0)
    assert "passes on the version that is revised too" in built["warning"]


def test_a_hang_on_an_environments_inputs_becomes_a_test(fleet, model):
    fleet.write_file("environments/slow/inputs.json", '\ufeff{"seconds": 600, "other": 1}\r\n')
    name = fleet.write("import asyncio\nasync def run(n, seconds): await asyncio.sleep(seconds)")
    run = fleet.run_named(name, [1], "--env", "slow", "--timeout", 0.3)
    model.say(answer(name, "async def run(n, seconds):\n    assert (n, seconds) == (1, 600)\n"))
    built = fleet.one("build", "--revise", name, status=0)
    assert (run["outcome"], built["run_id"], built["warning"]) == ("timeout", run["id"], None)


def test_a_bot_does_not_get_anothers_inputs_through_the_promotion_of_a_revision(fleet, model):
    bot, force = fleet.add_token("maker", "bot"), ("--force", "--reason", "for a test")
    name = fleet.candidate("def run(word): return len(word) // (len(word) < 9)")
    fleet.command("sandbox", "run", name, "--input", '["short"]', env=bot)
    before = fleet.promote(name, *force, "--class", "trusted", status=0)
    fleet.command("run", name, "--input", '["a private word"]', status=1)
    model.say(answer(name, "def run(word):\n    return len(word)\n"))
    fleet.command("build", "--revise", name, status=0)
    after = fleet.promote(name, status=3)
    with Client(fleet.one("status")["http_url"], bot["REFLEX_TOKEN"]) as client:
        assert client.request("GET", f"/v1/promotions/{before['id']}")["state"] == "promoted"
        with pytest.raises(FleetError, match="no promotion"):
            client.request("GET", f"/v1/promotions/{after['id']}")


def test_a_caller_must_be_allowed_the_run_and_the_source(fleet, model):
    def refusal(*arguments, **options):
        return fleet.command("build", *arguments, status=2, **options).stderr

    model.say("Words.")
    bot = fleet.add_token("mender", "bot")
    others = fleet.verified("def run(n): return 1 / n")
    secret, own = (fleet.one("run", others, "--input", "[0]", env=it)["id"] for it in ((), bot))
    assert "may read" in refusal("--revise", others, "--from-run", secret, env=bot)
    assert "another's" in refusal("--revise", others, "--from-run", own, env=bot)

    # Under the bot's name, an operator has stored a source that the bot has never seen.
    name = fleet.candidate("def run(): return 1")
    good = fleet.one("sandbox", "run", name, env=bot)["id"]
    fleet.run_named(fleet.candidate("def run(): return 1 / 0", name=name))
    assert "neither" in refusal("--revise", f"{name}@0.1.1", "anything", env=bot)
    assert "no recent failed run" in refusal("--revise", name, env=bot)

    assert "no failure to mend" in refusal("--revise", name, "--from-run", good)
    assert f"no run {secret}" in refusal("--revise", name, "--from-run", secret)
    assert "--revise" in refusal("anything", "--from-run", secret)
    assert model.asked == []
