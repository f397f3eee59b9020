"""Python's own warnings, in a run's `warnings`."""

import pytest


@pytest.mark.parametrize("ending", ["", "work()"], ids=["function", "script"])
def test_what_python_shows_is_a_warning_of_the_run(fleet, ending):
    source = f"""
        import warnings
        def {"work" if ending else "run"}():
            for _ in range(3):
                warnings.warn("stale\\nrates")
            warnings.warn("old", DeprecationWarning)
            with warnings.catch_warnings(record=True):
                warnings.warn("recorded")
            warnings.simplefilter("ignore")
            warnings.warn("ignored")
        {ending}
    """
    run = fleet.run(source)
    assert run["warnings"] == [
        f"UserWarning: stale rates ({run['reflex']}.py:6)",
        f"DeprecationWarning: old ({run['reflex']}.py:7)",
    ]
    assert run["outcome"] == "ok" and "UserWarning: stale" in run["stderr"]


def test_many_warnings_leave_room_for_the_fleets(fleet):
    source = """
        import warnings
        def run():
            for number in range(50):
                warnings.warn(str(number))
            return {1}
    """
    *_, more, own = fleet.run(source)["warnings"]
    assert "more warnings" in more and "JSON cannot hold" in own


@pytest.mark.parametrize("ending", ["", "main()", "done = main()"])
def test_a_script_that_calls_none_of_its_functions_is_told_so(fleet, ending):
    run = fleet.run(f"import logging\nlog = logging.getLogger()\ndef main(): pass\n{ending}")
    told = [it for it in run["warnings"] if "nothing calls main()" in it]
    assert (run["outcome"], len(told)) == ("ok", 0 if ending else 1)
