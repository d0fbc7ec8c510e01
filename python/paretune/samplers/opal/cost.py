"""OPAL's model of what a neural network costs to run."""

import math
from collections.abc import Sequence

from paretune.arguments import real_number, whole_number

# The cost of a multiply-accumulate, where fetching a weight costs 1.
OPERATION_COST = 0.0072


def network_cost(
    inputs: int | Sequence[int],
    dense: Sequence[int],
    convolutions: Sequence[tuple[int, int, int]] = (),
    *,
    operation_cost: float = OPERATION_COST,
) -> float:
    """Return weights + `operation_cost` × multiply-accumulates, without biases.

    `inputs` is a number of features, or an image's (height, width, channels). It passes through the
    `convolutions`, each (filters, kernel, pooling) and padded to keep its size before the pooling, and then
    through `dense` layers of the given widths, the output layer among them.
    """
    shape = [
        whole_number(size, "inputs", 1) for size in (inputs if isinstance(inputs, Sequence) else [inputs])
    ]
    if len(convolutions) and len(shape) != 3:
        raise ValueError(f"with convolutions, inputs must be (height, width, channels), not {inputs!r}")
    weights = operations = 0
    for layer in convolutions:
        if len(layer) != 3:
            raise ValueError(f"each of convolutions must be (filters, kernel, pooling), not {layer!r}")
        filters, kernel, pooling = (whole_number(size, "a size in convolutions", 1) for size in layer)
        height, width, channels = shape
        if pooling > min(height, width):
            raise ValueError(f"convolutions pool a {height}×{width} image by {pooling}, which leaves nothing")
        count = kernel * kernel * channels * filters
        weights, operations = weights + count, operations + count * height * width
        shape = [height // pooling, width // pooling, filters]
    for units in dense:
        count = math.prod(shape) * whole_number(units, "a width in dense", 1)
        weights, operations, shape = weights + count, operations + count, [int(units)]
    return weights + real_number(operation_cost, "operation_cost", 0) * operations
