"""The quick `dataclass` and `NamedTuple` do what the standard ones do."""

import copy
import dataclasses
import pickle
import types
import typing

import pytest

from burnish import declaring
from burnish.ir import Location

STANDARD = types.SimpleNamespace(**vars(dataclasses), NamedTuple=typing.NamedTuple)
pytestmark = pytest.mark.parametrize("kit", [STANDARD, declaring], ids=["standard", "quick"])


@pytest.mark.parametrize("slots", [False, True])
def test_fields_defaults_and_inheritance(kit, slots):
    @kit.dataclass(slots=slots)
    class Base:
        shared: typing.ClassVar[int] = 3
        size: int
        name: str = "none"

    @kit.dataclass(slots=slots)
    class Derived(Base):
        items: list = kit.field(default_factory=list)

    first, second = Derived(1), Derived(size=1, name="none")
    assert first == second != Base(1)
    assert first.items is not second.items
    assert hasattr(first, "__dict__") != slots
    assert repr(first).endswith("Derived(size=1, name='none', items=[])")
    assert kit.replace(first, name="x") == dataclasses.replace(first, name="x") == Derived(1, "x")
    assert dataclasses.asdict(first) == {"size": 1, "name": "none", "items": []}
    for wrong in (Derived, lambda: Base(1, "a", 2), lambda: hash(first), lambda: kit.replace(first, other=1)):
        with pytest.raises(TypeError):
            wrong()


def test_frozen_and_identity(kit):
    @kit.dataclass(frozen=True)
    class Frozen:
        size: int

    @kit.dataclass(eq=False)
    class Distinct:
        size: int

    assert len({Frozen(1), Frozen(1), Distinct(1), Distinct(1)}) == 3
    with pytest.raises(dataclasses.FrozenInstanceError):
        Frozen(1).size = 2


def test_named_tuple(kit):
    class Span(kit.NamedTuple):
        start: int
        stop: int = 5

        def length(self):
            return self.stop - self.start

    span = Span(2)
    assert span == (2, 5) == Span(stop=5, start=2) == Span._make([2, 5]) == copy.copy(span)
    assert (span.length(), repr(span), span._asdict()) == (3, "Span(start=2, stop=5)", {"start": 2, "stop": 5})
    assert span._replace(stop=7) == Span(2, 7)
    assert pickle.loads(pickle.dumps(Location("a.py", 1, 2))).column == 2
    with pytest.raises(AttributeError):
        span.other = 1
    with pytest.raises((TypeError, ValueError)):
        span._replace(other=1)
