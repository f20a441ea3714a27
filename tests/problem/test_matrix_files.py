"""Matrices in files of their own, as NumPy, pandas, R and spreadsheets write them."""

import numpy as np
import pytest
from scipy import sparse

from etdtheory.problem import read_matrix, read_table
from tests.problem.samples import chain, exact, fractions, records, refusal

MATRIX = [[0.25, 0.75], [1, 0]]


def saved(tmp_path, text, name="matrix.csv"):
    (tmp_path / name).write_bytes(text.encode())
    return tmp_path / name


@pytest.mark.parametrize(
    "text",
    [
        "0.25,0.75\n1,0",
        "\ufeff0.25, 0.75\r\n\r\n1, 0\r\n,\r\n",
        "0.25,0.75,\r1,0,\r",
        "stay,go\n1/4,3/4\n1,0\n",
        "My policy\n\nstay;go\n0,25;0,75\n1;0\n",
        "sep=;\n0.25;0.75\n1;0\n",
        '"0,25","0,75"\n"1","0"\n',
        "0,25\t0,75\n1\t0\n",
        "# from savetxt\n2.500000000000000000e-01 7.500000000000000000e-01\n1.0e+00   0.0e+00\n",
        ",0,1\n0,0.25,0.75\n1,1.0,0.0\n",
        "state,stay,go\na,0.25,0.75\nb,1,0\n",
        "a,0.25,0.75\nb,1,0\n",
        "Chance of each action\nstay go\n0.25 0.75\n1 0\n",
        "action,stay,go\nstate,,\na,0.25,0.75\nb,1,0\n",  # A pivot table.
        "X.1,X.2\n0.25,0.75\n1,0\n",
        '"My\npolicy"\nstay,go\n0.25,0.75\n1,0\n',
        "state,stay,go,Notes\na,0.25,0.75,mostly go\nb,1,0,\n",
    ],
)
def test_csv_dialects(tmp_path, text):
    path = saved(tmp_path, text)
    assert read_matrix(path).tolist() == MATRIX
    assert exact(records(target=read_table(path)).target) == fractions("1/4 3/4 1 0")


@pytest.mark.parametrize(
    "text",
    [
        "b,1,0\na,0.25,0.75\n",
        "Go,stay\n3/4,1/4\n0,1\n",
        ",go,stay\nb,0,1\na,.75,.25",
        '"go" "stay"\n"b" 0 1\n"a" 0.75 0.25',
    ],
)
def test_named_rows_and_columns_go_by_name(tmp_path, text):
    table = read_table(saved(tmp_path, text))
    assert exact(records(target=table).target) == fractions("1/4 3/4 1 0")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", ["no rows"]),
        ("0.25,0.75\n1\n", ["line 2", "1 entr"]),
        ("0.25,0.75\n,0\n", ["line 2, column 1", "empty"]),
        ("0.25,0.75\n1,x\n", ["line 2, column 2", "'x'"]),
        ("0.25;0,75\n1;0\n", ["line 1", "decimals or thousands"]),
        ('"1,250",2\n1,0\n', ["line 1", "decimals or thousands"]),
        ("phi\n0,5\n1,25\n", ["line 2", "decimals or columns"]),
        ("0,5\n1,05\n", ["line 2", "decimals or columns"]),
        ("0,5\n1,5\n", ["line 1", "decimals or columns"]),
        ("# one, two\n-1,5\n1,25\n", ["line 2", "decimals or columns"]),
        ("x,y\n1,0.5,2\n2,0.5,3\n", ["one name short"]),
        ("0,1\n0.5,0.5\n0.25,0.75\n", ["could be data or the header"]),
        ("O.5\n1.5\n", ["line 1", "'O.5'"]),
        ("5%\n1.5\n", ["line 1", "'5%'"]),
        ("a,O.5\nb,1.5\n", ["line 1, column 2", "'O.5'"]),
        (",0,1\n0.5,1.5,2\n", ["line 1, column 1", "empty"]),
        ("n/a\n1.5\n", ["line 1", "'n/a'"]),
        ("#DIV/0!\n1.5\n", ["line 1", "#DIV/0!"]),
        ("1,(0.5)\n1,0\n", ["line 1, column 2", "-0.25"]),
        ("#DIV/0!,1\n1,0\n", ["line 1, column 1", "#DIV/0!"]),
        ("x,y\n1,\n2,\n", ["line 2, column 2", "empty"]),
        ("a,1\nb,2\nTotal,3\n", ["line 3", "totals"]),
        ("1,1e-400\n1,0\n", ["line 1, column 2", "5e-324"]),
        ("1,nan\n1,0\n", ["row 1", "nan"]),
    ],
)
def test_csv_is_refused_by_cause(tmp_path, text, words):
    message = refusal(read_matrix, saved(tmp_path, text))
    assert all(word in message for word in ["matrix.csv", *words]), message


