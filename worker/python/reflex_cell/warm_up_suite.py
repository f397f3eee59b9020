"""The suite with which a zygote warms pytest up."""


def test_passes() -> None:
    assert [1 + 1] == [2]
