import io
import json
import pickle
import subprocess
import sys
from datetime import date, timedelta
from decimal import Decimal

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from lars_bregman.inputs import Labels, Rows, Schema, read_held_out, read_offset, read_training


class Interval:
    """The part of a loss that the input layer uses."""

    def __init__(self, is_binary, low, high):
        self.is_binary, self.low, self.high = is_binary, low, high

    def check_response(self, y, rows=None):
        outside = np.flatnonzero((y < self.low) | (y > self.high))
        if len(outside):
            raise ValueError(f"out of range in row {outside[0] if rows is None else rows[outside[0]]}")


REAL, COUNT, BINARY = Interval(False, -np.inf, np.inf), Interval(False, 0, np.inf), Interval(True, 0, 1)
NUMBERS = np.array([[1, 0, 2], [0, 3, 1], [4, 0, 0], [2, 2, 5], [0, 1, 1], [3, 0, 7]], dtype=float)
Y = np.array([0.0, 1, 1, 0, 1, 0])
POLICIES = {"age": [30.0, 41, 52, 23, 64, 35], "area": list("BABCBA"), "urban": [True, False, True, True, False, False]}
EXPANDED = np.array([[30, 0, 0, 1], [41, 1, 0, 0], [52, 0, 0, 1], [23, 0, 1, 1], [64, 0, 0, 0], [35, 1, 0, 0]])

frames = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])


def dense(X):
    return X.toarray() if sparse.issparse(X) else np.asarray(X)


def read(X, y=None, loss=REAL, **options):
    return read_training(X, np.zeros(np.shape(X)[0]) if y is None else y, loss, **options)


def on_disk(values, tmp_path):
    np.save(tmp_path / "X.npy", values)
    return np.load(tmp_path / "X.npy", mmap_mode="r")


@pytest.fixture
def schema():
    return read(pd.DataFrame(POLICIES)).schema


class TestArrays:
    @pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int8, np.uint16, bool])
    @pytest.mark.parametrize("order", "CF")
    def test_arrays_are_not_copied(self, dtype, order):
        X = NUMBERS.astype(dtype, order=order)[::2]
        data = read(X)
        assert data.X is X
        assert "feature_names" not in vars(data.schema)
        assert data.schema.feature_names == ("x0", "x1", "x2")

    @pytest.mark.parametrize(
        "convert", [np.ndarray.tolist, np.ma.masked_invalid, lambda X: X.astype(object), lambda X: X.view(np.matrix)]
    )
    def test_other_dense_forms(self, convert):
        data = read(convert(NUMBERS))
        assert type(data.X) is np.ndarray
        assert_array_equal(data.X, NUMBERS)

    @pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
    @pytest.mark.parametrize("family", [sparse.coo_array, sparse.coo_matrix])
    def test_sparse_formats(self, layout, family):
        X = read(family(NUMBERS.astype(np.int32)).asformat(layout)).X
        assert isinstance(X, sparse.csc_array)
        assert X.dtype == np.float64
        assert_array_equal(X.toarray(), NUMBERS)

    @pytest.mark.parametrize("dtype", [np.float64, np.int16, bool])
    @pytest.mark.parametrize("layout", ["csc", "coo"])
    def test_duplicates_are_summed_in_a_copy(self, dtype, layout):
        X = sparse.csc_array((np.array([100, 1, 100], dtype), [1, 0, 1], [0, 3]), shape=(2, 1)).asformat(layout)
        assert_array_equal(read(X).X.data, X.toarray()[:, 0])
        assert_array_equal(X.data, np.array([100, 1, 100], dtype))

    @pytest.mark.parametrize("storage", ["memmap", "dask"])
    def test_large_data_is_never_subset(self, storage, tmp_path):
        values = NUMBERS.copy()
        values[[0, 4], [0, 1]] = np.nan
        X = on_disk(values, tmp_path) if storage == "memmap" else da.from_array(values, chunks=2)
        data = read(X, sample_weight=[0, 1, 1, 0, 1, 1])
        fold = data.take([2, 3])
        assert data.X is X
        assert fold.X is X
        assert_array_equal(data.x_rows, [1, 2, 4, 5])
        assert_array_equal(fold.x_rows, [4, 5])
        with pytest.raises(ValueError, match=r"'x1' of X has a missing value.* row 4"):
            fold.raise_non_finite()

    @pytest.mark.parametrize(
        ("X", "message"),
        [
            (np.ones(6), "must be 2-D"),
            (pd.Series(Y), "must be 2-D"),
            (pl.Series(Y), "must be 2-D"),
            (np.ones((6, 2, 2)), "must be 2-D"),
            (np.ones((6, 0)), "no columns"),
            (np.ones((0, 2)), "no rows"),
            (NUMBERS + 1j, "complex"),
            ([[1, 2], [3]], "different lengths"),
            (POLICIES, "data frame"),
            ("data.csv", "not str"),
            (pl.LazyFrame(POLICIES), "lazy"),
            (pd.DataFrame({"a": [[1]] * 6}), "'a' of X holds values of type list"),
            (pl.DataFrame({"a": [[1]] * 6}), "'a' of X holds values of type list"),
            (pd.DataFrame({"a": Y + 1j}), "'a' of X holds values of type complex"),
        ],
    )
    def test_unusable_x(self, X, message):
        with pytest.raises(ValueError, match=message):
            read_training(X, Y, REAL)

    def test_arrays_need_no_frame_library(self):
        code = (
            "import sys, types; from lars_bregman.inputs import read_training;"
            "loss = types.SimpleNamespace(is_binary=True, check_response=lambda y, rows: None);"
            "read_training([[1, 'a'], [2, 'b']], ['u', 'v'], loss, sample_weight=[1, 2]).schema.encode([[1, 'a']]);"
            "assert not {'pandas', 'polars', 'narwhals', 'dask'} & set(sys.modules)"
        )
        assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


