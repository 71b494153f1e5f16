"""Compress images with PCA and rebuild them. Writes digits.png.

The handwritten digits are by Alpaydin and Kaynak and ship with scikit-learn.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

import centroidal as cd

images = load_digits().data
shown = {"original: 64 pixels": images[:10]}
for retained in (0.99, 0.9, 0.5):
    model = cd.pca(images, retained)
    title = f"{retained:.0%} of the variance: {model.n_components} numbers an image"
    print(f"{title}, squared error {model.reconstruction_error(images).mean():.0f}")
    shown[title] = model.inverse_transform(model.transform(images[:10]))

figure, axes = plt.subplots(len(shown), figsize=(8, 4.8), layout="constrained")
for ax, (title, rows) in zip(axes, shown.items(), strict=True):
    ax.imshow(np.hstack(rows.reshape(-1, 8, 8)), cmap="gray_r", vmin=0, vmax=16)
    ax.set_title(title)
    ax.axis("off")
figure.savefig("digits.png")
