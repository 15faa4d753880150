"""An extensible SSA IR. It knows nothing of Python or NumPy: those are dialects."""

from importlib import import_module
from typing import TYPE_CHECKING

from burnish.ir.builder import Builder, Rewriter
from burnish.ir.core import Block, InvalidIR, Op, Region, Value
from burnish.ir.equivalence import is_equiv, is_identical
from burnish.ir.evaluation import Evaluates, RunsRegions
from burnish.ir.fields import attribute, operand, operands, region, successor, successors
from burnish.ir.function import FunctionDefinition, Module, clone_op, clone_region
from burnish.ir.location import UNKNOWN, Location
from burnish.ir.types import FloatType, IntType, RefType, Type, VectorType, f32, f64, i1, i8, i16, i32, i64, i128
from burnish.ir.verify import verify

if TYPE_CHECKING:
    from burnish.ir.text import ParseError, parse_function, parse_module, print_dot, print_function, print_module
else:

    def __getattr__(name):
        """The text form is imported when first needed, since compiling does without it."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("burnish.ir.text"), name)


__all__ = [
    "UNKNOWN", "Block", "Builder", "Evaluates", "FloatType", "FunctionDefinition", "IntType", "InvalidIR", "Location",
    "Module", "Op", "ParseError", "RefType", "Region", "Rewriter", "RunsRegions", "Type", "Value", "VectorType",
    "attribute", "clone_op", "clone_region", "f32", "f64", "i1", "i8", "i16", "i32", "i64", "i128", "is_equiv",
    "is_identical", "operand", "operands", "parse_function", "parse_module", "print_dot", "print_function",
    "print_module", "region", "successor", "successors", "verify",
]  # fmt: skip