class TestMissingValues:
    @pytest.mark.parametrize(
        "X",
        [
            np.array([[np.nan, 1], [1, 1], [1, np.nan], [np.nan, 1]]),
            sparse.csc_array(np.array([[np.nan, 1], [1, 1], [1, np.nan], [np.nan, 1]])),
            np.ma.masked_equal([[9, 1], [1, 1], [1, 9], [9, 1]], 9),
            [[None, 1], [1, 1], [1, pd.NA], [None, 1]],
            pd.DataFrame({"x0": [None, 1, 1, None], "x1": [1, 1, None, 1]}, dtype="Int64"),
            pd.DataFrame({"x0": [None, 1, 1, None], "x1": [1, 1, None, 1]}, dtype="boolean"),
            pd.DataFrame({"x0": [None, 1, 1, None], "x1": [1, 1, pd.NA, 1]}, dtype=object),
            pl.DataFrame({"x0": [None, 1, 1, None], "x1": [True, True, None, False]}),
            pd.DataFrame({"x0": [1, 2, 3, 4], "x1": [None, "a", None, "b"]}),
            pl.DataFrame({"x0": [1, 2, 3, 4], "x1": [None, "a", None, "b"]}),
            pl.DataFrame({"x0": [1, 2, 3, 4], "x1": ["", "a", " ", "b"]}),
        ],
    )
    def test_first_bad_entry_is_named_by_its_original_row(self, X):
        with pytest.raises(ValueError, match=r"column 'x1' of X has a missing value.* row 2,"):
            read(X, sample_weight=[0, 1, 1, 1]).raise_non_finite()

    def test_search_goes_past_the_first_block(self):
        X = np.zeros((5000, 1000), dtype=np.float32)
        X[4999, 7] = -np.inf
        with pytest.raises(ValueError, match=r"'x7' of X has an infinite value \(-inf\) in row 4999"):
            read(X).raise_non_finite()

    @pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
    def test_overflow_is_told_from_missing_values(self, convert):
        with pytest.raises(ValueError, match=r"'x1' of X has values as large as 3e\+200"):
            read(convert(NUMBERS * [1, -1e200, 1])).raise_non_finite()


