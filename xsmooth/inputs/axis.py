"""x as its caller holds it: numbers, dates or durations. The smoothers see plain floats."""

import datetime
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from xsmooth.errors import InputError
from xsmooth.execution.arrays import to_host
from xsmooth.inputs.placement import Placement, host_array, on_device, unmasked
from xsmooth.inputs.text import read_dates, read_duration
from xsmooth_backends import Array, namespace

_DAY = np.timedelta64(1, "D")
_DURATIONS = (datetime.timedelta, np.timedelta64)


def as_times(values: Any) -> np.ndarray | None:
    """Dates as datetime64 (in UTC if they have a zone), durations and times of day as
    timedelta64; None for anything else."""
    if on_device(values):
        return None
    try:
        array = np.asarray(unmasked(values))
    except ValueError:
        return None
    if array.dtype.kind in "Mm":
        return array
    if array.dtype != object:
        return None
    import pandas as pd

    flat = array.ravel()
    first = next(iter(flat[pd.notna(flat)]), None)
    try:
        if isinstance(first, pd.Period):
            times = pd.PeriodIndex(flat).to_timestamp()
        elif isinstance(first, datetime.date | np.datetime64):
            times = pd.to_datetime(flat, utc=True).tz_localize(None)
        elif isinstance(first, datetime.time):
            times = pd.to_timedelta([None if pd.isna(each) else str(each) for each in flat])
        elif isinstance(first, _DURATIONS):
            times = pd.to_timedelta(flat)
        else:
            return None
    except (TypeError, ValueError) as error:
        raise InputError(f"Dates or times are mixed with other values: {error}") from error
    return times.to_numpy().reshape(array.shape)


def _zone_of(name: str, values: Any) -> Any:
    """The time zone of dates, UTC if they have several, or None if they have none."""
    dtype = getattr(values, "dtype", None)
    if zone := getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None):  # pandas, Polars
        return zone
    array = np.asarray(unmasked(values))
    if array.dtype != object:
        return None
    import pandas as pd

    zones = [getattr(each, "tzinfo", None) for each in array[pd.notna(array)]]
    if None in zones and any(zones):
        raise InputError(f"{name} mixes dates with and without a time zone. Give all of them one.")
    return datetime.UTC if len(set(map(str, zones))) > 1 else next(iter(zones), None)


def as_duration(value: Any, name: str = "bandwidth") -> Any:
    """A timedelta, or text such as ``"7D"``, as timedelta64; None for anything else."""
    if isinstance(value, str):
        return read_duration(name, value)
    times = as_times(value)
    return times if times is not None and times.dtype.kind == "m" else None


@dataclass(frozen=True)
class Axis:
    """Numbers. Integers too large for a float, such as nanoseconds, are counted from ``origin``."""

    origin: Any = 0

    def positions(self, place: Placement, name: str, values: Any) -> Array:
        if self.origin and host_array(values).dtype.kind in "iu":
            offsets = (host_array(values) - self.origin).astype(np.int64)
            return place.floats(name, np.ma.array(offsets, mask=np.ma.getmask(values)))
        numbers = place.floats(name, values)
        return numbers - float(self.origin) if self.origin else numbers

    def labels(self, place: Placement, positions: Array) -> Any:
        numbers = place.result(positions)
        return numbers + float(self.origin) if self.origin else numbers

    def lengths(self, place: Placement, length: Any, name: str = "bandwidth") -> np.ndarray:
        if isinstance(length, str) or as_duration(length) is not None:
            raise InputError(f"x holds numbers, so {name} must be a number; got {length!r}.")
        return place.backend.to_host(place.floats(name, length))

    def start_of_period(self, low: np.ndarray, high: np.ndarray, period: float) -> np.ndarray:
        """Where the period that is shown begins, for data from ``low`` to ``high``."""
        about_zero = (-period / 2 <= low) & (low < 0) & (high <= period / 2)
        return np.where(about_zero, -period / 2, np.floor(low / period) * period)

    def length_labels(self, place: Placement, lengths: np.ndarray) -> Any:
        return place.scalar_or_array(lengths)


@dataclass(frozen=True)
class LogAxis(Axis):
    """Positive numbers, by their natural logarithms. Lengths are differences of those."""

    def positions(self, place: Placement, name: str, values: Any) -> Array:
        numbers = place.floats(name, values)
        xp = namespace(numbers)
        if count := int(to_host(xp.count_nonzero(numbers <= 0))):
            remedy = _remedy_for_logs(to_host(numbers)) if name == "x" else "Leave those out."
            raise InputError(
                f"log_x needs {name} above 0, but {count:,} of its values are not. {remedy}"
            )
        return xp.log(numbers)

    def labels(self, place: Placement, positions: Array) -> Any:
        numbers = np.exp(to_host(positions))
        # To 13 digits, so that exp(log 10) is 10 again.
        unit = 10.0 ** np.clip(12 - np.floor(np.log10(numbers)), -300, 300)
        return place.result(np.asarray(np.rint(numbers * unit) / unit))


