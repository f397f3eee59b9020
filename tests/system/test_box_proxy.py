"""What a host URL makes of the bytes that a server in a box sends back."""

import contextlib

import httpx
from web import Api

# It answers a request for /NAME with RESPONSES[NAME], and hangs up.
SERVER = r"""
import socket, threading
RESPONSES = {
    b"folded": b"HTTP/1.1 200 OK\r\nLong: a\r\n  b\r\nContent-Length: 2\r\n\r\nhi",
    b"bare": b"HTTP/1.0 404\nName:  caf\xc3\xa9 \n\nuntil the end",
    b"headless": b"HTTP/1.0 200 OK\r\n\r\nbody",
    b"misnamed": b"HTTP/1.0 200 OK\r\nA b: c\r\n d\r\nKept: e\r\njunk\r\nLast: f\r\n\r\nhi",
    b"other": b"SSH-2.0-x\r\n\r\n",
}
def serve(listener):
    while True:
        with listener.accept()[0] as client:
            client.sendall(RESPONSES[client.recv(65536).split()[1][1:]])
listener = socket.create_server(("127.0.0.1", 8000))
threading.Thread(target=serve, args=[listener], daemon=True).start()
"""


def test_responses_as_small_servers_write_them(fleet):
    with contextlib.closing(Api.of(fleet)) as api, httpx.Client(trust_env=False) as web:
        box = api.box()
        api.code(box, SERVER)
        url = api.get(f"{box}/host/8000")["url"]
        names = ("folded", "bare", "headless", "misnamed", "other")
        folded, bare, headless, misnamed, other = (web.get(f"{url}/{name}") for name in names)
        api.http.delete(box)
    assert (folded.headers["Long"], folded.text) == ("a b", "hi")
    assert (bare.status_code, bare.headers["Name"], bare.text) == (404, "café", "until the end")
    assert (headless.status_code, headless.text) == (200, "body")
    assert [misnamed.headers.get(name) for name in ("Kept", "Last")] == ["e", "f"]
    assert other.status_code == 502 and "no HTTP response" in other.json()["error"]
