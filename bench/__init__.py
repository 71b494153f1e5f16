"""Benchmarks of centroidal against its peers; run `python -m bench --help`."""
