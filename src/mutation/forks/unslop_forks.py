"""A pytest plugin that halts its process and forks a copy of it for each request on standard input.

It halts twice: just before the mutated file is first loaded, and just before the first test. A fork from the first
halt loads whatever is on disk. A fork from the second has collected the tests already, and swaps in the new code of
the file's functions. Each message is a line of JSON; `server.rs` holds the other side.
"""

from __future__ import annotations

import ast
import atexit
import builtins
import gc
import itertools
import json
import os
import random
import sys
import threading
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType
from typing import Any, Iterator, NoReturn  # noqa: UP035

import pytest

TARGET = os.environ.pop("UNSLOP_MUTATED", "")
PROBE = "_unslop_reached"
SPAWNS = {"subprocess.Popen", "os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn"}
# In place of a statement's number: the file was used in a way that no probe sees.
ANYTHING = -1
# In place of a test's number: before the first one.
BEFORE_TESTS = -1


def is_target(path: object) -> bool:
    name = os.fsdecode(path) if isinstance(path, (str, bytes, os.PathLike)) else ""
    return os.path.basename(name) == os.path.basename(TARGET) and os.path.realpath(name) == TARGET


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def by_place(module: CodeType) -> dict[tuple[str, int], list[CodeType]]:
    places: dict[tuple[str, int], list[CodeType]] = {}
    for code in nested(module):
        places.setdefault((code.co_name, code.co_firstlineno), []).append(code)
    return places


class Survey:
    """Notes which tests reach which of the file's statements, by a probe before each."""

    def __init__(self) -> None:
        self.source = Path(TARGET).read_bytes()
        self.tests: list[dict[str, Any]] = []
        self.running = BEFORE_TESTS
        self.reachers: dict[int, set[int]] = {ANYTHING: set()}
        self.ranges: list[tuple[int, int]] = []
        self.is_loaded = False
        self.tree = ast.parse(self.source)
        self.add_probes()
        setattr(builtins, PROBE, self.reach)

    def reach(self, statement: int) -> None:
        self.reachers[statement].add(self.running)

    def add_probes(self) -> None:
        line_starts = [0, 0, *itertools.accumulate(len(line) + 1 for line in self.source.split(b"\n"))]
        for node in list(ast.walk(self.tree)):
            for field, body in ast.iter_fields(node):
                if isinstance(body, list) and body and isinstance(body[0], ast.stmt):
                    setattr(node, field, [part for statement in body for part in self.probed(statement, line_starts)])
        ast.fix_missing_locations(self.tree)

    def probed(self, statement: Any, line_starts: list[int]) -> list[ast.stmt]:
        is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        if is_docstring or getattr(statement, "module", None) == "__future__":
            return [statement]
        number = len(self.ranges)
        start, end = line_starts[statement.lineno], line_starts[statement.end_lineno]
        self.ranges.append((start + statement.col_offset, end + statement.end_col_offset))
        self.reachers[number] = set()
        probe = ast.Expr(ast.Call(ast.Name(PROBE, ast.Load()), [ast.Constant(number)], []))
        return [ast.copy_location(probe, statement), statement]

    def findings(self) -> dict[str, Any]:
        statements = [
            {"range": {"start": start, "end": end}, "reachers": sorted(self.reachers[number] | self.reachers[ANYTHING])}
            for number, (start, end) in enumerate(self.ranges)
        ]
        return {"tests": self.tests, "statements": statements}


class Server:
    def __init__(self) -> None:
        # Taken before pytest's capturing replaces standard input.
        self.channel = os.dup(0)
        self.requests = open(self.channel, "rb", closefd=False)  # noqa: SIM115
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self.is_fork = False
        self.wanted: list[str] | None = None
        self.survey: Survey | None = None
        self.has_failed = False
        self.has_halted = False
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
                self.wanted = request["tests"]
                self.survey = Survey() if request["is_survey"] else None
                return request
            self.say({"ended": os.waitpid(child, 0)[1] == 0})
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

    def live_functions(self) -> list[FunctionType] | None:
        """`None` if some of the file's code cannot be swapped: it is suspended in a generator, or was rebuilt."""
        filenames = {module.co_filename for module in self.loaded}
        known = {id(code) for module in self.loaded for code in nested(module)}
        suspended = {GeneratorType: "gi_frame", CoroutineType: "cr_frame", AsyncGeneratorType: "ag_frame"}
        things = gc.get_objects()
        frames = (getattr(thing, suspended[type(thing)]) for thing in things if type(thing) in suspended)
        if any(frame and frame.f_code.co_filename in filenames for frame in frames):
            return None
        functions = [f for f in things if type(f) is FunctionType and f.__code__.co_filename in filenames]
        return functions if all(id(function.__code__) in known for function in functions) else None

    def swap_code(self, functions: list[FunctionType], line: int) -> None:
        """Functions below the mutated line are as they were, and those above it start where they did."""
        for module in self.loaded:
            old, new = by_place(module), by_place(self.compiled(Path(TARGET).read_bytes(), module.co_filename))
            for function in functions:
                place = (function.__code__.co_name, function.__code__.co_firstlineno)
                for position, code in enumerate(old.get(place, [])):
                    if code is function.__code__ and code.co_firstlineno <= line:
                        if (
                            len(new.get(place, [])) != len(old[place])
                            or new[place][position].co_freevars != code.co_freevars
                        ):
                            self.give_up()
                        function.__code__ = new[place][position]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        if session.config.pluginmanager.has_plugin("dsession"):
            self.give_up()
        if not self.is_fork:
            functions = self.live_functions()
            request = self.halt("tests")
            if request and request["line"]:
                self.swap_code(self.give_up() if functions is None else functions, request["line"])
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

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if self.survey:
            self.survey.running = len(self.survey.tests)
            self.survey.tests.append({"name": nodeid, "seconds": 0.0, "has_passed": False})

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed and not self.has_failed:
            self.has_failed = True
            self.say({"failed": report.nodeid})
        if self.survey:
            self.survey.tests[-1]["seconds"] += report.duration
            self.survey.tests[-1]["has_passed"] |= report.passed and report.when == "call"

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