class TestVectors:
    @pytest.mark.parametrize(
        "y",
        [
            Y,
            list(Y),
            Y[:, None],
            Y > 0,
            pd.Series(Y),
            pd.DataFrame({"y": Y}),
            pl.Series(Y),
            pl.DataFrame({"y": Y > 0}),
            pd.Series(Y, dtype="Int8"),
            da.from_array(Y),
            [Decimal(each) for each in Y],
            sparse.csr_array(Y[:, None]),
        ],
    )
    def test_forms_of_y(self, y):
        data = read(NUMBERS, y)
        assert data.labels is None
        assert data.y.dtype == np.float64
        assert not np.shares_memory(data.y, Y)
        assert_array_equal(data.y, Y)

    def test_rows_of_weight_zero_may_hold_anything(self):
        weights = np.array([2.0, 0, 1, 0, 1, 4])
        data = read(NUMBERS, [1, np.nan, 2, -1, 3, 4], COUNT, sample_weight=weights, offset=[1, -np.inf, 2, None, 3, 4])
        assert_array_equal(data.rows, [0, 2, 4, 5])
        assert_array_equal(data.X, NUMBERS[[0, 2, 4, 5]])
        assert_array_equal(data.y, [1, 2, 3, 4])
        assert_array_equal(data.offset, [1, 2, 3, 4])
        assert_allclose(data.weights, [0.25, 0.125, 0.125, 0.5])
        assert_array_equal(weights, [2, 0, 1, 0, 1, 4])
        assert (data.x_rows, data.n_input_rows) == (None, 6)

    def test_scalars_and_huge_weights(self):
        data = read(NUMBERS, sample_weight=1e308, offset=2)
        assert_allclose(data.weights, np.full(6, 1 / 6))
        assert_array_equal(data.offset, np.full(6, 2.0))

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"y": Y[:5]}, "y has 5 values but X has 6 rows"),
            ({"y": "claims"}, "y must hold one value for each row"),
            ({"y": NUMBERS}, r"y must hold one value.*\(6, 3\)"),
            ({"y": [1, 2, None, 4, 5, 6]}, "y has a missing value.* row 2"),
            ({"y": list("ababab")}, "y holds text.*binary loss"),
            ({"y": ["1", "2", "2,5", "4", "5", "6"]}, "y holds text.*'2,5' in row 2"),
            ({"y": pd.Categorical([1, 2, 3, 1, 2, 3])}, "y has a categorical dtype"),
            ({"y": [1, 1, 1, -1, 1, 1], "sample_weight": [0, 0, 1, 1, 1, 1]}, "out of range in row 3"),
            ({"sample_weight": [1, 1, -1, 1, 1, 1]}, "sample_weight is negative.* row 2"),
            ({"sample_weight": [1, np.inf, 1, 1, 1, 1]}, "sample_weight has an infinite value.* row 1"),
            ({"sample_weight": np.zeros(6)}, "zero in every row"),
            ({"sample_weight": [1, 1]}, "sample_weight has 2 values"),
            ({"offset": [0, 0, 0, -np.inf, 0, 0]}, "offset has an infinite value.* row 3"),
            ({"offset": "exposure"}, "offset must hold one value for each row"),
        ],
    )
    def test_bad_vectors(self, options, message):
        with pytest.raises(ValueError, match=message):
            read(NUMBERS, loss=COUNT, **options)

    @pytest.mark.parametrize("argument", ["y", "sample_weight", "offset"])
    def test_pandas_indexes_must_agree(self, argument):
        X, values = pd.DataFrame(POLICIES), pd.Series(Y + 1)
        with pytest.raises(ValueError, match=f"index of {argument} differs from that of X"):
            read(X, **{argument: values[::-1]})
        assert len(read(X, **{argument: values.set_axis(X.index.astype("Int64"))}).y) == 6

    def test_indexes_are_compared_wherever_there_are_two(self):
        values = pd.Series(Y + 1)
        with pytest.raises(ValueError, match="index of offset differs from that of y"):
            read(NUMBERS, values, offset=values[::-1])
        with pytest.raises(ValueError, match="index of groups differs"):
            read(NUMBERS, values).groups(values[::-1], "groups")
        with pytest.raises(ValueError, match="index of offset differs"):
            read_offset(values[::-1], pd.DataFrame(POLICIES), 6, True)

    @pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, sparse.csr_array])
    def test_folds(self, convert):
        data = read(convert(NUMBERS), np.arange(6), sample_weight=[1, 0, 2, 3, 4, 6], offset=-np.arange(6))
        fold = data.take([4, 1])
        assert_array_equal(dense(fold.X), NUMBERS[[5, 2]])
        assert_array_equal([fold.rows, fold.y, -fold.offset], [[5, 2]] * 3)
        assert_allclose(fold.weights, [0.75, 0.25])
        assert_array_equal(data.take(data.y > 3).rows, [4, 5])

    def test_groups(self):
        data = read(NUMBERS, sample_weight=[1, 0, 1, 1, 0, 1])
        assert_array_equal(data.groups(["z", None, "b", "z ", "a", "c"], "groups"), [2, 0, 2, 1])
        with pytest.raises(ValueError, match=r"clusters has a missing value.* row 2"):
            data.groups([1, 1, np.nan, 1, 1, 1], "clusters")


