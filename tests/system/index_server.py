"""A web server on loopback that stands in for a package index, or for any other host.

It records each connection and request, so that a test can tell what a proxy let through. Asked for
an absolute URL or to CONNECT, it also stands in for the worker's own proxy.
"""

import contextlib
import hashlib
import http.server
import select
import socket
import ssl
import subprocess
import threading
from urllib.parse import parse_qs, urlsplit

LARGE_MB = 128


def make_certificate(path, *names):
    """Writes a key and a self-signed certificate for these names into one file."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=index"
    listed = "subjectAltName=" + ",".join(f"DNS:{it}" for it in names)
    options = ["-addext", listed, "-out", path, "-keyout", path]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    return path


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def answer(self):
        body, url = self.read_body(), urlsplit(self.path)
        self.server.requests.append((self.command, self.path, dict(self.headers), body))
        last, query = url.path.rpartition("/")[2], parse_qs(url.query)
        if url.path in self.server.pages:
            kind = "text/html" if url.path.endswith("/") else "application/octet-stream"
            self.reply(200, self.server.pages[url.path], Content_Type=kind)
        elif last == "redirect":
            self.reply(302, Location=query["to"][0])
        elif last == "echo":
            said = f"{self.headers['Authorization']} {self.headers['Proxy-Authorization']}"
            status = int(query.get("status", [200])[0])
            self.reply(status, said.encode(), ETag=said, Set_Cookie="session=of-the-worker")
        elif last == "digest":
            self.reply(200, hashlib.sha256(body).hexdigest().encode())
        elif last == "large":
            self.reply(200, Content_Length=LARGE_MB << 20)
            for _ in range(LARGE_MB):
                self.wfile.write(bytes(1 << 20))
        elif last == "cut":
            self.reply(200, b"half", Content_Length=8)
            self.close_connection = True
        else:
            self.reply(404)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer

    def do_CONNECT(self):
        self.server.requests.append((self.command, self.path, dict(self.headers), b""))
        self.close_connection = True
        with socket.create_connection(("127.0.0.1", self.server.tunnels_to)) as far:
            self.reply(200)
            other = {far: self.connection, self.connection: far}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                other[ready].sendall(data)


class Server(http.server.ThreadingHTTPServer):
    def __init__(self, address="127.0.0.1", certificate=None, tunnels_to=None):
        super().__init__((address, 0), _Handler)
        self.tls = certificate and ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if self.tls:
            self.tls.load_cert_chain(certificate)
        self.tunnels_to = tunnels_to
        self.pages, self.requests, self.connections = {}, [], 0
        self.host = f"{'localhost' if self.tls else address}:{self.server_port}"
        self.url = f"http{'s' if self.tls else ''}://{self.host}"
        threading.Thread(target=self.serve_forever, args=[0.02]).start()

    def finish_request(self, request, address):
        self.connections += 1
        with contextlib.suppress(OSError):
            request = self.tls.wrap_socket(request, server_side=True) if self.tls else request
            with request:
                super().finish_request(request, address)

    def __exit__(self, *exception):
        self.shutdown()
        super().__exit__(*exception)

    def header(self, path, name="Authorization"):
        """Returns the values that a header had in the requests for this path."""
        return {headers.get(name) for _, its_path, headers, _ in self.requests if its_path == path}
