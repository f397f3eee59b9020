"""Real test runners give a result for each test unasked, are split into shards, and survive hangs.

The parsers' own tests are in test_runner_output.py.
"""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from repositories import write

UNITTEST = {
    "tests/__init__.py": "",
    "tests/test_broken.py": "import no_such_module\n",
    "tests/test_cart.py": """
        import subprocess, sys, unittest

        class Cart(unittest.TestCase):
            items = []
            def test_1_add(self): self.items.append("tea")
            def test_2_count(self): self.assertEqual(len(self.items), 1)
            def test_3_fails(self): self.assertEqual(1, 2)
            def test_4_raises(self): raise KeyError("k")
            @unittest.skip("later")
            def test_5_skipped(self): pass
            @unittest.expectedFailure
            def test_6_known(self): self.fail()

        class Rows(unittest.TestCase):
            def test_rows(self):
                for n in (1, 2):
                    with self.subTest(n=n):
                        self.assertEqual(n, 1)
            def test_starts_a_runner(self):
                print("1..1\\nnot ok 1 - printed")
                subprocess.run([sys.executable, "-m", "unittest", "tests.test_cart.Cart"])

        class Unready(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise OSError("no database")
            def test_never(self): pass
    """,
}
UNITTEST_RESULTS = {
    "tests.test_broken": "error",
    "tests/test_cart.py::Cart::test_1_add": "passed",
    "tests/test_cart.py::Cart::test_2_count": "passed",
    "tests/test_cart.py::Cart::test_3_fails": "failed",
    "tests/test_cart.py::Cart::test_4_raises": "error",
    "tests/test_cart.py::Cart::test_5_skipped": "skipped",
    "tests/test_cart.py::Cart::test_6_known": "skipped",
    "tests/test_cart.py::Rows::test_rows": "passed",
    "tests/test_cart.py::Rows::test_rows[n=2]": "failed",
    "tests/test_cart.py::Rows::test_starts_a_runner": "passed",
    "tests/test_cart.py::Unready::setUpClass": "error",
}

NODE = {
    "js/cart.test.js": """
        const { describe, it } = require("node:test");
        describe("cart", () => {
          it("adds", () => console.log("ok 9 - printed"));
          it("adds", () => require("assert").equal(1, 2));
          it.skip("later", () => {});
        });
    """,
    "js/broken.test.js": "not JavaScript(",
}
NODE_RESULTS = {
    "js/cart.test.js::cart::adds": "passed",
    "js/cart.test.js::cart::adds (2)": "failed",
    "js/cart.test.js::cart::later": "skipped",
    "js/broken.test.js": "error",
}

# CTest reads this file as it is, so nothing needs to be configured or built.
CTEST = {
    "c/CTestTestfile.cmake": """
        add_test(start touch started)
        add_test(uses rm started)
        set_tests_properties(start PROPERTIES FIXTURES_SETUP server)
        set_tests_properties(uses PROPERTIES FIXTURES_REQUIRED server)
        add_test(fails sh -c "echo wanted 3 && false")
        add_test(missing ./no-such-program)
        add_test(skips sh -c "exit 77")
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
        add_test(off true)
        set_tests_properties(off PROPERTIES DISABLED 1)
    """
}
CTEST_RESULTS = {
    **dict.fromkeys(("start", "uses"), "passed"),
    **dict.fromkeys(("fails", "missing"), "failed"),
    **dict.fromkeys(("skips", "off"), "skipped"),
}

MOCHA = {
    "test/cart.js": """
        describe("cart", () => {
          it("adds", () => {});
          it("fails", () => require("assert").equal(1, 2));
          it("is to do");
        });
    """,
    "test/db.js": 'describe("db", () => { before(() => missing()); it("reads", () => {}); });',
}
MOCHA_RESULTS = {
    "test/cart.js::cart::adds": "passed",
    "test/cart.js::cart::fails": "failed",
    "test/cart.js::cart::is to do": "skipped",
    'test/db.js::db::"before all" hook for "reads"': "error",
}

