"""The scikit-learn estimators: validate, scale, delegate."""
