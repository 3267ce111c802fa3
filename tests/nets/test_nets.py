"""The hand-written passes against autograd and plain torch."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from dal.errors import DivergedError
from dal.features.targets import RegressionTarget
from dal.nets.dropout import MaskBank
from dal.nets.ensemble import TrainingJob, train_ensembles
from dal.nets.losses import LOSSES
from dal.nets.scales import Scaled
from dal.nets.stack import Stack
from dal.nets.trainer import Examples, Gradients, learning_rate, shuffled_batches, train
from dal.settings import ModelSettings, TrainSettings

CPU = torch.device("cpu")
PLAIN = {"relu": functional.relu, "leaky_relu": functional.leaky_relu, "silu": functional.silu}


def stack_of(members, outputs=1, activation="relu", dropout=0.0):
    shape = [5] * members, [16, 8], outputs
    return Stack.new(
        *shape, seeds=range(members), activation=activation, dropout=dropout, device=CPU
    )


def blank(network):
    return Gradients(
        *([torch.zeros_like(t) for t in ts] for ts in (network.weights, network.biases))
    )


def reference_loss(kind, out, y):
    if kind == "classification":
        return functional.cross_entropy(out, y)
    return (
        functional.mse_loss(out, y)
        if kind == "regression"
        else 2 * functional.poisson_nll_loss(out, y)
    )


@pytest.mark.parametrize("activation", PLAIN)
@pytest.mark.parametrize("kind", LOSSES)
def test_gradients_equal_autograd_with_dropout_and_input_scales(activation, kind):
    torch.manual_seed(0)
    outputs = 3 if kind == "classification" else 1
    network = Scaled(stack_of(2, outputs, activation, dropout=0.3), gain=4)
    network.biases[-1].normal_(0, 0.1)
    x, y = torch.randn(2, 12, 5), torch.rand(2, 12, outputs)
    y = y / y.sum(2, keepdim=True) if outputs > 1 else y
    grads = blank(network)
    network.backpropagation(12, LOSSES[kind], grads, seed=7)(x, y)

    bank = MaskBank(0.3, 12 * 16, seed=7, device=CPU)
    weights, biases = (
        [t.clone().requires_grad_() for t in ts] for ts in (network.weights, network.biases)
    )
    h = x * (1 + 4 * biases[-1].mT)
    for layer in range(2):
        h = PLAIN[activation](h @ weights[layer] + biases[layer])
        h = h * bank.draw(*h.shape[1:])
    out = h @ weights[2] + biases[2]
    sum(reference_loss(kind, out[i], y[i]) for i in range(2)).backward()
    grads.biases[-1].mul_(4)
    for ours, theirs in zip([*grads.weights, *grads.biases], [*weights, *biases], strict=True):
        torch.testing.assert_close(ours, theirs.grad, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("penalty", [{"l2": 1e-2, "weight_decay": 0}, {"weight_decay": 0.5}])
def test_a_member_trains_as_the_same_network_does_alone_in_plain_torch(penalty):
    torch.manual_seed(0)
    x, y, stack = torch.randn(90, 5), torch.randn(90, 1), stack_of(3, activation="silu")
    alone = nn.Sequential(nn.Linear(5, 16), nn.SiLU(), nn.Linear(16, 8), nn.SiLU(), nn.Linear(8, 1))
    for layer, weight, bias in zip(alone[::2], stack.weights, stack.biases, strict=True):
        layer.weight.data, layer.bias.data = weight[1].T.clone(), bias[1, 0].clone()
    rows, settings = np.split(np.arange(90), 3), TrainSettings(batch_size=8, lr=0.01, **penalty)
    train(stack, Examples(x, y, rows, "regression"), settings, steps=40, seeds=[4, 5, 6])

    weights, biases = (
        [getattr(layer, name) for layer in alone[::2]] for name in ("weight", "bias")
    )
    groups = [{"params": weights}, {"params": biases, "weight_decay": 0}]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=settings.weight_decay)
    for step, batch in enumerate(next(shuffled_batches(rows[1], 8, 5))[:40]):
        for group in optimiser.param_groups:
            group["lr"] = learning_rate(step, 40, 0.01)
        optimiser.zero_grad()
        squares = sum(weight.square().sum() for weight in weights)
        (functional.mse_loss(alone(x[batch]), y[batch]) + settings.l2 * squares).backward()
        optimiser.step()
    torch.testing.assert_close(stack.predict(x)[1], alone(x).detach(), atol=1e-4, rtol=1e-3)


def test_a_job_learns_the_same_beside_wider_and_longer_ones():
    torch.manual_seed(0)
    tables = [torch.randn(rows, width) for rows, width in [(40, 3), (60, 6), (45, 3)]]
    jobs = [
        TrainingJob(x, x[:, 0].numpy(), RegressionTarget(0, 1), i, 50) for i, x in enumerate(tables)
    ]
    settings = ModelSettings(hidden=[16, 8], dropout=0.2), TrainSettings(batch_size=16)
    together, alone = train_ensembles(jobs, *settings)[0], train_ensembles(jobs[:1], *settings)[0]
    np.testing.assert_allclose(together.predict(tables[0]), alone.predict(tables[0]), atol=1e-4)


def test_every_epoch_holds_every_row_once():
    drawn = np.concatenate([next(stream) for stream in [shuffled_batches(np.arange(7), 3, 0)] * 7])
    assert (np.sort(drawn.reshape(-1, 7)) == np.arange(7)).all()


def test_masks_keep_their_rate_and_are_the_same_by_the_gpu_route():
    host, other = (MaskBank(0.25, 4000, seed=1, device=CPU) for _ in range(2))
    other.on_device = True
    masks = torch.stack([host.draw(40, 100) for _ in range(50)])
    assert torch.equal(masks, torch.stack([other.draw(40, 100) for _ in range(50)]))
    assert (masks == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert masks.mean() == pytest.approx(1, abs=0.01)
    assert not torch.equal(masks[0], masks[1])


@pytest.mark.parametrize("rows", [1, 1500])
def test_thin_passes_equal_explicit_masked_passes(rows):
    torch.manual_seed(0)
    mlp, x = stack_of(1, 2, "leaky_relu", dropout=0.5).member(0), torch.randn(rows, 5)
    masks, expected = mlp.masks(25, None, seed=3), []
    for index in range(25):
        h = x
        for layer, mask in zip(mlp.layers, masks, strict=True):
            h = (h if mask is None else h * mask[index]) @ layer.weight + layer.bias
            h = h if layer is mlp.layers[-1] else functional.leaky_relu(h, 0.01)
        expected.append(h)
    found = torch.cat(list(mlp.passes(x, 25, None, seed=3)))
    torch.testing.assert_close(found, torch.stack(expected, dim=1), atol=1e-5, rtol=1e-4)


def test_one_feature_and_a_batch_of_one_do_not_broadcast():
    x = torch.linspace(-1, 1, 32)[:, None]
    job = TrainingJob(x, 3 * x[:, 0].numpy(), RegressionTarget(0, 1), 0, 600)
    learner = train_ensembles(
        [job], ModelSettings(hidden=[16], dropout=0), TrainSettings(batch_size=1)
    )[0]
    assert np.abs(learner.predict(x) - job.labels).mean() < 0.15


def test_a_diverged_loss_names_the_cure():
    x = torch.randn(50, 5, generator=torch.Generator().manual_seed(0))
    examples = Examples(x, x[:, :1], [np.arange(50)], "regression")
    with pytest.raises(DivergedError, match=r"Lower train\.lr"):
        train(stack_of(1), examples, TrainSettings(lr=1e6), steps=20, seeds=[0])
