"""Does pytest's start-up once, in the zygote of suite.py, since that is most of a suite's time.

This reaches into pytest. With a release that it was not written for, pytest starts as usual.
"""

import contextlib
import io
import os
import sys
from pathlib import Path
from typing import Any

from reflex_cell.warm_pytest import pytest

_OPTIONS = ["-v", "--no-header", "--tb=short", "-p", "no:cacheprovider"]
_own: Any = sys.modules["_pytest"]
_config: Any = None


def _warm_up() -> None:
    """Runs a tiny suite, so that pytest's patterns are compiled, its caches are filled and its
    bytecode is specialised."""
    suite = Path(__file__).with_name("warm_up_suite.py")
    path = list(sys.path)
    with contextlib.redirect_stdout(io.StringIO()) as said:
        if pytest.main([*_OPTIONS, "--capture=sys", f"--rootdir={suite.parent}", str(suite)]):
            raise RuntimeError(f"pytest does not work: {said.getvalue()}")
    sys.path[:] = path
    del sys.modules["reflex_cell.warm_up_suite"]


def _keep_option_parser(parser: Any) -> None:
    """Caches the option parser, which pytest builds six times. If a plugin adds an option, the
    parser is built again."""
    build, built = parser._getparser, {}

    def get() -> Any:
        count = sum(len(group.options) for group in (*parser._groups, parser._anonymous))
        if count not in built:
            built[count] = build()
        return built[count]

    parser._getparser = get
    get()


def _pass_over_plugins_without_fixtures(plugins: set[Any]) -> None:
    manager, is_fixture = _own.fixtures.FixtureManager, _own.fixtures.getfixturemarker
    bare = {id(each) for each in plugins if not any(map(is_fixture, vars(each).values()))}
    search = manager.parsefactories

    def search_unless_bare(self: Any, holder: Any, *rest: Any, **keywords: Any) -> None:
        if id(holder) not in bare:
            search(self, holder, *rest, **keywords)

    manager.parsefactories = search_unless_bare


def _prepare() -> Any:
    _warm_up()
    config = _own.config.get_config(_OPTIONS)
    config._parser.prog = "pytest"
    _keep_option_parser(config._parser)
    _pass_over_plugins_without_fixtures(config.pluginmanager.get_plugins())
    return config


def main(arguments: list[str], plugins: list[Any]) -> int:
    """Does what pytest.main() does. It may be called once in each cell."""
    usual = _own.config.get_config

    def get_prepared(args: list[str], given_plugins: list[Any]) -> Any:
        _own.config.get_config = usual
        _config.invocation_params = _config.InvocationParams(
            args=args, plugins=given_plugins, dir=Path.cwd()
        )
        return _config

    if _config:
        _own.config.get_config = get_prepared
    return int(pytest.main([*arguments, *_OPTIONS], plugins=plugins))


os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
if pytest.__version__.startswith("7.2."):
    _config = _prepare()
