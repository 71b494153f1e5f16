"""scikit-learn's own checks and tests, on this library's estimators."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.utils import estimator_checks as checks

import centroidal as cd

ESTIMATORS = [cd.KMeans(2), cd.MiniBatchKMeans(2, batch_size=10), cd.PCA()]


def excused(estimator):
    """What scikit-learn excuses its own class of the same name."""
    if isinstance(estimator, cd.PCA):
        return {}
    reason = "random starts and batches differ between weighted and repeated rows"
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_check_estimator(estimator):
    outcomes = checks.check_estimator(estimator, expected_failed_checks=excused(estimator), on_fail=None)
    assert {o["check_name"]: o["exception"] for o in outcomes if o["status"] == "failed"} == {}
    assert sum(o["status"] == "passed" for o in outcomes) > 40


@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        checks.check_dataframe_column_names_consistency,
        checks.check_get_feature_names_out_error,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_set_output_transform_polars,
        checks.check_global_output_transform_pandas,
        checks.check_global_set_output_transform_polars,
    ],
)
def test_names_and_output_checks(check, estimator):
    check(type(estimator).__name__, estimator)


def test_scikit_learns_own_tests_pass_but_for_those_excused(tmp_path):
    paths = os.pathsep.join([str(Path(__file__).parent), *filter(None, sys.path)])
    modules = ["sklearn.cluster.tests.test_k_means", "sklearn.decomposition.tests.test_pca"]
    run = subprocess.run(
        [
            sys.executable,
            "-B",
            "-m",
            "pytest",
            "-q",
            "-pno:cacheprovider",
            "-psklearn_swap",
            "--pyargs",
            *modules,
        ],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-5000:] + run.stderr
    counts = {kind: int(count) for count, kind in re.findall(r"(\d+) (\w+)", run.stdout.splitlines()[-1])}
    assert counts["xfailed"] > 0, "the classes were not swapped"
    assert counts["passed"] >= 0.9 * (counts["passed"] + counts["xfailed"])
