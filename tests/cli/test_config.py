import inspect
from pathlib import Path

import pytest

import paretune as pt
from paretune.cli.arguments import Template
from paretune.cli.config import KEYS, read_config

GOOD = """\
command = "echo 'two words'"
minimize = "loss"
trials = 3
sampler = { type = "paretocma", population = 8 }

[space]
lr = { type = "float", low = 1e-5, high = 0.1, log = true }
"net.width" = { type = "int", low = 1, high = 9, when = { lr = { low = 1e-3, high = 0.1 } } }
"""


def test_a_file_becomes_the_arguments_of_a_study(tmp_path):
    (tmp_path / "big.toml").write_text("\ufeff" + GOOD, "utf-8", newline="\r\n")
    config = read_config(tmp_path / "big.toml")
    assert (config.command, config.run) == (["echo", "two words"], {"trials": 3})
    assert config.study["storage"] == tmp_path / "big.db"
    assert config.study["sampler"].population == 8
    assert repr(config.study["space"]["net.width"]) == repr(pt.Int(1, 9, when={"lr": pt.Float(1e-3, 0.1)}))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("minimize", "minimise", "unknown key 'minimise'; did you mean 'minimize'"),
        ("log =", "logg =", "space.lr: unknown key 'logg'; did you mean 'log'"),
        ('type = "float"', 'typ = "float"', "space.lr: unknown key 'typ'; did you mean 'type'"),
        ('type = "float", ', "", "space.lr: give its type"),
        ('"float"', '"flaot"', "did you mean 'float'"),
        ("low = 1e-5, ", "", "space.lr: the key 'low' is missing"),
        ("1e-5", '"1e-5"', "space.lr: low must be a number"),
        ("population", "populaton", "sampler: unknown key 'populaton'"),
        ('"net.width"', "net.width", 'needs quotes, as in "net.width"'),
        ("[space]", "[space]\nworkers = 4", "move it above"),
        ("[space]", "[spaces]", "did you mean 'space'"),
        ("trials = 3", "", "give trials, budget or timeout"),
        ("trials = 3", 'trials = "3"', "trials must be a whole number"),
        ("trials = 3", "trials = ", "not valid TOML"),
        ('minimize = "loss"', "", "at least one objective"),
        ("'two words'", "a > b", "without a shell"),
        ("'two words'", "--rate={lrr}", "names no setting; did you mean 'lr'"),
        ("'two words'", "{net.width}", "sometimes absent"),
        ("trials = 3", "trials = 3\npattern = 'loss=(.*)'", "does not find 'loss'"),
        ("trials = 3", "trials = 3\npattern = { loss = '(' }", "no regular expression"),
        ("trials = 3", "trials = 3\narguments = '{name}'", "must hold {value}"),
        ("trials = 3", "trials = 3\nmetrics_file = '{trial.dir}/m'", "did you mean 'trial.directory'"),
        ("trials = 3", "trials = 3\npreset = 'xgbost'", "did you mean 'xgboost'"),
        ("trials = 3", "trials = 3\nlearn_from = 'gone.csv'", "gone.csv"),
        ("echo", "no-such-program", "'no-such-program' is not found"),
    ],
)
def test_a_fault_is_named_before_anything_is_stored(paretune, old, new, message):
    Path("tune.toml").write_text(GOOD.replace(old, new))
    assert message in paretune("run tune.toml").refusal
    assert not Path("tune.db").exists()


def test_every_argument_of_a_study_has_its_key():
    assert inspect.signature(pt.Study).parameters.keys() <= set(KEYS)


def test_a_preset_is_a_space_that_can_be_changed(tmp_path):
    def space_of(text):
        (tmp_path / "t.toml").write_text(text)
        return read_config(tmp_path / "t.toml").study["space"]

    assert space_of('preset = "xgboost"').keys() == pt.presets.xgboost().keys()
    space = space_of(
        'preset = { type = "mlp", prefix = "m.", without = ["alpha"] }\n[space]\namp.type = "flag"'
    )
    assert (type(space), set(space)) == (pt.presets.Preset, {*pt.presets.mlp("m.", alpha=None), "amp"})


def test_settings_become_separate_arguments():
    space = {
        "kind": pt.Choice(["a b; $(c) {x}"]),
        "x": pt.Float(-1e-5, -1e-5),
        "deep": pt.Choice([False, True]),
        "sizes": pt.Choice([[1, 2]]),
        "depth": pt.Int(3, 3, when={"deep": True}),
        "skip": pt.Int(1, 1, when={"deep": True}),
    }
    study = pt.Study(space, minimize="loss")
    template = Template(["go", "k={kind}", "-d", "{depth}", '{"a": {trial.number}}'], space)
    rest = ["--x", "-0.00001", "--deep", "false", "--sizes", "[1, 2]"]
    study.enqueue({"deep": False})
    assert template.filled(study.ask()) == ["go", "k=a b; $(c) {x}", '{"a": 0}', *rest]
    words = template.filled(study.ask())
    assert (words[2:4], words[-2:]) == (["-d", "3"], ["--skip", "1"])
