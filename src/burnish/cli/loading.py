"""Finding the user's code: a function in a file, or a script to run."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.machinery import SourceFileLoader
from types import CodeType, ModuleType
from typing import Any, NamedTuple
from unicodedata import normalize

from burnish.cli.errors import CommandError, summary_of
from burnish.report.calls import portable_path
from burnish.runtime.dispatcher import python_function

MAX_LISTED = 8


class Subject(NamedTuple):
    """What `FILE` or `FILE:FUNCTION` names."""

    file: str  # Absolute, since the user's code may change the current folder.
    function: str | None

    @staticmethod
    def parse(text: str) -> Subject:
        file, colon, function = text.rpartition(":")
        if not colon or os.path.exists(text):
            file, function = text, ""
        elif not function:
            raise CommandError(f"{text} names no function", "write FILE:FUNCTION, or just FILE to run a script")
        if not os.path.isfile(file):
            raise CommandError(f"{file} is not a file" if os.path.exists(file) else f"there is no file {file}")
        return Subject(os.path.abspath(file), function or None)


def _code_of(file: str) -> CodeType:
    """Never from cached bytecode, which can be stale after an edit within the same second."""
    loader = SourceFileLoader("__main__", file)
    try:
        return loader.source_to_code(loader.get_data(file), file)
    except OSError as error:
        raise CommandError(f"cannot read {file}: {error.strerror}") from None
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise CommandError(summary_of(error, file)) from None


@contextmanager
def _as_program(file: str, arguments: Sequence[str]) -> Iterator[None]:
    """Imports find the file's package, or else its neighbours, and what its code raises becomes a short error."""
    folder, argv = os.getcwd(), sys.argv
    sys.path.insert(0, os.path.dirname(file.removesuffix(portable_path(file))))
    sys.argv = [file, *arguments]
    try:
        yield
    except SystemExit as stop:
        if stop.code:
            raise CommandError(f"{os.path.basename(file)} exited with {stop.code!r}") from None
    except Exception as error:
        raise CommandError(summary_of(error, file)) from None
    finally:
        sys.argv = argv
        os.chdir(folder)


def run_script(file: str, arguments: Sequence[str]) -> None:
    code, module, own = _code_of(file), ModuleType("__main__"), sys.modules["__main__"]
    module.__file__ = file
    sys.modules["__main__"] = module
    try:
        with _as_program(file, arguments):
            sys.path.insert(0, os.path.dirname(file))  # As Python does for a script.
            exec(code, vars(module))
    finally:
        sys.modules["__main__"] = own


def load_function(file: str, name: str) -> tuple[Callable[..., Any], dict[str, Any]]:
    """The function, and the globals of its file. The file is imported, so a `__main__` block does not run."""
    code = _code_of(file)
    module = ModuleType(os.path.splitext(portable_path(file))[0].replace("/", ".").removesuffix(".__init__"))
    module.__file__, module.__package__ = file, os.path.dirname(portable_path(file)).replace("/", ".")
    with _as_program(file, ()):
        if module.__package__:
            importlib.import_module(module.__package__)
        sys.modules.setdefault(module.__name__, module)
        exec(code, vars(module))
    found: Any = module
    for part in normalize("NFKC", name).split("."):  # As Python reads a name.
        if not hasattr(found, part):
            raise CommandError(f"{os.path.basename(file)} has no function `{name}`", _suggestion(module, name))
        found = getattr(found, part)
    if not callable(found) or isinstance(found, type):
        kind = "class" if isinstance(found, type) else type(found).__name__
        raise CommandError(f"`{name}` in {os.path.basename(file)} is of type `{kind}`, not a function")
    return found, vars(module)


def _suggestion(module: ModuleType, name: str) -> str | None:
    functions = {key: python_function(value) for key, value in vars(module).items() if callable(value)}
    own = [key for key, value in functions.items() if getattr(value, "__globals__", None) is vars(module)]
    if nearest := get_close_matches(name, own, n=1):
        return f"did you mean `{nearest[0]}`?"
    listed = ", ".join(f"`{each}`" for each in own[:MAX_LISTED])
    return f"it defines {listed}{' and more' if len(own) > MAX_LISTED else ''}" if own else None
