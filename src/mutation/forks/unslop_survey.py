"""Notes which tests reach which of the file's statements, by a probe before each."""

from __future__ import annotations

import ast
import builtins
import itertools
import time
from typing import Any

import pytest

PROBE = "_unslop_reached"
# In place of a statement's number: the file was used in a way that no probe sees.
ANYTHING = -1
# In place of a test's number: before the first one.
BEFORE_TESTS = -1


class Survey:
    def __init__(self, source: bytes) -> None:
        self.source = source
        self.tests: list[dict[str, Any]] = []
        self.running = BEFORE_TESTS
        self.reachers: dict[int, set[int]] = {ANYTHING: set()}
        self.ranges: list[tuple[int, int]] = []
        self.is_loaded = False
        self.started = self.most_work = 0.0
        self.tree = ast.parse(self.source)
        self.add_probes()
        setattr(builtins, PROBE, self.reach)

    def reach(self, statement: int) -> None:
        self.reachers[statement].add(self.running)

    def start_test(self, name: str) -> None:
        self.running, self.started = len(self.tests), time.process_time()
        self.tests.append({"name": name, "seconds": 0.0, "has_passed": False})

    def end_phase(self, report: pytest.TestReport) -> None:
        self.tests[-1]["seconds"] += report.duration
        self.tests[-1]["has_passed"] |= report.passed and report.when == "call"
        self.most_work = max(self.most_work, time.process_time() - self.started)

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
        return {"tests": self.tests, "statements": statements, "most_work": self.most_work}
