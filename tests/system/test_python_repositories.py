"""Python repositories: what is detected, and that the tree itself is installed and tested."""

import contextlib
import json

import pytest
from harness import Fleet, make_wheel
from repositories import CALCULATOR, write

SETUPTOOLS = '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n'
EXTENSION = """
    #include <Python.h>
    static PyObject *add(PyObject *self, PyObject *arguments) {
        long a, b;
        return PyArg_ParseTuple(arguments, "ll", &a, &b) ? PyLong_FromLong(a + b) : NULL;
    }
    static PyMethodDef methods[] = {{"add", add, METH_VARARGS}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast", NULL, -1, methods};
    PyMODINIT_FUNC PyInit__fast(void) { return PyModule_Create(&module); }
"""
WITH_EXTENSION = {
    "setup.py": """
        from setuptools import Extension, setup
        fast = Extension("sums._fast", ["sums/fast.c"])
        setup(name="sums", version="1", packages=["sums"], ext_modules=[fast])
    """,
    "sums/__init__.py": "",
    "sums/fast.c": EXTENSION,
    "tests/test_sums.py": """
        def test_add():
            from sums._fast import add
            assert add(1, 2) == 3
    """,
}
# This backend does what setuptools-scm does: it asks git for the version, and writes it to a file.
BACKEND = """
    import os, subprocess, zipfile

    def build_editable(folder):
        version = subprocess.check_output(["git", "describe", "--tags", "--abbrev=0"], text=True)
        version = version.strip()
        with open("stamped/_version.py", "w") as file:
            file.write(f"version = {version!r}")
        name, about = f"stamped-{version}-py3-none-any.whl", f"stamped-{version}.dist-info"
        with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
            metadata = f"Metadata-Version: 2.1\\nName: stamped\\nVersion: {version}"
            wheel.writestr(f"{about}/METADATA", metadata)
            wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
            wheel.writestr(f"{about}/RECORD", "")
        return name
"""


def as_windows_saves(text):
    return text.replace("\n", "\r\n").encode("utf-8-sig")


@pytest.fixture(scope="module")
def fleet(prepare, tmp_path_factory):
    """Its only source of packages is a folder of wheels."""
    wheels = tmp_path_factory.mktemp("wheels")
    for version in ("1.0", "2.0"):
        make_wheel(wheels, "greeting", version, needs="helper")
        make_wheel(wheels, "helper", version)
    make_wheel(wheels, "checker", "1.0", needs="toolz")
    make_wheel(wheels, "toolz", "99")
    wheels.chmod(0o755)
    settings = {"REFLEX_WHEELS": wheels, "REFLEX_SETUP_HOSTS": "none"}
    with contextlib.closing(Fleet(prepare("python"), **settings)) as own:
        own.command("up", "--slots", 2)
        yield own


def run(repo, *arguments, status=0):
    return json.loads(repo.ci("--json", *arguments, status=status).stdout)


def runtime_of(fleet, ci_run):
    return next(iter(fleet.results(ci_run["jobs"][-1:])))["runtime"][1:]


def test_the_plan_follows_the_usual_files(fleet, tmp_path_factory):
    def plan(files, *arguments, status=0):
        write(folder := tmp_path_factory.mktemp("plan"), files)
        done = fleet.command("ci", "--repo", folder, "--plan", *arguments, status=status)
        return done.stderr if status else done.stdout

    assert "test: pytest" in (plain := plan(CALCULATOR)) and "setup" not in plain
    case = "import unittest\nclass Sums(unittest.TestCase):\n    def test_it(self): pass\n"
    assert "python -m unittest discover -s tests" in plan({"tests/test_it.py": case})
    # unittest would miss the second file, which is not in a package.
    assert "test: pytest" in plan({"tests/test_it.py": case, "tests/deep/test_more.py": case})

    project = """
        [project]
        name = "shop"
        requires-python = ">=3.29"
        optional-dependencies = {docs = ["sphinx"], Tests = ["checker"]}
        [dependency-groups]
        dev = ["linter"]
        test = ["greeting"]
    """
    files = CALCULATOR | {
        "pyproject.toml": as_windows_saves(project),
        "requirements-test.txt": as_windows_saves("-r deps/more.txt\n"),
        "deps/more.txt": "helper\n",
        "tox.ini": "[testenv]\ndeps =\n  fromtox\n  py27: mock\n",
    }
    found = plan(files)
    wanted = "python=3.29 .[tests] group:test requirements-test.txt deps/more.txt fromtox"
    assert all(it in found for it in wanted.split()), found
    assert not any(it in found for it in ("docs", "group:dev", "mock", "build:")), found
    given = plan(files, "--requirements", "group:dev")
    assert "group:dev" in given and "group:test" not in given and "fromtox" not in given

    for item, complaint in {
        ".[test]": "no extra named test; it has docs, tests",
        "group:lint": "no dependency group named lint; it has dev, test",
        "absent.txt": "no file absent.txt",
    }.items():
        assert complaint in plan(files, "--requirements", item, status=125)
    assert "not valid TOML" in plan(files | {"pyproject.toml": "[project"}, status=125)


def test_a_bug_in_a_c_extension_is_rejected(new_repo):
    repo = new_repo(WITH_EXTENSION, reruns=0)
    judged = repo.submit({"sums/fast.c": EXTENSION.replace("a + b", "a - b")}, "rejected")
    assert (judged["before"]["passed"], judged["new_failures"]) == (
        1,
        ["tests/test_sums.py::test_add"],
    )


