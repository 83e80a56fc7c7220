"""Whole studies, per replication."""

import io
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from racing import CURVES, rscript, timed

import xsmooth as xs

REFERENCE = Path(__file__).parents[2] / "tests" / "reference"


def paper_race(track):
    keys = ["function", "estimator", "criterion"]
    reference = pd.read_csv(REFERENCE / "study.csv", index_col=keys)

    def kernsmooth(replications=50):
        done = rscript(REFERENCE / "study.R", replications)
        return float(done.stderr) / (4 * replications), pd.read_csv(io.StringIO(done.stdout))

    def ours(replications=8192):
        seconds, result = timed(lambda: xs.simulate(xs.paper_study(replications)))
        return seconds / (4 * replications), result.summary

    def accuracy(summary, _):
        found = summary.set_index(keys).loc[reference.index]
        errors = (found["mean"] - reference["mean"]) / np.hypot(
            found.std_error, reference.std_error
        )
        return f"at most {errors.abs().max():.1f} standard errors from study.csv"

    contestants = {"study.R": ("Rscript", kernsmooth), **track.ours(ours)}
    track.race("The paper's study, per replication", contestants, accuracy)


def oracle_race(track, n=100, replications=4096):
    oracle, x = xs.Oracle("ase"), np.linspace(0, 1, n)
    truth = CURVES["sine"](x)
    y = truth + np.random.default_rng(0).normal(0, 0.2, (replications, n))
    fits = [xs.smooth(x, np.eye(n), bandwidth=h, at=x) for h in oracle.bandwidths(1.0, n)]
    weights = np.hstack([each.values for each in fits])

    def least_errors(rows):
        errors = (rows @ weights).reshape(len(rows), -1, n) - truth
        return np.einsum("rkn,rkn->rk", errors, errors).min(axis=1) / n

    def product():
        return np.mean(list(map(least_errors, np.split(y, replications // 64))))

    def ours():
        options = {"criteria": ["ase"], "n": n, "sigma": 0.2, "replications": replications}
        study = xs.Study(functions=["m1"], estimators={"oracle": oracle}, **options)
        return xs.simulate(study).summary["mean"].iloc[0]

    contestants = {
        "a bare product, given draws": ("numpy", partial(timed, product, 1 / replications)),
        **track.ours(partial(timed, ours, 1 / replications)),
    }
    title = f'A study of Oracle("ase"), n = {n}, per replication'
    track.race(title, contestants, lambda error, _: f"ASE {error:.2e}")


RACES = {"study": paper_race, "oracle": oracle_race}
