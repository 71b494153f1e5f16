"""The jobs that have speed targets, one a file."""

from . import cosine, default, lloyd, minibatch, pca, predict, sweep
from .base import Job

JOBS: dict[str, Job] = {
    "lloyd": lloyd.Lloyd(),
    "predict": predict.Predict(),
    "default": default.DefaultFit(),
    "sweep": sweep.Sweep(),
    "pca": pca.Pca(),
    "minibatch": minibatch.MiniBatch(),
    "cosine": cosine.Cosine(),
}
