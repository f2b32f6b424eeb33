import numpy as np
import pytest
from scipy.optimize import minimize

from gplin.core.errors import NumericalError
from gplin.numerics.conjugate_gradients import conjugate_gradients
from gplin.numerics.line_search import Trial, line_search
from gplin.numerics.newton import Direction, Expansion, Point, newton_path


@pytest.fixture
def system():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 30))
    return X.T @ X, rng.normal(size=(30, 2))


def test_conjugate_gradients_agree_with_a_direct_solve(system):
    H, r = system
    step = conjugate_gradients(lambda p, _: H @ p, r, 1e-12, 200)
    np.testing.assert_allclose(step.x, np.linalg.solve(H, r), atol=1e-11)
    assert conjugate_gradients(lambda p, _: H @ p, r, 1e-9, 200, np.linalg.inv(H).dot).n_iter == 1


def test_conjugate_gradients_stop_at_a_goal_that_follows_the_fall(system):
    (H, r), falls = system, []
    step = conjugate_gradients(
        lambda p, _: H @ p, r, 0.0, 200, goal=lambda fall: falls.append(fall) or 1e-3 * fall
    )
    assert np.isclose(falls[-1], np.vdot(step.x, r - H @ step.x / 2))
    assert step.n_iter < 30
    assert np.sum((r - H @ step.x) ** 2) <= 1e-3 * falls[-1]


def test_conjugate_gradients_lead_downhill_without_a_minimum(system):
    H, r = system
    for shift in (40, 1e4):
        step = conjugate_gradients(lambda p, _, s=shift: H @ p - s * p, r, 1e-12, 200)
        assert np.vdot(step.x, r) > 0


@pytest.mark.parametrize("curved", [True, False])
@pytest.mark.parametrize("c", [1e-6, 1.0, 1e6])
def test_the_line_search_finds_a_minimum_at_any_scale(c, curved):
    def at(t):
        return Trial(c * (np.exp(c * t) - 2), c**2 * np.exp(c * t) if curved else None, False, t)

    t, state = line_search(at, -c, 1e-9 * c)
    assert t == state == pytest.approx(np.log(2) / c)


def test_the_line_search_passes_over_a_flat_place_that_is_higher():
    def at(t):
        value = -np.sin(1.5 * np.pi * t)
        return Trial(-1.5 * np.pi * np.cos(1.5 * np.pi * t), None, value > 0, None)

    assert line_search(at, -1.5 * np.pi, 1e-9)[0] == pytest.approx(1 / 3)


def test_the_line_search_stays_put_if_nothing_is_finite():
    assert line_search(lambda t: Trial(np.nan, np.nan, False, t), -1.0, np.inf) == (0.0, None)


def exact_direction(point):
    du = (point.loss.multipliers - point.u) / (1 + point.loss.W)
    return Direction(du, du, du)


def path(expand, size, limit, direction=exact_direction):
    zero = np.zeros(size)
    return list(newton_path(expand, Point(zero, zero, 0.0, expand(zero)), direction, limit))


def test_newton_keeps_inside_a_barrier():
    y = np.array([0.5, 30.0, -4.0])

    def expand(f):  # beyond the barrier the derivatives are finite, and mean nothing
        return Expansion(y - 1 / (1 - f), (1 - f) ** -2, np.sum(-y * f - np.log(1 - f)))

    points = path(expand, 3, 20)
    peer = minimize(lambda u: u @ u / 2 + expand(u).value, 0 * y, bounds=[(None, 0.999)] * 3)
    assert all(point.u.max() < 1 for point in points)
    np.testing.assert_allclose(points[-1].u, peer.x, atol=1e-4)


def test_newton_ends_when_no_step_is_finite():
    def expand(f):
        return Expansion(np.where(f == 0, 1.0, np.nan), np.ones(2))

    points = path(expand, 2, 10**9)
    assert len(points) == 2 and not points[-1].u.any()


def test_newton_takes_no_more_steps_than_its_limit():
    def timid(point):
        return Direction(*[np.full(1, 1e-3)] * 3, accuracy=np.inf)

    assert len(path(lambda f: Expansion(1 - f, np.ones(1)), 1, 7, timid)) == 8


def test_newton_refuses_a_start_that_is_not_finite():
    with pytest.raises(NumericalError, match="not finite at the start"):
        path(lambda f: Expansion(f + np.inf, f + 1), 1, 5)
