"""Linear regression and k-nearest neighbours."""
