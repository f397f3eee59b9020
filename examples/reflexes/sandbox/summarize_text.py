"""Summarise a text in a few sentences, with the fleet's model."""

from reflex_sandbox import Reject, llm

status = {"sandbox": True, "verified": False, "dangerous": False}
classification = "trusted"
limits = {"timeout_s": 120}
examples = [{"inputs": {"text": "The pump failed on Monday, and was replaced on Friday."}}]

PART_SIZE = 12_000


def summary_of(text: str, sentences: int) -> str:
    return llm(f"Summarise this text in at most {sentences} sentences:\n\n{text}").strip()


def run(text: str, sentences: int = 2) -> dict[str, str | int]:
    """A long text is summarised in parts, and then the parts' summaries are."""
    if not text.strip() or not 1 <= sentences <= 10:
        raise Reject("give a text, and ask for 1 to 10 sentences")
    parts = [text[start : start + PART_SIZE] for start in range(0, len(text), PART_SIZE)]
    if len(parts) > 1:
        text = "\n".join(summary_of(part, sentences) for part in parts)
    return {"summary": summary_of(text, sentences), "parts": len(parts)}
