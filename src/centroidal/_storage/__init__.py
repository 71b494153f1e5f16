"""Results as versioned .npz files. docs/analysis.md describes the format."""

from .results import load, save

__all__ = ["load", "save"]
