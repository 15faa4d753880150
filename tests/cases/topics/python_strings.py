"""Strings, known at compile time or not."""

# ruff: noqa: E711, F841, RUF005, SIM108, UP031

import numpy as np
from cases import case_of


@case_of(65, 0x10FFFF + 1, -1)
def chr_ord(n):
    return ord(chr(n)) + ord("a"), chr(n)


@case_of(12345, -7, 0)
def digits_by_str(n):
    return len(str(n)), str(n)


@case_of(11, -5)
def popcount_by_bin(n):
    return bin(n).count("1"), hex(n)


@case_of(1.5, 3, np.float32(0.1))
def formats(x):
    return f"{x:.2f}|{x!r}|{x:>8}", "%5.1f" % x, f"{x} {x}", format(x, ".1e"), f"{x}"


@case_of((2.5, 3))
def nested_format_spec(x, p):
    return f"{x:.{p}f}"


@case_of("abc", "")
def string_loop(s):
    t = 0
    for ch in s:
        t = t * 31 + ord(ch)
    return t, s.upper(), s[::-1], len(s), s + "x", s.split("b"), s.find("c"), s.strip()


@case_of(("ACGT", "AGGT"), ("", "A"))
def hamming_strings(a, b):
    d = 0
    for i in range(min(len(a), len(b))):
        d += a[i] != b[i]
    return d


@case_of(b"hello")
def bytes_checksum(data):
    h = 0
    for b in data:
        h = (h * 33 + b) & 0xFFFFFFFF
    return h, data[1]


@case_of(np.array([1.0]), np.array([-1.0]))
def fstring_in_branches(a):
    if a[0] > 0:
        s = f"up {a[0]}"
    else:
        s = f"down {int(a[0])}"
    return s


@case_of(1, 2, 3)
def state_machine_strings(n):
    state, out = "start", 0
    for i in range(n):
        if state == "start":
            state = "run"
        elif state == "run":
            state, out = "done", i
    return state, out


@case_of(12345, -120, 0)
def reverse_digits(n):
    s = int(str(abs(n))[::-1])
    return s if n >= 0 else -s, sum(int(c) for c in str(abs(n))), sum(map(int, str(abs(n))))


@case_of("b", "z")
def str_switch(s):
    return {"a": 1, "b": 2.5}.get(s, -1), s in "abc", s * 2, s < "c", s.isdigit(), f"{s!r:>5}", "-".join((s, s))


@case_of((2, "left"), (2, "up"))
def option_validation(n, side):
    if side not in {"left", "right"}:
        raise ValueError("side must be 'left' or 'right', not %r" % (side,))
    return n if side.lower().startswith("l") else -n


@case_of((2, 1.5), (np.float32(2), "a"))
def percent_formats(n, x):
    return (
        "%d-%s" % (n, x),
        "%(a)s" % {"a": n},
        "%s" % [n],
        "%s" % (x,),
        ("a",) + (x,),
        (n,) == "a",
        [n] != None,
        "a" in (x, n),
    )


@case_of(
    (1, "a"),
    (None, (1,)),
    ((1,), [1]),
    (1.5, b"a"),
    ("a", b"a"),
    (np.float64(1), "a"),
    (int, 1),
    (1j, None),
)
def eq_across(a, b):
    return a == b, b != a


@case_of((np.array([1.0]), 3), (np.array([np.nan]), 3), (np.array([np.inf]), 3))
def unused_failing_format(a, n):
    s = "%d" % a[0]
    t = f"{n:.2s}" if n > 5 else ""
    return n


@case_of(3)
def braces(n):
    try:
        raise ValueError(f"{{{n}}} {{}}" + "{}")
    except ValueError as e:
        return str(e), e.args


@case_of((0, 1.0), (0.0, 1), (0, 1), (0j, 1))
def zero_messages(z, x):
    try:
        return x % z
    except ZeroDivisionError as e:
        return str(e)


@case_of(np.array([1.0, -2.0, 3.0]), np.zeros(0))
def string_that_grows(a):
    signs, dashes = "", "|"
    for v in a:
        signs += "+" if v > 0 else "-"
        dashes = dashes + "-"
    return signs, dashes, len(signs), signs[::-1], signs.count("+-")


@case_of(np.arange(20.0), np.zeros(1))
def keys_made_at_run_time(a):
    named = {f"x{i % 7}": v for i, v in enumerate(a)}
    named["x1"] = 5
    return named, named.get("x2"), {str(int(v) // 5) for v in a}, named["x3"]


@case_of(np.arange(20.0), np.zeros(0))
def join_of_any_length(a):
    return ",".join(f"{v:.1f}" for v in a), " ".join(map(str, range(len(a))))


@case_of("", "GA")
def string_that_never_gets_to_grow(letters):
    text, at = "", len(letters)
    while at:
        text, at = letters[at - 1] + text, at - 1
    return text