@pytest.mark.parametrize(
    ("text", "features"),
    [
        ("0,1\n1,1\n", [[0, 1], [1, 1]]),
        ("x,y\n0,5\n1,5\n", [[0, 5], [1, 5]]),
        ("0, 5\n1, 5\n", [[0, 5], [1, 5]]),
        ("0,5\n1,-5\n", [[0, 5], [1, -5]]),
        ('"0,5"\n"1,5"\n', [[0.5], [1.5]]),
        ("0,1\n1.0,0.5\n2.0,3.0\n", [[1, 0.5], [2, 3]]),  # pandas, with index=False
        ('"","V1","V2"\n"1",1,2\n"2",3,4\n', [[1, 2], [3, 4]]),  # R
        ("x,state,y\n3,b,4\n1,a,2\n", [[1, 2], [3, 4]]),
        (",x,State\n0,1.5,0\n1,2.5,1\n", [[1.5], [2.5]]),
    ],
)
def test_features_whose_reading_is_plain(tmp_path, text, features):
    problem = records(features=read_table(saved(tmp_path, text)))
    assert problem.features.floats.toarray().tolist() == features


@pytest.mark.parametrize(
    ("key", "text", "words"),
    [
        ("features", "0,5\n1,5\n", "decimals or columns"),
        ("gamma", "0,5\n0,25\n", "decimals or columns"),
        ("theta0", "0,5\n", "decimals or columns"),
        ("target", "go,sty\n0.25,0.75\n1,0\n", "each action once"),
        ("features", "a,1.5\nc,2\n", "no state 'c'"),
    ],
)
def test_csv_that_does_not_fit_its_key(tmp_path, key, text, words):
    assert words in refusal(records, **{key: read_table(saved(tmp_path, text))})


def test_one_row_is_for_every_state(tmp_path):
    table = read_table(saved(tmp_path, "go,stay\n0.75,0.25\n"))
    assert records(target=table) == records(target=[0.25, 0.75])


@pytest.mark.parametrize("delimiter", [",", ";", "\t", " "])
@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("index", [False, True])
def test_long_files_read_as_short_ones(tmp_path, delimiter, width, index):
    matrix = np.random.default_rng(0).normal(size=(600, width))
    rows = [["state", *"xyz"[:width]], *([k, *row] for k, row in enumerate(matrix.tolist()))]
    lines = [delimiter.join(map(str, row[not index :])) for row in rows]
    assert (read_matrix(saved(tmp_path, "\r\n".join(lines))) == matrix).all()
    lines[500] += "x"
    assert "line 501" in refusal(read_matrix, saved(tmp_path, "\n".join(lines)))


@pytest.mark.parametrize(("cell", "value"), [("0.5", 0.5), ("1/4", 0.25), (str(2**63), 2.0**63)])
def test_a_column_of_integers_may_end_in_another_number(tmp_path, monkeypatch, cell, value):
    monkeypatch.setattr("etdtheory.problem.files.lines._PIECE", 100)
    matrix = read_matrix(saved(tmp_path, "x,y\n" + "3,-4\n" * 200 + f"{cell},5\n"))
    assert matrix.tolist() == [[3, -4]] * 200 + [[value, 5]]


def test_late_lines_of_a_long_file_count(tmp_path):
    assert "line 501" in refusal(read_matrix, saved(tmp_path, "0,1\n" * 500 + "2,5\n"))
    assert "line 501" in refusal(read_matrix, saved(tmp_path, "0.5\n" * 500 + "1e-400\n"))
    text = "state,x\n" + "".join(f"{k},0.5\n" for k in [*range(499), 500, 499])
    assert read_table(saved(tmp_path, text)).labels[-2:] == ["500", "499"]


