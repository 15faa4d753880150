"""Run the benchmark programs under burnish and its peers. README.md in this folder gives the method."""
