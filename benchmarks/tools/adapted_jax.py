"""Array programs in JAX's functional style: no stores, and time steps in a `lax` loop so that they are not unrolled."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from benchmarks.programs.dam_break import GRAVITY, rusanov
from benchmarks.programs.forest_fire import ASH, BURNING, TREE
from benchmarks.programs.logistic_fit import sigmoid
from benchmarks.programs.spiking_neurons import REST, THRESHOLD
from burnish.examples.gray_scott import laplacian

State = tuple[Array, ...]


class Updated(NamedTuple):
    """A result, with the new values of the arguments that the plain function mutates."""

    result: Any
    arguments: dict[str, Array]


def dam_break(depth: Array, discharge: Array, dx: float, steps: int) -> Updated:
    def step(_: int, state: State) -> State:
        depth, discharge, elapsed = state
        velocity = discharge / depth
        wave = jnp.abs(velocity) + jnp.sqrt(GRAVITY * depth)
        dt = 0.4 * dx / wave.max()
        speed = jnp.maximum(wave[:-1], wave[1:])
        mass = rusanov(depth, discharge, speed)
        momentum = rusanov(discharge, discharge * velocity + 0.5 * GRAVITY * depth**2, speed)
        depth = depth.at[1:-1].add(-dt / dx * jnp.diff(mass))
        return depth, discharge.at[1:-1].add(-dt / dx * jnp.diff(momentum)), elapsed + dt

    depth, discharge, elapsed = lax.fori_loop(0, steps, step, (depth, discharge, 0.0))
    return Updated(elapsed, {"depth": depth, "discharge": discharge})


def forest_fire(land: Array, moisture: Array, steps: int) -> Updated:
    def step(land: Array, _: None) -> State:
        fire = (land == BURNING).astype(jnp.uint8)
        neighbors = fire[:-2, 1:-1] + fire[2:, 1:-1] + fire[1:-1, :-2] + fire[1:-1, 2:]
        catches = (land[1:-1, 1:-1] == TREE) & (0.6 * neighbors > moisture)
        return jnp.where(jnp.pad(catches, 1), BURNING, jnp.where(fire, ASH, land)), catches.sum()

    land, burnt = lax.scan(step, land, length=steps)
    return Updated(burnt, {"land": land})


def gray_scott(u: Array, v: Array, feed: float, kill: float, steps: int) -> Updated:
    def step(_: int, state: State) -> State:
        u, v = state
        inner_u, inner_v = u[1:-1, 1:-1], v[1:-1, 1:-1]
        reaction = inner_u * inner_v**2
        u = u.at[1:-1, 1:-1].set(inner_u + 0.16 * laplacian(u) - reaction + feed * (1.0 - inner_u))
        return u, v.at[1:-1, 1:-1].set(inner_v + 0.08 * laplacian(v) + reaction - (feed + kill) * inner_v)

    u, v = lax.fori_loop(0, steps, step, (u, v))
    return Updated(None, {"u": u, "v": v})


def logistic_fit(x: Array, y: Array, rate: float, penalty: float, steps: int) -> State:
    def step(_: int, weights: Array) -> Array:
        error = sigmoid(x @ weights) - y
        return weights - rate * (x.T @ error / len(y) + penalty * weights)

    weights = lax.fori_loop(0, steps, step, jnp.zeros(x.shape[1]))
    p = sigmoid(x @ weights)
    return weights, -jnp.mean(y * jnp.log(p) + (1.0 - y) * jnp.log(1.0 - p))


def spiking_neurons(voltage: Array, current: Array, dt: float, steps: int) -> Updated:
    def step(_: int, state: State) -> State:
        voltage, adaptation, spikes, activity = state
        voltage += dt / 10.0 * (REST - voltage + current - adaptation - 20.0 * activity)
        fired = voltage > THRESHOLD
        adaptation = adaptation * (1.0 - dt / 100.0) + 1.5 * fired
        return jnp.where(fired, REST, voltage), adaptation, spikes + fired, fired.mean(dtype=jnp.float64)

    start = voltage, jnp.zeros_like(voltage), jnp.zeros(len(voltage), dtype=jnp.int64), 0.0
    voltage, _, spikes, _ = lax.fori_loop(0, steps, step, start)
    return Updated(spikes, {"voltage": voltage})


ADAPTED = {kernel.__name__: kernel for kernel in (dam_break, forest_fire, gray_scott, logistic_fit, spiking_neurons)}
