"""How often does the paper's recipe solve the symmetry task, and is the answer always 1 : 2 : 4?

A start counts as solved when all 64 outputs are on the right side of 0.5.
"""

from collections import Counter
from functools import partial
from math import isclose
from typing import NamedTuple

from helpers import paper_plots
from helpers.seeds import executor_for, parse, rate, sweep
from symmetry import SWEEPS, measure, pattern, train

RECIPES = [(0.1, SWEEPS), (0.1, 5000), (0.05, SWEEPS)]  # ε and sweeps; the paper's comes first
EVERY = 5  # sweeps between the errors that are kept for the picture


class Run(NamedTuple):
    solved: bool
    error: float
    sizes: list[float]
    mismatch: float
    curve: list[float]


def trial(seed, lr=0.1, sweeps=SWEEPS):
    model, errors = train(seed, lr, sweeps)
    error, right = measure(model)
    return Run(right == 64, error, *pattern(model), errors[:SWEEPS:EVERY])


def ratio(sizes):
    for name, known in [("1 : 2 : 4", [1, 2, 4]), ("2 : 3 : 4", [1, 1.5, 2])]:
        if all(map(partial(isclose, rel_tol=0.1), sizes, known)):
            return name
    return "another ratio"


def main(arguments=None):
    options = parse(__doc__, 1000, arguments)
    results = []
    with executor_for(options) as executor:
        for lr, sweeps in RECIPES:
            runs = sweep(partial(trial, lr=lr, sweeps=sweeps), options.seeds, executor)
            print(f"ε = {lr:.2f}, {sweeps:,} sweeps: solves {rate([run.solved for run in runs])}")
            results.append(runs)

    runs = results[0]
    solved = [run for run in runs if run.solved]
    waiting = sum(abs(run.error - 4) < 0.01 for run in runs)
    mirrored = sum(run.mismatch < 0.05 for run in solved)
    print(f"\nWith the paper's recipe, {waiting} are within 0.01 of the plateau at E = 4.")
    print(f"Of the {len(solved)} solved, {mirrored} have weights mirrored to within 5%.")
    ratios = Counter(ratio(run.sizes) for run in solved)
    for name, count in ratios.most_common():
        print(f"  {count:4} have sizes in {name}" + " (to within 10%)" * (":" in name))
    paper_plots.symmetry_seeds(options.out / "symmetry_seeds.png", runs, EVERY, ratios)


if __name__ == "__main__":
    main()