@pytest.mark.long
def test_a_set_up_of_the_users_leaves_no_copy_and_no_extension(new_repo):
    own = "setup: pip install --no-build-isolation .\nbuild: 'true'\n"
    repo = new_repo(WITH_EXTENSION | {"reflex.yaml": own})
    assert run(repo)["passed"] == 1
    write(repo.folder, {"sums/fast.c": EXTENSION.replace("a + b", "a - b")})
    again = run(repo, status=1)
    assert (again["setup"]["cached"], again["failed"]) == (True, 1)


@pytest.mark.long
def test_the_project_is_installed_and_no_copy_stands_in(fleet, new_repo):
    """The system has toolz, and a dependency asks for it, of which the index has a newer one."""
    project = """
        [project]
        name = "toolz"
        dynamic = ["version"]
        scripts = {greet = "toolz:greet"}
        entry-points = {"shop.plugins" = {first = "toolz:greet"}}
        optional-dependencies = {test = ["checker", "unavailable-linter"]}
        [tool.setuptools]
        packages = ["toolz"]
        package-dir = {toolz = "source"}
        dynamic = {version = {attr = "toolz.__version__"}}
    """
    code = "__version__ = '0.5'\ndef greet(): print('from the tree')\n"
    tests = """
        import subprocess, sys
        from importlib import metadata
        import pytest

        def test_metadata():
            import checker, toolz
            assert metadata.version("toolz") == toolz.__version__
            assert metadata.entry_points(group="shop.plugins")["first"].load() is toolz.greet
            assert sys.prefix != sys.base_prefix
            print("warm" if "reflex_cell" in sys.modules else "cold")

        def test_script():
            assert subprocess.check_output("greet") == b"from the tree\\n"

        def test_a_module_that_only_the_systems_copy_has():
            assert subprocess.call(["/usr/bin/python3", "-c", "import tlz"]) == 1
            with pytest.raises(ImportError):
                import tlz
    """
    files = {"source/__init__.py": code, "tests/test_it.py": tests}
    repo = new_repo(files | {"pyproject.toml": as_windows_saves(SETUPTOOLS + project)})
    done = repo.ci("--json", "--", "pytest", "-s")
    first = json.loads(done.stdout)
    assert (first["passed"], runtime_of(fleet, first)) == (3, ["checker==1.0"])
    assert "warm" in done.stderr and "could not install unavailable-linter" in done.stderr

    write(repo.folder, {"source/__init__.py": code.replace("0.5", "0.6")})
    again = run(repo, "--", "sh", "-c", "pytest")
    assert (again["setup"]["cached"], again["passed"]) == (True, 3)


@pytest.mark.long
def test_a_generated_version_follows_the_tree(new_repo):
    system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    project = '[project]\nname = "stamped"\ndynamic = ["version"]\n'
    files = {"pyproject.toml": system + project, "backend.py": BACKEND, "stamped/__init__.py": ""}
    repo = new_repo(files)
    code = "import importlib.metadata as m, stamped._version as v\n"
    code += "print(m.version('stamped'), v.version)"
    for version in ("1.0", "1.1"):
        repo.commit({"stamped/__init__.py": f"# {version}\n"})
        repo.git("tag", version)
        assert f"{version} {version}\n" in repo.ci("--", "python", "-c", code).stdout


@pytest.mark.parametrize("lock", ["uv.lock", "poetry.lock"])
@pytest.mark.long
def test_a_locks_versions_are_installed(fleet, new_repo, lock):
    """The worker has neither tool's backend, so the project is installed from its manifest."""
    manifests = {
        "uv.lock": '[project]\nname = "shop"\nversion = "3"\ndependencies = ["greeting"]\n',
        "poetry.lock": """
            [build-system]
            requires = ["poetry-core"]
            build-backend = "poetry.core.masonry.api"
            [tool.poetry]
            name = "shop"
            version = "3"
            dependencies = {python = "^3.8", greeting = ">=1"}
        """,
    }
    names = ("greeting", "helper")
    locked = "".join(f'[[package]]\nname = "{it}"\nversion = "1.0"\n' for it in names)
    test = "from importlib.metadata import version\ndef test_it(): assert version('shop') == '3'\n"
    files = {"pyproject.toml": manifests[lock], lock: as_windows_saves(locked), "test_it.py": test}
    done = run(new_repo(files))
    assert (done["passed"], runtime_of(fleet, done)) == (1, ["greeting==1.0", "helper==1.0"])


@pytest.mark.long
def test_an_application_that_its_backend_cannot_package_still_runs(new_repo):
    project = '[project]\nname = "shop"\nversion = "1"\n'
    packages = {"orders/__init__.py": "", "stock/__init__.py": ""}
    done = new_repo(CALCULATOR | packages | {"pyproject.toml": SETUPTOOLS + project}).ci()
    assert "2 passed" in done.stdout and "without its build backend" in done.stderr


@pytest.mark.long
def test_a_failed_set_up_names_its_cause_and_runs_no_test(new_repo):
    repo = new_repo(CALCULATOR | {"requirements.txt": "greeting==9\n"})
    done = repo.ci("--json", status=125)
    failed = json.loads(done.stdout)
    assert failed["state"] == "not_judged" and "tests" not in failed
    assert "no index has greeting==9; add a wheel to REFLEX_WHEELS" in failed["reason"]

    project = '[project]\nname = "shop"\nversion = "3"\ndependencies = ["greeting"]\n'
    lock = '[[package]]\nname = "greeting"\nversion = "9"\n'
    locked = new_repo(CALCULATOR | {"pyproject.toml": project, "uv.lock": lock})
    assert "uv.lock locks its version; --requirements" in run(locked, status=125)["reason"]

    # A guessed package may be missing only if the tests can do without it.
    files = {"requirements-dev.txt": "pytest-shop\n", "test_it.py": "def test_it(shop): pass\n"}
    assert "pytest-shop, which the code uses" in run(new_repo(files), status=125)["reason"]
