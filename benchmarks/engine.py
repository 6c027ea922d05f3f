"""Forward plus backward on four scalar programs, against micrograd, a lean baseline and XAD.

Every engine runs the same code on the same numbers, and must give the same gradient.
"""

import gc
import math
import random
import sys
import timeit
import tracemalloc
from itertools import islice
from operator import mul

from harness import alone, duration, seconds, table

SIZES = [(2, 16), (16, 16), (16, 1)]
_random = random.Random(0)
CASES = [([_random.uniform(-1, 1), _random.uniform(-1, 1)], (-1.0) ** k) for k in range(100)]
TOKENS = [[_random.uniform(-1, 1) for _ in range(8)] for _ in range(8)]


def weighted(weights, inputs):
    products = map(mul, weights, inputs)
    return sum(products, next(products))


def net(parameters, relu, exp):
    remaining = iter(parameters)
    layers = [
        [(list(islice(remaining, inputs)), next(remaining)) for _ in range(units)]
        for inputs, units in SIZES
    ]
    loss = 0.0
    for x, target in CASES:
        for layer in layers:
            x = [sum(map(mul, weights, x), bias) for weights, bias in layer]
            x = x if layer is layers[-1] else list(map(relu, x))
        error = x[0] - target
        loss = error * error * 0.5 + loss
    return loss


def expression(parameters, relu, exp):
    a, b, c = parameters
    d = a * b + c**3 - 2.0 * a
    e = relu(d + 4) * (b - c) / (a * a + 1)
    f = exp(-e * e) + 3 * d - b / 2.0
    g = (f - e) ** 2 + relu(a - b) * c
    return g / (f * f + 10.0)


def recurrence(parameters, relu, exp):
    x, v, stiffness = parameters
    for _ in range(2_000):
        v = v - 0.001 * (stiffness * stiffness * x + 0.1 * v)
        x = x + 0.001 * v
    return x


def attention(parameters, relu, exp):
    rows = [parameters[start : start + 8] for start in range(0, len(parameters), 8)]
    queries, keys, values = (
        [[weighted(row, token) for row in rows[start : start + 8]] for token in TOKENS]
        for start in (0, 8, 16)
    )
    outputs = []
    for query in queries:
        scores = [exp(weighted(query, key) / math.sqrt(8)) for key in keys]
        total = sum(scores[1:], scores[0])
        shares = [score / total for score in scores]
        outputs += [weighted(shares, column) for column in zip(*values, strict=True)]
    return weighted(outputs, outputs)


PROGRAMS = {
    "2-16-16-1 net, 100 cases": (net, 337),
    "30-node expression": (expression, 3),
    "recurrence, 2,000 steps": (recurrence, 3),
    "attention, 8 tokens of 8": (attention, 192),
}


def with_values(value_type, program, numbers):
    parameters = [value_type(number) for number in numbers]

    def run():
        for parameter in parameters:
            parameter.grad = 0.0
        program(parameters, value_type.relu, value_type.exp).backward()
        return [parameter.grad for parameter in parameters]

    return run


def ours(program, numbers):
    from autograd_mini import Value

    return with_values(Value, program, numbers)


def our_mlp(program, numbers):
    import autograd_mini as ag

    model = ag.nn.MLP(2, [16, 16, 1], activation="relu", output="linear")
    units = [unit for layer in model.layers for unit in layer.neurons]
    parameters = [weight for unit in units for weight in (*unit.w, unit.b)]
    for parameter, number in zip(parameters, numbers, strict=True):
        parameter.data = number

    def run():
        model.zero_grad()
        ag.sum([ag.nn.squared_error(model(x), target) for x, target in CASES]).backward()
        return [parameter.grad for parameter in parameters]

    return run


def micrograd(program, numbers):
    from micrograd.engine import Value

    def exp(self):  # the package has none, so this follows the pattern of its other operations
        result = Value(math.exp(self.data), (self,), "exp")

        def backward():
            self.grad += result.data * result.grad

        result._backward = backward
        return result

    Value.exp = exp
    sys.setrecursionlimit(100_000)
    return with_values(Value, program, numbers)


def lean(program, numbers):
    from lean import Value

    sys.setrecursionlimit(100_000)
    return with_values(Value, program, numbers)


def xad(program, numbers):
    from xad import math as functions
    from xad.adj_1st import Real, Tape

    tape, parameters = Tape(), [Real(number) for number in numbers]
    tape.activate()
    tape.registerInputs(parameters)

    def run():
        tape.newRecording()
        result = program(parameters, lambda x: functions.max(x, 0.0), functions.exp)
        tape.registerOutput(result)
        result.derivative = 1.0
        tape.computeAdjoints()
        return [parameter.derivative for parameter in parameters]

    return run


ENGINES = {"operators": ours, "nn.MLP": our_mlp, "micrograd": micrograd, "lean": lean, "XAD": xad}
TARGETS = [
    ("operators", "micrograd", "time", 15),
    ("operators", "micrograd", "time, collector off", 2),
    ("operators", "micrograd", "peak memory", 5),
    ("operators", "lean", "time", 1),
    ("nn.MLP", "XAD", "time", 2),
]


def measure(engine, name):
    program, count = PROGRAMS[name]
    generator = random.Random(1)
    run = ENGINES[engine](program, [generator.uniform(-0.5, 0.5) for _ in range(count)])
    # Full collections fall in some runs and not others, so each sample spans several.
    time = seconds(lambda: [run() for _ in range(4)], budget=1.0, at_least=1) / 4
    result = {"time": time}
    if program is net:
        # timeit turns the collector off. It takes most of micrograd's time.
        result["time, collector off"] = min(timeit.repeat(run, gc.collect, number=1, repeat=5))
    gc.collect()
    tracemalloc.start()
    return result | {"gradient": run(), "peak memory": tracemalloc.get_traced_memory()[1]}


def main():
    results = {}
    for name, (program, _) in PROGRAMS.items():
        engines = [engine for engine in ENGINES if engine != "nn.MLP" or program is net]
        # Taking turns, and keeping each one's best, evens out a machine whose speed drifts.
        rounds = [{engine: alone(measure, engine, name) for engine in engines} for _ in range(3)]
        results[name] = {
            engine: {what: min(turn[engine][what] for turn in rounds) for what in rounds[0][engine]}
            for engine in engines
        }
        expected = results[name]["operators"]["gradient"]
        for engine, result in results[name].items():
            if not math.dist(result["gradient"], expected) < 1e-10 * math.hypot(*expected):
                raise SystemExit(f"{engine} gives a different gradient on {name}")

    table(
        ["Forward and backward", *ENGINES],
        [
            [name, *(duration(row[engine]["time"]) if engine in row else "" for engine in ENGINES)]
            for name, row in results.items()
        ],
    )
    on_net = next(iter(results.values()))
    in_python = [engine for engine in ENGINES if engine != "XAD"]  # tracemalloc misses C++ memory
    megabytes = [f"{on_net[engine]['peak memory'] / 1e6:.1f} MB" for engine in in_python]
    table(["Peak memory", *in_python], [[next(iter(results)), *megabytes]])
    table(
        ["On the net", "Against", "In", "Better by", "Target"],
        [
            [own, peer, what, f"{on_net[peer][what] / on_net[own][what]:.1f}x", f"{target}x"]
            for own, peer, what, target in TARGETS
        ],
    )


if __name__ == "__main__":
    main()
