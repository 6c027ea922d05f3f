"""grad, jvp, hessian and a nested gradient of scalar code, against HIPS autograd, JAX and PyTorch.

The peers run uncompiled and in float64. The function is an ODE stepped in Python, whose steps
cannot be vectorised. Every library must give the same numbers.
"""

import math
import time

from harness import alone, duration, seconds, table

POINT, DIRECTION = (0.9, 0.2, 1.5, 0.3), (1.0, -0.5, 0.25, 2.0)
STEPS = [10, 200]
TASKS = ["grad", "jvp", "hessian", "nested grad"]


def pendulum(sin, steps):
    def energy(angle, speed, gravity, drag):
        for _ in range(steps):
            speed = speed - 0.01 * (gravity * sin(angle) + drag * speed)
            angle = angle + 0.01 * speed
        return angle * angle + speed * speed

    return energy


def ours(steps):
    import autograd_mini as ag

    f, every = pendulum(ag.sin, steps), (0, 1, 2, 3)
    gradient, hessian, nested = ag.grad(f, every), ag.hessian(f, every), ag.grad(ag.grad(f))
    return {
        "grad": lambda: gradient(*POINT),
        "jvp": lambda: ag.jvp(f, POINT, DIRECTION)[1],
        "hessian": lambda: hessian(*POINT),
        "nested grad": lambda: nested(*POINT),
    }


def hips(steps):
    import autograd
    import autograd.numpy as np

    f, point, direction = pendulum(np.sin, steps), np.array(POINT), np.array(DIRECTION)

    def packed(vector):
        return f(*vector)

    gradient, hessian = autograd.grad(packed), autograd.hessian(packed)
    jvp, nested = autograd.make_jvp(packed), autograd.grad(autograd.grad(f))
    return {
        "grad": lambda: gradient(point),
        "jvp": lambda: jvp(point)(direction)[1],
        "hessian": lambda: hessian(point),
        "nested grad": lambda: nested(*POINT),
    }


def jax(steps):
    import jax

    jax.config.update("jax_enable_x64", True)
    f, every, wait = pendulum(jax.lax.sin, steps), (0, 1, 2, 3), jax.block_until_ready
    point, direction = (tuple(map(jax.numpy.float64, numbers)) for numbers in (POINT, DIRECTION))
    gradient, nested = jax.grad(f, every), jax.grad(jax.grad(f))
    hessian, vector = jax.hessian(lambda vector: f(*vector)), jax.numpy.array(POINT)
    return {
        "grad": lambda: wait(gradient(*point)),
        "jvp": lambda: wait(jax.jvp(f, point, direction)[1]),
        "hessian": lambda: wait(hessian(vector)),
        "nested grad": lambda: wait(nested(*point)),
    }


def pytorch(steps):
    import torch
    from torch.autograd import forward_ad, functional, grad

    torch.set_default_dtype(torch.float64)
    torch.set_num_threads(1)
    f, vector = pendulum(torch.sin, steps), torch.tensor(POINT)
    point, direction = vector.unbind(), torch.tensor(DIRECTION).unbind()
    leaves = [torch.tensor(number, requires_grad=True) for number in POINT]

    def jvp():
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(f(*map(forward_ad.make_dual, point, direction))).tangent

    def nested():
        [slope] = grad(f(leaves[0], *POINT[1:]), leaves[0], create_graph=True)
        return grad(slope, leaves[0])

    return {
        "grad": lambda: grad(f(*leaves), leaves),
        "jvp": jvp,
        "hessian": lambda: functional.hessian(lambda vector: f(*vector), vector, vectorize=True),
        "nested grad": nested,
    }


LIBRARIES = {"autograd_mini": ours, "HIPS autograd": hips, "JAX": jax, "PyTorch": pytorch}


def numbers_in(result):
    result = result.tolist() if hasattr(result, "tolist") else result
    if isinstance(result, (list, tuple)):
        return [number for item in result for number in numbers_in(item)]
    return [result]


def measure(library):
    try:
        calls = {steps: LIBRARIES[library](steps) for steps in STEPS}
    except ModuleNotFoundError:
        return None
    return {
        (task, steps): (numbers_in(calls[steps][task]()), seconds(calls[steps][task]))
        for task in TASKS
        for steps in STEPS
    }


def overhead(steps):
    """The best times of value_and_grad and of backward(), taking turns so that drift cancels."""
    import autograd_mini as ag

    f = pendulum(ag.sin, steps)
    transformed = ag.value_and_grad(f, (0, 1, 2, 3))

    def plain(*numbers):
        leaves = [ag.Value(number) for number in numbers]
        result = f(*leaves)
        result.backward()
        return result.data, tuple([leaf.grad for leaf in leaves])

    if transformed(*POINT) != plain(*POINT):
        raise SystemExit("value_and_grad and backward() disagree")
    samples = {transformed: [], plain: []}
    for _ in range(200_000 // (steps * 10)):
        for function, times in samples.items():
            start = time.perf_counter()
            function(*POINT)
            times.append(time.perf_counter() - start)
    return min(samples[transformed]), min(samples[plain])


def main():
    results = {library: found for library in LIBRARIES if (found := alone(measure, library))}
    own, *peers = results
    rows = []
    for case, (expected, own_time) in results[own].items():
        for peer in peers:
            if not math.dist(results[peer][case][0], expected) < 1e-10 * math.hypot(*expected):
                raise SystemExit(f"{peer} gives a different answer on {case}")
        times = [results[peer][case][1] for peer in peers]
        rows.append([*case, *map(duration, [own_time, *times]), f"{min(times) / own_time:.1f}x"])
    table(["Task", "Steps", *results, "Against the fastest (target 5x)"], rows)

    pairs = {steps: alone(overhead, steps) for steps in STEPS}
    table(
        ["Steps", "value_and_grad", "backward()", "Ratio (target at most 1.3x)"],
        [[steps, duration(a), duration(b), f"{a / b:.2f}x"] for steps, (a, b) in pairs.items()],
    )


if __name__ == "__main__":
    main()
