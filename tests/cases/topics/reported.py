import numpy as np
from cases import case


@case(lambda: (np.arange(9.0).reshape(3, 3) ** 2,), lambda: (np.asfortranarray(np.arange(25).reshape(5, 5) % 7),))
def antisymmetrize_in_place(grad):
    """Wrong result: an in-place update reads elements it has already overwritten."""
    grad -= grad.T
    return grad


@case(
    lambda: (np.array([[1.0, 2.0, 0.5], [-3.0, 1.0, 4.0], [8.0, 0.0, 2.0]]), 0),
    lambda: (np.array([[9.0, 1.0], [2.0, 3.0]]), 0),
)
def partial_pivot_swap(lu, col):
    """Wrong result: a row exchange by list indexing is lost or duplicates a row."""
    best = col + np.argmax(np.abs(lu[col:, col]))
    lu[[col, best]] = lu[[best, col]]
    return best


@case(lambda: (np.ones(7), 0.25), lambda: (np.ones(7, dtype=np.float32), 0.25))
def damp_interior_through_asarray(field, factor):
    """Wrong result: asarray must alias when the dtype matches and copy otherwise."""
    interior = np.asarray(field[1:-1], dtype=np.float64)
    interior *= factor
    return field.sum()


@case(
    lambda: (np.arange(20.0).reshape(4, 5), np.array([0.5, 2.0, 4.0])),
    lambda: (np.arange(8.0).reshape(4, 2), np.array([3.0])),
)
def layer_weighted_total(density, thickness):
    """Wrong result: a reduction fused with a broadcast visits the wrong elements."""
    layers = thickness.size
    return np.sum(density[:layers] * thickness[:, None])


@case(
    lambda: (np.arange(12.0).reshape(4, 3), 9),
    lambda: (np.arange(12.0).reshape(4, 3), 4),
    lambda: (np.arange(12.0).reshape(4, 3), 1),
)
def discard_burn_in(chain, burn):
    """Wrong result: a slice starting past the end is not empty."""
    kept = chain[burn:]
    return kept.shape, kept.sum(axis=0)


@case(lambda: (np.full(200_000, 0.1, dtype=np.float32),))
def float32_total_dose(dose):
    """Wrong result: a running float32 sum drifts where NumPy's pairwise sum does not."""
    return (dose * 1.5).sum()


@case(
    lambda: (np.linspace(0.0, 1.0, 5, dtype=np.float32), 0.1, 6),
    lambda: (np.linspace(0.0, 1.0, 5, dtype=np.float32), 0.1, 0),
)
def float32_logistic_steps(u, dt, steps):
    """Refusal: Python floats widen a float32 state, so the loop fails to type."""
    for _ in range(steps):
        u = u + dt * u * (1.0 - u)
    return u


@case(lambda: (np.uint64(2**62) + np.array([0, 99, 201, 300], dtype=np.uint64), 100))
def count_clock_gaps(ticks, dead_time):
    """Wrong result: uint64 plus a Python int goes through float64 and loses low bits."""
    gaps = 0
    for i in range(1, ticks.size):
        if ticks[i] > ticks[i - 1] + dead_time:
            gaps += 1
    return gaps


@case(lambda: (20, 10), lambda: (64, 32), lambda: (90, 45))
def count_microstates(sites, particles):
    """Wrong result: Python ints wrap at 64 bits, even when only a temporary is too big."""
    ways = 1
    for j in range(particles):
        ways = ways * (sites - j) // (j + 1)
    return ways


@case(
    lambda: (np.array([-(2**63), -11, 11], dtype=np.int64), np.array([-1, 4, -4], dtype=np.int64)),
    lambda: (np.array([-(2**15), 9], dtype=np.int16), np.array([-1, 0], dtype=np.int16)),
)
def cell_and_offset(position, period):
    """Crash: dividing the most negative integer by -1 traps in hardware."""
    return np.floor_divide(position, period), np.remainder(position, period)


