"""Is the curve a straight line? The size and power of a wild bootstrap test, as it bends."""

import numpy as np

import xsmooth as xs


@xs.per_replication
def bootstrap(x, y, grid, rng, h):
    line = np.vander(x, 2) @ np.linalg.pinv(np.vander(x, 2))
    residuals = y - line @ y
    samples = np.vstack([residuals, residuals * rng.choice([-1, 1], (199, len(x)))])
    bends = (xs.local_polynomial(x, samples - samples @ line, x, h) ** 2).sum(axis=1)
    return xs.Estimate(p_value=np.mean(bends >= bends[0]))


study = xs.Study(
    functions={"bent": "x + c*x^2"},
    parameters={"c": [0, 0.25, 0.5, 0.75, 1]},
    estimators=xs.sweep(bootstrap, h=[0.03, 0.2]),
    criteria={"power": "rejection"},
)
print((result := xs.simulate(study)).table("power"))
result.plot("power", against="c").savefig("power.png")
