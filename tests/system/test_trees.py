"""What the command and the Python client send of a git repository, held against git's checkout."""

import hashlib
import io
import json
import os
import subprocess
import tarfile
from pathlib import Path

import pytest
from reflex_fleet import _tree
from repositories import write

LINES = "".join(f"line {number}\n" for number in range(20))
FILES = {"a.txt": LINES, "pkg/b.txt": "b\n", "far/c.txt": "c\n", "image": bytes(range(256)) * 8}
RULES = """
    *.eml text eol=crlf
    *.c ident
    *.rc working-tree-encoding=UTF-16LE
    *.txt text=auto filter=shout diff=shout export-subst
    far export-ignore
"""
CONVERTED = {
    ".gitattributes": RULES,
    "pkg/one.eml": b"To: a\r\n\r\nhi\r\n",
    "two.eml": b"To: b\r\n",
    "id.c": "$Id$\nint a;\n",
    "menu.rc": "é\r\nb\r\n".encode("utf-16-le"),
    "version.txt": "$Format:%H$\n",
}
ALLOW_FILES = ("-c", "protocol.file.allow=always")


def git(folder, *arguments):
    person = ("-c", "user.name=A", "-c", "user.email=a@example.org")
    command = ["git", "-C", folder, *person, *ALLOW_FILES, *arguments]
    return subprocess.check_output(command, env={"PATH": os.environ["PATH"]})


def hash_of(entries):
    whole = hashlib.sha256()
    for path, kind, content in sorted((os.fsencode(path), *rest) for path, *rest in entries):
        whole.update(b"%s %s %s\0" % (kind, hashlib.sha256(content).hexdigest().encode(), path))
    return whole.hexdigest()


def kind_of(mode):
    return b"program" if mode & 0o100 else b"file"


def hash_on_disk(folder):
    paths = [it for it in folder.rglob("*") if ".git" not in it.relative_to(folder).parts]
    return hash_of(
        (it.relative_to(folder), b"link", os.fsencode(os.readlink(it)))
        if it.is_symlink()
        else (it.relative_to(folder), kind_of(it.stat().st_mode), it.read_bytes())
        for it in paths
        if it.is_symlink() or it.is_file()
    )


def hash_from_client(folder, base=None):
    stream = io.BytesIO()
    _tree.write(folder, base, stream)
    stream.seek(0)
    with tarfile.open(fileobj=stream) as tar:
        return hash_of(
            (it.name, b"link", os.fsencode(it.linkname))
            if it.issym()
            else (it.name, kind_of(it.mode), tar.extractfile(it).read())
            for it in tar
            if not it.name.startswith(".git/")
        )


@pytest.fixture
def cloned(tmp_path_factory):
    def clone(folder, *options):
        copy = tmp_path_factory.mktemp("clone")
        git(copy, "clone", "-q", "--recurse-submodules", *options, f"file://{folder}", ".")
        return copy

    return clone


@pytest.fixture
def repo(new_repo):
    return new_repo(FILES, test_command="true")


def files_in_ci(repo):
    command = "find . -path ./.git -prune -o ! -type d -printf '%P\\n'"
    return sorted(repo.ci("--", "sh", "-c", command).stdout.splitlines())


def submit_head(repo, folder, base, head, **keywords):
    options = ("--bot", repo.bot, "--repo", folder, "--base", base, "--head", head)
    judged = repo.fleet.one("patch", "submit", *options, **keywords)
    assert judged["verdict"] != "invalid", judged
    return judged["before"]["tree"], judged["after"]["tree"]


def test_ci_sends_what_git_lists(repo, new_repo):
    inner = new_repo({"kept.log": "x", ".gitignore": "*.tmp\n"})
    git(repo.folder, "submodule", "-q", "add", inner.folder, "lib")
    repo.commit({".gitignore": "*.log\nbuild/\n", "pkg/.gitignore": "!*.log\n", ".tox/kept": ""})
    (repo.folder / "far").rename(repo.folder / "build")
    git(repo.folder, "init", "-q", "other")
    sent = {"pkg/new.log": "", "lib/new.log": "", "other/x.log": "", "far": Path("build")}
    write(repo.folder, {**sent, "logs/a.log": "", "lib/a.tmp": "", ".tox/token": ""})
    (repo.folder / "empty/too").mkdir(parents=True)
    tracked = ["a.txt", "pkg/b.txt", "image", ".gitignore", ".gitmodules", "pkg/.gitignore"]
    tracked += [".tox/kept", "lib/kept.log", "lib/.gitignore"]
    assert files_in_ci(repo) == sorted([*tracked, *sent])
    repo.ci("--", "sh", "-c", "test -d empty/too -a -d logs -a ! -e build -a ! -e lib/.git")


