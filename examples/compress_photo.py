"""Redraw a photo in 16 colours. Writes photo.png.

The photo is by danielbuechele (CC BY 2.0) and ships with scikit-learn.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_sample_image

import centroidal as cd

photo = load_sample_image("china.jpg")
fit = cd.kmeans(photo.reshape(-1, 3), 16, random_state=0)
redrawn = fit.inverse_transform(fit.labels.reshape(photo.shape[:2])).round().astype(np.uint8)

bits = 4 * len(fit.labels) + 8 * fit.centers.size
print(
    f"{8 * photo.size / bits:.1f} times smaller; a channel is off by {(fit.distortion / 3) ** 0.5:.1f} of 255"
)

figure, axes = plt.subplots(1, 2, figsize=(12, 4.4), layout="constrained")
for ax, image, title in zip(axes, [photo, redrawn], ["original", "16 colours"], strict=True):
    ax.imshow(image)
    ax.set_title(title)
    ax.axis("off")
figure.savefig("photo.png")
