"""What the usual files of Node, Go, Cargo, Maven, CMake and make are taken to say."""

import json
import random
import shlex
import textwrap
from pathlib import Path

import pytest
from outside import outside_a_cell


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    with outside_a_cell(tmp_path_factory.mktemp("outside")) as made:
        yield made


def package(test="jest", scripts=(), **fields):
    return json.dumps({"scripts": {"test": test, **dict(scripts)}, **fields}, indent=1)


def node(files=(), **fields):
    fields.setdefault("devDependencies", {"jest": "^29"})
    return {"package.json": package(**fields), **dict(files)}


def pom(inside):
    return f'<?xml version="1.0"?>\n<project xmlns="urn:pom">\n{inside}\n</project>'


PLACEHOLDER = 'echo "Error: no test specified" && exit 1'
WORKSPACES = {
    "lib/app/package.json": package(scripts={"build": "tsc"}, dependencies={"core": "*"}),
    "lib/core/package.json": package(PLACEHOLDER, {"prepare": "tsc"}, name="core"),
    "lib/old/package.json": package(),
}
GLOBS = ["lib/*", "!lib/old"]
CTEST = "ctest --test-dir {} --output-on-failure --no-tests=error"
CASES = [
    ("node", node(), {"tools": ["nodejs"], "setup": "npm install", "packages": ["jest@^29"]}),
    ("node", node({"package-lock.json": "{}"}), {"setup": "npm ci", "test": "npm test"}),
    ("node", node(devDependencies={}), {"setup": None, "build": None, "test": "npm test"}),
    ("node", node(test=PLACEHOLDER), {"test": None}),
    (
        "node",
        node({"yarn.lock": "# yarn lockfile v1\n"}),
        {"setup": "npm install --global yarn@1\nyarn install --frozen-lockfile"},
    ),
    (
        "node",
        node({"yarn.lock": "# Made.\n\n__metadata:\n  version: 6\n"}),
        {"setup": "npm install --global @yarnpkg/cli-dist@3\nyarn install --immutable"},
    ),
    (
        "node",
        node({"pnpm-lock.yaml": "lockfileVersion: '6.0'\n"}),
        {"setup": "npm install --global pnpm@8\npnpm install --frozen-lockfile"},
    ),
    (
        "node",
        node({"package-lock.json": "{}"}, packageManager="pnpm@9.1.0+sha512.ab; id"),
        {"setup": "npm install --global pnpm@9.1.0\npnpm install", "test": "pnpm test"},
    ),
    ("node", node({".nvmrc": "# Ours.\nv22.1.0\n"}), {"tools": ["nodejs=22"]}),
    ("node", node({".nvmrc": "lts/Iron"}, engines={"node": "18"}), {"tools": ["nodejs=20"]}),
    ("node", node({".nvmrc": "lts/*"}, engines={"node": ">= 18"}), {"tools": ["nodejs>=18"]}),
    ("node", node({".tool-versions": "go 1.2\nnodejs 18.2.0\n"}), {"tools": ["nodejs=18"]}),
    ("node", node(engines={"node": "^18.17 || >20"}), {"tools": ["nodejs>=18.17,<19|>=21"]}),
    ("node", node(engines={"node": "16.x - 20"}), {"tools": ["nodejs>=16,<21"]}),
    ("node", node(engines={"node": "0.10.x"}), {"tools": ["nodejs"]}),
    ("node", node(engines={"node": "^18 || *"}), {"tools": ["nodejs"]}),
    ("node", node(engines=["node"], workspaces=7, bin=[]), {"tools": ["nodejs"], "build": None}),
    (
        "node",
        node(scripts={"build": "tsc", "postinstall": "patch-package"}),
        {"build": "npm run postinstall\nnpm run build"},
    ),
    ("node", node(scripts={"build": "tsc", "pretest": "npm run -s build"}), {"build": None}),
    ("node", node(scripts={"prepublish": "npm test", "build": "yarn test"}), {"build": None}),
    ("node", node({"binding.gyp": "{}"}), {"build": "npm exec -c 'node-gyp rebuild'"}),
    (
        "node",
        node(WORKSPACES, test="", workspaces=GLOBS),
        {
            "build": "(cd ./lib/core && npm run prepare)\n(cd ./lib/app && npm run build)",
            "test": "npm test --workspace=lib/app",
            "inputs": {"package.json", "lib/core/package.json", "lib/app/package.json"},
        },
    ),
    (
        "node",
        node({**WORKSPACES, "pnpm-workspace.yaml": f"packages: {GLOBS}\n"}, test=""),
        {"test": "pnpm -r --no-bail --filter=./lib/app run test"},
    ),
    (
        "node",
        node({**WORKSPACES, "yarn.lock": ""}, test="", workspaces={"packages": GLOBS}),
        {
            "test": "sh -ec 'status=0; for it in ./lib/app; do "
            """(cd "$it" && yarn test) || status=1; done; exit $status'"""
        },
    ),
    # npm links a folder, so only its manifest is an input. Yarn copies all of it.
    (
        "node",
        node({"own/package.json": "{}"}, dependencies={"own": "file:own", "far": "file:../x"}),
        {"inputs": {"package.json", "own/package.json"}},
    ),
    (
        "node",
        node({"own/package.json": "{}", "yarn.lock": ""}, dependencies={"own": "file:own"}),
        {"inputs": {"package.json", "yarn.lock", "own"}},
    ),
    (
        "go",
        {"go.mod": "module a\n\ngo 1.21 // At least.\n"},
        {"tools": ["go>=1.21"], "setup": None, "test": "go test -count=1 ./..."},
    ),
    (
        "go",
        {
            "go.mod": "go 1.9\ntoolchain go1.22.3\nrequire (\n\tb.io/b v1.0.0 // indirect\n)\n"
            "require c.io/c v2.0.0\nreplace c.io/c => ./c\n",
            "c/go.mod": "module c.io/c\n",
        },
        {
            "tools": ["go>=1.22.3"],
            "packages": ["b.io/b@v1.0.0", "c.io/c@v2.0.0"],
            "inputs": {"go.mod", "c/go.mod"},
        },
    ),
    ("go", {"go.mod": "require b.io/b v1.0.0\n", "vendor/modules.txt": ""}, {"setup": None}),
    (
        "go",
        {"go.work": 'go 1.22\nuse (\n ./a\n "./b"\n)\nuse ../c\n', "a/go.mod": "", "b/go.mod": ""},
        {"tools": ["go>=1.22"], "test": "go test -count=1 ./a/... ./b/..."},
    ),
    (
        "cargo",
        {"Cargo.toml": '[package]\nedition = "2021"\n', "Cargo.lock": "# Made.\nversion = 4\n"},
        {"tools": ["rust>=1.78"], "setup": None, "test": "cargo test --no-fail-fast"},
    ),
    (
        "cargo",
        {
            "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\npackage.rust-version = "1.70"\n',
            "crates/a/Cargo.toml": '[dependencies]\nb = { path = "../../b" }\n',
            "b/Cargo.toml": "[target.'cfg(unix)'.dev-dependencies]\nlibc = \"0.2\"\n",
        },
        {
            "tools": ["rust>=1.70"],
            "test": "cargo test --workspace --no-fail-fast",
            "packages": ["libc@0.2"],
            "inputs": {"Cargo.toml", "crates/a/Cargo.toml", "b/Cargo.toml"},
        },
    ),
    ("cargo", {"Cargo.toml": "", "rust-toolchain": "1.75.0\n"}, {"tools": ["rust=1.75.0"]}),
    (
        "cargo",
        {"Cargo.toml": "", "rust-toolchain.toml": '[toolchain]\nchannel="1.80"\n'},
        {"tools": ["rust=1.80"]},
    ),
    (
        "maven",
        {
            "pom.xml": pom("<name>S&oslash;n</name><modules><module>a</module></modules>"),
            "a/pom.xml": pom(
                "<properties><it>21</it><maven.compiler.release>${it}</maven.compiler.release>"
                "</properties><dependencies><dependency><groupId>g</groupId>"
                "<artifactId>a</artifactId><version>1</version></dependency></dependencies>"
            ),
        },
        {
            "tools": ["openjdk>=21", "maven"],
            "packages": ["g:a:1"],
            "inputs": {"pom.xml", "a/pom.xml"},
        },
    ),
    (
        "maven",
        {"pom.xml": pom("<properties><java.version>1.6</java.version></properties>")},
        {"tools": ["openjdk>=8,<12", "maven"], "test": "mvn -B -o --fail-at-end test"},
    ),
    (
        "cmake",
        {"CMakeLists.txt": "cmake_minimum_required(VERSION 3.1)\nproject(a C)\n# enable_testing()"},
        {"tools": ["cmake>=3.20,<4", "make", "gcc"], "test": None, "setup": None},
    ),
    (
        "cmake",
        {
            "CMakeLists.txt": """
                CMAKE_MINIMUM_REQUIRED(VERSION 3.24...3.30)
                project(a LANGUAGES CXX)
                option(A_BUILD_TESTS "Build the tests (all)" OFF)
                option(A_FUZZ_TESTS "Fuzz" OFF)
                add_subdirectory(tests)
            """,
            "tests/CMakeLists.txt": "include(CTest)\n",
            "build/notes": "",
        },
        {
            "tools": ["cmake>=3.24", "make", "gxx"],
            "build": "cmake -S . -B _build -DA_BUILD_TESTS=ON\n"
            "cmake --build _build --parallel $(nproc)",
            "test": CTEST.format("_build/tests"),
        },
    ),
    (
        "cmake",
        {
            "CMakeLists.txt": "include(Needs)\nenable_testing()\nadd_subdirectory(src)\n",
            "cmake/Needs.cmake": "FetchContent_Declare(\n  it\n  URL https://a.example/it.zip\n)",
            "src/CMakeLists.txt": "",
        },
        {"inputs": {"CMakeLists.txt", "cmake/Needs.cmake"}, "test": CTEST.format("build")},
    ),
    ("make", {"Makefile": "test := 1\ntests = a:b\nall:\n"}, {"tools": ["make"], "test": None}),
    (
        "make",
        {"Makefile": "all: a\na: a.c\n\t$(CC) a.c\nlint \\\n check: # All.\n\t./run\n"},
        {"tools": ["make", "gcc"], "build": "make all", "test": "make -k check"},
    ),
    (
        "make",
        {"GNUmakefile": "all: a\na: test\ninclude more.mk\n", "more.mk": "test:; ./run\n"},
        {"build": None, "test": "make -k test"},
    ),
    # `make test` would pass here without running anything.
    ("make", {"Makefile": "test: a.c\n\tcc $< -o $@\n"}, {"build": "make test", "test": "./test"}),
    ("make", {"Makefile": "test: a.c\n\tcc $< -o $@\n\t./$@\n"}, {"test": "make -k test"}),
]


