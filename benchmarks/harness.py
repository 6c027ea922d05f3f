"""Timing shared by the benchmarks: one process per contender, and a Markdown table at the end."""

import importlib
import multiprocessing
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor


def seconds(function, budget=1.0, at_least=3):
    """The median time of one call, after a warm-up, with the garbage collector at its defaults."""
    start = time.perf_counter()
    function()
    calls = max(1, int(0.002 / (time.perf_counter() - start)))
    samples, deadline = [], time.perf_counter() + budget
    while len(samples) < at_least or time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(calls):
            function()
        samples.append((time.perf_counter() - start) / calls)
    return statistics.median(samples)


def alone(function, *arguments):
    """Call a module-level function in a new process, so that contenders share no heap."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def import_compiler():
    """Imports are not timed, for anyone, and we put some of ours off until they are needed."""
    for name in ("training.compiled", "training.predictor", "derivatives.arrays"):
        importlib.import_module(f"autograd_mini.{name}")


def peak_memory():
    """The most bytes that this process has held."""
    import resource  # which Windows lacks

    most = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return most if sys.platform == "darwin" else 1024 * most


def duration(time_in_seconds):
    unit, size = next(
        (pair for pair in [("s", 1), ("ms", 1e-3)] if time_in_seconds >= pair[1]), ("µs", 1e-6)
    )
    return f"{float(f'{time_in_seconds / size:.3g}'):g} {unit}"


def table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
