import numpy as np
import pytest
from plotly.graph_objects import Figure

import paretune as pt
from paretune import report
from paretune.report import volumes
from tests.report.studies import STUDIES, searched, sphere, trained

NEEDED = {"plot_pairs": 2, "plot_generations": 2, "plot_front_3d": 3}
PLOTS = [name for name in report.__all__ if name.startswith("plot_")]


def traces(figure, name, mode="markers"):
    return [trace for trace in figure.data if trace.name == name and trace.mode == mode]


@pytest.mark.slow
@pytest.mark.parametrize("name", STUDIES)
@pytest.mark.filterwarnings("error")
def test_every_figure_of_every_study_passes_plotlys_validation(name):
    study = STUDIES[name]()
    for plot in PLOTS:
        if len(study.objectives) >= NEEDED.get(plot, 1):
            figure = getattr(report, plot)(study)
            assert isinstance(figure, Figure)
            # Plotly takes these ticks as they are, which the test in the browser confirms.
            for trace in figure.select_traces({"type": "parcoords"}):
                for axis in trace.dimensions:
                    axis.ticktext = None
            assert "<img" not in repr(figure.to_plotly_json())


def test_the_front_shows_the_studys_own_front_pick_and_limit():
    study = STUDIES["two"]()
    figure, best = report.plot_front(study), study.best()
    (pick,), (front,), (beyond,) = (
        traces(figure, name) for name in ("Recommended", "Front", "Beyond limits")
    )
    assert (pick.x[0], pick.y[0]) == (best.metrics["latency"], best.metrics["accuracy"])
    assert {*front.customdata, best.number} == set(study.front.numbers)
    assert f"width: {best.params['width']}" in pick.hovertext[0]
    assert len(beyond.x) == sum(
        t.metrics["latency"] > 9 or t.metrics["memory"] > 200 for t in study.trials if t.metrics
    )
    assert [shape.x0 for shape in figure.layout.shapes] == [9]


