"""SciPy's special functions, distributions and triangular solvers, against SciPy on floats."""

import numpy as np
import pytest
from programs import check_program, program
from scipy import linalg, special, stats
from scipy.special import logsumexp, polygamma

import autograd_mini as ag

NAMES = {"linalg": linalg, "special": special, "stats": stats, "k": np.array([0, 2, 5, 1])}
NAMES |= {"y": np.array([0.3, -1.2, 2.0]), "logsumexp": logsumexp}

FUNCTIONS = "erf erfc expit log_expit logit exp10 ndtr gammaln gammasgn digamma gamma rgamma entr "
FUNCTIONS += "erfinv erfcinv ndtri log_ndtr j0 j1 y0 y1 i0 i1 softmax log_softmax"
OF_TWO = "beta betaln poch xlogy xlog1py rel_entr chdtr chdtrc pdtr pdtrc gammainc gammaincc stdtr "
OF_TWO += "jv yn yv iv ive polygamma"
PROGRAMS = """
special.gamma(v), special.gammaln(v), special.beta(a, b), special.multigammaln(v * v + 2, 2)
special.logsumexp(v), special.logsumexp(M, axis=1, b=[1, 2]), special.logsumexp([a, 0.0])
logsumexp(v + 800) - 800, logsumexp(M, axis=0, b=[1, 2]), logsumexp([a, a])
stats.norm.logpdf(y, a, b * b), stats.norm(a, b * b).pdf(y), stats.norm.logsf(x=c, loc=d)
stats.gamma.pdf(y, a * a, scale=b * b), stats.gamma.cdf(y, 2.5, scale=b * b)
stats.t.logpdf(y, 3 + a, b, c * c), stats.beta.pdf(y, a * a, b * b), stats.beta.sf(c / 2, 2, 3)
stats.poisson.logpmf(k, np.exp(v)), stats.binom.pmf(k, 4, special.expit(v))
stats.multivariate_normal.logpdf([y[:2], y[1:]], v[:2], M @ M.T)
stats.multivariate_normal.pdf(y, a, b * b), stats.multivariate_normal.logpdf(y, v[:3], d)
linalg.cho_solve(linalg.cho_factor(M @ M.T), v[:2]), linalg.solve(M, v[:2]), linalg.det(M)
linalg.solve(M, v[:2], assume_a="sym"), linalg.solve(M, v[:2], lower=True, assume_a="sym")
linalg.solve_triangular(linalg.cholesky(M @ M.T, lower=True), v[:2], "T", lower=True)
"""


@pytest.mark.parametrize("name", FUNCTIONS.split() + OF_TWO.split())
def test_special_functions(name):
    first = [2] * (name in OF_TWO.split())
    points = np.array([[0.71, 0.13], [0.26, 0.94]])
    check_program(eval(f"lambda v: special.{name}(*{first}, v)"), points)


@pytest.mark.parametrize("source", PROGRAMS.strip().splitlines())
def test_programs(source):
    check_program(program(source, **NAMES))


def test_a_distribution_keeps_its_support_and_its_checks_when_compiled():
    f = ag.jit(ag.value_and_grad(lambda x, scale: stats.expon.logpdf(x, scale=scale)))
    assert f(1.0, 1.0) == (-1, -1)
    assert f(-1.0, 1.0) == (-np.inf, 0)
    assert np.isnan(f(1.0, -1.0)[0])


def test_what_is_out_of_reach_says_what_to_write():
    with pytest.raises(TypeError, match=r"through their module.*scipy\.special\.polygamma"):
        ag.grad(lambda x: polygamma(1, x))(2.0)
    with pytest.raises(TypeError, match=r"zetac cannot take Values.*ag\.primitive"):
        ag.grad(lambda v: special.zetac(v).sum())(np.ones(2))
    with pytest.raises(NotImplementedError, match="last argument only"):
        ag.grad(special.gammainc)(1.0, 2.0)