CARGO = {
    "rust/Cargo.toml": '[package]\nname = "my-sums"\nversion = "1.0.0"\nedition = "2021"\n',
    "rust/src/lib.rs": """
        /// ```
        /// assert_eq!(my_sums::ONE, 1);
        /// ```
        pub const ONE: u32 = 1;
        #[test] fn prints() {
            std::process::Command::new("echo").arg("test printed ... ok").status().unwrap();
        }
        #[test] fn fails() { panic!("wanted 3") }
        #[test] #[ignore] fn later() {}
    """,
}
CARGO_RESULTS = {
    "my-sums::prints": "passed",
    "my-sums::fails": "failed",
    "my-sums::later": "skipped",
    "my-sums::src/lib.rs - ONE": "passed",
}

HANGS = """
    import signal, threading, unittest

    class Test(unittest.TestCase):
        def test_1_before(self): pass
        def test_2_waits(self):
            thread = threading.Thread(target=threading.Event().wait)
            thread.start()
            thread.join()
        def test_3_blocks_signals(self):
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            threading.Event().wait()
        def test_4_after(self): pass
"""
HANG_RESULTS = {
    "test_it.py::Test::test_1_before": "passed",
    "test_it.py::Test::test_2_waits": "failed",
    "test_it.py::Test::test_3_blocks_signals": "failed",
    "test_it.py::Test::test_4_after": "passed",
}


@pytest.fixture
def ci(fleet, tmp_path_factory):
    def run(files, script, *options, status):
        folder = tmp_path_factory.mktemp("tree")
        write(folder, {"README": "", **files})
        command = ["sh", "-c", script] if isinstance(script, str) else script
        arguments = ("ci", "--repo", folder, "--json", *options, "--", *command)
        done = fleet.command(*arguments, status=status)
        return {**json.loads(done.stdout or "{}"), "log": done.stderr}

    return run


def outcomes(report):
    return {test["name"]: test["outcome"] for test in report["tests"]}


def details(report):
    return {test["name"]: test["detail"] for test in report["tests"]}


@pytest.mark.long
def test_runners_report_through_make_and_each_test_runs_in_one_shard(fleet, ci):
    makefile = (
        "check:\n\t-PYTHONPATH=. python -m unittest\n\t-NODE_OPTIONS= node --test js/*.js\n"
        "\t-NODE_PATH=/usr/share/nodejs mocha --reporter xunit -O output=mocha.xml\n"
        "\tctest --test-dir c --output-junit own.xml\n"
    )
    files = {**UNITTEST, **NODE, **MOCHA, **CTEST, "Makefile": makefile}
    expected = UNITTEST_RESULTS | NODE_RESULTS | MOCHA_RESULTS | CTEST_RESULTS
    whole = ci(files, ["make", "check"], status=2)
    assert outcomes(whole) == expected
    for by_hand in ("FAILED (failures=2, errors=3, skipped=1, expected failures=1)", "# fail 2"):
        assert by_hand in whole["log"]
    said = details(whole)
    assert "no_such_module" in said["tests.test_broken"] and "wanted 3" in said["fails"]
    assert "SyntaxError" in said["js/broken.test.js"]

    split = ci(files, ["make", "check"], "--shards", 2, status=2)
    assert outcomes(split) == expected
    shares = [outcomes(job["output"]) for job in fleet.results(split["jobs"])]
    assert sorted([*shares[0], *shares[1]]) == sorted(expected) and all(shares)


@pytest.mark.long
def test_cargo_reports_its_tests_and_what_does_not_compile(ci):
    script = "cd rust; cargo test -q --no-fail-fast; echo 'fn f() { g() }' >src/lib.rs; cargo test"
    done = ci(CARGO, script, status=101)
    assert outcomes(done) == CARGO_RESULTS | {"my-sums": "error"}
    said = details(done)
    assert "wanted 3" in said["my-sums::fails"] and "cannot find function `g`" in said["my-sums"]
    assert "1 passed; 1 failed; 1 ignored" in done["log"] and "logfile" not in done["log"]


