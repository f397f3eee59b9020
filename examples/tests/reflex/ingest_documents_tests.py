import pytest
from ingest_documents import run
from reflex_sandbox import Reject, memory


def search(words):
    return memory().execute("SELECT name FROM passages WHERE passages MATCH ?", (words,)).fetchall()


def test_indexes_each_paragraph():
    documents = {"a.txt": "Red valves.\n\nBlue pumps.", "b.txt": "Green hoses."}
    assert run(documents) == {"added": 3, "documents": 2}
    assert search("pumps") == [("a.txt",)]


def test_replaces_a_document_that_it_knows():
    run({"c.txt": "The old words."})
    assert run({"c.txt": "The new words."}) == {"added": 1, "documents": 1}
    assert search("old") == []


def test_rejects_an_empty_batch():
    with pytest.raises(Reject):
        run({})
