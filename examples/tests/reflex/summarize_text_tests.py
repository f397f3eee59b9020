import pytest
import summarize_text
from reflex_sandbox import Reject
from summarize_text import run


@pytest.fixture
def prompts(monkeypatch):
    asked = []
    monkeypatch.setattr(summarize_text, "llm", lambda prompt: asked.append(prompt) or " Short. ")
    return asked


def test_asks_once_about_a_short_text(prompts):
    assert run("The pump failed.", sentences=1) == {"summary": "Short.", "parts": 1}
    assert len(prompts) == 1 and prompts[0].endswith("The pump failed.")


def test_summarises_a_long_text_in_parts(prompts):
    assert run("word " * 3000)["parts"] == 2
    assert prompts[-1].endswith("Short.\nShort.")


def test_rejects_an_empty_text():
    with pytest.raises(Reject):
        run("  ")
