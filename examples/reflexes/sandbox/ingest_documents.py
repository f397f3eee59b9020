"""Add documents to the full-text index in the main memory, a paragraph at a time."""

from reflex_sandbox import Reject, memory

status = {"sandbox": True, "verified": False, "dangerous": False}
classification = "trusted"
examples = [
    {
        "inputs": {"documents": {"pumps.txt": "Prime the pump.\n\nThen open the valve."}},
        "output": {"added": 2, "documents": 1},
    }
]


def run(documents: dict[str, str]) -> dict[str, int]:
    """`documents` has the texts by their names. A name that is known has its text replaced."""
    if not documents:
        raise Reject("give at least one document")
    database = memory()
    database.execute("CREATE VIRTUAL TABLE IF NOT EXISTS passages USING fts5(name UNINDEXED, text)")
    added = 0
    for name, text in documents.items():
        paragraphs = [(name, each.strip()) for each in text.split("\n\n") if each.strip()]
        database.execute("DELETE FROM passages WHERE name = ?", (name,))
        database.executemany("INSERT INTO passages VALUES (?, ?)", paragraphs)
        added += len(paragraphs)
    [count] = database.execute("SELECT count(DISTINCT name) FROM passages").fetchone()
    return {"added": added, "documents": count}
