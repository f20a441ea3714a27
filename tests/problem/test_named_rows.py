"""States named in a CSV file go in the order in which a reader meets them, row by row."""

import pickle

import numpy as np
import pytest

import etdtheory as etd


@pytest.mark.parametrize("seed", range(5))
def test_names_keep_their_order_and_rows_through_saving_and_pickling(seed, tmp_path):
    rng = np.random.default_rng(seed)
    names = ["a", "b", "c", "7", "e", "f"]
    rows = [(x, y) for x in names for y in rng.choice(names, 2, replace=False).tolist()]
    rows = [rows[k] for k in rng.permutation(len(rows))]
    order = list(dict.fromkeys(name for row in rows for name in row))
    chain = [[0.5 * ((x, y) in rows) for y in order] for x in order]

    def typed(name):
        return rng.choice(["7", "7.0"]) if name == "7" else name + " " * rng.integers(2)

    path = tmp_path / "rows.csv"
    path.write_text("from,to,p\n" + "".join(f"{typed(x)},{typed(y)},0.5\n" for x, y in rows))
    loaded = etd.load(path, gamma=0.5)
    loaded.save(tmp_path / "saved.json")
    copies = etd.load(tmp_path / "saved.json"), pickle.loads(pickle.dumps(loaded))
    for problem in (loaded, *copies, *(each.replace(gamma=0.25) for each in copies)):
        assert list(problem.states) == order
        assert problem.array("behavior_chain").tolist() == chain


@pytest.mark.parametrize("typed", ["1e+05", "1E+05", "1.00E+05", "1.0E5", "1.000e+005", "100000.0"])
def test_a_number_names_one_state_whether_or_not_its_column_has_a_gap(typed, tmp_path):
    """R writes 100000 as 1e+05, and a gap as NA."""
    path = tmp_path / "rows.csv"
    path.write_text(f"from,to,reward,done\n0,{typed},1,FALSE\n{typed},NA,2,TRUE\n")
    problem = etd.load(path, gamma=0.5, start=0)
    assert list(problem.states) == ["0", "100000", "end"]
    assert etd.analyze(problem).values.tolist()[:2] == [1 + 0.5 * 2, 2]


def test_names_in_hexadecimal_stay_names(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("from,to\n1,1e0\n1e0,ff\nff,1\n")
    assert list(etd.load(path, gamma=0.5).states) == ["1", "1e0", "ff"]
