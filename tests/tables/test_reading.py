"""Files as people save them are read right, or refused with the place and the option that settles it."""

import pickle

import numpy as np
import pandas as pd
import pytest

from jaxbounds import InputError, LossTable

RANDOM = np.random.default_rng(0)
ZERO_ONE = RANDOM.integers(0, 2, (12, 3))
REAL = RANDOM.random((12, 3))
NAMES = ["a", "é b", "c"]
both_kinds = pytest.mark.parametrize("losses", [ZERO_ONE, REAL], ids=["0-1", "real"])


@pytest.fixture
def read(tmp_path):
    def reader(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return LossTable.read(tmp_path / name, **options)

    return reader


def frame(losses, **extra):
    return pd.concat([pd.DataFrame(extra), pd.DataFrame(losses, columns=NAMES)], axis=1)


def text(losses, **options):
    return frame(losses).to_csv(index=False, **options)


CLEAN = {
    "commas": text,
    "semicolons": lambda x: text(x, sep=";"),
    "tabs": lambda x: text(x, sep="\t"),
    "byte-order mark": lambda x: "\ufeff" + text(x),
    "crlf": lambda x: text(x, lineterminator="\r\n"),
    "cr": lambda x: text(x, lineterminator="\r"),
    "empty rows": lambda x: "\n" + text(x).replace("\n", "\n\n,,\n  \n"),
    "spaces": lambda x: text(x).replace(",", " , "),
    "quoted": lambda x: text(x, quoting=1),
    "trailing commas": lambda x: text(x).replace("\n", ",\n"),
    "comments": lambda x: "# a run\n" + text(x) + "# the end\n",
    "pandas index": lambda x: frame(x).to_csv(),
    "shuffled index": lambda x: frame(x).set_axis(RANDOM.permutation(99)[:12]).to_csv(),
    "index saved twice": lambda x: frame(x, **{"Unnamed: 0": range(12)}).to_csv(),
    "row names of R": lambda x: frame(x).to_csv(index_label=False),
    "numeric ids": lambda x: frame(x, imageId=range(500, 512)).to_csv(index=False),
    "text ids": lambda x: frame(x, file=[f"img_{k}.png" for k in range(12)]).to_csv(index=False),
    "text labels": lambda x: frame(x, species=["Adélie", "Gentoo, tall"] * 6).to_csv(index=False),
    "0-1 labels": lambda x: frame(x, Label=[0, 1] * 6).to_csv(index=False),
    "dates": lambda x: frame(x, day=pd.date_range("2024-01-01", periods=12)).to_csv(index=False),
}


@both_kinds
@pytest.mark.parametrize("variant", CLEAN)
def test_variants_give_the_same_table(read, variant, losses):
    table = read(CLEAN[variant](losses))
    np.testing.assert_array_equal(table.losses, losses)
    assert list(table.names) == NAMES


@both_kinds
@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("header", [[], ["a", "b", "c"]])
def test_savetxt_keeps_its_first_row(tmp_path, losses, delimiter, header):
    np.savetxt(tmp_path / "t.txt", losses, delimiter=delimiter, header=delimiter.join(header))
    table = LossTable.read(tmp_path / "t.txt")
    np.testing.assert_array_equal(table.losses, losses)
    assert list(table.names) == (header or ["column 0", "column 1", "column 2"])


def numbered(losses, names):
    return pd.DataFrame(losses, columns=names).to_csv(index=False)


AMBIGUOUS = {
    "title": (lambda x: "Losses of my models\n" + text(x), "line 2.*skip_rows", {"skip_rows": 1}),
    "padded title": (lambda x: "Losses,,\n" + text(x), "line 2.*skip_rows", {"skip_rows": 1}),
    "decimal commas": (
        lambda x: text(x * 1.0, sep=";", decimal=","),
        "line 2.*decimal=','",
        {"decimal": ","},
    ),
    "cp1252": (lambda x: text(x).encode("cp1252"), "line 1.*encoding", {"encoding": "cp1252"}),
    "utf-16": (lambda x: text(x).encode("utf-16"), "line 1.*encoding", {"encoding": "utf-16"}),
    "pandas' numbers": (lambda x: numbered(x, None), "line 1.*header=True", {"header": True}),
    "rates as names": (lambda x: numbered(x, [0.01, 0.1, 0.5]), "line 1.*header=True", {"header": True}),
    "seeds as names": (lambda x: numbered(x, [42, 7, 123]), "line 1.*header=True", {"header": True}),
    "repeated names": (lambda x: numbered(x, [10, 10, 20]), "line 1.*header=True", {"header": True}),
    "two rows of names": (
        lambda x: numbered(x, pd.MultiIndex.from_tuples([("svm", 0.1), ("svm", 1), ("knn", 1)])),
        "line 1 repeats the name 'svm'.*skip_rows=1",
        {"skip_rows": 1, "header": True},
    ),
    "counter": (lambda x: frame(x, bird=range(12)).to_csv(index=False), "'bird'.*ignore", {"ignore": "bird"}),
    "years": (lambda x: frame(x, year=[2007, 2008] * 6).to_csv(index=False), "ignore", {"ignore": ["year"]}),
    "classes": (lambda x: frame(x, digit=[0, 1, 2] * 4).to_csv(index=False), "ignore", {"ignore": ["digit"]}),
    "bare index": (
        lambda x: frame(x).to_csv(header=False),
        "header=False|ignore",
        {"ignore": [0], "header": False},
    ),
    "totals": (
        lambda x: frame(x, name=list("abcdefghijkl")).to_csv(index=False) + "Total,1,2,3\n",
        "line 14.*skip_footer",
        {"skip_footer": 1},
    ),
    "rounded means": (
        lambda x: text(x) + ",".join(f"{mean:.3f}" for mean in x.mean(0)),
        "line 14.*skip_footer",
        {"skip_footer": 1},
    ),
    "bare sums": (lambda x: text(np.vstack([x, x.sum(0)])), "line 14.*skip_footer", {"skip_footer": 1}),
}


@both_kinds
@pytest.mark.parametrize("variant", AMBIGUOUS)
def test_ambiguous_files_name_the_option_that_reads_them(read, variant, losses):
    write, message, options = AMBIGUOUS[variant]
    with pytest.raises(InputError, match=message):
        read(write(losses))
    np.testing.assert_array_equal(read(write(losses), **options).losses, losses)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n0,1\n\n1,\n", "line 4, column 'b' is empty"),
        ("a,b\n0,1\n1,oops\n", "line 3, column 'b' holds 'oops'"),
        ("a,b\n0,1\n#N/A,0\n", "line 3, column 'a' holds '#N/A'"),
        ("a,b\n0,inf\n", "line 2, column 'b' holds 'inf'"),
        ("a,b\n0,NA\n1,NA\n", "line 2, column 'b' holds 'NA'"),
        ("a,b\n0,yes\n1,no\n", "line 2, column 'b' holds 'yes'"),
        ("a,b\n0,5%\n1,7%\n", "line 2, column 'b' holds '5%'"),
        ("a,b\n0,1_0\n1,0\n", "line 2, column 'b' holds '1_0'"),
        ("NA,0,0\n1,0,1\n", "line 1, column 0"),
        (",0,0\n1,0,1\n0,1,1\n", "line 1, column 0.* is empty"),
        ('a\n0\n""\n1\n', "line 3, column 'a' is empty"),
        ("a;b\n7.176;950\n12;1.661\n", "line 2 holds '7.176'.*thousands"),
        ('a,b\n"1,234.5",0\n', "line 2, column 'a' .* without thousands"),
        ("a,b\n0,1\n".encode("utf-16-le"), "line"),
        ("a,b\n0,1\n1\n", "line 3 has 1 cells"),
        ("loss\n0,5\n0,25\n0,75\n0,1\n", "decimal="),
        ('name,a\n"x,0\ny,1\nz",1\nw,0\n', "line 2 opens a quotation mark"),
        ("a,Weight\n0,1\n1,-2\n", "line 3, column 'Weight' is -2"),
        ("a,weight,WEIGHT\n0,1,1\n", "both hold weights"),
        ("a,count\n0,3\n1,2\n", "weights='count'"),
        ("model,x1,x2\nsvm,0,1\ntree,1,1\n", "Transpose"),
        ("a,b\n", "empty"),
        ("", "no rows"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(InputError, match=f"t.csv: .*{message}"):
        read(content)


NAMED_OUTRIGHT = ["target", "Class", "y_true", "ytest", "GroundTruth", "true_label", "fold", "split", "seed"]
NAMED_IN_DOUBT = ["y", "Y1", "is_train", "cv_fold", "random_seed", "sex", "sample_id", "subjectID", "y_pred"]


@both_kinds
def test_a_column_named_like_labels_is_never_a_hypothesis(losses):
    for name in NAMED_OUTRIGHT:
        for column in (ZERO_ONE[::-1, 0], REAL[::-1, 0]):
            table = LossTable(frame(losses, **{name: column}))
            assert list(table.names) == NAMES and f"Set aside column '{name}'" in table.describe()
    for name in NAMED_IN_DOUBT:
        with pytest.raises(InputError, match=rf"named like .* ignore=\['{name}'\]"):
            LossTable(frame(losses, **{name: ZERO_ONE[::-1, 0]}))
        assert LossTable(frame(losses, **{name: ZERO_ONE[::-1, 0]}), keep=name).names[0] == name


@pytest.mark.parametrize(
    ("losses", "column"),
    [
        (REAL, [0, 1] * 6),
        (REAL, [7] * 12),
        (REAL * 500, np.arange(12)[::-1] ** 2),
        (ZERO_ONE, [-1, 1] * 6),
        (ZERO_ONE, REAL[:, 0]),
        (ZERO_ONE * 20, RANDOM.permutation(12)),
        (ZERO_ONE * 20, [0, 1, 3, 4, 5, 8, 9, 10, 12, 15, 16, 19]),
    ],
)
def test_a_column_unlike_the_others_is_refused_whatever_its_name(losses, column):
    with pytest.raises(InputError, match=r"'stray' holds .* ignore=\['stray'\]"):
        LossTable(frame(losses, stray=column))


def test_predictions_beside_their_labels_are_not_taken_for_losses():
    labels, mistakes = np.arange(300) < 100, np.random.default_rng(1).random((300, 3)) < 0.15
    assert len(LossTable(frame(mistakes, label=labels)).names) == 3
    predictions = frame(mistakes ^ labels[:, None], label=labels)
    with pytest.raises(InputError, match=r"follow column 'label' .* ignore=\['label'\]"):
        LossTable(predictions)
    assert len(LossTable(predictions, ignore="label").names) == 3


def test_one_message_names_every_doubtful_column():
    with pytest.raises(InputError, match=r"ignore=\['y', 'sex'\]"):
        LossTable(frame(ZERO_ONE, y=[0, 1] * 6, sex=[1, 0] * 6))
    with pytest.raises(InputError, match="'smoker' is not named like losses"):
        LossTable(pd.DataFrame(ZERO_ONE, columns=["svm_error", "smoker", "tree_error"]))


@both_kinds
def test_honest_tables_are_read(losses):
    for names in (
        "seed_0 fold1 class_weighted",
        "label_smoothing hybrid mean",
        "loss_id prediction_error y_loss",
    ):
        assert LossTable(pd.DataFrame(losses, columns=names.split())).names == tuple(names.split())
    assert len(LossTable(frame(losses, perfect=[0] * 12, abstains=[0.5] * 12)).names) == 5


def test_ordinary_last_rows_are_not_taken_for_rounded_means(read):
    random = np.random.default_rng(1)
    for _ in range(200):
        rows, columns, digits = random.integers([9, 1, 0], [60, 6, 3])
        losses = random.random((rows, columns)).round(digits)
        assert (
            read(numbered(losses, list("abcde"[:columns])), keep=range(columns)).losses.shape == losses.shape
        )


@both_kinds
def test_scores_are_not_minimised_unasked(read, losses):
    names = ["svm_accuracy", "knnCorrect", "acc tree"]
    with pytest.raises(InputError, match=r"'svm_accuracy' is named like scores.*higher_is_better=True"):
        read(numbered(losses, names))
    np.testing.assert_array_equal(read(numbered(losses, names), higher_is_better=True).losses, -losses)
    np.testing.assert_array_equal(read(numbered(losses, names), keep=names).losses, losses)


def test_what_no_reader_can_tell_is_in_plain_sight(read):
    names = [*(f"model_{k}" for k in range(50)), "smoker", *(f"model_{k}" for k in range(50, 99))]
    table = read(numbered(RANDOM.integers(0, 2, (12, 100)), names))
    assert "Columns read as losses: model_0 … model_98 (99), smoker\n" in f"{table.describe()}\n"


@pytest.mark.parametrize("word", ["train", "no", "image"])
def test_a_first_label_is_not_taken_for_a_name(read, word):
    with pytest.raises(InputError, match="header=False"):
        read(frame(REAL, kind=[word, "other"] * 6).to_csv(index=False, header=False))


def test_points_that_are_plainly_decimal(read):
    assert read("a;b\n7.176;1.661\n", decimal=".").losses.tolist() == [[7.176, 1.661]]
    assert read("a;b\n7.176;0.661\n").losses.tolist() == [[7.176, 0.661]]


def test_truth_values_and_weights(read):
    table = read("a;WEIGHT;b\nTrue;3;FALSE\n false ;1;−1\n")
    assert table.losses.tolist() == [[1, 0], [0, -1]]
    assert table.weights.tolist() == [0.75, 0.25]


def test_pandas_defaults_and_keep(read):
    np.testing.assert_array_equal(read(pd.DataFrame(ZERO_ONE).to_csv()).losses, ZERO_ONE)
    assert read(frame(ZERO_ONE, steps=range(12)).to_csv(index=False), keep="steps").names[0] == "steps"


def test_binary_formats(tmp_path):
    np.save(tmp_path / "t.npy", REAL)
    np.testing.assert_array_equal(LossTable.read(tmp_path / "t.npy").losses, REAL)
    frame(REAL, Weight=[1, 3] * 6).set_axis(pd.Index(REAL[:, 0], name="time")).to_parquet(
        tmp_path / "t.parquet"
    )
    table = LossTable.read(tmp_path / "t.parquet")
    np.testing.assert_array_equal(table.losses, REAL)
    assert table.weights[1] == 3 / 24
    assert "Set aside column 'time'" in table.describe()


class Tripwire:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_nothing_is_unpickled(read, tmp_path):
    wire = Tripwire(tmp_path / "sprung")
    np.save(tmp_path / "objects.npy", np.array([wire]), allow_pickle=True)
    for content in (pickle.dumps(wire), (tmp_path / "objects.npy").read_bytes()):
        for name in ("t.npy", "t.pkl", "t.csv", "t.parquet"):
            with pytest.raises(InputError):
                read(content, name)
    assert not wire.path.exists()


def test_missing_and_oversized_files(read, tmp_path):
    for name in ("none.csv", "none.npy", "none.parquet", ""):
        with pytest.raises(InputError, match="cannot be read"):
            LossTable.read(tmp_path / name)
    np.lib.format.open_memmap(tmp_path / "big.npy", "w+", np.int8, (100_000, 1000))
    with pytest.raises(InputError, match="limits are"):
        LossTable.read(tmp_path / "big.npy")
    with pytest.raises(InputError, match="limits are"):
        read("0," * 100_001 + "0\n")
