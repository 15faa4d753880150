"""How long an endless call takes to stop after Ctrl-C. Run it as `python -m benchmarks.interrupts`."""

import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

import burnish

DELAYS = (0.011, 0.026, 0.037, 0.052, 0.064)  # In seconds, from the start of the call.
COMPILE_SECONDS = 1.0


def scalar_loop(a):
    total = 0.0
    for i in range(10**13):
        total = total * 0.5 + i
    return total


def while_loop(a):
    x = a[0]
    while x < 2.0:
        x = 3.9 * x * (1.0 - x)
    return x


def fibonacci(n):
    return 1.0 if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def recursion(a):
    return fibonacci(100)


def one_statement(a):
    return np.sin(a[:, None] * a).sum()


def time_steps(a):
    for _ in range(10**9):
        a[1:-1] = 0.5 * (a[2:] + a[:-2])


def parallel_loop(a):
    for i in burnish.prange(8):
        x = a[i]
        while x < 2.0:
            x = 3.9 * x * (1.0 - x)
        a[i] = x


def lag(function: Callable[..., Any], array: Any, delay: float) -> float:
    """It includes any wait of the thread that sends the signal for the GIL."""
    threading.Timer(delay, signal.raise_signal, [signal.SIGINT]).start()
    due = time.perf_counter() + delay
    with suppress(KeyboardInterrupt):
        function(array)
    return time.perf_counter() - due


def main() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell starts a background job with it ignored.
    array = np.random.default_rng(0).random(5_000_000)
    for function in (scalar_loop, while_loop, recursion, one_statement, time_steps, parallel_loop):
        compiled = burnish.jit(function, strict=True)
        lag(compiled, array, COMPILE_SECONDS)
        print(f"{function.__name__:<16}{max(lag(compiled, array, delay) for delay in DELAYS) * 1e3:5.0f} ms at worst")


if __name__ == "__main__":
    main()
