import io

import pytest
import read_headlines
from read_headlines import SITE, run
from reflex_sandbox import Reject

PAGE = b"""
    <a href="/">Home</a>
    <h2><a href="/comet">A comet &amp; its <em>tail</em></a></h2>
    <h2><a href="/bees">Bees can count</a></h2>
"""


@pytest.fixture(autouse=True)
def site(monkeypatch):
    pages = {f"{SITE}science/": PAGE}
    monkeypatch.setattr(read_headlines, "urlopen", lambda url, timeout: io.BytesIO(pages[url]))


def test_finds_the_links_in_headings():
    assert run("science") == [
        {"title": "A comet & its tail", "url": f"{SITE}comet"},
        {"title": "Bees can count", "url": f"{SITE}bees"},
    ]


def test_stops_at_the_limit():
    assert len(run("science", limit=1)) == 1


def test_rejects_a_path():
    with pytest.raises(Reject):
        run("../admin")
