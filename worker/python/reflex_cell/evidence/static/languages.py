"""Parses the other languages, each by its own parser where the tests' environment has it.

Nothing is built here. The tests' own job builds the tree, and a build that fails fails the tests.
But a build leaves files out, so a parser that is quick is run all the same.
"""

import os
import re
from dataclasses import dataclass

from reflex_cell.evidence import Side
from reflex_cell.evidence.static import Error, Unchecked
from reflex_cell.evidence.static.inspection import Inspection, as_file
from reflex_cell.evidence.subject import File


@dataclass(frozen=True)
class Language:
    name: str
    suffixes: str
    # Each dialect has a command, and a file parses if any of them accepts it. A word FILE.SUFFIX
    # stands for a copy of the file, and FOLDER for its folder. The file is also the input.
    commands: tuple[tuple[str, ...], ...] = ()
    # What a syntax error looks like in the output. Any other failure proves nothing.
    error: str = ""
    built_by: str = "(?!)"  # A test command or a build that matches this compiles the language.
    is_slow: bool = False  # Such a parser is not run beside a build.
    extension: bytes = b"(?!)"  # A file that matches may be in a dialect that needs other tools.


def _words(*commands: str) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(it.split()) for it in commands)


_TYPESCRIPT = """
const [file, folder] = process.argv.slice(1);
const ts = require(require.resolve("typescript", {paths: [folder]}));
const text = require("fs").readFileSync(file, "utf8");
const source = ts.createSourceFile(file, text, ts.ScriptTarget.Latest);
for (const it of source.parseDiagnostics.slice(0, 1)) {
  const line = source.getLineAndCharacterOfPosition(it.start).line + 1;
  console.error(`${file}:${line}: ${ts.flattenDiagnosticMessageText(it.messageText, " ")}`);
  process.exitCode = 1;
}
"""
# These are the signs of Flow, of QML and of templates.
_NOT_PLAIN = rb"(?m)@flow|^[ \t]*((import|export) type |[.#](pragma|import|include))|\{%|<%|\A---"
_JSX = re.compile(rb"(?m)(^|[(=>?:,&|]|return)[ \t]*<[A-Za-z>]")
_AT_LINE = r"^FILE:(?P<line>\d+):(\d+:)? (?P<text>.*)"
# With the build's flags unknown, only a first error that no missing declaration explains counts.
_GCC_ERROR = (
    r"\A(?:(?!.*error).*\n)*FILE:(?P<line>\d+):\d+: error: (?P<text>missing terminating.*|version "
    r"control conflict.*|unterminated.*|expected (?!.*(attribute|specifier|class-name)).*)"
)
_GCC = "-fsyntax-only -w -fdiagnostics-plain-output -iquote FOLDER -I FOLDER -I . -I include -I src"
_MAKES = r"\b(c?make|ctest|ninja|meson|bazel|gcc|g\+\+|cc|clang)\b"
_LANGUAGES = (
    Language(
        "JavaScript",
        ".js .mjs .cjs",
        _words("node --check FILE.cjs", "node --check FILE.mjs"),
        r"^FILE:(?P<line>\d+)$(?s:.*?)^SyntaxError: (?P<text>.*)",
        extension=_NOT_PLAIN + rb"|^[ \t]*(@\w|(await )?using \w)",
    ),
    Language(
        "TypeScript",
        ".ts .mts .cts",
        (("node", "-e", _TYPESCRIPT, "FILE.ts", "FOLDER"),),
        _AT_LINE,
        built_by=r"\btsc\b",
        is_slow=True,
        extension=rb"\A\s*<[?!]",  # Qt's translations have this suffix too.
    ),
    Language("TSX", ".tsx", (("node", "-e", _TYPESCRIPT, "FILE.tsx", "FOLDER"),), _AT_LINE),
    Language(
        "JSX",
        ".jsx",
        (("node", "-e", _TYPESCRIPT, "FILE.tsx", "FOLDER"),),
        _AT_LINE,
        extension=_NOT_PLAIN,
    ),
    Language(
        "Go",
        ".go",
        _words("gofmt -l FILE.go"),
        _AT_LINE,
        built_by=r"\bgo (test|build|vet)\b",
        extension=rb"(go:|\+)build ignore",
    ),
    Language(
        "Rust",
        ".rs",
        _words(*(f"rustfmt --color never --edition {it}" for it in (2021, 2015, 2024))),
        r"^error(\[E\d+\])?: (?P<text>.*)\n *--> <stdin>:(?P<line>\d+)",
        built_by=r"\bcargo\b",
    ),
    Language("C", ".c", _words(f"gcc {_GCC} FILE.c"), _GCC_ERROR, _MAKES),
    Language(
        "C++",
        ".cc .cpp .cxx .h .hh .hpp",
        _words(f"g++ -std=gnu++20 {_GCC} FILE.cc", f"g++ {_GCC} FILE.cc", f"gcc {_GCC} FILE.c"),
        _GCC_ERROR,
        _MAKES,
        is_slow=True,
        extension=rb"@interface|@protocol|__declspec|__global__",
    ),
    Language(
        "Java",
        ".java",
        _words(
            "javac -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -encoding ISO-8859-1 -proc:none "
            "-XDshould-stop.ifError=PARSE -XDshould-stop.ifNoError=PARSE FILE.java"
        ),
        r"\AFILE:(?P<line>\d+): error: (?P<text>(?!.*(preview|-source|illegal character)).*)",
        built_by=r"\b(mvnw?|gradlew?|ant|javac)\b",
        is_slow=True,
    ),
    Language(
        "shell",
        ".sh .bash",
        _words("bash -O extglob -n FILE.sh"),
        r"^FILE: line (?P<line>\d+): (?P<text>(?!warning).*)",
        extension=rb"(?m)\A#!(?!.*\b(ba|da)?sh\b)|^\s*exec .*\$0|^__\w+__$|\{%|<%",
    ),
    Language("Ruby", ".rb", _words("ruby -W0 -c FILE.rb"), r"FILE:(?P<line>\d+): (?P<text>.*)"),
    Language(
        "PHP",
        ".php",
        _words("php -n -l FILE.php"),
        r"Parse error: +(?P<text>.*) in FILE on line (?P<line>\d+)",
    ),
    Language("Kotlin or Scala", ".kt .scala", built_by=r"\b(mvnw?|gradlew?|sbt)\b"),
    Language("its language", ".cs .swift .m .dart .lua .pl .pm .pyx .vue .svelte .ex .hs .zig .jl"),
)
_BY_SUFFIX = {suffix: it for it in _LANGUAGES for suffix in it.suffixes.split()}


