"""R's functions as estimators. One R process serves all fits from a file."""
