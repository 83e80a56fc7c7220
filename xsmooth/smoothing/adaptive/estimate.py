"""The adaptive curve at the knots, f = line + Σₖ keepₖ dₖ, step by step.

Differences of neighbours give a first noise. Pilot curves, which assume more or less correlation,
give residuals; those give the noise and its correlation for the final curve.
"""

from typing import NamedTuple

from xsmooth.execution.arrays import compiled
from xsmooth.inputs.point_set import Scaling
from xsmooth.numerics.differences import slopes_and_chords
from xsmooth.numerics.rows import average, summed, total
from xsmooth.numerics.soft import chances
from xsmooth.smoothing.adaptive import correlation as serial
from xsmooth.smoothing.adaptive.events import by_family, count_trials, one_event, with_rare_events
from xsmooth.smoothing.adaptive.knots import Knots
from xsmooth.smoothing.adaptive.ladder import (
    Ladder,
    build_ladder,
    coarser,
    details,
    variances,
)
from xsmooth.smoothing.adaptive.noise import (
    NO_NOISE,
    Basis,
    Noise,
    Replicates,
    fit_noise,
    neighbour_squares,
    replicates,
    tail_weight,
    variance_basis,
    without_lone_outliers,
)
from xsmooth.smoothing.adaptive.shrinkage import Evidence, blend, cycles, keeps, weigh
from xsmooth.smoothing.families import Family
from xsmooth_backends import Array, namespace

#: The correlations that the pilots assume. Each roughly doubles the last one's memory or more.
_PILOTS = 0.0, 0.5, 0.85
#: What a pilot pays for each degree of freedom, in log likelihood: a little under AIC's 1, since a
#: feature that is missed would pass for correlation.
_PRICE = 0.85
#: The log odds against correlation. The curve needs clear evidence, since it loses detail by it;
#: the interval loses only a little width.
_CURVE_ODDS, _INTERVAL_ODDS = 3.0, -1.0
#: 2ℓ - Σl², the share of the noise that a fit of leverage ℓ takes from the residuals, over ℓ.
_TAKEN = 1.2
#: To allow for bias, the interval takes the error of a fit this share of a level finer; and this
#: much more for each unit of correlation, under which more of the curve hides below the noise.
_FINER, _HIDDEN = 0.5, 0.4


class Design(NamedTuple):
    """What data sets without ties share if they share x and weights. Here x runs from 0 to 1."""

    x: Array
    ties: Replicates
    ladder: Ladder
    basis: Basis
    doubt: Array


class Estimate(NamedTuple):
    """Arrays ``(rows, knots)``, in standardised y and with x from 0 to 1; then columns."""

    values: Array
    #: The derivative, if one was asked for.
    derived: Array
    error: Array
    bandwidth: Array
    #: The root mean square frequency of the curve's noise, which scales it to a slope's.
    frequency: Array
    #: The reciprocal of the number of trials or counts that a value rests on, at most 1/2.
    event: Array
    #: The variance that a knot's rows would need to have, if independent, to explain its mean's.
    noise: Array
    #: The correlation that the curve allows for, and that which the interval does.
    correlation: Array
    wary_correlation: Array
    #: The degrees of freedom of the error, and of the fit that it belongs to.
    freedom: Array
    complexity: Array


class _Response(NamedTuple):
    """The least-squares line; y less that line, and its details; the same without lone outliers.

    Only the last decide what is kept, but the curve keeps the first, and so estimates the mean.
    """

    line: Array
    rest: Array
    details: Array
    calm: Array
    calm_details: Array
    #: The variance of ``calm``.
    scale: Array


class _Pilot(NamedTuple):
    #: The fit to `_Response.calm`, and the whole fit to y.
    calm: Array
    mean: Array
    #: As in `Ladder`.
    leverage: Array
    spread: Array


class _Serial(NamedTuple):
    """Columns: two correlations, as in `Estimate`, and the pilot's `_cut`."""

    curve: Array
    interval: Array
    cut: Array


def design_of(knots: Knots, levels: int) -> Design:
    x, ties = _unit_range(knots.x), replicates(knots)
    ladder = build_ladder(x, ties.precision, levels=levels)
    return Design(x, ties, ladder, variance_basis(x, ties), serial.doubt(x))


