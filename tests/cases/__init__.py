"""Small programs on which compilers of NumPy tend to go wrong, by topic."""


def case(*factories):
    """Mark a function as a case. Each factory makes the arguments of one call."""

    def mark(function):
        function.factories = factories
        return function

    return mark
