"""The modules of the C sources include one another in one direction only.

A module is a .c file together with the .h file of the same name. The build keeps each folder to the
folders that it may use, and this test finds the circles inside a folder.
"""

import graphlib
import re

import pytest
from harness import ROOT

FOLDERS = ["lib", "proto", "broker", "scheduler", "gateway", "worker", "cli"]
INCLUDE = re.compile(r'^\s*#\s*include\s+"(.+)\.h"', re.MULTILINE)


def read_includes(root):
    """Maps the name of each module, as an #include has it, to the modules that it includes."""
    includes = {}
    for path in (path for folder in FOLDERS for path in (root / folder).rglob("*.[ch]")):
        module = path.relative_to(root).with_suffix("").as_posix().removeprefix("lib/")
        includes.setdefault(module, set()).update(set(INCLUDE.findall(path.read_text())) - {module})
    return includes


def find_circle(includes):
    """Returns the modules of a circle, each of which includes the next, or [] if there is none."""
    try:
        graphlib.TopologicalSorter(includes).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return []


def test_no_modules_include_one_another_in_a_circle():
    includes = read_includes(ROOT)
    assert "store/db" in includes["store/catalog"]
    circle = find_circle(includes)
    assert not circle, " includes ".join(circle)


@pytest.mark.parametrize("last, circle", [("store/a", {"store/a", "cli/b"}), ("cli/b", set())])
def test_a_circle_is_found_through_a_source_file(tmp_path, last, circle):
    for path, included in [("lib/store/a.h", "cli/b"), ("cli/b.c", last)]:
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(f'#include "{included}.h"\n')
    assert set(find_circle(read_includes(tmp_path))) == circle
