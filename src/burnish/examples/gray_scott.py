"""Two chemicals that react and diffuse on a grid, stepped in place."""

from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def laplacian(c: Floats) -> Floats:
    return c[:-2, 1:-1] + c[2:, 1:-1] + c[1:-1, :-2] + c[1:-1, 2:] - 4.0 * c[1:-1, 1:-1]


def gray_scott(u: Floats, v: Floats, feed: float, kill: float, steps: int) -> None:
    inner_u = u[1:-1, 1:-1]
    inner_v = v[1:-1, 1:-1]
    for _ in range(steps):
        reaction = inner_u * inner_v**2
        inner_u += 0.16 * laplacian(u) - reaction + feed * (1.0 - inner_u)
        inner_v += 0.08 * laplacian(v) + reaction - (feed + kill) * inner_v


def inputs(rng: Generator, n: int) -> Arguments:
    return rng.uniform(0.5, 1.0, (n, n)), rng.uniform(0.0, 0.3, (n, n)), 0.035, 0.06, 20


PROGRAM = Program(gray_scott, inputs, "chemistry", Style.ARRAY, small=16, large=400)
