import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paretune as pt
from paretune.tables import as_columns, read_table, write_table
from paretune.tables.export import write_csv

pytestmark = pytest.mark.slow

TEXT = st.text("ab ,;|\t\"'\n#\\é", max_size=6).map(lambda text: f"x{text}y")
QUOTED_START = st.sampled_from(['"a" b', ",a", "#a", "\\"])
ROWS = st.lists(st.tuples(TEXT | QUOTED_START, st.floats(allow_nan=False), TEXT), min_size=1, max_size=5)


@settings(max_examples=60)
@given(
    rows=ROWS,
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    above=st.sampled_from([[], [["Title"], []], [["two\nlines", "x"]], [[], [], ['5" disks']]]),
)
def test_whatever_the_csv_module_writes_is_read_back(
    tmp_path_factory, rows, separator, line_end, quoting, above
):
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator=line_end, quoting=quoting)
        writer.writerows([*above, ["name", "loss", "note"], *rows])
    assert list(zip(*read_table(path, "loss").values(), strict=True)) == rows


PIECES = [
    *"ab1.,;|\t\"' \n\r=+-@#_\ufeff\u00a0\0",
    "e\u0301",
    "loss",
    "1",
    "nan",
    "TRUE",
    "n/a",
    "Total",
    "```",
]
ANY_TEXT = st.lists(st.sampled_from(PIECES), max_size=5).map("".join) | st.text(max_size=8)
NAMES = st.lists(ANY_TEXT.filter(bool), min_size=2, max_size=4, unique=True)
SUFFIXES = st.sampled_from(["csv", "tsv", "json"])


@settings(max_examples=150, derandomize=True)
@given(names=NAMES, suffix=SUFFIXES, names_metric=st.booleans(), data=st.data())
def test_any_names_and_text_are_read_back(tmp_path_factory, names, suffix, names_metric, data):
    count = data.draw(st.integers(1, 3))
    cells = st.lists(ANY_TEXT | st.sampled_from(names) | st.none(), min_size=count, max_size=count)
    metric = data.draw(st.sampled_from(names))
    table = {name: [1.125, 250.0, 0.1][:count] if name == metric else data.draw(cells) for name in names}
    path = tmp_path_factory.getbasetemp() / f"any.{suffix}"
    write_table(table, path)
    found = read_table(path, [metric] if names_metric else [])
    assert {name: column.tolist() for name, column in found.items()} == table


@settings(max_examples=100, derandomize=True)
@given(
    name=ANY_TEXT.filter(bool),
    values=st.lists(ANY_TEXT | st.sampled_from([None, 1, 1.0, True]), min_size=1, max_size=5, unique_by=repr),
    suffix=SUFFIXES,
)
def test_any_choices_come_back_into_a_study(tmp_path_factory, name, values, suffix):
    path = tmp_path_factory.getbasetemp() / f"choices.{suffix}"
    study, copy = (pt.Study({name: pt.Choice(values)}, minimize="metric", seed=0) for _ in range(2))
    study.add_trials({name: values, "metric": [float(index) for index in range(len(values))]})
    write_table(study.table(), path)
    copy.add_trials(path)
    assert repr([trial.params[name] for trial in copy.trials]) == repr(values)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json"])
@pytest.mark.parametrize("name", ["P(y|x)", "a;b", "n" * 200_000], ids=lambda name: name[:6])
def test_long_cells_and_cells_that_look_like_rows_are_read_back(tmp_path, name, suffix):
    table = {name: ["x" * 2_000_000, "a\nb,1\nc", "Answer: ", "Answer:"], "loss": [1.0, 2.0, 3.0, 4.0]}
    write_table(table, tmp_path / f"t.{suffix}")
    assert {key: c.tolist() for key, c in read_table(tmp_path / f"t.{suffix}", "loss").items()} == table


@settings(max_examples=200, derandomize=True)
@given(text=ANY_TEXT | st.just("a;=1+1;"), written=st.sampled_from(",\t"), opened=st.sampled_from(",;\t"))
def test_no_separator_opens_a_formula(text, written, opened):
    file = io.StringIO(newline="")
    write_csv(as_columns({"n": [1], "text": [text], "more": [text]}), file, written)
    rows = csv.reader(io.StringIO(file.getvalue(), newline=""), delimiter=opened)
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in rows for cell in row)
