"""The results of gpu_host.py as a page of the docs."""

from collections import defaultdict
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
    rivals = [records.get(name) for name in ("cupy", "plain", "jax")]
    if not all(rivals) or len({(each["card"], each["source"]) for each in rivals}) > 1:
        yield "It is undecided until fused CuPy, plain CuPy and JAX have one card and source."
        return
    fused, *others = (each["seconds"] for each in rivals)
    plain, jax = (geometric_mean(each[job] / fused[job] for job in fused) for each in others)
    yield (
        f"By the geometric mean, fused CuPy is {plain:.2f} times as fast as plain CuPy, and "
        f"{jax:.2f} times as fast as JAX.\n"
        f"It {'wins' if min(plain, jax) > 1 else 'does not win'} this race."
    )


def tests(records):
    rows = [[NAMES[name], e["passed"], e["skipped"], e["failed"]] for name, e in records.items()]
    yield "## Tests"
    yield table(["Those that name", "Passed", "Skipped", "Failed"], rows)


def asv(records):
    yield "## asv"
    yield "A short set, warm, with the data on the device."
    rows = [[f"`{job}`", duration(s)] for e in records.values() for job, s in e["seconds"].items()]
    yield table(["Benchmark", "Time"], rows)


def conditions(measured):
    """A sentence for each host, day and source."""
    steps = defaultdict(list)
    for name, e in measured.items():
        card = e["card"] or "no GPU, as a rehearsal at small sizes"
        steps[f"{card}, with {e['host']}, on {e['date']}, for the source `{e['source']}`"] += [name]
    for words, names in steps.items():
        yield f"Measured on {words}{': ' + ', '.join(names) if len(steps) > 1 else ''}."


def page_of(results):
    # A step that ran to its end has figures, even if they are a failure.
    measured = {name: record for name, record in results.items() if "host" in record}
    parts = ["# GPU figures", "`asv_bench/gpu_host.py` wrote this page.", *conditions(measured)]
    for section in values, study, fits, race, tests, asv:
        kind = f"{section.__name__}-"
        records = {name: measured[kind + name] for name in NAMES if kind + name in measured}
        parts += section(records) if records else []
    unfinished = [
        f"- `{name}`: {e.get('failure') or 'It was stopped after ' + duration(e['stopped']) + '.'}"
        for name, e in results.items()
        if "failure" in e or "stopped" in e
    ]
    parts += ["## Failed or unfinished", "\n".join(unfinished)] if unfinished else []
    return "\n\n".join(parts) + "\n"
