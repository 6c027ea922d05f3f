"""Finding sums and dot products in graphs written with + and *."""

import random

import pytest

from autograd_mini import Value, ops
from autograd_mini.engine.sums import fused


def rows(y, *kept):
    return [op for _, op, _, _ in fused([y], kept=kept) if op]


def products(count=4):
    return [Value(i + 1.0) * Value(i + 0.5) for i in range(count)]


def test_a_neuron_is_a_dot_and_a_bias():
    assert rows(sum(products(), Value(2.0))) == [ops.dot, ops.add]
    assert rows(sum(products()) + 2.0) == [ops.dot, ops.add]
    assert rows(sum(products(64))) == [ops.dot]
    assert rows(sum(map(Value, range(9)))) == [ops.sum]


def test_a_result_that_is_wanted_or_used_twice_stays():
    first, *others = products()
    assert rows(sum(others, first), first) == [ops.multiply, ops.dot, ops.add]
    assert rows(sum(others, first) / first) == [ops.multiply, ops.dot, ops.add, ops.divide]


def test_a_product_that_was_overwritten_stays():
    first, *others = products()
    y = sum(others, first)
    first.data = 100.0
    assert ops.multiply in rows(y)


@pytest.mark.parametrize("seed", range(30))
def test_the_recipes_give_the_graphs_numbers(seed):
    draw = random.Random(seed)
    pool = [Value(draw.uniform(-1, 1)) for _ in range(4)]

    def term():
        a, b = draw.choice(pool), draw.choice([*pool, 0.0, 0.5])
        return draw.choice([a * b, b * a, a * b, a, a + b])

    for _ in range(8):
        total = draw.choice([0, 1.5, term()])
        for _ in range(draw.randint(1, 7)):
            total = total + term() if draw.random() < 0.7 else term() + total
        pool.append(draw.choice([total.tanh(), ops.sum(total, term(), term()).sin()]))
    found = {}
    for node, op, operands, numbers in fused(pool):
        given = [n if x is None else found[x] for x, n in zip(operands, numbers, strict=True)]
        found[node] = op.evaluate(given) if op else node.data
    assert [found[y] for y in pool] == pytest.approx([y.data for y in pool], abs=1e-12)
