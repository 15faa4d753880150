"""Each family of library functions, timed against NumPy: `python -m benchmarks.families`."""