def test_what_a_runner_only_prints(ci):
    tap = "echo 1..3; echo ok 1 - a; echo not ok 2 - b; echo 'ok 3 # SKIP later'"
    assert outcomes(ci({}, tap, status=1)) == {"a": "passed", "b": "failed", "test 3": "skipped"}
    cut = ci({}, "echo 1..2; echo ok 1", status=1)
    assert cut["reason"] == "a test report cannot be read: TAP: it plans 2 tests, and has 1"
    assert outcomes(ci(CTEST, "cd c; /usr/bin/ctest", status=8)) == CTEST_RESULTS
    perl = {"t/a.t": "print qq(1..2\\nok 1 - a\\nnot ok 2 - b\\n)"}
    assert outcomes(ci(perl, ["prove"], status=1)) == {"t/a.t::a": "passed", "t/a.t::b": "failed"}


def test_shards_keep_a_class_together_or_are_refused(ci):
    steps = "".join(f"    def test_{n}(self): assert next(self.count) == {n}\n" for n in range(4))
    files = {"test_it.py": f"class TestSteps:\n    count = iter(range(4))\n{steps}"}
    assert ci(files, ["pytest"], "--shards", 2, status=0)["passed"] == 4
    refused = ci({"run.sh": "echo started; prove"}, ["sh", "run.sh"], "--shards", 2, status=125)
    assert "without --shards" in refused["log"] and "started" not in refused["log"]


@pytest.mark.long
def test_a_hanging_test_fails_and_the_rest_report(ci):
    """The job's clock leaves out the wait for a core, so a busy host changes nothing here."""
    tests = "add_test(before true)\nadd_test(hangs sleep 600)\nadd_test(after true)\n"
    runs = [
        ({"test_it.py": HANGS}, "pytest && echo went on", 1),
        ({"test_it.py": HANGS}, ["python", "-m", "unittest"], 1),
        ({"CTestTestfile.cmake": tests}, ["ctest"], 8),
        ({}, "echo 1..2; echo ok 1 - before; sleep 600", 124),
    ]
    with ThreadPoolExecutor() as pool:
        *pythons, ctest, stopped = pool.map(
            lambda run: ci(*run[:2], "--timeout", 2, status=run[2]), runs
        )
    for done in pythons:
        assert outcomes(done) == HANG_RESULTS and "went on" not in done["log"]
        said = details(done)["test_it.py::Test::test_2_waits"]
        assert "time limit of 2 s" in said and "thread.join()" in said
    assert outcomes(ctest) == {"before": "passed", "hangs": "failed", "after": "passed"}
    assert outcomes(stopped) == {"before": "passed"} and "--timeout" in stopped["reason"]


@pytest.mark.long
def test_the_fix_for_a_hang_is_accepted(new_repo):
    tests = "import bits\ndef test_count(): assert bits.count(7) == 3\ndef test_none(): pass\n"
    source = "def count(n, c=0):\n    while n:\n        n ^= n - 1\n        c += 1\n    return c\n"
    repo = new_repo({"bits.py": source, "test_bits.py": tests}, timeout_s=2)
    judged = repo.submit({"bits.py": source.replace("^", "&")}, "accepted")
    assert (judged["before"]["test_failures"], judged["after"]["test_failures"]) == (1, 0)

    repo.commit({"bits.py": source.replace("^", "&")})
    judged = repo.submit({"bits.py": source}, "rejected")
    assert judged["new_failures"] == ["test_bits.py::test_count"]
    assert not [job for job in judged["jobs"] if job["purpose"].startswith(("alone", "again"))]


def test_a_failure_that_maven_goes_on_after_is_not_lost(new_repo):
    """The script does what Surefire does with disableXmlReport."""
    script = """
        grep -q good source && exit
        echo '[ERROR] There are test failures.'
        case $MAVEN_OPTS in *failure.ignore=true*) ;; *) exit 1 ;; esac
    """
    repo = new_repo({"mvn.sh": script, "source": "good\n"}, test_command="sh mvn.sh", reruns=0)
    assert repo.submit({"source": "bad\n"}, "rejected")["new_failures"] == ["(exit status)"]
