"""What the parts of the scorecard share."""

import io
import json
import subprocess
from pathlib import Path
from zlib import crc32

import numpy as np
from scipy.signal import lfilter

MGCV = Path(__file__).with_name("mgcv.json")


def seeded(name, seed=0):
    return np.random.default_rng([crc32(name.encode()), seed])


def bell(x, centre, width):
    return np.exp(-(((x - centre) / width) ** 2) / 2)


def ar1(rng, phi, shape):
    shocks = rng.normal(size=(shape[0], shape[1] + 400))
    return lfilter([(1 - phi**2) ** 0.5], [1, -phi], shocks)[:, 400:]


def geometric(values):
    return np.exp(np.mean(np.log(values)))


def covers(fit, truth, **options):
    lower, upper = fit.interval(**options)
    return (lower <= truth) & (truth <= upper)


def width(fit):
    return np.nanmean(np.diff(fit.interval(), axis=0))


def rmse(fit, truth):
    return np.sqrt(np.mean((fit.values - truth) ** 2))


def worst_tenth(covered):
    return min(part.mean() for part in np.array_split(covered, 10, axis=1))


def turns(curve):
    """Turning points deeper than 2% of the curve's range."""
    curve = curve[np.isfinite(curve)]
    depth, count, sign, low, high = 0.02 * np.ptp(curve), 0, 0, curve[0], curve[0]
    for value in curve:
        low, high = min(low, value), max(high, value)
        if sign <= 0 and value > low + depth:
            count, sign, high = count + (sign != 0), 1, value
        elif sign >= 0 and value < high - depth:
            count, sign, low = count + (sign != 0), -1, value
    return count


def in_r(script, *rows):
    """The lines of numbers that ``script`` prints. It finds the ``rows`` in the list Y."""
    text = io.StringIO()
    for row in rows:
        np.savetxt(text, [row])
    start = "library(mgcv); Y <- lapply(strsplit(readLines('stdin'), ' '), as.numeric);"
    command = ["Rscript", "-e", start + script]
    done = subprocess.run(command, input=text.getvalue(), capture_output=True, text=True)
    return [np.array(line.split(), float) for line in done.stdout.splitlines()]


def gam(call, x, y, m):
    """For each row of y: the fit at x and its standard error, on the link scale."""
    lines = in_r(
        f"x <- Y[[1]]; m <- Y[[2]]; for (y in Y[-(1:2)]) {{ g <- gam({call}, method = 'REML');"
        "p <- predict(g, data.frame(x = x), se.fit = TRUE); cat(p$fit, '\\n', p$se.fit, '\\n') }",
        x,
        m,
        *y,
    )
    return np.array(lines[::2]), np.array(lines[1::2])


def of_mgcv(name, compute):
    """mgcv's figures on a case. They are kept, so R is needed only when the case is new."""
    known = json.loads(MGCV.read_text()) if MGCV.exists() else {}
    if name not in known:
        known[name] = [float(f"{each:.4g}") for each in compute()]
        lines = (f"  {json.dumps(key)}: {value}" for key, value in known.items())
        MGCV.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    return known[name]
