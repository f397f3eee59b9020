"""The .git of a repository's cell, held against what git says of the user's own."""

import io
import os
import subprocess
import tarfile
import time

import httpx
import pytest
from harness import wait_for
from reflex_fleet import Client, _tree
from repositories import write

ASK = """
    git describe; git describe --tags --long --dirty; git rev-parse HEAD; git branch --show-current
    git status --porcelain; git ls-files --stage; git log -1; git rev-list --count HEAD
    echo more >> kept.txt; git diff HEAD; git diff --cached; git show HEAD:sub/same.txt
    git archive HEAD | tar -t; git diff-index --name-only HEAD
"""
FILES = {name: f"{name}\n" for name in ("kept.txt", "edited.txt", "gone.txt", "sub/same.txt")}
FILES |= {"staged.txt": "1\n", ".gitignore": "*.log\n"}


def by_hand(folder, script):
    environment = {"PATH": "/usr/bin", "HOME": "/nonexistent"}
    return subprocess.check_output(["sh", "-c", script], cwd=folder, env=environment, text=True)


def from_client(write_stream):
    write_stream(stream := io.BytesIO())
    stream.seek(0)
    with tarfile.open(fileobj=stream) as tar:
        return {it.name: tar.extractfile(it).read() for it in tar if it.name.startswith(".git/")}


def unpacked(files, folder):
    write(folder, files)
    (folder / ".git/refs").mkdir()
    return folder


@pytest.fixture
def repo(new_repo):
    """It has a tag some commits back, and "hunter2" in all that must stay at home."""
    repo = new_repo({**FILES, "old.txt": "hunter2"})
    repo.commit({"old.txt": None})
    repo.git("tag", "-a", "v1.0", "-m", "One")
    repo.git("checkout", "-qb", "hunter2")
    repo.commit({"hunter2.txt": "hunter2"})
    repo.git("tag", "-a", "hunter2-tag", "-m", "hunter2")
    repo.git("checkout", "-qb", "work", "v1.0")
    repo.commit({"a": ""})
    repo.git("tag", "light")
    repo.commit({"b": ""})
    write(repo.folder, {"kept.txt": "hunter2"})
    repo.git("stash", "-q", "-m", "hunter2")
    repo.git("notes", "add", "-m", "hunter2", "HEAD~")
    repo.git("remote", "add", "origin", "https://me:hunter2@example.invalid/hunter2")
    write(repo.folder, {".git/hooks/pre-commit": "hunter2", ".git/info/exclude": "hunter2"})
    return repo


def test_ci_has_what_git_says_by_hand_and_nothing_else(repo, tmp_path):
    write(repo.folder, {"staged.txt": "2\n", "added.txt": "new\n"})
    repo.git("add", "-A")
    write(repo.folder, {"staged.txt": "3\n", "edited.txt": "new\n", "gone.txt": None})
    write(repo.folder, {"untracked.txt": "", "ignored.log": ""})
    everything = "find .git -type f | xargs cat; git cat-file --batch --batch-all-objects"
    search = f"({everything}) | grep -ac hunter2; git remote; git for-each-ref | cut -f2"
    done = repo.ci("--", "sh", "-c", f"{ASK}\necho ===; {search}")
    sent = from_client(lambda out: _tree.write_working(repo.folder, out))
    sums = repo.ci("--", "sh", "-c", "find .git/objects -name '*.pack'; cksum .git/index").stdout

    said, found = done.stdout.split("===\n")
    assert (said, done.stderr) == (by_hand(repo.folder, ASK), "")
    assert said.startswith("v1.0-2-g") and "light-1-g" in said
    assert found.split() == ["0", "refs/heads/work", "refs/tags/light", "refs/tags/v1.0"]
    # The Python client sends the same packs, which are named by their content, and the same index.
    again = by_hand(unpacked(sent, tmp_path), "find .git -name '*.pack'; cksum .git/index")
    assert sorted(again.split()) == sorted(sums.split())
    assert by_hand(tmp_path, "git for-each-ref | cut -f2").split() == found.split()[1:]


def test_a_patch_is_an_uncommitted_change_to_its_base(repo, tmp_path):
    test = """
        import subprocess
        def test_git():
            asked = "git describe; git rev-parse HEAD; git status -s -uno; git diff --shortstat"
            said = subprocess.check_output(asked, shell=True, text=True).splitlines()
            is_patched = open("edited.txt").read() == "new\\n"
            change = [" M edited.txt", " 1 file changed, 1 insertion(+), 1 deletion(-)"]
            assert said[0] == f"v1.0-3-g{said[1][:7]}" and said[2:] == change * is_patched
    """
    repo.commit({"test_git.py": test})
    patch = repo.diff({"edited.txt": "new\n"})
    first = repo.submit(patch, "accepted")
    assert (first["before"]["passed"], first["after"]["passed"]) == (1, 1)
    sent = from_client(lambda out: _tree.write(repo.folder, None, out))
    asked = "git describe; git ls-files --stage"
    assert by_hand(unpacked(sent, tmp_path), asked) == by_hand(repo.folder, asked)

    # Another commit of the same tree may test differently, so the base's result is not reused.
    repo.git("commit", "-q", "--allow-empty", "-m", "Nothing")
    second = repo.fleet.one(*repo.arguments(patch))
    assert second["before"]["tree"] == first["before"]["tree"] and second["before"]["passed"] == 0


