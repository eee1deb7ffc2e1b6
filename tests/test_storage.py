"""The model file."""

import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dyn_regclust import DynRegClust, load, simulate
from dyn_regclust.estimators.storage import GROUPS, replacing

FILES = Path(__file__).parent / "files"


@pytest.fixture(scope="module")
def sim():
    return simulate("sized", n_series=30, n_times=70, n_clusters=2, missing=0.05, random_state=0)


@pytest.fixture
def path(sim, tmp_path):
    DynRegClust(2).fit(sim.X, factors=sim.factors).save(tmp_path / "model")
    return tmp_path / "model"


def test_format_lists_every_field():
    for record, names in GROUPS.values():
        assert set(names.split()) == set(record._fields)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"n_clusters": np.int64(2), "noise": "white", "normalize": "log", "random_state": np.random.default_rng(0)},
        {"n_clusters": 2, "effects": ["a"], "seasonal": np.array([7.0]), "normalize": "zscore"},
    ],
)
def test_round_trip(sim, settings, tmp_path):
    times = pd.date_range("2024-03-01", periods=70, tz="Europe/London")
    X = pd.DataFrame(sim.X.T, times, [f"{i:03}" for i in range(30)])
    U = pd.DataFrame(sim.factors, times, list("abc")).assign(flat=1.0, kind=list("xyz") * 23 + ["x"])
    model = DynRegClust(**settings).fit(X[:60], factors=U)
    model.save(tmp_path / "model.dynreg")
    assert [file.name for file in tmp_path.iterdir()] == ["model.dynreg"]
    loaded = load(tmp_path / "model.dynreg")
    assert repr(loaded.summary()) == repr(model.summary())
    for method in ("predict_proba", "impute", "anomalies"):
        assert_array_equal(getattr(loaded, method)(X[:60]), getattr(model, method)(X[:60]))
    for ours, theirs in zip(*(m.update(X[60:65], U).forecast(5, U) for m in (loaded, model))):
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True)
    assert loaded.fit(X, factors=U).n_features_in_ == 70


def test_readings_are_not_stored(sim, path):
    readings = sim.X[~np.isnan(sim.X)]
    for content in (path.read_bytes(), pickle.dumps(DynRegClust(2).fit(sim.X, factors=sim.factors))):
        assert not any(value.tobytes() in content for value in readings)


def test_version_1_file():
    model, stored = load(FILES / "version1.dynreg"), json.loads((FILES / "version1.json").read_text())
    X, U, T = np.array(stored["X"], float), np.array(stored["factors"]), model.n_features_in_
    assert model.labels_.tolist() == stored["labels"] and str(model.times_[-1]) == stored["last_time"]
    assert_allclose(model.effect_table()["effect"], stored["effects"], rtol=1e-5)
    assert_allclose(model.predict_proba(X[:, :T]), stored["probabilities"], atol=1e-4)
    assert_allclose(model.impute(X[:3, :T]), stored["imputed"], rtol=1e-4)
    assert_allclose(model.forecast(2, U[T : T + 2]), stored["forecast"], rtol=1e-4)
    model.update(X[:, T : T + 2], U[T : T + 2])
    assert_allclose(model.forecast(2, U[T + 2 :], of="clusters"), stored["updated"], rtol=1e-4)


def test_damage_is_reported_or_harmless(sim, path):
    content, before = path.read_bytes(), load(path).forecast(2, sim.factors[:2])
    for broken in (b"", b"series,cluster\n", content[: len(content) // 2], pickle.dumps({})):
        path.write_bytes(broken)
        with pytest.raises(ValueError, match="damaged, or is not"):
            load(path)
    for at in np.random.default_rng(0).integers(len(content), size=40):
        path.write_bytes(content[:at] + bytes([content[at] ^ 0x55]) + content[at + 1 :])
        try:
            model = load(path)
        except ValueError as error:
            assert "damaged" in str(error)
        else:
            assert_array_equal(model.forecast(2, sim.factors[:2]), before)


def test_newer_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "model", "w") as archive:
        archive.writestr("header.json", json.dumps({"format": "dyn_regclust model", "version": 2}))
    with pytest.raises(ValueError, match="newer dyn_regclust, as version 2"):
        load(tmp_path / "model")


def test_replacing_is_all_or_nothing(path):
    content = path.read_bytes()
    path.chmod(0o640)
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert path.read_bytes() == content and list(path.parent.iterdir()) == [path]
    with replacing(path) as draft:
        draft.write_text("whole")
    assert path.read_text() == "whole" and path.stat().st_mode & 0o777 == 0o640
    with pytest.raises(ValueError, match="folder that exists"), replacing(path.parent / "absent/model"):
        pass