@pytest.mark.parametrize("name, files, expected", CASES)
def test_the_usual_files_as_users_save_them(outside, name, files, expected):
    found = outside.detect(name, files)
    seen = vars(found) | {
        "test": found.test and shlex.join(found.test),
        "inputs": {it for it in found.setup_inputs if (outside.top / it).exists()},
    }
    assert {key: seen[key] for key in expected} == expected
    texts = {path: textwrap.dedent(text).replace("\n", "\r\n") for path, text in files.items()}
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        saved = {path: text.encode(encoding) for path, text in texts.items()}
        assert outside.detect(name, saved) == found


def test_a_command_that_builds_by_itself_gets_no_build(outside):
    lists = {"CMakeLists.txt": "enable_testing()"}
    assert outside.detect("cmake", lists, ["ctest"]).build
    assert not outside.detect("cmake", lists, ["sh", "-c", "cmake -B b && ctest"]).build
    assert not outside.detect("make", {"Makefile": "all:\ntest:\n"}, ["make", "test"]).build
    assert not outside.detect("node", {"package.json": "{}"}, ["node", "--test"]).tools


@pytest.mark.parametrize(
    "name, files, words",
    [
        ("node", {"package.json": '{\n"a": 1,\n}'}, "package.json is not valid JSON: .* line 3"),
        ("node", {"package.json": "[]"}, "must have keys"),
        ("node", {"package.json": "[" * 100_000}, "package.json is not valid JSON"),
        ("node", {"package.json": b" " * (5 << 20)}, "over 4 MiB"),
        ("node", node({"a/package.json": ""}, workspaces=["a"]), "a/package.json is not valid"),
        ("node", node({"pnpm-workspace.yaml": "packages: [*]"}), "is not valid YAML"),
        ("cargo", {"Cargo.toml": "\n[package"}, "Cargo.toml is not valid TOML"),
        ("maven", {"pom.xml": pom("<a>")}, "pom.xml is not valid XML: .* line 4"),
    ],
    ids=range(8),
)
def test_a_broken_manifest_is_named(outside, name, files, words):
    with pytest.raises(outside.Unusable, match=words):
        outside.detect(name, files)


