"""R's mgcv against xsmooth's default, on the same draws. gam.R holds the R function."""

from pathlib import Path

import xsmooth as xs

study = xs.Study(
    functions=["m1", "doppler"],
    n=200,
    snr=3,
    estimators={"mgcv": xs.from_r(Path(__file__).parent / "gam.R", "fit"), "xs": xs.Adaptive()},
    criteria=["mise", "coverage", "interval_score", "seconds"],
    replications=100,
)
result = xs.simulate(study)
print(result.table(list(study.criteria)), result.table("edf"), sep="\n\n")
