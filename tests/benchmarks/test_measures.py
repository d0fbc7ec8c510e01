import numpy as np
import pytest

from paretune.benchmarks import adrs, lookup_metrics

NAMES = ("ftb", "ftc", "fb", "fto", "fta", "fbp")
# The exact expectations of random search.
RANDOM = {
    "zh-en": (59.5, 15.0, 0.261, 29.8, 89.25, 1.27),
    "ru-en": (88.5, 19.8, 0.405, 35.5, 141.6, 1.14),
    "ja-en": (75.5, 15.3, 0.380, 25.3, 125.8, 1.67),
    "en-ja": (84.5, 84.5, 0.729, 18.9, 150.2, 2.38),
    "sw-en": (384.0, 192.0, 2.508, 51.3, 716.8, 3.65),
    "so-en": (302.5, 40.4, 0.636, 75.7, 529.4, 2.32),
}


def scores(folder, corpus, orders_of):
    table = np.genfromtxt(folder / f"{corpus}.csv", delimiter=",", names=True)
    results = np.column_stack([table["dev_bleu"], table["dev_gpu_time"]])
    options = {"maximize": [True, False], "pareto_budget": 200 if corpus in ("sw-en", "so-en") else 50}
    runs = [lookup_metrics(order, results, **options) for order in orders_of(len(results))]
    return np.array([[run[name] for name in NAMES] for run in runs])


def test_the_authors_example_runs_get_the_authors_scores(public_data):
    folder = public_data("hpo_nmt")
    runs = scores(folder, "zh-en", lambda _: np.loadtxt(folder / "example_runs" / "example.ss", dtype=int))
    assert runs.mean(axis=0) == pytest.approx([38.52, 10.11, 0.1404, 24.35, 112.2, 1.05], abs=1e-4)
    assert runs.std(axis=0) == pytest.approx([27.8498, 9.4677, 0.2045, 11.6502, 10.2538, 0.3571], abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("corpus", RANDOM)
def test_random_orders_meet_their_exact_expectations(public_data, corpus):
    rng = np.random.default_rng(0)
    runs = scores(public_data("hpo_nmt"), corpus, lambda rows: [rng.permutation(rows) for _ in range(1500)])
    standard_errors = runs.std(axis=0) / np.sqrt(len(runs))
    assert (np.abs(runs.mean(axis=0) - RANDOM[corpus]) < 4 * standard_errors).all()


def test_ties_failures_and_the_floor_of_positions():
    results = [[5, 1], [1, 9], [np.nan, 0], [1, 9], [1.4, 9], [7, 7]]
    found = lookup_metrics([2, 4, 5, 3, 0, 1], results, budget=3, pareto_budget=4)
    assert found == pytest.approx({"ftb": 6, "ftc": 3, "fb": 0.4, "fto": 4, "fta": 6, "fbp": 1})


def test_a_position_that_was_not_reached_is_nan():
    found = lookup_metrics([1], [[0, 1], [1, 0]], initial=0)
    assert found["fto"] == 1
    assert np.isnan([found["ftb"], found["ftc"], found["fta"]]).all()


@pytest.mark.parametrize("order", [[0, 0], [2], [-1], [0.5]])
def test_an_order_must_be_distinct_rows(order):
    with pytest.raises((ValueError, TypeError), match="order must"):
        lookup_metrics(order, [[0], [1]])


def test_adrs():
    front = [[1, 4], [2, 2]]
    assert adrs([[2, 3]], front) == 0.75
    assert adrs([*front, [9, 9]], front) == 0
    assert adrs([], front) == np.inf
    assert adrs([[8, 3]], [[10, 3]], maximize=[True, False]) == pytest.approx(0.2)
    assert (adrs([[0, 3]], [[0, 2]]), adrs([[1, 2]], [[0, 2]])) == (0.5, np.inf)
    with pytest.raises(ValueError, match="columns"):
        adrs([[1]], front)
