"""Every benchmark program by name: the examples bundled with burnish, and those in this folder."""

from benchmarks.programs import (
    cloud_in_cell,
    dam_break,
    epidemic_peaks,
    equalizer,
    forest_fire,
    ising_sweeps,
    kmeans,
    ladder_filter,
    logistic_fit,
    mesh_measures,
    pagerank,
    radial_velocity,
    ray_spheres,
    rolling_anomalies,
    sobel_edges,
    spiking_neurons,
    structure_factor,
    viterbi,
)
from burnish.examples import EXAMPLES

_OWN = (
    cloud_in_cell.PROGRAM,
    dam_break.PROGRAM,
    epidemic_peaks.PROGRAM,
    equalizer.PROGRAM,
    forest_fire.PROGRAM,
    ising_sweeps.PROGRAM,
    kmeans.PROGRAM,
    ladder_filter.PROGRAM,
    logistic_fit.PROGRAM,
    mesh_measures.PROGRAM,
    pagerank.PROGRAM,
    radial_velocity.PROGRAM,
    ray_spheres.PROGRAM,
    rolling_anomalies.PROGRAM,
    sobel_edges.PROGRAM,
    spiking_neurons.PROGRAM,
    structure_factor.PROGRAM,
    viterbi.PROGRAM,
)

PROGRAMS = {program.name: program for program in sorted(EXAMPLES + _OWN, key=lambda p: (p.style, p.name))}
