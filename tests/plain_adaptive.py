"""The oracle for the adaptive curve's ladder and shrinkage: whole matrices, and loops."""

import numpy as np


def bandwidth(level):
    return 1 / 3 / 2 ** max(level - 2, 0)


def window(x, precision, level):
    """Each knot's cell centre, and the kernel between every knot and those centres."""
    cells = np.floor(2 * (x + 2**0.5 / 70) / bandwidth(level))
    centres = np.array([np.average(x[cells == c], weights=precision[cells == c]) for c in cells])
    v = (centres - x[:, None]) / bandwidth(level)
    return v, np.maximum(1 - (v / 3) ** 2, 0) ** 3 if level >= 2 else np.ones_like(v)


def hat_matrix(x, precision, level):
    """Penalised weighted least squares at every knot, with knots moved to their cells' centres."""
    rows = []
    for v, kernel in zip(*window(x, precision, level), strict=True):
        design, weights = np.vander(v, 3 if level else 2, increasing=True), kernel * precision
        ridge = 0.01 * weights.sum() / kernel.sum() * (level >= 2) + 1e-10 * weights.sum()
        normal = design.T * weights @ design + ridge * np.diag([0, 1, 1][: design.shape[1]])
        rows.append(np.linalg.solve(normal, design.T * weights)[0])
    return np.array(rows)


def plain_keeps(x, y, variance, tails, levels):
    """For equally precise knots with independent noise of that variance, and no cycle."""
    ones = np.ones(len(x))
    hats = [hat_matrix(x, ones, level) for level in range(levels)]
    kernels = [window(x, ones, level)[1] for level in range(levels)]
    energies, sharp, ratios, gains, freedoms = [], [], [], [], []
    for k, hat in enumerate(hats):
        above = hats[k - 1] if k else 0 * hat
        noise = variance * (np.sum((hat - above) ** 2, axis=1) + 0.02 * np.sum(hat**2, axis=1))
        ratios.append(((hat - above) @ y) ** 2 / noise)
        energies.append(np.maximum(kernels[k] @ ratios[k] / kernels[k].sum(axis=1), 1e-9))
        leverage, coarse = own_weights(x, k), own_weights(x, k - 1) if k else 0
        freedoms.append(np.maximum(np.minimum(leverage, 1) - np.minimum(coarse, 1), 0))
        passed, mass = np.minimum(leverage, 1), kernels[k].sum(axis=1)

        threshold = (1.8 + np.log(max(passed.sum(), 1))) * (1 + 0.3 * tails * passed)
        if k < 2:
            sharp.append(0 * ones)
        else:
            threshold *= 1 - 0.7 / (1 + (3 * threshold / energies[k - 1]) ** 2)
            support = np.maximum(energies[k - 1], energies[k - 2])
            support /= np.clip((max(passed.sum(), 1) - 6) / 4, 0, 1) + 1e-9
            energy = np.minimum(energies[k], (2 - 1.5 * passed) * support)
            sharp.append(np.maximum(1 - (threshold / energy) ** 2, 0))
        halving = 2.0 ** (2 - k if k >= 2 else 1 - k / 2)
        width = (32 / 35 * halving + mass / len(x) * max(halving, 1)) / 2
        gains.append(width**4 * np.mean(y**2) / noise)

    sharp = np.maximum.accumulate(sharp[::-1])[::-1]
    log_s, cost, whole = np.arange(-12.0, 25), 0, np.zeros((levels, len(x)))
    for k in range(1, levels):
        counted = freedoms[k] * (1 - sharp[k] * (k > 2))
        if k > 1:
            mean, count = np.average(ratios[k], weights=counted), counted.sum()
            growing = np.clip(freedoms[k].sum() / freedoms[k - 1].sum() / 0.6 - 1.5, 0, 1)
            whole[: k + 1] = np.maximum(
                whole[: k + 1],
                (growing if k > 3 else 1)
                * max(1 - ((1.8 + 2 / count) / mean) ** 2, 0)
                * (1 - 2 * own_weights(x, k)),
            )
        spread = 1 + np.exp(log_s + counted @ np.log(gains[k]) / (counted.sum() + 1e-12))
        cost += (counted.sum() * np.log(spread) + counted @ ratios[k] / spread) / 2
    root = np.average(np.exp(log_s / 2), weights=np.exp(cost.min() - cost))
    signal = 2 * root**2 * np.array(gains)
    gentle = np.minimum.accumulate([ones, *(signal / (1 + signal))[1:]])
    return np.maximum(np.maximum(sharp, whole), gentle)


def own_weights(x, level):
    """The weight that each fit would give to a knot exactly at its point."""
    weights = []
    for v, kernel in zip(*window(x, np.ones(len(x)), level), strict=True):
        design = np.vander(v, 3 if level else 2, increasing=True)
        ridge = (0.01 * (level >= 2) + 1e-10 * kernel.sum()) * np.diag([0, 1, 1][: design.shape[1]])
        weights.append(np.linalg.inv(design.T * kernel @ design + ridge)[0, 0])
    return np.array(weights)
