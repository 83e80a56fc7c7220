"""Work that no backend changes: files, reports, plots and imports."""

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import xsmooth as xs
from xsmooth.files.table import read_table

from .common import BACKENDS, _Timed, table


class _InFolder(_Timed):
    def new_folder(self):
        self._folder = TemporaryDirectory()
        return Path(self._folder.name)


class ReadTable(_InFolder):
    param_names = ("backend", "format", "x", "rows")
    params = (BACKENDS[:1], ["csv", "parquet"], ["numbers", "times"], [1000, 1_000_000])

    def data(self, kind, x, rows):
        numbers, y = table(rows, 1)
        x = numbers[:, 0] if x == "numbers" else pd.date_range("2020", periods=rows, freq="min")
        self.path = self.new_folder() / f"table.{kind}"
        try:
            getattr(pd.DataFrame({"x": x, "y": y}), f"to_{kind}")(self.path, index=False)
        except ImportError as error:
            raise NotImplementedError(str(error)) from None
        return ()

    def work(self, kind, x, rows):
        return read_table(self.path).select(["x", "y"]).columns[1].to_numpy()


class FinishedStudy(_InFolder):
    """Running it again computes nothing, and writes the tables and the report."""

    param_names = ("backend", "scenarios")
    params = (BACKENDS[:1], [2, 100])

    def data(self, scenarios):
        self.out, estimators = self.new_folder(), {"LL": xs.LocalPolynomial(bandwidth=0.05)}
        sigma = (np.arange(1, scenarios // 2 + 1) / 100).tolist()
        self.study = xs.Study(
            functions=["m1"], estimators=estimators, n=[50, 100], sigma=sigma, replications=20
        )
        return ()

    def work(self, scenarios):
        return xs.simulate(self.study, self.out).to_pandas()["score"].to_numpy()


class GroupPlot(_Timed):
    param_names = ("backend", "groups")
    params = (BACKENDS[:1], [5, 1000])

    def data(self, groups):
        x, y = table(40 * groups, 1)
        self.fit = xs.smooth(x[:, 0], y, by=np.arange(len(y)) % groups)
        return ()

    def work(self, groups):
        self.fit.plot(Figure().subplots()).figure.savefig(BytesIO())


def timeraw_first_interval():
    return (
        "import xsmooth; xsmooth.smooth(range(99), [k * k % 7 / 3 for k in range(99)]).interval()"
    )
