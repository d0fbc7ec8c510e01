import json
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import paretune as pt
from paretune.tables import delimited, read_table

PLAIN = "name,lr,BLEU,ms\nsmall net,0.001,21.5,12.25\nwide net,0.01,23.25,1250.5\n"
EXPECTED = {
    "name": ["small net", "wide net"],
    "lr": [0.001, 0.01],
    "BLEU": [21.5, 23.25],
    "ms": [12.25, 1250.5],
}
GERMAN = PLAIN.replace(",", ";").replace(".", ",")
HEADER, FIRST, SECOND = PLAIN.splitlines(keepends=True)


@pytest.fixture
def read(tmp_path):
    def read(content, numbers=("BLEU", "ms"), *arguments, name="results.csv", **options):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return {key: c.tolist() for key, c in read_table(path, numbers, *arguments, **options).items()}

    return read


SAME_TABLE = {
    "plain": PLAIN,
    "byte-order mark": "\ufeff" + PLAIN,
    "mark and quotes": '\ufeff"' + PLAIN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "mixed line ends": PLAIN.replace("\n", "\r\n", 1),
    "tabs": PLAIN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "quoted decimal commas": '"' + GERMAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands points": GERMAN.replace("1250,5", "1.250,5"),
    "thousands spaces": GERMAN.replace("1250,5", "1\u00a0250,5"),
    "thousands commas": PLAIN.replace("1250.5", '"1,250.5"'),
    "title": "BLEU against ms, in May\n\n" + PLAIN,
    "title with an open quote": '"Title\n' + PLAIN,
    "spaces before quotes": '"' + PLAIN.replace(",", '", "').replace("\n", '"\n"')[:-1],
    "joined files with marks": "\ufeff" + HEADER + FIRST + "\ufeff" + HEADER + SECOND,
    "title and crlf": ("Results;;;\n;;;\n\n" + GERMAN).replace("\n", "\r\n"),
    "title that is an objective": "BLEU\n" + PLAIN,
    "note that names the objectives": "Objectives,BLEU,ms,\n,,,\n" + PLAIN,
    "long preamble": "note,1\n" * 150 + PLAIN,
    "sep line": "sep=;\n" + GERMAN,
    "empty rows": HEADER + "\n" + FIRST + ",,,\n   \n" + SECOND + "\n\n",
    "case and spaces": "name , lr, bleu ,M S\n" + FIRST + SECOND,
    "spaces in cells": PLAIN.replace(",", " , "),
    "trailing separator": PLAIN.replace("\n", ",\n"),
    "trailing separator in rows only": HEADER + (FIRST + SECOND).replace("\n", ",\n"),
    "joined files": HEADER + FIRST + HEADER + SECOND,
    "code fence": f"```csv\n{PLAIN}```\n",
    "exponents": PLAIN.replace("0.001", "1E-3").replace("1250.5", "1.2505e+03"),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_way_of_saving_gives_the_same_table(read, form):
    assert read(SAME_TABLE[form]) == EXPECTED


@pytest.mark.parametrize("name", ["a [1].csv", "lr=5/it's.CSV", "窟/r.txt"])
def test_a_path_is_taken_literally(read, name):
    read("BLEU,ms\n1,2\n", name="a 1.csv")
    assert read(PLAIN, name=name) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_other_encodings_are_read_when_named(read, encoding):
    content = PLAIN.replace("small", "naïve").encode(encoding)
    with pytest.raises(ValueError, match=f"not utf-8 text.*{encoding}"):
        read(content)
    assert read(content, encoding=encoding)["name"] == ["naïve net", "wide net"]


def test_a_file_is_read_whole_across_its_pieces(read, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_HEAD_CHARACTERS", len(HEADER) + 3)
    monkeypatch.setattr(delimited, "PIECE_CHARACTERS", 2)
    assert read(SAME_TABLE["quoted decimal commas"].replace('"', "", 8)) == EXPECTED


def test_a_header_cell_may_be_wrapped_or_hold_a_comma(read):
    assert read('"BLEU";"time,\nms"\n1;2\n', ["BLEU", "time, ms"]) == {"BLEU": [1], "time, ms": [2]}


@pytest.mark.parametrize("cell", ["", "n/a", "NaN", "#DIV/0!", "OOM", "-", "None"])
def test_a_failed_run_is_nan(read, cell):
    assert_array_equal(read(PLAIN.replace("21.5", cell))["BLEU"], [np.nan, 23.25])


def test_numpy_writes_its_header_as_a_comment(read):
    assert read("# BLEU,ms\n1.0e+00,2.0e+00\n") == {"BLEU": [1], "ms": [2]}


def test_numbers_are_exact(read):
    cells = "0.30000000000000004\n5e-324\n-inf\n\u22121.5\n"
    assert read("a\n" + cells, "a") == {"a": [0.1 + 0.2, 5e-324, -np.inf, -1.5]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN.replace("23.25", "about 23"), "row 2 below the header has 'about 23' in column 'BLEU'"),
        (PLAIN.replace("23.25", "2_3"), "'2_3' in column 'BLEU'"),
        (PLAIN.replace("23.25", '"23,25"'), "'23,25' in column 'BLEU'"),
        (PLAIN.replace("23.25", "23,25"), "row 2 below the header has more cells"),
        (PLAIN.replace("small", '"small'), "row 1 below the header opens a quote"),
        (PLAIN.replace("wide", '"wide'), "row 2 below the header opens a quote"),
        (PLAIN.replace("small", '"small') + SECOND.replace("wide", 'wide"'), "row 1 below the header opens"),
        ("Title\n\n" + PLAIN.replace("21.5", "x1"), "row 1 below the header has 'x1'"),
        (PLAIN.replace("BLEU", "BLUE"), "no column 'BLEU'; did you mean 'BLUE'"),
        (PLAIN.replace("lr", "ms"), "columns 2 and 4 could both be 'ms'"),
        ("BLEU\tms\n1\t1,250\n", "decimal comma or a thousands comma"),
        ("BLEU,ms\ngood,1\nbad,2\n", "column 'BLEU' holds no number"),
        ("\n\n", "the file is empty"),
    ],
)
def test_what_cannot_be_read_surely_is_refused_by_name(read, content, message):
    with pytest.raises(ValueError, match=f"results.csv: .*{message}"):
        read(content)


