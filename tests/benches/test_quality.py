import numpy as np
import pytest

pytest.importorskip("platformdirs")
pytest.importorskip("optuna")

from benches.quality import analytic, cache, main


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "FOLDER", tmp_path)


@pytest.mark.parametrize("name", analytic.FRONT_FUNCTIONS)
def test_the_functions_are_those_of_pymoo(name):
    function, objectives, _ = analytic.FRONT_FUNCTIONS[name]
    options = {"n_obj": objectives} if name.startswith("dtlz") else {}
    problem = pytest.importorskip("pymoo.problems").get_problem(name, n_var=8, **options)
    x = np.random.default_rng(0).random((20, 8))
    np.testing.assert_allclose(function(x.T).T, problem.evaluate(x))


def test_a_saved_run_saves_nothing_over_itself_and_peers_come_from_the_cache(capsys):
    common = ["--tasks", "zdt1", "--seeds", "2", "--samplers", "Random"]
    main([*common, "--peers", "random", "--fill", "--save", "before"])
    assert capsys.readouterr().err.count("random on zdt1") == 2
    main([*common, "--peers", "before", "random", "optuna-gp"])
    out, err = capsys.readouterr()
    assert "| zdt, 2 obj. | 1.00 (2) | " in out
    assert "lacks 2 of the peers' runs" in err
