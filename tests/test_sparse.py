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
def graphs(draw):
    torch.manual_seed(draw(st.integers(0, 9999)))
    graph = SparseNetwork.blank(
        3, [*draw(st.lists(st.integers(1, 4), min_size=1, max_size=5)), 2], CPU
    )
    graph.mask[:] = graph.allowed() & (torch.rand_like(graph.mask) < draw(st.floats(0.1, 1)))
    graph.weight[:] = graph.mask * torch.randn_like(graph.weight)
    graph.bias.normal_()
    graph.linear |= torch.rand_like(graph.bias) < 0.2
    return graph


def neuron_by_neuron(graph, weight, bias):
    values = list(X.T)
    for row, own, linear in zip(weight, bias, graph.linear, strict=True):
        total = sum(w * value for w, value in zip(row, values, strict=False)) + own
        values.append(total if linear else total.relu())
    return torch.stack(values[-2:], dim=1)


@given(graphs())
def test_outputs_and_gradients_equal_autograd_even_for_dormant_links(graph):
    weight, bias, y = (
        graph.weight.clone().requires_grad_(),
        graph.bias.clone().requires_grad_(),
        X[:, :2],
    )
    out = neuron_by_neuron(graph, weight * graph.allowed(), bias)
    (out - y).square().sum(1).mean().backward()
    close = {"atol": 1e-3, "rtol": 1e-3}
    torch.testing.assert_close(graph.predict(X)[0], out.detach(), **close)
    values, deltas = graph.signals(X, y, SQUARED)
    torch.testing.assert_close(deltas @ values.T * graph.allowed(), weight.grad, **close)
    into = Gradients([torch.zeros_like(weight)[None]], [torch.zeros_like(bias)[None]])
    graph.backpropagation(64, SQUARED, into, 0)(X[None], y[None])
    torch.testing.assert_close(into.weights[0][0], weight.grad * graph.mask, **close)
    torch.testing.assert_close(into.biases[0][0], bias.grad, **close)


@given(graphs())
def test_compacting_saving_staging_and_growing_keep_the_function(graph):
    small = graph.compacted()
    assert small.mask[: small.hidden].any(1).all() and small.mask[:, 3:].any(0).all()
    saved = safetensors.numpy.load(safetensors.numpy.save(small.arrays()))
    for other in (
        SparseNetwork.from_arrays(saved, CPU),
        surgery.grow_all(surgery.staged(small, 1)),
    ):
        torch.testing.assert_close(other.predict(X), graph.predict(X), atol=1e-3, rtol=1e-3)


def test_with_stages_of_one_any_neuron_feeds_any_later_one():
    graph = layered()[0]
    grown = surgery.grow_all(surgery.staged(graph, 1))
    assert (depth(graph.arrays()), depth(grown.arrays())) == (3, 15)


def test_costs_match_a_network_counted_out():
    graph, stack = layered()
    torch.testing.assert_close(graph.predict(X), stack.predict(X))
    links = 3 * 8 + 8 * 6 + 6 * 2
    assert network_cost(graph.arrays()) == (links + 8 + 6 + 2, 2 * links)
    graph.weight[:8, 0] = graph.weight[14:, 3 + 8] = 0  # an input, and a neuron of the second layer
    links -= 8 + 2 + 8
    saved = graph.compacted().arrays()
    assert network_cost(saved) == (links + 15, 2 * links)
    assert network_cost(saved, squashed=np.array([0, 1])) == (links + 15 + 2, 2 * links + 3)


def test_growth_wakes_a_planted_useful_link():
    graph = SparseNetwork.blank(3, [2, 1], CPU)
    graph.mask[2, 0] = graph.weight[2, 0] = 1
    grown = surgery.grow_by_gradient(graph, X, X[:, :1] + 5 * X[:, 2:], SQUARED, 70)
    assert grown.mask[2].tolist()[2] == 1 and not grown.mask[:2].any() and grown.weight[2, 2] == 0


def test_neuron_growth_copies_the_most_active():
    graph = layered()[0]
    graph.bias[5] = 3
    grown = surgery.grow_neurons(graph, X, X[:, :2], SQUARED, 1, seed=0)
    assert grown.bounds == [0, 9, 15, 17] and grown.bias[5] == grown.bias[6] == 3
    assert 0 < (grown.predict(X) - graph.predict(X)).abs().max() < 0.02


def test_a_joined_network_starts_as_the_mean_of_its_two():
    first, second = layered(0)[0], layered(1)[0]
    mean = (first.predict(X) + second.predict(X)) / 2
    torch.testing.assert_close(surgery.joined(first, second).predict(X), mean)


def test_pruning_keeps_the_largest_and_they_stay_zero_through_training():
    graph = layered()[0]
    largest = graph.weight.abs().flatten().sort().values[-30:]
    surgery.prune(graph, 30)
    assert (
        torch.equal(graph.weight.abs().flatten().sort().values[-30:], largest) and graph.links == 30
    )
    before, examples = graph.weight.clone(), Examples(X, X[:, :2], [np.arange(64)], "regression")
    train(graph, examples, TrainSettings(l2=0.01), steps=50, seeds=[0])
    assert not graph.weight[graph.mask == 0].any() and not torch.equal(graph.weight, before)


def test_a_network_pruned_by_nine_tenths_has_a_file_a_tenth_the_size():
    graph = layered(hidden=(128, 64), inputs=40)[0]
    whole = len(safetensors.numpy.save(graph.arrays()))
    surgery.prune(graph, graph.links // 10, torch.rand_like(graph.weight))
    assert len(safetensors.numpy.save(graph.compacted().arrays())) < 0.13 * whole
