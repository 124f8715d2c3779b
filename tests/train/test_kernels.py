"""The fused kernels against plain torch, and the frozen layers against both."""

import copy
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import lutsmith
from lutsmith.model import reference
from lutsmith.train.kernels.launch import threads
from lutsmith.train.modules import LutConv2d, LutLayer, LutNetwork, OrPool2d, Thermometer, advance, freeze

CASES = [
    *({"lut_inputs": k} for k in range(2, 7)),
    *({"method": "relaxed", "lut_inputs": k} for k in range(2, 7)),
    {"method": "softmax"},
    {"method": "softmax", "straight_through": True, "gumbel": 0.5, "wiring": "random"},
    {"method": "relaxed", "straight_through": True, "gumbel": 0.5, "wiring": "local"},
    {"method": "softmax", "squash": 6, "sharpen": 9, "residual": True, "wiring": "dense"},
    {"wiring": "dense", "residual": True, "spread": 1 / 3},
    {"wiring": "centre"},
    {"candidates": 16, "reach": 0.3},
]


def passes(module, x):
    """The output, and the gradients of the input and of each parameter under a seeded loss."""
    x = x.clone().requires_grad_()
    y = module(x)
    (y * torch.randn(y.shape, generator=torch.Generator().manual_seed(1))).sum().backward()
    return [y.detach(), x.grad, *(parameter.grad for parameter in module.parameters())]


def assert_agree(module, x, hard):
    plain = copy.deepcopy(module)
    for part in plain.modules():
        part.fused = False
    fused_results, plain_results = passes(module, x), passes(plain, x)
    torch.testing.assert_close(fused_results[0], plain_results[0], atol=0 if hard else 1e-4, rtol=0)
    for fused, expected in zip(fused_results[1:], plain_results[1:], strict=True):
        # Hard tables round their slopes to bytes.
        assert (fused - expected).norm() <= (0.04 if hard else 1e-4) * expected.norm()
        assert expected.norm() > 0


def inputs(shape, hard):
    x = torch.rand(shape, generator=torch.Generator().manual_seed(0))
    return (x > 0.6).float() if hard else x


@pytest.mark.parametrize("options", CASES, ids=str)
@pytest.mark.parametrize("batch", [3, 37, 301])
def test_outputs_and_gradients_match_plain_torch(options, batch):
    module, hard = LutNetwork(23, (41, 15), 3, seed=0, **options), "method" not in options
    module.advance(0.5)
    assert_agree(module, inputs((batch, 23), hard), hard)


@pytest.mark.parametrize("k", range(2, 7))
def test_a_hard_table_gradient_is_not_rounded(k):
    module, x = LutLayer(9, 7, lut_inputs=k, wiring="random", seed=0), inputs((77, 9), True)
    fused = passes(module, x)[2]
    module.zero_grad()
    module.fused = False
    torch.testing.assert_close(fused, passes(module, x)[2])


def convolutional(options):
    first = LutConv2d((2, 11, 9), 4, 3, depth=2, seed=0, **options)
    pool = OrPool2d(first.outputs, 2)
    second = LutConv2d(pool.outputs, 5, 2, stride=2, seed=1, **options)
    return nn.Sequential(first, pool, second, LutNetwork(second.outputs, [12], 3, seed=2, **options))


STRUCTURES = [{}, {"residual": True, "wiring": "random"}, {"method": "softmax", "residual": True}]


@pytest.mark.parametrize("options", STRUCTURES, ids=str)
def test_convolution_and_pooling_match_plain_torch(options):
    hard = "method" not in options
    assert_agree(convolutional(options), inputs((19, 2, 11, 9), hard), hard)


def frozen_counts(module, x, blocks):
    layers = freeze(module)
    votes = reference.signals(layers, x.flatten(1).T.numpy().astype(np.uint8))[-layers[-1].nodes :]
    return votes.reshape(blocks, -1, len(x)).sum(axis=1).T


@pytest.mark.parametrize("options", CASES, ids=str)
def test_frozen_layers_equal_the_trained_module(options):
    module, x = LutNetwork(23, (41, 15), 3, seed=0, redraw_every=2, **options), inputs((45, 23), True)
    optimiser = torch.optim.AdamW(module.parameter_groups(0.2, 0.05))
    before = freeze(module)
    for step in range(6):
        optimiser.zero_grad()
        nn.functional.cross_entropy(module(x), torch.arange(45) % 3).backward()
        optimiser.step()
        advance(module, step / 6)
    assert (freeze(module)[1].tables != before[1].tables).any()
    for module.fused in (True, False):
        assert (module.eval()(x).detach().numpy() == frozen_counts(module, x, 3)).all()


@pytest.mark.parametrize("options", STRUCTURES, ids=str)
def test_frozen_convolutions_equal_the_module(options):
    module, x = convolutional(options).eval(), inputs((45, 2, 11, 9), True)
    counts = frozen_counts(module, x, 3)
    assert (module(x).numpy() == counts).all()
    assert counts.std(axis=0).any()


@pytest.mark.parametrize("size", [2, 3])
def test_pooling_is_max_pooling(size):
    x = inputs((5, 2, 7, 9), False)
    assert torch.equal(OrPool2d((2, 7, 9), size)(x), nn.functional.max_pool2d(x, size))


@pytest.mark.parametrize("options", [{}, {"method": "softmax"}], ids=str)
def test_threads_change_no_bit(options):
    x, results = inputs((70, 23), True), []
    for count in (1, 3):
        with threads(count):
            results.append(passes(LutNetwork(23, (410, 150), 3, seed=0, **options), x))
    assert all(map(torch.equal, *results))


def test_a_module_survives_its_state_dict_and_a_change_of_type():
    trained, x = LutNetwork(23, (41, 15), 3, seed=0, redraw_every=1), inputs((45, 23), True)
    trained.advance(0.1)
    loaded = LutNetwork(23, (41, 15), 3, seed=1).double()
    loaded.load_state_dict(trained.state_dict())
    assert torch.equal(loaded(x), trained(x))
    before = loaded.state_dict()["candidates1"].clone()
    loaded.stage.parts[0].wiring.options = trained.stage.parts[0].wiring.options
    loaded.advance(0.2)
    assert not torch.equal(loaded.state_dict()["candidates1"], before)
    assert loaded.state_dict()["progress1"] == 0.2


def test_a_thermometer_learns_its_threshold():
    thermometer, x = Thermometer(torch.tensor([[0.0]])), torch.linspace(-2, 2, 401)[:, None]
    optimiser = torch.optim.SGD(thermometer.parameters(), lr=1)
    for _ in range(60):
        optimiser.zero_grad()
        nn.functional.mse_loss(thermometer(x), (x >= 0.7).float()).backward()
        optimiser.step()
    assert thermometer.thresholds.item() == pytest.approx(0.7, abs=0.02)


def test_the_example_in_the_docs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/torch.md").read_text()
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    exec(page.split("```python")[1].split("```")[0], {})
    assert lutsmith.evaluate("digits.safetensors", "digits").accuracy > 0.85
