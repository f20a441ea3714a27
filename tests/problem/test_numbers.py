"""The number rules. Expected values are by hand, or from Python's `fractions` and `repr`."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq
from scipy import sparse

from etdtheory import Problem
from etdtheory.algebra.numbers import Numbers
from etdtheory.problem import read_list, read_number, read_value
from etdtheory.problem.values.numbers.snapping import snap
from tests.problem.samples import chain, exact, fractions, records, refusal


@pytest.fixture(params=["in fractions", "in floats"])
def sums(request, monkeypatch):
    """Send small tables down the route of large ones too."""
    if request.param == "in floats":
        monkeypatch.setattr("etdtheory.problem.values.distributions._QUICKER_AS_FRACTIONS", 0)


def row(values, dtype=np.float64):
    return snap(np.array(values, dtype=dtype), np.array([0, len(values)]))[0]


def assert_bounds_hold(numbers):
    errors = np.broadcast_to(numbers.relative_error, len(numbers))
    for value, near, error in zip(exact(numbers), numbers.floats, errors, strict=True):
        assert abs(value - Fraction(near)) <= Fraction(error) * abs(Fraction(near))


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([0.1, 0.3333333333333333, 0.33333333333333337], np.float64, "1/10 1/3 1/3"),
        ([1 / 3, -2 / 7, 0.1], np.float32, "1/3 -2/7 1/10"),
        ([1 / 9973, 0.1 + 0.2, 1e15], np.float64, "1/9973 3/10 1e15"),
        ([1 / 3, 0.123456789], np.float64, "0.3333333333333333 0.123456789"),
        ([1 / 3, 1e-17], np.float64, "0.3333333333333333 1e-17"),
        ([1 / 10007], np.float64, repr(1 / 10007)),
        ([1 / 101], np.float32, "0.00990099"),
        ([123456789.12345, 1e23], np.float64, "123456789.12345 1e23"),
        ([1 / 3, 0.5], np.float16, "1/3 1/2"),
    ],
)
def test_rows_are_fractions_whole_or_not_at_all(values, dtype, expected):
    assert exact(row(values, dtype)) == fractions(expected)


@pytest.mark.parametrize(("dtype", "largest"), [(np.float64, 10_000), (np.float32, 100)])
def test_every_simple_fraction_is_found(dtype, largest):
    rng = np.random.default_rng(0)
    q = rng.integers(1, largest + 1, 3000)
    p = rng.integers(-10 * q, 10 * q)
    numbers = row(p / q, dtype)
    assert exact(numbers) == list(map(Fraction, p.tolist(), q.tolist()))
    assert numbers.rounding == 0
    assert_bounds_hold(numbers)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
def test_other_floats_are_their_shortest_decimals(dtype):
    rng = np.random.default_rng(1)
    span = 3 if dtype is np.float16 else 36
    tiny = np.finfo(dtype).smallest_subnormal
    values = np.append(rng.normal(size=3000) * 10 ** rng.uniform(-span, span, 3000), tiny)
    numbers = row(values, dtype)
    assert exact(numbers) == [Fraction(str(x)) for x in values.astype(dtype)]
    assert numbers.rounding == np.finfo(dtype).eps / 2
    assert_bounds_hold(numbers)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([[0.7, 0.2, 0.1]] * 3, "7/10 1/5 1/10"),
        (np.full((3, 3), 1 / 3, dtype=np.float32), "1/3 1/3 1/3"),
        ([[np.float32(1 / 3)] * 3] * 3, "1/3 1/3 1/3"),
        ([["1/3", 0.6666666666666667]] * 2, "1/3 2/3"),
        ([[0.123456789, 0.876543211]] * 2, "0.123456789 0.876543211"),
        ([["1 - 1e-40", "1e-40"]] * 2, f"0.{'9' * 40} 1e-40"),
    ],
)
@pytest.mark.usefixtures("sums")
def test_rows_that_sum_to_one_as_read_need_no_note(rows, expected):
    problem = chain(rows)
    assert exact(problem.behavior)[: len(rows)] == fractions(expected)
    assert problem.notes == ()


@pytest.mark.usefixtures("sums")
def test_rounding_is_repaired_at_the_largest_entry_and_noted():
    problem = chain([[1 - 1e-17, 1e-17], [2e-17, 1 - 2e-17]])
    eps = Fraction(1, 10**17)
    assert exact(problem.behavior) == [1 - eps, eps, 2 * eps, 1 - 2 * eps]
    assert "behavior_chain" in problem.notes[1]
    widened = chain(np.full((3, 3), 1 / 3, dtype=np.float32).astype(float))
    assert sum(exact(widened.behavior)[:3]) == 1


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("size", [4, 80])
def test_computed_rows_sum_to_one_within_proven_bounds(size, dtype):
    weights = np.random.default_rng(size).random((size, size)).astype(dtype) ** 9
    behavior = chain(weights / weights.sum(axis=1, keepdims=True)).behavior
    assert set(np.reshape(exact(behavior), (size, size)).sum(axis=1)) == {1}
    assert_bounds_hold(behavior)
    assert exact(behavior[::-7]) == exact(behavior)[::-7]


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ([0.6, 0.9, 0], ["state 1", "1.5", "never rescaled"]),
        ([0.333, 0.333, 0.333], ["state 1", "0.999", '"1/3"']),
        ([0.5, 0.5, 1e-12], ["1.000000000001"]),
        (["1/2", "1/2", "1e-30"], ["state 1", "sum"]),
        ([1, "1e-30", 0], ["state 1", "sum"]),
        ([1.5, -0.5, 0], ["state 1", "-0.5"]),
        ([0, 0, 0], ["state 1", "sum to 0"]),
    ],
)
@pytest.mark.usefixtures("sums")
def test_larger_misses_are_refused(bad, words):
    message = refusal(chain, [[0, 1, 0], bad, [1, 0, 0]])
    assert all(word in message for word in ["target_chain", *words])


def test_a_float_below_zero_by_rounding_is_zero():
    row = [0.8, 0.2, 1 - 0.8 - 0.2]
    problem = chain([row, [0, 0, 1], [1, 0, 0]])
    assert exact(problem.behavior) == fractions("4/5 1/5 1 1")
    assert "below 0" in problem.notes[0]
    moves = {"from": [0, 0, 0], "to": [0, 0, 0], "p": row}
    keys = {"target": [1], "behavior": [1], "gamma": 0.5, "features": [1]}
    assert len(Problem.from_keys(keys | {"transitions": moves}).successor) == 2


def test_no_repair_leaves_an_entry_far_from_what_was_given():
    assert "1.05" in refusal(chain, np.full((50, 50), 0.021, np.float16))
    N = 20_000
    given = np.full(N, 1.00008 / N, np.float32)
    keys = {"target": [1], "behavior": [1], "gamma": 0.5, "features": np.ones(N), "start": given}
    problem = Problem.from_arrays(sparse.eye_array(N), **keys)
    np.testing.assert_allclose(problem.start.floats, given, rtol=1e-4)
    assert problem.start.exact().sum() == 1 and "dividing" in problem.notes[0]
    assert_bounds_hold(problem.start[:9])


@pytest.mark.parametrize("key", ["gamma", "lambda"])
@pytest.mark.parametrize("text", ["1 - 1e-400", "1 + 1e-400", "1 - e^2"])
def test_the_distance_from_one_has_the_limit_of_any_number(key, text):
    assert "5e-324" in refusal(records, **{key: text}, parameters={"e": 1e-200})


def test_a_float_is_zero_only_where_the_number_is():
    numbers = Numbers.of([fmpq(1, 10**400), fmpq(-1, 10**400), 0])
    assert np.sign(numbers.floats).tolist() == [1, -1, 0]
    assert_bounds_hold(numbers)


def test_a_discount_just_below_one_stays_below():
    for gamma in (1 - 2**-53, [0.5, 1 - 2**-53], np.array([0.5, 1 - 2**-53]), "1 - 1e-20"):
        assert records(gamma=gamma).gamma.complement().support.all()
    assert "from 0 to 1" in refusal(records, gamma="1 + 1e-20")


def test_a_rate_may_be_of_a_subclass_of_float():
    class Parsed(float):
        """As the numbers of some YAML and TOML readers are."""

    assert exact(records(gamma=Parsed(0.9)).gamma) == fractions("0.9 0.9")
    gamma = records(gamma=[Parsed(0.12345), Parsed(1 - 2**-53)]).gamma
    assert exact(gamma) == fractions("0.12345 0.9999999999999999")


@pytest.mark.parametrize("size", [10, 3000])
def test_complements_are_accurate(size):
    floats = np.random.default_rng(2).random(size)
    near = Numbers.of([1 - fmpq(1, 10**20), 1, 0, fmpq(9999, 10000)])
    numbers = Numbers.concatenate([Numbers.from_floats(floats), near])
    complement = pickle.loads(pickle.dumps(numbers.complement()))
    assert exact(complement) == [1 - x for x in exact(numbers)]
    assert complement.floats[-4:].tolist() == [1e-20, 0, 1, 1e-4]
    assert np.max(complement.relative_error) < 1e-14
    assert_bounds_hold(complement)


def test_products_keep_their_bounds_through_underflow():
    rng = np.random.default_rng(3)
    left, right = (Numbers.from_floats(10 ** rng.uniform(-180, 0, 500)) for _ in range(2))
    product = left * right
    assert exact(product) == [x * y for x, y in zip(exact(left), exact(right), strict=True)]
    assert product.support.all()
    assert_bounds_hold(product)


def test_constants_take_no_room():
    N = 1000
    problem = Problem.from_arrays(
        np.eye(N)[:, None], 1, target=[1], behavior=[1], gamma=0.9, features="tabular"
    )
    assert all(getattr(problem, key).is_constant for key in ("gamma", "reward", "probability"))
    assert problem.successor.dtype == np.int32


def test_typed_options():
    assert read_number("--radius", "1 / 4") == 0.25
    for text in ("[1, -1/2]", "1,−0.5", "[ 1.  -0.5]", '["1", "-1/2",]'):
        assert read_list("--expect", text).tolist() == [1, -0.5]
    assert read_list("--expect", "[1 - 1/2]").tolist() == [0.5]
    assert read_value("--set", "[[1, 1 - p], [0.5, 2]]") == [[1, "1 - p"], [0.5, 2]]
    for text in ("", "[]", "[1,,2]", "[1, 2", "1]", "[[1]]", "[nan]", "[1e999]", "[" * 10**4):
        assert "--expect" in refusal(read_list, "--expect", text)


@pytest.mark.parametrize("kind", [int, np.int64])
def test_a_whole_number_that_no_float_holds_stays_exact(kind):
    keys = {"target_chain": [[1]], "behavior_chain": [[1]], "gamma": 0.5}
    problem = Problem.from_keys(keys | {"features": [[kind(2**53 + 1)]]})
    assert problem.features.values.exact()[0] == 2**53 + 1


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csr_matrix])
def test_expand_takes_either_kind_of_sparse_matrix(kind):
    keys = {"target_chain": [[1]], "behavior_chain": [[1]], "gamma": 0.5, "features": [1]}
    assert Problem.from_keys(keys).expand(kind([[2, 0]])).tolist() == [[2, 0]]


@pytest.mark.parametrize(
    ("given", "expected"),
    [(0.9, "9/10"), (0.0001, "1/10000"), (0.00005, "1/20000"), (16.5, "33/2"), (1 / 3, "1/3")],
)
def test_one_number_for_all_states_is_read_as_in_a_row(given, expected):
    keys = {"target_chain": np.eye(2), "behavior_chain": np.eye(2), "features": [1, 2], "gamma": 0}
    for value in given, [given, given], expected, Fraction(expected):
        interest = Problem.from_keys(keys | {"interest": value}).interest
        assert list(exact(interest)) == [Fraction(expected)] * 2
        assert_bounds_hold(interest)
