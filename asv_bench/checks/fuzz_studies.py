"""Feed the study and formula parsers damaged input. Anything but a refusal ends the run."""

import random
import sys
import time
from pathlib import Path

import numpy as np

from xsmooth import InputError
from xsmooth.files.study_file import parse_study
from xsmooth.studies.data.formula import Formula

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from study_fuzzing import damaged_file, random_formula

CASES = 50_000
np.seterr(all="ignore")
for name, make, parse in [
    ("study files", damaged_file, parse_study),
    ("formulas", random_formula, lambda text: Formula(text)(np.linspace(0, 1, 401))),
]:
    source, accepted, slowest = random.Random(1), 0, 0.0
    for _ in range(CASES):
        case, started = make(source), time.process_time()
        try:
            parse(case)
            accepted += 1
        except InputError:
            pass
        slowest = max(slowest, time.process_time() - started)
    print(
        f"{CASES:,} {name}: {accepted:,} accepted, the rest refused; slowest {slowest * 1e3:.0f} ms"
    )
