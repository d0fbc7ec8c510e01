"""`require=`: text gives what Python would, and no sampler proposes a violation."""

import inspect
import math

import numpy as np
import pytest

import paretune as pt
from paretune.samplers import Sampler
from paretune.space import Space
from paretune.space.rules import Rules, all_hold

SPACE = {
    "width": pt.Int(8, 256),
    "heads": pt.Ordinal([1, 2, 3, 4, 8]),
    "lr": pt.Float(1e-4, 1, log=True),
    "optimizer": pt.Choice(["sgd", "adam", "adamw"]),
    "depth": pt.Choice([None, 2, 6]),
    "layers": pt.Choice([(8,), (8, 8), (32, 16, 8)]),
    "gated": pt.Choice([False, True]),
    "key": pt.Int(0, 2**62),
    "momentum": pt.Float(0.5, 1, when={"optimizer": "sgd"}),
}
CUBE = {name: pt.Float(0, 1) for name in "abcd"}
exported = [getattr(pt.samplers, name) for name in pt.samplers.__all__]
SAMPLERS = [
    own for own in exported if inspect.isclass(own) and issubclass(own, Sampler) and own is not Sampler
]


def verdicts(rule, settings=SPACE):
    space = Space(settings)
    cells = space.decode(np.random.default_rng(0).random((300, len(space))))
    params = [space.params(cells, row) for row in range(len(cells))]
    return all_hold(Rules(rule, space).conditions, space, cells).tolist(), params


@pytest.mark.parametrize(
    "rule",
    [
        "width % heads == 0",
        "16 <= width // heads < 64",
        "not (lr > 0.01 and optimizer != 'sgd')",
        "optimizer in ('sgd', 'adam') or heads not in [1, 3]",
        "'adam' in optimizer",
        "depth is None or 2 ** depth <= width",
        "layers == (8, 8) or sum(layers) > width - layers[0]",
        "len(layers) * heads < 7",
        "width * (2 if gated else 1) <= 200",
        "lr < 0.01 if gated else width > 100",
        "gated",
        "(lr > 0.01) + (width > 100) + gated <= 1",
        "(lr > 0.01) - (width > 100) == 0",
        "key % 3 == 1",
        "(optimizer, heads) in [('sgd', 1), ('adam', 2)]",
        "4 in (heads, width)",
        "max(width, 40 * heads, 90) < 150 and abs(log10(lr) + 2) < 1",
        "optimizer != 'sgd' or momentum > 0.9",
        "optimizer == 'adam' and lr < 0.01 or optimizer == 'sgd' and momentum > 0.9",
        " width >\n100 ",
    ],
)
def test_text_means_what_it_does_in_python(rule):
    found, params = verdicts(rule)
    assert found == [bool(eval(f"({rule})", {"log10": math.log10}, own)) for own in params]
    assert 0 < sum(found) < len(found)


@pytest.mark.parametrize("rule", ["momentum > 0.9", "not momentum <= 0.9"])
def test_a_rule_on_an_inactive_setting_holds(rule):
    found, params = verdicts(rule)
    assert found == [own.get("momentum", 1) > 0.9 for own in params]


