"""A tree that a worker makes from a kept one, held against what tar makes of the whole stream."""

import hashlib
import os
import random
import subprocess
import tarfile
import zlib
from tarfile import DIRTYPE, LNKTYPE, REGTYPE, SYMTYPE

from test_trees import hash_on_disk

LOOK = "(find . -printf '%y %p %l\\n'; find . -type f -exec cksum {} +) | LC_ALL=C sort | cksum"


def entry(name, content=b"", kind=REGTYPE, target="", mode=0o755):
    header = tarfile.TarInfo(name)
    header.type, header.linkname, header.size = kind, target, len(content)
    header.mode, header.mtime = mode, 946684800
    return header.tobuf(tarfile.GNU_FORMAT) + content + bytes(-len(content) % 512)


def chunks_of(entries):
    """Cuts in the middle of some entries, at places that depend only on their content."""
    chunks = [b""]
    for each in [*entries, bytes(1024)]:
        cut = zlib.crc32(each) % (3 * len(each))
        chunks[-1] += each[:cut]
        chunks += [each[cut:]] * (cut < len(each))
    return list(filter(None, chunks))


def changed_at_random(entries, chance):
    entries = list(entries)
    for _ in range(3):
        at, name = chance.randrange(len(entries)), f"new_{chance.random()}/{'n' * 120}"
        added = [entry(name, chance.randbytes(700)), entry(name, b"", SYMTYPE, "t" * 150)]
        added += [entry(name, kind=DIRTYPE), b""]
        entries[at : at + chance.randrange(4)] = [chance.choice(added)]
    return list(filter(None, entries))


def test_any_stream_gives_the_tree_that_tar_gives(fleet, tmp_path):
    chance = random.Random(16)
    public = [entry(f"d{n // 3}/f{n}", chance.randbytes(2000 + n)) for n in range(150)]
    public += [entry("way", b"", SYMTYPE, "d0")]
    plain = [changed_at_random(public, chance) for _ in range(4)]
    odd = [
        [*public, entry("copy", b"", LNKTYPE, "private")],
        [*public, entry("copy", b"", LNKTYPE, "d0/f0")],
        [entry("d9/f27", b"the first of two"), *public],
        [*public, entry("way/through", b"a link")],
        [entry("way", kind=DIRTYPE), *public],
        [entry("d1", b"a file in a folder's place"), *public],
        [*public, entry("./d2//f6", b"another name")],
        [*public, entry("cut", bytes(9000))[:600]],
    ]
    streams, sent = [[*public, entry("private", b"of the first tree only")], *plain, *odd], set()
    with fleet.peer() as peer:
        for number, entries in enumerate(streams):
            (folder := tmp_path / str(number)).mkdir()
            chunks = chunks_of(entries)
            tar = subprocess.run(["tar", "-x"], input=b"".join(chunks), cwd=folder)
            for chunk in set(chunks) - sent:
                assert "ok" in peer.ask("blob.put", chunk=chunk)
            sent.update(chunks)
            seen = subprocess.check_output(LOOK, shell=True, cwd=folder, text=True).strip()
            before = set(fleet.folder.glob(".reflex/work/*/kept/*"))
            started = peer.ask(
                "ci.submit",
                tree=b"".join(hashlib.sha256(it).digest() for it in chunks),
                survey=True,
                command=["sh", "-c", f'test "$( {LOOK} )" = "{seen}"'],
            )
            run = fleet.one("ci", "show", started["ok"]["id"], "--wait")
            if tar.returncode:
                assert "the repository cannot be unpacked" in run["reason"], number
                continue
            assert (run["state"], run["tree"]) == ("passed", hash_on_disk(folder)), number
            [kept] = set(fleet.folder.glob(".reflex/work/*/kept/*")) - before
            assert (len(list(kept.glob("files/repo/*"))) < 20) == (entries in plain), number


def test_one_changed_file_of_many_is_sent_with_little_else(fleet, new_repo):
    names = [f"{'folder' * 40}/{'name' * 50}{number}" for number in range(1500)]
    repo = new_repo(dict.fromkeys(names, ""))
    for number, name in enumerate(names):
        os.utime(repo.folder / name, (number, number))
    repo.ci("true")
    stored = "SELECT sum(length(data)) FROM fleet.chunk"
    before = fleet.value(stored)
    (repo.folder / names[3]).write_text("changed")
    in_order = 'test "$1" -ot "$2" -a "$2" -ot "$3" -a "$3" -ot "$4"'
    repo.ci("--", "sh", "-c", in_order, "sh", names[2], names[4], names[-1], names[3])
    assert fleet.value(stored) - before < 400_000  # The list of times alone has 670,000 bytes.
