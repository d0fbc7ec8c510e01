"""Design problems with badly scaled objectives, from the RE suite (Tanabe and Ishibuchi, 2020).

Where the original has constraints, the last objective is the sum of their violations.
"""

import numpy as np


def _shortfall(*margins: np.ndarray) -> np.ndarray:
    return np.maximum(-np.array(margins), 0).sum(axis=0)


def four_bar_truss(x: np.ndarray) -> np.ndarray:
    a, b, c, d = x.T
    root = np.sqrt(2)
    volume = 200 * (2 * a + root * b + np.sqrt(c) + d)
    return np.column_stack([volume, 0.01 * (2 / a + 2 * root / b - 2 * root / c + 2 / d)])


def two_bar_truss(x: np.ndarray) -> np.ndarray:
    a, b, height = x.T
    long, short = np.sqrt(16 + height**2), np.sqrt(1 + height**2)
    volume = a * long + b * short
    stress = 20 * long / (a * height)
    return np.column_stack(
        [volume, stress, _shortfall(0.1 - volume, 1e5 - stress, 1e5 - 80 * short / (b * height))]
    )


def welded_beam(x: np.ndarray) -> np.ndarray:
    weld, length, height, width = x.T
    load, span, young, rigidity = 6000, 14, 30e6, 12e6
    cost = 1.10471 * weld**2 * length + 0.04811 * height * width * (span + length)
    deflection = 4 * load * span**3 / (young * width * height**3)
    radius = np.hypot(length / 2, (weld + height) / 2)
    inertia = 2 * np.sqrt(2) * weld * length * (length**2 / 12 + ((weld + height) / 2) ** 2)
    direct = load / (np.sqrt(2) * weld * length)
    torsion = load * (span + length / 2) * radius / inertia
    shear = np.sqrt(direct**2 + direct * torsion * length / radius + torsion**2)
    bending = 6 * load * span / (width * height**2)
    buckling = 4.013 * young * height * width**3 / 6 / span**2
    buckling *= 1 - height / (2 * span) * np.sqrt(young / (4 * rigidity))
    return np.column_stack(
        [cost, deflection, _shortfall(13_600 - shear, 30_000 - bending, width - weld, buckling - load)]
    )


def disc_brake(x: np.ndarray) -> np.ndarray:
    inner, outer, force, surfaces = x.T
    squares, cubes = outer**2 - inner**2, outer**3 - inner**3
    missed = _shortfall(
        outer - inner - 20,
        0.4 - force / (3.14 * squares),
        1 - 2.22e-3 * force * cubes / squares**2,
        2.66e-2 * force * surfaces * cubes / squares - 900,
    )
    return np.column_stack(
        [4.9e-5 * squares * (surfaces - 1), 9.82e6 * squares / (force * surfaces * cubes), missed]
    )


def speed_reducer(x: np.ndarray) -> np.ndarray:
    face, module, teeth, first, second, thin, thick = x.T
    teeth = np.round(teeth)
    weight = 0.7854 * face * module**2 * (10 * teeth**2 / 3 + 14.933 * teeth - 43.0934)
    weight += 7.477 * (thin**3 + thick**3) - 1.508 * face * (thin**2 + thick**2)
    weight += 0.7854 * (first * thin**2 + second * thick**2)
    stress = np.sqrt((745 * first / (module * teeth)) ** 2 + 1.69e7) / (0.1 * thin**3)
    missed = _shortfall(
        1 / 27 - 1 / (face * module**2 * teeth),
        1 / 397.5 - 1 / (face * module**2 * teeth**2),
        1 / 1.93 - first**3 / (module * teeth * thin**4),
        1 / 1.93 - second**3 / (module * teeth * thick**4),
        40 - module * teeth,
        12 - face / module,
        face / module - 5,
        first - 1.5 * thin - 1.9,
        second - 1.1 * thick - 1.9,
        1300 - stress,
        1100 - np.sqrt((745 * second / (module * teeth)) ** 2 + 1.575e8) / (0.1 * thick**3),
    )
    return np.column_stack([weight, stress, missed])


#: By name: the function, its number of objectives, and its lower and upper bounds.
PROBLEMS = {
    "re21": (four_bar_truss, 2, [1, 2**0.5, 2**0.5, 1], [3, 3, 3, 3]),
    "re31": (two_bar_truss, 3, [1e-5, 1e-5, 1], [100, 100, 3]),
    "re32": (welded_beam, 3, [0.125, 0.1, 0.1, 0.125], [5, 10, 10, 5]),
    "re33": (disc_brake, 3, [55, 75, 1000, 11], [80, 110, 3000, 20]),
    "re35": (speed_reducer, 3, [2.6, 0.7, 17, 7.3, 7.3, 2.9, 5], [3.6, 0.8, 28, 8.3, 8.3, 3.9, 5.5]),
}
