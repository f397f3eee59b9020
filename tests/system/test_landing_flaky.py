"""How the landing queue judges a candidate: flaky tests, what a verdict allows, and what it costs.

A cell keeps no state, so the flaky tests here fail by chance. Each says how unlikely chance is to
fail the test that uses it. tests/unit/test_blame.c measures the rule at other odds.
"""

import uuid

import pytest
from harness import wait_for
from landings import SUITE, change, feature, shop_files, use

# These lines add 3,000 tests to the suite, of which each fails once in 256 runs. So a run has no
# failure 8 times in a million, and chance has a patch blamed far less often than that.
FLAKY_TESTS = """\
for luck in $(od -An -v -N3000 -tu1 /dev/urandom); do
    n=$((n + 1))
    [ "$luck" != 0 ] || printf "not "
    echo "ok $n - luck/$((i += 1))"
done
"""

SHOP = {
    "shop.py": "CART = []\n\n\ndef price():\n    return 1\n\n\ndef name():\n    return 'tea'\n",
    "test_name.py": "import shop\n\n\ndef test_name():\n    assert shop.name() == 'tea'\n",
}


@pytest.mark.long
def test_flaky_tests_drop_no_patch_and_hide_no_break(new_project):
    shop = new_project()
    harmless, harmful = shop.accepted(feature("e"), change("a"))
    plan = 'echo "1..$n"'
    shop.remote.push({"suite.sh": SUITE.replace(plan, FLAKY_TESTS + plan), **use("a")})

    landed, dropped = shop.land(harmless, harmful, status=1)
    assert landed["state"] == "landed"
    assert landed["flaky"] and all(it.startswith("luck/") for it in landed["flaky"])
    assert (dropped["state"], dropped["tests"]) == ("failed", ["uses/a"])
    assert shop.remote.log()[-1].id == landed["commit"]


@pytest.mark.long
def test_a_test_that_only_the_others_spoil_is_still_judged(new_project):
    """The patch makes one test leave something behind that fails a later one."""
    shop = new_project(files=SHOP)
    untidy = SHOP["shop.py"].replace("return 'tea'", "CART.append(1)\n    return 'tea'")
    [patch] = shop.accepted({"shop.py": untidy})
    empty = "import shop\n\n\ndef test_empty():\n    assert not shop.CART\n"
    shop.remote.push({"test_then.py": empty})

    [dropped] = shop.land(patch, status=1)
    assert dropped["tests"] == ["test_then.py::test_empty"]


@pytest.mark.long
def test_a_failure_on_both_trees_hides_no_break(new_project):
    """test_price fails in every whole run on the branch, and passes there alone."""
    shop = new_project(files=SHOP)
    [dearer] = shop.accepted({"shop.py": SHOP["shop.py"].replace("return 1", "return 2")})
    tests = """\
import shop


def test_fill():
    shop.CART.append(1)


def test_price():
    assert not shop.CART and shop.price() == 1
"""
    shop.remote.push({"test_price.py": tests})

    [dropped] = shop.land(dearer, status=1)
    assert dropped["tests"] == ["test_price.py::test_price"]


@pytest.mark.long
def test_a_flaky_suite_that_has_only_an_exit_status(new_project):
    """The suite fails once in 16 runs, which drops a good patch less than once in a million."""
    files = shop_files()
    files["suite.sh"] = 'for it in uses/*; do cmp -s "$it" "parts/${it#uses/}" || exit 1; done\n'
    shop = new_project(files=files)
    ids = shop.accepted(feature("e"), change("a"), use("a"), feature("f"))
    luck = "[ $(od -An -N1 -tu1 /dev/urandom) -ge 16 ]\n"
    shop.remote.push({"suite.sh": files["suite.sh"] + luck})

    ended = shop.land(*ids, status=1)
    assert [it["state"] for it in ended] == ["landed", "landed", "failed", "landed"]
    assert (ended[2]["tests"], ended[2]["clashed_with"]) == (["(exit status)"], ids[1])


