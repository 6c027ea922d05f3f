"""A class gets exercises that differ, are equally hard, and can be worked in one's head."""

import os
import random
import subprocess
import sys
from collections import Counter

import pytest

import autograd_mini as ag
from autograd_mini import Value, graph


def written(y):
    return tuple(
        (node.label, str(node.op), node.data, *[getattr(x, "label", x) for x in node.operands])
        for node in graph.topological_order([y])
    )


@pytest.mark.parametrize(
    "options",
    [{}, {"size": 3}, {"size": 8}, {"size": 4, "operations": "* + relu"}]
    + [{"size": 7, "operations": ["*", "-", "max", "**", "abs"]}],
    ids=str,
)
def test_a_class_of_100_gets_different_ones_of_equal_difficulty(options):
    results = [ag.exercise(seed, **options) for seed in range(2025, 2125)]
    assert len(set(map(written, results))) == 100
    shapes = set()
    for y in results:
        nodes = graph.topological_order([y])
        assert all(node.grad is graph.UNREACHED for node in nodes)
        assert len({node.label for node in nodes} - {None}) == len(nodes)
        uses = Counter(x for node in nodes for x in node.operands if isinstance(x, Value))
        assert any(node.op and count > 1 for node, count in uses.items())
        y.backward()
        numbers = [number for node in nodes for number in (node.data, node.grad)]
        assert all(number % 1 == 0 and abs(number) <= 30 for number in numbers)
        assert sum(node.grad != 0 for node in nodes) >= (2 / 3 if options else 1) * len(nodes)
        shapes.add((uses.total(), frozenset(Counter(node.op for node in nodes).items())))
    assert len(shapes) == 1
    assert sum(node.op is not None for node in nodes) == options.get("size", 5)


def test_a_name_gives_the_same_exercise_in_every_process_and_random_is_left_alone():
    state = random.getstate()
    expected = ag.draw(ag.exercise("Zoë")).dot
    assert random.getstate() == state and expected != ag.draw(ag.exercise("Zoe")).dot
    code = "import autograd_mini as ag; print(ascii(ag.draw(ag.exercise('Zo\\xeb')).dot))"
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.strip() == ascii(expected)


@pytest.mark.parametrize(
    "options, error, message",
    [
        ({"seed": 1.5}, TypeError, "seed must be a whole number"),
        ({"size": 2}, ValueError, "from 3 to 12"),
        ({"size": 10**9}, ValueError, "from 3 to 12"),
        ({"size": 3, "operations": "* + relu"}, ValueError, "from 4 to 12"),
        ({"operations": "* tanh"}, ValueError, "'tanh'"),
        ({"operations": "relu"}, ValueError, "must include one of"),
        ({"operations": "max min"}, ValueError, r"add \+"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        ag.exercise(**options)
