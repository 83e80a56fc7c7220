"""How well does statsmodels' quantile regression find the quantiles of skewed errors?"""

from numpy.polynomial.legendre import legval, legvander
from scipy import stats
from statsmodels.api import QuantReg

import xsmooth as xs


@xs.per_replication
def polynomial(x, y, grid, quantile, degree):
    fit = QuantReg(y, legvander(2 * x - 1, degree)).fit(quantile, p_tol=1e-4)
    return legval(2 * grid - 1, fit.params)


study = xs.Study(
    functions=["m1"],
    noise={"skewed": stats.expon()},
    sigma="0.1 + 0.3*x",
    quantile=[0.1, 0.5, 0.9],
    estimators=xs.sweep(polynomial, degree=[3, 5]),
)
print((result := xs.simulate(study)).table("mise"))
result.plot("mise", against="quantile").savefig("quantiles.png")
