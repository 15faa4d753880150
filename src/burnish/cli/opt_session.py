"""One run of `burnish opt`. Whatever goes wrong becomes a `Failure`, whose text is all that the user needs."""

from __future__ import annotations

import builtins
import importlib
import importlib.util
import io
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from time import perf_counter

import numpy as np

from burnish.cli import opt_calls as calls
from burnish.cli.errors import CommandError, summary_of
from burnish.cli.output import check_writable, write_text
from burnish.errors import UnsupportedError
from burnish.ir import InvalidIR, Location, Module, ParseError, parse_module, print_dot, print_module, verify
from burnish.passes import PassContext, PassManager, PassRun
from burnish.toolkit.steps import all_passes

MAX_CHARACTERS = 2**26


class Failure(Exception):
    pass


def load_extension(name: str) -> None:
    """Import a file, or a module. Either may be in the current folder, and may import those beside it."""
    path = Path(name)
    try:
        if path.suffix != ".py":
            sys.path.append(str(Path.cwd()))
            importlib.import_module(name)
            return
        sys.path.append(str(path.resolve().parent))
        if Path(getattr(sys.modules.get(path.stem), "__file__", None) or "").resolve() == path.resolve():
            return
        spec = importlib.util.spec_from_file_location(path.stem if path.stem not in sys.modules else name, path)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    except Exception as error:
        lines = [each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename.endswith(path.name)]
        place = f"{name}:{lines[-1]}: " if lines else ""
        raise Failure(f"{place}error: cannot load {name}: {summary_of(error)}") from error


def passes_table() -> str:
    passes = all_passes()
    width = max(map(len, passes))
    return "\n".join(f"{name:{width}}  {each.description}".rstrip() for name, each in passes.items())