def test_any_name_can_be_written():
    found, params = verdicts(
        "model.depth < `lambda` + `a-b`", dict.fromkeys(["model.depth", "lambda", "a-b"], CUBE["a"])
    )
    assert found == [own["model.depth"] < own["lambda"] + own["a-b"] for own in params]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("widht > 3", "did you mean 'width'"),
        ("width = 3", "is no expression"),
        ("", "names no setting"),
        ("width % heads", "is no condition"),
        ("width > 3 & heads > 1", "write `and`"),
        ("__import__('os').getcwd() == width", "calls"),
        ("width.__class__ == 1", "is no setting"),
        ("[x for x in layers] == width", "ListComp"),
        ("depth < 3", "cannot be evaluated"),
        ("'a' * 10 ** 12 == optimizer", "cannot be evaluated"),
        ("-" * 5000 + "width > 0", "nested"),
        ("width > 9 ** 9 ** 9 ** 9", "no settings meet"),
        (["width > 100", "lr > 0", "width < 50"], "'width < 50' together with 'width > 100'"),
        ("lr * width == 1", "never meet an equation"),
        (lambda params: False, "<lambda>"),
    ],
    ids=lambda value: "function" if callable(value) else str(value)[:30],
)
def test_bad_rules_are_refused_before_anything_is_stored(rule, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        pt.Study(SPACE, minimize="loss", require=rule, storage=tmp_path / "a.db")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("require", [3, {"width": 3}, [True], lambda params: None])
def test_what_is_no_rule_is_refused(require):
    with pytest.raises(TypeError, match=r"rule|require"):
        pt.Study(SPACE, minimize="loss", require=require)


@pytest.mark.slow
@pytest.mark.parametrize("kind", SAMPLERS, ids=lambda kind: kind.__name__)
def test_no_sampler_proposes_a_violation(kind):
    space = {name: SPACE[name] for name in ("width", "heads", "lr")}
    rules = ["width % heads == 0", lambda params: params["lr"] * params["width"] < 2]
    study = pt.Study(space, minimize="loss", require=rules, sampler=kind(), seed=0)
    study.optimize(lambda trial: -trial.params["lr"] * trial.params["heads"], trials=30)
    table = study.table()
    assert len(set(zip(table["width"], table["heads"], table["lr"], strict=True))) == 30
    assert (table["width"] % table["heads"] == 0).all() and (table["lr"] * table["width"] < 2).all()


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["max(a, b, c, d) < 0.1", lambda params: max(params.values()) < 0.1])
def test_a_rare_region_is_covered_evenly(rule):
    study = pt.Study(CUBE, minimize="loss", require=rule, sampler=pt.samplers.Random(), seed=0)
    points = np.array(list(study.ask_batch(1000).params.values()))
    assert points.max() < 0.1
    assert np.quantile(points, [0.1, 0.5, 0.9], axis=1) == pytest.approx(
        np.tile([[0.01], [0.05], [0.09]], 4), abs=0.012
    )


@pytest.mark.slow
def test_rules_that_are_rare_only_together_are_met():
    names = [f"x{index}" for index in range(12)]
    study = pt.Study(dict.fromkeys(names, CUBE["a"]), minimize="loss", require=" < ".join(names), seed=0)
    study.optimize(lambda trial: trial.params["x5"], trials=10)
    assert all(list(own.params.values()) == sorted(own.params.values()) for own in study.trials)


@pytest.mark.slow
@pytest.mark.parametrize(("sampler", "trials"), [(pt.samplers.GP(), 30), (pt.samplers.ParetoCMA(), 500)])
def test_an_optimum_on_the_border_of_a_rare_region_is_found(sampler, trials):
    losses = []
    for seed in range(3):
        study = pt.Study(CUBE, maximize="gain", require="a + b + c + d <= 0.22", sampler=sampler, seed=seed)
        study.optimize(lambda trial: sum(map(math.sqrt, trial.params.values())), trials=trials)
        losses.append(1 - study.best().metrics["gain"] / (4 * math.sqrt(0.055)))
    assert 0 <= np.median(losses) < 0.02


@pytest.mark.slow
def test_a_finite_space_ends_after_exactly_the_allowed_settings():
    study = pt.Study(dict.fromkeys("ab", pt.Int(1, 1000)), minimize="loss", require="a * b == 36")
    study.optimize(lambda trial: trial.params["a"])
    assert sorted(study.table()["a"]) == [1, 2, 3, 4, 6, 9, 12, 18, 36]
    with pytest.raises(pt.ExhaustedError, match="a \\* b == 36"):
        study.ask()


def test_candidates_and_hand_picked_settings_are_held_to_the_rules():
    space = {"a": pt.Int(1, 9)}
    study = pt.Study(space, minimize="loss", require="a % 2 == 0", candidates={"a": [1, 2, 3, 4]})
    with pytest.raises(ValueError, match="break the rule 'a % 2 == 0'"):
        study.enqueue({"a": 3})
    study.optimize(lambda trial: 0.0)
    assert sorted(study.table()["a"]) == [2, 4]


@pytest.mark.slow
def test_text_is_stored_until_other_rules_are_given(tmp_path):
    def gaps(trials, storage="a.db", **rules):
        study = pt.Study(
            CUBE, minimize="loss", storage=tmp_path / storage, sampler=pt.samplers.Random(), seed=0, **rules
        )
        before = len(study.trials)
        study.optimize(lambda trial: 0.0, trials=trials)
        return (study.table()["a"] - study.table()["b"])[before:]

    assert [*gaps(5, require="a < b"), *gaps(40)] == list(gaps(40, "whole.db", require="a < b"))
    pt.Study.load(tmp_path / "a.db").copy(tmp_path / "copy.db")
    assert (gaps(80, "copy.db") < 0).all()
    assert (gaps(50, require=lambda params: params["a"] > params["b"]) > 0).all()
    with pytest.raises(ValueError, match="give require= again"):
        gaps(60)
    assert set(np.sign(gaps(200, require=[]))) == {-1, 1}
