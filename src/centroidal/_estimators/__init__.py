"""scikit-learn estimators, thin over the functions. Each loads on first use."""

try:
    from sklearn.utils.validation import validate_data  # noqa: F401  (new in 1.6)
except ImportError as error:
    raise ImportError(
        "the estimators need scikit-learn 1.6 or later: pip install 'centroidal[sklearn]'. "
        "centroidal.kmeans and centroidal.pca work without it."
    ) from error