def estimate(
    knots: Knots,
    design: Design,
    family: Family,
    scaling: Scaling,
    given: Array | None,
    derivative: int,
) -> Estimate:
    """``given`` is the correlation between neighbouring knots, or None to estimate it."""
    x, ties, ladder, basis, doubt = design
    trials = count_trials(knots.weights, family)
    line, rest = _without_line(x, knots.means, ties.precision)

    def by_differences(values: Array) -> Noise:
        noise = fit_noise(_differences(x, values, ties), basis)
        return with_rare_events(noise, trials, family, scaling)

    calm = without_lone_outliers(rest, by_differences(rest).variance, ties)
    y, noise = _response(line, rest, calm, ladder), by_differences(calm)

    evidence = weigh(ladder, y.calm_details, variances(ladder, noise.variance)[1])
    cycle, none, pilots = cycles(ladder, evidence, doubt), 0 * y.scale, []
    for phi in [none + each for each in _PILOTS] if given is None else [none + given]:
        keep = keeps(ladder, _as_if_correlated(evidence, ladder, phi), cycle, y.scale, none)
        pilots.append(_pilot(keep, y, noise, design, phi))
    pilot = _likeliest(*zip(*pilots, strict=True))

    residuals = _residuals(y, pilot, ties)
    noise = fit_noise(residuals, basis, noise)
    noise = by_family(noise, residuals, (pilot.mean, pilot.spread), trials, family, scaling)
    found, tails = _read_residuals(y, pilot, noise, design, given)

    of_fits, of_details = variances(ladder, noise.variance)
    evidence = weigh(ladder, y.calm_details, _under_correlation(of_details, ladder, found))
    keep = keeps(ladder, evidence, cycle, y.scale, tails)
    fit = _finish(keep, y, of_fits, noise, found, trials, knots, ladder)
    fit = fit._replace(values=_in_range(fit.values, fit.error, family, scaling))
    derived = fit.values
    for _ in range(derivative):
        derived = _slope(derived, keep, design)
    return fit._replace(derived=derived if derivative else None)


@compiled
def _in_range(values: Array, error: Array, family: Family, scaling: Scaling) -> Array:
    centre, scale, *_ = scaling
    clipped = (family.clip(centre + scale * values, scale * error / 2) - centre) / scale
    return namespace(values).where(family.bounded > 0, clipped, values)


@compiled
def _slope(values: Array, keep: Array, design: Design) -> Array:
    """The curve's slope, smoothed as the curve was: a slope magnifies the last traces of noise."""
    slopes = slopes_and_chords(design.x[:, 1:] - design.x[:, :-1], values)[0]
    line, rest = _without_line(design.x, slopes, design.ties.precision)
    return line + summed(keep, details(design.ladder, rest))


@compiled
def _unit_range(x: Array) -> Array:
    return (x - x[:, :1]) / (x[:, -1:] - x[:, :1])


@compiled
def _without_line(x: Array, y: Array, precision: Array) -> tuple[Array, Array]:
    centred = x - average(precision * x)
    slope = total(precision * centred * y) / total(precision * centred**2)
    line = average(precision * y) + slope * centred
    return line, y - line


@compiled
def _differences(x: Array, rest: Array, ties: Replicates) -> tuple[Array, Array]:
    return ties.pooled(neighbour_squares(x, rest, ties.precision), 1.0)


@compiled
def _response(line: Array, rest: Array, calm: Array, ladder: Ladder) -> _Response:
    scale = average(ladder.precision * calm * calm) + NO_NOISE
    return _Response(line, rest, details(ladder, rest), calm, details(ladder, calm), scale)


@compiled
def _as_if_correlated(evidence: Evidence, ladder: Ladder, phi: Array) -> Evidence:
    phi = phi[:, :, None]
    return evidence.inflated(serial.spectrum(phi, ladder.band) / serial.left_in_differences(phi))


def _standardised(residuals: Array, noise: Noise, precision: Array) -> Array:
    """Where y is constant, residuals are the fit's own smooth error: the floor keeps them small."""
    floored = noise.variance + 0.1 * average(noise.variance)
    return residuals * namespace(residuals).sqrt(precision / floored)


def _cut(leverage: Array) -> Array:
    """The share of the frequencies that a fit takes from the residuals."""
    return average(namespace(leverage).minimum(_TAKEN * leverage, 0.98))