class TestFactors:
    @frames
    def test_expansion(self, frame):
        data = read(frame(POLICIES))
        (area,) = data.schema.factors
        assert data.schema.feature_names == ("age", "area[A]", "area[C]", "urban")
        assert (area.name, area.levels, area.base, list(area.columns)) == ("area", ("A", "B", "C"), "B", [1, 2])
        assert data.X.flags.f_contiguous
        assert_array_equal(data.X, EXPANDED)

    def test_arrow_types(self):
        pytest.importorskip("pyarrow")
        frame = pd.DataFrame(POLICIES)
        for X in (
            frame.convert_dtypes(),
            frame.convert_dtypes(dtype_backend="pyarrow"),
            pl.DataFrame(POLICIES).to_arrow(),
        ):
            assert_array_equal(read(X).X, EXPANDED)

    def test_float_frames_are_not_copied(self):
        X = pd.DataFrame(NUMBERS)
        assert np.shares_memory(read(X).X, X.to_numpy())

    def test_sparse_frames_stay_sparse(self):
        X = read(pd.DataFrame(NUMBERS).astype(pd.SparseDtype(float, 0.0))).X
        assert_array_equal(X.toarray(), NUMBERS)

    def test_names_that_look_like_patterns(self):
        X = pl.DataFrame({"*": [1, 2], "^a.*$": [3, 4], "ab": ["u", "v"]})
        assert_array_equal(read(X).X, [[1, 3, 0], [2, 4, 1]])

    def test_integer_weights_equal_repeated_rows(self):
        rng = np.random.default_rng(0)
        for _ in range(50):
            X, counts = pd.DataFrame({"f": rng.choice(list("abcd"), 12), "x": 1.0}), rng.integers(0, 4, 12)
            weighted = read(X, sample_weight=counts * 0.1)
            assert weighted.schema == read(X.loc[X.index.repeat(counts)]).schema

    @pytest.mark.parametrize(
        "X",
        [
            pd.DataFrame({"f": pd.Categorical(["low", "mid"] * 2, categories=["mid", "unused", "low"])}),
            pl.DataFrame({"f": pl.Series(["low", "mid"] * 2, dtype=pl.Enum(["mid", "unused", "low"]))}),
        ],
    )
    def test_category_order_breaks_ties_and_unused_levels_are_known(self, X):
        data = read(X)
        assert data.schema.feature_names == ("f[unused]", "f[low]")
        assert_array_equal(data.X, [[0, 1], [0, 0], [0, 1], [0, 0]])

    def test_polars_categoricals_have_only_their_own_levels(self):
        X = pl.DataFrame({"f": list("babb"), "g": list("yyxy")}).cast(pl.Categorical)
        assert read(X).schema.feature_names == ("f[a]", "g[x]")

    @pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array, np.ndarray.tolist])
    @pytest.mark.parametrize("categorical", [1, [1], "x1", [False, True, False], {1: 0}, {"x1": None}])
    def test_declared_in_arrays(self, convert, categorical):
        data = read(convert(NUMBERS), categorical=categorical)
        expected = np.column_stack([NUMBERS[:, 0], NUMBERS[:, [1]] == [1, 2, 3], NUMBERS[:, 2]])
        assert data.schema.feature_names == ("x0", "x1[1]", "x1[2]", "x1[3]", "x2")
        assert_array_equal(dense(data.X), expected)
        assert_array_equal(dense(data.schema.encode(convert(NUMBERS.astype(int)))), expected)

    def test_chosen_base(self):
        X = pd.DataFrame(POLICIES)
        assert read(X, categorical={"area": "C"}).schema.feature_names == ("age", "area[A]", "area[B]", "urban")
        with pytest.raises(ValueError, match=r"'c' as the base level of 'area'.*Did you mean 'C'"):
            read(X, categorical={"area": "c"})
        with pytest.raises(ValueError, match=r"categorical names 'Area'.*Did you mean 'area'"):
            read(X, categorical="Area")

    def test_a_factor_with_one_level_gives_no_column(self):
        data = read(pd.DataFrame({"country": "NZ", **POLICIES}))
        assert_array_equal(data.X, EXPANDED)
        assert_array_equal(data.schema.encode(pd.DataFrame(POLICIES)), EXPANDED)

    @frames
    def test_thousands_of_levels_stay_sparse(self, frame):
        rng = np.random.default_rng(0)
        codes, x = rng.permutation(np.arange(9000) % 3000), rng.normal(size=9000)
        X = frame({"postcode": [f"P{code:04}" for code in codes], "x": x})
        data = read(X, categorical="postcode")
        effects = np.r_[0, rng.normal(size=2999)]
        assert isinstance(data.X, sparse.csc_array)
        assert_allclose(data.X @ np.r_[effects[1:], 2], effects[codes] + 2 * x)
        columns = rng.permutation(3000)[:500]
        assert (data.schema.encode(X, columns) != data.X[:, columns]).nnz == 0
        with pytest.raises(ValueError, match=r"categorical=\['postcode'\]"):
            read(X)

    @frames
    @pytest.mark.parametrize(
        ("values", "message"),
        [
            (["1,5", "2", "3,25"], "'1,5' in row 0"),
            (["1.5", "?", "2.5"], r"'\?' in row 1"),
            (["$1,200", "$30", "$5"], "text where numbers"),
            (["12 %", "3 %", "5 %"], "text where numbers"),
            (["2024-01-31", "2024-02-01", "2024-02-02"], "dates"),
            (["31.01.2024", "01.02.2024", "02.02.2024"], "dates"),
            (["31-Jan-24", "1-Feb-24", "2-Feb-24"], "dates"),
            ([date(2024, 1, day) for day in (1, 2, 3)], "dates"),
            ([timedelta(days) for days in (1, 2, 3)], "dates"),
        ],
    )
    def test_numbers_and_dates_must_be_declared(self, frame, values, message):
        X = frame({"v": values * 4})
        with pytest.raises(ValueError, match=rf"column 'v' of X.*{message}.*categorical=\['v'\]"):
            read(X)
        data = read(X, categorical="v")
        assert data.X.shape == (12, 2)
        assert_array_equal(Schema.from_dict(json.loads(json.dumps(data.schema.to_dict()))).encode(X), data.X)

    @pytest.mark.parametrize("levels", [["0-17", "18-64", "65+"], ["A1", "B2", "3"], ["Jan", "Feb", "Mar"]])
    def test_ordinary_levels_need_no_declaration(self, levels):
        assert read(pd.DataFrame({"v": levels * 4})).schema.factors[0].levels == tuple(sorted(levels))

    @pytest.mark.parametrize("other", ["SÃO PAULO", "São Paulo.", "Sa\u0303o Paulo", "São\xa0Paulo", "São Paulo\u200b"])
    def test_two_spellings_of_a_level_must_be_declared(self, other):
        X = pd.DataFrame({"city": ["São Paulo", "Lima", other] * 4})
        with pytest.raises(ValueError, match=r"'city' of X.*two spellings"):
            read(X)
        assert len(read(X, categorical="city").schema.factors[0].levels) == 3

    @frames
    @pytest.mark.parametrize("categorical", [None, "id"])
    def test_identifiers_are_refused(self, frame, categorical):
        with pytest.raises(ValueError, match=r"'id' of X has 50 distinct values in 50 rows.*identifier"):
            read(frame({"id": [f"P{i}" for i in range(50)]}), categorical=categorical)

    @pytest.mark.parametrize("names", [["a", "a", "f"], ["f[v]", "b", "f"], [1, "1", "f"]])
    def test_names_must_not_clash(self, names):
        with pytest.raises(ValueError, match="more than one column or indicator named"):
            read(pd.DataFrame([[1, 2, "u"], [3, 4, "v"]], columns=names))


