"""A smoothing spline from SciPy against the local linear fit, on the same draws."""

from scipy.interpolate import make_smoothing_spline

import xsmooth as xs


@xs.per_replication
def spline(x, y, grid):
    return make_smoothing_spline(x, y)(grid)


study = xs.Study(
    functions={"bump": lambda x: 1 / (1 + 100 * (x - 0.5) ** 2)},
    estimators={"spline": spline, "local linear": xs.LocalPolynomial()},
    n=[50, 200],
    replications=100,
)

if __name__ == "__main__":
    print(xs.simulate(study, out="runs/spline").differences.to_string())