def test_make_sees_what_is_stale_and_what_is_not(repo):
    repo.commit({"Makefile": "%.out: %.in\n\t@echo $@\n"})
    times = {"edited.out": 5, "edited.in": 6, "same.in": 6, "same.out": 6}
    times |= {"built.in": 1, "built.out": 4 * 10**18}
    write(repo.folder, dict.fromkeys(times, ""))
    repo.commit({"built.out": None})
    write(repo.folder, {"built.out": ""})
    for name, time_ns in times.items():
        os.utime(repo.folder / name, ns=(time_ns, time_ns))
    done = repo.ci("--", "make", "-s", "edited.out", "same.out", "built.out")
    assert (done.stdout, done.stderr) == ("edited.out\n", "")


def test_a_fresh_clone_shares_its_chunks_with_the_one_before(fleet, new_repo, cloned):
    repo = new_repo({f"f{number}": os.urandom(100_000) for number in range(40)})
    repo.ci("true")
    stored = "SELECT coalesce(sum(length(data)), 0) FROM fleet.chunk"
    before = fleet.value(stored)
    fleet.command("ci", "--repo", cloned(repo.folder), "true")
    assert fleet.value(stored) - before < 2_000_000


@pytest.mark.parametrize("kind", ["split", "sparse", "sha256", "blob:none", "tree:0", "worktree"])
@pytest.mark.long
def test_each_kind_of_repository_works_and_is_only_read(fleet, repo, cloned, tmp_path, kind):
    origin = repo.folder
    if kind == "sha256":
        git(origin := tmp_path, "init", "-q", "--object-format=sha256")
        write(origin, FILES)
        git(origin, "add", "-A")
        git(origin, "commit", "-qm", "First")
    before = hash_on_disk(origin)
    write(origin, {"far/c.txt": "new\n", "image": None, "moved": FILES["image"] + b"\0"})
    git(origin, "add", "-A")
    git(origin, "commit", "-qm", "Second")
    git(origin, "config", "uploadpack.allowFilter", "true")
    folder = cloned(origin, *([f"--filter={kind}", "--sparse"] if ":" in kind else []))
    if kind == "split":
        git(folder, "update-index", "--split-index")
    elif kind == "sparse":
        git(folder, "sparse-checkout", "set", "--sparse-index", "pkg")
    elif kind == "worktree":
        git(folder, "worktree", "add", "-q", "--detach", tmp_path)

    def contents():
        return {it: it.read_bytes() for it in (folder / ".git").rglob("*") if it.is_file()}

    untouched, used = contents(), tmp_path if kind == "worktree" else folder
    assert submit_head(repo, used, "HEAD~", "HEAD") == (before, hash_on_disk(origin))
    assert hash_from_client(used, "HEAD~") == before
    commit = git(used, "rev-parse", "HEAD").decode().strip()
    is_clean = f'test "$(git rev-parse HEAD; git status --porcelain 2>&1)" = {commit}'
    ended = json.loads(fleet.command("ci", "--repo", used, "--json", "sh", "-c", is_clean).stdout)
    assert ended["tree"] == hash_on_disk(used)
    assert contents() == untouched


def test_a_base_is_its_checkout_whatever_the_user_has_configured(
    fleet, repo, new_repo, cloned, tmp_path, monkeypatch
):
    git(repo.folder, "submodule", "-q", "add", new_repo({"lf.eml": "a\n"}).folder, "pkg/lib")
    repo.commit({**CONVERTED, "é" * 70: Path("é" * 80)})
    before = cloned(repo.folder)
    repo.commit({"pkg/one.eml": b"To: a\r\n\r\nho\r\n", "é.txt": "x\n"})
    after = cloned(repo.folder)
    settings = f"""
        [core]
        autocrlf = true
        eol = crlf
        quotepath = false
        attributesFile = {tmp_path}/attributes
        fsmonitor = touch {tmp_path}/ran
        [color]
        ui = always
        [diff]
        noprefix = true
        external = false
        [diff "shout"]
        textconv = tr a-z A-Z <
        [filter "shout"]
        smudge = tr a-z A-Z
        [tar]
        umask = 0777
    """
    write(tmp_path, {".gitconfig": settings, "attributes": "* eol=crlf", "tmp/.keep": ""})
    write(repo.folder, {".git/info/attributes": "* eol=crlf", ".gitattributes": "uncommitted"})
    repo.git("config", "include.path", tmp_path / ".gitconfig")
    env = {"HOME": str(tmp_path), "GIT_DIR": f"{after}/.git", "TMPDIR": f"{tmp_path}/tmp"}
    env["GIT_DIFF_OPTS"] = "-u0"
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    for inside in ("", "pkg"):
        hashes = hash_on_disk(before / inside), hash_on_disk(after / inside)
        assert submit_head(repo, repo.folder / inside, "HEAD~", "HEAD", env=env) == hashes
        assert hash_from_client(repo.folder / inside, "HEAD~") == hashes[0]
    assert not (tmp_path / "ran").exists() and os.listdir(tmp_path / "tmp") == [".keep"]


