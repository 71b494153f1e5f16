"""The manual's code runs, and its links lead somewhere."""

import doctest
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import centroidal as cd

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
OURS = r"(?!_|set_\w+_request)"  # scikit-learn adds those to its subclasses


@pytest.mark.parametrize(
    "name", [name for name, page in PAGES.items() if BLOCK.search(page.read_text("utf-8"))]
)
def test_the_python_blocks_of_a_page_run_in_order(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    text, namespace = PAGES[name].read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        blank_lines = "\n" * text.count("\n", 0, block.start(1))  # so that tracebacks give the page's line
        exec(compile(blank_lines + block[1], PAGES[name], "exec"), namespace)
    plt.close("all")


@pytest.mark.parametrize("name", PAGES)
def test_links_to_files_resolve(name):
    page = PAGES[name]
    targets = re.findall(r"\]\(([^)#:]+)[)#]", BLOCK.sub("", page.read_text("utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", [*cd.__all__, "KMeans", "MiniBatchKMeans", "PCA"])
def test_public_names_are_documented_and_their_examples_hold(name):
    public, runner = getattr(cd, name), doctest.DocTestRunner()
    assert public.__doc__
    assert f"cd.{name}" in PAGES["api.md"].read_text("utf-8")
    for examples in doctest.DocTestFinder().find(public):
        assert runner.run(examples).failed == 0


@pytest.mark.parametrize("name", ["KMeansResult", "Sweep", "PCAResult", "KMeans", "MiniBatchKMeans", "PCA"])
def test_public_members_are_documented(name):
    ours = [base for base in getattr(cd, name).__mro__ if base.__module__.startswith("centroidal")]
    members = {key: value for base in ours[::-1] for key, value in vars(base).items() if re.match(OURS, key)}
    assert [key for key, value in members.items() if not value.__doc__] == []
    listed = re.findall(r"`(\w+)", PAGES["api.md"].read_text("utf-8"))
    fields = [key for key in getattr(ours[0], "__dataclass_fields__", ()) if key[0] != "_"]
    assert {*members, *fields} - {*listed} == set()
