"""The demos that reproduce the paper: each one's claim, read from what it prints."""

import os
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import encoder
import family_search
import family_trees
import iterative_net
import numpy as np
import pytest
import symmetry
import symmetry_seeds
import xor
from dask.distributed import LocalCluster
from helpers import families, family_net, seeds
from matplotlib.image import imread
from scipy.stats import binomtest


@pytest.fixture
def run(tmp_path, capsys):
    def run(demo, *options):
        demo.main(["--out", str(tmp_path), *map(str, options)])
        return capsys.readouterr().out

    return run


def numbers(pattern, printed):
    """The numbers in the pattern's first group, a row for each match."""
    lines = re.findall(pattern, printed.replace(",", ""))
    return np.array([re.findall(r"-?\d+\.?\d*", line) for line in lines], float)


def labels(path):
    texts = ElementTree.parse(path).iterfind(".//{*}text")
    return [text.text.replace("−", "-") for text in texts if text.text]


def test_symmetry_finds_mirrored_weights_of_1_2_4_on_a_plain_install(tmp_path):
    without_extras = (
        "import sys; sys.modules.update(numpy=None, matplotlib=None, llvmlite=None); "
        "import symmetry; symmetry.main()"
    )
    command = [sys.executable, "-c", without_extras, "--out", tmp_path / "new"]
    demos = Path(symmetry.__file__).parent
    printed = subprocess.run(command, cwd=demos, check=True, capture_output=True, text=True).stdout
    ours = printed[printed.index("Seed 1") :]
    assert "64/64" in ours and "about a third" in ours
    for weights in numbers("hidden(.*)bias", ours):
        assert weights == pytest.approx(-weights[::-1], abs=0.11)
        sizes = np.sort(abs(weights[:3]))
        assert sizes / sizes[0] == pytest.approx([1, 2, 4], rel=0.05)
    drawn = Counter(labels(tmp_path / "new" / "symmetry.svg"))
    listed = Counter(re.findall(r"-?\d+\.\d", " ".join(re.findall(".*bias.*", printed))))
    assert listed.total() == 2 * 17 and listed <= drawn
    assert "E" in labels(tmp_path / "new" / "symmetry_graph.svg")


def test_symmetry_claims_no_ratio_for_a_seed_that_fails(run):
    ours = run(symmetry, "--seed", 0).split("Seed 0")[1]
    assert "56/64" in ours and "mirrored" not in ours


def test_the_symmetry_recipe_solves_about_a_third_of_seeds(run, tmp_path):
    printed = run(symmetry_seeds, "--runs", 200)
    paper, longer, slower = numbers(r"solves (\d+) of 200", printed).ravel() / 200
    assert paper == pytest.approx(1 / 3, abs=0.07)
    assert 0.5 < longer < 0.75 and slower > 0.9
    [[solved, mirrored]] = numbers(r"Of the (.*) have", printed)
    assert solved == mirrored == round(200 * paper)
    assert numbers(r"(\d+) have sizes in 1 : 2 : 4", printed).item() > 0.6 * solved
    assert imread(tmp_path / "symmetry_seeds.png").std() > 0


@pytest.mark.parametrize("count", [0, 1, 63, 64, 65, 1000])
def test_a_sweep_keeps_every_seed_in_order(count):
    with ThreadPoolExecutor(3) as executor:
        assert seeds.sweep(str, range(count), executor) == list(map(str, range(count)))


def test_a_sweep_passes_on_a_trials_error():
    with ThreadPoolExecutor(2) as executor, pytest.raises(ZeroDivisionError):
        seeds.sweep(lambda seed: 1 / seed, range(3), executor)


@pytest.mark.parametrize("where", ["--processes", "--dask"])
def test_other_processes_give_the_same_bits(where, tmp_path):
    options = seeds.parse("", 12, [where, "2", "--out", str(tmp_path)])
    with seeds.executor_for(options) as executor:
        found = seeds.sweep(symmetry_seeds.trial, options.seeds, executor)
        assert executor.submit(os.getpid).result() != os.getpid()
    assert found == seeds.sweep(symmetry_seeds.trial, options.seeds)


