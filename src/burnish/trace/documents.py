"""JSON that is kept between releases: traces and baselines.

A document names its `format` and `version`. A release may add fields and keywords without changing the version, since
a reader passes over what it does not know. The version rises only when an older reader would misread the document,
and a reader opens every version up to its own.
"""

from __future__ import annotations

import json
from typing import Any, TypeVar

T = TypeVar("T")

_KINDS = {str: "a string", int: "an integer", bool: "true or false", list: "a list", dict: "an object"}


class FormatError(ValueError):
    """The text is not a document that this release can read."""


class Fields:
    """One JSON object. An error names the path to the field that is wrong."""

    def __init__(self, content: dict[str, Any], path: str = "") -> None:
        self._content, self._path = content, path

    def get(self, name: str, kind: type[T]) -> T:
        if name not in self._content:
            raise FormatError(f"`{self._path}{name}` is missing")
        return _checked(self._content[name], kind, self._path + name)

    def optional(self, name: str, kind: type[T]) -> T | None:
        return None if self._content.get(name) is None else self.get(name, kind)

    def strings(self, name: str) -> list[str]:
        return [_checked(item, str, f"{self._path}{name}[{at}]") for at, item in enumerate(self.get(name, list))]

    def object(self, name: str) -> Fields:
        return Fields(self.get(name, dict), f"{self._path}{name}.")

    def objects(self, name: str) -> list[Fields]:
        items = {f"{self._path}{name}[{at}]": item for at, item in enumerate(self.get(name, list))}
        return [Fields(_checked(item, dict, path), f"{path}.") for path, item in items.items()]


def _checked(value: Any, kind: type[T], path: str) -> T:
    if type(value) is not kind:
        raise FormatError(f"`{path}` must be {_KINDS[kind]}")
    return value


def read_document(text: str | bytes, format: str, newest: int) -> Fields:
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        raise FormatError(f"it is not JSON ({error.msg}: line {error.lineno}, column {error.colno})") from None
    except (ValueError, RecursionError):
        raise FormatError("it is not JSON") from None
    if not isinstance(content, dict) or content.get("format") != format:
        raise FormatError(f'it lacks `"format": "{format}"`')
    document = Fields(content)
    version = document.get("version", int)
    if version > newest:
        raise FormatError(
            f"it is in version {version} of the format, and this burnish reads up to {newest}; upgrade it"
        )
    if version < 1:
        raise FormatError(f"there is no version {version} of the format")
    return document


def write_document(format: str, version: int, content: dict[str, Any]) -> str:
    return _laid_out({"format": format, "version": version, **content}, "", False) + "\n"


def _laid_out(value: Any, indent: str, in_list: bool) -> str:
    """One record to a line, so that a diff of two documents shows which records changed."""
    inner = indent + "  "
    if _is_table(value):
        rows = [inner + _laid_out(item, inner, True) for item in value]
        return "[\n" + ",\n".join(rows) + f"\n{indent}]"
    if isinstance(value, dict) and (not indent or (in_list and any(map(_is_table, value.values())))):
        rows = [f"{inner}{json.dumps(name)}: {_laid_out(item, inner, False)}" for name, item in value.items()]
        return "{\n" + ",\n".join(rows) + f"\n{indent}}}"
    return json.dumps(value)


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)
