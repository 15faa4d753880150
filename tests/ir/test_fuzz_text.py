"""Damaged IR text gets a `ParseError` that points into it. What still verifies reads back, and passes can take it.

For a longer run: `BURNISH_TEST_MUTANTS=200000 pytest tests/ir/test_fuzz_text.py`.
"""

import os
import random
import re
from collections import Counter
from functools import cache
from pathlib import Path

import pytest
from passes.test_large import steps

from burnish import passes
from burnish.ir import InvalidIR, ParseError, parse_module, print_dot, print_module, verify
from burnish.ir.registry import OPS, TYPES, load_standard_dialects
from burnish.ir.text import parser
from burnish.ir.text.tokens import MAX_NESTING
from burnish.target import Target
from burnish.toolkit import all_passes

MUTANTS = int(os.environ.get("BURNISH_TEST_MUTANTS", "2000"))
PIECE = re.compile(r'"(?:[^"\\\n]|\\.)*"|[%^@]?-?[\w.]+|.|\n')
ODD = [*'\0\\-"%^@é²{}<>(),:=\n', "None", "()", "0", "-1", "2", "1.5", "nan", str(2**63), "i1", "i8", "f32", '""']
GENERIC = [each for each in map(vars(passes).get, passes.__all__) if isinstance(each, passes.Pass)]


@cache
def corpus():
    """The stored files, and each function of the passes' tests."""
    tests = Path(__file__).parents[1]
    texts = [path.read_text("utf-8") for path in sorted(tests.glob("ir/stored/*/*.ir"))]
    for path in sorted(tests.glob("*/files/*.ir")):
        texts += re.split(r"\n(?=func )", re.sub(r"//.*", "", path.read_text("utf-8")))[1:]
    load_standard_dialects()
    return [PIECE.findall(text) for text in texts if text.count("\n") < 200]


def family(piece):
    """Pieces that can stand for each other, as far as the syntax goes."""
    if piece in OPS:
        return "op"
    if piece in TYPES or re.fullmatch(r"[if]\d+", piece):
        return "type"
    return "number" if piece.lstrip("-")[:1].isdigit() else piece[:1]


def mutant(seed):
    rng = random.Random(seed)
    pieces = rng.choice(corpus()).copy()
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        at = rng.choice([at for at, piece in enumerate(pieces) if piece != " "])
        how = rng.random()
        if how < 0.6:  # Mostly well formed, so that the verifier and the passes get their turn.
            at = rng.choice([at for at, piece in enumerate(pieces) if len(piece) > 1 or piece.isdigit()])
            standard = [name for name, kind in OPS.items() if kind.__module__.startswith("burnish")]
            spare = [*pieces, *(ODD + sorted(standard) if rng.random() < 0.4 else ())]
            pieces[at] = rng.choice([piece for piece in spare if family(piece) == family(pieces[at])])
        elif how < 0.8:
            lines = "".join(pieces).split("\n")
            line = lines[rng.randrange(len(lines))] if how < 0.65 else lines.pop(rng.randrange(len(lines)))
            lines.insert(rng.randrange(len(lines) + 1), line * (how < 0.73))
            pieces = PIECE.findall("\n".join(lines))
        elif how < 0.98:
            pieces[at] = rng.choice(["", rng.choice(ODD), rng.choice(pieces), pieces[at] + rng.choice(ODD)])
        else:
            return "".join(pieces[:at])
    return "".join(pieces)


def outcome(seed, known):
    text = mutant(seed)
    try:
        module = parse_module(text)
    except ParseError as error:
        lines = text.split("\n")
        assert 1 <= error.location.column <= len(lines[error.location.line - 1]) + 1
        assert str(error).endswith("^")
        return "invalid" if isinstance(error.__context__, InvalidIR) else "malformed"
    assert module.main.is_identical(parse_module(print_module(module)).main)
    print_dot(module)
    rng = random.Random(seed)
    passes.PassManager(rng.choices(GENERIC, k=3), verify_each=True).run(module)
    step = known[rng.choice(["structure", "to-fused", "to-loops", "to-optimized", "to-lowered"])]
    try:
        passes.PassManager([step]).run(module, passes.PassContext(target=Target(vector_bytes=16)))
    except InvalidIR:
        return "valid"
    verify(module)
    return "lowered"


def test_mutants():
    outcomes, known = Counter(), all_passes()
    for seed in range(MUTANTS):
        try:
            outcomes[outcome(seed, known)] += 1
        except Exception as error:
            error.add_note(f"on mutant {seed}:\n{mutant(seed)}")
            raise
    assert min(outcomes[each] for each in ("malformed", "invalid", "valid", "lowered")) > MUTANTS // 50


def test_the_fuzzer_notices_a_verifier_that_checks_nothing(monkeypatch):
    monkeypatch.setattr(parser, "verify", lambda module: None)
    with pytest.raises(Exception, match="on mutant"):
        test_mutants()


def nested(depth):
    loops = "".join(f"%r{n} = flow.while %x : i64 {{\n^(%k{n}: i64):\n%m{n} = int.mul %x, %x\n" for n in range(depth))
    ends = "".join(f"flow.continue %c, %{'mr'[n < depth - 1]}{min(n + 1, depth - 1)}\n}}\n" for n in range(depth)[::-1])
    return f"func @f(%x: i64, %c: i1) -> i64 {{\n{loops}{ends}return %r0\n}}"


def test_the_deepest_nesting_that_parses_can_be_optimized():
    for each in GENERIC:
        module = parse_module(nested(MAX_NESTING - 1))
        each(module.main)
        verify(module)
    assert module.main.clone().is_equiv(parse_module(print_module(module)).main)
    with pytest.raises(ParseError, match=f"nested more than {MAX_NESTING} deep"):
        parse_module(nested(MAX_NESTING))


@pytest.mark.parametrize(
    "text",
    [
        "(" * 200_000,
        "ref<" * 200_000,
        '"' + '\\"' * 200_000,
        "1" * 200_000,
        "x" * 200_000,
        " " * 200_000 + "?",
        "1 : i64 at " + '("f", 1, 1, 1, "f") from ' * 5_000,
    ],
    ids=lambda text: text[:4],
)
def test_huge_constants_get_a_short_error(text):
    with pytest.raises(ParseError) as caught:
        parse_module(f"func @f() {{\n%x = const {text}\nreturn\n}}")
    assert len(str(caught.value)) < 1000


def test_many_uses_before_their_definitions_take_linear_time():
    def text(count):
        names = [f"%v{n}" for n in range(count)]
        constants = "".join(f"{name} = const 1 : i64\n" for name in names)
        return f"func @f() {{\ncf.br ^a\n^b:\nreturn {', '.join(names)}\n^a:\n{constants}cf.br ^b\n}}"

    assert steps(parse_module, text(800), "", False) < 4.5 * steps(parse_module, text(200), "", False)
