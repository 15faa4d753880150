"""How far down the current thread's stack compiled code may go."""

from __future__ import annotations

import ctypes
import sys

MARGIN = 256 << 10  # It is left for one more frame, and for what that calls in NumPy or CPython.
UNKNOWN = 1


def stack_floor() -> int:
    lowest, size = _bounds()
    return lowest + min(MARGIN, size // 4) if lowest else UNKNOWN


def _bounds() -> tuple[int, int]:
    """The lowest address, or 0 if the system does not tell, and the size."""
    first, second = ctypes.c_size_t(), ctypes.c_size_t()
    if sys.platform == "win32":
        ctypes.windll.kernel32.GetCurrentThreadStackLimits(ctypes.byref(first), ctypes.byref(second))
        return first.value, second.value - first.value
    system = ctypes.PyDLL(None)
    system.pthread_self.restype = ctypes.c_size_t
    thread = ctypes.c_size_t(system.pthread_self())
    if hasattr(system, "pthread_get_stackaddr_np"):
        system.pthread_get_stackaddr_np.restype = system.pthread_get_stacksize_np.restype = ctypes.c_size_t
        size = system.pthread_get_stacksize_np(thread)
        return system.pthread_get_stackaddr_np(thread) - size, size
    attributes = (ctypes.c_int64 * 32)()
    if hasattr(system, "pthread_getattr_np") and system.pthread_getattr_np(thread, attributes) == 0:
        system.pthread_attr_getstack(attributes, ctypes.byref(first), ctypes.byref(second))
        system.pthread_attr_destroy(attributes)
    return first.value, second.value