def test_the_decimal_mark_comes_from_the_whole_file_or_the_caller(read):
    assert read("lr;BLEU;ms\n0,1;1;1.250\n")["ms"] == [1250]
    assert read("lr;BLEU;ms\n0.1;1;1.250\n")["ms"] == [1.25]
    assert read('sizes,BLEU,ms\n"64,32",1,1.250\n') == {"sizes": ["64,32"], "BLEU": [1], "ms": [1.25]}
    assert read("BLEU\tms\n1\t1,250\n", decimal=".")["ms"] == [1250]
    assert read("BLEU\tms\n1\t1,250\n", decimal=",")["ms"] == [1.25]


def test_a_totals_row_is_left_out_with_a_warning(read):
    with pytest.warns(UserWarning, match="labelled 'Total'"):
        assert read(PLAIN + "Total,,44.75,1262.75\n") == EXPECTED
    with warnings.catch_warnings(action="error"):
        assert read(PLAIN + "sum,1,2,3\n")["name"][-1] == "sum"


def test_other_columns_are_numbers_only_where_nothing_is_lost(read):
    table = read(
        ",id,day,n,big,ok,n\n0,007,2024_01_05,3,12345678901234567890,TRUE,x\n1,8,2024_01_06,,1,false,\n", ()
    )
    assert table == {
        "column_1": [0, 1],
        "id": ["007", "8"],
        "day": ["2024_01_05", "2024_01_06"],
        "n": [3, None],
        "big": ["12345678901234567890", "1"],
        "ok": [True, False],
        "n_7": ["x", None],
    }


def test_a_gap_in_another_column_leaves_it_numeric(read):
    table = read("a,b,c,d\n1,1,NA,\nn/a,None,NA,\n#DIV/0!,2,NA,\n", ())
    assert table == {"a": [1, None, None], "b": ["1", "None", "2"], "c": ["NA"] * 3, "d": [None] * 3}


def test_settings_are_read_by_the_types_of_the_space(tmp_path):
    space = {
        "tag": pt.Choice(["None", "007", "3"]),
        "depth": pt.Choice([None, 3, 0.5]),
        "big_n": pt.Int(0, 2**60),
        "momentum": pt.Float(0, 1, when={"tag": "3"}),
    }
    path = tmp_path / "old.csv"
    path.write_text(f"TAG;Depth;Big N;momentum;Loss\nNone;None;007;;1\n007;0,5;{2**53 + 1};;2\n3;;3;0,9;\n")
    study = pt.Study(space, minimize="loss")
    study.add_trials(read_table(path, "loss", space))
    assert [trial.params for trial in study.trials] == [
        {"tag": "None", "depth": None, "big_n": 7},
        {"tag": "007", "depth": 0.5, "big_n": 2**53 + 1},
        {"tag": "3", "depth": None, "big_n": 3, "momentum": 0.9},
    ]
    assert [trial.state for trial in study.trials] == ["complete", "complete", "failed"]


def test_names_that_differ_only_in_case_stay_apart(read):
    assert read("N,n\n1,2\n", ["n", "N"]) == {"N": [1], "n": [2]}


def test_names_never_run_as_sql(read):
    name = "x'); DROP TABLE sheet; --$$"
    assert read(f'"{name}",ms\n1,2\n', [name]) == {name: [1], "ms": [2]}


