import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jaxbounds as jb

LOSSES = [[0, 1], [1, 0], [0, 0]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"losses": [[0, 1], [np.nan, 0]]}, r"losses\[1\]\[0\] holds 'nan'"),
        ({"losses": [[0, np.inf]]}, r"losses\[0\]\[1\] holds 'inf'"),
        ({"losses": [[0, 1], [1, "x"]]}, r"losses\[1\]\[1\] holds 'x'"),
        ({"losses": [[0, None]]}, r"losses\[0\]\[1\] holds 'None'"),
        ({"losses": [[0, 1j]]}, r"losses\[0\]"),
        ({"losses": [[0, 1e200]]}, r"losses\[0\]\[1\] is 1e\+200"),
        ({"losses": np.ma.masked_equal(LOSSES, 1)}, r"losses\[0\]\[1\]"),
        ({"losses": [[0, 1], [1]]}, "row 1 has 1"),
        ({"losses": []}, "losses is empty"),
        ({"losses": np.zeros((2, 2, 2))}, "outcomes × hypotheses"),
        ({"losses": "losses.csv"}, "LossTable.read"),
        ({"losses": np.broadcast_to(0.0, (10**6, 10**4))}, "limits are"),
        ({"losses": pd.DataFrame({"a": [0, 1], "b": pd.array([1, None])})}, "row 1, column 'b'"),
        ({"losses": pd.DataFrame({"a": [0], "weight": [1]}), "weights": [1]}, "given twice"),
        ({"weights": [1, -1, 1]}, r"weights\[1\] is -1"),
        ({"weights": [1, np.nan, 1]}, r"weights\[1\]"),
        ({"weights": [0, 0, 0]}, "all zero"),
        ({"weights": [1, 1]}, "each of 3 outcomes"),
        ({"loss_range": (0, 0.5)}, r"losses\[0\]\[1\] is 1.0, outside loss_range"),
        ({"loss_range": (1, 0)}, "low then high"),
        ({"higher_is_better": "no"}, "higher_is_better"),
        ({"ties": "wrost"}, "'worst'"),
        ({"ignore": ["z"]}, "ignore names 'z'"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(jb.InputError, match=message):
        jb.LossTable(**{"losses": LOSSES, **arguments})


def test_the_table_is_an_immutable_copy():
    losses, weights = np.array(LOSSES, float), np.ones(3)
    table = jb.LossTable(losses, weights)
    losses[:], weights[0] = 9, 9
    assert table.facts().best_risk == pytest.approx(1 / 3)
    for leaf in (table.losses, table.weights):
        with pytest.raises(ValueError, match="read-only"):
            leaf[0] = 1


def test_scores_and_a_declared_range():
    scores = pd.DataFrame({"id": [7, 9], "small": [0.5, 0.6], "large": [0.9, 0.7], "Weight": [3, 1]})
    table = jb.LossTable(scores, loss_range=(0, 1), higher_is_better=True)
    assert table.facts().loss_range == (-1, 0)
    assert repr(table) == "<LossTable of 2 × 2 losses: small, large>"
    assert table.describe().splitlines()[1:] == [
        "Population: these 2 rows, weighted by column 'Weight'",
        "Losses (minus the scores): from -0.9 to -0.5, declared -1 to 0",
        "Best hypothesis: large, with risk -0.85",
        "Columns read as losses: small, large",
        "Set aside column 'id': ids",
    ]


def test_names_stay_text():
    described = jb.LossTable(pd.DataFrame({"\x1b[2J\n[red]=1\u202e": [0], "\x07": ["cat"]})).describe()
    assert r"\x1b[2J\n[red]=1\u202e" in described
    assert all(line.isprintable() for line in described.split("\n"))


def test_the_penguins():
    table = jb.LossTable.example()
    risks = pd.read_csv(jb.LossTable.example_path()).mean()
    assert f"{risks.idxmin()}, with risk {risks.min():.6g}" in table.describe()
    found = jb.tail(table, 200, 0.05, method="mc", datasets=200_000, confidence=0.9999)
    assert found.lower < 0.03541 < found.upper


def test_traced_losses_and_weights():
    def excess(losses, weights):
        return jb.simulate(0, jb.LossTable(losses, weights), 1, 20_000).mean()

    # ERM picks the worse hypothesis, at a cost of 0.25, when it draws the second row. False alarms: 6e-7.
    compiled, weights = jax.jit(excess), jnp.array([2, 1, 1])
    mean = compiled(jnp.array(LOSSES), weights)
    assert abs(mean - 0.25 * 0.25) < 5 * 0.25 * np.sqrt(0.25 * 0.75 / 20_000)
    assert np.isnan(compiled(jnp.array(LOSSES) + 10**6, weights))  # float32 cannot tell these risks apart
