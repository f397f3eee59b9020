"""Trust, versions and quarantine, and what is refused."""

import pytest
from harness import ECHO, TAGS

MOODY = """
    import reflex_sandbox
    def run(mood):
        if mood == "reject":
            raise reflex_sandbox.Reject("not today")
        assert mood == "ok"
"""


def moods(fleet, name, *wanted):
    return [fleet.run_named(name, [mood]) for mood in wanted]


def test_the_score_is_clamped_at_every_step(fleet):
    name = fleet.write(MOODY)
    runs = moods(fleet, name, "bad", "ok", "reject", "ok", "ok", "bad")
    trust = [(run["trust"]["delta"], run["trust"]["score"]) for run in runs]
    assert trust == [(-25, 0), (10, 10), (0, 10), (10, 20), (10, 30), (-25, 5)]
    assert runs[2]["outcome"] == "rejected" and runs[2]["error"]["message"] == "not today"
    events = "SELECT delta, score FROM report.trust_events WHERE reflex = %s ORDER BY number"
    assert fleet.sql(events, name) == [pair for pair in trust if pair[0]]
    assert fleet.value("SELECT trust FROM report.reflexes WHERE name = %s", name) == 5


def test_three_failures_in_a_row_quarantine_a_version(fleet):
    name = fleet.write(MOODY)
    moods(fleet, name, "bad", "bad", "ok", "bad", "reject", "bad")
    assert fleet.one("show", name)["state"] == "sandbox"
    moods(fleet, name, "bad")
    assert fleet.one("show", name)["state"] == "quarantined"
    quarantined = fleet.folder / f"reflexes/sandbox/quarantine/{name}.py"
    assert quarantined.exists() and not (fleet.folder / f"reflexes/sandbox/{name}.py").exists()

    [refused] = moods(fleet, name, "ok")
    assert (refused["outcome"], refused["trust"]["delta"]) == ("refused", 0)
    assert f"reflex release {name}@0.1.0" in refused["error"]["message"]

    quarantined.write_text(quarantined.read_text() + "# mended\n")
    [mended] = moods(fleet, name, "ok")
    assert (mended["outcome"], mended["version"]) == ("ok", "0.1.1")
    assert (fleet.folder / f"reflexes/sandbox/{name}.py").exists() and not quarantined.exists()
    assert fleet.one("show", f"{name}@v0.1.0")["state"] == "quarantined"


def test_admitted_runs_finish_after_a_quarantine(fleet):
    runs = fleet.results(fleet.submit(fleet.write(MOODY), [["bad"]] * 10))
    assert [run["outcome"] for run in runs] == ["error"] * 10


def test_quarantine_and_release_by_hand(fleet):
    name = fleet.write(MOODY)
    moods(fleet, name, "bad", "bad")
    assert fleet.one("quarantine", name, "--reason", "it's wrong")["changed"]
    assert "it's wrong" in moods(fleet, name, "ok")[0]["error"]["message"]
    assert fleet.one("release", name)["changed"] and not fleet.one("release", name)["changed"]
    assert (fleet.folder / f"reflexes/sandbox/{name}.py").exists()
    moods(fleet, name, "bad")
    assert fleet.one("show", name)["state"] == "sandbox"


def test_a_rating_counts_once_for_each_person_and_version(fleet):
    name = fleet.write(ECHO)
    fleet.run_named(name)
    colleague = fleet.add_token("colleague", "operator")
    assert [fleet.one("rate", name, env=who)["trust"] for who in ({}, {}, colleague)] == [
        15,
        15,
        20,
    ]
    fleet.run_named(fleet.write(ECHO + "\n", name))
    assert fleet.one("rate", name)["trust"] == 35


def test_versions(fleet):
    name = fleet.write(ECHO)

    def version_of(source):
        return fleet.run_named(fleet.write(source, name))["version"]

    sources = ["def run(): return 0", "def run(): return 1", "def run(): return 0"]
    assert list(map(version_of, sources)) == ["0.1.0", "0.1.1", "0.1.0"]
    assert [version_of(f'version = "v2.0.0"\nx = {n}') for n in range(2)] == ["2.0.0", "2.0.0+2"]
    assert fleet.run_named(f"{name}@v0.1.1")["output"] == 1
    assert fleet.one("show", name)["version"] == "2.0.0+2"
    assert "newest is 2.0.0+2" in fleet.command("sandbox", "run", f"{name}@9", status=2).stderr


