import io
import math

import matplotlib
import numpy as np
import pytest
from scipy import stats

import jaxbounds as jb
from jaxbounds.plots.tails import plot_bounds

COIN = jb.LossTable([[1.0], [0.0]], weights=[0.3, 0.7])


def truth_of(ax):
    return max(ax.lines, key=lambda line: line.get_linewidth()).get_data()


def test_one_delta_gives_the_whole_true_curve():
    (ax,) = jb.verify(COIN, 100, delta=0.05, statistic="sup_upper", bounds="hoeffding").plot().axes
    t, log10 = truth_of(ax)
    assert len(t) > 100 and t[0] < 0.001 and t[-1] > np.sqrt(np.log(20) / 200)
    np.testing.assert_allclose(log10, stats.binom.logsf(np.floor(30 + 100 * t), 100, 0.3) / np.log(10))
    t, log10 = ax.lines[0].get_data()
    np.testing.assert_allclose(log10, -200 * t**2 / np.log(10), atol=1e-9)


def test_plots_against_n():
    report = jb.verify(COIN, 300, t=0.1, delta=0.05, statistic="sup_upper", bounds="hoeffding")
    tails, radii = report.plot(x="n").axes
    n, radius = truth_of(radii)
    assert len(n) > 8 and (tails.get_xscale(), radii.get_yscale()) == ("log", "log")
    np.testing.assert_allclose(radius, stats.binom.isf(0.05, n, 0.3) / n - 0.3)
    n, log10 = truth_of(tails)
    np.testing.assert_allclose(10**log10, stats.binom.sf((4 * n - 1) // 10, n, 0.3))
    with pytest.raises(jb.InputError, match="unknown x"):
        report.plot(x="delta")


def test_names_stay_text_and_tails_go_below_underflow():
    names = ["$x_$", "_hidden", r"\$a$"]
    truth = {"log10_probability": -900.0, "log10_lower": -901.0, "log10_upper": -899.0}
    rows = [
        {"bound": name, "statistic": "$y^$", "n": 5, "t": 0.1, "log10_bound": -800.0, **truth}
        for name in names
    ]
    figure, image = plot_bounds(rows, title="$x_$ title"), io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(image, format="svg")
    assert all(f">{text}<" in image.getvalue() for text in (*names, "$x_$ title", "P($y^$ &gt; t)"))
    assert figure.axes[0].get_ylim()[0] < -900


def test_a_formula_is_drawn_where_it_is_defined():
    bound = jb.bound(lambda facts, n, t: np.sqrt(0.1 - t), statistic="sup_upper")
    t, log10 = (
        jb.verify(COIN, 100, t=0.095, statistic="sup_upper", bounds=bound).plot().axes[0].lines[0].get_data()
    )
    assert 0.099 < t.max() <= 0.1
    np.testing.assert_allclose(log10[t < 0.099], np.log10(0.1 - t[t < 0.099]) / 2)


def test_a_formula_may_be_undefined_at_an_n_that_was_not_asked_for():
    bound = jb.bound(lambda facts, n, delta: math.sqrt(2 / (n - 50)), statistic="sup_upper", form="radius")
    figure = jb.verify(COIN, 300, t=0.2, delta=0.05, statistic="sup_upper", bounds=bound).plot(x="n")
    n, radius = figure.axes[1].lines[0].get_data()
    assert len(n) > 4 and n.min() > 50
    np.testing.assert_allclose(radius, np.sqrt(2 / (n - 50)))


def test_the_label_of_the_deepest_mark_stays_inside_the_panel():
    point = {"bound": "b", "statistic": "excess", "n": 5, "log10_bound": -1.0}
    rows = [
        point | {"t": t} | dict.fromkeys(("log10_probability", "log10_lower", "log10_upper"), -12 * t)
        for t in (0.0, 1.0)
    ]
    figure = plot_bounds(rows, marks=rows)
    figure.draw_without_rendering()
    (label,) = figure.axes[0].texts
    assert label.get_window_extent().y0 > figure.axes[0].get_window_extent().y0


def test_nothing_to_plot():
    with pytest.raises(jb.InputError, match="nothing to plot"):
        jb.verify(COIN, 10, t=0.1, bounds="martingale").plot()
