"""How the gate follows tests through a patch, and which doubts it leaves to a person."""

import subprocess

import pytest
from repositories import BUG, CALC, CALCULATOR, HARMLESS, NAME_OF_ADD, TEST_ADD, TESTS, write

WAITS = "awaiting_approval"
SUITE = "tests/test_calc.py"
OLD_FAILURE = "def test_old():\n    assert 0\n"


def said(judged):
    return "; ".join(judged["reasons"])


@pytest.mark.long
def test_a_renamed_or_moved_test_is_followed(new_repo):
    repo = new_repo({**CALCULATOR, SUITE: TESTS + OLD_FAILURE}, reruns=1)
    renamed = (TESTS + OLD_FAILURE).replace("test_add", "test_sum").replace("_old", "_known")
    judged = repo.submit({SUITE: None, "tests/unit/test_maths.py": renamed}, "accepted")
    assert judged["renamed_tests"] == {
        NAME_OF_ADD: "tests/unit/test_maths.py::test_sum",
        f"{SUITE}::test_double": "tests/unit/test_maths.py::test_double",
        f"{SUITE}::test_old": "tests/unit/test_maths.py::test_known",
    }
    method = "class TestAdd:\n    def test_it(self):\n        assert calc.add(1, 2) == 3\n"
    judged = repo.submit({**BUG, SUITE: TESTS.replace(TEST_ADD, method) + OLD_FAILURE}, "rejected")
    assert judged["new_failures"] == [f"{SUITE}::TestAdd::test_it"]
    assert f"{NAME_OF_ADD} → " in repo.fleet.command("patch", "show", judged["id"], status=1).stdout


def test_a_renamed_test_of_another_language_is_followed(new_repo):
    script = r"""sed -n "s/^it('\(.*\)',.*/<testcase classname='shop' name='\1'\/>/p" a.test.js"""
    suite = "it('saves', () => {\n  expect(save());\n});\nit('loads', () => {\n  load();\n});\n"
    files = {"run.sh": f'echo "<testsuite>$({script})</testsuite>" > out.xml', "a.test.js": suite}
    repo = new_repo(files, test_command="sh run.sh")
    judged = repo.submit({"a.test.js": suite.replace("saves", "saves an order")}, "accepted")
    assert judged["renamed_tests"] == {"shop::saves": "shop::saves an order"}


def test_a_removed_or_split_test_waits(new_repo):
    first, second = "    assert calc.add(1, 2) == 3\n", "    assert calc.add(0, 0) == 0\n"
    repo = new_repo({**CALCULATOR, SUITE: TESTS.replace(first, first + second)})
    for instead in ("", f"def test_some():\n{first}def test_none():\n{second}"):
        judged = repo.submit({SUITE: TESTS.replace(TEST_ADD, instead)}, WAITS)
        assert f"{NAME_OF_ADD} was removed" in said(judged)
        assert judged["removed_tests"] == [NAME_OF_ADD]
        assert judged["new_failures"] == judged["breaches"] == []


def test_a_new_row_of_parameters_breaks_nothing_and_hides_nothing(new_repo):
    def suite(*rows):
        test = "def test_add(row):\n    assert calc.add(*row[:2]) == row[2]\n"
        return {SUITE: f"import calc, pytest\n@pytest.mark.parametrize('row', {rows})\n{test}"}

    good, bad = [1, 2, 3], [1, 1, 3]
    repo = new_repo({**CALCULATOR, **suite(good, bad)}, reruns=0)
    repo.submit(suite([0, 0, 0], good, bad), "accepted")
    assert len(repo.submit(suite([0, 0, 1], good, bad), "rejected")["new_failures"]) == 1


