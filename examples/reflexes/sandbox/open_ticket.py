"""Open a ticket in the help desk, and return its number."""

import requests
from reflex_sandbox import Reject, secret

status = {"sandbox": True, "verified": False, "dangerous": False}
classification = "trusted"
ALLOW_EXTERNAL = ["tickets.example.com"]
secrets = ["TICKETS_KEY"]


def run(title: str, urgent: bool = False) -> dict[str, int]:
    if not title.strip():
        raise Reject("a ticket needs a title")
    response = requests.post(
        "https://tickets.example.com/api/tickets",
        headers={"Authorization": f"Bearer {secret('TICKETS_KEY')}"},
        json={"title": title, "priority": "high" if urgent else "normal"},
        timeout=10,
    )
    response.raise_for_status()
    return {"ticket": response.json()["number"]}
