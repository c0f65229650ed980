"""Find the kernels that a test of the GPU leaves with nothing to do, and make them stop the program.

Python code may choose such a kernel by the AMD GPU's capability number, which looks like that of a new NVIDIA GPU.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Callable, Iterator

from .cpp.definitions import Definition
from .cpp.program import Program, closure
from .cpp.view import View
from .edits import TOKEN, Edit
from .rules import code as rules
from .views import Build, Views

_ASSIGNMENTS = {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="}
_CASTS = {"static_cast", "reinterpret_cast", "const_cast"}
_BEFORE_NO_DECLARATION = {"return", "else", "do", "case", "goto", "delete"}


class _Act(Enum):
    STORE = "writes something other than a variable of its own"
    ASSIGN = "writes a variable of its own"
    RETURN = "returns a value"
    LEAVE = "returns nothing"
    CALL = "calls a function or uses a macro"


@dataclass(frozen=True)
class _Step:
    act: _Act
    index: int
    callee: str = ""


class Work:
    """What each function and macro of a package does, in any branch. In doubt, a step counts as a store or a call."""

    def __init__(self, views: Views) -> None:
        self._views, self._program = views, views.program

    @cached_property
    def _steps(self) -> dict[Definition, list[_Step]]:
        return {each: list(_steps(self._program, each)) for each in self._program.definitions}

    def _taken(self, definition: Definition, view: View) -> list[_Step]:
        return [step for step in self._steps[definition] if view.reach(definition.file, step.index)]

    def _lost(self, definition: Definition, view: View, since: View) -> list[_Step]:
        return [step for step in self._taken(definition, since) if not view.reach(definition.file, step.index)]

    def stops(self, build: Build, *, with_helpers: bool) -> Iterator[Edit]:
        """A device function that only lost a barrier or a hint is in use everywhere, so it does not stop."""
        by_view = {view: self._emptied(view, with_helpers) for view in set(build.devices.values())}
        for function in self._program.definitions:
            targets = [target for target, view in build.devices.items() if function in by_view[view]]
            if targets:
                stop = "return CUDA_PORT_EMPTIED;" if self._program.is_kernel(function) else "CUDA_PORT_EMPTIED;"
                if len(targets) < len(build.devices):
                    tests = [f"CUDA_PORT_IS_FOR({target.partition(':')[0]})" for target in targets]
                    stop = f"if ({' || '.join(tests)}) {stop}"
                message = f"a test of the GPU leaves {function.name} with nothing to do, so it stops the program"
                yield Edit("emptied-kernel", function.file, function.body.start - 1, f"{TOKEN} {stop}", message)

    def _emptied(self, view: View, with_helpers: bool) -> set[Definition]:
        program, anywhere = self._program, self._views.on_any_gpu
        if all(
            view.reach_of(file, each) or not anywhere.reach_of(file, each)
            for file in program.files
            for each in file.branches.values()
        ):
            return set()
        acting = self._with_callers(view, lambda each: any(self._writes(step) for step in self._taken(each, view)))
        losing = self._with_callers(
            view, lambda each: any(step.act in (_Act.STORE, _Act.CALL) for step in self._lost(each, view, anywhere))
        )
        emptied = set()
        for function in program.definitions:
            if function.is_macro or not view.reach(function.file, function.body.stop):
                continue
            taken, lost = self._taken(function, view), self._lost(function, view, anywhere)
            if any(self._writes(step) or step.callee in acting for step in taken):
                continue
            if program.is_kernel(function):
                is_emptied = any(step.act in (_Act.STORE, _Act.CALL) for step in lost) or any(
                    step.callee in losing for step in taken
                )
            else:
                is_helper = (
                    with_helpers
                    and program.is_for_device(function)
                    and "constexpr" not in function.file.words(function.head)
                )
                gives_result = any(step.act is _Act.RETURN for step in taken)
                is_emptied = (
                    is_helper and not gives_result and any(step.act in (_Act.STORE, _Act.RETURN) for step in lost)
                )
            if is_emptied:
                emptied.add(function)
        return emptied

    def _writes(self, step: _Step) -> bool:
        return step.act is _Act.STORE or (step.act is _Act.CALL and step.callee not in self._program.defined)

    def _with_callers(self, view: View, holds: Callable[[Definition], bool]) -> set[str]:
        callers: dict[str, set[str]] = {}
        for definition in self._program.definitions:
            for step in self._taken(definition, view):
                callers.setdefault(step.callee, set()).add(definition.name)
        return closure(
            {each.name for each in self._program.definitions if holds(each)}, lambda name: callers.get(name, ())
        )

    def is_supported(self, older: View, newest: View) -> bool:
        """False if the older GPU leaves no kernel any work, or lets a function go on without one of its results."""
        stopping = self._emptied(older, with_helpers=True)
        kernels = {each for each in self._program.definitions if self._program.is_kernel(each)}
        if kernels and kernels <= stopping:
            return False
        for definitions in self._program.defined.values():
            # A macro has one definition for each branch.
            for alternatives in [definitions] if definitions[0].is_macro else [[each] for each in definitions]:
                kept = [each for each in alternatives if older.reach(each.file, each.head[-1]) and each not in stopping]
                lost = {step.act for each in alternatives for step in self._lost(each, older, newest)}
                gained = [
                    step for each in kept for step in self._lost(each, newest, older) if step.act is not _Act.LEAVE
                ]
                falls_through = lost & {_Act.RETURN, _Act.LEAVE}
                if kept and lost & {_Act.STORE, _Act.ASSIGN} and not gained and not falls_through:
                    return False
        return True


def _steps(program: Program, definition: Definition) -> Iterator[_Step]:
    file, variables, is_known_template = definition.file, set(), False
    for index in definition.body:
        word, after = file.word(index), file.word(index + 1)
        if file.directive_at[index] and not definition.is_macro:
            continue
        if word in _ASSIGNMENTS or word in ("++", "--"):
            target = index + 1 if word not in _ASSIGNMENTS and file.is_name(index + 1) else index - 1
            is_whole = _is_declared(definition, target) or (
                file.before(target) not in (".", "->", "*") and file.word(target + 1) not in (".", "->", "[")
            )
            yield _Step(_Act.ASSIGN if is_whole and file.word(target) in variables else _Act.STORE, index)
        elif word == "return":
            yield _Step(_Act.LEAVE if after == ";" else _Act.RETURN, index)
        elif re.fullmatch(rules.ASSEMBLY, word):
            text = "".join(file.words(file.inside(index + 1 + (after != "("))))
            yield _Step(_Act.STORE if re.search(rules.PTX_THAT_WRITES, text) else _Act.CALL, index, word)
        elif word in program.defined or word in _CASTS:
            is_known_template = after == "<"
            yield from [_Step(_Act.CALL, index, word)] if word in program.defined else []
        elif after in ("(", "{") and file.is_name(index) and not re.fullmatch(rules.WITHOUT_EFFECT, word):
            yield _Step(_Act.CALL, index, word)
        elif after in ("(", "{") and word in (">", ">>"):
            yield from [] if is_known_template else [_Step(_Act.CALL, index, word)]
            is_known_template = False
        elif _is_declared(definition, index):
            variables.add(word)


def _is_declared(definition: Definition, index: int) -> bool:
    """Whether the token names a new variable that is no reference."""
    file = definition.file
    type_end = index - 1 - (file.before(index) == "*")
    has_type = file.word(type_end) == ">" or (
        file.is_name(type_end) and file.word(type_end) not in _BEFORE_NO_DECLARATION
    )
    is_in_line = type_end in definition.body and file.directive_at[type_end] is file.directive_at[index]
    return file.is_name(index) and has_type and is_in_line and file.word(index + 1) in ("=", ";", ",")
