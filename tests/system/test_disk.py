"""What a worker keeps on its disk: trees, layers and build caches, and the limits on them."""

import contextlib
import inspect
import json
import os
import random
import shutil
import socket
import subprocess
import uuid
from pathlib import Path

import pytest
from harness import BUILD, MIB, Fleet, make_wheel, needs_root, wait_for
from repositories import CALCULATOR, HARMLESS, write
from test_trees import hash_on_disk

LIMITS = {"REFLEX_SUITE_MEMORY_MB": 96, "REFLEX_JOB_DISK_MB": 200, "REFLEX_LAYERS_MB": 40}
# Folders that are locked or deeper than any path can be long, and links that lead out of the cell.
LITTER = """
    import os, sys
    for top in (os.getcwd(), os.path.expanduser("~"), "/tmp"):
        os.makedirs(f"{top}/litter", exist_ok=True)
        os.chdir(f"{top}/litter")
        name = os.urandom(4).hex()
        os.symlink(sys.argv[1], f"link_{name}")
        os.mkfifo(f"pipe_{name}")
        os.makedirs(f"locked_{name}/inner")
        os.chmod(f"locked_{name}", 0)
        for _ in range(200):
            os.mkdir(name * 3)
            os.chdir(name * 3)
"""


@pytest.fixture(scope="module")
def dead_index():
    """A port of ours that refuses connections."""
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"localhost:{unheard.getsockname()[1]}"


@pytest.fixture(scope="module")
def small(prepare, dead_index):
    fleet = Fleet(prepare("disk"), REFLEX_SETUP_HOSTS=dead_index, **LIMITS)
    with contextlib.closing(fleet):
        fleet.command("up", "--slots", 2)
        yield fleet


def ci(repo, script, *options, status=0, **keywords):
    """Runs a line of shell. Returns the run, with what the job and its set-up `printed`."""
    done = repo.ci("--json", *options, "--", "sh", "-ec", script, status=status, **keywords)
    return json.loads(done.stdout) | {"printed": done.stderr}


def with_setup(script, more=""):
    """The random word keeps the layer from being that of another test."""
    return {"reflex.yaml": f"setup: {script}; true {uuid.uuid4().hex}\n{more}"}


def folders(fleet, area):
    return list(fleet.folder.glob(f".reflex/work/worker-1/{area}/*"))


def is_finished_draft(folder):
    return (folder / "runtime").exists() and not (folder / "record").exists()


def await_tidy(fleet):
    wait_for(lambda: not folders(fleet, "jobs") and not folders(fleet, "trash"))


def listing(folder):
    """The folders, and then the files from the oldest on."""
    found = [it for it in folder.rglob("*") if ".git" not in it.relative_to(folder).parts]
    files = sorted(
        (it.lstat().st_mtime_ns, str(it.relative_to(folder)))
        for it in found
        if it.is_symlink() or not it.is_dir()
    )
    names = {str(it.relative_to(folder)) for it in found}
    return [sorted(names - {name for _, name in files}), [name for _, name in files]]


@pytest.mark.long
def test_a_tree_that_is_made_from_another_is_the_tree_that_was_sent(small, new_repo):
    chance = random.Random(16)
    files = {f"part_{n // 40}/file_{n}": chance.randbytes(5000) for n in range(800)}
    files |= {"gone/deep/a": "a", "to_file/a": "a", "to_folder": "a", "to_link": "a"}
    source = f"import json\nfrom pathlib import Path\n{inspect.getsource(listing)}"
    files["look.py"] = source + "print(json.dumps(listing(Path.cwd())))"
    repo = new_repo(files, on=small)
    top = repo.folder

    def reshape():
        shutil.rmtree(top / "gone"), shutil.rmtree(top / "to_file")
        write(top, {"to_folder": None, "to_link": None})
        write(top, {"to_file": "b", "to_folder/b": "b", "to_link": Path("part_0")})
        write(top, {f"new/{'é' * 80}": "long", "part_3/file_130": None})
        (top / "empty").mkdir()
        (top / "part_3/file_131").chmod(0o755)

    changes = [
        lambda: None,
        lambda: write(top, {"part_7/file_300": chance.randbytes(5000)}),
        reshape,
        lambda: os.utime(top / "part_0/file_0"),
    ]
    for change in changes:
        change()
        before = set(folders(small, "kept"))
        run = ci(repo, "python3 look.py; cat part_7/file_300 to_link/file_1 2>&- | cksum; rm -r *")
        seen, checksum = run["printed"].splitlines()
        assert json.loads(seen) == listing(top)
        by_hand = "cat part_7/file_300 to_link/file_1 2>&- | cksum"
        assert checksum == subprocess.getoutput(f"cd {top}; {by_hand}")
        assert run["tree"] == hash_on_disk(top)
        [made] = set(folders(small, "kept")) - before
        unpacked = len(list(made.glob("files/repo/part_*/*")))
        assert unpacked == 800 if change is changes[0] else unpacked < 10

    # Nothing of the earlier tree shows, and a job cannot write to what lies beneath its overlay.
    probe = "ls -A /sandbox/index /reflex/tree/index; ! touch /reflex/tree/repo/a /reflex/written/a"
    printed = ci(repo, probe)["printed"]
    assert "stream" not in printed and printed.count("Read-only file system") == 2


