"""A pytest plugin that runs scikit-learn's own tests, where they are installed, on this library's estimators.

    PYTHONPATH=tests pytest -p sklearn_swap --pyargs sklearn.cluster.tests.test_k_means \\
        sklearn.decomposition.tests.test_pca
"""

import fnmatch

import pytest
import sklearn.cluster
import sklearn.decomposition

import centroidal as cd

sklearn.cluster.KMeans = cd.KMeans
sklearn.cluster.MiniBatchKMeans = cd.MiniBatchKMeans
sklearn.decomposition.PCA = cd.PCA

# The cases that may fail, as patterns of their names, and why.
EXCUSED = {
    "test_kmeans_init_auto_with_initial_centroids*": "private: reads _n_init",
    "test_n_init_auto*": "private: reads _n_init",
    "test_minibatch_kmeans_init_size": "private: reads _init_size",
    "test_kmeans_tol_scaled_by_mean_feature_variance*": "private: reads _tol (from 1.10)",
    "test_kmeans_blas_limited_in_openmp_loop": "private: watches BLAS, which is unused here (from 1.10)",
    "test_sample_weight_init*": "private: calls _init_centroids",
    "test_sample_weight_zero*": "private: calls _init_centroids",
    "test_pca_svd_solver_auto*": "private: reads _fit_svd_solver",
    "test_sparse_pca_solver_error*": "limit: wants some solvers to refuse sparse input",
    "test_n_components_mle_error*": "limit: wants some solvers to refuse 'mle'",
    "test_pca_validation*": "limit: wants solvers to refuse 0 or all components, or be named in errors",
    "test_warning_elkan_1_cluster": "limit: wants a warning that Elkan's method cannot do k=1",
    "test_score_max_iter*": "limit: wants max_iter=1 to be worse, but a refined start has converged",
    "test_kmeans_warns_less_centers_than_unique_points*": (
        "private numbering: the warning is given, but it wants the empty cluster last; here clusters are "
        "numbered by their centres"
    ),
    "test_pca_score[[]*": "fault: wants whiten=True to lower the likelihood, by scaling components twice",
    "test_kmeans_relocated_clusters*": (
        "private step order: wants n_iter_ == 3. scikit-learn takes a reseeded row out of its old mean in "
        "the step; here it leaves in the next, so the same centres take 4"
    ),
}


def pytest_collection_modifyitems(items):
    for item in items:
        for pattern, reason in EXCUSED.items():
            if fnmatch.fnmatchcase(item.name, pattern):
                item.add_marker(pytest.mark.xfail(reason=reason))
