import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
# What each prints, and the files that it writes.
EXPECTED = {
    "quickstart": (r"best_k is 3,(.|\n)*(cluster \d lies at .*\n){3}", []),
    "customer_segments": (r"best_k is 4,(.|\n)*join segments \[0 3\]", ["segments.npz", "segments.png"]),
    "compress_photo": (r"6\.0 times smaller; a channel is off by 10\.\d", ["photo.png"]),
    "compress_digits": (r"90% of the variance: 21 numbers", ["digits.png"]),
    "faster_classifier": (r"after PCA: accuracy 9[89]", []),
}


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda script: script.stem)
def test_example(script, tmp_path, monkeypatch, capsys):
    plt.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    plt.close("all")
    printed, files = EXPECTED[script.stem]
    assert re.search(printed, capsys.readouterr().out)
    assert sorted(file.name for file in tmp_path.iterdir()) == files