@pytest.mark.parametrize("piece", [1, 9, 25])
def test_a_large_file_is_read_alike_wherever_it_is_cut(tmp_path, monkeypatch, piece):
    monkeypatch.setattr("etdtheory.problem.files.lines._PIECE", piece)
    monkeypatch.setattr("etdtheory.problem.files.lines._BLOCK", piece)
    rows = [f"{k},{k}.5" for k in range(6)]

    def with_row(k, row):
        return saved(tmp_path, "\n".join(["state,x", *rows[:k], row, *rows[k + 1 :]]))

    for k in range(1, 6):
        table = read_table(with_row(k, f'0{k}, "{k}.5"'))
        assert table.rows.tolist() == [0.5, 1.5, 2.5, 3.5, 4.5, 5.5]
        assert table.labels[k] == f"0{k}"
        assert f"line {k + 2} has 3 entries" in refusal(read_matrix, with_row(k, "9,1.5,7"))
        assert f"line {k + 2}" in refusal(read_matrix, with_row(k, "9"))
        assert f"line {k + 2}" in refusal(read_matrix, with_row(k, "9,1E-400"))


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        ('"two\nlines",0.25,0.75\nb,0.5,0.5', 3),
        ('"in\nthree\nlines",0.25,0.75\nb,0.5,0.5', 4),
        ('b,0.5,0.5\n"two\nlines",0.25,0.75', 3),
    ],
)
def test_a_line_break_inside_a_cell_is_named(tmp_path, rows, line):
    message = refusal(read_table, saved(tmp_path, f"state,stay,go\n{rows}"))
    assert f"line {line}:" in message
    assert "no line break inside a cell" in message


def test_lines_past_the_limit_are_refused(tmp_path):
    assert "100,000 cells" in refusal(read_matrix, saved(tmp_path, "1," * 100_000 + "1"))


def test_the_header_of_pandas_above_computed_runs_is_left_out_aloud(tmp_path, caplog):
    path = saved(tmp_path, f"0,1\n{1 / 3},{2 / 7}\n")
    assert read_matrix(path).tolist() == [[1 / 3, 2 / 7]] and "read as the header" in caplog.text


def test_other_formats(tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray(MATRIX, dtype=">f4"))
    np.savez(tmp_path / "b.npz", anything=MATRIX)
    for kind in ("csr", "csc", "coo", "dia", "bsr"):
        sparse.save_npz(tmp_path / f"{kind}.npz", sparse.coo_array(MATRIX).asformat(kind))
    saved(tmp_path, '[["1/4", 0.75], [1, 0]]', "c.json")
    for path in tmp_path.iterdir():
        assert read_matrix(path).tolist() == MATRIX
        assert exact(records(target=read_table(path)).target) == fractions("1/4 3/4 1 0")


def test_diverged_runs_may_pass(tmp_path):
    matrix = read_matrix(saved(tmp_path, "1\nnan\n-inf\n"), finite=False)
    np.testing.assert_equal(matrix, [[1], [np.nan], [-np.inf]])
    assert "line 2" in refusal(read_matrix, saved(tmp_path, "1.5,2\n,\n3,4\n"), finite=False)


@pytest.mark.parametrize("names", ["01 02", "00 10", "1.0 2.0", "1.0 1.5", "+1 -1", "1e1 10"])
def test_labels_that_look_like_numbers_go_by_name(tmp_path, names):
    first, second = names.split()
    table = read_table(saved(tmp_path, f"state,x\n{first},5\n{second},6\n"))
    problem = chain([[0, 1], [1, 0]], states=[second, first], features=table)
    assert problem.array("features").tolist() == [[6], [5]]


def test_labels_written_as_floats_are_the_numbers_of_states(tmp_path):
    for text in ("state,x\n1.0,5\n0.0,6\n", "x,state_id\n5,1.0e+00\n6,0.0e+00\n"):
        problem = chain([[0, 1], [1, 0]], features=read_table(saved(tmp_path, text)))
        assert problem.array("features").tolist() == [[6], [5]]
