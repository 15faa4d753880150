"""Lists, dicts and sets on the heap, written in the Python that burnish compiles over the primitives of `words`."""
