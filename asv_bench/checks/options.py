"""Robust, periodic, repeated and pooled fits, and prediction limits, on simulated data.

python asv_bench/checks/options.py [robust] [period] [trend] [groups] [prediction] [pool]
"""

import sys

import numpy as np
from scipy.signal import lfilter

import xsmooth as xs

SAMPLES = 300
METHODS = {"default": {}, "auto": {"bandwidth": "auto"}, "span": {"span": 0.3, "degree": 2}}


def rms(values):
    return np.sqrt(np.mean(values**2))


def covered(limits, truth):
    return 100 * np.mean((limits[0] <= truth) & (truth <= limits[1]))


def robust(rng):
    print("4 spikes of 250σ in 240 points: RMSE over that without them, robust and plain; coverage")
    x = np.linspace(0, 1, 240)
    curves = {"sine": np.sin(2 * np.pi * x), "peak": x + 2 * np.exp(-256 * (x - 0.5) ** 2)}
    for name, truth in curves.items():
        clean = truth + 0.2 * rng.normal(size=(SAMPLES, 240))
        spikes = np.argsort(rng.uniform(size=clean.shape)) < 4
        spiked = clean + 50 * spikes * rng.choice([-1, 1], clean.shape)
        for label, options in METHODS.items():
            fit = xs.smooth(x, spiked, robust=True, at=x, **options)
            others = (xs.smooth(x, clean, robust=each, at=x, **options) for each in (True, False))
            ratios = [rms(fit.values - truth) / rms(each.values - truth) for each in others]
            print(f"  {name}, {label}: {ratios[0]:.2f}, {ratios[1]:.2f}", end="")
            print(f"; {covered(fit.interval(), truth):.1f}%")


def period(rng):
    print("period=24, n = 200: MSE over that without, within 2 hours of the ends and overall")
    x, at = rng.uniform(0, 24, 200), np.linspace(0, 24, 97)

    def curve(t):
        return np.sin(np.pi * t / 12) + 0.5 * np.cos(np.pi * t / 6 + 1)

    y, ends = curve(x) + 0.3 * rng.normal(size=(SAMPLES, 200)), np.abs(at - 12) >= 10
    for label, options in METHODS.items():
        fit, plain = (xs.smooth(x, y, period=each, at=at, **options) for each in (24, None))
        own, other = (np.nanmean((each.values - curve(at)) ** 2, axis=0) for each in (fit, plain))
        print(f"  {label}: {own[ends].mean() / other[ends].mean():.2f}", end="")
        print(f", {own.mean() / other.mean():.2f}; {covered(fit.interval(), curve(at)):.1f}%")
    x = np.arange(24.0 * 30)
    for name, spread in ("independent", 0), ("with a level of their own", 1):
        days = spread * rng.normal(size=(SAMPLES, 30)).repeat(24, axis=1)
        y = curve(x) + days + 0.3 * rng.normal(size=days.shape)
        limits = xs.smooth(x, y, period=24, at=at).interval()
        print(f"  30 days, {name}: {covered(limits, curve(at)):.1f}%")
        rise = (x - x.mean()) / 24
        fit, level = (xs.smooth(x, each, period=24, at=at) for each in (y + rise, y))
        ratio = rms(fit.values - curve(at)) / rms(level.values - curve(at))
        print(
            f"    rising by 1 a day: RMSE × {ratio:.2f}; {covered(fit.interval(), curve(at)):.1f}%"
        )


