"""A script that calls one group of kernels under rising limits on the address space. Linux only."""

import os
import resource
import sys
import traceback
from functools import partial
from pathlib import Path

import numpy as np

import paretune as pt
from benches.shapes import SHAPES
from paretune._core import evolution, space, table
from paretune.kernels import fitness, gp
from paretune.kernels.hypervolume import undominated_boxes

ROWS = 400_000
RNG = np.random.default_rng(0)


def under_rising_limits(call):
    """Return the result of `call` under the first limit that it fits in, and how many lower ones raised."""
    previous = resource.getrlimit(resource.RLIMIT_AS)
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    for step in range(30):
        resource.setrlimit(resource.RLIMIT_AS, (in_use + int(2**19 * (1.5**step - 1)), previous[1]))
        try:
            result = call()
        except MemoryError:
            continue
        finally:
            resource.setrlimit(resource.RLIMIT_AS, previous)
        return result, step
    raise AssertionError("no limit was high enough")


def check(function, *arguments):
    check_object(lambda: None, lambda _: function(*arguments))


def check_object(create, *methods):
    """An object that has been refused memory must go on as one that never was."""
    refused, refusals, results = create(), 0, []
    pt.set_num_threads(3)
    for method in methods:
        result, count = under_rising_limits(partial(method, refused))
        results.append(result)
        refusals += count
    assert refusals, "the calls are too small to meet a limit"
    plain = create()
    np.testing.assert_equal(results, [method(plain) for method in methods])


def front(rows, columns):
    return SHAPES["sphere"](RNG, rows, columns)


