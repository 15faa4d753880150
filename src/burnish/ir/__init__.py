"""An extensible SSA IR. It knows nothing of Python or NumPy: those are dialects."""

from typing import TYPE_CHECKING

from burnish.deferring import defer_names
from burnish.ir.builder import Builder, Rewriter
from burnish.ir.core import Block, InvalidIR, Op, Region, Value
from burnish.ir.evaluation import Evaluates, RunsRegions
from burnish.ir.fields import attribute, operand, operands, region, successor, successors
from burnish.ir.function import FunctionDefinition, Module, clone_op, clone_region
from burnish.ir.location import UNKNOWN, Location
from burnish.ir.types import FloatType, IntType, RefType, Type, VectorType, f32, f64, i1, i8, i16, i32, i64, i128

if TYPE_CHECKING:
    from burnish.ir.equivalence import is_equiv, is_identical
    from burnish.ir.text import ParseError, parse_function, parse_module, print_dot, print_function, print_module
    from burnish.ir.verify import verify

_TEXT = "ParseError parse_function parse_module print_dot print_function print_module"
defer_names(__name__, {"equivalence": "is_equiv is_identical", "text": _TEXT, "verify": "verify"})

__all__ = [
    "UNKNOWN", "Block", "Builder", "Evaluates", "FloatType", "FunctionDefinition", "IntType", "InvalidIR", "Location",
    "Module", "Op", "ParseError", "RefType", "Region", "Rewriter", "RunsRegions", "Type", "Value", "VectorType",
    "attribute", "clone_op", "clone_region", "f32", "f64", "i1", "i8", "i16", "i32", "i64", "i128", "is_equiv",
    "is_identical", "operand", "operands", "parse_function", "parse_module", "print_dot", "print_function",
    "print_module", "region", "successor", "successors", "verify",
]  # fmt: skip