@pytest.mark.parametrize("read_csv", [pd.read_csv, pl.read_csv], ids=["pandas", "polars"])
class TestFiles:
    TEXT = "age,area\n30.5,B\n41,A\n52,B\n"

    @pytest.mark.parametrize("text", ["\ufeff" + TEXT, TEXT.replace("\n", "\r\n"), TEXT.replace("52,B", "52, B ")])
    def test_untidy_files_give_the_clean_result(self, read_csv, text):
        data = read(read_csv(io.BytesIO(text.encode())))
        assert data.schema.feature_names == ("age", "area[A]")
        assert_array_equal(data.X, [[30.5, 0], [41, 1], [52, 0]])

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            (TEXT.replace(",", ";"), "wrong separator.*';'"),
            (TEXT.replace(",", "\t"), "wrong separator"),
            (TEXT.replace("30.5", '"30,5"'), "'30,5' in row 0.*decimal"),
            (TEXT + ",\n", "row 3.*blank rows"),
            (",age\n0,30\n1,41\n", "no name.*row numbers"),
        ],
    )
    def test_misread_files_name_the_cause(self, read_csv, text, message):
        with pytest.raises(ValueError, match=message):
            read(read_csv(io.BytesIO(text.encode())))


class TestKeys:
    @pytest.mark.parametrize(
        ("keys", "expected"),
        [
            (None, []),
            ([], []),
            ("area", [1, 2]),
            (np.int64(3), [3]),
            (["urban", "area[C]", 0, "area"], [3, 2, 0, 1]),
            (np.array([True, False, False, True]), [0, 3]),
            (pd.Index(["urban"]), [3]),
            (pd.Series({"urban": True, "area": False, "age": False}), [3]),
        ],
    )
    def test_indices(self, schema, keys, expected):
        assert schema.indices(keys, "unpenalized").tolist() == expected

    @pytest.mark.parametrize(
        ("keys", "message"),
        [
            ("agee", "Did you mean 'age'"),
            ("area[B]", "base level"),
            (4, "0 to 3"),
            (-1, "0 to 3"),
            (0.5, "integer"),
            ([True, False, True], "length 3.*4 columns once its factors are expanded"),
        ],
    )
    def test_bad_keys(self, schema, keys, message):
        with pytest.raises(ValueError, match=f"unpenalized .*{message}"):
            schema.indices(keys, "unpenalized")

    def test_integer_names_are_not_taken_for_indices(self):
        assert read(pd.DataFrame(NUMBERS)).schema.indices(1, "unpenalized").tolist() == [1]
        shifted = read(pd.DataFrame(NUMBERS, columns=[1, 2, 3])).schema
        assert shifted.indices("1", "unpenalized").tolist() == [0]
        with pytest.raises(ValueError, match="an index or the column named 1"):
            shifted.indices(1, "unpenalized")

    @pytest.mark.parametrize(
        ("values", "expected"),
        [
            (None, [1, 1, 1, 1]),
            (2, [2, 2, 2, 2]),
            ([0, 1, 2, np.inf], [0, 1, 2, np.inf]),
            ({"area[C]": 5, "area": 2, 0: 0}, [0, 2, 5, 1]),
            (pd.Series({"urban": 3, "age": 4}), [4, 1, 1, 3]),
        ],
    )
    def test_per_feature(self, schema, values, expected):
        assert_array_equal(schema.per_feature(values, 1.0, "weights"), expected)

    @pytest.mark.parametrize(
        ("values", "message"), [([1, 2, 3], "length 3"), ({"urban": None}, "for 'urban'"), ("high", "text")]
    )
    def test_bad_per_feature(self, schema, values, message):
        with pytest.raises(ValueError, match=f"weights .*{message}"):
            schema.per_feature(values, 1.0, "weights")


