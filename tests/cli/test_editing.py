import io
from pathlib import Path

import pytest

import paretune as pt
from paretune.storage import study_names


@pytest.fixture(autouse=True)
def stored(paretune):
    def objective(trial):
        (trial.directory / "model").write_text(str(trial.number))
        return {"loss": float("nan") if trial.number == 1 else trial.number, "ms": -trial.number}

    with pt.Study(
        {"x": pt.Float(0, 1)}, minimize="loss", sampler=pt.samplers.Random(), storage="t.db"
    ) as study:
        study.optimize(objective, trials=5)


def loaded(storage="t.db", name=None):
    return pt.Study.load(storage, name)


def test_trials_are_discarded_and_retried(paretune):
    assert "3 trials discarded" in paretune("discard t.db 0,4 3-4").err
    assert "1 trial will run again" in paretune("retry t.db").err
    assert [t.state for t in loaded().trials] == [
        "discarded",
        "running",
        "complete",
        "discarded",
        "discarded",
    ]


def test_notes_and_metrics_are_added(paretune):
    paretune("note t.db --trial 2", "too hot")
    paretune("annotate t.db 2 loss=-.5 chip=A=1")
    assert loaded().best().metrics == {"loss": -0.5, "ms": -2, "chip": "A=1"}
    assert {"kind": "note", "text": "too hot", "trial": 2} in loaded().notes


def test_settings_and_objectives_are_added(paretune):
    Path("t.toml").write_text('command = "echo"\n[space]\nbits = { type = "choice", values = ["8", "16"] }')
    paretune("add-setting t.toml bits --value 8")
    paretune("add-setting t.db shift --value -1", '{ type = "int", low = -2, high = 2 }')
    paretune("add-objective t.db --minimize ms")
    assert loaded().trials[0].params | {"x": 0} == {"x": 0, "bits": "8", "shift": -1}
    assert len(loaded().front) == 4


def test_a_study_is_copied_renamed_and_deleted_with_its_files(paretune):
    paretune("copy t.db t.db --new-name b")
    paretune("rename t.db c --name b")
    assert "name" in paretune("delete t.db --yes").refusal
    paretune("delete t.db --yes --name", study_names("t.db")[0])
    assert study_names("t.db") == ["c"]
    assert (loaded().trials[3].directory / "model").read_text() == "3"
    assert len(list(Path().glob("**/model"))) == 5


@pytest.mark.parametrize(("command", "left"), [("delete", 0), ("remove-files", 1)])
def test_nothing_is_deleted_without_consent(paretune, monkeypatch, command, left):
    assert "--yes" in paretune(f"{command} t.db").refusal
    for answer, expected in [("\n", 5), ("y\n", left)]:
        monkeypatch.setattr("sys.stdin", type("Terminal", (io.StringIO,), {"isatty": lambda _: True})(answer))
        paretune(f"{command} t.db")
        assert len(list(Path().glob("**/model"))) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("discard t.db", "name the trials"),
        ("discard t.db 0 3-99999999999", "there is no trial"),
        ("discard t.db 3-1", "numbers or ranges"),
        ("retry t.db 1 2", "trial 2 is complete"),
        ("annotate t.db 2 loss", "NAME=VALUE"),
        ("annotate t.db 2 loss=nan", "discard it"),
        ("add-setting t.db y --value 1", "describe 'y'"),
        ("add-setting t.db y float --value 1", "is described as"),
        ("add-objective t.db --minimize size", "size"),
        ("copy t.db t.db", "another name"),
        ("discard none.db 0", "none.db"),
    ],
)
def test_a_refused_edit_changes_nothing(paretune, line, message):
    before = paretune("export t.db").out
    assert message in paretune(line).refusal
    assert paretune("export t.db").out == before
