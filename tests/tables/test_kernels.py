"""Every layout of a table's kernels, on the very datasets that it draws, against float64 sums of their rows.

Equal totals prove the law, given that the counts are multinomial; the last tests check the law as a whole.
They check under 2,000 intervals at confidence 1 − 1e-9, and so raise a false alarm twice in a million.
"""

import dataclasses
import functools

import equinox as eqx
import jax
import numpy as np
import pytest
from enumeration import TIE_RULES, enumerated_laws, tail_of

import jaxbounds as jb
from jaxbounds.core.streams import Stream
from jaxbounds.problems.finite_class.matrix_kernels import RowSumKernel
from jaxbounds.problems.finite_class.matrix_sums import MatrixSums
from jaxbounds.statistics.choice import Choice
from jaxbounds.statistics.linear import as_statistic
from jaxbounds.statistics.readouts import linear_readout
from jaxbounds.statistics.ties import preference

random = np.random.default_rng(2)


def model_of(losses, weights=None):
    return jb.LossTable(losses, weights).model


def real_losses(outcomes, hypotheses):
    """Twins vary most, and so often lead. Fractions tell one pair apart; padding repeats one of the other."""
    losses = random.exponential(size=(outcomes, hypotheses))
    losses[:, :2] = 3 * (losses[:, :2] - losses[:, :2].mean(0)) + 0.97
    losses[:, -1] = losses[:, 0]
    losses[:, 2] = losses[:, 1] + 1e-3 * (random.random(outcomes) - 0.5)
    return losses


@jax.jit
def drawn(kernel, readout, stream):
    """The totals, and the points or centred counts that they were made from."""
    sums = kernel.deciding(stream, readout and readout.duel)
    if isinstance(kernel, RowSumKernel):
        return sums, kernel.counts.draw_points(stream, kernel.lanes, None)
    return sums, kernel._centred_counts(stream)[0]


def sums_and_truth(model, n, source, seed, readout=None):
    """One block, and each hypothesis's total in units on its accepted datasets."""
    sums, data = jax.tree.map(np.asarray, drawn(source.kernel, readout, Stream.of(seed)))
    if isinstance(source.kernel, RowSumKernel):
        return sums, model.table[data[:n]].sum(0).T / source.unit
    counts = (data + source.kernel.centre[:, None])[: len(model.table), sums.accepted]
    assert (counts.sum(0) == n).all() and len(np.unique(counts, axis=1).T) == len(counts.T)
    return sums, model.table.T @ counts / source.unit


def totals_and_truth(model, n, source, seed):
    """With the padding."""
    sums, truth = sums_and_truth(model, n, source, seed)
    names = np.minimum(np.arange(source.rows), len(truth) - 1)
    return (source.origin[names, None] + sums.whole)[:, sums.accepted], truth[names]


def layout_of(kernel):
    if isinstance(kernel, RowSumKernel):
        return f"rows of {kernel.table.dtype} in {kernel.total_type}"
    return f"{kernel.fields} fields, {len(kernel.limbs)} pieces"


def nearly_ones(outcomes, hypotheses):
    """Totals come close to the most that a field or a type holds."""
    return random.random((outcomes, hypotheses)) < np.linspace(0.7, 0.999, hypotheses)


WHOLE = {
    "rows of uint8 in uint8": (nearly_ones(3000, 37), 255),
    "rows of uint8 in uint16": (nearly_ones(3000, 37), 256),
    "rows of uint16 in uint32": (300 * nearly_ones(3000, 37) + nearly_ones(3000, 37), 250),
    "3 fields, 1 pieces": (nearly_ones(60, 70), 255),
    "2 fields, 16 pieces": (nearly_ones(5000, 70), 52_000),
}


@pytest.mark.parametrize("layout", WHOLE)
def test_whole_totals_are_exact(layout):
    losses, n = WHOLE[layout]
    model = model_of(losses)
    source = model.sums_sampler(n, None, 45.0)
    assert layout_of(source.kernel) == layout
    np.testing.assert_array_equal(*totals_and_truth(model, n, source, 0))
    np.testing.assert_allclose(source.origin + source.mean, n * model.weights @ model.table, rtol=1e-12)


def test_a_fine_lattice_stays_whole_where_the_true_law_leaves_room():
    model, n = model_of(random.integers(0, 3000, (1500, 20)) * (random.random((1500, 20)) < 0.2)), 50_000
    assert model.sums_sampler(n, None, 45.0).part_size is not None
    source = model.focused_sampler(n, 45.0, as_statistic("sup_abs"))
    assert source.part_size is None
    np.testing.assert_array_equal(*totals_and_truth(model, n, source, 0))


def test_pieces_allow_for_a_heavy_outcome_and_for_a_tilt():
    model = model_of(nearly_ones(2000, 70))
    heavy = np.append(np.full(len(model.table) - 1, 0.7 / (len(model.table) - 1)), 0.3)
    for law, component in [(heavy, heavy), (model.weights, heavy), (heavy, model.weights)]:
        sums = MatrixSums(model.table, model.step, law, component[None], np.ones(1), 26_000, 45.0)
        assert sums.sampler().kernel.fields == 1


REAL = {
    "rows": (model_of(real_losses(3000, 150)), 70),
    "product": (model_of(real_losses(300, 450)), 2000),
    "centred product": (model_of(real_losses(4500, 450)), 50_000),
}


