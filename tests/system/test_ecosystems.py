"""Repositories of Node, Go, Cargo, Maven, CMake and make with no reflex.yaml, and their tools.

Most are run a second time on the same layer, with a change that anything stale would hide.
"""

import contextlib
import json
import shutil
import subprocess
from unittest import mock

import pytest
from harness import Fleet
from outside import outside_a_cell
from registries import Registries
from repositories import Repository, write

needs_micromamba = pytest.mark.skipif(
    not shutil.which("micromamba", path="/usr/local/bin:/usr/bin"),
    reason="micromamba is not installed, and Debian has no package of it",
)


@pytest.fixture(scope="module")
def registries(tmp_path_factory):
    with contextlib.closing(Registries(tmp_path_factory.mktemp("registries"))) as made:
        for version in ("1.0", "2.0"):
            files = {"bin/greet": f'#!/bin/sh\necho "greet {version} $GREETING"\n'}
            files["etc/conda/activate.d/greet.sh"] = "export GREETING=hello\n"
            made.conda("greet", version, files)
            made.conda("make", version, {"bin/make": f"#!/bin/sh\necho make {version}\n"})
        made.conda("needs-make", "1.0", {"share/note": "A note."}, depends=["make"])
        yield made


@pytest.fixture(scope="module")
def fleet(prepare, registries):
    with contextlib.closing(Fleet(prepare("ecosystems"), **registries.settings)) as made:
        made.command("up", "--slots", 1)
        yield made


@pytest.fixture
def outside(tmp_path):
    with outside_a_cell(tmp_path) as made:
        yield made


@pytest.fixture
def check(fleet, tmp_path):
    """Lays files over a repository, and runs it. Returns the run, and the tests that failed."""
    repos = []

    def run(files, status, is_cached, *command):
        if repos:
            write(tmp_path, files)
        else:
            repos.append(Repository(fleet, tmp_path, files, {}))
        # A cold Maven or Go takes much CPU, which the other tests' processes share.
        done = json.loads(repos[0].ci("--json", *command, status=status, deadline_s=300).stdout)
        assert done["setup"]["cached"] == is_cached
        return done, [it["name"] for it in done["tests"] if it["outcome"] != "passed"]

    return run


@pytest.mark.long
def test_node_builds_each_tree_afresh(check, registries):
    scripts = {"postinstall": "echo 'module.exports = 2' > index.js"}
    registries.npm("two", "1.0.0", {}, scripts=scripts)
    root = {"workspaces": ["lib"], "scripts": {"test": "node --test"}}
    library = {"name": "lib", "main": "dist/add.js", "bin": "dist/cli.js"}
    library |= {"scripts": {"prepare": "cp -r src dist"}, "dependencies": {"two": "^1"}}
    add = "module.exports = a => a + require('two')"
    files = {
        "package.json": json.dumps(root),
        "lib/package.json": json.dumps(library),
        "lib/src/add.js": add,
        "lib/src/cli.js": "#!/bin/sh\necho ran",
        "lib/src/extra.js": "",
        "it.test.js": """
            const { test } = require('node:test'), { equal } = require('node:assert')
            test('add', () => equal(require('lib')(1), 3))
            test('extra', () => { require('lib/dist/extra') })
            test('program', () => equal(require('child_process').execSync('lib'), 'ran\\n'))
        """,
    }
    done, _ = check(files, 0, is_cached=False)
    assert done["passed"] == 3 and "npm:two==1.0.0" in done["runtime"]
    change = {"lib/src/add.js": add.replace("+", "-"), "lib/src/extra.js": None}
    done, failed = check(change, 1, is_cached=True)
    assert (done["passed"], [it.rpartition(":")[2] for it in failed]) == (1, ["add", "extra"])


