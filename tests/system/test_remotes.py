"""How the scheduler treats a project's remote: its credentials, and the files that it commits."""

import base64
import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import Fleet, descendants, install, is_alive, wait_for
from index_server import make_certificate
from landings import Project, feature, shop_files
from remotes import Remote, git, make_key, set_secret

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root's fleet acts as a path's owner")


@pytest.fixture(scope="module")
def certificate():
    """It lies where the scheduler's user can read it."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        path = make_certificate(Path(folder, "certificate.pem"), "localhost")
        path.chmod(0o644)
        yield path


@pytest.fixture(scope="module")
def own(prepare, tmp_path_factory, certificate):
    """A fleet that trusts the certificate. It is installed in a private folder, as under /root."""
    prefix = tmp_path_factory.mktemp("installed")
    install(prefix)
    options = {"program": prefix / "bin/reflex", "SSL_CERT_FILE": certificate}
    with contextlib.closing(Fleet(prepare("remotes"), **options)) as fleet:
        fleet.command("up", "--slots", 2)
        yield fleet
    shutil.rmtree(prefix)


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def new_remote(stack, tmp_path):
    return lambda transport, files=(), **options: stack.enter_context(
        Remote(tmp_path, transport, shop_files() | dict(files), **options)
    )


@pytest.fixture
def add(own, stack):
    return lambda remote: stack.enter_context(contextlib.closing(Project(own, remote)))


def approved(project, patch):
    """Has a patch accepted, whatever doubts it raises."""
    if wait_for(lambda: project.fleet.one("patch", "show", patch)["verdict"]) != "accepted":
        project.fleet.command("approve", patch)
    return project.judged(patch)["id"]


def landed(project, patch):
    [landing] = project.land(approved(project, project.send(patch)))
    assert landing["commit"] == project.remote.tip()


def trouble_of(project):
    """Waits for a failure. On a busy host, the remote may first be called slow."""
    return wait_for(lambda: (it := project.queue()["trouble"]) and "is slow" not in it and it)


def trouble_of_fetch(project):
    project.send("--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+new\n")
    return trouble_of(project)


def read_all(paths):
    found = b""
    for path in paths:
        with contextlib.suppress(OSError):  # It is a folder, or has gone.
            found += path.read_bytes()
    return found


@pytest.mark.parametrize("transport", ["http", "ssh"])
@pytest.mark.long
def test_credentials_are_in_no_process_file_or_reply(own, new_remote, add, certificate, transport):
    remote = new_remote(transport, certificate=certificate)
    if transport == "ssh":  # This is how a key may be pasted.
        remote.secrets = {k: it.replace("\n", "\r\n")[:-2] for k, it in remote.secrets.items()}
    login = base64.b64encode(f"x-access-token:{remote.token}".encode()).decode()
    key = remote.secrets.get("GIT_SSH_KEY")
    secrets = key.split("\r\n")[2:-2] if key else [remote.token, login]
    project = add(remote)
    [patch] = project.accepted(feature("new"))

    with remote.holding_pushes() as held:
        project.enqueue(patch)
        wait_for(held.exists)
        pids = descendants(own.pid("scheduler"))
        seen = read_all(Path(f"/proc/{pid}/{it}") for pid in pids for it in ("cmdline", "environ"))
        assert b"--force-with-lease" in seen and b"REFLEX_" not in seen
        files = list((own.folder / ".reflex/mirrors").rglob("*"))
        assert any(it.match("mirror-*/git/config") for it in files)
        seen += read_all(files)
    assert project.ended(patch)["state"] == "landed"

    if transport == "http":
        with remote.hook("pre-receive", f"echo 'No: {remote.token} {login}'; exit 1"):
            project.send(feature("other"), "--land")
            assert "No: *** ***" in trouble_of(project)
    seen += read_all((own.folder / ".reflex").glob("*.log"))
    assert not [it for it in secrets if it.encode() in seen]


def test_no_test_is_given_a_credential(own, new_remote, add):
    remote = new_remote("http", {"reflex.yaml": "test: env\nsecrets: [GIT_TOKEN]\n"})
    project = add(remote)
    done = own.command("ci", "--repo", remote.clone, "--project", project.name, status=None)
    assert done.returncode != 0 and "GIT_TOKEN, which is only for fetching" in done.stderr
    assert remote.token not in done.stdout + done.stderr


def test_wrong_credentials_name_their_fix(new_remote, add, tmp_path):
    def with_secrets(transport, **secrets):
        remote = new_remote(transport)
        remote.secrets = {name: it for name, it in (remote.secrets | secrets).items() if it}
        return remote

    stranger, changed = make_key(tmp_path / "key"), new_remote("ssh")
    host = changed.secrets["GIT_KNOWN_HOSTS"].split()[0]
    changed.secrets["GIT_KNOWN_HOSTS"] = f"{host} {stranger}"
    untrusted = make_certificate(tmp_path / "untrusted.pem", "localhost")
    cases = [
        (with_secrets("http", GIT_TOKEN="a-wrong-token"), "not accept the project's GIT_TOKEN"),
        (with_secrets("http", GIT_TOKEN=None), "secret set GIT_TOKEN"),
        (new_remote("http", certificate=untrusted), "SSL_CERT_FILE"),
        (changed, "host key is not the known one"),
        (with_secrets("ssh", GIT_KNOWN_HOSTS=None), "secret set GIT_KNOWN_HOSTS"),
        (with_secrets("ssh", GIT_SSH_KEY=(tmp_path / "key").read_text()), "not accept the key"),
        (with_secrets("ssh", GIT_SSH_KEY=stranger), "a whole private key"),
        (with_secrets("ssh", GIT_SSH_KEY=(tmp_path / "key").read_text()[:99]), "whole private key"),
        (with_secrets("ssh", GIT_SSH_KEY=None), "needs a private key"),
    ]
    projects = [(add(remote), fix) for remote, fix in cases]
    for project, fix in projects:
        assert fix in trouble_of_fetch(project)

    project = projects[0][0]
    set_secret(project.fleet, project.name, "GIT_TOKEN", f"me:{project.remote.token}")
    wait_for(lambda: project.queue()["tip"])
    assert project.remote.logins[-1] == f"me:{project.remote.token}"


def test_a_token_goes_only_to_its_own_url_and_never_in_the_clear(new_remote, add):
    moved, target, plain = new_remote("http"), new_remote("http"), new_remote("http")
    moved.redirects_to = target.url
    assert "set the project's url to the new address" in trouble_of_fetch(add(moved))
    # In octal this is the same listener, under a name that the fleet does not know as loopback.
    plain.url = plain.url.replace("//127.", "//0177.")
    assert "not sent over plain HTTP" in trouble_of_fetch(add(plain))
    assert (target.connections, plain.connections) == (0, 0)


@as_root
@pytest.mark.parametrize("owner", [0, 12345])
@pytest.mark.long
def test_a_private_path_is_used_as_its_owner(own, new_remote, add, owner):
    remote = new_remote("path")
    project = add(remote)
    patch = remote.diff(feature("new"))
    with remote.hook("post-receive", "id -u >ran; env >>ran"):
        subprocess.check_call(["chown", "-R", f"{owner}:{owner}", remote.bare])
        subprocess.check_call(["chmod", "-R", "go=", remote.folder])
        [landing] = project.land(approved(project, project.send(patch)))
    assert (remote.bare / "refs/heads/main").read_text().strip() == landing["commit"]
    assert {it.stat().st_uid for it in remote.bare.rglob("*")} == {owner}
    ran = (remote.bare / "ran").read_text()
    assert ran.startswith(f"{owner}\n") and "REFLEX_" not in ran
    assert Path(f"/proc/{own.pid('scheduler')}/fd").stat().st_uid not in (0, owner)


@as_root
def test_a_path_that_is_unsafe_to_use_as_its_owner_names_the_fix(new_remote, add):
    shared, foreign, grouped, top, inner, copied, missing = (new_remote("path") for _ in range(7))
    (shared.bare / "hooks").chmod(0o777)
    os.chown(foreign.bare / "config", 12345, 0)
    os.chown(grouped.bare, 0, 12345)
    grouped.bare.chmod(0o775)
    top.url, inner.url, missing.url = str(top.clone), f"{inner.clone}/.git", f"{missing.bare}2"
    subprocess.check_call(["chmod", "-R", "u+w", copied.bare])  # A checkout's files are so.
    cases = [
        (shared, "another user can change './hooks'"),
        (foreign, "another user can change './config'"),
        (grouped, "another user can change '.'"),
        (top, "not a bare repository"),
        (inner, "not a bare repository"),
        (copied, "no objects that git has written"),
        (missing, f"no repository at {missing.url}"),
    ]
    for project, words in [(add(remote), words) for remote, words in cases]:
        assert words in trouble_of_fetch(project)


def test_the_hook_of_a_path_dies_with_the_scheduler(own, new_remote, add):
    remote = new_remote("path")
    project, noted = add(remote), remote.bare / "pids"
    [patch] = project.accepted(feature("new"))
    script = "trap '' TERM; echo $$ $PPID >draft; mv draft pids; while :; do sleep 1; done"
    with remote.hook("pre-receive", script):
        project.enqueue(patch)
        wait_for(noted.exists)
    own.kill("scheduler")
    wait_for(lambda: not any(is_alive(int(pid)) for pid in noted.read_text().split()))
    own.sql("UPDATE fleet.lander SET claimed_until = now() WHERE claimed_until > now()")
    assert project.ended(patch)["commit"] == remote.tip()


def test_git_dies_with_its_scheduler(own, new_remote, add):
    remote = new_remote("http")
    project = add(remote)
    with remote.hanging():
        connections = remote.connections
        patch = project.send(feature("new"))
        wait_for(lambda: remote.connections > connections)
        pids = descendants(own.pid("scheduler"))
        assert b"git-remote-http" in read_all(Path(f"/proc/{pid}/cmdline") for pid in pids)
        own.kill("scheduler")
        wait_for(lambda: not any(map(is_alive, pids)))
    own.sql("UPDATE fleet.lander SET claimed_until = now() WHERE claimed_until > now()")
    project.judged(patch)


def test_nothing_of_the_repository_runs(new_remote, add):
    other = new_remote("http")
    remote = new_remote("path", branch="release/1")
    touch = f"touch {remote.bare}/ran"
    remote.check_out()
    (remote.clone / "module").mkdir()
    git(remote.clone, "update-index", "--add", "--cacheinfo", f"160000,{other.tip()},module")
    git(remote.clone, "commit", "-qm", "Add a submodule")
    config = f'[filter "x"]\nclean = {touch}\nsmudge = {touch}\n[diff "x"]\ncommand = {touch}\n'
    files = {
        ".gitmodules": f'[submodule "module"]\npath = module\nurl = {other.url}\n',
        ".gitattributes": "* filter=x diff=x merge=x\n",
        ".gitconfig": config,
        "config": config,
        "hooks/pre-push": f"#!/bin/sh\n{touch}\n",
    }
    git(remote.clone, "push", "-q", remote.bare, "HEAD")
    remote.push(files)
    with remote.bare.joinpath("config").open("a") as file:
        file.write(config)
    project = add(remote)
    landed(project, feature("new"))
    assert remote.modes()["module"] == "160000"
    assert not (remote.bare / "ran").exists() and other.connections == 0

    added = (
        "diff --git a/second b/second\nnew file mode 160000\n--- /dev/null\n+++ b/second\n"
        f"@@ -0,0 +1 @@\n+Subproject commit {other.tip()}\n"
    )
    reasons = {
        "in the place of the submodule": "--- /dev/null\n+++ b/module/new\n@@ -0,0 +1 @@\n+new\n",
        "changes a submodule": remote.diff(feature("a")).decode() + added,
        "names other without the content": remote.diff(feature("b")).decode()
        + "Submodule other contains modified content\n",
    }
    tip = remote.tip()
    for reason, patch in [(reason, project.send(diff)) for reason, diff in reasons.items()]:
        [landing] = project.land(approved(project, patch), status=1)
        assert reason in landing["reason"]
    assert remote.tip() == tip


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
@pytest.mark.long
def test_files_land_as_git_would_commit_them(own, new_remote, add, object_format):
    rules = "*.bat eol=crlf\n*.c ident\n*.ps1 working-tree-encoding=UTF-16LE"
    files = {
        ".gitattributes": rules,
        "run.bat": b"one\r\ntwo\r\n",
        "main.c": "/* $Id$ */\none\n",
        "run.ps1": "one\n".encode("utf-16-le"),
        "dos.txt": b"one\r\ntwo\r\n",
        "notes.md": "one\n",
    }
    remote = new_remote("path", files, branch="trunk", object_format=object_format)
    remote.git("tag", "-a", "-m", "The first", "v1")
    project = add(remote)
    changes = {
        ".gitattributes": f"{rules}\n*.md eol=crlf\n*.mixed text=auto eol=crlf\n",
        "run.bat": b"one\r\nthree\r\n",
        "new.bat": b"new\r\n",
        "main.c": "/* $Id$ */\ntwo\n",
        "run.ps1": "two\n".encode("utf-16-le"),
        "dos.txt": b"one\r\nthree\r\n",
        "a naïve name": bytes(range(256)),
    }
    diff = remote.diff(changes)
    wanted = git(remote.clone, "ls-tree", "-r", "HEAD").decode().splitlines()
    # No checkout would give this file as it is judged, if its line ends were made alike.
    diff += b"diff --git a/z.mixed b/z.mixed\nnew file mode 100644\n--- /dev/null\n+++ b/z.mixed\n"
    landed(project, diff + b"@@ -0,0 +1,2 @@\n+one\r\n+two\n")
    assert remote.git("ls-tree", "-r", "trunk").splitlines()[:-1] == wanted
    assert remote.read("z.mixed") == b"one\r\ntwo\n"
    assert remote.read("run.bat") == b"one\nthree\n"

    # The branch's tree is a checkout of its tip, with its name and its tags.
    script = "git branch --show-current; git describe --abbrev=0; git status -s; wc -c <run.bat"
    done = own.command("ci", "--project", project.name, "--tip", "--", "sh", "-c", script)
    assert "trunk\nv1\n12\n" in done.stdout
