"""Memory maps, Dask arrays and a real cluster give the in-memory answer; large panels stay cheap and thorough."""

import json
import os

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dyn_regclust import DynRegClust, simulate
from dyn_regclust.evidence.speed import main, overlap, with_rare_cluster
from dyn_regclust.evidence.timing import traced
from dyn_regclust.paper.criteria import crit3

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")
zarr = pytest.importorskip("zarr")

SPIKES = np.array([[5, 17], [1203, 60], [2399, 119]])


@pytest.fixture(scope="module")
def sim():
    """A panel too large to be searched whole, with gaps, spikes, an empty series and a stuck one."""
    sim = simulate(n_series=2400, n_times=120, missing=0.1, late=0.05, random_state=0)
    sim.X[tuple(SPIKES.T)] = 1e4
    sim.X[700], sim.X[1900] = np.nan, 3.0
    return sim


def fit(X, sim, K=4):
    return DynRegClust(K).fit(X, factors=sim.factors)


@pytest.fixture(scope="module")
def reference(sim):
    model = fit(sim.X, sim)
    assert crit3(sim.labels, model.labels_) > 0.99
    return model


def assert_same_fit(model, reference):
    assert_array_equal(model.labels_, reference.labels_)
    for name in ("memberships_", "profiles_", "profiles_std_", "coef_", "coef_std_", "noise_var_", "elbo_"):
        assert_allclose(getattr(model, name), getattr(reference, name), rtol=1e-6, atol=1e-6, err_msg=name)
    spikes = set(map(tuple, model._fitted.fit.series.spikes))
    assert spikes == set(map(tuple, reference._fitted.fit.series.spikes))


def stored(X, folder, chunks):
    zarr.create_array(folder / "panel.zarr", data=X, chunks=chunks)
    return da.from_zarr(folder / "panel.zarr")


def test_the_spikes_are_set_aside(reference):
    assert set(map(tuple, SPIKES)) <= set(map(tuple, reference._fitted.fit.series.spikes))


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_read_only_memory_map_matches(sim, reference, tmp_path, order):
    np.save(tmp_path / "panel.npy", np.asarray(sim.X, order=order))
    assert_same_fit(fit(np.load(tmp_path / "panel.npy", mmap_mode="r"), sim), reference)


@pytest.mark.parametrize("chunks", [(500, 120), (700, 50), (2400, 30)])
def test_zarr_through_dask_matches(sim, reference, tmp_path, chunks):
    assert_same_fit(fit(stored(sim.X, tmp_path, chunks), sim), reference)


def test_uneven_and_empty_chunks_match(sim, reference):
    assert_same_fit(fit(da.from_array(sim.X, ((1, 699, 0, 1, 1699), (120,))), sim), reference)


def test_messy_noise_and_automatic_k_match():
    sim = simulate("messy", n_series=1200, n_times=200, random_state=0)
    assert_same_fit(fit(da.from_array(sim.X, (500, 200)), sim, "auto"), fit(sim.X, sim, "auto"))


def test_later_operations_take_dask_arrays(sim, reference):
    X = da.from_array(sim.X, (700, 50))
    model = fit(X, sim)
    assert_array_equal(model.predict(X), reference.predict(sim.X))
    assert_allclose(model.predict_proba(X), reference.predict_proba(sim.X), atol=1e-6)
    assert_allclose(model.score(X), reference.score(sim.X))
    filled = model.impute(X)
    assert isinstance(filled, da.Array)
    assert_allclose(filled.compute(), reference.impute(sim.X), atol=1e-4)
    assert_allclose(model.forecast(3, sim.factors[:3]), reference.forecast(3, sim.factors[:3]), atol=1e-4)


def test_a_bad_series_is_named_by_its_row_in_the_whole_panel(sim):
    X = sim.X.copy()
    X[2001, 7] = np.inf
    with pytest.raises(ValueError, match="'2001' contains infinity"):
        fit(da.from_array(X, (500, 120)), sim)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "set_as_default": False}
    with distributed.Client(n_workers=2, threads_per_worker=1, processes=True, **options) as client:
        yield client


