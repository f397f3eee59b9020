"""seeds.py FOLDER: writes the inputs that each target starts from, into FOLDER/TARGET."""

import hashlib
import json
import struct
import sys
from pathlib import Path

import msgpack

TESTS = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(TESTS / "system"))

from operations import OPERATIONS  # noqa: E402

REFERENCE = b"\0" + (5000).to_bytes(8, "big") + bytes(32)
LEASE = {"job": 1, "attempt": 1}


def messages():
    richer = {
        "run.submit": {
            "programs": [{"name": "a", "source": REFERENCE, "env": "dev"}],
            "runs": [{"program": 0, "inputs": b"[1]"}],
            "labels": ["gpu"],
        },
        "worker.sync": {
            "held": [LEASE],
            "logs": [{**LEASE, "sequence": 1, "stream": 1, "data": b"x"}],
            "results": [{**LEASE, "outcome": "ok", "output": REFERENCE, "warnings": ["w"]}],
        },
    }
    for op, (_, arguments) in OPERATIONS.items():
        yield {"v": 1, "id": bytes(16), "op": op, "args": {**arguments, **richer.get(op, {})}}
    yield {"v": 1, "ok": {"jobs": [{**LEASE, "kind": "run", "needs": ["network"], "source": b"x"}]}}
    yield {"v": 1, "error": {"code": "busy", "message": "m", "retry_after_ms": 5}}


def frames(*pairs):
    return b"".join(struct.pack("=II", kind, len(body)) + body for kind, body in pairs)


def packet(destination):
    header = b"\x45" + bytes(8) + b"\x11" + bytes(6) + bytes(destination)
    return bytes(12) + b"\x08\x00" + header + b"\0\0\0\x35" + bytes(4)


def mcp_messages():
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    requests = [
        ("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}}),
        ("server/discover", {}),
        ("subscriptions/listen", {"notifications": {"toolsListChanged": True}}),
        ("tools/list", {"cursor": "after:a"}),
        ("tools/call", {"name": "reflex_a", "arguments": {"inputs": [1.5, "\xe9"]}}),
        ("tools/call", {"name": "reflex_a--0123456789abcdef"}),
        ("tools/call", {"name": "run_result", "arguments": {"id": 7, "wait": 0.5}}),
        ("tools/call", {"name": "run_cancel", "arguments": {"ids": [7]}}),
    ]
    for method, params in requests:
        request = {"jsonrpc": "2.0", "id": "a", "method": method, "params": params}
        yield "\n\n\n" + json.dumps(request)
        headers = f"2026-07-28\n{method}\n{params.get('name', '=?base64?YQ==?=')}\n"
        yield headers + json.dumps({**request, "id": 1, "params": {**params, "_meta": meta}})
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
    yield "\n\n\n" + json.dumps(cancel).replace("/", "\\/")


SEEDS = {
    "mcp": map(str.encode, mcp_messages()),
    "message": map(msgpack.packb, messages()),
    "cell": [
        b"\x07\1" + frames((6, b"code"), (7, b"w"), (8, b'{"a": [1.5, "\\u00e9"]}'), (12, b"ok")),
        b"\xff\0" + frames((7, b"m"), (9, b"E"), (10, b"m"), (11, b"t"), (12, b"violation")),
        b"\2\2" + "é€😀\n".encode() * 40,
        b"\0\0" + packet([192, 0, 2, 1]),
        b"\0\0" + packet([169, 254, 77, 1]),
    ],
    "http": [
        b'POST\n/reflex/sandbox\n\n\n{"name": "a", "source": {"base64": "eA=="}, "tests": "t"}',
        b'POST\n/v1/runs\n\n\n{"programs": [{"name": "a", "env_files": {"b": ""}}], "runs": [{}]}',
        b'POST\n/v1/patches\nroi_after\n1e3\n{"bot": "b", "tree": "00ff", "diff": "\\u0000"}',
        b'POST\n/v1/tokens\n\n\n{"name": "a", "role": "bot"}',
        b"GET\n/v1/results\nids\n1,2%2c3\n",
        b"GET\n/v1/runs/1/files/a%2f/b\n",
        b"GET\n/v1/patches/1\nwait\n0.5\n",
    ],
    "text": [
        b'\0{"a": [1, -2.5e3, true, null, "\\ud83d\\ude00\\n"]}',
        b'\1{"a": [1, 2.0], "b": "x"}\n{"b": "x", "a": [1.0, 3]}',
        b"\2\x1b[0m\xff\xc3\xa9\xe2\x80\xae",
        b'\3[{"path": "a/b", "bytes": 1, "payload": "eA=="}]',
        b"\4" + (TESTS.parent / "examples/config/self_coding_thresholds.yaml").read_bytes(),
        b"\4default: &a {labels: [x], reruns: 2}\nbots:\n  b:\n    <<: *a\n    test_paths: a, b\n",
        b"\5sh -c 'a \"b\"' \\\n c",
        b"\5tcp://[::1]:7450, ipc:///a",
        b"\5rfx_" + b"0a" * 64,
    ],
}

for target, seeds in SEEDS.items():
    folder = Path(sys.argv[1], target)
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        (folder / hashlib.sha256(seed).hexdigest()[:16]).write_bytes(seed)
