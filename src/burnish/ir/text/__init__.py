"""The text form of the IR. It follows from each op's declared fields, and `docs/ir.md` describes it."""

from burnish.ir.text.dot import print_dot
from burnish.ir.text.parser import parse_function, parse_module
from burnish.ir.text.printer import FORMAT_VERSION, print_function, print_module, print_type
from burnish.ir.text.tokens import ParseError

__all__ = [
    "FORMAT_VERSION", "ParseError", "parse_function", "parse_module", "print_dot", "print_function", "print_module",
    "print_type",
]  # fmt: skip
