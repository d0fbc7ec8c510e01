import json
import re
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pytest

import paretune as pt
from paretune import report
from paretune.report import page
from tests.report.studies import MARKUP, STUDIES, EveryOther, searched, sphere


class Page(HTMLParser):
    """A page's elements, its visible text, its figures, and the cells of its table."""

    def __init__(self, markup):
        super().__init__()
        self.tags, self.attributes, self.text, self.scripts, self.rows = [], [], "", [], []
        self.feed(markup)
        self.figures = json.loads(self.scripts[0])["figures"] if self.scripts else {}

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
        if tag == "script":
            self.scripts.append("")

    def handle_endtag(self, tag):
        self.tags.append(f"/{tag}")

    def handle_data(self, data):
        if self.tags[-1] == "script":
            self.scripts[-1] += data
        elif self.tags[-1] != "style":
            self.text += data
        if self.rows and self.tags[-1] in ("td", "th", "button"):
            self.rows[-1][-1] += data


@pytest.fixture
def written(tmp_path):
    return lambda study: Page(report.write(study, tmp_path / "report.html").read_text(encoding="utf-8"))


@pytest.mark.slow
@pytest.mark.parametrize("name", STUDIES)
@pytest.mark.filterwarnings("error")
def test_every_shape_of_study_gets_one_page_that_fetches_nothing(name, written):
    study = STUDIES[name]()
    shown = written(study)
    assert len(shown.rows[1:]) == len(study.trials)
    assert next(iter(shown.figures)) == "front"
    assert len(shown.scripts) == 3
    assert all(value.startswith(("#", "data:")) for key, value in shown.attributes if key in ("src", "href"))


def test_the_page_opens_with_the_pick_and_has_every_part(tmp_path):
    study = STUDIES["two"]()
    path = study.report(tmp_path / "new" / "folder" / "tuning.html")
    shown, best = Page(path.read_text(encoding="utf-8")), study.best()
    assert f"RecommendedTrial {best.number}" in shown.text
    assert shown.rows[1][:2] == [str(best.number), "Recommended"]
    assert {int(row[0]) for row in shown.rows if row[1] in ("Recommended", "Front")} == set(
        study.front.numbers
    )
    assert list(shown.figures) == [
        "front",
        "progress",
        "generations",
        "importance",
        "effects-0",
        "effects-1",
        "parallel",
    ]
    assert "3 ×FloatingPointError: the loss diverged" in shown.text
    assert "batch = 64 lies at the high end" in shown.text
    assert f"latency = {study.reference_point()['latency']:.4g}" in shown.text
    assert "thinned" not in shown.text


def test_a_conditional_setting_is_blank_where_it_does_not_apply(written):
    header, *rows = written(STUDIES["one"]()).rows
    pairs = {(row[header.index("optimizer")], row[header.index("momentum")] == "") for row in rows}
    assert pairs == {("sgd", False), ("adam", True)}


def test_markup_stays_text_and_lookalike_choices_stay_apart(tmp_path):
    shown = Page(STUDIES["awkward"]().report(tmp_path / "a.html", title=MARKUP).read_text(encoding="utf-8"))
    header, *rows = shown.rows
    assert "img" not in shown.tags
    assert shown.text.startswith(MARKUP)
    assert f"ValueError: broke{MARKUP}" in shown.text
    assert {row[header.index("mixed")] for row in rows} == {"0", "False", "0.0", "None", "'0'"}
    assert {"∞", "-∞"} <= {row[header.index(f"loss{MARKUP}")] for row in rows}


@pytest.mark.parametrize(
    ("name", "reason"), [("hopeless", "no trial is complete yet"), ("out of limits", "the nearest is trial")]
)
def test_without_a_result_the_page_says_why(name, reason, written):
    assert reason in written(STUDIES[name]()).text


def test_the_final_score_is_among_the_events(written):
    study = STUDIES["one"]()
    study.evaluate_final(lambda trial: 0.75)
    assert f"Final score: trial {study.best().number}, score = 0.75" in written(study).text


@pytest.mark.slow
@pytest.mark.parametrize("objectives", [2, 3, 6])
def test_a_large_study_is_thinned_and_keeps_its_pick_and_its_ends(objectives, written, tmp_path):
    study = sphere(objectives, 20_000)
    shown = written(study)
    assert re.search(r"thinned to \d,\d\d\d of 20,000 trials", shown.text)
    kept = {study.best(name).number for name in [None, *study.objectives]}
    assert kept <= {int(row[0]) for row in shown.rows[1:]}
    assert (tmp_path / "report.html").stat().st_size < 10_000_000


@pytest.mark.slow
def test_long_texts_cannot_make_the_page_too_large(written, tmp_path):
    columns = {f"note {index}": [f"{'<' * 150}{row}" for row in range(800)] for index in range(12)}
    shown = written(report.from_table({"loss": np.arange(800.0), **columns}, minimize="loss"))
    assert (tmp_path / "report.html").stat().st_size <= page.MAX_BYTES
    assert "of 800 rows" in shown.text


def test_a_plain_table_gets_the_same_page(written, tmp_path):
    (tmp_path / "runs.csv").write_text(
        "model;BLEU;ms\nbase;20,5;30\nbig;24;90\nbroken;;\nslow;20;95\nmid;23,5;40\n"
    )
    shown = written(report.from_table(tmp_path / "runs.csv", maximize="bleu", minimize="ms"))
    assert shown.rows == [
        ["row", "outcome", "ms", "bleu", "model"],
        ["4", "Recommended", "40", "23.5", "mid"],
        ["0", "Front", "30", "20.5", "base"],
        ["1", "Front", "90", "24", "big"],
        ["3", "Dominated", "95", "20", "slow"],
        ["2", "Failed", "", "", "broken"],
    ]