def misread(case, name, ties="lowest", spoil=lambda part: part):
    """On how many datasets of a few blocks the wrong hypothesis decides, or its total is wrong."""
    (model, n), statistic, wrong = REAL[case], as_statistic(name), 0
    source = model.focused_sampler(n, 45.0, statistic)
    assert source.kernel.focus is not None
    assert isinstance(source.kernel, RowSumKernel) == (case == "rows")
    ranks = preference(ties, model.gaps)
    choice, offsets = Choice.of(source, ranks, random=False), statistic.offset(model.gaps, 0)
    kernel, readout = spoil((source.kernel, linear_readout(statistic, source, choice, n, offsets)[0]))
    source, means = dataclasses.replace(source, kernel=kernel), (source.origin + source.mean)[:, None]
    tolerance = 2.0**-21 * (1 + source.part_size) + source.part_noise
    for seed in range(4):
        sums, truth = sums_and_truth(model, n, source, seed, readout)
        names, whole, part = (each[0, sums.accepted] for each in (sums.names, sums.whole, sums.part))
        sides = [statistic.offset(means, 0) + slope * (truth - means) for slope in statistic.slopes]
        scores = -truth if statistic.at_erm else np.max(sides, axis=0)
        leaders, own = scores >= scores.max(0) - 1e-6, (names, np.arange(len(names)))
        right = leaders[own]
        if statistic.at_erm:
            right &= names == np.where(leaders, ranks[:, None], np.inf).argmin(0)
        if not statistic.only_choice:
            right &= abs(source.origin[names] + whole + part - truth[own]) <= tolerance
        wrong += np.sum(~right)
    return wrong


@pytest.mark.parametrize("case", REAL)
def test_the_hypothesis_that_decides_is_found_with_its_exact_total(case):
    names = ["gap", "reverse_gap", "sup_lower", "sup_upper", "shifted_sup(0.5)"]
    for name in names + ["excess", "sup_abs"] * (case == "rows"):
        assert misread(case, name) == 0, name
    assert misread(case, "gap", "highest") == 0


def test_the_check_catches_a_margin_that_is_too_narrow_and_a_flipped_tie_rule():
    def narrowed(parts):
        return eqx.tree_at(lambda each: each[0].focus.margin, parts, np.int32(0))

    def flipped(parts):
        return eqx.tree_at(lambda each: each[1].choice.ranks, parts, replace_fn=np.flip)

    assert misread("centred product", "sup_lower", spoil=narrowed) > 0
    assert misread("rows", "gap", spoil=flipped) > 0


def test_a_class_that_ties_often_is_not_refined_one_by_one():
    model = model_of(np.repeat(random.random((3000, 2)), 75, axis=1))
    assert model.focused_sampler(70, 45.0, as_statistic("gap")).kernel.focus is None


A, B, C = 0.31830988618, 0.70710678119, 0.13533528324
SMALL = {
    # The first two columns tie whenever the first two outcomes are drawn equally often.
    "real": ([[A, B, C, A, 0.5], [B, A, 0.9, B, C], [C, C, A, C, 0.5], [0.5, 0.5, B, 0.5, B]], [3, 2, 4, 1]),
    "whole": ([[0, 1, 1, 0, 2], [1, 0, 2, 1, 0], [1, 1, 0, 2, 1], [2, 0, 1, 1, 2]], [3, 2, 1, 3]),
}


@functools.cache
def laws_of(table, ties):
    return enumerated_laws(*SMALL[table], n=4, ties=ties)


@pytest.mark.parametrize(
    ("table", "wanted"),
    [
        ("real", lambda layout: layout.focused and layout.by_rows),
        ("real", lambda layout: layout.focused and not layout.by_rows),
        ("whole", lambda layout: layout.fields > 1),
    ],
    ids=["focused rows", "focused product", "fields"],
)
def test_forced_layouts_against_enumeration(table, wanted, monkeypatch):
    built = []

    def forced(self):
        layouts = [*self._products(), *self._row_sums()]
        built.append(wanted(layout := max(layouts, key=wanted)))
        return self._planned(layout)

    monkeypatch.setattr(MatrixSums, "cheapest", forced)
    monkeypatch.setattr(MatrixSums, "_may_focus", True)
    monkeypatch.setattr("jaxbounds.problems.finite_class.matrix_layouts._LEAST_PIECE", 1)
    for ties in TIE_RULES:
        for statistic, law in laws_of(table, ties).items():
            if ties == "random" and statistic != "excess":  # each would cost another compilation
                continue
            values = sorted(law)
            t = [values[index] for index in np.linspace(0, len(values) - 1, 6).astype(int)]
            datasets = 2_000_000 if ties == "random" else 30_000
            options = {"statistic": statistic, "method": "mc", "datasets": datasets, "confidence": 1 - 1e-9}
            for strict in (True, False):
                problem = jb.LossTable(*SMALL[table], ties=ties)
                found = jb.tail(problem, 4, np.array(t, float), strict=strict, **options)
                truth = np.array([tail_of(law, each, strict) for each in t], float)
                assert (found.lower <= truth + 1e-12).all(), (ties, statistic)
                assert (truth <= found.upper + 1e-12).all(), (ties, statistic)
                if ties == "random":  # a bias of 1% would show
                    assert ((1.01 * truth > found.upper) & (truth < 1)).any()
    assert built and all(built)
