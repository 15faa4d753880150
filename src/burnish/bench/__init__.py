"""Describe, check and time a benchmark program. Shared by `burnish bench` and the comparison with other compilers."""
