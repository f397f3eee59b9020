"""The file operations of a box's agent.

The agent is inside the box, so a path means the same to it as to the user's code there.
"""

import binascii
import contextlib
import errno
import os
import shutil
import stat
from collections.abc import Iterator
from typing import IO

from reflex_cell.resident import loop
from reflex_cell.resident.agent import PIECE_BYTES, Call, Json, Refusal, timestamp

HOME = "/home/user"
_UPLOAD_IDLE_S = 120
_CODES: dict[int | None, str] = {
    errno.ENOENT: "not_found",
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), "forbidden"),
    **dict.fromkeys((errno.ENOSPC, errno.EFBIG), "too_large"),
}
_HINTS: dict[int | None, str] = {
    errno.EROFS: "; that is one of the few places that a box cannot write in",
    errno.EACCES: "; the box's user has no permission for that",
    **dict.fromkeys((errno.ENOSPC, errno.EFBIG), "; its template's disk_size_mb is the limit"),
}

moved = {"disk_read": 0, "disk_write": 0}


def resolve(path: str) -> str:
    if path == "~" or path.startswith("~/"):
        path = HOME + path[1:]
    joined = os.path.join(HOME, path)
    return joined if ".." in joined.split("/") else os.path.normpath(joined)


@contextlib.contextmanager
def _about(given: str) -> Iterator[str]:
    """Resolves a path, and turns an OSError in the block into a Refusal that names the path."""
    if not given:
        raise Refusal("invalid", "path is empty")
    path = resolve(given)
    try:
        yield path
    except OSError as error:
        hint = _HINTS.get(error.errno, "")
        raise Refusal(_CODES.get(error.errno, "invalid"), f"{path}: {error.strerror}{hint}")


def _open(path: str, mode: str) -> IO[bytes]:
    """Opens a regular file, and refuses anything else, since a pipe or a device could block."""
    file = open(path, mode, opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK, 0o666))
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise OSError(errno.EINVAL, "Not a regular file")
    return file


def _create(path: str) -> IO[bytes]:
    """Opens a file for writing. One of the worker's cannot be changed, so the box gets its own."""
    try:
        return _open(path, "wb")
    except PermissionError:
        real = os.path.realpath(path)
        if not os.path.isfile(real) or (status := os.stat(real)).st_uid == os.getuid():
            raise
    os.unlink(real)
    file = _open(real, "wb")
    os.fchmod(file.fileno(), status.st_mode & 0o777)
    return file


def _make_parents(path: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)


async def read(call: Call) -> Json:
    limit_mb = call.header["output_mb"]
    with _about(call.given["path"]) as path, _open(path, "rb") as file:
        content = b"".join(file.read(1 << 20) for _ in range(limit_mb))
        if file.read(1):
            raise Refusal(
                "too_large", f"{path} is over {limit_mb} MiB (REFLEX_OUTPUT_MB); download it"
            )
    moved["disk_read"] += len(content)
    try:
        text = content.decode()
    except UnicodeDecodeError:
        text = binascii.b2a_base64(content, newline=False).decode()
    return {"content": text, "path": path, "size": len(content)}


async def write(call: Call) -> Json:
    content = call.given["content"].encode()
    with _about(call.given["path"]) as path:
        _make_parents(path)
        with _create(path) as file:
            file.write(content)
    moved["disk_write"] += len(content)
    return {"message": "File written", "path": path, "bytes_written": len(content)}


def _describe(entry: os.DirEntry[str]) -> Json:
    status = entry.stat(follow_symlinks=os.path.exists(entry.path))
    return {
        "name": entry.name,
        "path": entry.path,
        "size": status.st_size,
        "is_dir": stat.S_ISDIR(status.st_mode),
        "modified_at": timestamp(min(max(status.st_mtime, 0), 2**37)),
        "mode": stat.filemode(status.st_mode),
    }


