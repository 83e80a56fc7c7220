"""The default curve on twelve simulated curves: error against the plug-in, and coverage.

python asv_bench/checks/adaptive.py [SAMPLES] [--each]
"""

import sys

import numpy as np
from scipy.signal import lfilter
from visual_rule import PAPER, bump

import xsmooth as xs

# Six are smooth and six sharp. All but the last are continuous.
CURVES = PAPER | {
    "line": lambda x: 2 * x,
    "growth": lambda x: np.exp(2 * x) / 3,
    "bump": lambda x: x + 2 * np.exp(-256 * (x - 0.5) ** 2),
    "step": lambda x: np.tanh(30 * (x - 0.4)),
    "doppler": lambda x: 3 * np.sqrt(x * (1 - x)) * np.sin(2.1 * np.pi / (x + 0.15)),
    "decay": lambda x: 2 * np.exp(-25 * x),
    "two peaks": lambda x: bump(x, 0.25, 0.1) + 1.5 * bump(x, 0.75, 0.02),
    "jump": lambda x: np.sin(3 * x) + (x > 0.6),
}
# The design, n, and the noise: its correlation, or "unequal".
SETTINGS = {
    "Equispaced": ("even", 200, 0),
    "Uniform": ("uniform", 200, 0),
    "Beta(0.7, 3)": ("beta", 200, 0),
    "Uniform, n = 40": ("uniform", 40, 0),
    "Equispaced, n = 2,000": ("even", 2000, 0),
    "σ = 0.05 + 0.3x": ("even", 200, "unequal"),
    "AR(1), 0.3": ("even", 200, 0.3),
    "AR(1), 0.6": ("even", 200, 0.6),
    "AR(1), 0.8, n = 400": ("even", 400, 0.8),
}


def draw(rng, samples, design, n, noise):
    x = {
        "even": np.linspace(0, 1, n),
        "uniform": rng.uniform(size=(samples, n)),
        "beta": rng.beta(0.7, 3, (samples, n)),
    }[design]
    if noise == "unequal":
        return x, (0.05 + 0.3 * x) * rng.normal(size=(samples, n))
    errors = lfilter([(1 - noise**2) ** 0.5], [1, -noise], rng.normal(size=(samples, n + 50)))
    return x, 0.2 * errors[:, 50:]


def measure(x, truth, y):
    """MSE over the plug-in's; how often the interval covers; how often the band covers it all."""
    fit, plug_in = xs.smooth(x, y, at=x), xs.smooth(x, y, at=x, bandwidth="rsw")
    pointwise, band = (
        (lower <= truth) & (truth <= upper)
        for lower, upper in (fit.interval(), fit.interval(simultaneous=True))
    )
    ratio = np.mean((fit.values - truth) ** 2) / np.mean((plug_in.values - truth) ** 2)
    return ratio, pointwise.mean(), band.all(axis=1).mean()


def geometric(values):
    return np.exp(np.mean(np.log(values)))


def main(samples):
    rng, bands = np.random.default_rng(2), {}
    print("| Setting | Smooth | Sharp | Worst | Coverage | Least | Band |\n" + "|---" * 7 + "|")
    for name, (design, n, noise) in SETTINGS.items():
        rows = []
        for curve in CURVES.values():
            x, errors = draw(rng, samples, design, n, noise)
            rows.append(measure(x, curve(x), curve(x) + errors))
        ratio, covered, bands[name] = np.transpose(rows)
        print(
            f"| {name} | {geometric(ratio[:6]):.2f} | {geometric(ratio[6:]):.2f} "
            f"| {ratio.max():.2f} | {covered.mean():.1%} | {covered.min():.1%} "
            f"| {bands[name][:-1].mean():.1%} |"
        )
        if "--each" in sys.argv:
            print(ratio.round(2), covered.round(2), sep="\n")
    print("\n| Band | " + " | ".join(CURVES) + " |\n" + "|---" * 13 + "|")
    for name, held in bands.items():
        print(f"| {name} | " + " | ".join(f"{100 * each:.0f}" for each in held) + " |")

    estimators = {"adaptive": xs.Adaptive(), "rsw": xs.LocalPolynomial(bandwidth="rsw")}
    study = xs.Study(functions=list(PAPER), estimators=estimators, replications=5 * samples)
    table = xs.simulate(study).summary.query("criterion == 'eve'")
    eve = table.pivot(index="function", columns="estimator", values="mean")
    ratios = (eve["adaptive"] / eve["rsw"]).to_numpy()
    print(f"\nEVE over the plug-in's: {ratios.round(2)}, geometric mean {geometric(ratios):.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] and sys.argv[1].isdecimal() else 400)