@pytest.mark.long
def test_nothing_that_an_earlier_tree_built_stands_in_for_this_one(small, new_repo):
    files = with_setup("make -s in_layer; python3 -m compileall -q .", "caches: [out]\n")
    files["Makefile"] = b"in_layer: a; cp a $@\nout/%: %; mkdir -p out; cp $< $@; echo built $@\n"
    repo = new_repo(files | {"a": "1", "b": "1", "c": "1", "m.py": "n=1", "p/q.py": ""}, on=small)
    look = "make -s in_layer out/b; cat in_layer out/b; python3 -c 'import m; print(m.n)'; ls -d p"
    assert ci(repo, f"{look}; make -s out/c")["printed"].endswith("111\np\nbuilt out/c\n")
    assert ci(repo, look)["printed"] == "111\np\n"

    write(repo.folder, {"a": "2", "b": "2", "c": "2", "m.py": "n=2"})
    shutil.rmtree(repo.folder / "p")
    changed = ci(repo, f"{look} 2>&- || true")
    assert changed["setup"]["cached"] and changed["printed"] == "built out/b\n222\n"
    # That run saved the cache, with an out/c that it never brought up to date.
    assert ci(repo, "make -s out/c; cat out/c")["printed"].startswith("built out/c\n2")

    counting = with_setup("make -s") | {"Makefile": "n: $(wildcard */*.in); echo $^ | wc -w >n\n"}
    repo = new_repo(counting | {"old/a.in": ""}, on=small)
    assert ci(repo, "make -s; cat n")["printed"].endswith("\n1\n")
    write(repo.folder, {f"new/{n}.{'in' if n < 5 else 'txt'}": "" for n in range(1001)})
    assert ci(repo, "make -s; cat n; ls /reflex/written/repo/new | wc -l")["printed"] == "6\n2\n"

    # The makefile is an input of that set-up. What a set-up does to the tree's own files is lost.
    write(repo.folder, {"Makefile": "all: ; echo other | tee n old/a.in\n"})
    again = repo.ci("--", "cat", "n", "old/a.in")
    assert again.stdout.startswith("other\n") and "the set-up changed old/a.in" in again.stderr


def test_no_job_changes_a_layer_and_only_a_trusted_one_changes_a_cache(small, new_repo):
    files = with_setup("sh install", "caches: [~/cache]\n")
    files["install"] = "echo clean | tee ~/tool made /sandbox/env/lib\n"
    files["check"] = """
        cat ~/tool made /sandbox/env/lib kept
        mkdir -p ~/cache; ls ~/cache
    """
    repo = new_repo(files | {"kept": "clean\n"}, on=small)
    poison = "echo poison | tee ~/tool made /sandbox/env/lib kept >/dev/null; touch ~/cache/"
    clean = "clean\n" * 4
    assert ci(repo, f"sh check; {poison}one")["printed"].endswith(clean)
    assert ci(repo, f"sh check; {poison}two")["printed"] == clean + "one\n"
    forked = ci(repo, f"sh check; {poison}fork; rm ~/cache/two", "--untrusted")
    assert forked["setup"]["cached"] and forked["printed"].endswith(clean + "one\ntwo\n")
    assert ci(repo, "sh check; rm ~/cache/one")["printed"] == clean + "one\ntwo\n"
    assert ci(repo, "sh check")["printed"] == clean + "two\n"

    other = ci(repo, "sh check", env=small.add_token(repo.bot, "bot"))
    assert not other["setup"]["cached"] and other["printed"].endswith(clean)

    # The base's run fills the cache. The test fails if it finds what an earlier patch did.
    repo.commit({"run": "! sh check | grep -v -e clean -e base && sh act", "act": ">~/cache/base"})
    repo.set(test_command="sh run", may_install="true")
    repo.submit({"act": f"{poison}patch\n"}, "accepted")
    repo.submit({"install": files["install"].replace("clean", "poison")}, "rejected")
    repo.submit({"other": "\n"}, "accepted")
    kept = [it for top in folders(small, "kept") for it in top.glob("files/home/cache/*")]
    assert {it.name for it in kept} == {"two", "base"}


