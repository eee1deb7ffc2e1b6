"""The published algorithm, its reference models, its criteria, and the oracle and ceiling."""

from itertools import islice, permutations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from dyn_regclust.core.profiles import make_system, profile_means
from dyn_regclust.core.tridiagonal import Tridiagonal, factorise
from dyn_regclust.data.simulation import simulate
from dyn_regclust.paper import ConstantCenters, PaperVEM, TwoStep, crit1, crit2, crit3, criteria, match_labels, table1
from dyn_regclust.paper.kalman import smooth
from dyn_regclust.paper.references import bayes_ceiling, draw_deviations, label_posterior, oracle
from dyn_regclust.paper.vem import coordinate_ascent, kmeans_start, pooled_regression

each_method = pytest.mark.parametrize("estimator", [PaperVEM, ConstantCenters, TwoStep])


@pytest.fixture(scope="module")
def sim():
    return simulate("clear", n_series=24, n_times=40, n_clusters=3, random_state=0)


def steps(sim, method, count):
    pooled = pooled_regression(sim.X, sim.factors)
    state = kmeans_start(pooled, KMeans(len(sim.profiles), random_state=0))
    return list(islice(coordinate_ascent(pooled.block, state, method), count))


@each_method
@pytest.mark.parametrize("seed", range(3))
def test_no_single_update_lowers_the_bound(estimator, seed):
    method = estimator.method
    run = steps(simulate("noisy", n_series=30, n_times=25, missing=0.15 * seed, random_state=seed), method, 12)
    bounds = []
    for before, after in zip(run, run[1:]):
        state = before.state
        bounds.append(method.bound(after.sums, state))
        for update in method.updates:
            state = update(after.sums, state)
            bounds.append(method.bound(after.sums, state))
    assert np.diff(bounds).min() > -1e-9 and bounds[-1] > bounds[0]


@pytest.mark.parametrize("seed", range(4))
def test_kalman_smoother_equals_the_tridiagonal_solve(seed):
    sim = simulate("levels", n_series=12, n_times=20, missing=0.2 * seed, random_state=seed)
    state, sums, *_ = steps(sim, PaperVEM.method, 2)[-1]
    params = state.params._replace(ar_coef=np.array([-0.9, 0, 0.5, 0.999]))
    solved = profile_means(make_system(sums, params), params, state.design)
    assert_allclose(smooth(sums, state._replace(params=params)).posterior.mean, solved, atol=1e-9)


def test_stops_at_the_first_small_change(sim):
    model = PaperVEM(3, tol=1e-5).fit(sim.X, factors=sim.factors)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        short = [clone(model).set_params(max_iter=model.n_iter_ - j).fit(sim.X, factors=sim.factors) for j in (2, 1)]
    changes = (np.diff([fit.profiles_ for fit in [*short, model]], axis=0) ** 2).mean(axis=(1, 2))
    epsilon = 1e-5 * np.mean(pooled_regression(sim.X, sim.factors).block.values ** 2)
    assert changes[0] > epsilon >= changes[1]
    assert model.converged_ and not short[1].converged_


@each_method
def test_reported_attributes_agree(estimator):
    sim = simulate("clear", n_series=60, n_times=40, n_clusters=3, random_state=1)
    X = np.concatenate([sim.X[sim.labels == k][:size] for k, size in enumerate([6, 20, 12])])
    model = estimator(3).fit(X, factors=sim.factors)
    assert model.profiles_.shape == (3, 40) and model.coef_.shape == (3,)
    assert abs(model.profiles_.sum()) < 1e-9 and len(model.elbo_history_) == model.n_iter_
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()
    assert_array_equal(model.labels_, model.memberships_.argmax(axis=1))
    assert_allclose(model.weights_, model.memberships_.mean(axis=0))
    curves = model.intercept_ + sim.factors @ model.coef_ + model.profiles_
    squares = ((X[:, None] - curves) ** 2 + getattr(model, "profiles_std_", 0) ** 2).mean(axis=2)
    assert_allclose(model.noise_var_, np.average(squares, axis=0, weights=model.memberships_))
    assert hasattr(model, "ar_coef_") == (estimator is not ConstantCenters)