@pytest.mark.long
def test_go_takes_nothing_stale_from_its_cache(check, registries):
    sums = registries.go("two.example/two", "v1.0.0", {"two.go": "package two\nconst N = 2\n"})
    files = {
        "go.mod": "module it\n\ngo 1.19\n\nrequire two.example/two v1.0.0\n",
        "go.sum": sums,
        "answer": "2",
        "on.go": "//go:build linux\n\npackage it\nfunc init() { isOn = true }\n",
        "it.go": "package it\nvar isOn bool\n",
        "it_test.go": """
            package it
            import ("os"; "testing"; "two.example/two")
            func TestOn(t *testing.T) { if !isOn { t.Fail() } }
            func TestFile(t *testing.T) {
                if it, _ := os.ReadFile("answer"); it[0] != '0' + two.N { t.Fail() }
            }
        """,
    }
    done, _ = check(files, 0, is_cached=False)
    assert done["passed"] == 2 and "go:two.example/two==v1.0.0" in done["runtime"]
    change = {"answer": "3", "on.go": files["on.go"].replace("linux", "plan9")}
    assert check(change, 1, is_cached=True)[0]["failed"] == 2


CRATE = {
    "Cargo.toml": '[package]\nname = "it"\nversion = "0.1.0"\n[lib]\ndoctest = false\n'
    '[dependencies]\nnumber = "1"\n',
    ".cargo/config.toml": "[net]\ngit-fetch-with-cli = true\n",
    "src/lib.rs": "pub const N: u8 = number::N + 1;\n#[test] fn inner() { assert_eq!(N, 3) }",
    "tests/outer.rs": "#[test] fn outer() { assert_eq!(it::N, 3) }",
}


@pytest.mark.long
def test_cargo_keeps_only_the_dependencies(check, registries):
    registries.crate("number", "1.0.0", "pub const N: u8 = 2;")
    done, _ = check(CRATE, 0, is_cached=False)
    assert done["passed"] == 2 and "cargo:number@1==1.0.0" in done["runtime"]
    change = {"src/lib.rs": CRATE["src/lib.rs"].replace("+", "-")}
    assert check(change, 101, is_cached=True)[0]["failed"] == 2


@pytest.mark.long
def test_maven_needs_no_tests_for_its_set_up(check):
    files = {
        "pom.xml": """
            <project>
              <modelVersion>4.0.0</modelVersion>
              <groupId>it</groupId><artifactId>it</artifactId><version>1</version>
              <properties>
                <maven.compiler.source>8</maven.compiler.source>
                <maven.compiler.target>8</maven.compiler.target>
              </properties>
              <dependencies><dependency>
                <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
              </dependency></dependencies>
            </project>
        """,
        ".mvn/jvm.config": "-XX:TieredStopAtLevel=1",
        "src/main/java/Broken.java": "class Broken {",
    }
    assert "maven:junit:junit==4.x" in check(files, 0, False, "true")[0]["runtime"]
    test = """
        public class ItTest {
            @org.junit.Test public void good() {}
            @org.junit.Test public void bad() { org.junit.Assert.fail(); }
        }
    """
    change = {"src/main/java/Broken.java": None, "src/test/java/ItTest.java": test}
    done, failed = check(change, 1, is_cached=True)
    assert done["passed"] == 1 and [it[-3:] for it in failed] == ["bad"]


def test_cmake_fetches_in_its_set_up(check, registries):
    registries.npm("header", "1.0.0", {"two.h": "#define TWO 2\n"})
    files = {
        "CMakeLists.txt": f"""
            cmake_minimum_required(VERSION 3.20)
            project(it C)
            include(FetchContent)
            FetchContent_Declare(two URL {registries.url}/npm/-/header-1.0.0.tgz)
            FetchContent_MakeAvailable(two)
            option(IT_BUILD_TESTS "Build the tests" OFF)
            if(IT_BUILD_TESTS)
              enable_testing()
              include_directories(${{two_SOURCE_DIR}})
              add_executable(it it.c)
              add_test(bad it more)
              add_test(good it)
            endif()
        """,
        "it.c": '#include "two.h"\nint main(int count, char **_) { return count == TWO; }\n',
    }
    done, failed = check(files, 8, is_cached=False)
    assert (done["passed"], failed) == (1, ["bad"])


