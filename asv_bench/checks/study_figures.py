"""Draws the pictures of the docs on studies. Give it the folder of `xsmooth benchmark`."""

import runpy
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import xsmooth as xs

ROOT = Path(__file__).resolve().parents[2]


def save(figure, name):
    figure.savefig(ROOT / "docs" / "figures" / f"{name}.png", dpi=110)


def spikes():
    grid = np.linspace(0, 1, 401)
    truth, shifted = (np.exp(-(((grid - at) / 0.01) ** 2)) for at in (0.5, 0.55))
    figure, panels = plt.subplots(1, 2, figsize=(8, 2.9), sharey=True, layout="constrained")
    for axes, name, curve in zip(panels, ["erased", "shifted"], [0 * grid, shifted], strict=True):
        one, both = (xs.visual_error(grid, curve, truth, symmetric=e) for e in (False, True))
        axes.plot(grid, truth, color="0.7", linewidth=3, label="truth")
        axes.plot(grid, curve, color="#0072B2", label="estimate")
        axes.set_title(f"Spike {name}\none-sided {one:.3f}, symmetric {both:.3f}", size=10)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].legend(frameon=False)
    return figure


benchmark = xs.open_result(sys.argv[1])
save(benchmark.plot("mise", against="seconds"), "benchmark")
print(benchmark.table("mise", relative_to="best", std_errors=False).to_markdown())
print(benchmark.table("held_out", relative_to="best", std_errors=False).to_markdown())
print(benchmark.table("coverage", std_errors=False).to_markdown())
save(spikes(), "spikes")
dimension = xs.simulate(xs.read_study(ROOT / "examples" / "dimension.toml"))
save(dimension.plot("mise", against="p"), "dimension")
with tempfile.TemporaryDirectory() as folder, chdir(folder):
    views = {"sweep": ("mise", "k"), "intervals": ("coverage", "x"), "power": ("power", "c")}
    for name, view in views.items():
        save(runpy.run_path(ROOT / "examples" / f"{name}.py")["result"].plot(*view), name)
