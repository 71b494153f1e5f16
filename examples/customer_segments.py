"""Segment a generated table of customers, save the model and place new customers. Writes segments.png."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import centroidal as cd

random = np.random.default_rng(0)
profiles = np.array([[24, 28, 30], [33, 95, 42], [47, 55, 14], [60, 110, 7]])
values = profiles[random.integers(4, size=2000)] * random.lognormal(0, 0.11, (2000, 3))
customers = pd.DataFrame(values.round().astype(int), columns=["Age", "Income (k$)", "Orders a year"])

sweep = cd.elbow(customers, range(1, 11), scale=True, random_state=0)
segments = sweep[sweep.best_k]
print(sweep, segments, sep="\n\n")

segments.save("segments.npz")
# Columns are matched by name, whatever their order.
newcomers = pd.DataFrame({"Orders a year": [28, 6], "Age": [22, 63], "Income (k$)": [30, 120]})
print("\nnew customers join segments", cd.load("segments.npz").predict(newcomers))

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(15, 4.5), layout="constrained")
sweep.plot(left)
segments.plot(customers, middle)
cd.pca(customers, scale=True).biplot(customers, segments.labels, right)
figure.savefig("segments.png")
