"""The native code that all compiled functions share. It is LLVM text, compiled once in each process."""
