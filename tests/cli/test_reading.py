from pathlib import Path

import pytest

import paretune as pt

RESULTS = """\
My runs

model;id;layers;bleu;ms
small;007;2;21,5;12,25
=wide;008;4;23,25;1250,5
slow;009;4;20;2000
crashed;010;8;;
base;011;3;23;18,5
"""
GOAL = "--maximize BLEU --minimize ms"


@pytest.fixture
def results(paretune):
    Path("results.csv").write_text(RESULTS)


@pytest.fixture
def study(paretune):
    study = pt.Study(
        {"x": pt.Int(0, 9)}, minimize="cost", maximize="gain", at_most={"cost": 8}, storage="tune.db"
    )
    for x, gain in [(1, 1), (2, 8), (3, 2), (7, 9), (9, 20), (4, float("nan"))]:
        study.enqueue({"x": x})
        study.tell(study.ask(), {"cost": x, "gain": gain, "memory": 100 - x})
    study.ask()
    return study


def test_the_front_of_a_table_keeps_its_other_columns(paretune, results):
    outcome = paretune(f"front results.csv {GOAL} --format json")
    assert outcome.rows == [
        {"model": "small", "id": "007", "layers": 2, "BLEU": 21.5, "ms": 12.25},
        {"model": "base", "id": "011", "layers": 3, "BLEU": 23, "ms": 18.5},
        {"model": "=wide", "id": "008", "layers": 4, "BLEU": 23.25, "ms": 1250.5},
    ]
    assert "1 of 5 rows" in outcome.err


def test_piped_output_is_plain(paretune, results):
    assert paretune(f"best results.csv {GOAL}").out.splitlines() == [
        "model  id   layers  BLEU    ms",
        "base   011       3    23  18.5",
    ]
    assert paretune(f"best results.csv bleu {GOAL} --format csv").out.splitlines() == [
        "model,id,layers,BLEU,ms",
        "'=wide,008,4,23.25,1250.5",
    ]


def test_text_cannot_steer_the_terminal(paretune):
    Path("t.csv").write_text('name,loss\n"\x1b[2J[red]a\nb",1\n')
    assert paretune("front t.csv --minimize loss").out.splitlines()[1].startswith(r"\x1b[2J[red]a\nb")


@pytest.mark.slow
def test_limits_apply_to_any_column(paretune, results):
    rows = paretune(f"best results.csv --metric BLEU {GOAL} --at-most layers=3 ms=15 --format json").rows
    assert [row["model"] for row in rows] == ["small"]
    assert (
        "the nearest is row 0, with ms = 12.25" in paretune(f"best results.csv {GOAL} --at-most ms=1").refusal
    )
    assert paretune(f"front results.csv {GOAL} --at-least BLEU=99 --format json").rows == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("front results.csv", "name the table's objectives"),
        ("front results.csv --minimize mss", "did you mean 'ms'"),
        ("front results.csv --minimize model", "holds no number"),
        ("front results.csv --minimize ms --at-most 5", "NAME=NUMBER"),
        ("best results.csv layers --minimize ms", "not an objective"),
        ("front nothing.csv --minimize ms", "nothing.csv: No such file"),
        ("status nothing.db", "nothing.db"),
        ("status results.csv", "not a paretune study"),
        ("compare results.csv --minimize ms --samplers Randm", "did you mean 'Random'"),
    ],
)
def test_bad_input_is_one_line(paretune, results, line, message):
    assert message in paretune(line).refusal
    assert sorted(path.name for path in Path().iterdir()) == ["results.csv"]


def test_a_running_study_is_read(paretune, study):
    assert paretune("status tune.db --format json").rows == [
        {"name": "default", "trials": 7, "running": 1, "complete": 5, "stopped": 0, "failed": 1, "front": 3}
        | {"paused": 0, "discarded": 0, "spent": pytest.approx(study.spent)}
    ]
    assert "Recommended: trial 1" in paretune("status tune.db").out
    assert [row["x"] for row in paretune("front tune.db --format json").rows] == [1, 2, 7]
    assert paretune("best tune.db --format json").rows[0]["number"] == study.best().number
    assert paretune("best tune.db gain --at-least memory=99 --format json").rows[0]["x"] == 1
    assert paretune("best tune.db --minimize memory --format json").rows[0]["x"] == 7


