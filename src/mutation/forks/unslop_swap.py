"""Gives the functions of a file that is loaded already the code of its mutant."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType

SUSPENDED = {GeneratorType: "gi_frame", CoroutineType: "cr_frame", AsyncGeneratorType: "ag_frame"}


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


def live_functions(loaded: list[CodeType]) -> list[FunctionType] | None:
    """`None` if some of the file's code cannot be swapped: it is suspended in a generator, or was rebuilt."""
    filenames = {module.co_filename for module in loaded}
    known = {id(code) for module in loaded for code in nested(module)}
    things = gc.get_objects()
    frames = (getattr(thing, SUSPENDED[type(thing)]) for thing in things if type(thing) in SUSPENDED)
    if any(frame and frame.f_code.co_filename in filenames for frame in frames):
        return None
    functions = [f for f in things if type(f) is FunctionType and f.__code__.co_filename in filenames]
    return functions if all(id(function.__code__) in known for function in functions) else None


def swap(functions: list[FunctionType], original: CodeType, mutant: CodeType, line: int) -> bool:
    """Functions below the mutated line are as they were, and those above it start where they did."""
    old, new = by_place(original), by_place(mutant)
    for function in functions:
        place = (function.__code__.co_name, function.__code__.co_firstlineno)
        for position, code in enumerate(old.get(place, [])):
            if code is function.__code__ and code.co_firstlineno <= line:
                if len(new.get(place, [])) != len(old[place]) or new[place][position].co_freevars != code.co_freevars:
                    return False
                function.__code__ = new[place][position]
    return True