def test_a_cluster_matches_and_sends_back_no_readings(client, tmp_path):
    sim = simulate(n_series=3000, n_times=1000, missing=0.1, random_state=1)
    X, returned = stored(sim.X, tmp_path, (750, 1000)), []

    def recording(graph, keys, **options):
        returned.append(client.get(graph, keys, **options))
        return returned[-1]

    with dask.config.set(scheduler=recording):
        model = fit(X, sim)
        labels = model.predict(X)
    assert_same_fit(model, fit(sim.X, sim))
    assert_array_equal(labels, model.labels_)

    arrays = list(arrays_in(returned))
    assert 0 < sum(a.nbytes for a in arrays) < 0.15 * sim.X.nbytes
    assert not np.isin(np.concatenate([a.ravel() for a in arrays if a.dtype == float]), sim.X).any()
    assert all(min(a.shape) <= 8 for a in arrays if a.ndim > 1), "nothing is series × times"


def arrays_in(value):
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, list | tuple):
        for part in value:
            yield from arrays_in(part)
    elif hasattr(value, "__dict__"):
        yield from arrays_in(list(vars(value).values()))


def test_the_fit_survives_the_loss_of_a_worker(client, sim, reference, tmp_path):
    def read(block, block_id=None):
        """The first read of this chunk is for the sample. During the second, in the sweep, the worker dies."""
        if block_id == (2, 0):
            with (tmp_path / "readers").open("a") as file:
                print(os.getpid(), file=file)
            if len((tmp_path / "readers").read_text().split()) == 2:
                distributed.get_worker()  # raises unless this is a worker
                os._exit(1)
        return block

    X = stored(sim.X, tmp_path, (500, 120)).map_blocks(read, meta=np.zeros((0, 0)))
    with dask.config.set(scheduler=client):
        assert_same_fit(fit(X, sim), reference)
    _, lost, successor, *_ = map(int, (tmp_path / "readers").read_text().split())
    assert lost != successor


@pytest.mark.parametrize("K", [5, "auto"])
def test_a_cluster_of_one_series_in_a_thousand_is_found(K):
    sim = with_rare_cluster(simulate(n_series=25_000, n_times=150, n_clusters=5, random_state=0))
    assert (sim.labels == 4).mean() == pytest.approx(0.001, rel=0.01)
    model = fit(sim.X, sim, K)
    assert model.n_clusters_ == 5
    assert overlap(sim.labels == 4, model.labels_) == 1


def test_single_precision_is_not_converted_wholesale(monkeypatch):
    monkeypatch.setattr("dyn_regclust.search.blocks._n_threads", lambda: 2)  # each thread holds a block
    sim = simulate(n_series=40_000, n_times=500, random_state=0)
    X, model = sim.X.astype(np.float32), DynRegClust(4)
    assert traced(lambda: model.fit(X, factors=sim.factors)) < 0.5 * X.nbytes / 1e6
    double = fit(sim.X, sim)
    assert_array_equal(model.labels_, double.labels_)
    assert_allclose(model.profiles_, double.profiles_, atol=1e-3)


def test_the_benchmark_adds_a_section_to_its_file(tmp_path):
    out = tmp_path / "speed.json"
    out.write_text('{"earlier": 1}')
    main(["rare", "--scale", "0.001", "--out", str(out)])
    results = json.loads(out.read_text())
    assert results["earlier"] == 1 and results["rare"]["scale"] == 0.001
    assert {row["job"] for row in results["rare"]["rows"]} >= {"fit", "KMeans", "GaussianMixture"}
    with pytest.raises(SystemExit):
        main(["rate", "--out", str(out)])
    assert json.loads(out.read_text()) == results


def test_a_bare_zarr_array_matches(sim, reference, tmp_path):
    stored = zarr.create_array(tmp_path / "x.zarr", data=sim.X, chunks=(500, sim.X.shape[1]))
    assert_array_equal(fit(stored, sim).labels_, reference.labels_)


def test_a_rare_cluster_is_found_in_messy_noise():
    sim = with_rare_cluster(simulate("messy", n_series=25_000, n_times=500, n_clusters=5, random_state=0))
    assert overlap(sim.labels == 4, fit(sim.X, sim, "auto").labels_) > 0.7
