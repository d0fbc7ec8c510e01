import numpy as np
import pytest
from scipy import optimize, stats

from paretune.kernels.gp import (
    HypervolumeImprovement,
    Terms,
    embed,
    main_effects,
    normal_cdf,
    perturb,
    predictor,
)
from paretune.kernels.hypervolume import undominated_boxes
from tests.reference import gp as reference

WIDTHS = (3, 5, 2)


def features(count, rng):
    return Terms(*(rng.random((count, width)) - 0.5 for width in WIDTHS))


def arguments(count, rng):
    return {
        "features": features(count, rng),
        "targets": rng.standard_normal(count),
        "scales": Terms(*(rng.uniform(0.5, 2, width) for width in WIDTHS)),
        "roughness": 0.3,
        "noise": rng.uniform(0.01, 0.1, count),
    }


@pytest.mark.slow
@pytest.mark.parametrize(("count", "queries"), [(2, 1), (10, 130), (100, 5)])
def test_predictions_equal_the_definition(count, queries):
    rng = np.random.default_rng(count)
    given, queries, pending = arguments(count, rng), features(queries, rng), features(3, rng)
    ours, defined = predictor(**given), reference.Predictor(**given)
    np.testing.assert_allclose(ours.predict(queries, 0.02), defined.predict(queries, 0.02), atol=1e-9)
    np.testing.assert_allclose(
        ours.condition_on(pending, np.full(3, 0.02)).predict(queries, 0.02),
        defined.predict(queries, 0.02, pending),
        atol=1e-9,
    )
    assert ours.amplitude == pytest.approx(defined.amplitude)


def test_the_likelihood_and_every_derivative_equal_the_definition():
    given = arguments(9, np.random.default_rng(0))
    likelihood, scales = predictor(**given).likelihood(), given["scales"]

    def defined(**changes):
        return reference.Predictor(**given | changes).negative_log_likelihood

    def slopes(function, at):
        return pytest.approx(optimize.approx_fprime(at, function, 1e-8), abs=1e-4)

    assert likelihood.value == pytest.approx(defined())
    assert likelihood.by_targets == slopes(lambda at: defined(targets=at), given["targets"])
    assert likelihood.by_noise == slopes(lambda at: defined(noise=at), given["noise"])
    assert [likelihood.by_roughness] == slopes(lambda at: defined(roughness=at[0]), [0.3])
    for term, values in scales._asdict().items():
        assert getattr(likelihood, f"by_log_{term}_scales") == slopes(
            lambda at, term=term: defined(scales=scales._replace(**{term: np.exp(at)})), np.log(values)
        )


def test_equal_points_without_noise_are_singular():
    given = arguments(30, np.random.default_rng(0))
    given["features"] = Terms(*(term[:1].repeat(30, axis=0) for term in given["features"]))
    assert predictor(**given | {"noise": np.full(30, 1e-30)}) is None


@pytest.mark.slow
@pytest.mark.parametrize("factors", [[None], [2.0], [0.5, None, 3.0]], ids=str)
@pytest.mark.parametrize("spread", [0.0, 1e-5, 0.3, 2.0])
def test_expected_hypervolume_improvement_equals_its_integral(factors, spread):
    rng = np.random.default_rng(0)
    boxes = undominated_boxes(rng.random((2, len(factors))), [1.1] * len(factors))
    means, stds = rng.uniform(-0.5, 0.8, (len(factors), 3)), spread * rng.random((len(factors), 3))
    ours = HypervolumeImprovement(*boxes, factors).expected(list(zip(means, stds, strict=True)))
    defined = [
        reference.expected_hypervolume_improvement(*boxes, factors, *point)
        for point in zip(means.T, stds.T, strict=True)
    ]
    assert max(defined) > 0 and ours == pytest.approx(defined, rel=1e-4, abs=1e-30)


def test_the_normal_cdf_keeps_its_digits_in_the_tail():
    values = np.array([-np.inf, *np.linspace(-8, 8, 33), np.inf])
    assert normal_cdf(values) == pytest.approx(stats.norm.cdf(values), rel=1e-9, abs=0)


def test_wrong_shapes_are_refused():
    rng = np.random.default_rng(0)
    given = arguments(4, rng)
    for change, message in [
        ({"targets": np.zeros(3)}, "a target for each"),
        ({"targets": np.full(4, np.inf)}, "NaN or an infinity"),
        ({"noise": np.zeros(4)}, "a positive variance for each"),
        ({"scales": Terms(*np.ones((3, 2)))}, "a column per scale"),
    ]:
        with pytest.raises(ValueError, match=message):
            predictor(**given | change)
    with pytest.raises(ValueError, match="a row per point"):
        predictor(**given).predict(features(2, rng)._replace(linear=np.zeros((1, 5))), 0.0)
    with pytest.raises(ValueError, match="a column per objective"):
        HypervolumeImprovement(np.zeros((1, 2)), np.ones((1, 2)), [None])
    with pytest.raises(ValueError, match="a mean and a deviation for each"):
        HypervolumeImprovement(np.zeros((1, 1)), np.ones((1, 1)), [None]).expected([])


def test_main_effects_equal_their_definition():
    unit = np.random.default_rng(0).uniform(-0.5, 1.5, (20, 4))
    unit[3, 2] = np.nan
    numbers = unit[:, [2, 0]]
    squares = np.nan_to_num((numbers - 0.5) ** 2 - 1 / 12)
    waves = [np.nan_to_num(np.cos(count * np.pi * numbers)) for count in (2, 3, 4)]
    expected = np.column_stack([squares, squares.sum(axis=1), *waves])
    np.testing.assert_allclose(main_effects(unit, np.array([2, 0], np.uintp)), expected, atol=1e-12)


def test_feature_kernels_refuse_shapes_that_do_not_fit():
    unit, three = np.zeros((2, 2)), np.arange(3, dtype=np.uintp)
    with pytest.raises(ValueError, match="lacks one of the columns"):
        main_effects(unit, three)
    with pytest.raises(ValueError, match="a column for each setting"):
        embed(unit, three, three, 1.0)
    vectors = dict.fromkeys(["levels", "deviations", "probabilities"], np.ones(3))
    with pytest.raises(ValueError, match="each row and each setting"):
        perturb(unit, is_choice=np.zeros(2, bool), clip=False, seed=0, **vectors)
