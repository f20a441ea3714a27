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
