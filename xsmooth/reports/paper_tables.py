"""Chung's tables, with the published values beside those computed here."""

import math
from collections.abc import Sequence

from xsmooth.reports.result import StudyResult
from xsmooth.reports.tables import TextTable
from xsmooth.studies import paper
from xsmooth.studies.data.named_functions import CHUNG

_DESCRIBED = (
    "NW is the Nadaraya-Watson fit, LL the local linear and LC the local cubic. VE is local linear "
    "with each sample's bandwidth h of least visual error. MISE is the mean integrated squared "
    "error, and EVE the expected visual error: the same for distances to the nearest true point. "
    "Part of the published Table 2 does not follow from the method that the paper describes. Its "
    "NW, LL and LC rows are not what the plug-in bandwidth gives, and its conclusion reverses: "
    "with that bandwidth the local cubic is the worst of the four, not among the best. "
    "± is the Monte Carlo standard error."
)
_DIAGNOSED = (
    f"This is a diagnosis, not a reproduction. It leaves {paper.IMPLIED_TRIM:.0%} of the interval "
    "out at each end, and replaces the plug-in by one larger bandwidth per function, which was "
    "fitted to the published MISE values. The EVE values were not fitted; on m3 they stay far off."
)


def _table_2(title: str, note: str, results: Sequence[StudyResult]) -> TextTable:
    import pandas as pd

    rows, numbers = [], []
    for result in results:
        keys = ["function", "estimator"]
        # Standard errors lose a digit for each hundredfold of the paper's 500 replications.
        finer = max(round(math.log(result.record["replications"] / 500, 100)), 0)
        for (function, estimator), group in result.summary.groupby(keys, sort=False):
            figures = group.set_index("criterion")
            bandwidth = figures["mean"].get("bandwidth", float("nan"))
            row = [function, estimator, f"{bandwidth:.3f}"]
            numbers.append({"function": function, "estimator": estimator, "bandwidth": bandwidth})
            for criterion, scale in ("mise", 1), ("eve", 100):
                mean, error = scale * figures.loc[criterion, ["mean", "std_error"]]
                published = paper.PUBLISHED_TABLE_2[criterion][estimator][
                    list(CHUNG).index(function)
                ]
                places = (5 if criterion == "mise" else 4) + finer
                row += [f"{mean:.{places}f} ± {error:.{places}f}", f"{published:.4f}"]
                numbers[-1] |= {
                    criterion: figures.loc[criterion, "mean"],
                    f"{criterion}_std_error": figures.loc[criterion, "std_error"],
                    f"{criterion}_published": round(published / scale, 6),
                }
            rows.append(row)
    header = ["m", "fit", "mean h", "MISE", "published", "EVE × 100", "published"]
    return TextTable(title, header, rows, range(2, len(header)), note, pd.DataFrame(numbers))


def described_table(result: StudyResult) -> TextTable:
    count = result.record["replications"]
    return _table_2(f"Table 2, as described ({count:,} replications)", _DESCRIBED, [result])


def diagnosis_table(results: Sequence[StudyResult]) -> TextTable:
    count = results[0].record["replications"]
    title = f"Diagnosis: what would give the published rows ({count:,} replications)"
    return _table_2(title, _DIAGNOSED, results)


def earnings_table(fits: Sequence[paper.EarningsFit]) -> TextTable:
    import pandas as pd

    sources = [*((fit.label, fit.errors) for fit in fits), ("published", paper.PUBLISHED_TABLE_1)]
    figures = [
        (criterion, label, *errors[criterion].values())
        for criterion in paper.PUBLISHED_TABLE_1
        for label, errors in sources
    ]
    rows = [
        [f"{each:.3f}" if isinstance(each, float) else str(each) for each in row] for row in figures
    ]
    note = (
        "SSE is the sum of squared residuals. SVE sums the squared distances from the data to the "
        "nearest of the curve's 401 points, in the data's own units. The paper does not print its "
        "bandwidth. The inferred one is the value that explains its six entries."
    )
    header = ["criterion", "bandwidth", *paper.DEGREES]
    title, numbers = "Table 1: Canadian earnings", pd.DataFrame(figures, columns=header)
    return TextTable(title, header, rows, range(2, len(header)), note, numbers)
