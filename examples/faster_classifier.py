"""Speed up a classifier with PCA, fitted on the training rows only.

The handwritten digits are by Alpaydin and Kaynak and ship with scikit-learn.
"""

import time

from scipy.ndimage import zoom
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import centroidal as cd

digits = load_digits()
# Enlarged to 32 by 32, neighbouring pixels say much the same, as they do in photographs.
pixels = zoom(digits.images, (1, 4, 4), order=1).reshape(len(digits.images), -1)
train, test, train_labels, test_labels = train_test_split(pixels, digits.target, random_state=0)

for name, classifier in {"all pixels": SVC(), "after PCA": make_pipeline(cd.PCA(30), SVC())}.items():
    start = time.perf_counter()
    accuracy = classifier.fit(train, train_labels).score(test, test_labels)
    print(f"{name}: accuracy {accuracy:.1%} in {time.perf_counter() - start:.2f} s")
