"""Properties of the white-noise engine, on awkward shapes that the chapters do not show."""

from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dyn_regclust.core.algorithm import ascend, initial_state, iterate
from dyn_regclust.core.ar1 import prior_moments, prior_precision, stationary_var
from dyn_regclust.core.bound import State, exact_log_joint, exact_log_likelihood
from dyn_regclust.core.checks import check_peak, dense, summarise, toy
from dyn_regclust.core.effects import coef_index, update_effects
from dyn_regclust.core.elbo import elbo
from dyn_regclust.core.memberships import WhiteNoise, make_curves, update_memberships
from dyn_regclust.core.model import Design
from dyn_regclust.core.parameters import update_noise_var, update_stationary
from dyn_regclust.core.profiles import make_system, update_profiles
from dyn_regclust.core.sums import add_sums, expected_squares, make_block
from dyn_regclust.core.tridiagonal import Tridiagonal, factorise, inverse_band
from dyn_regclust.data.simulation import simulate

SHAPES = {
    "complete": dict(missing=0),
    "gaps": dict(n_times=9, missing=0.4),
    "own columns": dict(n_times=9, n_own=2),
    "two times": dict(n_times=2, missing=0),
    "one cluster": dict(n_clusters=1),
    "three clusters": dict(n_clusters=3, n_series=5, n_times=7),
}


@pytest.fixture(params=[(name, seed) for name in SHAPES for seed in range(2)], ids=str)
def case(request):
    name, seed = request.param
    return toy(**SHAPES[name], seed=seed)


def steps(case):
    return iterate(make_block(case.x), initial_state(case.sums(), case.state.design), WhiteNoise())


def after(case, count=5):
    return list(islice(steps(case), count))[-1]


def never_falls(case, count=25):
    history = np.array([step.elbo for step in islice(steps(case), count)])
    return np.diff(history).min() > -1e-6


def correlated_sums(case):
    """Sums for noise with a tridiagonal precision P, and P itself."""
    T = case.x.shape[1]
    precision = Tridiagonal(np.full(T, 1.36), np.full(T - 1, -0.6))
    x, size = case.x, case.tau.sum(axis=0)[:, None]
    sums = case.sums()._replace(
        diag=size * precision.diag,
        off=size * precision.off,
        linear=case.tau.T @ precision.times(x),
        constant=np.vecdot(x, precision.times(x)) @ case.tau,
    )
    return sums, 1.36 * np.eye(T) - 0.6 * (np.eye(T, k=1) + np.eye(T, k=-1))


def peak_in_effects_and_profiles(sums, state):
    params, design = state.params._replace(initial_mean=0 * state.params.initial_mean), state.design
    system, index = make_system(sums, params), coef_index(design, len(params.weights))
    params = params._replace(coef=update_effects(system, design))
    q, unknowns = update_profiles(system, params, design), np.zeros(index.max() + 1)
    unknowns[index] = params.coef

    def bound(point):
        mean = point[len(unknowns) :].reshape(q.mean.shape)
        return elbo(sums, State(params._replace(coef=point[index]), q._replace(mean=mean), design))

    check_peak(bound, np.r_[unknowns, q.mean.ravel()])


def test_the_bound_never_falls(case):
    assert never_falls(case)


def test_the_bound_is_below_the_likelihood(case):
    step = after(case)
    assert step.elbo <= exact_log_likelihood(case.x, step.state.params, step.state.design) + 1e-8


def test_the_bound_is_exact_for_known_labels(case):
    params, _, design = case.state
    labels = case.tau.argmax(axis=1)
    case = case._replace(tau=np.eye(len(params.weights))[labels])
    q = update_profiles(make_system(case.sums(), params), params, design)
    assert_allclose(case.bound(q), exact_log_joint(case.x, labels, params, design))


def test_effects_and_profiles_are_a_joint_peak(case):
    peak_in_effects_and_profiles(case.sums(), case.state)


def test_the_stationary_update_is_a_peak(case):
    def bound(point):
        phi, w = point
        return case.bound(ar_coef=phi, innovation_var=w, initial_mean=0 * w, initial_var=stationary_var(phi, w))

    check_peak(bound, np.array(update_stationary(case.state.posterior)))


def test_the_prior_precision_inverts_the_covariance(case):
    params, T = case.state.params, case.x.shape[1]
    assert_allclose(np.linalg.inv(dense(prior_precision(params, T))), prior_moments(params, T)[1], atol=1e-10)


@pytest.mark.parametrize("cuts", [[1], [2, 3], [1, 2, 3, 4]])
def test_sums_add_across_blocks(case, cuts):
    blocks = np.split(np.arange(len(case.x)), cuts)
    total = add_sums(case._replace(x=case.x[rows], tau=case.tau[rows]).sums() for rows in blocks)
    for ours, whole in zip(total, case.sums()):
        assert_allclose(ours, whole, atol=1e-12)


