"""The installed package is complete, and light to import."""

import tomllib
from pathlib import Path

import pytest
from processes import python

import centroidal as cd
from centroidal import _kernels

ROOT = Path(__file__).parents[1]


def python_files(package):
    return {
        file.relative_to(package) for kind in ("*.py", "*.pyi", "py.typed") for file in package.rglob(kind)
    }


def test_every_source_file_is_installed():
    assert python_files(Path(cd.__file__).parent) == python_files(ROOT / "src" / "centroidal")


@pytest.mark.parametrize("family", _kernels.FAMILIES)
def test_every_kernel_loads(isa, family):
    assert getattr(_kernels, family).__name__.endswith(f"{family}_{isa}")


def test_the_version_is_the_projects():
    assert cd.__version__ == tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]


def test_no_optional_package_is_imported():
    loaded = python("""
        import sys, centroidal as cd
        X = [[0, 1], [2, 5], [9, 9], [4, 4]]
        repr(cd.kmeans(X, 2)), repr(cd.pca(X)), repr(cd.elbow(X, [1, 2]))
        print(*sys.modules)
    """)
    assert not {"sklearn", "matplotlib", "dask", "pandas", "polars"} & set(loaded.split())


def test_the_environment_picks_a_lower_instruction_set():
    lowest = _kernels.SUPPORTED[0]
    assert f"instruction set: {lowest}" in python(
        "import centroidal as cd; cd.show_config()", CENTROIDAL_ISA=lowest
    )
    with pytest.raises(AssertionError, match="CENTROIDAL_ISA is 'mmx', but this CPU runs only"):
        python("import centroidal", CENTROIDAL_ISA="mmx")
