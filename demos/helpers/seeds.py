"""One experiment over many seeds, in this process or on any concurrent.futures executor."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from math import sqrt
from multiprocessing import get_context
from statistics import median

from helpers.common import command_line

MOST_TASKS = 64  # a run can take less time than sending it, so each task holds several


def sweep(trial, seeds, executor=None):
    """[trial(seed) for seed in seeds], with the same results wherever it runs."""
    seeds = list(seeds)
    if executor is None:
        return [trial(seed) for seed in seeds]
    size = len(seeds) // MOST_TASKS + 1
    tasks = [seeds[start : start + size] for start in range(0, len(seeds), size)]
    return [result for results in executor.map(partial(sweep, trial), tasks) for result in results]


def rate(successes):
    """The share that are true, with Wilson's 95% interval."""
    count, hits, z = len(successes), sum(successes), 1.96
    spread = z * sqrt(hits * (count - hits) / count + z**2 / 4)
    low, high = [(hits + z**2 / 2 + side * spread) / (count + z**2) for side in (-1, 1)]
    return f"{hits:,} of {count:,} ({hits / count:.1%}; 95% interval {abs(low):.1%} to {high:.1%})"


def convergence(runs, goal):
    """How many runs, each a list of errors that stops at the goal, reached it, and how soon."""
    reached = [errors[-1] <= goal for errors in runs]
    sweeps = [len(errors) for errors in runs if errors[-1] <= goal]
    speed = f", in a median of {median(sweeps):,.0f} sweeps" if sweeps else ""
    return f"Seeds that reach E ≤ {goal}: {rate(reached)}{speed}."


def parse(question, runs, arguments):
    """The shared options, and those of a sweep. Its `.seeds` count up from --seed."""
    parser = command_line(question)
    parser.add_argument("--runs", type=positive, default=runs, help="how many seeds to try")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--processes", type=positive, help="run on a pool of this many processes")
    where.add_argument("--dask", type=positive, help="run on this many local Dask workers")
    where.add_argument("--scheduler", help="run on the Dask cluster at this address")
    options = parser.parse_args(arguments)
    options.seeds = range(options.seed, options.seed + options.runs)
    return options


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, got {text}")
    return int(text)


@contextmanager
def executor_for(options):
    if options.processes:
        with ProcessPoolExecutor(options.processes, get_context("spawn")) as executor:
            yield executor
    elif options.dask or options.scheduler:
        try:
            from dask.distributed import Client
        except ImportError:
            raise SystemExit('This needs Dask: pip install "dask[distributed]"') from None
        local = {"n_workers": options.dask, "threads_per_worker": 1, "dashboard_address": None}
        with Client(options.scheduler) if options.scheduler else Client(**local) as client:
            yield client.get_executor()
    else:
        yield None
