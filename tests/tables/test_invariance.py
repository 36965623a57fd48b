"""What must not change a table's answers, by every method.

Each sampled interval misses with probability 1e-6, so all of them together raise a false alarm less than once
in 1,000 seeds.
"""

import numpy as np
import pytest
from attainable import assert_matches
from enumeration import TIE_RULES, enumerated_laws, tail_of

import jaxbounds as jb

METHODS = ["exact", "mc", "importance"]
# Each statistic costs a sampler a kernel to compile. The gap depends on both θ̂ and the deviations.
STATISTICS = {"exact": ["excess", "gap", "sup_abs"], "mc": ["gap"], "importance": ["gap"]}
LOSSES = np.array([[0.1, 0.3, 0.0], [0.7, 0.2, 0.9], [0.4, 0.4, 0.3], [0.0, 0.6, 0.5]])
WEIGHTS = np.array([4, 3, 2, 1])


CHANGES = {
    "shifted by 1e6": (LOSSES + 1e6, WEIGHTS, 1.0),
    "scaled by 1e9": (LOSSES * 1e9, WEIGHTS, 1e9),
    "scaled by 1e-9": (LOSSES * 1e-9, WEIGHTS, 1e-9),
    "float32": (LOSSES.astype(np.float32), WEIGHTS, 1.0),
    "float32 shifted by 1e4": ((LOSSES + 1e4).astype(np.float32), WEIGHTS, 1.0),
    "float32 thirds": ((LOSSES / 3).astype(np.float32), WEIGHTS, 1 / 3),
    "permuted": (LOSSES[[2, 0, 3, 1]], WEIGHTS[[2, 0, 3, 1]], 1.0),
    "split": (LOSSES[[0, 1, 2, 3, 0]], [2.5, 3, 2, 1, 1.5], 1.0),
    "an impossible row": (np.vstack([LOSSES, [1e15, -1e15, np.pi]]), [*WEIGHTS, 0], 1.0),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("change", CHANGES)
def test_changes_that_change_nothing(change, method):
    (losses, weights, scale), laws = CHANGES[change], enumerated_laws(LOSSES, WEIGHTS, n=4, ties="worst")
    for statistic in STATISTICS[method]:
        assert_matches(
            jb.LossTable(losses, weights, ties="worst"), 4, laws[statistic], statistic, method, scale
        )


@pytest.mark.parametrize("seed", range(20))
def test_random_tables_keep_their_exact_law(seed):
    random = np.random.default_rng(seed)
    losses, weights = random.integers(0, 8, (3, 4)) / 10, random.integers(1, 9, 3)
    ties, scale = TIE_RULES[seed % 5], 10.0 ** random.choice([-9, 0, 9])
    order, shift = random.permutation([0, 0, 1, 2]), random.choice([0, -1e6, 1e6])
    # Only under a rule that ignores their order may the hypotheses be shuffled too.
    columns = np.arange(4) if ties in ("lowest", "highest") else random.permutation(4)
    changed = (losses[order][:, columns] + shift) * scale
    table = jb.LossTable(changed, weights[order] / (1 + (order == 0)), ties=ties)
    for statistic, law in enumerated_laws(losses, weights, n=3, ties=ties).items():
        assert_matches(table, 3, law, statistic, "exact", scale)


@pytest.mark.parametrize("weights", [[1, 2], [1, 6]])
def test_whole_losses_far_from_zero(weights):
    table = jb.LossTable(np.array([[0], [1]]) + 1e6, weights)
    assert_matches(table, 3, enumerated_laws([[0], [1]], weights, n=3)["sup_upper"], "sup_upper", "exact")


def with_outliers(size):
    """Three close hypotheses, in turn beside a diverged one, an outcome that all fail on, and an offset."""
    plain = np.sqrt([[2], [3], [5]]) + np.array([[0, 5, 3], [6, 0, 4], [1, 4, 4]]) / 700
    return [np.column_stack([plain, size * plain[:, 0]]), np.vstack([plain, [size] * 3]), plain + size / 10]


@pytest.mark.parametrize("losses", with_outliers(1e5), ids=["column", "row", "offset"])
def test_float32_rounding_of_large_losses_hides_no_gap(losses):
    narrow = losses.astype(np.float32)
    law = enumerated_laws(narrow.astype(float), [1] * len(narrow), n=3)["excess"]
    t = float(min(value for value in law if value > 0)) / 2
    assert 0.01 < tail_of(law, t) == pytest.approx(jb.tail(jb.LossTable(narrow), 3, t).probability)


def test_outliers_that_would_hide_the_gaps_are_refused():
    column, row, _ = with_outliers(1e14)
    for losses, place in [(column, r"\[\d\]\[3\]"), (row, r"\[3\]\[0\]")]:
        with pytest.raises(jb.InputError, match=f"losses{place} is .*lost in rounding"):
            jb.LossTable(losses)
    with pytest.raises(jb.InputError, match=r"hypotheses\[3\] on outcomes\[\d\] is .*lost in rounding"):
        jb.tail(jb.SquaredLoss([0, 1], None, [0.4, 0.5, 0.7, 1e8]), 10, 0.005)
    with pytest.raises(jb.InputError, match=r"means\[3\] is .*lost in rounding"):
        jb.GaussianLosses([0, 0.1, 1e15, 2e15])
    random = np.random.default_rng(0)
    confident = np.exp(-80 * random.random(500))  # most log-losses of a good model are tiny
    twins = np.column_stack([confident, random.permutation(confident), np.nextafter(confident, 1)])
    assert jb.LossTable(twins).facts().gaps.max() == 0
    rare = jb.LossTable([[0, 1], [1, 0.5], [1e11, 0]], [1, 1, 2e-11])  # its risks are far apart
    assert jb.tail(rare, 1, 0.1).probability == pytest.approx(0.5)