def language_of(file: File) -> Language | None:
    suffix = os.path.splitext(file.path)[1]
    is_shell = not suffix and re.match(rb"#!.*\b(ba|da)?sh\b", file.new or b"")
    return _BY_SUFFIX.get(".sh" if is_shell else suffix)


def _run(
    inspection: Inspection, language: Language, command: tuple[str, ...], source: bytes, path: str
) -> Error | None:
    suffix = next((it.removeprefix("FILE") for it in command if it.startswith("FILE.")), "")
    with as_file(source, suffix) as copy:
        places = {f"FILE{suffix}": copy, "FOLDER": str((inspection.tree.top / path).parent)}
        answer = inspection.ask("new", "run", [places.get(it, it) for it in command], copy)
    if answer.get("status") == 0:
        return None
    output = str(answer.get("output", "")).replace(copy, "FILE")
    if said := re.search(language.error, output, re.MULTILINE):
        return Error(int(said["line"]), said["text"].strip()[:200])
    if "FileNotFoundError" in answer.get("unknown", "") or "MODULE_NOT_FOUND" in output:
        raise Unchecked(f"the tests' environment has no parser for {language.name}")
    raise Unchecked(f"{command[0]} could not tell: {answer.get('unknown') or 'it needs the build'}")


def _is_certain_in_c(file: File, error: Error) -> bool:
    """A macro that the build defines looks like a syntax error, and so may a header on its own."""
    near = b" ".join((file.new or b"").split(b"\n")[max(error.line - 2, 0) : error.line])
    macros = set(re.findall(rb"\b_*[A-Z][A-Z\d_]{2,}\b", near)) - {b"NULL"}
    is_new_header = file.old is None and ".h" in os.path.splitext(file.path)[1]
    return not is_new_header and all(it in (file.old or b"") for it in macros)


def _parse(inspection: Inspection, language: Language, side: Side, file: File) -> Error | None:
    if not language.commands:
        raise Unchecked(f"there is no parser for {language.name}")
    source = (getattr(file, side) or b"").removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    errors = []
    commands = language.commands
    if language.name == "JavaScript" and re.search(rb"(?m)^(import|export)\b", source):
        commands = commands[::-1]
    for command in commands:
        try:
            if not (error := _run(inspection, language, command, source, file.path)):
                return None
            errors.append(error)
        except Unchecked:
            if not errors or not inspection.budget.left:
                raise
    if language.name == "JavaScript" and _JSX.search(source):
        return _parse(inspection, _BY_SUFFIX[".jsx"], side, file)
    # The dialect that got furthest is the one that the file is in.
    error = max(errors, key=lambda it: it.line)
    is_doubtful = language.error == _GCC_ERROR and not _is_certain_in_c(file, error)
    if is_doubtful or re.search(language.extension, source):
        raise Unchecked(f"it does not parse as plain {language.name}, but may be in a dialect")
    return error


def parse(inspection: Inspection, side: Side, file: File) -> Error | None:
    language, terms = language_of(file), inspection.terms
    if not language or not (getattr(file, side) or b"").strip():
        return None
    is_built = re.search(language.built_by, f"{' '.join(terms.command)}\n{terms.build or ''}")
    try:
        if not (is_built and language.is_slow):
            return _parse(inspection, language, side, file)
    except Unchecked:
        if not is_built or side == "old":
            raise
    inspection.left_to_build.append(file.path)
    return None
