"""Derivatives of three NumPy programs, uncompiled and compiled, against HIPS autograd and JAX.

Each program is written once, and given each library's `np`. All run in float64, and must give the
same numbers. JAX is jitted, and is spared the copies to and from NumPy arrays that we pay for.
"""

import time
from functools import partial

import numpy
from harness import alone, duration, seconds, table


def logistic_regression(np, special, library, rows):
    generator = numpy.random.default_rng(0)
    inputs, signs = generator.normal(size=(rows, 5)), generator.choice([-1.0, 1.0], rows)

    def loss(weights):
        return np.mean(np.logaddexp(0, -signs * (inputs @ weights)))

    return library.grad(loss), numpy.linspace(-0.5, 0.5, 5)


def gaussian_process(np, special, library, factorised):
    times = numpy.linspace(0, 5, 20)
    heights, squares = numpy.sin(times), (times[:, None] - times) ** 2

    def loss(logs):
        scale, length, noise = np.exp(logs)
        covariance = scale * np.exp(-0.5 * squares / length**2) + noise * numpy.eye(20)
        if factorised:
            lower = np.linalg.cholesky(covariance)
            whitened = np.linalg.solve(lower, heights)
            return np.dot(whitened, whitened) / 2 + np.sum(np.log(np.diag(lower)))
        fit = np.dot(heights, np.linalg.solve(covariance, heights))
        return (fit + np.linalg.slogdet(covariance)[1]) / 2

    return library.grad(loss), numpy.array([0.1, -0.2, -2.0])


def gamma_fit(np, special, library, steps):
    sample = numpy.random.default_rng(0).gamma(3.0, 0.5, 100)
    logs = numpy.log(sample)

    def loss(parameters):
        shape, rate = parameters
        constant = shape * np.log(rate) - special.gammaln(shape)
        return -np.mean(constant + (shape - 1) * logs - rate * sample)

    slopes, curvature = library.grad(loss), library.hessian(loss)

    def newton(parameters):
        for _ in range(steps):
            parameters = parameters - np.linalg.solve(curvature(parameters), slopes(parameters))
        return parameters

    return newton, numpy.array([2.5, 1.5])


PROGRAMS = {
    "Logistic regression's gradient, 100 × 5": partial(logistic_regression, rows=100),
    "The same, 1,000 × 5": partial(logistic_regression, rows=1000),
    "Gaussian process on 20 points, by `cholesky`": partial(gaussian_process, factorised=True),
    "The same, by `solve` and `slogdet`": partial(gaussian_process, factorised=False),
    "Gamma fit to 100 points, in 6 Newton steps": partial(gamma_fit, steps=6),
    "One of those steps": partial(gamma_fit, steps=1),
}


def ours(program, compiled=True):
    from scipy import special

    import autograd_mini as ag

    function, point = program(numpy, special, ag)
    return partial(ag.jit(function) if compiled else function, point)


def hips(program):
    import autograd
    import autograd.numpy as np
    from autograd.scipy import special

    return partial(*program(np, special, autograd))


def jax(program):
    import jax
    from jax.scipy import special

    jax.config.update("jax_enable_x64", True)
    function, point = program(jax.numpy, special, jax)
    function, point = jax.jit(function), jax.numpy.asarray(point)
    return lambda: function(point).block_until_ready()


LIBRARIES = {
    "Uncompiled": partial(ours, compiled=False),
    "Compiled": ours,
    "HIPS autograd": hips,
    "JAX": jax,
}


def measure(library):
    """For each program: the answer, the time of the first call, and that of a later one."""
    results = {}
    for name, program in PROGRAMS.items():
        call, start = LIBRARIES[library](program), time.perf_counter()
        call()
        first = time.perf_counter() - start
        results[name] = numpy.asarray(call()), first, seconds(call)
    return results


def main():
    results = [alone(measure, library) for library in LIBRARIES]
    later_calls, first_calls = [], []
    for name in PROGRAMS:
        answers, firsts, times = zip(*[result[name] for result in results], strict=True)
        if not numpy.allclose(answers, answers[0], rtol=1e-9, atol=0):
            raise SystemExit(f"the libraries disagree on {name}: {answers}")
        later_calls.append([name, *map(duration, times), f"{min(times[2:]) / times[1]:.1f}x"])
        first_calls.append([name, duration(firsts[1]), duration(firsts[3])])
    table(["Per call", *LIBRARIES, "Compiled, against the faster peer (target 2x)"], later_calls)
    table(["First call", "Compiled", "JAX"], first_calls)


if __name__ == "__main__":
    main()
