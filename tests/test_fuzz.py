import fuzz
import pytest


@pytest.mark.parametrize("first", range(len(fuzz.CASES)), ids=[case.__name__ for case in fuzz.CASES])
def test_a_slice_of_the_fuzzer(first):
    for seed in range(first, 1500, len(fuzz.CASES)):
        print("seed", seed)
        fuzz.run(seed)
