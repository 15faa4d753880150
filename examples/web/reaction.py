"""Two chemicals that react and diffuse on a torus (the Gray-Scott model). Run this file to export it for the page."""

import sys
from pathlib import Path

import numpy as np

import burnish

# From the empty dish to the highest ridge.
STOPS = np.array([[9, 14, 33], [18, 52, 92], [22, 134, 150], [120, 214, 176], [250, 226, 150], [255, 250, 238]])
LEVELS = np.linspace(0, len(STOPS) - 1, 256)
PALETTE = np.stack([np.interp(LEVELS, np.arange(len(STOPS)), channel) for channel in STOPS.T], axis=1).astype("f4")


def wrap(c):
    """Each edge of the grid holds a copy of the opposite side."""
    c[0], c[-1] = c[-2], c[1]
    c[:, 0], c[:, -1] = c[:, -2], c[:, 1]


def laplacian(c):
    return c[:-2, 1:-1] + c[2:, 1:-1] + c[1:-1, :-2] + c[1:-1, 2:] - 4.0 * c[1:-1, 1:-1]


def advance(u, v, feed, kill, steps):
    """Take some steps in time. `u` is fed in, `v` turns it into more of itself, and both drain away."""
    food, eater = u[1:-1, 1:-1], v[1:-1, 1:-1]
    for _ in range(steps):
        wrap(u)
        wrap(v)
        eaten = food * eater**2
        food += 0.2 * laplacian(u) - eaten + feed * (1.0 - food)
        # The trace keeps `v` from fading into subnormal numbers, which are slow.
        eater += 0.1 * laplacian(v) + eaten - (feed + kill) * eater + 1e-12


def drop(u, v, x, y, radius):
    """Put in a round drop of `v`."""
    rows, columns = np.arange(u.shape[0]), np.arange(u.shape[1])
    inside = (rows[:, None] - y) ** 2 + (columns - x) ** 2 < radius**2
    u[inside], v[inside] = 0.5, 0.25


def paint(v, pixels):
    """Colour `v` as a landscape that is lit from the upper left, and give the share of the dish that it covers."""
    height = v[1:-1, 1:-1]
    light = 1.0 + 1.6 * (v[2:, 1:-1] - v[:-2, 1:-1] + v[1:-1, 2:] - v[1:-1, :-2])
    level = np.clip(height * 600.0, 0.0, 255.0).astype(np.int32)
    for channel in range(3):
        pixels[:, :, channel] = np.clip(PALETTE[level, channel] * light, 0.0, 255.0)
    pixels[:, :, 3] = 255
    return np.mean(height > 0.1)


def export(folder):
    u, v, pixels = np.ones((66, 98), np.float32), np.zeros((66, 98), np.float32), np.zeros((64, 96, 4), np.uint8)
    functions = [(advance, u, v, 0.055, 0.062, 10), (drop, u, v, 20.0, 20.0, 5.0), (paint, v, pixels)]
    return burnish.export(functions, to=Path(folder, "reaction.wasm"))


if __name__ == "__main__":
    print(*export(sys.argv[1] if sys.argv[1:] else Path(__file__).parent), sep="\n")