@pytest.mark.parametrize("table", [{"a": [1, 2], "b": [2, 1]}, {"a": [], "b": [], "x": []}])
def test_a_table_needs_neither_settings_nor_rows(table, written):
    assert len(written(report.from_table(table, minimize=["a", "b"])).rows[1:]) == len(table["a"])


def test_a_tables_other_columns_may_hold_anything(written):
    columns = {
        "day": np.arange(20).astype("datetime64[D]"),
        "layers": [[1, row] for row in range(20)],
        "nothing": [None] * 20,
        "huge": [10**400 + row for row in range(20)],
        "exact": [2**53 + 1 + row for row in range(20)],
        "endless": [np.inf] * 8 + list(range(12)),
    }
    first = written(report.from_table({"loss": range(20), **columns}, minimize="loss")).rows[1]
    assert first[3:] == ["1970-01-01", "[1, 0]", "", "1" + "0" * 198 + "…", "9007199254740993", "∞"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["curves", "awkward"])
def test_an_exported_table_keeps_its_states(name, written):
    study = STUDIES[name]()
    exported = written(report.from_table(study.table(), minimize=list(study.objectives)))
    assert [row[:4] for row in exported.rows[1:]] == [row[:4] for row in written(study).rows[1:]]


@pytest.mark.slow
def test_the_published_front_of_a_real_table(public_data, written):
    table = report.from_table(
        public_data("hpo_nmt") / "so-en.csv", maximize="dev_bleu", minimize="dev_gpu_time"
    )
    header, *rows = written(table).rows
    assert all((row[1] != "Dominated") == (row[header.index("pareto")] == "1") for row in rows)


def test_a_report_is_not_passed_off_as_a_pdf(tmp_path):
    with pytest.raises(ValueError, match=r"name it paper\.html"):
        searched(trials=2, maximize="accuracy").report(tmp_path / "paper.pdf")


def test_a_report_never_replaces_another_kind_of_file(tmp_path):
    (tmp_path / "tune.db").write_text("trials")
    with pytest.raises(FileExistsError, match=r"not an \.html file"):
        searched(trials=2, maximize="accuracy").report(tmp_path / "tune.db")
    assert (tmp_path / "tune.db").read_text() == "trials"


def test_a_bare_table_is_refused_with_the_remedy(tmp_path):
    with pytest.raises(TypeError, match="from_table"):
        report.write({"a": [1]}, tmp_path / "report.html")


def test_a_missing_extra_is_named_and_the_notebook_summary_does_without(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "plotly", None)
    study = STUDIES["two"]()
    for call in (lambda: study.report(tmp_path / "report.html"), lambda: report.plot_front(study)):
        with pytest.raises(ImportError, match="needs the extra 'plot'"):
            call()
    assert Page(study._repr_html_()).rows[1][0] == f"{study.best().number} (recommended)"


@pytest.mark.parametrize("name", STUDIES)
def test_the_notebook_summary_is_small_and_has_no_script(name):
    study = STUDIES[name]()
    shown = Page(study._repr_html_())
    assert shown.text.startswith(f"{len(study.trials)} trial")
    assert not {"script", "img"} & set(shown.tags)
    assert len(shown.rows[1:]) == min(len(study.front), 10)


def test_a_report_does_not_disturb_the_search(tmp_path):
    def run(callbacks):
        study = pt.Study({"x": pt.Float(0, 1)}, minimize="loss", seed=0)
        study.optimize(lambda trial: trial.params["x"], trials=3, callbacks=callbacks)
        return [trial.params for trial in study.trials]

    assert run(lambda study, _: study.report(tmp_path / "live.html")) == run(())


def test_importing_the_package_loads_no_plotly():
    code = "import sys, paretune.report; sys.exit('plotly' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("state", ["PRUNED", "crashed"])
def test_another_tools_unfinished_row_is_not_recommended(state):
    table = {"x": [1, 2], "loss": [0.1, 0.5], "State": [state, "COMPLETE"]}
    assert report.from_table(table, minimize="loss").front.tolist() == [1]


def test_notes_the_cost_and_paused_and_discarded_trials_show(written):
    class Pausing(EveryOther):
        def decide(self, number, step, metrics):
            return pt.stoppers.Decision.PAUSE if number == 2 else pt.stoppers.Decision.CONTINUE

    study = pt.Study({"x": pt.Float(0, 1)}, minimize="loss", cost="usd", stopper=Pausing(), resumable=True)
    for loss in (0.1, 0.5, 0.2):
        trial = study.ask()
        trial.report({"loss": loss, "usd": 2.5})
        study.tell(trial)
    study.discard(0)
    study.add_note(MARKUP, 0)
    shown = written(study)
    assert [row[:2] for row in shown.rows[1:]] == [["1", "Best"], ["2", "Paused"], ["0", "Discarded"]]
    assert "5 usd spent" in shown.text
    assert shown.text.count(f"Note on trial 0: {MARKUP}") == 1
    assert {trace["name"] for trace in shown.figures["curves"]["data"]} == {"Best", "Paused"}
