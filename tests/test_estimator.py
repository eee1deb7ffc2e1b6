"""DynRegClust as users meet it: accuracy on the standard designs, its interface, and scikit-learn's conventions."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from dyn_regclust import DynRegClust, calendar_factors, datasets, select_k, simulate
from dyn_regclust.paper.criteria import crit3, criteria, match_labels
from dyn_regclust.paper.references import bayes_ceiling, oracle


def fit(sim, K=4, **settings):
    return DynRegClust(K, **settings).fit(sim.X, factors=sim.factors)


@pytest.mark.parametrize("n", [20, 150, 5000])
def test_clear_is_near_the_oracle(n):
    sims = [simulate(n_series=n, random_state=seed) for seed in range(10)]
    ours = np.mean([criteria(fit(sim), sim) for sim in sims], axis=0)
    best = np.mean([criteria(oracle(sim), sim) for sim in sims], axis=0)
    assert (ours[:2] < 1.15 * best[:2]).all() and ours[2] == 1


def test_defaults_reduce_to_the_papers_model():
    sim = simulate(random_state=0)
    default, paper = fit(sim), fit(sim, noise="white", normalize=None, seasonal=None)
    assert_allclose(default.profiles_, paper.profiles_)
    assert default.normalize_ is None and (np.diff(default.elbo_history_) > 0).all()


def test_noisy_panels_are_near_the_ceiling_and_calibrated():
    sims = [simulate("noisy", random_state=seed) for seed in range(6)]
    models = [fit(sim) for sim in sims]
    rate = np.mean([crit3(sim.labels, model.labels_) for sim, model in zip(sims, models)])
    assert rate > np.mean([bayes_ceiling(sim, 200) for sim in sims]) - 0.04
    assert abs(np.mean([model.memberships_.max(axis=1) for model in models]) - rate) < 0.05


@pytest.mark.parametrize(("design", "least"), [("messy", 0.95), ("sized", 1), ("slopes", 1), ("daily", 1)])
def test_departures_from_the_papers_model(design, least):
    sim = simulate(design, random_state=1)
    model = DynRegClust().fit(sim.X, factors=sim.factors)
    assert model.n_clusters_ == 4 and crit3(sim.labels, model.labels_) >= least
    assert model.normalize_ == ("mean" if design == "sized" else None)
    assert_allclose(model.coef_ * (30 if design == "sized" else 1), sim.coef, rtol=0.1, atol=0.1 * (design != "daily"))
    assert (np.diff(model.elbo_history_) > -1e-6).all()


@pytest.mark.parametrize("effects", ["common", "cluster", ["saturday"], [0]])
@pytest.mark.parametrize("seasonal", ["auto", None])
def test_reported_parts_add_up(effects, seasonal):
    sim = simulate("daily", n_series=24, n_times=1008, random_state=0)
    U = sim.factors.assign(saturday=sim.X.columns.day_of_week == 5).astype(float)
    model = DynRegClust(4, effects=effects, seasonal=seasonal).fit(sim.X, factors=U)
    assert model.coef_.shape == model.coef_std_.shape == ((2,) if effects == "common" else (4, 2))
    assert_allclose(model.intercept_ + model.coef_ @ U.to_numpy().T + model.seasonal_ + model.profiles_, model.means_)
    assert abs(model.profiles_.sum()) < 1e-8


def test_cluster_effects_are_recovered():
    sim, slopes = simulate(n_times=400, random_state=0), np.array([-2.0, -1, 1, 2])
    X = sim.X + slopes[sim.labels, None] * sim.factors[:, 1]
    model = DynRegClust(4, effects=["u2"]).fit(X, factors=sim.factors)
    coef = model.coef_[match_labels(sim.labels, model.labels_)]
    assert_allclose(coef[:, 1], slopes - 1, atol=0.2)
    assert np.ptp(coef[:, 0]) == 0


def test_a_weekend_flag_keeps_its_meaning_beside_weekly_terms():
    sim = simulate("daily", n_series=40, random_state=0)
    times = sim.X.columns
    weekend = times.day_of_week >= 5
    dip = -2.0 * weekend * np.sin(np.pi * (times.hour + times.minute / 60) / 24) ** 2  # no jump at midnight; mean -1
    model = DynRegClust(4).fit(sim.X + dip.to_numpy(), factors=sim.factors.assign(weekend=weekend))
    assert_allclose(model.coef_, [-0.05, -1], rtol=0.1)


def test_dated_white_data_get_no_seasonal_terms():
    sim, days = simulate(n_times=200, random_state=0), pd.date_range("2024-01-01", periods=200)
    U = calendar_factors(days).astype(float).assign(a=sim.factors[:, 0], b=sim.factors[:, 1], c=sim.factors[:, 2])
    model = DynRegClust(4).fit(pd.DataFrame(sim.X.T + U.iloc[:, :1].to_numpy(), days), factors=U)
    assert model.periods_ == () and not model.seasonal_.any()


def test_labelled_input_is_aligned_by_label():
    sim, days = simulate(random_state=0), pd.date_range("2024-01-01", periods=100)
    X, U = pd.DataFrame(sim.X.T, days).add_prefix("m"), pd.DataFrame(sim.factors, days, ["a", "b", "c"])
    model = DynRegClust(4).fit(X.sample(frac=1, random_state=0), factors=U[::-1])
    assert_allclose(model.coef_, fit(sim).coef_)
    assert_array_equal(model.predict(X.T), model.labels_)
    assert model.membership_table().index[3] == "m3" and list(model.effect_table().index) == ["a", "b", "c"]


def test_new_series_are_classified_and_scored():
    sim = simulate(n_series=300, random_state=0)
    model = DynRegClust(4).fit(sim.X[:150], factors=sim.factors)
    assert crit3(sim.labels, np.r_[model.labels_, model.predict(sim.X[150:])]) == 1
    ideal = -50 * np.log(2 * np.pi * np.e * 3) - np.log(4)
    assert ideal - 6 < model.score(sim.X[150:]) < ideal


@pytest.mark.parametrize("normalize", ["zscore", "mean", "log"])
def test_score_is_in_the_users_units(normalize):
    sim = simulate("sized", n_series=60, random_state=0)
    small, large = (DynRegClust(4, normalize=normalize).fit(c * sim.X).score(c * sim.X) for c in (1, 10))
    assert small - large == pytest.approx(200 * np.log(10))


def test_clusters_are_numbered_by_falling_size():
    sim = simulate(random_state=0)
    keep = np.arange(150) < 150 - 30 * sim.labels
    model = DynRegClust(4).fit(sim.X[keep])
    assert (np.diff(np.bincount(model.labels_)) < 0).all() and (np.diff(model.weights_) < 0).all()


@pytest.mark.parametrize("K", [1, 2, 5, 8])
@pytest.mark.parametrize("settings", [{}, {"design": "slopes"}, {"late": 0.4, "n_series": 300}])
def test_k_is_chosen(K, settings):
    assert fit(simulate(n_clusters=K, random_state=K, **settings), "auto").n_clusters_ == K


def test_the_end_of_the_range_is_reported():
    sim = simulate(n_clusters=6, random_state=0)
    selection = select_k(sim.X, sim.factors, max_clusters=3)
    assert selection.at_limit and "end of the range" in repr(selection)
    assert "end of the range" in repr(selection.model.summary())
    assert list(selection.table) == ["bic", "icl", "held_out", "separation", "stability"]
    assert selection.table["bic"].is_monotonic_decreasing


def test_names_stay_text_in_the_notebook_repr():
    sim = simulate(n_series=20, random_state=0)
    X = pd.DataFrame(sim.X).rename({0: "<i>dead"})
    X.iloc[0] = 0
    model = DynRegClust(4).fit(X, factors=pd.DataFrame(sim.factors, columns=["<script>", "b", "c"]))
    html = model._repr_mimebundle_()["text/html"]
    assert "&lt;i&gt;dead" in html and "&lt;script&gt;" in html and "<script>" not in html


@parametrize_with_checks([DynRegClust(), DynRegClust(3)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_pipeline_grid_search_and_pickle():
    sim = simulate(n_clusters=3, random_state=0)
    pipeline = make_pipeline(FunctionTransformer(np.negative), clone(DynRegClust()))
    grid = GridSearchCV(pipeline, {"dynregclust__n_clusters": [1, 2, 3]}, cv=3)
    grid.fit(sim.X, dynregclust__factors=sim.factors)
    assert grid.best_params_ == {"dynregclust__n_clusters": 3}
    assert_array_equal(pickle.loads(pickle.dumps(grid)).predict_proba(sim.X), grid.predict_proba(sim.X))


def test_fitting_loads_no_plotting_code():
    code = "import sys, dyn_regclust as d; d.DynRegClust(2).fit(d.simulate().X); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"matplotlib", "ipywidgets", "IPython", "dask"} & set(loaded)


def test_sizes_are_divided_out_when_like_series_are_alike_in_size():
    assert DynRegClust(4).fit(datasets.load_flights()).normalize_ == "mean"


def test_cluster_levels_and_variances_are_not_taken_for_sizes():
    sim = simulate(noise_var=1, innovation_var=0.1, random_state=0)
    assert DynRegClust(4).fit(sim.X * 2.0 ** sim.labels[:, None]).normalize_ is None
