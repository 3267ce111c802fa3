"""The sparse network: its passes, its surgery, and what it costs."""

import numpy as np
import safetensors.numpy
import torch
from hypothesis import given
from hypothesis import strategies as st

from dal.nets import surgery
from dal.nets.costs import depth, network_cost
from dal.nets.losses import LOSSES
from dal.nets.sparse import SparseNetwork
from dal.nets.stack import Stack
from dal.nets.trainer import Examples, Gradients, train
from dal.settings import TrainSettings

CPU, SQUARED = torch.device("cpu"), LOSSES["regression"]
X = torch.randn(64, 3, generator=torch.Generator().manual_seed(0))


def layered(seed=0, hidden=(8, 6), inputs=3):
    stack = Stack.new([inputs], hidden, 2, seeds=[seed], activation="relu", device=CPU)
    return SparseNetwork.from_stack(stack), stack


@st.composite
def networks(draw):
    torch.manual_seed(draw(st.integers(0, 9999)))
    network = SparseNetwork.blank(
        3, [*draw(st.lists(st.integers(1, 4), min_size=1, max_size=5)), 2], CPU
    )
    network.mask[:] = network.allowed() & (torch.rand_like(network.mask) < draw(st.floats(0.1, 1)))
    network.weight[:] = network.mask * torch.randn_like(network.weight)
    network.bias.normal_()
    network.linear |= torch.rand_like(network.bias) < 0.2
    return network


def neuron_by_neuron(network, weight, bias):
    values = list(X.T)
    for row, own, linear in zip(weight, bias, network.linear, strict=True):
        total = sum(w * value for w, value in zip(row, values, strict=False)) + own
        values.append(total if linear else total.relu())
    return torch.stack(values[-2:], dim=1)


@given(networks())
def test_outputs_and_gradients_equal_autograd_even_for_dormant_links(network):
    weight, bias, y = (
        network.weight.clone().requires_grad_(),
        network.bias.clone().requires_grad_(),
        X[:, :2],
    )
    out = neuron_by_neuron(network, weight * network.allowed(), bias)
    (out - y).square().sum(1).mean().backward()
    close = {"atol": 1e-3, "rtol": 1e-3}
    torch.testing.assert_close(network.predict(X)[0], out.detach(), **close)
    values, deltas = network.activations_and_deltas(X, y, SQUARED)
    torch.testing.assert_close(deltas @ values.T * network.allowed(), weight.grad, **close)
    into = Gradients([torch.zeros_like(weight)[None]], [torch.zeros_like(bias)[None]])
    network.backpropagation(64, SQUARED, into, 0)(X[None], y[None])
    torch.testing.assert_close(into.weights[0][0], weight.grad * network.mask, **close)
    torch.testing.assert_close(into.biases[0][0], bias.grad, **close)


@given(networks())
def test_compacting_saving_staging_and_growing_keep_the_function(network):
    small = network.compacted()
    assert small.mask[: small.hidden].any(1).all() and small.mask[:, 3:].any(0).all()
    saved = safetensors.numpy.load(safetensors.numpy.save(small.arrays()))
    for other in (
        SparseNetwork.from_arrays(saved, CPU),
        surgery.grow_all(surgery.staged(small, 1)),
    ):
        torch.testing.assert_close(other.predict(X), network.predict(X), atol=1e-3, rtol=1e-3)


def test_with_stages_of_one_any_neuron_feeds_any_later_one():
    network = layered()[0]
    grown = surgery.grow_all(surgery.staged(network, 1))
    assert (depth(network.arrays()), depth(grown.arrays())) == (3, 15)


def test_costs_match_a_network_counted_out():
    network, stack = layered()
    torch.testing.assert_close(network.predict(X), stack.predict(X))
    connections = 3 * 8 + 8 * 6 + 6 * 2
    assert network_cost(network.arrays()) == (connections + 8 + 6 + 2, 2 * connections)
    network.weight[:8, 0] = network.weight[14:, 3 + 8] = (
        0  # an input, and a neuron of the second layer
    )
    connections -= 8 + 2 + 8
    saved = network.compacted().arrays()
    assert network_cost(saved) == (connections + 15, 2 * connections)
    assert network_cost(saved, squashed=np.array([0, 1])) == (
        connections + 15 + 2,
        2 * connections + 3,
    )


def test_growth_wakes_a_planted_useful_link():
    network = SparseNetwork.blank(3, [2, 1], CPU)
    network.mask[2, 0] = network.weight[2, 0] = 1
    grown = surgery.grow_by_gradient(network, X, X[:, :1] + 5 * X[:, 2:], SQUARED, 70)
    assert grown.mask[2].tolist()[2] == 1 and not grown.mask[:2].any() and grown.weight[2, 2] == 0


def test_neuron_growth_copies_the_most_active():
    network = layered()[0]
    network.bias[5] = 3
    grown = surgery.grow_neurons(network, X, X[:, :2], SQUARED, 1, seed=0)
    assert grown.bounds == [0, 9, 15, 17] and grown.bias[5] == grown.bias[6] == 3
    assert 0 < (grown.predict(X) - network.predict(X)).abs().max() < 0.02


def test_a_joined_network_starts_as_the_mean_of_its_two():
    first, second = layered(0)[0], layered(1)[0]
    mean = (first.predict(X) + second.predict(X)) / 2
    torch.testing.assert_close(surgery.joined(first, second).predict(X), mean)


def test_pruning_keeps_the_largest_and_they_stay_zero_through_training():
    network = layered()[0]
    largest = network.weight.abs().flatten().sort().values[-30:]
    surgery.prune(network, 30)
    assert (
        torch.equal(network.weight.abs().flatten().sort().values[-30:], largest)
        and network.connections == 30
    )
    before, examples = network.weight.clone(), Examples(X, X[:, :2], [np.arange(64)], "regression")
    train(network, examples, TrainSettings(l2=0.01), steps=50, seeds=[0])
    assert not network.weight[network.mask == 0].any() and not torch.equal(network.weight, before)


def test_a_network_pruned_by_nine_tenths_has_a_file_a_tenth_the_size():
    network = layered(hidden=(128, 64), inputs=40)[0]
    whole = len(safetensors.numpy.save(network.arrays()))
    surgery.prune(network, network.connections // 10, torch.rand_like(network.weight))
    assert len(safetensors.numpy.save(network.compacted().arrays())) < 0.13 * whole