def test_a_manifest_outside_the_tree_is_not_read(outside, tmp_path):
    (tmp_path / "package.json").write_text(package())
    assert outside.detect("node", {"package.json": tmp_path / "package.json"}) is None
    found = outside.detect("node", node({"a": Path(tmp_path)}, workspaces=["a", str(tmp_path)]))
    assert [it for it in found.setup_inputs if it.endswith("package.json")] == ["package.json"]


def test_any_manifest_is_read_or_refused(outside):
    chance, read = random.Random(16), 0
    pieces = [*'"\\/.*()[]{}<>=:#$\0\n é', "..", "\\u0000", "\\ud800", "9" * 5000]
    for _ in range(300):
        name, files, _ = chance.choice(CASES)
        path = chance.choice(list(files))
        at = chance.randrange(len(files[path]) + 1)
        text = files[path][:at] + chance.choice(pieces) + files[path][at + chance.randrange(3) :]
        try:
            found = outside.detect(name, files | {path: text})
        except outside.Unusable:
            continue
        texts = [found.setup or "", found.build or "", *found.tools, *(found.test or [])]
        assert b"\0" not in "".join(texts).encode(), text
        read += 1
    assert read > 100


@pytest.mark.parametrize(
    "constraint, fits",
    [
        *((it, True) for it in ("", "=20", "20.*", "==20.10.2.0", ">=18,<19|>= 20.9", "~=20.1")),
        *((it, False) for it in ("=2", "==20", "!=20.*", ">20.10.2", "~=20.9.0", "=20.10.2=h1")),
    ],
)
def test_versions_fit_as_in_conda(outside, constraint, fits):
    assert outside.tools.fits("20.10.2", constraint) == fits
