import copy
import io
import math
from functools import partial

import pytest

torch = pytest.importorskip("torch")

from torch import nn, optim  # noqa: E402

from paretune.control import Policy, StepSizeController, train_policy  # noqa: E402
from tests.control.small_runs import (  # noqa: E402
    batch,
    both_ways,
    each_optimizer,
    error_of,
    flat,
    losses_of,
    network,
    train,
)


@each_optimizer
@pytest.mark.parametrize(("total_steps", "closure"), [(None, False), (200, True)])
def test_it_trains_with_dropout_and_batch_norm(optimizer, total_steps, closure):
    model = network(nn.BatchNorm1d(24), nn.Dropout(0.1))
    rates = train(StepSizeController(optimizer(model.parameters()), total_steps), model, 200, closure)
    assert model[1].num_batches_tracked == 200
    assert error_of(model) < 0.2
    assert (rates[-1] < max(rates) / 8) == bool(total_steps)


@each_optimizer
def test_the_starting_rate_makes_no_difference(optimizer):
    def rates(start):
        model = network()
        return train(StepSizeController(optimizer(model.parameters(), lr=start)), model, 20)

    assert rates(1e-6) == rates(1.0) == rates(0.0)


@each_optimizer
@pytest.mark.parametrize("start", [1e-6, 1.0])
def test_the_papers_policy_trains(optimizer, start):
    model = network()
    train(StepSizeController(optimizer(model.parameters(), lr=start), policy="paper"), model, 300)
    assert error_of(model) < 0.25


@both_ways
@pytest.mark.parametrize("scale", [2.0**-30, 2.0**30])
def test_the_unit_of_the_loss_makes_no_difference(scale, closure):
    def weights(scale):
        model = network()
        train(StepSizeController(optim.SGD(model.parameters())), model, 20, closure, scale=scale)
        return flat(model)

    torch.testing.assert_close(weights(scale), weights(1), atol=1e-3, rtol=1e-3)


@both_ways
@pytest.mark.parametrize("size", [1, 32])
@pytest.mark.parametrize("offset", [-200.0, 200.0])
def test_a_constant_added_to_the_loss_makes_no_difference(offset, size, closure):
    def rates(offset):
        model = network().double()
        model.register_forward_pre_hook(lambda _, inputs: inputs[0].double())
        controller = StepSizeController(optim.Adam(model.parameters()), 60)
        return train(controller, model, 60, closure, size, offset=offset)

    assert rates(offset) == pytest.approx(rates(0.0), rel=1e-6)


def test_scale_multiplies_the_rate():
    def first_rate(scale):
        model = network()
        return train(StepSizeController(optim.Adam(model.parameters()), 50, scale=scale), model, 1)[0]

    assert first_rate(3) == pytest.approx(3 * first_rate(1))


@pytest.mark.parametrize("fused", [False, True])
def test_a_rate_that_is_a_tensor_stays_that_tensor(fused):
    model, rate = network(), torch.tensor(0.001)
    controller = StepSizeController(optim.AdamW(model.parameters(), lr=rate, fused=fused))
    train(controller, model, 5)
    controller.load_state_dict(copy.deepcopy(controller.state_dict()))
    train(controller, model, 5)
    assert controller.optimizer.param_groups[0]["lr"] is rate
    assert rate.item() == pytest.approx(controller.rate)


@pytest.mark.parametrize("fused", [False, True])
def test_a_surge_between_measurements_is_clipped(fused):
    model = network()
    controller = StepSizeController(optim.SGD(model.parameters(), fused=fused))
    train(controller, model, 48)
    moves = []
    for scale in (1, 1e6):
        before = flat(model)
        train(controller, model, 1, scale=scale)
        moves.append((flat(model) - before).norm())
    assert moves[0] < moves[1] < 10 * moves[0]


@each_optimizer
@both_ways
@pytest.mark.parametrize("policy", [None, "paper"])
def test_a_saved_run_goes_on_with_the_same_rates(optimizer, closure, policy):
    model, file = network(nn.Dropout(0.2)), io.BytesIO()
    controller = StepSizeController(optimizer(model.parameters()), 60, policy=policy, clip_norm=0.5)
    train(controller, model, 27, closure)
    torch.save([model.state_dict(), controller.state_dict(), torch.get_rng_state()], file)
    unbroken = train(controller, model, 33, closure)

    file.seek(0)
    weights, state, random_state = torch.load(file, weights_only=True)
    model = network(nn.Dropout(0.2))
    controller = StepSizeController(optimizer(model.parameters(), lr=0.3))
    model.load_state_dict(weights)
    controller.load_state_dict(state)
    torch.set_rng_state(random_state)
    assert train(controller, model, 33, closure) == unbroken