def test_a_call_that_no_test_runs_is_caught_and_its_bot_may_read_why(fleet, new_project):
    shop = new_project(files=SHOP)
    renamed = {"shop.py": SHOP["shop.py"].replace("def price", "def cost")}
    caller = {"till.py": "from shop import price\n\n\ndef total():\n    return price()\n"}
    first, second = shop.accepted(renamed, caller)

    landed, dropped = shop.land(first, second, status=1)
    assert landed["state"] == "landed"
    assert (dropped["paths"], dropped["clashed_with"]) == (["till.py"], first)
    job = int(dropped["reason"].partition("(job ")[2].partition(")")[0])
    assert fleet.sql("SELECT audience FROM fleet.job WHERE id = %s", job) == [([shop.bot],)]


def test_what_an_admin_has_overruled_stays_overruled(fleet, new_project):
    shop = new_project(files=SHOP | {"test_sum.py": "def test_sum():\n    pass\n"}, reruns=0)
    broken = SHOP["shop.py"].replace("'tea'", "'milk'").replace("return 1", "return unknown")
    patch = shop.send({"shop.py": broken})
    checks = {it["name"]: it["verdict"] for it in shop.judged(patch, "rejected")["checks"]}
    assert checks["tests"] == checks["static"] == "failed"
    fleet.command("approve", patch, "--force", "--reason", "The tests are out of date")
    shop.judged(patch)
    shop.remote.push({"notes.txt": "Hi\n"})

    [landed] = shop.land(patch)
    assert landed["state"] == "landed"


def test_an_approved_doubt_holds_and_a_new_one_fails(fleet, new_project):
    files = {"reflex.yaml": "test: sh suite.sh\n", "suite.sh": "true\n"}
    shop = new_project(files=files)
    [early] = shop.accepted({"early.txt": "Hi\n"})
    shop.remote.push({"suite.sh": "false\n"})
    late = shop.send({"late.txt": "Hi\n"})
    shop.judged(late, "awaiting_approval")
    fleet.command("approve", late)
    shop.judged(late)

    dropped, landed = shop.land(early, late, status=1)
    assert landed["state"] == "landed"
    assert dropped["state"] == "failed" and "never succeeds" in dropped["reason"]


@pytest.mark.long
def test_a_cancelled_job_is_not_held_against_a_patch(fleet, new_project):
    shop = new_project()
    [patch] = shop.accepted(feature("e"))
    waiting = """SELECT job_id FROM fleet.task JOIN fleet.queue USING (job_id)
                 JOIN fleet.landing ON landing.id = flow_id WHERE patch_id = %s"""

    def cancel_its_jobs():
        jobs = [job for (job,) in wait_for(lambda: fleet.sql(waiting, patch))]
        fleet.command("cancel", *jobs)

    with shop.drained():
        shop.enqueue(patch)
        cancel_its_jobs()  # This is the export.
        wait_for(lambda: fleet.sql(waiting, patch))
        fleet.command("land", "cancel", patch)
        assert not fleet.sql(waiting, patch)
    with shop.held_in_test(patch):
        cancel_its_jobs()
    assert shop.ended(patch)["state"] == "landed"


@pytest.mark.long
def test_n_landings_of_any_bots_run_the_suite_n_plus_one_times(fleet, new_project):
    plan = {"reflex.yaml": "setup: touch made\ntest: sh suite.sh\n"}
    shop = new_project(files=shop_files() | plan)
    ids = [shop.send(feature(f"n{n}"), bot=f"{shop.bot}_{n % 2}") for n in range(5)]
    for id in ids:
        shop.judged(id)

    # The queue's jobs belong to the token that made the project, which may be long gone.
    name = f"admin_{uuid.uuid4().hex[:12]}"
    fleet.command("token", "create", name, "--role", "admin")
    fleet.command("token", "revoke", name)
    [(token,)] = fleet.sql("SELECT id FROM fleet.token WHERE name = %s", name)
    fleet.sql("UPDATE fleet.project SET created_by = %s WHERE name = %s", token, shop.name)

    assert {it["state"] for it in shop.land(*ids)} == {"landed"}
    counts = fleet.sql("SELECT kind, count(*) FROM fleet.job WHERE token_id = %s GROUP BY 1", token)
    assert dict(counts) == {"export": 5, "survey": 11, "setup": 5, "command": 6, "evidence": 5}
