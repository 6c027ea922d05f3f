"""Which parts of the best family-tree recipe matter?

One step of the search: change one thing at a time, and score it on splits kept for tuning.
"""

from functools import partial

from family_trees import scores, trial
from helpers import paper_plots
from helpers.family_net import RECIPES, papers_error
from helpers.seeds import executor_for, parse, sweep

FIRST_TUNING_SEED = 1000  # lower seeds are kept for the final scores
CHANGES = {
    "no change": {},
    "no noise": {"code_noise": 0},
    "no weight decay": {"decay": 0},
    "no mini-batches or noise": {"batch_size": None},
    "a tenth of the sweeps": {"sweeps": 1000},
    "the paper's error": {"loss": papers_error, "margin": 0.2},
    "ReLU central units": {"central": "relu"},
    "logistic central units": {"central": "sigmoid"},
}


def main(arguments=None):
    options = parse(__doc__, 5, arguments)
    seeds = [FIRST_TUNING_SEED + seed for seed in options.seeds]
    results = {}
    with executor_for(options) as executor:
        for name, change in CHANGES.items():
            runs = sweep(partial(trial, RECIPES["best"]._replace(**change)), seeds, executor)
            print(f"{name:25} {scores(runs)}")
            results[name] = [right for run in runs for right in run.held_out.values()]
    paper_plots.changes(options.out / "family_search.png", results)


if __name__ == "__main__":
    main()
