"""Choose k, cluster and project the chemistry of 178 wines (Forina et al., shipped with scikit-learn)."""

import numpy as np
from sklearn.datasets import load_wine

import centroidal as cd

X, cultivar = load_wine(return_X_y=True)

# The columns are in different units, so they are standardised.
sweep = cd.elbow(X, range(1, 9), scale=True, random_state=0)
print(sweep, end="\n\n")

fit = sweep[sweep.best_k]
print(fit, end="\n\n")

model = cd.pca(X, 2, scale=True)
print(model, end="\n\n")

for cluster, (x, y) in enumerate(model.transform(fit.centers)):
    counts = np.bincount(cultivar[fit.labels == cluster])
    print(
        f"cluster {cluster} lies at PC1 {x:+.2f}, PC2 {y:+.2f}; "
        f"{counts.max()} of its {counts.sum()} wines are of cultivar {counts.argmax()}"
    )
