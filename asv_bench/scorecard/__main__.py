"""The default curve's scorecard: python asv_bench/scorecard [PART ...] [--pairs FILE.npz ...]."""

import argparse

import events
import hard
import pairs
import pandas as pd
import simulations

PARTS = {
    part.__name__: part
    for part in (
        *(simulations.gaussian, simulations.sharp, events.links, events.rates),
        *(hard.ties, hard.weights, hard.persistence, hard.shapes, hard.notes),
    )
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}, pairs")
parser.add_argument("--effort", type=int, default=1, help="multiplies the number of samples")
parser.add_argument("--pairs", nargs="+", default=[], help="files from pairs.py")
parser.add_argument("--save", help="write the figures to this CSV file")
parser.add_argument("--against", help="print only what differs by over 2%% from a saved file")
options = parser.parse_args()

figures = {}
for name in options.parts or [*PARTS, *["pairs"][: len(options.pairs)]]:
    part = pairs.score if name == "pairs" else PARTS[name]
    rows = part(options.pairs if name == "pairs" else options.effort)
    table = pd.DataFrame(dict(rows)).T
    if name == "gaussian":
        table.loc["mean"] = table.mean()
    figures |= {f"{name}: {row}: {key}": value for (row, key), value in table.stack().items()}
    if not options.against:
        print(f"\n{name}. {part.__doc__ or ''}\n{table.to_string(float_format='{:.3f}'.format)}")
now = pd.Series(figures, name="figure")
if options.save:
    now.to_csv(options.save)
if options.against:
    before = pd.read_csv(options.against, index_col=0)["figure"].reindex(now.index)
    moved = (now - before).abs() > 0.02 * before
    print(pd.DataFrame({"before": before, "now": now})[moved].round(3).to_string())
