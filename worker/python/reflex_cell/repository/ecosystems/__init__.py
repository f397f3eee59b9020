"""What the plan and the set-up job ask of an ecosystem, such as Python, Node or Go.

An ecosystem is a module of this package with the members of `Ecosystem`, and a name in NAMES. The
survey calls detect(), and plan.py lays reflex.yaml over what it found. All that is found is plain
text, so that a plan can be printed as a reflex.yaml. The set-up job then takes these steps:

    tools.provide(the plan's tools, environment)
    prepare(environment), of each ecosystem that was detected or that the `setup` text uses
    sh -ec "the plan's `setup`", at the top of the tree
    finish(environment), of the same ecosystems

So prepare() and finish() also run around a `setup` that the user wrote.

tools.provide(specs: list[str], environment: Environment) -> list[str] takes conda-forge's match
specs, such as "nodejs" or "python=3.13". It uses the worker's own program where that fits, and
installs the others in TOOLS, whose bin it puts in `environment.path`. It returns NAME==VERSION for
each spec, or raises SetupFailed. A later call adds to what an earlier one installed.
"""

import importlib
from dataclasses import dataclass, field
from typing import Protocol, cast

from reflex_cell.repository.layer import Environment

# Where several are detected, the first that has tests is the repository's main ecosystem.
NAMES: tuple[str, ...] = ("python", "node", "go", "cargo", "maven", "cmake", "make")


@dataclass(frozen=True)
class Asked:
    """What the user or an operator gave beside the tree. Either is None if it was not given."""

    requirements: list[str] | None = None  # Each is a file, or a line of a requirements file.
    command: list[str] | None = None


@dataclass
class Found:
    """What an ecosystem's usual files say. The fields are named as the keys of reflex.yaml are."""

    tools: list[str] = field(default_factory=list)
    # This shell text may reach the package indexes. It must depend on no file but `setup_inputs`.
    setup: str | None = None
    # These paths are relative to the top of the tree. Those that do not exist are dropped.
    setup_inputs: list[str] = field(default_factory=list)
    # This shell text runs for each tree, with no network.
    build: str | None = None
    test: list[str] | None = None
    caches: list[str] = field(default_factory=list)
    # The packages that the inputs ask for, as they are written there. A patch that changes the
    # set-up is said to want those that the base does not have.
    packages: list[str] = field(default_factory=list)


class Ecosystem(Protocol):
    # A command that starts one of these programs needs this ecosystem's set-up and build.
    PROGRAMS: tuple[str, ...]
    # The suffixes of the files that its tests are for.
    SOURCES: tuple[str, ...]

    def detect(self, asked: Asked) -> Found | None:
        """Reads the tree at TOP, and executes nothing of it. Returns None if the tree is not of
        this ecosystem, and raises Unusable for a file that cannot be read. Each survey calls this,
        so it must be quick."""

    def prepare(self, environment: Environment) -> None:
        """Adds the folders and variables that the installer and later commands need."""

    def finish(self, environment: Environment) -> list[str]:
        """Removes from the layer what must not outlive this tree, and returns NAME==VERSION for
        each package that is installed. It must not fail if `setup` installed nothing."""


def load(name: str) -> Ecosystem:
    return cast(Ecosystem, importlib.import_module(f"{__name__}.{name}"))
