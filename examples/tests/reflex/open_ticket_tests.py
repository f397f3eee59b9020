from unittest import mock

import pytest
from open_ticket import run
from reflex_sandbox import Reject


def test_sends_the_ticket_with_the_key(monkeypatch):
    monkeypatch.setenv("TICKETS_KEY", "a mock key")
    with mock.patch("requests.post") as post:
        post.return_value.json.return_value = {"number": 7}
        assert run("The pump leaks", urgent=True) == {"ticket": 7}
    sent = post.call_args.kwargs
    assert sent["headers"] == {"Authorization": "Bearer a mock key"}
    assert sent["json"] == {"title": "The pump leaks", "priority": "high"}


def test_rejects_an_empty_title():
    with pytest.raises(Reject):
        run(" ")