@both_ways
def test_groups_keep_their_ratio_and_frozen_weights_stay(closure):
    model, unused = network(nn.LayerNorm(24)), nn.Parameter(torch.ones(2))
    model[0].bias.requires_grad_(False)
    frozen = model[0].bias.clone()
    groups = [{"params": [*model[0].parameters(), unused], "lr": 1e-4}, {"params": model[3].parameters()}]
    controller = StepSizeController(optimizer := optim.AdamW(groups, lr=1e-3))
    train(controller, model, 10, closure)
    optimizer.add_param_group({"params": model[1].parameters(), "lr": 5e-4})
    train(controller, model, 10, closure)
    shares = [group["lr"] / controller.rate for group in optimizer.param_groups]
    assert shares == pytest.approx([0.1, 1, 0.5])
    assert torch.equal(model[0].bias, frozen)
    assert unused.tolist() == [1, 1]


@both_ways
def test_a_step_is_the_optimisers_own_on_the_clipped_gradient(closure):
    model, twin = network(), network()
    controller = StepSizeController(optim.SGD(model.parameters(), momentum=0.9), clip_norm=0.1)
    plain = optim.SGD(twin.parameters(), momentum=0.9)
    for _ in range(12):
        x, y = batch()
        model[0].weight.grad = torch.ones(24, 6)
        mean = controller.step(partial(losses_of, model, x, y) if closure else losses_of(model, x, y))
        plain.zero_grad()
        (loss := losses_of(twin, x, y).mean()).backward()
        nn.utils.clip_grad_norm_(twin.parameters(), 0.1)
        plain.param_groups[0]["lr"] = controller.rate
        plain.step()
        torch.testing.assert_close(mean, loss.detach(), atol=1e-4, rtol=0)
    torch.testing.assert_close(flat(model), flat(twin), atol=1e-4, rtol=0)


def test_accumulated_parts_equal_the_whole_batch():
    def weights(parts):
        model = network()
        controller = StepSizeController(optim.SGD(model.parameters()))
        for x, y in (batch() for _ in range(12)):
            controller.step([partial(losses_of, model, x[part], y[part]) for part in parts])
        return flat(model)

    torch.testing.assert_close(weights([slice(5), slice(5, 32)]), weights([slice(32)]), atol=1e-4, rtol=0)


@each_optimizer
@both_ways
def test_bad_batches_do_not_wreck_the_run(optimizer, closure):
    model = network()
    controller = StepSizeController(optimizer(model.parameters()), 200)
    for _ in range(4):
        before = flat(model)
        for scale in (math.nan, math.inf):
            train(controller, model, 1, closure, scale=scale)
        assert torch.equal(flat(model), before)
        train(controller, model, 1, closure, scale=0)
        train(controller, model, 1, closure, size=1)
        train(controller, model, 46, closure)
    assert (controller.steps, controller.skipped) == (200, 8)
    assert error_of(model) < 0.15


@pytest.mark.slow
@each_optimizer
def test_it_learns_from_batches_of_one(optimizer):
    model = network()
    train(StepSizeController(optimizer(model.parameters()), 1000), model, 1000, size=1)
    assert error_of(model) < 0.3


@each_optimizer
@both_ways
def test_it_learns_from_weights_of_zero(optimizer, closure):
    model = nn.Linear(6, 1)
    nn.utils.vector_to_parameters(torch.zeros(7), model.parameters())
    controller = StepSizeController(optimizer(model.parameters()), 300)
    for x in torch.randn(300, 16, 6):
        losses = lambda x=x: (model(x)[:, 0] - 3 * x[:, 0] - 1).square()  # noqa: E731
        controller.step(losses if closure else losses())
    assert flat(model).tolist() == pytest.approx([3, 0, 0, 0, 0, 0, 1], abs=0.1)


@both_ways
def test_it_trains_under_autocast(closure):
    model = network()
    controller = StepSizeController(optim.AdamW(model.parameters()), 200)
    for _ in range(200):
        with torch.autocast("cpu", torch.bfloat16):
            train(controller, model, 1, closure)
    assert error_of(model) < 0.15


@both_ways
def test_sparse_embeddings_train(closure):
    model, words = nn.Embedding(10, 2, sparse=True), torch.arange(10)
    controller = StepSizeController(optim.SGD(model.parameters(), momentum=0.9), clip_norm=0.1)
    for _ in range(100):
        controller.step(
            partial(losses_of, model, words, words % 2) if closure else losses_of(model, words, words % 2)
        )
    assert torch.equal(model(words).argmax(1), words % 2)