@pytest.mark.long
def test_a_layer_is_built_once_and_kept_under_the_quota(small, new_repo):
    def layer(size):
        return new_repo(with_setup(f"echo installing; fallocate -l {size}M ~/big"), on=small)

    first, second, third = layer(15), layer(15), layer(15)
    both = [small.start("ci", "--repo", first.folder, "--", "true") for _ in range(2)]
    printed = "".join(it.communicate()[1] for it in both)
    assert printed.count("[set-up] installing") == 1 and [it.returncode for it in both] == [0, 0]
    order = (second, first, third, first, second)
    assert [ci(it, "test -s ~/big")["setup"]["cached"] for it in order] == [0, 1, 0, 1, 0]

    refused = ci(layer(41), "true", status=125)
    assert "the set-up failed" in refused["reason"] and "REFLEX_LAYERS_MB" in refused["reason"]
    assert ci(first, "true")["setup"]["cached"]
    await_tidy(small)
    used = subprocess.check_output(["du", "-csB1", *folders(small, "kept")]).split()[-2]
    assert 30 * MIB < int(used) <= 40 * MIB

    # A layer waits for the room that a running job holds.
    holder = layer(25).ci("--no-wait", "--", "sh", "-c", ">/tmp/holds; sleep 600").stdout.strip()
    wait_for(lambda: any((it / "tmp/holds").exists() for it in folders(small, "jobs")))
    waiter = small.start("ci", "--repo", layer(25).folder, "--", "true")
    wait_for(lambda: any(map(is_finished_draft, folders(small, "kept"))))
    small.command("ci", "cancel", holder)
    assert waiter.communicate()[1].count("[set-up] installing") == 1 and waiter.returncode == 0

    failing = new_repo(with_setup("echo installing; false"), on=small)
    for _ in range(2):
        assert "[set-up] installing" in ci(failing, "true", status=125)["printed"]


def test_a_layer_that_was_built_while_an_index_was_down_expires(small, new_repo, dead_index):
    fetch = f"import urllib.request as it; it.urlopen('http://{dead_index}/')"
    files = with_setup("no_proxy= NO_PROXY= python3 get.py || true") | {"get.py": fetch}
    repo = new_repo(files, on=small)
    assert [ci(repo, "true")["setup"]["cached"] for _ in range(2)] == [False, True]
    [expiry] = small.folder.glob(".reflex/work/*/kept/*/expiry")
    expiry.write_text("0")
    assert not ci(repo, "true")["setup"]["cached"]


# Twice the memory limit is written, and then mapped and read.
LARGE_BUILD = """
    head -c 90M /dev/zero | tee /tmp/object > program
    python3 -c 'if True:
        import mmap, time
        files = [open(it) for it in ("/tmp/object", "program")]
        maps = [mmap.mmap(it.fileno(), 0, prot=mmap.PROT_READ) for it in files]
        print([it.find(b"x") for it in maps])
        time.sleep(0.05)'
"""


def test_files_count_against_the_disks_limit_and_not_the_memorys(small, new_repo):
    repo = new_repo({"a": "a"}, on=small)
    assert ci(repo, LARGE_BUILD)["printed"] == "[-1, -1]\n"
    hog = "mkdir locked; fallocate -l 110M locked/a; chmod 0 locked; fallocate -l 110M /tmp/b"
    stopped = ci(repo, f"{hog}; sleep 600", status=None)
    assert stopped["state"] != "passed" and "REFLEX_JOB_DISK_MB" in stopped["reason"]
    hidden = "exec 3>a 4>/tmp/b; fallocate -l 110M a; rm a /tmp/b; head -c 110M /dev/zero >&4"
    assert "REFLEX_JOB_DISK_MB" in ci(repo, f"{hidden}; sleep 20", status=None)["reason"]
    await_tidy(small)