class Session:
    """`tell` takes what goes to standard error."""

    def __init__(self, context: PassContext, tell: Callable[[str], object]) -> None:
        self.context = context
        self.tell = tell
        self.manager = PassManager([])
        self.module = Module()
        self.file = self.text = ""
        self.sources: set[str] = set()  # The files that locations in the text name.
        self.seconds: list[tuple[str, float]] = []

    def choose(self, passes: Sequence[str], verify_each: bool, print_after_each: bool) -> None:
        try:
            self.manager = PassManager(passes, verify_each, self._show if print_after_each else None, all_passes())
        except ValueError as error:
            raise Failure(f"error: {error}\nhelp: `burnish opt --list-passes` lists them all") from None

    def read(self, file: str) -> None:
        self.file = "<stdin>" if file == "-" else file
        try:
            source = sys.stdin.buffer if file == "-" else Path(file).open("rb")  # noqa: SIM115
            with io.TextIOWrapper(source, encoding="utf-8-sig") as stream:
                self.text = stream.read(MAX_CHARACTERS + 1)
        except OSError as error:
            raise Failure(f"error: cannot read {self.file}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise Failure(f"error: {self.file} is not UTF-8 text; save it in that encoding") from None
        if len(self.text) > MAX_CHARACTERS:
            raise Failure(f"error: {self.file} has more than {MAX_CHARACTERS:,} characters, which is the limit")
        with self._step("parse and verify"):
            self.module = parse_module(self.text, self.file, locate=True)
        self.sources = {op.location.file for function in self.module for op in function.walk()} - {self.file}

    def optimize(self, remarks: bool) -> None:
        manager = self.manager
        try:
            manager.run(self.module, self.context)
        except Exception as error:
            raise self._failure(error, f"the pass `{manager.passes[len(manager.runs)].name}`") from error
        self.seconds += [(run.name, run.seconds) for run in manager.runs]
        if manager.passes and not manager.verify_each:
            with self._step("verify", "the IR that the passes left; `--verify-each` finds the one at fault"):
                verify(self.module)
        for fired in self.context.trace.fired if remarks else ():
            self.tell(f"{fired.location}: fired {fired.opt}: {fired.how}")
        for decline in self.context.trace.declines if remarks else ():
            self.tell(f"{decline.location}: declined {decline.opt}: {decline.reason}")

    def print(self, dot: bool) -> str:
        with self._step("print"):
            return print_dot(self.module) if dot else self._printed()

    def run(self, given: Sequence[str], backend: str) -> str:
        """A line for each call, and one for each array that it changed."""
        wanted: list[tuple[str, Location | None]] = [(text, None) for text in given]
        wanted = wanted or [*calls.run_lines(self.text, self.file)]
        if not wanted and self.module.main.parameters:
            name = self.module.main.name
            raise Failure(f"error: @{name} takes arguments: give `--call '@{name}(...)'`, or add a `// run:` line")
        with self._step("run"):
            lines = [self._call(*each, backend) for each in wanted or [(f'@"{self.module.main.name}"', None)]]
        return "".join(lines)

    def write(self, text: str, output: Path | None) -> None:
        """As UTF-8, whatever the terminal's encoding, since it is to be read back."""
        try:
            if output:
                check_writable(output)
                write_text(output, text)
            else:
                with suppress(BrokenPipeError):
                    sys.stdout.flush()
                    sys.stdout.buffer.write(text.encode("utf-8", "backslashreplace"))
                    sys.stdout.buffer.flush()
        except CommandError as error:
            raise Failure(f"error: {error}") from None
        except OSError as error:
            raise Failure(f"error: cannot write the output: {error.strerror}") from None

    def timings(self) -> str:
        rows = [*self.seconds, ("total", sum(seconds for _, seconds in self.seconds))]
        return "\n".join(f"{seconds * 1e3:10.2f} ms  {name}" for name, seconds in rows)

    def _call(self, text: str, place: Location | None, backend: str) -> str:
        try:
            call = calls.parse_call(text)
            function = self.module.functions.get(call.function)
            if function is None:
                raise ValueError(f"there is no function @{call.function}")
            compiled, arguments = calls.prepare(Module([function, *self.module]), call, backend)
        except (ValueError, TypeError) as error:
            raise self._error_at(place, str(error)) from error
        arrays = {at: each.copy() for at, each in enumerate(arguments) if isinstance(each, np.ndarray)}
        try:
            result = calls.plain(compiled(*arguments))
        except InvalidIR:
            raise
        except Exception as error:
            if isinstance(error, AttributeError) and error.obj is builtins:
                reason = f"{call.text} needs the host's object `{error.name}`, which IR text does not hold"
                raise self._error_at(place, reason) from error
            raise self._error_at(place, f"{call.text} raised {summary_of(error)}") from error
        if call.expected is not calls.UNSTATED and not calls.agrees(result, call.expected):
            raise self._error_at(place, f"{call.text} gives {result!r}, not {call.expected!r}")
        changed = [at for at, before in arrays.items() if not np.array_equal(before, arguments[at], equal_nan=True)]
        notes = [f"  argument {at + 1} is now {arguments[at].tolist()!r}\n" for at in changed]
        return "".join([f"{call.text} == {result!r}\n", *notes])

    def _printed(self) -> str:
        """With the locations that the text gave, but not places in the text itself or in the library."""
        return print_module(self.module, locations=lambda location: location.file in self.sources)

    def _show(self, run: PassRun, module: Module) -> None:
        self.tell(
            f"// ---- after {run.name}\n{self._printed()}" if run.changed else f"// ---- {run.name} changed nothing"
        )

    @contextmanager
    def _step(self, name: str, culprit: str = "") -> Iterator[None]:
        start = perf_counter()
        try:
            yield
        except Failure:
            raise
        except Exception as error:
            raise self._failure(error, culprit) from error
        self.seconds.append((name, perf_counter() - start))

    def _failure(self, error: Exception, culprit: str) -> Failure:
        note = f"\nnote: in {culprit}" if culprit else ""
        if isinstance(error, ParseError):
            return Failure(str(error))
        if isinstance(error, InvalidIR):
            return Failure(f"{self._error_at(error.op.location if error.op else None, str(error))}{note}")
        if isinstance(error, UnsupportedError):
            return Failure(f"{self._error_at(error.location, error.reason)}{note}")
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else summary_of(error)
        return Failure(f"{self.file}: error: cannot handle this IR: {cause}{note}\nhelp: `--traceback` shows where")

    def _error_at(self, place: Location | None, reason: str) -> Failure:
        lines = self.text.split("\n")
        if place and place.file == self.file and 0 < place.line <= len(lines):
            return Failure(str(ParseError(reason, place, lines[place.line - 1].rstrip())))
        return Failure(f"{place if place and place.line else self.file}: error: {reason}")