def test_a_patched_tree_is_the_checkout_of_its_commit(repo, cloned):
    repo.commit({"mixed.txt": LINES.encode() + b"dos\r\n"})
    repo.commit(CONVERTED)
    edits = {"id.c": "$Id$\nint b;\n", "menu.rc": "é\r\nc\r\n".encode("utf-16-le")}
    edits |= {"new.eml": b"x\r\n", "two.eml": None, "two.md": b"To: b\n"}
    edits |= {"mixed.txt": b"first\n" + LINES.encode() + b"dos\r\n"}
    new_rules = {".gitattributes": "* text eol=crlf\nimage -text\n*.rc -text\nnew.eml -text\n"}
    for changes in (edits, {**new_rules, "new.eml": b"y\r\n"}, {".gitattributes": None}):
        before = hash_on_disk(cloned(repo.folder))
        repo.commit(changes)
        after = hash_on_disk(cloned(repo.folder))
        assert submit_head(repo, repo.folder, "HEAD~", "HEAD") == (before, after), changes


def test_a_repository_with_no_commit_yet(fleet, repo, tmp_path):
    git(tmp_path, "init", "-q")
    write(tmp_path, {**FILES, ".gitignore": "secret\n"})
    meant = hash_on_disk(tmp_path)
    write(tmp_path, {"secret": "", "venv/pyvenv.cfg": "", "venv/lib/x": ""})
    assert fleet.one("bot", "pin", repo.bot, "--repo", tmp_path)["base"] == meant
    assert hash_from_client(tmp_path) == meant


def test_a_range_is_not_a_base(fleet, repo):
    repo.commit({"a.txt": "new\n"})
    pin = ("bot", "pin", repo.bot, "--repo", repo.folder, "--base", "HEAD~..HEAD")
    assert "cannot find the revision" in fleet.command(*pin, status=2).stderr
    with pytest.raises(ValueError, match="cannot find the revision"):
        hash_from_client(repo.folder, "HEAD~..HEAD")


def test_head_is_the_change_since_the_merge_base(fleet, repo, cloned):
    def refusal(folder, base, head):
        options = ("--bot", repo.bot, "--repo", folder, "--base", base, "--head", head)
        return fleet.command("patch", "submit", *options, status=2).stderr

    repo.git("branch", "-M", "main")
    for branch, line in (("clash", "line 5\n"), ("work", "line 3\n")):
        repo.git("checkout", "-qb", branch, "main")
        repo.commit({"a.txt": LINES.replace(line, f"{branch}\n")})
    repo.git("checkout", "-q", "main")
    repo.commit({"a.txt": LINES.replace("line 5\n", "main\n"), "later": "x\n"})
    base = hash_on_disk(repo.folder)
    hashes = submit_head(repo, repo.folder, "main", "work")

    assert "conflicts with main; merge or rebase it first: a.txt" in refusal(
        repo.folder, "main", "clash"
    )
    repo.git("config", "uploadpack.allowFilter", "true")
    partial = cloned(repo.folder, "--filter=blob:none")
    assert submit_head(repo, partial, "main", "origin/work") == hashes
    shallow = cloned(repo.folder, "--depth=1", "--no-single-branch")
    said = refusal(shallow, "main", "origin/work")
    assert "no merge base" in said and "--unshallow" in said
    repo.git("merge", "-q", "work")
    assert hashes == (base, hash_on_disk(repo.folder))
    assert "no change" in refusal(repo.folder, "main", "work")
    assert submit_head(repo, repo.folder, "main~", "main^{tree}") == hashes
