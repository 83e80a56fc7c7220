"""How much does a method of your own lose by choosing its setting from the data?"""

import numpy as np

import xsmooth as xs


@xs.per_replication
def cosines(x, y, grid, sigma, terms=None):
    basis, sizes = np.cos(np.pi * np.outer(x, np.arange(30))), np.arange(1, 31)
    left = y @ y - np.cumsum((y @ np.linalg.qr(basis)[0]) ** 2)
    terms = terms or sizes[np.argmin(left + 2 * sigma**2 * sizes)]  # Mallows' Cp
    weights = np.linalg.lstsq(basis[:, :terms], y)[0]
    curve = np.cos(np.pi * np.outer(grid, np.arange(terms))) @ weights
    return xs.Estimate(curve, extras={"terms": terms})


best = xs.Oracle("ase", over=xs.sweep(cosines, terms=range(1, 31)))
study = xs.Study(functions=["m1", "m4"], estimators={"Cp": cosines, "best": best}, criteria=["ase"])
result = xs.simulate(study)
print(result.table("ase", relative_to="best", within=True), result.table("terms"), sep="\n\n")
