"""ag.jit on scalar code against JAX and CasADi, called from Python with a list of floats.

The function integrates a damped pendulum by Euler steps. Each contender returns the final energy
and its gradient by the four inputs. Run: python benchmarks/compiled_scalar.py
"""

import multiprocessing
import time

import numpy as np
from harness import alone, duration, import_compiler, seconds, table

POINT = [0.8, 0.1, 9.8, 0.2]  # angle, speed, gravity, damping
CAP = 60  # seconds allowed for compiling


def step(angle, speed, gravity, damping, sin):
    return angle + 0.01 * speed, speed - 0.01 * (gravity * sin(angle) + damping * speed)


def energy(inputs, steps, sin):
    angle, speed, gravity, damping = inputs
    for _ in range(steps):
        angle, speed = step(angle, speed, gravity, damping, sin)
    return gravity * angle * angle + speed * speed


def ours(steps):
    import autograd_mini as ag

    import_compiler()
    yield
    compiled = ag.jit(ag.value_and_grad(lambda inputs: energy(inputs, steps, ag.sin)))
    yield lambda: compiled(POINT)


def with_jax(steps, scan=False):
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    jnp.zeros(1).block_until_ready()
    yield

    def scanned(inputs):
        def advance(state, _):
            return step(*state, *inputs[2:], jnp.sin), None

        state, _ = jax.lax.scan(advance, tuple(inputs[:2]), length=steps)
        return energy([*state, *inputs[2:]], 0, None)

    both = jax.value_and_grad(scanned if scan else lambda inputs: energy(inputs, steps, jnp.sin))
    # One array in and one out is JAX's cheapest call.
    compiled = jax.jit(lambda inputs: jnp.hstack(both(inputs)))
    yield lambda: np.asarray(compiled(np.array(POINT)))


def with_jax_scan(steps):
    return with_jax(steps, scan=True)


def with_casadi(steps, buffered=False):
    import casadi

    yield
    inputs = casadi.SX.sym("inputs", 4)
    value = energy(casadi.vertsplit(inputs), steps, casadi.sin)
    function = casadi.Function(
        "f", [inputs], [casadi.vertcat(value, casadi.gradient(value, inputs))]
    )
    buffer, evaluate = function.buffer()
    given, result = np.zeros(4), np.zeros(5)
    buffer.set_arg(0, memoryview(given))
    buffer.set_res(0, memoryview(result))

    def through_buffer():
        given[:] = POINT
        evaluate()
        return result.tolist()

    yield through_buffer if buffered else lambda: function(POINT).nonzeros()


def with_casadi_buffer(steps):
    return with_casadi(steps, buffered=True)


CONTENDERS = {
    "ours": ours,
    "JAX, unrolled": with_jax,
    "JAX, scan": with_jax_scan,
    "CasADi, Function call": with_casadi,
    "CasADi, buffer": with_casadi_buffer,
}


def measure(name, steps):
    stages = CONTENDERS[name](steps)
    next(stages)  # imports are not timed
    start = time.perf_counter()
    call = next(stages)
    call()
    return time.perf_counter() - start, seconds(call), np.hstack(call())


def capped(name, steps):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(measure, (name, steps)).get(CAP)
        except multiprocessing.TimeoutError:
            return None


def mapped(name, cases):
    """The same gradient for many starting points at once."""
    points = np.array(POINT) + np.random.default_rng(0).normal(0, 0.1, (cases, 4))
    if name == "ours":
        import autograd_mini as library

        sin = library.tanh
    else:
        import jax as library

        library.config.update("jax_enable_x64", True)
        sin = library.numpy.tanh
    slopes = library.jit(library.vmap(library.grad(lambda inputs: energy(inputs, 3, sin))))
    return seconds(lambda: np.asarray(slopes(points))), np.asarray(slopes(points))


def main():
    rows = []
    for steps in (3, 30, 1000):
        results = {name: capped(name, steps) for name in CONTENDERS}
        _, our_time, expected = results["ours"]
        for name, result in results.items():
            if result is None:
                rows.append([f"{steps:,}", name, f"over {CAP} s", "", ""])
                continue
            first, each, answer = result
            assert np.allclose(answer, expected, rtol=1e-9), name
            rows.append(
                [f"{steps:,}", name, duration(first), duration(each), f"{each / our_time:.1f}×"]
            )
    table(["Steps", "Contender", "First call", "Each call", "÷ ours"], rows)
    rows = []
    for cases in (100, 10_000, 1_000_000):
        (our_time, got), (jax_time, expected) = (alone(mapped, n, cases) for n in ("ours", "JAX"))
        assert np.allclose(got, expected, rtol=1e-9)
        rows.append(
            [f"{cases:,}", duration(our_time), duration(jax_time), f"{jax_time / our_time:.1f}×"]
        )
    table(["jit(vmap(grad(f))): cases", "ours", "JAX", "JAX ÷ ours"], rows)


if __name__ == "__main__":
    main()
