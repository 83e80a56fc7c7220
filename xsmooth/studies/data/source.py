"""The data of one scenario."""

from functools import cached_property
from typing import Any

import numpy as np

from xsmooth.errors import InputError, located
from xsmooth.numerics.rows import sort_rows
from xsmooth.studies.data.designs import Fixed, GivenPoints, OwnDesign, SamplingDesign
from xsmooth.studies.data.formula import Formula
from xsmooth.studies.data.responses import ResponseDistribution
from xsmooth.studies.data.streams import Stream
from xsmooth.studies.data.truth import Truth
from xsmooth.studies.scenario import Scenario
from xsmooth_backends import Array, Backend

#: On a random design, sd(f) comes from this many points, and so is good to about 0.3%.
_POINTS_FOR_SD = 100_000


class DataSource:
    """Draws a scenario of a `Study` on a backend. Use it within the backend's scope."""

    def __init__(self, study: Any, scenario: Scenario, backend: Backend) -> None:
        self.study, self.scenario, self.backend = study, scenario, backend
        self.truth: Truth = study.truth(scenario.function)
        self.design: SamplingDesign = study.design[scenario.design]
        #: The x ``(1, n)`` that every replication shares, if the design is fixed.
        self.fixed_x = None
        self.spans_grid = type(self.design) is Fixed
        if isinstance(self.design, Fixed):
            self.fixed_x = backend.to_device(self.design.points(study.interval, scenario.n)[None])
            self._fixed_mean = self.truth.at(self.fixed_x)

    def stream(self, purpose: str, first: int, rows: int) -> Stream:
        return Stream(self.backend, self.study.seed, self.scenario.stream(purpose), first, rows)

    def _points(self, stream: Stream, count: int) -> Array:
        shape = (count,) if self.scenario.p is None else (count, self.scenario.p)
        with located(f"design[{self.scenario.design!r}]"):
            return self.design.draw(stream, shape, self.study.interval)

    def test_points(self, first: int, rows: int) -> Array:
        """``(rows, grid, p)`` fresh points from the design."""
        return self._points(self.stream("test", first, rows), self.study.grid)

    def draw(self, first: int, rows: int) -> tuple[Array, Array]:
        """x and y ``(rows, n)``, from replication ``first`` on.

        A curve's x increases, and has one row if it is fixed. Otherwise x is ``(rows, n, p)``.
        """
        scenario, study = self.scenario, self.study
        if self.fixed_x is None:
            x = self._points(self.stream("design", first, rows), scenario.n)
            x = sort_rows(x) if scenario.p is None else x
            mean = self.truth.at(x)
        else:
            x, mean = self.fixed_x, self._fixed_mean
        stream, response = self.stream("noise", first, rows), study.response[scenario.response]
        if isinstance(response, ResponseDistribution):
            with located(f"response[{scenario.response!r}] for {self.truth.place}"):
                response.check(mean)
                return x, response.draw(stream, x, mean)
        sigma = self._sigma_at(x) if isinstance(scenario.sigma, str) else self._sigma
        with located(f"noise[{scenario.noise!r}]"):
            return x, mean + study.noise[scenario.noise].draw(stream, x, sigma, study.interval)

    @cached_property
    def _sigma_formula(self) -> Truth:
        text = str(self.scenario.sigma)
        return Truth(f"sigma = {text!r}", Formula(text), self.study.interval)

    def _sigma_at(self, x: Array) -> Array:
        place, sigma = self._sigma_formula.place, self._sigma_formula.at(x)
        if (least := float(self.backend.to_host(self.backend.xp.min(sigma)))) < -1e-12:
            raise InputError(f"{place} falls to {least:.4g}. Keep it from 0 upwards.")
        return sigma

    @cached_property
    def _sigma(self) -> Array:
        if self.scenario.snr is None:
            return self.backend.to_device(np.array(self.scenario.sigma))
        signal_sds, key = self.study.signal_sds, self.scenario._replace(snr=None, noise=None)
        if key not in signal_sds:
            means = self.backend.to_host(self.truth.at(self._typical_x()))
            if means.std() <= 1e-14 * np.abs(means).max():
                raise InputError(
                    f"{self.truth.place} is flat, so snr cannot set sigma. Give sigma."
                )
            signal_sds[key] = float(means.std())
        return self.backend.to_device(np.array(signal_sds[key] / self.scenario.snr))

    def _typical_x(self) -> Array:
        if self.fixed_x is not None:
            return self.fixed_x
        # A user's design may depend on n. The stream is fixed, so that σ is the same for any seed.
        n = self.scenario.n if isinstance(self.design, OwnDesign) else 1000
        rows = min(-(-_POINTS_FOR_SD // n), 1000)
        return self._points(Stream(self.backend, 0, 0, 0, rows), n)

    def check(self, grid: Array) -> None:
        """Refuse at once what a later replication might run into, or what cannot be meant."""
        scenario, (low, high) = self.scenario, self.study.interval
        x = grid if scenario.p is None else self.test_points(0, 8)
        if isinstance(response := self.study.response[scenario.response], ResponseDistribution):
            with located(f"response[{scenario.response!r}] for {self.truth.place}"):
                response.check(self.truth.at(x))
        elif isinstance(scenario.sigma, str):
            self._sigma_at(x)
        else:
            _ = self._sigma
        if scenario.p is None and isinstance(self.design, GivenPoints | OwnDesign):
            x = self.backend.to_host(self._typical_x())
            if np.mean((low <= x) & (x <= high)) < 0.25:
                raise InputError(
                    f"design[{scenario.design!r}] has x from {x.min():.4g} to {x.max():.4g}, but "
                    f"curves are scored from {low:g} to {high:g}. Set interval to match."
                )
