"""The results of gpu_host.py as a page of the docs."""

from statistics import geometric_mean

NAMES = {"cupy": "CuPy", "plain": "CuPy, not fused", "jax": "JAX", "torch": "PyTorch"}
NAMES |= {"numpy": "NumPy, all cores"}


def duration(seconds):
    return f"{seconds:.1f} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def table(header, rows):
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def times_table(records):
    """A row for each job, and a column for each backend."""
    jobs = dict.fromkeys(job for each in records.values() for job in each["seconds"])
    rows = [[job, *(duration(each["seconds"][job]) for each in records.values())] for job in jobs]
    return table(["Work", *map(NAMES.get, records)], rows)


def values(records):
    header = ["Backend", "Version", "The paper's study", "A default curve", "The first fit"]
    rows = [
        [
            NAMES[name],
            e["version"],
            f"{e['study']:.0e}",
            f"{e['curve']:.0e}",
            duration(e["first_fit"]),
        ]
        for name, e in records.items()
    ]
    yield "## Values against NumPy"
    yield (
        "The largest relative difference in the study's means, and in a curve of 200 points with "
        "its limits.\nThat first fit found no compiled kernels."
    )
    yield table(header, rows)


def study(records):
    count = next(iter(records.values()))["replications"]
    rows = [[NAMES[name], duration(e["cold"]), duration(e["warm"])] for name, e in records.items()]
    yield "## The paper's study"
    yield (
        f"`xsmooth reproduce --replications {count}`, from start to exit, with saving and report. "
        "The cold run compiles\nits kernels, and the warm one loads them from disk."
    )
    yield table(["Backend", "Cold", "Warm"], rows)


def fits(records):
    yield "## Default fits"
    yield "With their intervals, from NumPy's arrays and back. The median of up to five warm calls."
    yield times_table(records)


def race(records):
    yield "## Does fusing pay?"
    yield "Warm, in one process, with nothing saved."
    yield times_table(records)
    if {"cupy", "plain"} <= records.keys():
        fused = records["cupy"]["seconds"]
        gains = {
            name: geometric_mean(records[name]["seconds"][job] / fused[job] for job in fused)
            for name in ("plain", "jax")
            if name in records
        }
        against = (f"{gain:.2f} times as fast as {NAMES[name]}" for name, gain in gains.items())
        verdict = "earns its place" if min(gains.values()) > 1 else "does not win this race"
        yield f"By the geometric mean, fused CuPy is {'; and '.join(against)}.\nIt {verdict}."


def tests(records):
    rows = [[NAMES[name], e["passed"], e["skipped"], e["failed"]] for name, e in records.items()]
    yield "## Tests"
    yield table(["Those that name", "Passed", "Skipped", "Failed"], rows)


def asv(records):
    yield "## asv"
    yield "A short set, warm, with the data on the device."
    rows = [[f"`{job}`", duration(s)] for e in records.values() for job, s in e["seconds"].items()]
    yield table(["Benchmark", "Time"], rows)


def page_of(subject, steps):
    hosts, dates = ({e[key] for e in steps.values() if key in e} for key in ("host", "date"))
    parts = [
        "# GPU figures" if subject["card"] else "# A rehearsal: small sizes, and no GPU",
        f"Measured on {subject['card'] or 'the CPU'}, with {'; or '.join(sorted(hosts))}, on "
        f"{' and '.join(sorted(dates))}.\n`asv_bench/gpu_host.py` wrote this page, for the source "
        f"with the digest `{subject['source']}`." if steps else "No step has ended yet.",
    ]  # fmt: skip
    for section in values, study, fits, race, tests, asv:
        kind = f"{section.__name__}-"
        # A step that ran to its end has figures, even if they are a failure.
        records = {n: steps[kind + n] for n in NAMES if "host" in steps.get(kind + n, ())}
        parts += section(records) if records else []
    if failed := [f"- `{name}`: {e['failure']}" for name, e in steps.items() if "failure" in e]:
        parts += ["## Failed", "\n".join(failed)]
    return "\n\n".join(parts) + "\n"