def test_json_parquet_and_memory_give_the_same_columns(read, tmp_path):
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame(EXPECTED).rename({"BLEU": "bleu"})
    frame.write_parquet(tmp_path / "made.parquet")
    assert read(json.dumps(frame.to_dicts()), name="r.json") == EXPECTED
    assert read(frame.write_ndjson(), name="r.jsonl") == EXPECTED
    assert read((tmp_path / "made.parquet").read_bytes(), name="r.parquet") == EXPECTED
    assert read_table(frame, "BLEU")["BLEU"].tolist() == EXPECTED["BLEU"]


@pytest.mark.parametrize(
    ("name", "message"),
    [("r.xlsx", "save the sheet as CSV"), ("r.json", "list of row objects"), ("r.parquet", "")],
)
def test_files_of_the_wrong_kind_are_refused(read, name, message):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        read("3", name=name)


@pytest.mark.parametrize("rows", [[1, 0], [1], []])
def test_rows_are_selected_by_the_named_columns(read, rows):
    def select(named):
        assert list(named) == ["BLEU", "ms"]
        return np.array(rows, dtype=int)

    expected = {name: [column[row] for row in rows] for name, column in EXPECTED.items()}
    assert read(SAME_TABLE["empty rows"], select=select) == expected
    assert read(json.dumps(EXPECTED), select=select, name="r.json") == expected


@pytest.mark.parametrize("second", ["m,ms,acc", "ms,acc,m", "m,loss,time", "M,acc,mem,ms", "m,acc,mem"])
def test_joined_files_with_other_columns_are_refused(read, second):
    with pytest.raises(ValueError, match="row 2 below the header is a second header"):
        read(f"m,acc,ms\na,0.9,12\n{second}\nb,30,0.8\n", ["acc", "ms"])


@pytest.mark.parametrize("header", ["m,acc", ",acc", "m,5shot", '\ufeff"m","acc"'])
def test_joined_files_with_the_same_columns_are_one_table(read, header):
    name = header.split(",")[1].strip('"')
    assert read(f"{header}\na,1\n{header}\nb,2\n", name)[name] == [1, 2]


@pytest.mark.parametrize("note", ["x", ""])
def test_a_row_that_is_cut_off_is_left_out_with_a_warning(read, note):
    start = f"m,acc,ms,note\na,0.9,1250,{note}\nc,0.85,1"
    with pytest.warns(UserWarning, match="row 2 below the header is left out, since the file ends"):
        assert read(start, ["acc", "ms"])["ms"] == [1250]
    with warnings.catch_warnings(action="error"):
        assert read(start + "300,", ["acc", "ms"])["ms"] == [1250, 1300]


def test_hashes_stay_text(read):
    assert read("commit,n\n1234e56,1e5\n8765432,2\n", ()) == {"commit": ["1234e56", "8765432"], "n": [1e5, 2]}


@pytest.mark.parametrize(("separator", "cell"), [(";", "1.250"), (";", "1,250"), ("\t", "1.250")])
def test_what_may_be_thousands_is_refused(read, separator, cell):
    content = f"m BLEU ms\na 91 {cell}\nb 90 980\n".replace(" ", separator)
    with pytest.raises(ValueError, match="set decimal to"):
        read(content)
    assert read(content, decimal=cell[1])["ms"] == [1.25, 980]


def test_pandas_default_json_is_read(read):
    pandas = pytest.importorskip("pandas")
    assert read(pandas.DataFrame(EXPECTED, index=[7, 3]).to_json(), name="r.json") == EXPECTED


@pytest.mark.parametrize(("count", "expected"), [(1, [(0.1, 0.25)]), (3, [(0.1, 0.5), (0.2, 0.75)])])
def test_rays_log_gives_the_last_iteration_of_each_trial(tmp_path, count, expected):
    rows = [
        {"loss": loss, "trial_id": trial, "training_iteration": step, "config": {"lr": lr}}
        for loss, trial, step, lr in [(0.25, "a", 1, 0.1), (0.5, "a", 2, 0.1), (0.75, "b", 1, 0.2)]
    ]
    (tmp_path / "result.json").write_text("".join(json.dumps(row) + "\n" for row in rows[:count]))
    study = pt.Study({"lr": pt.Float(0, 1)}, minimize="loss")
    study.add_trials(tmp_path / "result.json")
    assert [(trial.params["lr"], trial.metrics["loss"]) for trial in study.trials] == expected


@pytest.mark.parametrize("header", ["params_lr,values_loss", "params.lr,metrics.loss", "config/lr,loss"])
def test_other_tools_prefixes_are_found(read, header):
    assert read(f"{header}\n0.1,2\n", "loss", ["lr"]) == {"lr": [0.1], "loss": [2]}
