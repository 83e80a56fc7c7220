import numpy as np
import pytest
from scipy import stats

from xsmooth.numerics import random
from xsmooth_backends import load_backend

ONES = 0xFFFFFFFF


def draw(backend, kind, rows, count, seed=1, stream=2, first=0, **options):
    with backend.scope():
        start = backend.to_device(random.address(seed, stream, first))
        return backend.to_host(kind(start, rows=rows, count=count, **options))


# The known-answer vectors of Random123, the generator's reference implementation.
@pytest.mark.parametrize(
    ("counter", "key", "expected"),
    [
        ([0] * 4, [0] * 2, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
        ([ONES] * 4, [ONES] * 2, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
        (
            [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
            [0xA4093822, 0x299F31D0],
            [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
        ),
    ],
)
def test_philox_gives_the_known_answers(backend, counter, key, expected):
    with backend.scope():
        words = [backend.to_device(np.array([word], np.int64)) for word in counter + key]
        found = random.philox(tuple(words[:4]), tuple(words[4:]))
        assert [int(backend.to_host(word)[0]) for word in found] == expected


def test_draws_do_not_depend_on_backend_or_chunk(backend):
    place = {"seed": 2**64 - 1, "stream": 2**63 + 5}
    whole = draw(load_backend("numpy"), random.uniform, 10, 8, **place)
    part = draw(backend, random.uniform, 3, 7, first=4, **place)
    np.testing.assert_array_equal(part, whole[4:7, :7])
    whole = draw(load_backend("numpy"), random.normal, 10, 8)
    np.testing.assert_allclose(draw(backend, random.normal, 3, 7, first=4), whole[4:7, :7], 1e-13)


@pytest.mark.parametrize(
    ("kind", "options", "law"),
    [
        (random.uniform, {}, stats.uniform()),
        (random.normal, {}, stats.norm()),
        (random.student, {"degrees": 5}, stats.t(5)),
    ],
)
def test_draws_follow_their_law_and_are_uncorrelated(kind, options, law):
    backend = load_backend("numpy")
    draws = draw(backend, kind, 1000, 200, **options)
    assert stats.kstest(draws.ravel(), law.cdf).pvalue > 0.001
    others = [draw(backend, kind, 1000, 200, **options, **{k: 3}) for k in ("seed", "stream")]
    for other in [np.roll(draws, 1, 0), np.roll(draws, 1, 1), *others]:
        for power in (1, 2):
            correlation = np.corrcoef(draws.ravel() ** power, other.ravel() ** power)[0, 1]
            assert abs(correlation) < 4 / np.sqrt(draws.size)
