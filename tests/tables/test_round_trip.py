import csv

from hypothesis import given, settings
from hypothesis import strategies as st

from paretune.tables import read_table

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