def test_a_demo_runs_on_a_dask_cluster_given_by_its_address(run):
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        remote = run(xor, "--runs", 6, "--scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks == 6
    assert remote == run(xor, "--runs", 6)


def test_a_sweep_needs_at_least_one_run(run, capsys):
    with pytest.raises(SystemExit):
        run(xor, "--runs", 0)
    assert "at least 1" in capsys.readouterr().err


@pytest.mark.parametrize(("hits", "count"), [(0, 7), (35, 100), (200, 200)])
def test_a_rate_has_wilsons_interval(hits, count):
    low, high = binomtest(hits, count).proportion_ci(method="wilson")
    printed = seeds.rate([True] * hits + [False] * (count - hits))
    assert printed.startswith(f"{hits} of {count}") and f"{low:.1%} to {high:.1%}" in printed


def test_the_trees_give_112_triples_in_104_questions():
    answers = families.ANSWERS
    assert (len(answers), sum(map(len, answers.values()))) == (104, 112)
    assert answers["Colin", "father"] == ["James"]
    assert answers["Colin", "mother"] == answers["James", "wife"] == ["Victoria"]
    assert answers["Colin", "aunt"] == ["Jennifer", "Margaret"]
    assert answers["Charlotte", "brother"] == answers["Charles", "nephew"] == ["Colin"]
    twin = dict(zip(families.PEOPLE[:12], families.PEOPLE[12:], strict=True))
    for (person, relation), others in answers.items():
        if person in twin:
            assert set(answers[twin[person], relation]) == {twin[other] for other in others}


def test_the_features_agree_with_the_trees():
    nationality, generation, branch = (
        dict(zip(families.PEOPLE, feature, strict=True)) for feature in families.FEATURES.values()
    )
    older = dict.fromkeys(["father", "mother", "uncle", "aunt"], -1)
    younger = dict.fromkeys(["son", "daughter", "nephew", "niece"], 1)
    for (person, relation), others in families.ANSWERS.items():
        for other in others:
            assert nationality[other] == nationality[person]
            assert generation[other] - generation[person] == (older | younger).get(relation, 0)
            if branch[other] * branch[person] < 0:  # one marriage in each tree joins its branches
                assert {person, other} in [{"James", "Victoria"}, {"Marco", "Lucia"}]


def test_training_never_sees_a_held_out_question(monkeypatch):
    seen = []
    monkeypatch.setattr(family_net.nn, "fit", lambda model, rows, *_, **__: seen.extend(rows))
    for recipe in family_net.RECIPES.values():
        seen.clear()
        held_out = family_trees.trial(recipe, 3).held_out
        trained = set(map(tuple, np.round(seen)[:, :36]))
        assert len(trained) == 100 and len(held_out) == 4
        assert trained.isdisjoint(map(tuple, families.encode(held_out)[0]))
        assert len(family_net.FamilyNet(recipe, 0).parameters()) == 630


def test_a_question_is_right_only_if_all_24_outputs_are():
    model = family_net.FamilyNet(family_net.Recipe(start=0), 0)
    questions = [("Colin", "aunt"), ("Arthur", "wife")]
    for on, expected in [
        ([], [False, False]),
        (["Margaret"], [False, True]),
        (["Margaret", "Jennifer"], [True, False]),
    ]:
        for name, unit in zip(families.PEOPLE, model.output.neurons, strict=True):
            unit.b.data = 0.1 if name in on else -0.1
        assert family_net.marks(model, questions) == expected


def test_the_printed_recipe_fails_and_the_tuned_ones_generalise(run, tmp_path):
    printed = run(family_trees, "--runs", 5)
    training = numbers(r"training(.*?)%", printed).ravel()
    held_out = numbers(r"held out (\d+) of 20", printed).ravel() / 20
    assert training[0] == held_out[0] == 0
    assert training[1] > 90
    assert min(training[2:]) >= 98 and min(held_out[2:]) >= 0.6
    untrained, _, logistic, _ = numbers(r"(nationality .*)", printed)
    assert untrained.max() < 0.5 and logistic.min() > 0.7
    assert imread(tmp_path / "family_trees.png").std() > 0


def test_the_search_uses_only_tuning_splits_and_finds_that_decay_matters(run, monkeypatch):
    used = []
    monkeypatch.setattr(family_trees, "split", lambda s: used.append(s) or families.split(s))
    changes = {name: family_search.CHANGES[name] for name in ["no change", "no weight decay"]}
    monkeypatch.setattr(family_search, "CHANGES", changes)
    best, without = numbers(r"held out (\d+)", run(family_search, "--runs", 3)).ravel()
    assert best > without and min(used) == 1000


@pytest.mark.parametrize("seed", range(3))
def test_the_iterative_net_equals_its_layered_twin(run, seed, tmp_path):
    printed = run(iterative_net, "--seed", seed)
    iterative, layered = numbers("net:(.*)", printed)
    assert iterative == pytest.approx(layered, abs=2e-12)
    gradients = numbers(r"\nw\d(.*)", printed)
    assert gradients.shape == (4, 5) and abs(gradients[:, 0]).min() > 1e-6
    assert gradients[:, 0] == pytest.approx(gradients[:, 1], abs=2e-12)
    assert {f"{part:.4f}" for part in gradients[:, 2:].flat} < set(
        labels(tmp_path / "iterative_net.svg")
    )


def test_one_hidden_unit_is_enough_for_xor(run, tmp_path):
    printed = run(xor, "--runs", 100)
    _, outputs, targets = numbers(r"\](.*)", printed).T
    assert targets.tolist() == [0, 1, 1, 0] and outputs == pytest.approx(targets, abs=0.15)
    assert numbers(r"(\d+) of 100", printed).item() >= 90
    assert "hidden" in labels(tmp_path / "xor.svg")


def test_the_encoder_learns_a_code_that_is_seldom_binary(run, tmp_path):
    printed = run(encoder, "--runs", 40)
    solved, binary = numbers(r"(\d+) of 40", printed).ravel()
    assert solved >= 38 and binary <= 4
    assert len(np.unique(numbers(r"[01]{8}(.*)", printed), axis=0)) == 8
    assert imread(tmp_path / "encoder.png").std() > 0


def test_a_sweep_in_which_no_seed_converges_says_so():
    assert "0 of 2" in seeds.convergence([[1.0], [0.5]], 0.1)
    assert "median of 3 sweeps" in seeds.convergence([[1.0] * 9, [1.0, 0.5, 0.1]], 0.1)
