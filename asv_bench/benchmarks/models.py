"""k-NN, kernel regression and cross-validation."""

import xsmooth as xs

from .common import BACKENDS, _Tracked, table


class Neighbors(_Tracked):
    param_names = ("backend", "n", "p")
    params = (BACKENDS, [1000, 10_000], [2, 20])

    def data(self, n, p):
        return table(n, p)

    def work(self, predictors, y, n, p):
        return xs.knn_regression(predictors, y, k=10).predict(predictors)


class KernelRegression(_Tracked):
    """With cross-validated bandwidths."""

    param_names = ("backend", "n", "p")
    params = (BACKENDS, [300, 3000], [2, 5])

    def data(self, n, p):
        return table(n, p)

    def work(self, predictors, y, n, p):
        return xs.kernel_regression(predictors, y).predict(predictors)


class KernelRegressionOnManyRows(_Tracked):
    """The same, where sums come from a lattice."""

    param_names = ("backend", "n", "p")
    params = (BACKENDS, [3000, 100_000], [1, 3])

    data, work = KernelRegression.data, KernelRegression.work


class CrossValidation(_Tracked):
    """The linear model and k = 1 to 50, on 10 folds of 5 predictors."""

    param_names = ("backend", "n")
    params = (BACKENDS, [200, 10_000])

    def data(self, n):
        return table(n, 5)

    def work(self, predictors, y, n):
        methods = {"linear": xs.Linear()} | {f"{k}-NN": xs.Neighbors(k) for k in range(1, 51)}
        return xs.cross_validate(predictors, y, methods)["10-NN"].fold_errors
