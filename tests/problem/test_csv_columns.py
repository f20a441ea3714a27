"""A cell means the same whether its column is read as numbers at once, or cell by cell."""

import numpy as np
import pytest

import etdtheory as etd
from tests.problem.samples import exact, fractions, refusal


@pytest.mark.parametrize("other", ["2", "0.5", "1/2"])
@pytest.mark.parametrize("large", [2**53 + 1, -(2**63) + 1, 10**30 + 1])
def test_a_whole_number_that_no_float_holds_stays_exact(large, other, tmp_path):
    path = tmp_path / "table.csv"
    path.write_text(f"from,to,reward\n0,1,{other}\n1,0,{large}\n")
    assert exact(etd.load(path, gamma=0.5).reward) == fractions(f"{other} {large}")


@pytest.mark.parametrize("after_the_end", [0, np.nan])
def test_flags_may_be_written_as_numpy_writes_floats(after_the_end, tmp_path):
    path, header = tmp_path / "table.csv", "from,to,reward,done"
    np.savetxt(path, [[0, 1, 3, 0], [1, after_the_end, 4, 1]], delimiter=",", header=header)
    # With γ = 1/2, v(1) = 4 and v(0) = 3 + 4/2.
    assert list(etd.analyze(etd.load(path, gamma=0.5, start=0)).exact.theta) == [5, 4]
    np.savetxt(path, [[0, 1, 3, 0], [1, after_the_end, 4, 2]], delimiter=",", header=header)
    assert "expected true or false" in refusal(etd.load, path, gamma=0.5, start=0)
