"""The data of one scenario."""

from functools import cached_property
from typing import Any

import numpy as np

from xsmooth.errors import InputError, located
from xsmooth.execution.arrays import constant
from xsmooth.numerics.rows import sort_rows
from xsmooth.studies.data.designs import Fixed, GivenPoints, OwnDesign, SamplingDesign
from xsmooth.studies.data.formula import Formula
from xsmooth.studies.data.noises import along
from xsmooth.studies.data.parameters import parameters_of_data, with_values
from xsmooth.studies.data.responses import ResponseDistribution
from xsmooth.studies.data.streams import Stream
from xsmooth.studies.data.truth import Truth
from xsmooth.studies.scenario import Scenario
from xsmooth_backends import Array, Backend

#: On a random design, sd(f) comes from this many points, and so is good to about 0.3%.
_POINTS_FOR_SD = 100_000
#: That of a random function is averaged over so many.
_FUNCTIONS_FOR_SD = 200


class DataSource:
    """Draws a scenario of a `Study` on a backend. Use it within the backend's scope."""

    def __init__(self, study: Any, scenario: Scenario, backend: Backend) -> None:
        self.study, self.scenario, self.backend = study, scenario, backend
        values = scenario.values

        def part(name: str) -> Any:
            with located(f"{name}[{(level := scenario.level(name))!r}]"):
                return level and with_values(getattr(study, name)[level], values)

        self.truth: Truth = study.truth(scenario)
        self.design: SamplingDesign = part("design")
        self._noise, self._response = part("noise"), part("response")
        #: Scenarios that differ only in their target, or in what estimators are told, share draws.
        self._drawn = scenario.with_only(parameters_of_data(study, scenario))._replace(
            quantile=None
        )
        #: The x ``(1, n)`` that every replication shares, if the design is fixed.
        self.fixed_x = self._fixed_mean = None
        self.spans_grid = type(self.design) is Fixed
        if isinstance(self.design, Fixed):
            self.fixed_x = backend.to_device(self.design.points(study.interval, scenario.n)[None])
            self._fixed_mean = None if self.truth.is_random else self.truth.at(self.fixed_x)

    def stream(self, purpose: str, first: int, rows: int) -> Stream:
        return Stream(self.backend, self.study.seed, self._drawn.stream(purpose), first, rows)

    def _mean(self, x: Array, first: int, rows: int, derivative: int = 0) -> Array:
        return self.truth.drawn(self.stream("function", first, rows)).at(x, derivative)

    def target(self, x: Array, first: int, rows: int) -> Array:
        """What estimators aim at, in those replications: the mean, a derivative or a quantile."""
        mean = self._mean(x, first, rows, self.study.derivative)
        if self.scenario.quantile is None:
            return mean
        with located(f"noise[{self.scenario.noise!r}]"):
            quantile = self._noise.quantile(self.scenario.quantile)
        ends = constant(np.array(self.study.interval), x)
        return mean + quantile * self._noise.spread(along(x, ends), self.sigma(x))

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
        x, response = self.fixed_x, self._response
        if x is None:
            x = self._points(self.stream("design", first, rows), scenario.n)
            x = sort_rows(x) if scenario.p is None else x
        mean = self._mean(x, first, rows) if self._fixed_mean is None else self._fixed_mean
        stream = self.stream("noise", first, rows)
        if isinstance(response, ResponseDistribution):
            with located(f"response[{scenario.response!r}] for {self.truth.place}"):
                response.check(mean)
                return x, response.draw(stream, x, mean)
        sigma = self.sigma(x)
        with located(f"noise[{scenario.noise!r}]"):
            return x, mean + self._noise.draw(stream, x, sigma, study.interval)

    def sigma(self, x: Array) -> Array:
        """A number, or for a formula its values at x."""
        return self._sigma_at(x) if isinstance(self.scenario.sigma, str) else self._sigma

    @cached_property
    def _sigma_formula(self) -> Truth:
        text = str(self.scenario.sigma)
        formula = Formula(text, self.scenario.values)
        return Truth(f"sigma = {text!r}", formula, self.study.interval)

    def _sigma_at(self, x: Array) -> Array:
        place, sigma = self._sigma_formula.place, self._sigma_formula.at(x)
        if (least := float(self.backend.to_host(self.backend.xp.min(sigma)))) < -1e-12:
            raise InputError(f"{place} falls to {least:.4g}. Keep it from 0 upwards.")
        return sigma

    @cached_property
    def _sigma(self) -> Array:
        if self.scenario.snr is None:
            return self.backend.to_device(np.array(self.scenario.sigma))
        signal_sds, key = self.study.signal_sds, self._drawn._replace(snr=None, noise=None)
        if key not in signal_sds:
            signal_sds[key] = self._signal_sd()
        return self.backend.to_device(np.array(signal_sds[key] / self.scenario.snr))

    def _signal_sd(self) -> float:
        x, random = self._typical_x(), self.truth.is_random
        stream = Stream(self.backend, 0, 1, 0, _FUNCTIONS_FOR_SD)
        x = x[:1, ...] if random else x
        means = self.backend.to_host(self.truth.drawn(stream).at(x))
        sd = float(np.sqrt(means.var(axis=1).mean()) if random else means.std())
        if sd <= 1e-14 * np.abs(means).max():
            raise InputError(f"{self.truth.place} is flat, so snr cannot set sigma. Give sigma.")
        return sd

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
        if self.truth.is_random:
            self._check_one_function(x)
        elif not isinstance(self.truth.function, Formula):
            self._check_repeats(x)
        if isinstance(self._response, ResponseDistribution):
            with located(f"response[{scenario.response!r}] for {self.truth.place}"):
                self._response.check(self._mean(x, 0, 8))
        else:
            self.sigma(x)
        if scenario.p is None and isinstance(self.design, GivenPoints | OwnDesign):
            x = self.backend.to_host(self._typical_x())
            if np.mean((low <= x) & (x <= high)) < 0.25:
                raise InputError(
                    f"design[{scenario.design!r}] has x from {x.min():.4g} to {x.max():.4g}, but "
                    f"curves are scored from {low:g} to {high:g}. Set interval to match."
                )

    def _check_repeats(self, x: Array) -> None:
        once, again = (self.backend.to_host(self.truth.at(x)) for _ in range(2))
        if np.abs(once - again).max() > 1e-7 * np.abs(once).max():
            raise InputError(
                f"{self.truth.place} gave two different results for the same x, so data and "
                "truth would not match. For a random curve, draw from an argument named rng."
            )

    def _check_one_function(self, x: Array) -> None:
        """It is asked for its values at the data, and again at the points that are scored."""
        whole, part = (
            self.backend.to_host(self._mean(each, 0, 8)) for each in (x, x[:, 1::2, ...])
        )
        if np.abs(whole[:, 1::2] - part).max() > 1e-9 * np.abs(whole).max():
            raise InputError(
                f"{self.truth.place} draws another function for other x. Make its draws from rng "
                "the same for any x: draw coefficients, or a path on points of its own, and "
                "interpolate."
            )