def pareto():
    for function in (pt.pareto_rank, pt.is_nondominated, pt.crowding_distance):
        yield partial(check, function, front(ROWS, 2))
    yield partial(check, pt.is_nondominated, front(ROWS, 3))
    yield partial(check, pt.pareto_rank, RNG.random((ROWS // 2, 4)))


def hypervolume():
    # The volume alone needs so little that the free heap could serve fewer rows.
    yield partial(check, pt.hypervolume, front(3 * ROWS, 2), 1.1)
    yield partial(check, pt.hypervolume, front(ROWS, 3), 1.1)
    for points in (front(ROWS // 2, 2), front(ROWS // 4, 3)):
        for function in (pt.hypervolume_contributions, undominated_boxes):
            yield partial(check, function, points, 1.1)
        yield partial(check, pt.select_subset, points, 2, 1.1)
    yield partial(check, pt.hypervolume_history, front(ROWS, 2), 1.1)
    yield partial(check, partial(pt.hypervolume_estimate, samples=1, seed=0), front(ROWS // 2, 2), 1.1)
    yield partial(check, undominated_boxes, front(1000, 5), 1.1)


def fronts():
    points = front(ROWS // 2, 2)
    for function in (pt.igd, pt.epsilon_indicator):
        yield partial(check, function, points, points[:500] + 0.01)
    additions = [lambda archive, part=part: archive.add(part, part) for part in np.split(points, [190_000])]
    yield partial(check_object, pt.Archive, *additions, lambda archive: archive.payload)
    yield partial(check, lambda: pt.Archive(len(points) - 100).add(points))


def populations():
    for function in (fitness.fitness_places, fitness.fitness_order):
        yield partial(check, function, RNG.random((ROWS, 1)))
    yield partial(check, fitness.fitness_places, front(ROWS // 2, 2))
    yield partial(check, fitness.leads_over, RNG.random((2, 3)), RNG.random((ROWS, 3)))
    parents, levels = RNG.random((9, 4)), np.full(3, np.inf)
    yield partial(check, evolution.breed, parents, levels, levels < 0, [1.0], 1.0, 0.1, ROWS, 0)


def cma():
    x = RNG.random((ROWS // 4, 20))
    create = partial(pt.CMA, np.zeros(20), 1, population=len(x), seed=0)
    yield partial(check_object, create, pt.CMA.ask, lambda search: search.tell(x, x[:, 0]), pt.CMA.state)
    yield partial(check, lambda: pt.CMA(np.zeros(1000), 1).covariance)
    yield partial(check, lambda: pt.CMA(np.zeros(50_000), 1, diagonal=True, seed=0).ask(9))
    yield partial(check, lambda state: pt.CMA.from_state(state).mean, pt.CMA(np.zeros(1000), 1).state())


def rbf():
    x, y, queries = RNG.random((2000, 3)), RNG.random((2000, 200)), RNG.random((3000, 3))
    yield partial(check, lambda: pt.CubicRBF(x, y).predict(queries[:9]))
    yield partial(
        check_object,
        partial(pt.CubicRBF, x[:200], y[:200]),
        lambda model: model.add(x[200:], y[200:]),
        lambda model: model.predict(queries),
        lambda model: model.set_y(y),
        lambda model: model.y,
    )


def settings():
    axis = space.Axis.integer(0, 1, 2**40, False)
    codec = space.Codec([axis], [("n", None)], [])
    codes = RNG.random((ROWS, 1))
    cells = codec.decode(codes)
    yield partial(check, axis.rungs, ROWS)
    yield partial(check, codec.decode, codes)
    yield partial(check, codec.encode, cells)
    yield partial(check, codec.apply_conditions, cells)
    yield partial(check, lambda: space.Positions(cells).find(cells))
    yield partial(
        check_object, partial(space.Seen, 1), lambda s: s.find_new(cells), lambda s: s.insert_all(cells)
    )


def gaussian_process():
    def terms(rows):
        return gp.Terms(*np.random.default_rng(rows).random((3, rows, 2)))

    def fitted():
        scales, noise = gp.Terms(*np.ones((3, 2))), np.full(700, 0.1)
        return gp.predictor(terms(700), np.sin(np.arange(700.0)), scales=scales, roughness=0.0, noise=noise)

    boxes, normals, queries = RNG.random((ROWS // 4, 2)).round(2), RNG.random(ROWS), terms(3000)
    yield partial(check, lambda: fitted().likelihood().by_noise)
    yield partial(
        check_object,
        fitted,
        lambda model: model.condition_on(terms(700), np.ones(700)).predict(queries, 0.0),
    )
    yield partial(check, gp.normal_cdf, normals)
    yield partial(
        check,
        lambda upper: gp.HypervolumeImprovement(boxes, upper, [None] * 2).expected([(np.ones(1),) * 2] * 2),
        boxes + 1,
    )


def tables():
    rows = np.arange(ROWS)
    text = table.lines([rows, rows / 7], ["", ","], "\n", "nan", "inf")
    sheet = table.Sheet([text], ",")
    yield partial(check, table.lines, [rows, rows / 7], ["", ","], "\n", "nan", "inf")
    yield partial(check, lambda: table.Sheet([text], ",").widths())
    yield partial(check, sheet.numbers, 1, rows, ".")
    yield partial(check, sheet.integers, 0, np.tile(rows, 4))
    yield partial(check, lambda: sheet.distinct(0, rows)[1])
    objects = table.lines([rows, [f'"{row}"' for row in rows]], ['{"a":', ',"b":'], "}", "null", "1e999")
    yield partial(check, lambda: table.read_objects(objects, [], 2)[1][3])
    yield partial(check, table.lines, [["word"] * ROWS], [""], "\n", "nan", "inf")


GROUPS = {
    group.__name__: group
    for group in (pareto, hypervolume, fronts, populations, cma, rbf, settings, gaussian_process, tables)
}

if __name__ == "__main__":
    # An earlier thread's heap would give the calls room that the limit does not count.
    pt.set_num_threads(1)
    for number, case in enumerate(GROUPS[sys.argv[1]]()):
        # Each case gets a process in which no earlier one has left free memory or buffers.
        if not os.fork():
            try:
                case()
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        if status := os.waitstatus_to_exitcode(os.wait()[1]):
            print(f"case {number} ended with status {status}", file=sys.stderr)