@each_method
def test_units_do_not_matter(estimator, sim):
    plain = estimator(3).fit(sim.X, factors=sim.factors)
    units = np.array([1e-6, 1, 1e6])
    moved = estimator(3).fit(1e9 + 1e3 * sim.X, factors=(sim.factors + 100) * units)
    assert_array_equal(moved.labels_, plain.labels_)
    assert_allclose(moved.profiles_ / 1e3, plain.profiles_, atol=1e-5)
    assert_allclose(moved.coef_ * units / 1e3, plain.coef_, atol=1e-5)
    assert_allclose(moved.elbo_ + sim.X.size * np.log(1e3), plain.elbo_)


def test_dated_tables_and_a_constant_factor_change_nothing(sim):
    days = pd.date_range("2024-01-01", periods=40)
    factors = pd.DataFrame(sim.factors, days, list("abc")).assign(one=1.0).iloc[::-1]
    labelled = PaperVEM(3).fit(pd.DataFrame(sim.X.T, days), factors=factors)
    plain = PaperVEM(3).fit(sim.X, factors=sim.factors)
    assert_allclose(labelled.coef_, [*plain.coef_, 0])
    assert_allclose(labelled.profiles_, plain.profiles_)


@each_method
def test_an_empty_series_and_an_empty_time(estimator, sim):
    X = sim.X.copy()
    X[0] = X[:, 7] = np.nan
    model = estimator(3).fit(X)
    assert model.coef_.shape == (0,) and np.isfinite(model.profiles_).all()
    assert_allclose(model.memberships_[0], model.weights_, atol=0.01)


@each_method
@pytest.mark.parametrize("X", [np.ones((1, 5)), np.zeros((4, 5)), np.repeat([[0.0] * 5, [1.0] * 5], 3, axis=0)])
def test_series_without_noise_are_fitted_exactly(estimator, X):
    model = estimator(len(np.unique(X))).fit(X)
    assert_allclose(model.intercept_ + model.profiles_[model.labels_], X, atol=1e-3)