def test_an_optional_name_that_is_no_literal_is_ordinary_code(fleet):
    run = fleet.run("version = 3\nmodel = object()\nlimits = range(3)\nclassification = str(1)")
    assert (run["outcome"], run["version"], run["warnings"]) == ("ok", "0.1.0", [])


def test_a_mistyped_limit_warns(fleet):
    assert "timeout_s" in fleet.run('limits = {"timeout": 5}')["warnings"][0]


@pytest.mark.parametrize(
    "content, words",
    [
        ("def run(): pass", TAGS.strip()),
        ("", TAGS.strip()),
        ('status = {"sandbox": True, "verified": False}', '"dangerous"'),
        ("status = dict(sandbox=True)", "written out"),
        (TAGS + "def run(:", "line 2"),
        (TAGS + "return 1", "outside function"),
        (TAGS + 'classification = "trustd"', "admin-only"),
        (TAGS + 'limits = {"timeout_s": "5"}', "without quotes"),
        (TAGS + "x = " + "(" * 5000, "line 2"),
        (TAGS + "x = " + "1+" * 200_000 + "1", "too deeply"),
        (TAGS.encode("utf-16"), "UTF-16"),
        ((TAGS + "x = 'é'").encode("latin-1"), "UTF-8"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_bad_file_is_refused_with_the_fix_and_its_neighbour_runs(fleet, content, words):
    path = fleet.write_file("bad_file.py", content)
    bad, good = fleet.lines("sandbox", "run", path, fleet.write(ECHO), status=2)
    assert (bad["outcome"], bad["version"], bad["trust"]["delta"]) == ("refused", None, 0)
    assert words in bad["error"]["message"]
    assert good["outcome"] == "ok"


@pytest.mark.parametrize("inputs", [None, {"b": 1}, [1, 2], 5])
@pytest.mark.parametrize("decorator", ["", "@functools.cache"])
def test_inputs_that_do_not_fit_are_refused(fleet, inputs, decorator):
    run = fleet.run(f"import functools\n{decorator}\ndef run(a): print('ran')", inputs)
    assert (run["outcome"], run["stdout"], run["trust"]["delta"]) == ("refused", "", 0)


def test_a_type_error_inside_run_is_the_reflexs_own(fleet):
    assert fleet.run("def run(a): return len(a, a)", [1])["outcome"] == "error"


def test_every_column_of_every_report_view_has_a_comment(fleet):
    columns = fleet.sql(
        """
        SELECT table_name, col_description(('report.' || table_name)::regclass, ordinal_position)
        FROM information_schema.columns WHERE table_schema = 'report'
    """
    )
    assert {view for view, _ in columns} >= {"runs", "logs", "trust_events", "reflexes"}
    assert all(comment for _, comment in columns)


def test_the_views_show_any_bytes(fleet):
    run = fleet.run(
        "import os\nos.write(1, b'a\\0\\xff')\nprint('é', file=__import__('sys').stderr)"
    )
    logs = fleet.sql("SELECT stream, text FROM report.logs WHERE run_id = %s ORDER BY 1", run["id"])
    assert logs == [("stderr", "é\n"), ("stdout", "a\\000\\377")]
    assert fleet.sql("SELECT * FROM report.runs WHERE return_bytes IS NULL OR return_bytes < 9999")


def test_limits_that_are_computed_warn(fleet):
    assert "plain numbers" in fleet.run('limits = {"timeout_s": 2 * 60}')["warnings"][0]


def test_a_batch_says_that_it_has_quarantined_a_version(fleet):
    inputs = fleet.write_inputs([["bad"]] * 4)
    done = fleet.command("sandbox", "run", fleet.write(MOODY), "--inputs", inputs, status=1)
    assert done.stderr.count("is now quarantined") == 1


def test_quarantine_means_the_file_in_the_workspace_and_loses_no_earlier_file(fleet):
    name = fleet.write(ECHO)
    for edit in ("# one", "# two", "# one"):
        fleet.run_named(fleet.write(ECHO + edit, name))
    assert fleet.one("quarantine", name)["version"] == "0.1.0"
    fleet.write(ECHO + "# two", name)
    assert fleet.one("quarantine", name)["version"] == "0.1.1"
    kept = sorted((fleet.folder / "reflexes/sandbox/quarantine").glob(f"{name}.*"))
    assert [path.read_text()[-3:] for path in kept] == ["two", "one"]
