"""Small programs on which compilers of NumPy tend to go wrong, by topic."""

from copy import deepcopy
from functools import partial


def case(*factories):
    """Mark a function as a case. Each factory makes the arguments of one call."""

    def mark(function):
        function.factories = factories
        return function

    return mark


def case_of(*calls):
    """The same, given the arguments of each call, or its only one. Every call gets copies of them."""
    return case(*(partial(deepcopy, call if type(call) is tuple else (call,)) for call in calls))