@pytest.mark.long
def test_litter_is_removed_and_layers_outlive_the_worker(small, new_repo, tmp_path):
    write(tmp_path, {"outside": "untouched"})
    litter = f"python3 litter.py {tmp_path}"
    files = with_setup(litter, "caches: [litter, ~/litter]\n") | {"litter.py": LITTER}
    repo = new_repo(files, on=small)
    ci(repo, litter)
    assert ci(repo, f"ls litter/link_* | grep -c link_; {litter}")["printed"].startswith("2\n")

    hanging = int(repo.ci("--no-wait", "--", "sh", "-c", f"{litter}; >/tmp/done; sleep 600").stdout)
    wait_for(lambda: any((it / "tmp/done").exists() for it in folders(small, "jobs")))
    small.kill("worker")
    small.command("ci", "cancel", hanging)
    assert ci(repo, "true")["setup"]["cached"]
    await_tidy(small)

    # Without a cgroup, and with too small a quota for what was kept.
    small.command("down")
    settings = {"REFLEX_CGROUP": "off", "REFLEX_LAYERS_MB": "1", "REFLEX_SETUP_TIMEOUT_S": "1"}
    small.command("up", "--slots", 1, env=settings)
    assert ci(new_repo({"a": "a"}, on=small), LARGE_BUILD)["printed"] == "[-1, -1]\n"
    large = new_repo(CALCULATOR | {"data": bytes(MIB)}, on=small)
    assert "REFLEX_LAYERS_MB" in large.submit(HARMLESS, "invalid")["reasons"][0]
    await_tidy(small)
    assert not any((it / "files/repo/litter").exists() for it in folders(small, "kept"))
    assert [it.name for it in tmp_path.iterdir()] == ["outside"]
    slow = ci(new_repo(with_setup("sleep 600"), on=small), "true", status=125)
    assert "REFLEX_SETUP_TIMEOUT_S" in slow["reason"]
    small.command("down")

    # A worker keeps twice the broker's reserve free.
    reserve = str(shutil.disk_usage(small.folder).free * 3 // 4 // MIB)
    small.command("up", env={"REFLEX_DISK_RESERVE_MB": reserve, "REFLEX_ATTEMPTS": "1"})
    assert "REFLEX_WORK_DIR is full" in ci(repo, "true", status=125)["reason"]
    assert "was refused" in new_repo(CALCULATOR, on=small).submit(HARMLESS, "invalid")["reasons"][0]
    assert not folders(small, "kept")
    small.command("down")

    # What a worker's quota refused is not remembered against the base.
    small.command("up")
    large.submit(HARMLESS, "accepted")
    small.command("down")


@pytest.mark.long
def test_a_layer_that_is_built_again_gets_the_packages_of_the_first(new_fleet, new_repo, tmp_path):
    make_wheel(wheels := tmp_path / "wheels", "helper", "1.0")
    fleet = new_fleet(slots=1, REFLEX_WHEELS=wheels)
    wait = "touch /tmp/waiting; until [ -e /tmp/go ]; do sleep 0.01; done"
    check = "python -c 'import helper; assert helper.version < \"2\"'"
    plan = json.dumps({"matrix": {"test": [wait, check]}})
    repo = new_repo({"requirements.txt": "helper\n", "reflex.yaml": plan}, on=fleet)
    started = int(repo.ci("--no-wait").stdout)
    [waiting] = wait_for(lambda: list(fleet.folder.glob(".reflex/work/*/jobs/*/tmp/waiting")))
    # The new wheel puts the layer out of date, before the run's second job has started.
    make_wheel(wheels, "helper", "2.0")
    waiting.with_name("go").touch()
    run = fleet.one("ci", "show", started, "--wait", status=0)
    assert len(list(fleet.folder.glob(".reflex/work/*/kept/*/runtime"))) == 2
    assert all("helper==1.0" in it["runtime"] for it in run["variants"])


@needs_root
def test_a_worker_that_can_mount_no_overlay_says_how_to_mend_that(tmp_path):
    script = 'mount -t ramfs -o mode=777 none "$REFLEX_WORK_DIR" && exec "$0" doctor --json'
    doctor = ["unshare", "--mount", "sh", "-c", script, BUILD / "bin/reflex"]
    environment = {"PATH": "/usr/bin:/bin", "REFLEX_WORK_DIR": str(tmp_path)}
    printed = subprocess.check_output(doctor, env=environment, cwd=tmp_path.parent)
    found = {it["check"]: it for it in map(json.loads, printed.splitlines())}
    assert (found["namespaces"]["state"], found["disk"]["state"]) == ("ok", "warning")
    for words in (str(tmp_path), "extended attributes", "set REFLEX_WORK_DIR"):
        assert words in found["disk"]["detail"]
