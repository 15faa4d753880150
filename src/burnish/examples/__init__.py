"""The programs that `burnish bench` compiles: ordinary Python and NumPy, tuned for no compiler."""

from burnish.examples import (
    black_scholes,
    collatz,
    gray_scott,
    julia_set,
    layer_norm,
    lennard_jones,
    nearest_station,
    smith_waterman,
    transformer,
)

EXAMPLES = (
    black_scholes.PROGRAM,
    gray_scott.PROGRAM,
    layer_norm.PROGRAM,
    nearest_station.PROGRAM,
    transformer.PROGRAM,
    julia_set.PROGRAM,
    smith_waterman.PROGRAM,
    lennard_jones.PROGRAM,
    collatz.PROGRAM,
)
