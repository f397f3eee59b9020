"""A scripted stand-in for a language model's server, for system tests of what uses the model.

A test starts a fleet with a Model's `settings`, gives the Model its replies with say(), and finds
the requests that arrived in `asked`.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import TAGS

KEY = "sk-stand-in-0123456789"
TOKENS = 100
SILENCE = object()


def draft(name, body, test):
    """Returns what a model might answer to the builder: a reflex and its tests, in two blocks."""
    module = f'"""Built."""\n{TAGS}def run(n: int) -> int:\n    return {body}\n'
    tests = f"from {name} import run\ndef test_it():\n    assert {test}\n"
    return f"Here it is.\n```python\n{module}```\nAnd tests:\n```python\n{tests}```\n"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = asked["messages"][-1]["content"]
        self.server.asked.append({**asked, "prompt": prompt, "path": self.path})
        reply = self.server.reply(prompt)
        if self.headers["Authorization"] != f"Bearer {KEY}":
            reply = 401, b"{}"
        if reply is SILENCE:
            return self.rfile.read()
        if isinstance(reply, str):
            usage = {"total_tokens": TOKENS}
            whole = {"choices": [{"message": {"content": reply}}], "usage": usage}
            reply = 200, json.dumps(whole).encode()
        status, body, *headers = reply
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Model(ThreadingHTTPServer):
    """Serves chat completions on loopback, from a thread.

    A reply is the text that the model answers, or SILENCE to never answer, or a raw HTTP reply as
    (status, body, *headers).
    """

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.settings = {
            "REFLEX_LLM_URL": f"http://127.0.0.1:{self.server_port}/v1",
            "REFLEX_LLM_MODEL": "stand-in",
            "REFLEX_LLM_KEY": KEY,
        }
        self.say("Words.")
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def say(self, *replies):
        """Sets the replies, which are given in order with the last one repeated. Clears `asked`."""
        left, self.asked = list(replies), []
        self.reply = lambda prompt: left.pop(0) if len(left) > 1 else left[0]

    def close(self):
        self.shutdown()
        self.server_close()
