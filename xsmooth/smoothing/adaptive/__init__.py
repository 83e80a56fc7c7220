"""The adaptive smoother. `estimate` has its steps in order; docs/adaptive.md explains them."""