def test_a_conflict_and_a_file_that_is_older_than_its_attributes(new_repo):
    repo = new_repo({"dos.txt": b"a\r\n", "a": "0\n"})
    repo.commit({".gitattributes": "* text=auto\n*.bat eol=crlf\n", "run.bat": b"b\r\n"})
    asked = "git describe --always --dirty; git status -s; git diff"
    assert repo.ci("--", "sh", "-c", asked).stdout == by_hand(repo.folder, asked)
    repo.commit({"a": "theirs\n"})
    repo.git("checkout", "-q", "HEAD~")
    repo.commit({"a": "ours\n"})
    with pytest.raises(subprocess.CalledProcessError):
        repo.git("merge", "-")
    assert repo.ci("--", "sh", "-c", asked).stdout == by_hand(repo.folder, asked)


def test_a_long_history_is_cut_behind_its_tag(new_repo, tmp_path):
    def commit(branch, number, *parents):
        head = f"commit refs/heads/{branch}\nmark :{number}\ncommitter A <a@b> {number} +0000\n"
        links = "".join(f"{word} :{it}\n" for word, it in zip(("from", "merge"), parents))
        return f"{head}data 0\n{links}M 644 inline a\ndata 0\n"

    # A branch that forked before the tag is merged after it, over a thousand commits later.
    commits = [commit("long", number) for number in range(1, 1300)]
    commits += [commit("side", 1300, 100), commit("long", 1301, 1299, 1300)]
    commits += ["tag v1\nfrom :200\ntagger A <a@b> 200 +0000\ndata 0\n"]
    repo = new_repo({"a": ""})
    script = "".join(commits).encode()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo.folder, input=script, check=True)
    repo.git("checkout", "-q", "long")
    asked = "git describe; git rev-parse --is-shallow-repository; git log --oneline | wc -l"
    said = repo.ci("--", "sh", "-c", asked).stdout
    described, is_shallow, count = said.split()
    assert described == by_hand(repo.folder, "git describe").strip()
    assert is_shallow == "true" and int(count) < 1250
    sent = from_client(lambda out: _tree.write_working(repo.folder, out))
    assert by_hand(unpacked(sent, tmp_path), asked) == said


def test_a_streams_own_hooks_and_settings_are_dropped(fleet, repo):
    repo.git("config", "core.fsmonitor", "echo hunter2")
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as tar:
        tar.add(repo.folder, ".")
    asked = "git status -s && git describe && ! grep -r hunter2 .git/config .git/hooks .git/info"
    url, token = fleet.one("status")["http_url"], fleet.add_token("raw", "operator")["REFLEX_TOKEN"]
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/x-tar"}
    sent = httpx.post(f"{url}/v1/trees", content=stream.getvalue(), headers=headers, timeout=60)
    with Client(url, token) as client:
        assert client.ci(asked, tree=sent.json()["tree"]).status == 0


def test_a_large_tree_is_read_again_only_where_it_has_changed(fleet, new_fleet, new_repo, tmp_path):
    files = {f"d{number % 9}/f{number}": f"{number}\n" for number in range(1200)}
    repo = new_repo(files)
    asked = ("--", "sh", "-c", "cat */* | cksum; git status -s")

    def check(on):
        env = {"XDG_CACHE_HOME": str(tmp_path)}
        done = on.command("ci", "--repo", repo.folder, *asked, env=env)
        assert done.stdout == by_hand(repo.folder, asked[-1])

    written = (repo.folder / "d0/f0").stat()
    wait_for(lambda: time.time() > written.st_ctime + 0.2)
    check(fleet)
    [cache] = tmp_path.glob("reflex/*/*")
    assert cache.stat().st_size > 500
    # This change keeps the file's size and its time.
    (repo.folder / "d0/f0").write_text("x\n")
    os.utime(repo.folder / "d0/f0", ns=(written.st_atime_ns, written.st_mtime_ns))
    write(repo.folder, {"d4/f400": None, "d5/new": "new\n"})
    check(fleet)
    check(new_fleet(slots=1))  # It has none of the chunks that the cache names.