class TestNewRows:
    @frames
    @pytest.mark.parametrize("columns", [[3, 2, 0], [2, 2], [0], []])
    def test_columns_are_matched_by_name(self, schema, frame, columns):
        X = frame({"note": [None] * 6, **dict(reversed(POLICIES.items()))})
        encoded = schema.encode(X, np.array(columns, dtype=int))
        assert encoded.dtype == np.float64
        assert_array_equal(encoded, EXPANDED[:, columns])

    @frames
    def test_only_the_columns_in_use_are_needed(self, schema, frame):
        assert_array_equal(schema.encode(frame({"area": ["C", " A"], "age": [None, 1]}), [1, 2]), [[0, 1], [1, 0]])

    @frames
    def test_no_rows(self, schema, frame):
        assert schema.encode(frame(POLICIES)[:0]).shape == (0, 4)

    def test_without_names_columns_are_matched_by_position(self, schema):
        assert_array_equal(schema.encode([[30, "C", True]]), [[30, 0, 1, 1]])
        assert_array_equal(read(NUMBERS).schema.encode(pd.DataFrame(NUMBERS, columns=list("cba"))), NUMBERS)

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            (lambda X: X.rename(columns={"age": " Age"}), "lacks columns.*'age'.*Did you mean ' Age'"),
            (lambda X: X.assign(area=list("ABCDAB")), "'area' of X has the level 'D' in row 3"),
            (lambda X: X.assign(area=np.nan), "'area' of X has a missing value.* row 0"),
            (lambda X: X.assign(urban=[1, 1, np.inf, 1, 1, 1]), "'urban' of X has an infinite value.* row 2"),
            (lambda X: X.assign(age="30,5"), "'age' of X holds text"),
            (lambda X: X[["age", "area", "urban", "age"]], "more than one column named 'age'"),
            (lambda X: EXPANDED, "4 columns, but the model was fitted on 3"),
            (lambda X: X.iloc[0], "must be 2-D"),
        ],
    )
    def test_bad_new_rows(self, schema, change, message):
        with pytest.raises(ValueError, match=message):
            schema.encode(change(pd.DataFrame(POLICIES)))

    def test_dask_is_checked_when_computed(self):
        schema, values = read(NUMBERS).schema, NUMBERS.astype(np.float32)
        values[3, 2] = np.nan
        X = da.from_array(values, chunks=(2, 1))
        assert_array_equal(schema.encode(X, [1, 0]).compute(), NUMBERS[:, [1, 0]])
        lazy = schema.encode(X, [0, 2])
        with pytest.raises(ValueError, match=r"'x2' of X has a missing value.* row 3"):
            lazy.compute()

    def test_saved_schemas_keep_level_types(self):
        X = pd.DataFrame({"s": list("121"), "i": [1, 2, 2], "f": [0.5, 1, 1], "b": [True, False, True]})
        data = read(X.assign(band=pd.cut(X["f"], [0, 0.7, 2])), categorical=["s", "i", "f", "b"])
        for copy in (
            Schema.from_dict(json.loads(json.dumps(data.schema.to_dict()))),
            pickle.loads(pickle.dumps(data.schema)),
        ):
            assert copy == data.schema
            assert [type(factor.base) for factor in copy.factors] == [str, int, float, bool, str]
            assert_array_equal(copy.encode(X.assign(band=pd.cut(X["f"], [0, 0.7, 2]))), data.X)

    @frames
    @pytest.mark.parametrize(("columns", "expected"), [([2, 0], [[1, 20], [0, 40]]), ([], [[], []])])
    def test_held_out(self, schema, frame, columns, expected):
        X = frame({"area": ["C", "new", "B"], "age": [20, None, 40]})
        options = {"sample_weight": [1, 0, 3], "offset": 1, "needs_offset": True, "columns": columns}
        data = read_held_out(X, ["yes", None, "yes"], schema, Labels(("no", "yes")), BINARY, **options)
        assert_array_equal(data.X, expected)
        assert_array_equal([data.y, data.offset, data.weights, data.rows], [[1, 1], [1, 1], [0.25, 0.75], [0, 2]])

    def test_a_model_with_an_offset_needs_one(self):
        assert read_offset(None, NUMBERS, 6, False) is None
        assert_array_equal(read_offset(0, NUMBERS, 6, True), np.zeros(6))
        with pytest.raises(ValueError, match="fitted with one"):
            read_offset(None, NUMBERS, 6, True)
        with pytest.raises(ValueError, match="fitted with one"):
            read_held_out(NUMBERS, Y, read(NUMBERS).schema, None, REAL, needs_offset=True)


