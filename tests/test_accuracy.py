"""The accuracy study scores rightly, and its command keeps what it does not rerun."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from dyn_regclust import DynRegClust, simulate
from dyn_regclust.evidence import accuracy, stability
from dyn_regclust.evidence.accuracy_peers import PEERS, SCALINGS, Variant, peer_memberships, prepare, rescale
from dyn_regclust.paper import crit3


def test_memberships_are_scored_after_matching_labels():
    tau = np.array([[0.05, 0.95], [0.0, 1.0], [0.65, 0.35], [0.38, 0.62]])
    row = accuracy.judge_memberships(np.array([0, 0, 1, 1]), tau)
    assert_allclose([row["crit3"], row["confidence"]], [0.75, 0.805])
    assert_allclose([row["count2"], row["claimed2"], row["right2"], row["right5"], row["right6"]], [2, 1.27, 1, 1, 1])


def test_coverage_ignores_numbering_and_notices_a_wrong_truth():
    sim = simulate("clear", random_state=0)
    model, turn = DynRegClust(4).fit(sim.X, factors=sim.factors), np.array([1, 2, 3, 0])
    found = accuracy.judge_intervals(model, sim)
    renumbered = sim._replace(labels=turn[sim.labels], profiles=sim.profiles[np.argsort(turn)])
    assert accuracy.judge_intervals(model, renumbered) == found
    assert found["bands_covered"] > 0.8
    wrong = sim._replace(coef=sim.coef + 5, profiles=sim.profiles + 5)
    assert accuracy.judge_intervals(model, wrong) == {"effects_covered": 0, "bands_covered": 0}


@pytest.mark.parametrize("scaling", [name for name in SCALINGS if name != "z-scores"])
def test_peers_see_nothing_of_the_common_effects(scaling):
    sim = simulate("messy", n_series=20, missing=0.2, random_state=0)
    moved = sim.X + 7 + sim.factors @ [3, 1, -2]
    assert_allclose(rescale(moved, sim.factors, scaling), rescale(sim.X, sim.factors, scaling), atol=1e-9)
    assert np.isfinite(prepare(sim, Variant(scaling, ("cut", 4), "interpolated"))).all()


@pytest.mark.parametrize("name", ["PaperVEM", "GaussianMixture", "KMeans"])
def test_peers_solve_an_easy_panel(name):
    sim = simulate("clear", n_series=40, random_state=0)
    tau = peer_memberships(name, Variant(option=PEERS[name].options[0]), sim)
    assert crit3(sim.labels, tau.argmax(axis=1)) == 1


def test_a_rerun_replaces_only_its_own_rows(tmp_path):
    out = ["--out", str(tmp_path / "results.csv.gz"), "--cases", "clear"]
    accuracy.main([*out, "--methods", "oracle", "DynRegClust", "--datasets", "3"])
    accuracy.main([*out, "--methods", "DynRegClust", "--datasets", "2"])
    fresh = pd.read_csv(out[1])
    assert fresh.method.value_counts().to_dict() == {"oracle": 3, "DynRegClust": 2}
    stored = pd.read_csv(Path(__file__).parents[1] / "nbs/evidence/accuracy.csv.gz", dtype={"variant": str})
    pairs = fresh.merge(stored, on=["method", "case", "seed"])
    assert len(pairs) == 5
    assert_allclose(pairs.crit1_x, pairs.crit1_y, rtol=0.02, err_msg="run `make accuracy`")


def test_the_commands_leave_other_files_alone(tmp_path):
    (path := tmp_path / "mine.csv").write_text("a,b\n1,2\n")
    with pytest.raises(SystemExit):
        accuracy.main(["--out", str(path), "--methods", "oracle"])
    with pytest.raises(SystemExit):
        stability.main([str(tmp_path), "--out", str(path)])
    assert path.read_text() == "a,b\n1,2\n"
