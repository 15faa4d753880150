"""NumPy's floating-point error state, which compiled code does not follow."""

import numpy as np


def errstate_raises() -> bool:
    """Whether NumPy would now raise for some floating-point error, so that a call must run in CPython."""
    return "raise" in np.geterr().values()