class TestLabels:
    @pytest.mark.parametrize("pair", [("case", "control"), (False, True), (-1, 1), (1, 2), (0.0, 1.0), (" n", " y")])
    @pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series])
    def test_any_two_values(self, pair, container):
        values = [pair[int(each)] for each in Y]
        data = read(NUMBERS, container(values), BINARY)
        labels = Labels(tuple(json.loads(json.dumps(data.labels.values))))
        assert_array_equal(data.y, Y)
        assert_array_equal(labels.encode(Rows(6).read(container(values), "y")), Y)
        assert [(type(each), each) for each in labels.decode(Y == 1).tolist()] == [(type(v), v) for v in values]

    def test_category_order_decides_the_event(self):
        y = pd.Series(pd.Categorical.from_codes(2 * Y.astype(int), ["well", "unused", "ill"]), name="status")
        data = read(NUMBERS, y, BINARY)
        assert_array_equal(data.y, Y)
        assert data.labels.classes.tolist() == ["well", "ill"]
        assert data.labels.event(data.schema.response) == 'P(status = "ill")'
        assert read(NUMBERS, Y, BINARY).labels.event("y") == "P(y = 1)"

    def test_stray_spaces_make_no_third_class(self):
        assert_array_equal(read(NUMBERS, ["a", "b ", "b", " a", "b", "a"], BINARY).y, Y)

    @pytest.mark.parametrize("y", [Y / 2, np.linspace(0, 1, 6), np.full(6, 0.3)])
    def test_proportions(self, y):
        data = read(NUMBERS, y, BINARY)
        assert data.labels.classes.tolist() == [0, 1]
        assert_array_equal(data.y, y)
        assert_array_equal(data.labels.encode(y), y)

    @pytest.mark.parametrize(
        ("y", "message"),
        [
            (np.ones(6), "one class.*no finite intercept"),
            (np.full(6, 2), "one class.*no finite intercept"),
            (["a"] * 6, "one class.*no finite intercept"),
            (list("abcabc"), "3 classes"),
            ([0, 1, 2, 0, 1, 2], "3 classes"),
            (np.arange(6), "out of range in row 2"),
            (["a", "b", None, "a", "b", "a"], "missing value.* row 2"),
            (["0,1", "0,2", "0,3", "0,4", "0,5", "0,6"], "decimal mark"),
        ],
    )
    def test_bad_labels(self, y, message):
        with pytest.raises(ValueError, match=message):
            read(NUMBERS, y, BINARY)

    def test_rows_of_weight_zero_have_no_class(self):
        with pytest.raises(ValueError, match="one class in the rows of positive weight"):
            read(NUMBERS, Y, BINARY, sample_weight=Y)
        assert_array_equal(read(NUMBERS, list("abcabc"), BINARY, sample_weight=[1, 1, 0] * 2).y, [0, 1, 0, 1])

    @pytest.mark.parametrize(("pair", "y"), [((1, 2), [1, 0]), (("a", "b"), ["a", "c"]), ((0, 1), [0, -1])])
    def test_unknown_labels(self, pair, y):
        with pytest.raises(ValueError, match=f"label {y[1]!r} in row 1"):
            Labels(pair).encode(Rows(2).read(y, "y"))