async def list_folder(call: Call) -> Json:
    found = []
    with _about(call.given["path"] or ".") as path, os.scandir(path) as entries:
        for entry in sorted(entries, key=lambda each: each.name):
            with contextlib.suppress(FileNotFoundError):
                found.append(_describe(entry))
    return {"files": found}


def _is_part_of_box(folder: str) -> bool:
    """Returns whether the folder is a mount or holds one, so that it could be removed only in
    part."""
    with open("/proc/self/mounts", errors="surrogateescape") as table:
        return any(f"{line.split()[1]}/".startswith(os.path.join(folder, "")) for line in table)


async def delete(call: Call) -> Json:
    with _about(call.given["path"]) as path:
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            os.unlink(path)
        elif _is_part_of_box(os.path.realpath(path)):
            raise OSError(errno.EPERM, "This folder is part of the box")
        else:
            shutil.rmtree(path)
    return {"message": "Deleted", "path": path}


async def make_folder(call: Call) -> Json:
    with _about(call.given["path"]) as path:
        os.makedirs(path, exist_ok=True)
    return {"message": "Directory created", "path": path}


async def download(call: Call) -> Json:
    with _about(call.given["path"]) as path, _open(path, "rb") as file:
        status = os.fstat(file.fileno())
        if call.given.get("inode") not in (None, 0, status.st_ino):
            raise Refusal("conflict", f"{path} was replaced while it was read")
        call.reply_data = os.pread(file.fileno(), PIECE_BYTES, call.given.get("offset", 0))
    moved["disk_read"] += len(call.reply_data)
    return {"size": status.st_size, "inode": status.st_ino}


class _Upload:
    """A file with no name yet, since its path may come after its bytes."""

    def __init__(self, transfer: int) -> None:
        self.file = open(os.open(HOME, os.O_TMPFILE | os.O_RDWR, 0o666), "w+b", buffering=0)
        self.transfer, self.used_at = transfer, loop.now()
        _uploads[transfer] = self
        loop.spawn(self._expire())

    async def _expire(self) -> None:
        while not self.file.closed and loop.now() < self.used_at + _UPLOAD_IDLE_S:
            await loop.until(lambda: self.file.closed, self.used_at + _UPLOAD_IDLE_S)
        self.close()

    def close(self) -> None:
        self.file.close()
        _uploads.pop(self.transfer, None)

    def add(self, data: bytes) -> None:
        self.used_at = loop.now()
        while data:
            data = data[self.file.write(data) :]

    def put_at(self, path: str) -> None:
        """Gives the file its name. That is atomic, unless the file must be copied to get there."""
        _make_parents(path)
        real = os.path.realpath(path)
        if os.path.isdir(real):
            raise OSError(errno.EISDIR, "Is a directory")
        temporary = f"{os.path.dirname(real)}/.upload-{self.transfer}"
        try:
            os.link(f"/proc/self/fd/{self.file.fileno()}", temporary, src_dir_fd=0)
        except OSError:  # The path is under another mount, or where nothing can be written.
            self.file.seek(0)
            with _create(real) as copy:
                return shutil.copyfileobj(self.file, copy)
        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(real, temporary)
        os.replace(temporary, real)


_uploads: dict[int, _Upload] = {}


async def upload(call: Call) -> Json:
    given = call.given
    name = os.path.basename(given.get("filename", "")) or "uploaded_file"
    wanted = given.get("path") or name
    is_folder = wanted.endswith("/") or os.path.isdir(resolve(wanted))
    with _about(f"{wanted}/{name}" if is_folder else wanted) as path:
        begun = (
            _Upload(given["transfer"]) if given["offset"] == 0 else _uploads.get(given["transfer"])
        )
        if not begun or begun.file.tell() != given["offset"]:
            raise Refusal(
                "conflict", "this upload was given up, or has lost a piece; send it again"
            )
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(begun.close)
            begun.add(call.data)
            if given.get("is_last"):
                begun.put_at(path)
            else:
                cleanup.pop_all()
    moved["disk_write"] += len(call.data)
    return {"message": "File uploaded", "path": path, "size": given["offset"] + len(call.data)}