def test_the_order_of_series_does_not_matter(case):
    forward, backward = after(case), after(case._replace(x=case.x[::-1], tau=case.tau[::-1]))
    assert_allclose(backward.tau[::-1], forward.tau, atol=1e-8)
    assert_allclose(backward.elbo, forward.elbo)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_units_do_not_matter(case, scale):
    plain, scaled = ascend(steps(case), max_iter=10), ascend(steps(case._replace(x=scale * case.x)), max_iter=10)
    assert len(scaled.history) == len(plain.history)
    assert_allclose(scaled.step.tau, plain.step.tau, atol=1e-6)
    assert_allclose(scaled.step.state.means() / scale, plain.step.state.means(), atol=1e-6)


def test_a_series_with_no_readings_gets_the_proportions(case):
    case.x[0] = np.nan
    scores = WhiteNoise().score(make_block(case.x), make_curves(case.state))
    assert_allclose(update_memberships(scores.log_lik, case.state.params.weights)[0], case.state.params.weights)


def test_a_time_with_no_readings_is_bridged():
    case = toy(n_series=30, n_times=20, missing=0)
    case.x[:, 10] = np.nan
    var = after(case).state.posterior.var[:, 1:]
    assert never_falls(case) and np.all(var.argmax(axis=1) == 10)


def test_an_empty_cluster_keeps_its_prior():
    case = toy()
    params, _, design = case.state
    q = update_profiles(make_system(case._replace(tau=np.eye(2)[[0] * 6]).sums(), params), params, design)
    for ours, prior in zip(q, summarise(*prior_moments(params, 5))):
        assert_allclose(ours[1], prior[1])


def test_expected_squares_use_the_off_diagonal():
    case = toy(missing=0)
    sums, precision = correlated_sums(case)
    residuals = case.x[:, None] - case.state.means()
    spread = np.einsum("st,kts->k", precision, case.cov[:, 1:, 1:])
    distance = np.einsum("iks,st,ikt->ik", residuals, precision, residuals) + spread
    assert_allclose(expected_squares(sums, case.state), (case.tau * distance).sum(axis=0))


def test_updates_use_the_off_diagonal():
    case = toy(n_times=7, n_own=1, missing=0)
    (sums, precision), (params, _, design) = correlated_sums(case), case.state
    peak_in_effects_and_profiles(sums, case.state)

    data = (sums.size / params.noise_var)[:, None, None] * np.pad(precision, ((1, 0), (1, 0)))
    q = update_profiles(make_system(sums, params), params, design)
    for ours, full in zip(q, summarise(q.mean, np.linalg.inv(np.linalg.inv(prior_moments(params, 7)[1]) + data))):
        assert_allclose(ours, full)


@pytest.mark.parametrize("phi", [-0.95, -0.5, 0, 0.5, 0.95])
def test_the_dynamics_are_recovered(phi):
    sim = simulate(n_series=10, n_clusters=1, n_times=3000, ar_coef=phi, missing=0.2, random_state=0)
    design = Design(np.column_stack([np.ones(3000), sim.factors]), n_shared=4)
    block, noise = make_block(sim.X), WhiteNoise()
    start = initial_state(noise.sums(block, np.ones((10, 1)), scores=None), design)
    params = ascend(iterate(block, start, noise), tol=1e-6).step.state.params
    assert_allclose(params.ar_coef, phi, atol=0.06)
    assert_allclose([params.innovation_var[0], params.noise_var[0]], [1.5, 3], rtol=0.1)
    assert_allclose(params.coef[0, 1:], sim.coef, atol=0.1)


def test_identical_series_keep_a_positive_noise_variance():
    case = toy(n_clusters=1, missing=0)
    case = case._replace(x=np.tile(case.state.means(), (6, 1)))
    q = case.state.posterior
    certain = case.state._replace(posterior=q._replace(var=0 * q.var, cov=0 * q.cov))
    assert 0 < update_noise_var(case.sums(), certain)[0] < 1e-8


def test_single_precision_gives_the_same_fit():
    case = toy(n_series=30, n_times=20)
    assert_allclose(
        after(case._replace(x=case.x.astype(np.float32))).state.means(), after(case).state.means(), atol=1e-3
    )


def test_ascend_reports_running_out_of_iterations():
    run = ascend(steps(toy()), tol=0, max_iter=3)
    assert not run.converged and len(run.history) == 3


@pytest.mark.parametrize("count, size", [(1, 2), (3, 2), (2, 40)])
def test_tridiagonal_algebra_matches_dense(count, size):
    rng = np.random.default_rng(size)
    matrix = Tridiagonal(rng.uniform(2, 3, (count, size)), rng.uniform(-1, 1, (count, size - 1)))
    factor, inverse, rhs = factorise(matrix), np.linalg.inv(dense(matrix)), rng.standard_normal((4, count, size))
    assert_allclose(factor.solve(rhs), np.einsum("kst,jkt->jks", inverse, rhs))
    assert_allclose(factor.log_det(), -np.linalg.slogdet(inverse)[1])
    assert_allclose(dense(inverse_band(matrix, factor)), np.triu(np.tril(inverse, 1), -1))


def test_an_indefinite_matrix_is_refused():
    with pytest.raises(np.linalg.LinAlgError, match="positive definite"):
        factorise(Tridiagonal(np.ones((1, 2)), np.full((1, 1), 2.0)))
