"""A pytest plugin that halts its process and forks a copy of it for each request on standard input.

It halts twice: just before the mutated file is first loaded, and just before the first test. A fork from the first
halt loads whatever is on disk. A fork from the second has collected the tests already, and swaps in the new code of
the file's functions. Each message is a line of JSON; `server.rs` holds the other side.
"""

from __future__ import annotations

import ast
import atexit
import gc
import json
import os
import random
import signal
import sys
import threading
import warnings
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any, NoReturn

import pytest
import unslop_direct
import unslop_swap
from unslop_survey import ANYTHING, Survey

TARGET = os.environ.pop("UNSLOP_MUTATED", "")
SPAWNS = {"subprocess.Popen", "os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn"}


def is_target(path: object) -> bool:
    name = os.fsdecode(path) if isinstance(path, (str, bytes, os.PathLike)) else ""
    return os.path.basename(name) == os.path.basename(TARGET) and os.path.realpath(name) == TARGET


class Server:
    def __init__(self) -> None:
        # Taken before pytest's capturing replaces standard input.
        self.channel = os.dup(0)
        self.requests = open(self.channel, "rb", closefd=False)  # noqa: SIM115
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self.is_fork = False
        self.wanted: list[str] | None = None
        self.spin_limit = 0.0
        self.survey: Survey | None = None
        self.has_failed = False
        self.has_halted = False
        self.is_stock = False
        self.has_fixtures = False
        files = (getattr(module, "__dict__", {}).get("__file__") for module in sys.modules.copy().values())
        self.is_used_unseen = any(map(is_target, files))
        self.loaded: list[CodeType] = []

    def say(self, message: object) -> None:
        with open(self.channel, "wb", closefd=False) as channel:
            channel.write(json.dumps(message).encode() + b"\n")

    def give_up(self) -> NoReturn:
        self.say("unsure")
        os._exit(0)

    def halt(self, place: str) -> dict[str, Any] | None:
        """Returns in each fork, with its request, and at last in this process, when told to go on."""
        if threading.active_count() > 1 or self.is_used_unseen:
            self.give_up()
        self.has_halted = True
        # A collection in a fork would otherwise copy every page that holds an object.
        gc.freeze()
        chance = random.getstate()
        self.say({"halted": place})
        for line in self.requests:
            request: dict[str, Any] | None = json.loads(line)
            if request is None:
                return None
            child = os.fork()
            if child == 0:
                self.is_fork = True
                # Python reseeds after a fork, which would undo a seed that conftest.py has set.
                random.setstate(chance)
                self.wanted, self.spin_limit = request["tests"], request["spin_limit"]
                self.survey = Survey(Path(TARGET).read_bytes()) if request["is_survey"] else None
                return request
            status = os.waitpid(child, 0)[1]
            self.say("spun" if os.WTERMSIG(status) == signal.SIGPROF else {"ended": status == 0})
        os._exit(0)

    def compiled(self, source: bytes | ast.Module, filename: str) -> CodeType:
        try:
            return compile(source, filename, "exec", dont_inherit=True)
        except SyntaxError:
            self.give_up()

    def load(self, filename: str) -> CodeType:
        if not self.has_halted:
            self.halt("load")
        if self.survey:
            self.survey.is_loaded = True
            return self.compiled(self.survey.tree, filename)
        self.loaded.append(self.compiled(Path(TARGET).read_bytes(), filename))
        return self.loaded[-1]

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Another process, or a reader of the source, may use any part of the file."""
        if (self.survey or not self.has_halted) and (event in SPAWNS or (event == "open" and is_target(arguments[0]))):
            self.is_used_unseen = True
            if self.survey:
                self.survey.reach(ANYTHING)

    def halt_before_tests(self) -> None:
        functions = unslop_swap.live_functions(self.loaded)
        if functions is None:
            self.give_up()
        request = self.halt("tests")
        if not (request and request["line"]):
            return
        for original in self.loaded:
            mutant = self.compiled(Path(TARGET).read_bytes(), original.co_filename)
            if not unslop_swap.swap(functions, original, mutant, request["line"]):
                self.give_up()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        if session.config.pluginmanager.has_plugin("dsession"):
            self.give_up()
        self.is_stock = unslop_direct.is_stock(session.config)
        if not self.is_fork:
            self.halt_before_tests()
        if self.wanted is not None:
            items = {item.nodeid: item for item in session.items}
            session.items = [items[name] for name in self.wanted if name in items]

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[pytest.Item] | None:
        """Saves collecting the test functions that this fork will not run."""
        if self.wanted is None or not name.startswith("test"):
            return None
        own = f"{collector.nodeid}::{name}"
        return None if any(test.startswith(own) for test in self.wanted) else []

    @pytest.hookimpl(trylast=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        """Likewise for the cases of one function."""
        if self.wanted is not None:
            own, wanted = metafunc.definition.nodeid, set(self.wanted)
            metafunc._calls = [case for case in metafunc._calls if f"{own}[{case.id}]" in wanted] or metafunc._calls

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        # The kernel ends a test that uses more processor time than this.
        signal.setitimer(signal.ITIMER_PROF, self.spin_limit)
        arguments = unslop_direct.arguments_of(item) if self.is_stock and not self.survey else None
        if arguments is None:
            self.has_fixtures = True
            return None
        if not unslop_direct.passes(item, arguments, nextitem):
            self.fail(item.nodeid)
            item.session.shouldfail = True
        # With no fixture to tear down, the rest of the session would only write reports and raise late warnings.
        is_over = self.has_failed or (nextitem is None and all(rule[0] != "error" for rule in warnings.filters))
        if is_over and not self.has_fixtures:
            os._exit(int(self.has_failed))
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        signal.setitimer(signal.ITIMER_PROF, 0)

    def fail(self, test: str) -> None:
        if not self.has_failed:
            self.has_failed = True
            self.say({"failed": test})

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if self.survey:
            self.survey.start_test(nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self.fail(report.nodeid)
        if self.survey:
            self.survey.end_phase(report)

    def leave(self) -> None:
        """The last thing that a fork does."""
        if self.survey and self.survey.is_loaded:
            self.say({"surveyed": self.survey.findings()})
        # Taking the interpreter apart is slow, and can change no verdict that is known already.
        if self.has_failed or self.wanted is not None:
            os._exit(int(self.has_failed))


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    """The first hook that pytest calls, before it loads any conftest.py."""
    if not TARGET:
        return
    server, get_code = Server(), SourceFileLoader.get_code

    def load(loader: SourceFileLoader, name: str) -> CodeType | None:
        is_ours = type(loader) is SourceFileLoader and is_target(loader.path)
        return server.load(loader.path) if is_ours else get_code(loader, name)

    setattr(SourceFileLoader, "get_code", load)  # noqa: B010
    sys.addaudithook(server.audit)
    atexit.register(server.leave)
    pluginmanager.register(server)
