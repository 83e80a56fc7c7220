"""Fitting an estimator to a batch of replications, and scoring it by each criterion."""
