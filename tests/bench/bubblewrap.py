"""A new CPython in bubblewrap."""

import subprocess

_SANDBOX = """bwrap --unshare-all --die-with-parent --new-session --cap-drop ALL --ro-bind /usr /usr
--symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp""".split()
_FOR_NUMPY = "--ro-bind /etc/alternatives /etc/alternatives --setenv OPENBLAS_NUM_THREADS 1".split()


def run_python(source: str, *arguments: str) -> bytes:
    """As quickly as it starts: in isolated mode, and with `site` only for NumPy."""
    python = ["/usr/bin/python3", "-I"]
    command = [*_FOR_NUMPY, *python] if "numpy" in source else [*python, "-S"]
    return subprocess.check_output([*_SANDBOX, *command, "-c", source, *arguments])
