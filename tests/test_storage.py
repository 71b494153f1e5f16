import dataclasses
import datetime
import io
import json
import os
import zipfile
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal

import centroidal as cd

X = np.random.default_rng(0).normal(size=(40, 2))
FRAME = pd.DataFrame(X, columns=["Income (k$) <b>", "größe\0"])
SAVED = Path(__file__).parent / "saved"


@pytest.fixture
def path(tmp_path):
    cd.kmeans(FRAME, 3, scale=True, random_state=0).save(tmp_path / "fit.npz")
    return tmp_path / "fit.npz"


def assert_same(loaded, result):
    assert type(loaded) is type(result)
    for field in dataclasses.fields(result):
        found, expected = getattr(loaded, field.name), getattr(result, field.name)
        assert_equal(found, expected, field.name)
        assert isinstance(expected, type(found)), field.name
        assert getattr(found, "dtype", None) is None or found.dtype == expected.dtype


def rewrite(path, header=(), **changes):
    with np.load(path) as file:
        arrays = dict(file) | changes
    arrays["header"] = json.dumps(json.loads(arrays["header"].item()) | dict(header)).encode()
    np.savez(path, **{name: array for name, array in arrays.items() if array is not None})


@pytest.mark.parametrize(
    "make",
    [
        lambda: cd.kmeans(X, 3, n_init=2),
        lambda: cd.kmeans(X.astype(np.float32), 1, metric="cosine"),
        lambda: cd.kmeans(FRAME, 3, scale=True, sample_weight=np.arange(40)),
        lambda: cd.MiniBatchKMeans(2, compute_labels=False).fit(X).result_,
        lambda: cd.pca(X),
        lambda: cd.pca(FRAME, 1, scale=True, whiten=True),
        lambda: cd.PCA(1).fit(X.astype(np.float32)).result_,
    ],
)
def test_every_field_survives(make, tmp_path):
    result = make()
    result.save(tmp_path / "model")
    assert os.listdir(tmp_path) == ["model"]
    loaded = cd.load(str(tmp_path / "model"))
    assert_same(loaded, result)
    assert_equal(loaded.transform(FRAME), result.transform(FRAME))


@pytest.mark.parametrize(
    "columns",
    [
        [2020, "2020"],
        [0.5, 1.5],
        [b"raw", b"\xff"],
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2)]),
        pd.to_datetime(["2020-01-01", "2020-01-02"]),
        pd.to_datetime(["2020-01-01", "2020-01-02"], utc=True),
        [datetime.date(2020, 1, 1), datetime.timedelta(hours=3)],
    ],
    ids=str,
)
def test_labels_that_are_not_strings_still_match_columns(columns, tmp_path):
    frame = pd.DataFrame(X, columns=columns)
    model = cd.pca(frame)
    model.save(tmp_path / "model")
    loaded = cd.load(tmp_path / "model")
    assert loaded.feature_names == model.feature_names
    assert_allclose(loaded.transform(frame.iloc[:, ::-1]), model.transform(frame))


@pytest.mark.parametrize("label", [pd.Interval(0, 1), pd.Timestamp(1), frozenset()], ids=str)
def test_a_label_that_would_not_survive_is_refused(label, path):
    before = path.read_bytes()
    with pytest.raises(TypeError, match="cannot be saved exactly"):
        cd.pca(pd.DataFrame(X, columns=["a", label])).save(path)
    assert path.read_bytes() == before


def test_lazy_labels_are_computed(tmp_path):
    cd.kmeans(da.from_array(X, (15, 2)), 3).save(tmp_path / "fit")
    loaded = cd.load(tmp_path / "fit")
    assert_equal(loaded.labels, loaded.predict(X))


