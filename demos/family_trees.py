"""Can a network learn two family trees well enough to answer questions it was never asked?

Figures 2 to 4 of Rumelhart, Hinton and Williams (1986). Each seed picks the starting weights, and
4 of the 104 questions to hold out. helpers/family_net.py has the net and its recipes.
"""

from functools import partial
from statistics import correlation, fmean, median
from typing import NamedTuple

from helpers import paper_plots
from helpers.families import FEATURES, PEOPLE, split
from helpers.family_net import RECIPES, marks, train
from helpers.seeds import executor_for, parse, rate, sweep


class Run(NamedTuple):
    training: list[bool]
    held_out: dict[tuple[str, str], bool]
    weights: list[list[float]]  # of each person unit


def trial(recipe, seed):
    training, held_out = split(seed)
    model = train(recipe, training, seed)
    right = marks(model, training + held_out)
    weights = [[weight.data for weight in unit.w] for unit in model.person.neurons]
    return Run(right[:100], dict(zip(held_out, right[100:], strict=True)), weights)


def scores(runs):
    training = fmean(right for run in runs for right in run.training)
    held_out = [right for run in runs for right in run.held_out.values()]
    return f"training {training:6.1%}, held out {rate(held_out)}"


def likeness(weights):
    """How closely one unit's 24 weights follow each feature of the 24 people."""
    return {name: abs(correlation(weights, feature)) for name, feature in FEATURES.items()}


def main(arguments=None):
    options = parse(__doc__, 10, arguments)
    results = {}
    print("Questions with all 24 outputs on the right side of 0.5:")
    with executor_for(options) as executor:
        for name, recipe in RECIPES.items():
            results[name] = sweep(partial(trial, recipe), options.seeds, executor)
            print(f"  {name:12} {scores(results[name])}")

    answers = [answer for run in results["best"] for answer in run.held_out.items()]
    misses = [relation for (_, relation), right in answers if not right]
    spouses = misses.count("husband") + misses.count("wife")
    print(f"Of the best recipe's {len(misses)} misses, {spouses} ask for a husband or a wife.")

    print("\nThe person unit that best follows each feature (size of correlation, median run):")
    for name, runs in results.items():
        found = [[likeness(unit) for unit in run.weights] for run in runs]
        best = {f: median(max(unit[f] for unit in units) for units in found) for f in FEATURES}
        print(f"  {name:12}", ", ".join(f"{feature} {r:.2f}" for feature, r in best.items()))

    units = [(unit, likeness(unit)) for unit in results["logistic"][0].weights]
    paper_plots.person_units(options.out / "family_trees.png", PEOPLE, units)


if __name__ == "__main__":
    main()