def trend(rng):
    print("12 points a period and no trend: how often one is noted, in 2, 3, 5, 10 and 30 periods")
    noises = {"independent": (0, 0), "AR(0.7)": (0.7, 0), "AR(0.9)": (0.9, 0), "own levels": (0, 3)}
    for name, (correlation, spread) in noises.items():
        shares = []
        for periods in 2, 3, 5, 10, 30:
            x = np.arange(12 * periods)
            y = lfilter([1], [1, -correlation], rng.normal(size=(1000, 50 + len(x))))[:, 50:]
            y += np.sin(np.pi * x / 6) + spread * rng.normal(size=(1000, periods))[:, x // 12]
            notes = xs.smooth(x, y, period=12, bandwidth=1, correlation=0).notes
            shares.append(sum(int(each.split()[1]) for each in notes if "trend" in each) / 10)
        print(f"  {name}: {', '.join(f'{each:.1f}%' for each in shares)}")


def groups(rng):
    print("20 subjects × 12 weeks: coverage with groups= (without), and MSE over that without")
    subject, weeks = np.arange(20).repeat(12), np.tile(np.arange(12.0), 20)
    designs = {
        "the same weeks": weeks,
        "visits ±3 days": weeks + rng.uniform(-0.4, 0.4, 240),
        "each in a stretch of their own": subject / 2 + weeks / 8,
    }

    def each_subject():
        return rng.normal(size=(SAMPLES, 20))[:, subject]

    for design, x in designs.items():
        truth = 2 * np.sin(x / 3)
        effects = {
            "none": 0,
            "levels": each_subject(),
            "lines": each_subject() + each_subject() * (x - 5.5) / 5,
            "curves": each_subject() * np.sin(x / 2) + each_subject() * np.cos(x / 2),
        }
        for name, effect in effects.items():
            y, found = truth + effect + 0.4 * rng.normal(size=(SAMPLES, 240)), []
            for label, options in list(METHODS.items())[: 3 if design == "the same weeks" else 1]:
                options = options | {"span": 0.5} if "span" in options else options
                fit, plain = (
                    xs.smooth(x, y, groups=each, at=x, **options) for each in (subject, None)
                )
                shares = [covered(each.interval(), truth) for each in (fit, plain)]
                ratio = (rms(fit.values - truth) / rms(plain.values - truth)) ** 2
                found.append(f"{label} {shares[0]:.1f}% ({shares[1]:.0f}%), {ratio:.2f}")
            print(f"  {design}, {name}: {'; '.join(found)}")
    subject, at = np.arange(200).repeat(4), np.linspace(0.2, 9.8, 41)
    x = rng.uniform(0, 10, 200)[subject]
    y = np.sin(x) + rng.normal(size=(SAMPLES, 200))[:, subject] + rng.normal(0, 0.3, (SAMPLES, 800))
    fit, plain = (xs.smooth(x, y, groups=each, at=at) for each in (subject, None))
    shares = [covered(each.interval(), np.sin(at)) for each in (fit, plain)]
    ratio = (rms(fit.values - np.sin(at)) / rms(plain.values - np.sin(at))) ** 2
    print(f"200 subjects × 4 rows, each at one x: {shares[0]:.1f}% ({shares[1]:.0f}%), {ratio:.2f}")


def prediction(rng):
    print("Prediction limits, σ = 0.05 + 0.5x: coverage overall, and in each third of x")
    noises = {
        "normal": rng.standard_normal,
        "skewed": lambda size: rng.exponential(size=size) - 1,
        "t(4)": lambda size: rng.standard_t(4, size),
    }
    for n in 30, 200, 2000:
        x = np.sort(rng.uniform(size=n))
        for name, draw in noises.items():
            y, new = np.sin(2 * np.pi * x) + (0.05 + 0.5 * x) * draw((2, SAMPLES, n))
            found = []
            for label, options in METHODS.items():
                limits = np.array(xs.smooth(x, y, at=x, **options).interval(kind="prediction"))
                thirds = [covered(limits[..., s], new[:, s]) for s in np.array_split(range(n), 3)]
                found.append(f"{label} {covered(limits, new):.1f}% {np.round(thirds).tolist()}")
            print(f"  n = {n}, {name}: {'; '.join(found)}")


def pool(rng):
    print("12 groups of 11 points: MSE pooled over that alone; coverage pooled (alone)")
    x = np.array([0, 0.25, 0.5, 1, 2, 3.5, 5, 7, 9, 12, 24])
    even, one = np.linspace(0, 24, 11), np.arange(12)[:, None] == 0
    cases = {
        "peaks": (x, 10 * (np.exp(-x / 12) - np.exp(-1.5 * x)), 0.6),
        "lines": (even, even / 8, 0.5),
        "waves": (even, np.sin(even / 3 + np.arange(12)[:, None]), 0.3),
        "one wave among lines": (even, np.where(one, 2 * np.sin(even / 3), even / 8), 0.3),
        "one line among waves": (even, np.where(one, even / 8, 2 * np.sin(even / 3)), 0.3),
        "one 10 times as noisy": (even, np.sin(even / 4), np.where(one, 2, 0.2)),
    }
    for name, (x, truth, sigma) in cases.items():
        truth, errors, shares = (
            np.broadcast_to(truth, (12, 11)),
            np.zeros((2, 12)),
            np.zeros((2, 12)),
        )
        for y in truth + sigma * rng.normal(size=(60, 12, 11)):
            for i, pooling in enumerate([True, False]):
                fit = xs.smooth(
                    np.tile(x, 12), y.ravel(), by=np.arange(132) // 11, at=x, pool=pooling
                )
                lower, upper = fit.interval()
                errors[i] += np.mean((fit.values - truth) ** 2, axis=1)
                shares[i] += np.mean((lower <= truth) & (truth <= upper), axis=1) * 100 / 60
        odd = slice(0, 1 if name.startswith("one") else 12)
        errors, shares = errors[:, odd].sum(axis=1), shares[:, odd].mean(axis=1)
        print(f"  {name}: {errors[0] / errors[1]:.2f}; {shares[0]:.1f}% ({shares[1]:.1f}%)")


if __name__ == "__main__":
    checks = {each.__name__: each for each in (robust, period, trend, groups, prediction, pool)}
    for chosen in sys.argv[1:] or checks:
        checks[chosen](np.random.default_rng(0))