def test_objectives_can_be_chosen_and_ordered():
    study = STUDIES["three"]()
    (pick,) = traces(report.plot_front(study, ["accuracy", "memory"]), "Recommended")
    assert (pick.x[0], pick.y[0]) == (study.best().metrics["accuracy"], study.best().metrics["memory"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda study: report.plot_front(study, ["acuracy"]), "did you mean 'accuracy'"),
        (lambda study: report.plot_settings(study, "memory"), "not an objective"),
        (report.plot_front_3d, "at least 3 objectives"),
        (lambda study: report.plot_generations(study, size=0), "size must be at least 1"),
        (lambda _: report.plot_curves(trained(), "los"), "did you mean 'loss'"),
        (
            lambda _: report.plot_progress(report.from_table({"a": [1]}, minimize="a"), by_time=True),
            "no durations",
        ),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(STUDIES["two"]())


@pytest.mark.parametrize("name", ["two", "three"])
def test_progress_is_the_studys_hypervolume(name):
    study = STUDIES[name]()
    (line,) = report.plot_progress(study).data
    assert line.y == pytest.approx(study.hypervolume_history()[line.x.astype(int)])
    assert line.x[-1] == len(study.trials) - 1


def test_an_estimated_hypervolume_is_close_and_says_so(monkeypatch):
    study = sphere(5, 300)
    monkeypatch.setattr(volumes, "EXACT_FRONT", {})
    figure = report.plot_progress(study)
    exact = study.hypervolume_history()[figure.data[0].x.astype(int)]
    assert figure.data[0].y == pytest.approx(exact, abs=0.02 * exact[-1])
    assert "estimated" in figure.layout.meta["left_out"][0]


def test_the_best_value_follows_the_direction_and_the_limits():
    study = searched(maximize="accuracy", at_most={"latency": 5})
    (line,) = traces(report.plot_progress(study, by_time=True), "Best so far", "lines")
    assert line.y[-1] == study.best().metrics["accuracy"]
    assert (np.diff(line.y) >= 0).all()
    assert line.x[-1] == pytest.approx(sum(trial.duration for trial in study.trials))


def test_each_generation_is_the_front_of_the_trials_up_to_it():
    study = sphere(2, 50)
    points = np.column_stack([study.table()["f0"], study.table()["f1"]])
    figure = report.plot_generations(study, size=20)
    assert [trace.name for trace in figure.data] == ["1", "2", "3"]
    for trace, end in zip(figure.data, (20, 40, 50), strict=True):
        assert list(trace.x) == sorted(points[:end][pt.is_nondominated(points[:end]), 0])


def test_stops_are_marked_where_they_happened():
    study = trained()
    (stops,) = traces(report.plot_curves(study), "Stopped")
    stopped = [trial for trial in study.trials if trial.state == "stopped"]
    assert (stops.marker.symbol, list(stops.x)) == ("x", [3] * 10)
    assert list(stops.y) == [trial.metrics["loss"] for trial in stopped]


def test_lookalike_choices_get_five_places():
    study = STUDIES["awkward"]()
    labels = ("0", "False", "0.0", "None", "'0'")
    assert labels in [axis.ticktext for axis in report.plot_settings(study).select_xaxes()]
    (mixed,) = [axis for axis in report.plot_parallel(study).data[0].dimensions if axis.label == "mixed"]
    assert (mixed.ticktext, set(mixed.values)) == (labels, {0, 1, 2, 3, 4})


def test_parallel_axes_are_filtered_finely_and_mark_an_unset_setting():
    axes = {axis.label: axis for axis in report.plot_parallel(STUDIES["one"]()).data[0].dimensions}
    assert axes["<b>accuracy ↑</b>"].tickvals is None
    assert len(set(axes["lr"].ticktext)) == len(axes["lr"].tickvals) > 40
    assert axes["lr"].tickvals[axes["lr"].ticktext.index("0.001")] == -3
    assert (axes["momentum"].ticktext[0], axes["momentum"].tickvals[0]) == (
        "unset",
        min(axes["momentum"].values),
    )


def test_infinities_are_drawn_beyond_the_finite_values():
    figure = report.plot_front(STUDIES["awkward"]())
    x = {
        number: x for trace in figure.data for number, x in zip(trace.customdata or (), trace.x, strict=False)
    }
    assert (max(x, key=x.get), min(x, key=x.get)) == (3, 4)
    assert np.isfinite(list(x.values())).all()
    assert [shape.label.text for shape in figure.layout.shapes] == ["-∞", "∞"]


def test_one_diverged_trial_does_not_flatten_the_others():
    def objective(trial):
        return 1e12 if trial.number == 7 else trial.params["x"] - 0.5

    figure = report.plot_front(searched(objective, {"x": pt.Float(0, 1)}, minimize="loss"))
    assert -0.6 < figure.layout.yaxis.range[0] < figure.layout.yaxis.range[1] < 0.6
    assert figure.layout.updatemenus[0].buttons[1].args[0] == {"yaxis.autorange": True}


def test_several_studies_share_one_figure():
    goal = {"maximize": "accuracy", "minimize": "latency"}
    short, long = searched(trials=15, **goal), searched(trials=60, **goal)
    for given, labels in (
        ([short, long], ["Study 1", "Study 2"]),
        ({"<a>": short, "b": long}, ["&lt;a&gt;", "b"]),
    ):
        figure = report.plot_front(given)
        assert [trace.name for trace in figure.data if trace.showlegend] == labels
        for label, study in zip(labels, (short, long), strict=True):
            drawn = [x for trace in figure.data if trace.name == label for x in trace.x]
            assert sorted(drawn) == sorted(trial.metrics["latency"] for trial in study.front)
    lines = [trace for trace in report.plot_front([short, STUDIES["one"]()]).data if trace.mode == "lines"]
    assert lines[0].y[-1] == short.best("accuracy").metrics["accuracy"]
    assert len(report.plot_front([STUDIES["three"]()] * 2).data) == 18
    assert not report.plot_front([STUDIES["empty"](), STUDIES["hopeless"]()]).data


def test_studies_that_cannot_share_a_figure_are_refused():
    up, down = searched(trials=3, maximize="accuracy"), searched(trials=3, minimize="accuracy")
    with pytest.raises(ValueError, match="Study 1 maximizes accuracy; Study 2 minimizes accuracy"):
        report.plot_front([up, down])
    with pytest.raises(ValueError, match="at least one study"):
        report.plot_front([])
    with pytest.raises(TypeError, match="as one list"):
        report.plot_front(up, down)


def test_curves_have_real_steps_and_a_discarded_trial_is_nowhere():
    space = {"x": pt.Float(0, 1)}
    study = pt.Study(space, minimize="loss", step="tokens", cost="usd", sampler=pt.samplers.Random(), seed=0)
    for scale in (1, 2, 1000):
        trial = study.ask()
        for step in range(1, 201):
            rare = {"score": step / 200} if step % 50 == 25 else {}
            trial.report({"tokens": step * scale / 2, "usd": step, "loss": scale / step, **rare})
        study.tell(trial)
    study.discard(2)
    figure = report.plot_curves(study)
    assert [axis.title.text for axis in figure.select_yaxes()] == ["loss", "score"]
    assert figure.layout.xaxis.title.text == "tokens"
    assert max(np.nanmax(trace.x) for trace in figure.data) == 200
    best_scores = next(trace for trace in figure.data if trace.name == "Best" and trace.yaxis == "y2")
    assert list(best_scores.x[:-1]) == [12.5, 37.5, 62.5, 87.5]
    for plot in (report.plot_curves, report.plot_front, report.plot_settings):
        assert {number for trace in plot(study).data for number in trace.customdata or ()} == {0, 1}
    seconds = report.plot_progress(study, by_time=True).data[0].x[-1]
    assert seconds == pytest.approx(study.trials[0].duration + study.trials[1].duration)