@pytest.mark.parametrize("dropout", [0.0, 0.1])
def test_a_stock_transformer_layer_trains(dropout):
    layer = nn.TransformerEncoderLayer(16, 2, 32, dropout, batch_first=True)
    model = nn.Sequential(nn.Unflatten(1, (3, 2)), nn.Linear(2, 16), layer, nn.Flatten(), nn.Linear(48, 2))
    controller = StepSizeController(optim.AdamW(model.parameters()), 200)
    if not dropout:  # With dropout, attention on a CPU is not fused.
        with pytest.raises(RuntimeError, match=r"controller.step\(lambda"):
            train(controller, model, 1)
    train(controller, model, 200, closure=True)
    assert error_of(model) < 0.15


class Once(torch.autograd.Function):
    forward = staticmethod(lambda context, x: 9 * x)
    backward = staticmethod(torch.autograd.function.once_differentiable(lambda context, x: 9 * x))


def test_a_double_backward_that_silently_misses_a_part_is_refused():
    model, (x, y) = network(), batch()
    with pytest.raises(RuntimeError, match="function instead"):
        StepSizeController(optim.SGD(model.parameters())).step(
            losses_of(model[1:], Once.apply(model[0](x)), y)
        )


@pytest.mark.slow
def test_a_compiled_model_trains_and_counts_each_batch_once():
    model = network(nn.BatchNorm1d(24))
    compiled = torch.compile(model, backend="aot_eager")
    train(StepSizeController(optim.AdamW(model.parameters()), 200), compiled, 200, closure=True)
    assert model[1].num_batches_tracked == 200
    assert error_of(model) < 0.15


def test_a_subclass_that_keeps_the_step_is_accepted():
    subclass = type("Renamed", (optim.RMSprop,), {})
    assert StepSizeController(subclass(network().parameters())).policy.optimizer == "rmsprop"


class OwnStep(optim.Adam):
    def step(self):
        pass


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda c, m: c.step(losses_of(m, *batch()).mean()), 'reduction="none"'),
        (lambda c, m: c.step(lambda: losses_of(m, *batch()).mean()), 'reduction="none"'),
        (lambda c, m: c.step(0.5), "a loss per example"),
        (lambda c, m: c.step(losses_of(m, *batch()).detach()), "no gradient"),
        (lambda c, m: c.step(losses_of(m, *batch(0))), "empty"),
        (lambda c, m: c.step(losses_of(network(), *batch())), "another model's"),
        (
            lambda c, m: c.step(partial(next, (losses_of(m, *b) for b in [batch(), batch()] * 2))),
            "called again",
        ),
        (lambda c, m: c.step(losses_of(m, *batch()).half()), "float16"),
        (lambda c, m: StepSizeController(c.optimizer, scale=0), "scale"),
        (lambda c, m: StepSizeController(c.optimizer, scaler=True), "GradScaler"),
        (lambda c, m: c.load_state_dict(c.optimizer.state_dict()), "not a controller's"),
        (lambda c, m: ((s := torch.amp.GradScaler("cpu")).scale(torch.ones(1)), s.step(c)), "GradScaler"),
        (lambda c, m: StepSizeController(optim.Adam(network().half().parameters())), "bfloat16"),
        (lambda c, m: StepSizeController(optim.Adagrad(m.parameters())), "Adagrad.*AdamW"),
        (lambda c, m: StepSizeController(OwnStep(m.parameters())), "OwnStep"),
        (lambda c, m: StepSizeController(m), "Sequential"),
        (lambda c, m: StepSizeController(c.optimizer, 0), "total_steps"),
        (lambda c, m: StepSizeController(c.optimizer, policy="timed"), "needs total_steps"),
        (lambda c, m: StepSizeController(c.optimizer, policy="papers"), "did you mean 'paper'"),
        (lambda c, m: StepSizeController(c.optimizer, policy=Policy.shipped("sgd")), "carry over"),
    ],
)
def test_misuse_is_named_and_changes_nothing(call, cause):
    model = network()
    before = flat(model)
    with pytest.raises((TypeError, ValueError, AttributeError), match=cause):
        call(StepSizeController(optim.Adam(model.parameters())), model)
    assert torch.equal(flat(model), before)


def test_a_run_that_stands_still_says_so():
    model = network()
    controller = StepSizeController(optim.Adam(model.parameters()), 5)
    with pytest.warns(UserWarning, match="past total_steps"):
        train(controller, model, 6)
    with pytest.warns(RuntimeWarning, match="skipped"):
        train(controller, model, 20, scale=math.nan)


@pytest.mark.slow
def test_training_mends_a_timid_policy():
    def task(policy, seed):
        model = network()
        torch.manual_seed(seed)
        train(StepSizeController(optim.RMSprop(model.parameters()), policy=policy), model, 40)
        return losses_of(model, *batch(500)).mean().item()

    timid = Policy("rmsprop", {"even_rate": 1, "bias": -2})
    assert task(train_policy(task, timid, rounds=3, population=6, deviations={"bias": 2}), 0) < 0.8 * task(
        timid, 0
    )
