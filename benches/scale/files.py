"""Tables written and read in each format."""

from functools import partial

from benches.scale.case import Case
from benches.scale.filled import SPACE, filled_study
from paretune.tables import read_table, write_table


def _write(name: str, size: int):
    return partial(write_table, filled_study(size).table(), name)


def _read(name: str, size: int):
    table = filled_study(size).table()
    if name.endswith(".parquet"):
        import duckdb

        write_table(table, "trials.csv")
        duckdb.execute("SET enable_progress_bar = false").read_csv("trials.csv").write_parquet(name)
    else:
        write_table(table, name)
    return partial(read_table, name, ["accuracy", "latency"], SPACE)


FILES = [
    Case("`write_table`, .csv", partial(_write, "trials.csv")),
    Case("`write_table`, .json", partial(_write, "trials.json")),
    Case("`read_table`, .csv", partial(_read, "trials.csv")),
    Case("`read_table`, .json", partial(_read, "trials.json")),
    Case("`read_table`, .parquet", partial(_read, "trials.parquet")),
]