def test_files_of_format_1_still_load():
    """Both were fitted to this frame, with scale=True; the PCA with whiten=True."""
    frame = pd.DataFrame({"height": [0, 2, 10, 12], ("weight", 1): [1, 1, 5, 5]})
    fit, model = cd.load(SAVED / "kmeans-1.npz"), cd.load(SAVED / "pca-1.npz")
    assert fit.feature_names == model.feature_names == ("height", ("weight", 1))
    assert_allclose(fit.centers, [[1, 1], [11, 5]])
    assert fit.labels.tolist() == fit.predict(frame).tolist() == [0, 0, 1, 1]
    assert_allclose(model.transform(frame), cd.pca(frame, scale=True, whiten=True).transform(frame))


def test_numpy_reads_what_was_saved_and_may_write_it_another_way(path):
    fit = cd.kmeans(np.tile(X, (10_000, 1)), 3, max_iter=1)  # its labels take several pieces
    fit.save(path)
    assert_same(cd.load(path), fit)
    rewrite(path, centers=fit.centers.astype(">f8", order="F"))
    assert_same(loaded := cd.load(path), fit)
    assert loaded.labels.flags.writeable


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def full_disk(_):
        raise OSError("no space left")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        cd.pca(X).save(path)
    with pytest.raises(ValueError, match="wrong shape"):
        dataclasses.replace(cd.pca(X), mean=np.zeros(5)).save(path)
    assert path.read_bytes() == before
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.skipif(os.name != "posix", reason="needs links and permission bits")
def test_overwriting_keeps_links_and_permissions(path):
    path.chmod(0o600)
    (link := path.with_name("link")).symlink_to(path)
    cd.pca(X).save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert isinstance(cd.load(path), cd.PCAResult)


def test_bad_paths(tmp_path):
    with pytest.raises(OSError, match="not a regular file"):
        cd.pca(X).save(tmp_path)
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        cd.pca(X).save(tmp_path / "absent" / "model")
    with pytest.raises(FileNotFoundError):
        cd.load(tmp_path / "absent")


def test_foreign_and_newer_files(path):
    rewrite(path, {"version": 2, "kind": "something new"})
    with pytest.raises(ValueError, match=r"newer format 2.*upgrade"):
        cd.load(path)
    np.savez(path, centers=X)
    with pytest.raises(ValueError, match="not saved by centroidal"):
        cd.load(path)
    path.write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match=r"not an \.npz file"):
        cd.load(path)


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"centers": None}, "'centers' is missing"),
        ({"mean": None}, "is missing"),
        ({"centers": np.full((3, 2), np.nan)}, "not finite"),
        ({"centers": np.zeros((3, 2), object)}, "damaged"),
        ({"centers": np.zeros((3, 2), complex)}, "wrong type"),
        ({"sizes": np.zeros(4, np.int64)}, "wrong shape"),
        ({"labels": np.full(40, 3, np.int32)}, "no centre"),
        ({"scale": np.zeros(2)}, "not positive"),
        ({"header": {"feature_names": ["a"]}}, "one name for each"),
        ({"header": {"metric": "city block"}}, "metric"),
    ],
)
def test_inconsistent_contents(path, changes, fault):
    rewrite(path, **changes)
    with pytest.raises(ValueError, match=fault):
        cd.load(path)


def test_a_header_that_claims_terabytes_is_not_believed(path):
    rewrite(path, centers=None)
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (2**40, 2)}
    )
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("centers.npy", header.getvalue())
    with pytest.raises(ValueError, match="not as long as it claims"):
        cd.load(path)


@pytest.mark.parametrize(
    "model", [cd.kmeans(X, 2, scale=True), cd.pca(X, whiten=True)], ids=["kmeans", "pca"]
)
def test_damage_is_reported_or_harmless(model, tmp_path):
    model.save(path := tmp_path / "model")
    whole = path.read_bytes()
    directory = whole.index(b"PK\1\2")
    for place in [*range(0, directory, 29), *range(directory, len(whole), 3)]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        try:
            loaded = cd.load(path)
        except ValueError:
            continue
        assert_same(loaded, model)
    for length in range(0, len(whole), 97):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="damaged"):
            cd.load(path)
