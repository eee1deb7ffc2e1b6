"""Awkward panels get a right answer, impossible ones a clear error, and changes of unit or order change nothing."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dyn_regclust import DynRegClust, simulate
from dyn_regclust.paper.criteria import crit3, match_labels

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(params=[60, 900], ids=["whole", "sampled"])
def sim(request):
    return simulate(n_series=request.param, random_state=3)


def fit(X, U=None, K=4, **settings):
    model = DynRegClust(K, **settings).fit(X, factors=U)
    assert np.isfinite(model.profiles_std_).all() and np.isfinite(model.elbo_)
    assert_allclose(model.memberships_.sum(axis=1), 1)
    assert len(np.unique(model.labels_)) == model.n_clusters_
    return model


@pytest.mark.parametrize("noise", ["adaptive", "white"])
def test_series_with_one_reading_or_none(sim, noise):
    sim.X[0], sim.X[1, 1:] = np.nan, np.nan
    model = fit(sim.X, sim.factors, noise=noise)
    assert crit3(sim.labels[2:], model.labels_[2:]) == 1
    assert_allclose(model.memberships_[0], model.weights_, atol=0.02)
    assert model.series_table()["status"].iloc[0] == "empty"


def test_times_with_no_readings(sim):
    sim.X[:, [0, 40, 41, 99]] = np.nan
    model = fit(sim.X, sim.factors)
    assert crit3(sim.labels, model.labels_) == 1
    assert (model.profiles_std_[:, 40] > 1.5 * model.profiles_std_[:, 20]).all()


@pytest.mark.parametrize("K", [4, "auto"])
def test_dead_and_wild_series_are_reported_and_take_no_cluster(sim, K):
    sim.X[:5], sim.X[5] = 0, 7
    sim.X[6] = 1e4 * np.random.default_rng(0).standard_normal(100)
    sim.X[7] = 50 * np.random.default_rng(1).standard_normal(100).cumsum()
    model = fit(sim.X, sim.factors, K)
    assert model.n_clusters_ == 4 and crit3(sim.labels[8:], model.labels_[8:]) == 1
    assert list(model.series_table()["status"][:9]) == ["dead"] * 6 + ["wild"] * 2 + ["ok"]
    error = model.profiles_[match_labels(sim.labels, model.labels_)] - sim.profiles
    assert (error**2).mean() < 0.35


@pytest.mark.parametrize("design", ["clear", "sized"])
@pytest.mark.parametrize("height", [8, 1e6])
def test_spikes_are_set_aside(design, height):
    sim = simulate(design, n_series=80, n_times=200, random_state=0)
    spiked = np.random.default_rng(0).random(sim.X.shape) < 0.01
    X = sim.X + spiked * height * sim.X.std(axis=1, keepdims=True)
    model, clean = fit(X, sim.factors), fit(np.where(spiked, np.nan, X), sim.factors)
    assert_array_equal(model.series_table()["spikes"], spiked.sum(axis=1))
    assert_allclose(model.coef_, clean.coef_, rtol=0.01)
    assert_array_equal(model.predict(X), model.labels_)


def test_an_event_that_a_cluster_shares_is_not_a_spike(sim):
    sim.X[sim.labels == 0, 50] += 200
    model = fit(sim.X, sim.factors)
    assert model.means_[model.labels_[sim.labels == 0][0], 50] > 180 and not model.series_table()["spikes"].any()


def test_duplicate_series(sim):
    model = fit(np.vstack([sim.X, sim.X[:10], sim.X[:1], sim.X[:1]]), sim.factors, "auto")
    assert model.n_clusters_ == 4 and crit3(sim.labels, model.labels_[:-12]) == 1


@pytest.mark.parametrize("noise_sd", [0, 1])
@pytest.mark.parametrize("K", [3, "auto"])
def test_clusters_that_differ_only_in_level(noise_sd, K):
    labels = np.arange(60) % 3
    X = 5.0 * labels[:, None] + noise_sd * np.random.default_rng(0).standard_normal((60, 50))
    assert crit3(labels, fit(X, K=K).labels_) == 1


@pytest.mark.parametrize("value", [0.0, 3.0])
@pytest.mark.parametrize("K", [1, 2, "auto"])
def test_one_value_everywhere(value, K):
    assert_allclose(fit(np.full((10, 20), value), K=K).means_, value, atol=1e-6)


@pytest.mark.parametrize("seed", [0, 7])
def test_no_noise(seed):
    sim = simulate(n_series=40, noise_var=0, random_state=seed)
    model = fit(sim.X, sim.factors, "auto")
    assert_allclose(model.means_[model.labels_], sim.X, atol=1e-4)


@pytest.mark.parametrize(
    ("n", "T", "K"), [(1, 50, 1), (4, 50, 4), (8, 3000, 4), (3000, 12, 2), (30, 2, 2), (5, 100, 2)]
)
def test_shapes(n, T, K):
    sim = simulate(n_series=n, n_times=T, n_clusters=K, noise_var=0.05, random_state=1)
    assert crit3(sim.labels, fit(sim.X, sim.factors[:, : T // 4], K).labels_) == 1


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.uint16])
def test_types(sim, dtype):
    X = np.round(100 * (sim.X + 40))
    model, reference = fit(X.astype(dtype), sim.factors), fit(X, sim.factors)
    assert_array_equal(model.labels_, reference.labels_)
    assert_allclose(model.profiles_, reference.profiles_, atol=0.05)


@pytest.mark.parametrize("design", ["clear", "messy"])
@pytest.mark.parametrize("n", [80, 900])
@pytest.mark.parametrize(("scale", "shift"), [(1e9, 0), (1e-9, 0), (1, 1e9), (-3, 5)])
def test_units_do_not_matter(design, n, scale, shift):
    sim = simulate(design, n_series=n, n_times=400, missing=0.05, random_state=0)
    plain, model = fit(sim.X, sim.factors), fit(scale * sim.X + shift, sim.factors)
    assert crit3(plain.labels_, model.labels_) == 1
    assert_allclose(model.profiles_[match_labels(plain.labels_, model.labels_)] / scale, plain.profiles_, atol=1e-3)
    assert_allclose(model.coef_std_ / abs(scale), plain.coef_std_, rtol=1e-3)


def test_factors_on_wildly_different_scales(sim):
    scales = np.array([1e-9, 1, 1e9])
    plain, model = fit(sim.X, sim.factors), fit(sim.X, sim.factors * scales + [0, 1e6, 0])
    assert_allclose(model.coef_ * scales, plain.coef_, rtol=1e-6)


def test_constant_and_collinear_factors_are_dropped_by_name(sim):
    U = pd.DataFrame(sim.factors, columns=["a", "b", "c"]).assign(one=1.0, twice=lambda u: 2 * u["a"] + 1)
    model = fit(sim.X, U)
    assert_allclose(model.coef_, [*fit(sim.X, sim.factors).coef_, 0, 0])
    assert "'one': it is constant" in repr(model.summary()) and "'twice': it is collinear" in repr(model.summary())


@pytest.mark.parametrize("design", ["clear", "messy", "noisy"])
def test_shuffled_series_and_other_seeds(design):
    sim = simulate(design, n_series=100, random_state=2)
    order = np.random.default_rng(0).permutation(100)
    plain, model = fit(sim.X, sim.factors), fit(sim.X[order], sim.factors, random_state=7)
    assert_allclose(model.memberships_, plain.memberships_[order], atol=1e-3)


def test_the_input_is_left_alone(sim):
    sim.X[0], sim.X[1, 5], sim.X[2, 7] = 0, 1e6, np.nan
    sim.X.flags.writeable = False
    assert crit3(sim.labels[1:], fit(sim.X, sim.factors).labels_[1:]) == 1


@pytest.mark.parametrize("normalize", ["auto", "mean", "zscore", "log"])
def test_an_infinity_is_refused_by_name(sim, normalize):
    X = pd.DataFrame(sim.X + 50).add_prefix("m", axis=0)
    X.iloc[57, 3] = np.inf
    with pytest.raises(ValueError, match="'m57' contains infinity"):
        fit(X, normalize=normalize)


def test_log_refuses_zeros_by_name_and_the_other_transforms_take_them(sim):
    X = pd.DataFrame(sim.X + 50).add_prefix("m", axis=0)
    X.iloc[57, 3], X.iloc[0] = 0, 0
    with pytest.raises(ValueError, match="'m57' has zero or negative"):
        fit(X, normalize="log")
    for normalize in ("mean", "zscore"):
        assert crit3(sim.labels[1:], fit(X - 50, normalize=normalize).labels_[1:]) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_clusters": 11}, "more than the number of series"),
        ({"n_clusters": 2.5}, "n_clusters must be"),
        ({"noise": "pink"}, "noise must be"),
        ({"seasonal": [1]}, "seasonal must be"),
        ({"normalize": "max"}, "normalize must be"),
        ({"effects": ["wind"]}, "'wind', which is not among the factors"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        DynRegClust(**settings).fit(simulate(n_series=10).X)


def test_no_readings_at_all():
    with pytest.raises(ValueError, match="only 0 series"):
        fit(np.full((5, 10), np.nan), K=2)


def test_factors_in_the_place_of_y(sim):
    with pytest.raises(ValueError, match="factors=U"):
        DynRegClust(4).fit(sim.X, sim.factors)


def test_a_meter_split_in_fixed_shares_takes_no_cluster():
    sim = simulate("sized", n_series=60, random_state=0)
    odd = sim.X[0] * (1 + 0.15 * np.random.default_rng(0).standard_normal(200))
    model = fit(np.vstack([sim.X, odd, np.round(0.37 * odd, 3), 0.2 * odd]), sim.factors, "auto")
    assert model.n_clusters_ == 4 and crit3(np.r_[sim.labels, [sim.labels[0]] * 3], model.labels_) == 1
    assert "no vote: 61, 62" in repr(model.summary())


def test_rare_counts_are_not_spikes():
    sim = simulate(n_series=90, n_times=400, n_clusters=3, innovation_var=0.2, random_state=0)
    model = fit(np.random.default_rng(0).poisson(0.06 * np.exp(sim.profiles[sim.labels])), K=3)
    assert crit3(sim.labels, model.labels_) > 0.9 and not (model.series_table()["status"] == "dead").any()


def test_events_that_only_some_members_join_are_not_spikes():
    rng, labels = np.random.default_rng(0), np.arange(120) % 3
    events = rng.random((3, 300)) < 0.04
    X = rng.standard_normal((120, 300)) + 30 * (events[labels] & (rng.random((120, 300)) < 0.4))
    assert crit3(labels, fit(X, K=3).labels_) > 0.9


@pytest.mark.parametrize("K", [4, "auto"])
def test_a_large_panel_that_is_mostly_empty(K):
    sim = simulate(n_series=9000, random_state=0)
    full = np.arange(9000) % 150 == 0
    sim.X[~full] = np.nan
    assert crit3(sim.labels[full], fit(sim.X, sim.factors, K).labels_[full]) == 1


def test_a_small_loud_cluster_is_counted():
    sim = simulate(n_series=180, n_clusters=3, noise_var=0.09, innovation_var=0.36, ar_coef=0.8, random_state=0)
    sim.X[sim.labels == 2] += 2 * np.random.default_rng(0).standard_normal((60, 100))
    rows = (sim.labels < 2) | (np.arange(180) < 60)
    assert crit3(sim.labels[rows], fit(sim.X[rows], sim.factors, "auto").labels_) == 1


def test_nearly_as_many_factors_as_times():
    with pytest.raises(ValueError, match="too few to tell 98 factor"):
        fit(simulate(random_state=0).X, np.random.default_rng(0).standard_normal((100, 98)))
