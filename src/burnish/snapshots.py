"""Names that are on their way out."""

from typing import Any, ClassVar


class StandIn:
    stands_for: ClassVar[type]


class Snapshot:
    original: Any


def freeze(value: Any) -> Any:
    return value


thaw = freeze
