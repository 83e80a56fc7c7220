"""Where on a bump do intervals miss? Bias, variance, coverage and length at five points."""

import xsmooth as xs

study = xs.Study(
    functions={"bump": "exp(-50*(x - 0.5)^2)"},
    n=200,
    estimators={"adaptive": xs.Adaptive(), "spline": xs.Spline()},
    at=[0.1, 0.3, 0.5, 0.7, 0.9],
)
table = xs.simulate(study).table(
    ["bias", "variance", "coverage", "length"],
    times={"bias": 100, "variance": 1000},
    digits={"bias": 2, "variance": 2, "coverage": 3, "length": 3},
    names={"x": "$x$"},
    math=True,
)
caption = "95% intervals at five points, with $n = 200$"
print(table.to_latex(caption=caption, label="tab:points", errors_below=True))