@case(
    lambda: (np.array([1.0, 4.0, np.nan, 2.0, 9.0]),),
    lambda: (np.array([np.nan, 4.0, 1.0]),),
    lambda: (np.append(np.arange(66.0), np.nan),),
    lambda: (np.zeros(0),),
)
def spectrum_peak_with_dropout(flux):
    """Wrong result: max, min and argmax skip a NaN depending on its position."""
    return flux.max() - flux.min(), np.argmax(flux)


@case(
    lambda: (np.array([0.3, 0.7, 1.1, 1.9]), np.array([0.3, 0.7, 1.1, 1.9])),
    lambda: (np.array([5.0, 13.0]), np.array([3.0, 5.0])),
)
def invariant_mass_of_photon(energy, momentum):
    """Wrong result: an exact zero turns negative when a product is fused into a subtraction."""
    return np.sqrt(energy * energy - momentum * momentum)


@case(lambda: (np.array([0.25, 1.5, -0.75]), np.array([1.0, 1.0, 0.0])))
def penalize_closed_channels(logit, is_open):
    """Wrong result: reassociation lets a huge penalty times zero swallow small terms."""
    shifted = logit + (is_open - 1.0) * 1e25
    return shifted - np.max(shifted)


@case(
    lambda: (np.arange(4.0), np.array([0, 1, 0, 1, 1])),
    lambda: (np.arange(4.0), np.array([0, 1, 0])),
    lambda: (np.arange(4.0), np.array([0, 1, 0, 1])),
)
def mean_of_unflagged(values, flags):
    """Missing error: a boolean mask of the wrong length is accepted."""
    return values[flags == 0].mean()


@case(
    lambda: (np.zeros((2, 3)), np.ones((2, 2)), 0.5),
    lambda: (np.zeros((1, 3)), np.ones((2, 3)), 0.5),
    lambda: (np.zeros((2, 3)), np.arange(3.0), 0.5),
)
def kick_velocities(velocity, accel, dt):
    """Missing error: an in-place operator skips the broadcast check and reads out of range."""
    velocity += dt * accel


@case(lambda: (np.linspace(0.0, 2.0, 9),), lambda: (np.linspace(-1.0, 1.0, 5001),))
def flux_then_divergence(u):
    """Wrong result: adjacent loops are fused although the second reads a neighbour of the first."""
    n = u.size
    flux = np.zeros(n)
    change = np.zeros(n)
    for i in range(n):
        flux[i] = 0.5 * u[i] * u[i]
    for i in range(n):
        change[i] = flux[(i + 1) % n] - flux[i - 1]
    return change


@case(lambda: (np.arange(24.0).reshape(2, 3, 4) ** 2,), lambda: (np.arange(24, dtype=np.float32).reshape(4, 3, 2).T,))
def standardize_each_image(stack):
    """Refusal: reductions with a tuple of axes and keepdims."""
    centred = stack - stack.mean(axis=(1, 2), keepdims=True)
    return centred / stack.std(axis=(-2, -1), keepdims=True)


@case(
    lambda: (np.arange(12.0).reshape(3, 4), 7.5),
    lambda: (np.arange(12.0).reshape(3, 4).T, 4.5),
    lambda: (np.zeros((2, 2)), 1.0),
)
def clamp_saturated_pixels(image, full_well):
    """Refusal: reading and writing through a two-dimensional boolean mask."""
    hot = image > full_well
    excess = image[hot] - full_well
    image[hot] = full_well
    return excess


@case(lambda: (np.arange(24.0).reshape(6, 4), 2), lambda: (np.arange(24.0).reshape(4, 6).T, 1))
def fold_one_channel(recording, channel):
    """Refusal: reshaping a strided column, which NumPy does as a writable view."""
    folded = recording[:, channel].reshape(-1, 3)
    folded[:, 0] = 0.0
    return folded.sum(axis=0)


@case(
    lambda: (np.array([[300, 1025], [7, 40000]], dtype=np.dtype(np.uint16).newbyteorder()), 5.0),
    lambda: (np.array([[300, 1025], [7, 40000]], dtype=np.uint16), 5.0),
)
def subtract_bias_from_swapped_bytes(raw, bias):
    """Refusal: detector data stored in non-native byte order."""
    return raw - bias
