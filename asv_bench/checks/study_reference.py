"""The paper's study against the independent one in R, and NumPy against JAX."""

from pathlib import Path

import numpy as np
import pandas as pd

import xsmooth as xs

study = xs.paper_study(2000)
with xs.use_backend("numpy"):
    result = xs.simulate(study)
reference = pd.read_csv(Path(__file__).parents[2] / "tests" / "reference" / "study.csv")
both = reference.merge(result.summary, on=["function", "estimator", "criterion"])
gaps = (both["mean_x"] - both["mean_y"]) / np.hypot(both["std_error_x"], both["std_error_y"])
print(f"Against R: at most {gaps.abs().max():.2f} combined standard errors in {len(both)} rows")
with xs.use_backend("jax"):
    ratios = xs.simulate(study).to_pandas()["score"] / result.to_pandas()["score"]
print(f"JAX against NumPy: at most {(ratios - 1).abs().max():.1e} in {len(ratios):,} scores")
