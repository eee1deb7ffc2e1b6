"""Gap filling, forecasts, updates and anomaly scores."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from dyn_regclust import DynRegClust, simulate
from dyn_regclust.data.panel import as_panel
from dyn_regclust.estimators import layer
from dyn_regclust.evidence import outlook as evidence

T = 120


def case(design="clear", n_series=48, missing=0.05, **settings):
    sim = simulate(design, n_series=n_series, n_times=T + 20, n_clusters=3, missing=missing, random_state=0)
    return sim.X, sim.factors, DynRegClust(3, **settings).fit(sim.X[:, :T], factors=sim.factors[:T])


def dated(X, U, **clock):
    times = pd.date_range(**{"start": "2024-01-01", "freq": "D"} | clock, periods=X.shape[1])
    return pd.DataFrame(X.T, times, [f"m{i}" for i in range(len(X))]), pd.DataFrame(U, times, list("abc"))


def inside(x, band):
    return ((band.lower <= x) & (x <= band.upper))[~np.isnan(x)].mean()


@pytest.mark.parametrize(
    ("design", "normalize"), [("clear", "auto"), ("messy", "zscore"), ("sized", "auto"), ("sized", "log")]
)
def test_impute_is_calibrated_and_keeps_readings(design, normalize):
    sim = simulate(design, n_series=80, n_times=T, random_state=1)
    hidden = np.random.default_rng(0).random(sim.X.shape) < 0.2
    X = np.where(hidden, np.nan, sim.X)
    band = DynRegClust(4, normalize=normalize).fit(X, factors=sim.factors).impute(X, intervals=True)
    assert np.isnan(X[hidden]).all()
    for part in band:
        assert_array_equal(part[~hidden], X[~hidden])
    assert 0.92 < inside(np.where(hidden, sim.X, np.nan), band) < 0.975
    lines = pd.DataFrame(X).interpolate(axis=1, limit_direction="both").to_numpy()
    assert np.abs(band.mean - sim.X).mean() < np.abs(lines - sim.X).mean()


def test_layer_vanishes_on_the_papers_data():
    X, U, model = case(n_series=150)
    expected = model.intercept_ + U[T] @ model.coef_ + model.initial_mean_
    expected += model.ar_coef_ * (model.profiles_[:, -1] - model.initial_mean_)
    assert_allclose(model.forecast(1, U[T : T + 1]).mean[:, 0], expected[model.labels_], atol=0.15)


@pytest.mark.parametrize("design", ["clear", "shared"])
def test_forecasts_cover(design):
    hits = []
    for seed in range(20):
        sim = simulate(design, n_series=24, n_times=205, n_clusters=3, random_state=seed)
        model = DynRegClust(3).fit(sim.X[:, :200], factors=sim.factors[:200])
        x, u = sim.X[:, 200:], sim.factors[200:]
        truths = {"series": x, "clusters": np.eye(3)[model.labels_].T @ x, "total": x.sum(axis=0, keepdims=True)}
        hits.append([inside(truth, model.forecast(5, u, of=of)) for of, truth in truths.items()])
    series, *totals = np.mean(hits, axis=0)
    assert 0.91 < series < 0.98
    assert 0.9 < min(totals) <= max(totals) < 0.99


def test_total_covers_in_weather_that_the_record_has_not_seen():
    hits = []
    for seed in range(20):
        sim = simulate(n_series=24, n_times=61, n_clusters=2, random_state=seed)
        u = np.random.default_rng(seed).normal(size=(61, 1))
        u[60] = 30
        X = sim.X + 2 * u.T
        model = DynRegClust(2).fit(X[:, :60], factors=np.hstack([sim.factors, u])[:60])
        band = model.forecast(1, np.hstack([sim.factors, u])[60:], of="total")
        hits.append(inside(X[:, 60:].sum(axis=0, keepdims=True), band))
    assert np.mean(hits) >= 0.85


@pytest.mark.parametrize("normalize", [None, "mean", "log"])
def test_totals_add_up(normalize):
    X, U, model = case("sized", normalize=normalize)
    series, clusters, total = (model.forecast(20, U[T:], of=of) for of in ("series", "clusters", "total"))
    assert_allclose(clusters.mean, np.eye(3)[model.labels_].T @ series.mean)
    assert_allclose(total.mean[0], series.mean.sum(axis=0))
    assert (total.upper < series.upper.sum(axis=0)).all()
    assert (model.forecast(20, U[T:], level=0.5).upper < series.upper).all()


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1, -1e6)])
def test_units_do_not_matter(scale, shift):
    X, U, model = case("messy", normalize=None)
    moved = X[:, :T] * scale + shift
    other = DynRegClust(3, normalize=None).fit(moved, factors=U[:T])
    assert_allclose((other.forecast(20, U[T:]).upper - shift) / scale, model.forecast(20, U[T:]).upper, atol=0.05)
    assert_allclose((other.impute(moved) - shift) / scale, model.impute(X[:, :T]), atol=0.05)


@pytest.mark.parametrize("normalize", [None, "mean"])
def test_dead_empty_and_lone_series(normalize):
    X, U, _ = case("sized")
    X[0], X[1], X[2, 1:] = 7.0, np.nan, np.nan
    X[0, 5], X[2, 0] = np.nan, 30.0
    model = DynRegClust(3, normalize=normalize).fit(X[:, :T], factors=U[:T])
    ahead, filled = model.forecast(20, U[T:]), model.impute(X[:, :T])
    assert (np.array(ahead)[:, 0] == 7).all() and (filled[0] == 7).all()
    assert np.isfinite(ahead.upper[2:]).all() and np.isfinite(filled[2:]).all()
    assert np.isnan(ahead.mean[1]).all() == np.isnan(filled[1]).all() == (normalize == "mean")
    assert np.isfinite(model.forecast(20, U[T:], of="total")).all()
    X[0, T], X[1, T] = 9.0, 30.0
    with pytest.warns(UserWarning, match="series were dead or empty"):
        model.update(X[:, T : T + 1], U[T : T + 1])
    assert np.isnan(model.forecast(1, U[-1:]).mean[0, 0])


def test_only_meters_are_held_above_zero():
    X, U, model = case()
    assert model.forecast(20, U[T:]).lower[np.nanmin(X, axis=1) > -3].min() < 0
    X = np.maximum(X - 3, 0)
    model = DynRegClust(3).fit(X[:, :T], factors=U[:T])
    assert model.forecast(20, U[T:]).lower.min() == model.impute(X[:, :T], intervals=True).lower.min() == 0


@pytest.mark.parametrize("shape", [(1, 2), (1, 30), (2, 3), (30, 2)])
@pytest.mark.parametrize("flat", [False, True])
def test_tiny_panels(shape, flat):
    X = np.full(shape, 3.0) if flat else np.random.default_rng(0).normal(size=shape)
    model = DynRegClust(1).fit(X)
    assert np.isfinite(model.anomalies(X)).all()
    assert len(model.residual_table(X))
    ahead = model.update(X[:, :1]).forecast(3)
    assert np.isfinite(ahead).all()
    assert not flat or np.allclose(ahead.mean, 3)


def test_tables_keep_their_shape():
    X, U, plain = case(seasonal=None)
    wide, factors = dated(X, U)
    past, filled = wide.iloc[:T], dated(plain.impute(X[:, :T]), U[:T])[0]
    for given, turn in ((past, False), (past.T, True), (as_panel(past), False)):
        model = DynRegClust(3, seasonal=None).fit(given, factors=factors)
        ahead = model.forecast(20, factors).mean
        pd.testing.assert_frame_equal(
            ahead.T if turn else ahead, pd.DataFrame(plain.forecast(20, U[T:]).mean.T, wide.index[T:], wide.columns)
        )
    shapes = [
        lambda t: t,
        lambda t: t.T,
        lambda t: t.iloc[::-1],
        lambda t: t.reset_index(),
        lambda t: t.T.reset_index(),
    ]
    for reshape in shapes:
        pd.testing.assert_frame_equal(model.impute(reshape(past)), reshape(filled), check_freq=False)
    assert_allclose(model.impute(as_panel(past)).values, filled.T)
    part = past.iloc[10:60, :5].drop(past.index[20])
    assert model.impute(part).index.equals(part.index) and model.impute(part).notna().all().all()
    assert_allclose(plain.impute(pd.DataFrame(X[:, :T])), filled.T)
    assert plain.impute(X[:, :T].astype(np.float32)).dtype == np.float32


def test_large_panels_memory_maps_and_dask(tmp_path, monkeypatch):
    da = pytest.importorskip("dask.array")
    X, U, model = case("slopes", n_series=700)
    monkeypatch.setattr(layer, "COPIED", 0)
    np.save(tmp_path / "x.npy", X[:, :T])
    for given in (np.load(tmp_path / "x.npy", mmap_mode="r"), da.from_array(X[:, :T], (300, 70))):
        other = DynRegClust(3).fit(given, factors=U[:T])
        assert_allclose(other.forecast(20, U[T:]), model.forecast(20, U[T:]), atol=1e-5)
        assert_allclose(other.impute(given, intervals=True).upper, model.impute(X[:, :T], True).upper, atol=1e-5)


@pytest.mark.parametrize(("time", "value"), [(T - 1, 1.0), (41, np.nan), (41, 1e3)])
def test_readings_changed_after_the_fit(time, value, monkeypatch):
    X, U, copied = case(missing=0)
    before = case(missing=0)[2].forecast(20, U[T:])
    monkeypatch.setattr(layer, "COPIED", 0)
    referred = DynRegClust(3).fit(X[:, :T], factors=U[:T])
    X[3, time] = value
    assert_array_equal(copied.forecast(20, U[T:]), before)
    with pytest.raises(ValueError, match="changed since the fit"):
        referred.forecast(20, U[T:])


def test_update_follows_the_profiles_and_keeps_the_rest():
    X, U, model = case()
    before, whole = copy.copy(model), DynRegClust(3).fit(X, factors=U)
    assert model.update(X[:, T:], U[T:]) is model
    for name in ("labels_", "coef_", "coef_std_", "ar_coef_"):
        assert_array_equal(getattr(model, name), getattr(before, name))
    assert_array_equal(model.means_[:, :T], before.means_)
    assert_allclose(model.means_[model.labels_], whole.means_[whole.labels_], atol=0.2)
    assert_allclose(model.means_, model.intercept_ + U @ model.coef_ + model.profiles_)
    assert abs(model.profiles_.sum()) < 1e-8
    assert_array_equal(model.predict(X), model.labels_)
    assert before.forecast(20, U[T:]).mean.shape == (48, 20)


def test_it_does_not_matter_when_the_layer_is_built():
    (X, U, late), early = case("messy"), case("messy")[2]
    early = pickle.loads(pickle.dumps(early))
    for model in (early, late):
        model.update(X[:, T : T + 1], U[T : T + 1]).update(X[:, T + 1 : -5], U[T + 1 : -5])
    assert_array_equal(early.forecast(5, U[-5:]), late.forecast(5, U[-5:]))


def test_update_ignores_a_spike_but_follows_a_step():
    X, U, model = case("messy", missing=0)
    spiked, stepped = X[:, T:-5].copy(), X[:, T:-5].copy()
    spiked[0, -1] += 1e4
    stepped[0, 5:] += 100
    clean, spiked, stepped = (
        copy.copy(model).update(x, U[T:-5]).forecast(1, U[-5:-4]).mean[:, 0] for x in (X[:, T:-5], spiked, stepped)
    )
    assert_allclose(spiked, clean, atol=3)
    assert stepped[0] - clean[0] > 50
    assert_allclose(stepped[1:], clean[1:], atol=1)


@pytest.mark.parametrize(
    "clock", [{}, {"freq": "B"}, {"freq": "MS"}, {"freq": "h", "start": "2024-03-25 22:00", "tz": "Europe/Paris"}]
)
def test_update_aligns_by_label(clock):
    wide, factors = dated(*case()[:2], **clock)
    model = DynRegClust(3).fit(wide.iloc[:T], factors=factors)
    later = wide.iloc[T + 3 : -5].drop(columns="m4")
    tidy = copy.copy(model).update(later.reindex(index=wide.index[T:-5], columns=wide.columns), factors)
    model.update(later.iloc[::-1, ::-1], factors)
    assert model.times_.equals(wide.index[:-5])
    pd.testing.assert_frame_equal(model.forecast(5, factors).mean, tidy.forecast(5, factors).mean)
    assert model.update(wide.iloc[[-5]], factors).forecast(4, factors).mean.index.equals(wide.index[-4:])


def test_bad_input_is_refused_and_loses_nothing():
    X, U, plain = case()
    wide, factors = dated(X, U)
    model, later = DynRegClust(3).fit(wide.iloc[:T], factors=factors), wide.iloc[T:]
    before = model.forecast(3, factors)
    for message, call in {
        "only later times": lambda: model.update(wide.iloc[T - 1 :], factors),
        "'new' is not in the fit": lambda: model.update(later.assign(new=1.0), factors),
        "'m2' contains infinity": lambda: model.update(later.assign(m2=np.inf), factors),
        "mistyped": lambda: model.update(later.iloc[:1].set_axis(pd.to_datetime(["2204-05-01"])), factors),
        "not on the": lambda: model.update(later.shift(freq="12h"), factors),
        "give factors=": lambda: model.update(later),
        "47 series": lambda: plain.update(X[1:, T:], U[T:]),
        "do not cover": lambda: model.forecast(30, factors),
        "one row for each": lambda: plain.forecast(3, U[T:]),
        "steps must": lambda: model.forecast(0, factors),
        "too many": lambda: model.forecast(10**9, factors),
        "of must": lambda: model.forecast(3, factors, of="all"),
        "level must": lambda: model.forecast(3, factors, level=95),
        "max_lag": lambda: model.residual_table(wide.iloc[:T], 0),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
    assert_array_equal(model.forecast(3, factors), before)
    with pytest.raises(NotFittedError):
        DynRegClust().forecast(3)


def test_anomalies_and_residuals():
    X, U, model = case()
    X = X[:, :T]
    assert abs(np.nanmean(model.anomalies(X) ** 2) - 1) < 0.1
    assert abs(np.nanvar(model.residuals(X)) - 3) < 0.4
    X[3, 50], X[7, 0] = 100, -100
    scores = model.anomalies(X)
    assert_array_equal(np.isnan(scores), np.isnan(X))
    assert np.argwhere(scores > 6).tolist() == [[3, 50], [7, 0]]


def test_residual_table_finds_the_noise_correlation():
    X, U, model = case("messy")
    first = model.residual_table(X[:, :T]).xs(1, level="lag")
    assert first["residual"].between(0.65, 0.85).all() and first["whitened"].abs().max() < 0.12


def test_evidence_command(tmp_path):
    sim = simulate(n_series=24, n_times=100, n_clusters=8, noise_var=0.3, random_state=0)
    wide, factors = dated(sim.X, sim.factors)
    (tmp_path / "toy").mkdir()
    wide.rename_axis("time").to_csv(tmp_path / "toy/series.csv.gz")
    factors.rename_axis("time").to_csv(tmp_path / "toy/factors.csv")
    evidence.main([str(tmp_path), "--out", str(tmp_path / "out.csv"), "--origins", "2"])
    rmse = pd.read_csv(tmp_path / "out.csv").groupby("method")["rmse"].mean()
    assert rmse["DynRegClust on z-scores"] < rmse["linear interpolation"]
    assert rmse["regression + AR"] < rmse["seasonal naive"] > rmse["DynRegClust, updated"]