def test_an_export_gives_the_same_front_and_goes_back_in(paretune, study):
    assert len(paretune("export tune.db --format json").rows) == 7
    assert len(paretune("export tune.db --front").out.splitlines()) == 1 + 3
    assert "must end in" in paretune("export tune.db tune.db").refusal
    paretune("export tune.db -o all.csv")
    rows = paretune("front all.csv --minimize cost --maximize gain --at-most cost=8 --format json").rows
    assert [row["x"] for row in rows] == [1, 2, 7]
    assert pt.Study(study.space, minimize="cost", maximize="gain").add_trials("all.csv") == 6


def test_names_that_clash_do_not_change_a_study_s_front(paretune):
    space = {"size": pt.Int(1, 3), "state": pt.Choice(["stopped"])}
    study = pt.Study(space, minimize="size", storage="tune.db")
    assert paretune("front tune.db --format json").rows == []
    study.optimize(lambda trial: -trial.params["size"], trials=3)
    assert [row["size"] for row in paretune("front tune.db --format json").rows] == [3]


def test_compare_takes_a_study_with_its_space(paretune, study):
    outcome = paretune("compare tune.db --seeds 1 --samplers Random")
    assert "7 distinct rows; settings: x" in outcome.err
    assert outcome.out.splitlines()[1].startswith("Random")


def test_stopped_rows_never_reach_the_front(paretune):
    Path("t.csv").write_text("state,loss\nstopped,0\nPRUNED,1\ncomplete,2\n")
    assert paretune("front t.csv --minimize loss --format json").rows == [{"state": "complete", "loss": 2}]


def test_reports_lie_beside_their_source(paretune, study, results):
    pytest.importorskip("plotly")
    assert paretune("report tune.db").out == "tune.html\n"
    assert paretune(f"report results.csv {GOAL}").out == "results.html\n"
    assert "BLEU" in Path("results.html").read_text("utf-8")


def test_compare_names_its_settings_and_scores_each_sampler(paretune, public_data):
    pytest.importorskip("plotly")
    options = "--maximize dev_bleu --minimize dev_gpu_time --seeds 2 --trials 12 --plot p.html --format json"
    outcome = paretune(
        f"compare {options} --samplers random,ParetoCMA --", public_data("hpo_nmt") / "zh-en.csv"
    )
    assert [row["sampler"] for row in outcome.rows] == ["Random", "ParetoCMA"]
    assert {"ftb", "ftc", "fb", "fto", "fta", "fbp"} <= outcome.rows[0].keys()
    assert "118 distinct rows; settings: bpe_symbols" in outcome.err
    assert Path("p.html").exists()


def test_columns_that_are_carried_along_come_out_as_they_went_in(paretune, tmp_path):
    content = (
        "commit,python,lr,ok,n,loss,ms\n1234e56,3.10,1e-3,TRUE,n/a,0.1,2.0\n8765432,3.9,1,FALSE,+5,0.2,1.0\n"
    )
    (tmp_path / "runs.csv").write_text(content)
    line = "front runs.csv --minimize loss ms --format "
    assert paretune(line + "csv").out == content
    assert paretune(line + "table").out.split() == content.replace(",", " ").replace(".0\n", " ").split()
    assert list(paretune(line + "json").rows[0].values()) == ["1234e56", 3.1, 0.001, True, None, 0.1, 2]


def test_only_a_report_is_replaced_unasked(paretune, tmp_path):
    (tmp_path / "d.csv").write_text("x,loss\n1,2\n")
    (tmp_path / "d.html").write_text("<p>mine</p>")
    assert "d.html exists and is not a report" in paretune("report d.csv --minimize loss").refusal
    assert (tmp_path / "d.html").read_text() == "<p>mine</p>"
    assert paretune("report d.csv d.html --minimize loss").status == 0
    assert paretune("report d.csv --minimize loss").status == 0
