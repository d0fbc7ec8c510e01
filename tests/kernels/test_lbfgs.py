import numpy as np
import pytest
from scipy import optimize

from paretune.kernels.lbfgs import Lbfgs


def rosenbrock(x):
    return optimize.rosen(x), optimize.rosen_der(x)


@pytest.mark.parametrize("bound", [0.6, 2.0])
def test_it_ends_where_scipy_does(bound):
    lower, upper, start = np.full(3, -2.0), np.array([bound, 2, 2]), np.zeros(3)
    expected = optimize.minimize(rosenbrock, start, jac=True, bounds=optimize.Bounds(lower, upper))
    end, value = Lbfgs(lower, upper, 0.01, 1.0, 1e-12, 500).minimize(rosenbrock, start)
    assert end == pytest.approx(expected.x, abs=1e-3) and value == pytest.approx(rosenbrock(end)[0])


def test_errors_of_the_function_and_wrong_lengths_are_raised():
    lbfgs = Lbfgs(np.zeros(2), np.ones(2), 0.01, 1.0, 1e-12, 5)
    with pytest.raises(ZeroDivisionError):
        lbfgs.minimize(lambda x: (1 / 0, x), np.zeros(2))
    with pytest.raises(ValueError, match="the gradient has 1 values for 2 variables"):
        lbfgs.minimize(lambda x: (0.0, x[:1]), np.zeros(2))
    with pytest.raises(ValueError, match="lower has 2 values for 3 variables"):
        lbfgs.minimize(rosenbrock, np.zeros(3))