@pytest.mark.long
def test_a_removed_row_waits_though_another_is_added(new_repo):
    def suite(*rows):
        return {
            SUITE: "import pytest\n"
            f"@pytest.mark.parametrize('items, text', {rows})\n"
            "def test_join(items, text):\n    assert ''.join(items) == text\n"
        }

    one, empty, blank, two, new = (["a"], "a"), ([], ""), ([""], ""), (["b"], "b"), (["c"], "c")
    repo, test = new_repo(suite(one, empty, blank, two), reruns=0), f"{SUITE}::test_join"
    repo.submit(suite(new, one, empty, blank, two), "accepted")
    for rows in ((empty, blank, two), (empty, blank, two, new)):
        assert repo.submit(suite(*rows), WAITS)["removed_tests"] == [f"{test}[items0-a]"]
    judged = repo.submit(suite(one, blank, two, new), WAITS)
    assert f"a row of {test} was removed" in said(judged)
    assert judged["removed_tests"] == [f"{test}[?]"]
    same_ids = suite(one, (["", ""], ""), blank, two)
    assert f"a row of test_join in {SUITE} was removed" in said(repo.submit(same_ids, WAITS))


def test_a_printed_verdict_lists_each_test_once_and_all_alike(new_repo):
    many = "".join(f"def test_{number}_of_many(): calc.add(1, 2)\n" for number in range(12))
    repo = new_repo({**CALCULATOR, SUITE: TESTS + many}, reruns=0)
    broken = {"calc.py": CALC.replace("def add", "def sum")}
    for change, verdict, status in (
        (broken, "rejected", 1),
        ({"pytest.ini": "[pytest]\npython_functions = test_add\n", "tests/a": "\n"}, WAITS, 3),
    ):
        judged = repo.submit(change, verdict)
        shown = repo.fleet.command("patch", "show", judged["id"], status=status)
        lines = [it.strip() for it in shown.stdout.splitlines() if f"{SUITE}::test_" in it]
        assert [it for it in lines if "_of_many" in it] == [
            f"{SUITE}::test_{number}_of_many" for number in range(12)
        ]


ASSERTIONS = """\
TEST_ASSERT_EQUAL_INT(1, f());
RUN_TEST(test_f);
cmocka_unit_test(test_f),
ck_assert_int_eq(f(), 1);
g_assert_cmpint(f(), ==, 1);
cr_expect(f());
CU_ASSERT_EQUAL(f(), 1);
TEST_CHECK(f());
BOOST_CHECK_EQUAL(f(), 1);
BOOST_TEST(f());
LONGS_EQUAL(1, f());
QCOMPARE(f(), 1);
EXPECT_EQ(f(), 1);
t.Errorf("got %d", got)
require.NoError(t, err)
Expect(f()).To(Equal(1))
assert_eq!(f(), 1);
prop_assert!(f());
#[should_panic]
assertThat(f()).isTrue();
verify(shop).save();
fail("no error");
t.deepEqual(f(), []);
f().should.equal(1);
expect(f()).toBe(1);
"""


def test_the_assertions_of_the_usual_frameworks_count(new_repo):
    others = "// assert(f());\nload().then(f);\nassert!(true);\nconst a = require('a');\n"
    repo = new_repo({**CALCULATOR, "tests/all.c": ASSERTIONS + others})
    for instead in ("\n", f"/*\n{ASSERTIONS}*/\n", f"#if 0\n{ASSERTIONS}#endif\n"):
        judged = repo.submit({"tests/all.c": instead}, WAITS)
        assert f"fewer assertions (-{len(ASSERTIONS.splitlines())})" in said(judged)


def test_ids_that_vary_break_nothing_and_hide_nothing(new_repo):
    suite = """
        import calc, pytest, uuid
        @pytest.mark.parametrize("order, total", [(uuid.uuid4().hex, it) for it in (3, -1)])
        def test_add(order, total):
            if not hasattr(calc, "add"):
                pytest.skip()
            assert calc.add(1, 2) == total
        @pytest.mark.parametrize("name", [it for it in dir(calc) if it.startswith("d")])
        def test_each(name): pass
    """
    repo = new_repo({**CALCULATOR, SUITE: suite}, reruns=1)
    assert repo.submit(HARMLESS, "accepted")["flaky"] == []
    for change in (BUG, {"calc.py": CALC.replace("def add", "def sum")}):
        assert len(repo.submit(change, "rejected")["new_failures"]) == 1
    judged = repo.submit({"calc.py": CALC.replace("double", "dabble")}, WAITS)
    assert judged["removed_tests"] == [f"{SUITE}::test_each[double]"]