@pytest.mark.parametrize(
    "settings", [{"n_clusters": "auto"}, {"n_clusters": 0}, {"n_clusters": 25}, {"max_iter": 0}, {"tol": np.nan}]
)
def test_bad_settings(sim, settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        PaperVEM(**settings).fit(sim.X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_bad_data(sim):
    for X, factors, message in [
        (np.where(sim.X > 9, np.inf, sim.X), None, "infinite"),
        (sim.X[:, :1], None, "two times"),
        (np.tile(sim.X[0], (9, 1)), None, "different series"),
        (sim.X, np.column_stack([sim.factors, 1 - sim.factors[:, 0]]), "combination"),
    ]:
        with pytest.raises(ValueError, match=message):
            PaperVEM(3).fit(X, factors=factors)


@pytest.mark.parametrize("seed", range(5))
def test_matching_is_the_best_of_all_permutations(seed):
    true, estimated = np.random.default_rng(seed).integers(4, size=(2, 30))
    assert crit3(true, estimated) == max(np.mean(np.array(p)[true] == estimated) for p in permutations(range(4)))


def test_criteria_with_other_cluster_counts_and_cluster_effects(sim):
    split = np.where(np.arange(24) < 2, 3, sim.labels)
    coef = np.tile(sim.coef, (4, 1))
    coef[0, 0] += 1
    result = criteria(SimpleNamespace(labels_=split, profiles_=np.zeros((4, 40)), intercept_=5, coef_=coef), sim)
    assert_allclose(result, [np.nan, np.mean(sim.factors[:, 0] ** 2) / 4, 22 / 24])
    assert crit3(sim.labels, np.zeros(24, int)) == 1 / 3
    assert sorted(match_labels([0, 1], [1, 0], n_clusters=3)) == [0, 1, 2]


def test_criteria_refuse_mismatched_input():
    for function, arguments, message in [
        (crit1, (np.zeros((2, 5)), np.zeros(5)), "shape"),
        (crit2, (np.zeros(3), np.zeros(3), np.zeros((5, 3))), "intercept"),
        (crit3, ([0, 1], [0]), "one label"),
        (crit3, ([0, 1], [0, -1]), "whole numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            function(*arguments)


def test_oracle_equals_dense_generalised_least_squares():
    sim = simulate("clear", n_series=6, n_times=12, n_clusters=2, missing=0.2, random_state=0)
    read = ~np.isnan(sim.X.ravel())
    lags = abs(np.subtract.outer(range(12), range(12)))
    prior = np.kron(np.eye(2), 1.5 / (1 - 0.9**2) * 0.9**lags)
    Z = np.kron(np.eye(2)[sim.labels], np.eye(12))[read]
    U, x = np.tile(np.column_stack([np.ones(12), sim.factors]), (6, 1))[read], sim.X.ravel()[read]
    precision = np.linalg.inv(Z @ prior @ Z.T + 3 * np.eye(len(x)))
    a = np.linalg.solve(U.T @ precision @ U, U.T @ precision @ x)
    b = prior @ Z.T @ precision @ (x - U @ a)
    best = oracle(sim)
    assert_allclose([best.intercept_, *best.coef_], [a[0] + b.mean(), *a[1:]], atol=1e-7)
    assert_allclose(best.profiles_.ravel(), b - b.mean(), atol=1e-7)


def test_profile_draws_have_the_posterior_covariance():
    diag, off = np.array([2.0, 3.0, 1.5]), np.array([-1.2, 0.9])
    factor = factorise(Tridiagonal(np.tile(diag, (50_000, 1)), np.tile(off, (50_000, 1))))
    draws = draw_deviations(factor, np.random.default_rng(0))
    assert_allclose(np.cov(draws.T), np.linalg.inv(np.diag(diag) + np.diag(off, 1) + np.diag(off, -1)), atol=0.02)


def test_label_posterior_undoes_swaps(sim, monkeypatch):
    chances = 0.1 + 0.7 * np.eye(3)[sim.labels]
    sweeps = (chances[:, list(order)] for order in permutations(range(3)))
    monkeypatch.setattr("dyn_regclust.paper.references.gibbs", lambda sim, rng: sweeps)
    assert_allclose(label_posterior(sim, n_sweeps=6), chances)


def test_ceiling_is_one_when_clear_and_near_chance_when_hopeless(sim):
    assert bayes_ceiling(sim, n_sweeps=20) == 1
    hopeless = simulate("clear", n_series=200, n_times=10, n_clusters=2, noise_var=1e4, random_state=0)
    assert bayes_ceiling(hopeless, n_sweeps=200) < norm.ppf(0.9999, 0.5, 0.5 / np.sqrt(200))
    with pytest.raises(ValueError, match="white noise"):
        bayes_ceiling(simulate("messy", n_series=8, n_times=10, random_state=0))


@pytest.fixture(scope="module")
def stored():
    return pd.read_csv(Path(__file__).parents[1] / "nbs/paper/table1.csv.gz")


def test_table_command_reproduces_the_stored_results(stored, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(table1, "CONFIGURATIONS", [table1.Configuration("clear", 20, 100, K) for K in (4, 2)])
    table1.main(["--out", str(tmp_path / "table.csv"), "--datasets", "2", "--jobs", "1"])
    fresh = pd.read_csv(tmp_path / "table.csv")
    assert len(fresh) == 2 * 2 * 5 and fresh.crit1.notna().all() and "4/4" in capsys.readouterr().err
    pairs = fresh.query("method != 'DynRegClust'").merge(stored, on=["design", "n", "T", "K", "seed", "method"])
    assert len(pairs) == 2 * 2 * 4
    for name in ("crit1", "crit2", "crit3"):
        assert_allclose(pairs[f"{name}_x"], pairs[f"{name}_y"], rtol=1e-3, err_msg="run `make table1`")


@pytest.mark.parametrize(
    "options", [["--datasets", "0"], ["--jobs", "0"], ["--out", "absent/table.csv"], ["--out", "."]]
)
def test_table_command_refuses_bad_options_before_running(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="2"):
        table1.main(["--out", "table.csv", *options])
    assert not list(tmp_path.iterdir())


def test_stored_results_are_complete_and_meet_the_published_upper_half(stored):
    assert stored.groupby(["n", "T", "K", "method"]).size().tolist() == [200] * 40
    ours = stored.query("method == 'PaperVEM' and K == 4 and T == 100").groupby("n")
    assert (ours.crit1.mean() <= [0.460, 0.133]).all() and (ours.crit2.mean() <= [0.071, 0.059]).all()
    assert (ours.crit3.mean().round(3) >= [0.988, 1.000]).all()
