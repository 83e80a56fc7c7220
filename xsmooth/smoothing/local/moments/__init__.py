"""Ways to compute the moments of a local polynomial, and the plan that picks one."""
