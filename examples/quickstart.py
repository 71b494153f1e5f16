"""Choose k, cluster and project the chemistry of 178 wines (Forina et al., shipped with scikit-learn)."""

from sklearn.datasets import load_wine

import centroidal as cd

wine = load_wine(as_frame=True)

# The columns are in different units, so they are standardised.
sweep = cd.elbow(wine.data, range(1, 9), scale=True, random_state=0)
print(sweep, end="\n\n")

fit = sweep[sweep.best_k]
print(fit, end="\n\n")

model = cd.pca(wine.data, 2, scale=True)
print(model, end="\n\n")

for cluster, (x, y) in enumerate(model.transform(fit.centers)):
    cultivars = wine.target[fit.labels == cluster].value_counts()
    print(
        f"cluster {cluster} lies at PC1 {x:+.2f}, PC2 {y:+.2f}; "
        f"{cultivars.max()} of its {cultivars.sum()} wines are of cultivar {cultivars.idxmax()}"
    )
