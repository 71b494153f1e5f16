import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT))

from bench import cases, charts, data, table, timing, truth  # noqa: E402
from bench.__main__ import parse  # noqa: E402
from bench.jobs import JOBS  # noqa: E402
from bench.results import Results, worst_and_mean  # noqa: E402


def small_problem(job, tmp_path, k=4):
    problem = JOBS[job].pose(cases.Case(job, "gaussian", "float64", k, 200, 6))
    problem = replace(problem, seeds=range(1))
    return problem, JOBS[job].baseline(problem, truth.Cache(tmp_path, problem.X))


@pytest.mark.parametrize("offset", [0, 1e9])
def test_nearest_matches_direct_differences_with_ties_to_the_lowest(offset):
    X = np.random.default_rng(0).integers(6, size=(500, 3)) + offset
    centers = np.vstack([X[:9], [[1e12, 0, 0]]])
    squares = ((X[:, None] - centers) ** 2).sum(axis=2)
    assert_array_equal(truth.nearest(X, centers), squares.argmin(axis=1))
    assert truth.inertia(X, centers) == squares.min(axis=1).sum()


def test_reference_treats_sparse_as_dense():
    X = data.generate("words", 300, 50, "float64")
    X.data *= np.random.default_rng(0).random(X.nnz)
    start = data.distinct_rows(X, 5)
    centers = truth.lloyd(X, start, 5)
    assert_allclose(centers, truth.lloyd(X.toarray(), start, 5))
    assert truth.inertia(X, centers) == pytest.approx(truth.inertia(X.toarray(), centers))


def test_empty_clusters_take_the_distinct_rows_farthest_from_their_mean():
    X = np.array([[0.0], [1], [2], [2], [10], [10], [3]])
    assert_array_equal(truth.lloyd(X, np.array([[3.0], [90], [99]]), 1).ravel(), [4, 10, 0])


def test_starting_rows_differ_in_value():
    X = np.repeat(np.arange(5.0), 100)[:, None]
    assert_array_equal(np.sort(data.distinct_rows(X, 5).ravel()), np.arange(5))


def test_cache_is_keyed_by_contents(tmp_path):
    assert truth.Cache(tmp_path, np.ones((2, 2))).get("a", lambda: 1.0) == 1
    assert truth.Cache(tmp_path, np.ones((2, 2))).get("a", lambda: 2.0) == 1
    assert truth.Cache(tmp_path, np.eye(2)).get("a", lambda: 3.0) == 3


@pytest.mark.parametrize(
    ("job", "spoil"),
    [
        ("lloyd", lambda kept: (kept[0] * (1 + 1e-8), *kept[1:])),
        ("lloyd", lambda kept: (kept[0], np.roll(kept[1], 1), kept[2])),
        ("lloyd", lambda kept: (*kept[:2], kept[2] * 1.001)),
        ("predict", lambda labels: np.r_[(labels[0] + 1) % 4, labels[1:]]),
        ("sweep", lambda fits: [*fits[:-1], fits[-1] + 0.1]),
        ("pca", lambda variances: variances * (1 + 1e-7)),
        ("minibatch", lambda centers: centers + 0.5),
    ],
)
def test_judges_pass_a_right_result_and_fail_a_spoilt_one(job, spoil, tmp_path):
    problem, baseline = small_problem(job, tmp_path)
    kept = JOBS[job].keep(JOBS[job].prepare("sklearn", problem)(0))
    assert JOBS[job].judge(problem, [kept], baseline)["ok"]
    assert not JOBS[job].judge(problem, [spoil(kept)], baseline)["ok"]


def test_default_fit_is_judged_against_ten_restarts(tmp_path):
    problem, baseline = small_problem("default", tmp_path, k=12)
    single = JOBS["default"].prepare("sklearn", problem)(0)
    verdict = JOBS["default"].judge(problem, [single], baseline)
    assert not verdict["ok"]
    assert verdict["excess"] == pytest.approx(truth.inertia(problem.X, single) / baseline[0] - 1)


