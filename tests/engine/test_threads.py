"""Threads with graphs of their own do not interfere, even when they share leaves."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import autograd_mini as ag
from autograd_mini import Value


@pytest.fixture
def in_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(4) as pool:
        yield lambda work, items: list(pool.map(work, items))
    sys.setswitchinterval(interval)


def wiggle(x, weight=0.5):
    for _ in range(100):
        x = ag.sin(x) * weight + x
    return x


def test_nested_derivatives(in_threads):
    def work(x):
        return ag.hessian(wiggle)(x), ag.jvp(ag.grad(wiggle), (x,), (1.0,))

    points = [k / 10 for k in range(1, 25)]
    assert in_threads(work, points) == list(map(work, points))


def test_a_shared_weight_receives_every_contribution(in_threads):
    weight = Value(2)

    def work(_):
        terms = [[weight * 2, abs(weight), weight - 1, ag.maximum(weight, 0)] for _ in range(100)]
        sum(sum(terms, [])).backward()

    in_threads(work, range(24))
    assert weight.grad == 24 * 100 * 5


def test_transformations_and_pickles_of_a_shared_graph(in_threads):
    weight = wiggle(Value(0.1)) / 10

    def work(x):
        slope = ag.grad(wiggle)(x, weight)
        return pickle.loads(pickle.dumps(slope)).data, ag.gradients(slope, [weight])[0].data

    points = [k / 10 for k in range(1, 9)]
    assert in_threads(work, points) == list(map(work, points))
