"""Runs Python source in a new CPython inside bubblewrap: the baseline for isolated runs."""

import subprocess

_SANDBOX = """bwrap --unshare-all --die-with-parent --new-session --cap-drop ALL --ro-bind /usr /usr
--symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp""".split()
_FOR_NUMPY = "--ro-bind /etc/alternatives /etc/alternatives --setenv OPENBLAS_NUM_THREADS 1".split()


def run_python(source: str, *arguments: str) -> bytes:
    """Returns what `source` prints.

    Python starts as fast as it can: in isolated mode, and without `site` unless NumPy needs it.
    """
    python = ["/usr/bin/python3", "-I"]
    command = [*_FOR_NUMPY, *python] if "numpy" in source else [*python, "-S"]
    return subprocess.check_output([*_SANDBOX, *command, "-c", source, *arguments])
