"""Run every benchmark once at its smallest size, on one backend: python asv_bench/smoke.py NAME."""

import sys
from itertools import product

from benchmarks import host, models, smoothing, studies


def smallest_cases(suite, backend):
    """Every method and rule, at the first of each size."""
    _, *others = suite.params
    return product([backend], *(each if isinstance(each[0], str) else each[:1] for each in others))


def main(backend="numpy"):
    suites = [
        suite
        for module in (smoothing, models, studies, host)
        for suite in vars(module).values()
        if isinstance(suite, type)
        and suite.__module__ == module.__name__
        and hasattr(suite, "params")
    ]
    ran = 0
    for suite in suites:
        for case in smallest_cases(suite, backend):
            instance = suite()
            try:
                instance.setup(*case)
            except NotImplementedError as reason:
                print(f"skipped {suite.__name__}{case}: {reason}")
                continue
            for name in dir(suite):
                if name.startswith(("time_", "peakmem_", "track_")):
                    getattr(instance, name)(*case)
                    ran += 1
    print(f"Ran {ran} benchmarks on {backend}.")
    return 0 if ran else "Every benchmark was skipped."


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