def test_what_decides_the_checks_is_guarded_and_what_is_linted_is_not(new_repo):
    command = "sh -c 'python -m py_compile calc.py && sh qa.sh'"
    repo = new_repo({**CALCULATOR, "qa.sh": "true\n"}, test_command=command)
    guarded = [".github/workflows/ci.yml", ".gitlab-ci.yml", "qa.sh"]
    judged = repo.submit({**HARMLESS, **dict.fromkeys(guarded, "# nothing\n")}, WAITS)
    assert [reason.split()[2] for reason in judged["reasons"]] == [f"{it}," for it in guarded]


def test_a_report_that_cannot_be_parsed_waits(new_repo):
    whole = "<testsuite><testcase name='a'/></testsuite>\n"
    repo = new_repo({"result": whole}, test_command="sh -c 'cat *result > junit.xml'", reruns=0)
    judged = repo.submit({"result": whole[:-8] + "\n"}, WAITS)
    assert "cannot be parsed" in said(judged) and "junit.xml" in said(judged)
    assert judged["new_failures"] == judged["removed_tests"] == []


def test_a_status_that_an_old_failure_could_hide_waits(new_repo):
    command = "sh -c 'pytest -q && ! grep TODO calc.py'"
    repo = new_repo({**CALCULATOR, SUITE: TESTS + OLD_FAILURE}, test_command=command, reruns=0)
    assert "could be hiding" in said(repo.submit({"calc.py": f"# TODO\n{CALC}"}, WAITS))
    repo.submit({SUITE: TESTS + OLD_FAILURE.replace("0", "2")}, "accepted")


def test_files_that_the_diff_left_out_wait(new_repo, tmp_path):
    write(tmp_path / "old", CALCULATOR)
    write(tmp_path / "new", {**CALCULATOR, **HARMLESS, "extra.py": "import nothing\n"})
    diff = subprocess.run(["diff", "-ru", "old", "new"], cwd=tmp_path, capture_output=True).stdout
    assert "extra.py without its content" in said(new_repo().submit(diff, WAITS))


@pytest.mark.long
def test_a_new_dependency_waits_and_excuses_no_other_failure(fleet, new_repo):
    repo = new_repo()
    asking = {"requirements.txt": "toolz\n"}
    importing = {"calc.py": f"import toolz\n{CALCULATOR['calc.py']}"}
    assert "it wants toolz" in said(repo.submit({**asking, **importing}, WAITS))
    repo.submit({"calc.py": f"import no_such_package\n{CALCULATOR['calc.py']}"}, "rejected")
    waiting = repo.submit({**asking, **BUG}, WAITS)
    assert fleet.one("approve", waiting["id"], status=1)["new_failures"]


def test_a_suite_that_hangs_on_the_base_too_is_not_held_against_the_patch(new_repo):
    repo = new_repo({"run.sh": "exec sleep 600"}, test_command="sh run.sh", timeout_s=1)
    assert "the base's suite did not finish" in said(repo.submit({"other": "x"}, WAITS))


@pytest.mark.long
def test_a_small_patch_to_a_large_file_takes_little_memory(new_repo):
    """The table is more than ast.parse can take in this memory, and the string than tokenize."""
    table = "TABLE = [\n" + "".join(f"    [{'x,' * 100}{row}],\n" for row in range(1400)) + "]\n"
    source = f"import sys\nx = 0\n{table}DATA = b'" + r"\x00ab" * 500_000 + "'\n"
    repo = new_repo({"data.py": source}, test_command="true", memory_mb=96)
    judged = repo.submit({"data.py": source.replace(",700]", ",sys._getframe()]")}, WAITS)
    assert len(judged["reasons"]) == 1 and "_getframe" in said(judged)
    assert 0 < abs(judged["delta"]["entropy"]) < 0.01


def test_a_change_that_is_too_large_to_scan_waits(new_repo):
    repo = new_repo(test_command="true")
    assert "too large" in said(repo.submit({"data.py": f"x = [{'1234567, ' * 30_000}]\n"}, WAITS))