def test_seeded_time_is_the_mean_over_seeds_of_the_best_run(monkeypatch):
    times = iter([5, 9, 1, 11])
    monkeypatch.setattr(timing, "timed", lambda call, seed: (next(times), call(seed)))
    assert timing.repeat(str, range(2), least_seconds=0) == (5, 4, ["0", "1"])


@pytest.mark.parametrize("job", ["lloyd", "predict", "default", "pca"])
def test_random_shapes_follow_the_seed_and_stay_affordable(job):
    found = list(cases.shapes(job, 1, 200))
    assert found == list(cases.shapes(job, 1, 200))
    assert [case.name for case in found] != [case.name for case in cases.shapes(job, 2, 200)]
    assert all(case.work <= 0.3 and case.n * case.d <= 4e7 and 1 <= case.k < case.n for case in found)
    assert {case.order for case in found} == {"C", "F", "strided"}


def test_known_files_get_listed_cases_and_others_generic_ones(tmp_path):
    np.savez(tmp_path / "letter.npz", X=np.ones((400, 3), np.uint8))
    sparse.save_npz(tmp_path / "mine.npz", sparse.eye(400, dtype=np.float32).tocsc())
    plan = parse(["--data", str(tmp_path), "--job", "lloyd", "--case", "letter", "mine"]).plan
    assert [(suite, case.name) for suite, case in plan] == [
        ("listed", "letter 400x3 float64 k=100"),
        ("extra", "mine 400x400 float32 sparse k=5"),
    ]


def test_a_file_without_a_matrix_is_named(tmp_path, capsys):
    np.savez(tmp_path / "other.npz", y=np.ones(3))
    with pytest.raises(SystemExit):
        parse(["extra", "--data", str(tmp_path)])
    assert "other.npz holds neither" in capsys.readouterr().err


def test_table_shows_losses_failures_and_mixed_runs(tmp_path):
    def outcome(ms, ok=True):
        return {"ms": ms, "runs": 3, "ok": ok, "quality": "exact" if ok else "2 wrong labels"}

    results = Results(tmp_path)
    win, loss = (cases.Case("predict", "blobs", "float32", k, 100, 2) for k in (2, 3))
    peers = {"sklearn": outcome(10.0), "faiss": outcome(8.0), "intelex": {"error": "crashed"}}
    results.add("extra", win, peers | {"centroidal": outcome(1.0)}, "first")
    results.add("extra", loss, peers | {"centroidal": outcome(1.0)}, "first")
    results.save()
    results = Results(tmp_path)
    results.runs = {run: {"hardware": "a $_$ CPU", "kernels": {}} for run in ("first", "second")}
    results.add("extra", loss, {"centroidal": outcome(16.0, ok=False)}, "second")

    assert worst_and_mean(results.rows("extra")["predict"]) == pytest.approx((0.5, 2))
    page = table.document(results, {"extra": charts.draw(results, "extra", tmp_path)})
    assert "| predict | 2 | **0.50x**† | **2.00x**† | 1.3x, 2.5x | 1 | 1 of 2 |" in page
    assert f"| {win.name} | 8.00x | 1 | 10 | failed | 8 | exact |" in page
    assert f"| {loss.name} | **0.50x**† | 16 | 10 | failed | 8 | **FAILS: 2 wrong labels** |" in page
    assert (tmp_path / "extra.png").read_bytes().startswith(b"\x89PNG")


def test_command_runs_a_contender_in_its_own_process(tmp_path):
    arguments = ["listed", "--job", "pca", "--case", "iris", "--contender", "sklearn"]
    folders = ["--out", tmp_path / "out", "--cache", tmp_path / "cache"]
    subprocess.run([sys.executable, "-m", "bench", *arguments, *folders], cwd=ROOT, check=True)
    stored = json.loads((tmp_path / "out/results.json").read_text())
    outcome = stored["suites"]["listed"]["pca"]["iris 150x4 float64 k=2"]["outcomes"]["sklearn"]
    assert outcome["ok"]
    assert outcome["runs"] >= 3
    assert "scikit-learn" in stored["runs"][outcome["run"]]["versions"]
    assert "iris 150x4" in (tmp_path / "out/results.md").read_text(encoding="utf-8")