@compiled
def _pilot(
    keep: Array, y: _Response, noise: Noise, design: Design, phi: Array
) -> tuple[_Pilot, Array]:
    """A pilot and its cost: the log variance of its residuals' innovations, with AICc's penalty."""
    xp, size, ladder = namespace(keep), keep.shape[2], design.ladder
    pilot = _Pilot(
        summed(keep, y.calm_details),
        y.line + summed(keep, y.details),
        blend(keep, ladder.leverage),
        blend(keep, ladder.spread),
    )
    residuals = _standardised(y.calm - pilot.calm, noise, ladder.precision)
    rho, left = xp.maximum(serial.lag_one(residuals), 0.0), 1 - _cut(pilot.leverage)
    innovations = average(residuals * residuals) * (1 - rho * rho) / left
    cost = size / 2 * xp.log(innovations + 1e-12) + _PRICE * total(pilot.leverage) / left
    return pilot, cost + xp.where(phi > 0, design.doubt + 1, 0.0)


@compiled
def _likeliest(pilots: tuple[_Pilot, ...], costs: tuple[Array, ...]) -> _Pilot:
    xp = namespace(costs[0])
    shares = chances(xp.stack(costs, axis=1))
    return _Pilot(
        *(xp.sum(shares * xp.stack(each, axis=1), axis=1) for each in zip(*pilots, strict=True))
    )


@compiled
def _residuals(y: _Response, pilot: _Pilot, ties: Replicates) -> tuple[Array, Array]:
    freedom = namespace(y.rest).maximum(1 - _TAKEN * pilot.leverage, 0.02)
    return ties.pooled(ties.precision * (y.rest - pilot.calm) ** 2, freedom)


@compiled
def _read_residuals(
    y: _Response, pilot: _Pilot, noise: Noise, design: Design, given: Array | None
) -> tuple[_Serial, Array]:
    """Their correlation, and their excess kurtosis."""
    xp, precision, cut = namespace(y.calm), design.ties.precision, _cut(pilot.leverage)
    tails = tail_weight((y.rest - pilot.calm) * xp.sqrt(precision / noise.variance))
    if given is not None:
        return _Serial(given + 0 * cut, given + 0 * cut, cut), tails
    rho = serial.lag_one(_standardised(y.calm - pilot.calm, noise, precision))
    curve, interval = (
        serial.posterior_mean(rho, cut, y.calm.shape[1], odds + design.doubt)
        for odds in (_CURVE_ODDS, _INTERVAL_ODDS)
    )
    return _Serial(curve, interval, cut), tails


@compiled
def _under_correlation(variance: Array, ladder: Ladder, noise: _Serial) -> Array:
    phi, cut = noise.curve[:, :, None], noise.cut[:, :, None]
    return variance * serial.spectrum(phi, ladder.band) / serial.left_in_residuals(phi, cut)


@compiled
def _finish(
    keep: Array,
    y: _Response,
    of_fits: Array,
    noise: Noise,
    found: _Serial,
    trials: Array,
    knots: Knots,
    ladder: Ladder,
) -> Estimate:
    xp, phi = namespace(keep), found.interval
    share = _FINER + _HIDDEN * xp.maximum(phi, 0.0)
    wary = keep + share[:, :, None] * (coarser(keep, 1.0) - keep)
    passed, unseen = blend(wary, ladder.passed), 1 / serial.left_in_residuals(phi, found.cut)
    # The levels' errors are added as if they were perfectly correlated, which they nearly are.
    error = blend(wary, xp.sqrt(of_fits)) * xp.sqrt(unseen * serial.mean_spectrum(phi, passed))
    rows = knots.weights**2 / knots.squares * (1.0 if knots.copies is None else knots.copies)
    return Estimate(
        values=y.line + summed(keep, y.details),
        derived=None,
        error=error,
        bandwidth=xp.exp(blend(keep, xp.log(ladder.bandwidth))),
        frequency=blend(wary, ladder.frequency),
        event=one_event(blend(wary, ladder.spread), trials),
        noise=noise.variance * unseen / ladder.precision * rows,
        correlation=found.curve,
        wary_correlation=phi,
        freedom=noise.freedom / (1 + phi * phi),
        complexity=total(passed),
    )
