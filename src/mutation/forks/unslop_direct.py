"""Calls a test function directly where pytest would do no more than that, at a tenth of pytest's cost."""

from __future__ import annotations

import inspect
import logging
import os
import unittest
import warnings
from typing import Any

import pytest

# A plugin or a conftest.py with one of these takes part in running each test, or in ending the session.
HOOK_STARTS = tuple(
    f"pytest_{name}" for name in ("runtest", "pyfunc", "fixture", "exception", "sessionfinish", "unconf")
)


class StrictHandler(logging.Handler):
    """Under pytest, a log record that cannot be formatted fails the test."""

    def emit(self, record: logging.LogRecord) -> None:
        self.format(record)


def is_stock(config: pytest.Config) -> bool:
    hooks = (hook for name, hook in vars(config.hook).items() if name.startswith(HOOK_STARTS))
    modules = {each.function.__module__.split(".")[0] for hook in hooks for each in hook.get_hookimpls()}
    return (
        getattr(pytest, "version_tuple", (0,))[0] in range(7, 10)
        and modules <= {"_pytest", "unslop_forks"}
        and config.pluginmanager.has_plugin("logging")
        and not (config.getoption("log_level") or config.getini("log_level"))
    )


def arguments_of(item: Any) -> dict[str, Any] | None:
    """`None` unless it is a plain function with no fixture, and no mark but `parametrize`."""
    if type(item) is not pytest.Function or any(mark.name != "parametrize" for mark in item.iter_markers()):
        return None
    values, wiring = item.callspec.params if hasattr(item, "callspec") else {}, item._fixtureinfo
    is_plain = (
        set(item.fixturenames) == set(values)
        # pytest hands each value over through a fixture of its own; any other fixture would change the value.
        and all(wiring.name2fixturedefs[name][-1].func.__module__ == "_pytest.python" for name in values)
        and not (inspect.iscoroutinefunction(item.obj) or inspect.isasyncgenfunction(item.obj))
    )
    return {name: values[name] for name in wiring.argnames} if is_plain else None


def passes(item: Any, arguments: dict[str, Any], following: pytest.Item | None) -> bool:
    handler, stack = StrictHandler(), item.session._setupstate
    logging.root.addHandler(handler)
    os.environ["PYTEST_CURRENT_TEST"] = f"{item.nodeid} (call)".replace("\0", "(null)")
    try:
        try:
            stack.setup(item.parent)
            if item.obj(**arguments) is not None:
                warnings.warn("a test returned a value", pytest.PytestReturnNotNoneWarning, stacklevel=1)
        except (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest):
            pass
        stack.teardown_exact(following)
    except BaseException:  # noqa: BLE001
        return False
    finally:
        logging.root.removeHandler(handler)
    return True