def test_make_runs_a_test_that_its_target_only_compiles(check):
    files = {"Makefile": "test: test.c\n\t$(CC) -o $@ $<\n", "test.c": "int main() { return 3; }"}
    assert check(files, 3, is_cached=False)[0]["command"] == ["./test"]


@needs_micromamba
def test_a_tool_comes_from_conda_forge_unless_the_workers_fits(fleet, tmp_path):
    settings = "tools: [greet<2, make>=4]\ntest: greet; command -v make\n"
    repo = Repository(fleet, tmp_path, {"reflex.yaml": settings}, {})
    assert repo.ci().stdout.splitlines()[-2:] == ["greet 1.0 hello", "/usr/bin/make"]
    write(tmp_path, {"reflex.yaml": settings.replace("<2", "=3")})
    assert "could not get greet=3 from conda-forge" in repo.ci(status=125).stderr


@needs_micromamba
def test_tools_follow_pins_and_report_what_really_runs(outside, registries):
    mirror = {"MAMBA_CHANNEL_ALIAS": f"{registries.url}/conda"}
    environment = outside.start(pins={"greet": "1.0"}, setup_variables=mirror)
    assert outside.tools.provide(["greet"], environment) == ["greet==1.0"]
    # The worker's make would fit, but it is hidden by the one that the other package brings.
    later = outside.tools.provide(["make!=2.0", "needs-make"], environment)
    assert later == ["make==1.0", "needs-make==1.0"]
    said = environment.run("sh", "-c", "greet; make", captures=True)
    assert said == "greet 1.0 hello\nmake 1.0\n"


def test_without_micromamba_the_error_says_how_to_get_it(outside):
    with mock.patch.object(outside.tools, "worker_path", lambda: [str(outside.top)]):
        with pytest.raises(outside.layer.SetupFailed, match="no go>=1, .* /usr/local/bin"):
            outside.tools.provide(["go>=1"], outside.start())
    with pytest.raises(outside.layer.SetupFailed, match="is not a tool"):
        outside.tools.provide(["other::go"], outside.start())


def set_up(outside, registries, name, files, runtime):
    """Returns the runtime of a set-up that has another's as its pins."""
    found, ecosystem = outside.detect(name, files), outside.ecosystems.load(name)
    environment = outside.start(files, pins=dict(it.split("==") for it in runtime))
    subprocess.run(["cp", "-r", registries.settings["HOME"], outside.folder], check=True)
    ecosystem.prepare(environment)
    environment.run("sh", "-ec", found.setup.splitlines()[0])
    return sorted(ecosystem.finish(environment))


def test_trees_with_no_lock_follow_pins(outside, registries):
    for version in ("1.0.0", "1.1.0", "2.0.0", "2.1.0"):
        registries.npm("inner", version, {})
    for version in ("1.0.0", "1.1.0"):
        registries.npm("outer", version, {}, dependencies={"inner": "^1"})
        registries.crate("pinned", version, "")
    files = {
        "package.json": json.dumps({"dependencies": {"inner": "^2"}, "workspaces": ["own"]}),
        "own/package.json": json.dumps({"name": "own", "dependencies": {"outer": "^1"}}),
        ".npmrc": "package-lock=false",
    }
    pins = ["npm:inner==2.0.0", "npm:outer==1.0.0", "npm:outer>inner==1.0.0"]
    assert set_up(outside, registries, "node", files, pins) == pins
    files = CRATE | {"Cargo.toml": CRATE["Cargo.toml"].replace("number", "pinned")}
    pins = ["cargo:pinned@1==1.0.0"]
    assert set_up(outside, registries, "cargo", files, pins) == pins