def _remedy_for_logs(x: np.ndarray) -> str:
    """In x's own scale, as log(1 + x) is a straight line where x is small."""
    if not (x > 0).any():
        return "Smooth against x itself."
    least = f"{np.nanmin(np.abs(x[x != 0])):.3g}"
    if (x < 0).any():
        return f"Leave those out, or smooth against asinh(x / {least}) in place of log x."
    return f"Leave those out, or add {least}, the least value above 0, to all of x."


@dataclass(frozen=True)
class TimeAxis(Axis):
    """Dates or durations, counted in days from ``origin``, whose unit results also have."""

    #: Of the caller's dates; ``origin`` is then in UTC.
    zone: Any = None

    def positions(self, place: Placement, name: str, values: Any) -> Array:
        times = as_times(values := read_dates(name, values))
        if times is None or times.dtype.kind != self.origin.dtype.kind:
            kind = "dates" if self.origin.dtype.kind == "M" else "durations or times of day"
            raise InputError(f"x holds {kind}, so {name} must too.")
        if (_zone_of(name, values) is None) != (self.zone is None):
            has = "have no time zone" if self.zone is None else f"are in the time zone {self.zone}"
            raise InputError(
                f"x's dates {has}, so those of {name} must "
                f"{'have none either' if self.zone is None else 'have a zone too'}. "
                "In pandas, tz_localize sets or removes one."
            )
        return place.floats(name, _days_since(self.origin, times))

    def labels(self, place: Placement, positions: Array) -> Any:
        times = self.origin + self.length_labels(place, place.backend.to_host(positions))
        if self.zone is None:
            return times
        import pandas as pd

        zoned = pd.DatetimeIndex(np.ravel(times), tz="UTC").tz_convert(self.zone)
        return zoned if np.ndim(times) == 1 else np.asarray(zoned).reshape(np.shape(times))[()]

    def lengths(self, place: Placement, length: Any, name: str = "bandwidth") -> np.ndarray:
        duration = as_duration(length, name)
        unit = None if duration is None else np.datetime_data(duration.dtype)[0]
        if unit in (None, "generic"):
            raise InputError(
                f"x holds dates or times, so {name} must be a duration, such as '7D', '90min', "
                f"'6M' or a timedelta; got {length!r}."
            )
        # NumPy turns months and years into seconds by their mean lengths.
        return np.asarray((duration.astype("m8[s]") if unit in ("Y", "M") else duration) / _DAY)

    def start_of_period(self, low: np.ndarray, high: np.ndarray, period: float) -> np.ndarray:
        """Periods are counted from the midnight before the first time."""
        import pandas as pd

        first = self.origin
        if self.zone is not None:
            first = pd.Timestamp(first, tz="UTC").tz_convert(self.zone).tz_localize(None).asm8
        midnight = (first.astype(f"{first.dtype.kind}8[D]") - first) / _DAY
        return midnight + np.floor((low - midnight) / period) * period

    def length_labels(self, place: Placement, lengths: np.ndarray) -> Any:
        ticks = np.dtype(f"m8[{np.datetime_data(self.origin.dtype)[0]}]")
        return np.rint(lengths * _DAY.astype(ticks).astype(np.int64)).astype(ticks)[()]


def _days_since(origin: Any, times: np.ndarray) -> np.ndarray:
    def in_parts(values: Any) -> tuple[Any, Any]:
        """Whole seconds apart from the rest, since a far date in nanoseconds would overflow."""
        unit = np.promote_types(values.dtype, f"{values.dtype.kind}8[s]")
        per_second = np.timedelta64(1, "s") // np.ones((), unit.str.replace("M8", "m8"))
        ticks = values.astype(unit, copy=False).view(np.int64)  # Integers are the quicker by far.
        seconds = ticks // per_second
        return seconds, (ticks - seconds * per_second) / per_second

    (seconds, rest), (start, its_rest) = in_parts(times), in_parts(origin)
    return np.where(np.isnat(times), np.nan, (seconds - start + (rest - its_rest)) / 86_400)


def axis_of(x: Any) -> Axis:
    times = as_times(x)
    if times is not None:
        if np.isnat(times).all():
            raise InputError("x has no date or time that is not missing.")
        ends = np.array([np.fmin.reduce(times, axis=None), np.fmax.reduce(times, axis=None)])
        # Differences in nanoseconds overflow at 292 years.
        brief = np.ptp(ends.astype(f"{times.dtype.kind}8[s]")) < 36_500 * _DAY
        unit = "ns" if brief and np.datetime_data(times.dtype)[0] == "ns" else "us"
        return TimeAxis(ends[0].astype(f"{times.dtype.kind}8[{unit}]"), _zone_of("x", x))
    dtype = getattr(x, "dtype", "")
    if getattr(dtype, "kind", "") != "f" and str(dtype).endswith("int64") and prod(x.shape):
        least = (x.compressed() if np.ma.is_masked(x) and x.count() else host_array(x)).min()
        if abs(int(least)) > 2**53:
            return Axis(least)
    return Axis()
