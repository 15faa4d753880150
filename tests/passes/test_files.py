"""Runs each file under `files/`: IR in, passes, IR out.

// passes: gvn, dce      The keywords of the passes, which run in turn on every function.
// overlapping: 0-1      Optional: the pairs of the first function's parameters that may overlap, or `none`.
... // fired: HOW        Some pass must have recorded this on this line.
// ---- expect           The functions that must come out. One that is not listed here must not be touched.
"""

import importlib
import pkgutil
import re
from pathlib import Path

import pytest

from burnish import dialects, passes
from burnish.ir import Module, parse_module, print_function, verify

FILES = Path(__file__).parent / "files"

for package in (dialects, passes):
    for found in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{found.name}")


def header(text, name):
    line = re.search(rf"^// {name}:(.*)", text, re.MULTILINE)
    return line and [item.strip() for item in line[1].split(",")]


def check(text, file="<test>"):
    given, separator, wanted = text.partition("// ---- expect")
    module = parse_module(given, file, locate=True)
    original = module.clone()
    expected = parse_module("\n" * given.count("\n") + wanted, file, verified=False) if separator else Module()
    assert expected.functions.keys() <= module.functions.keys()
    context = passes.PassContext(module=module)
    if pairs := header(given, "overlapping"):
        context.overlapping = {tuple(map(int, pair.split("-"))) for pair in pairs if pair != "none"}
    changed = set()
    for keyword in header(given, "passes"):
        changed.update(function.name for function in module if passes.PASSES[keyword](function, context))
        verify(module)
    for function in module:
        if function.name in expected.functions:
            assert function.is_equiv(expected.functions[function.name]), print_function(function)
        else:
            assert function.is_identical(original.functions[function.name]), print_function(function)
    assert changed == expected.functions.keys()
    fired = {(each.location.line, each.how) for each in context.trace.fired}
    for number, line in enumerate(given.split("\n"), 1):
        for how in re.findall(r"// fired: (\S+)", line):
            assert (number, how) in fired


@pytest.mark.parametrize("path", sorted(FILES.rglob("*.ir")), ids=lambda path: str(path.relative_to(FILES)))
def test_file(path):
    check(path.read_text(), str(path))


@pytest.mark.parametrize(
    "remark, expectation",
    [
        ("", ""),
        ("", "// ---- expect\nfunc @f(%y: i1) {\nreturn\n}"),
        ("// fired: other", "// ---- expect\nfunc @f() {\nreturn\n}"),
    ],
)
def test_the_runner_can_fail(remark, expectation):
    with pytest.raises(AssertionError):
        check(f"// passes: dce\nfunc @f() {{\n%x = const 1 : i64 {remark}\nreturn\n}}\n{expectation}")
