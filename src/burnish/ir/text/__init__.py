"""The text form of the IR. It follows from each op's declared fields, and `docs/ir.md` describes it."""

from burnish.ir.text.printer import FORMAT_VERSION, print_function, print_module, print_type

__all__ = ["FORMAT_VERSION", "print_function", "print_module", "print_type"]
