"""Each import is held to its source's own forward pass, on values at and beside the thresholds.

torchlogix and dwn2rtl are the real packages. torch-dwn and difflogic install only with CUDA, so small modules with
their attributes stand in for them; dwn2rtl reads the same stand-in as an outside check.
"""

import importlib
import importlib.util
import os
import sys
import types

import numpy as np
import pytest
import torch
from torch import nn

from lutsmith import InputError, import_model, load


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def tl():
    if not importlib.util.find_spec("torchlogix"):
        pytest.skip("torchlogix is not installed: pip install --no-deps torchlogix")
    if sys.version_info < (3, 12):  # Its exporter alone needs the newer syntax.
        sys.modules.setdefault("torchlogix.circuit", types.SimpleNamespace(Circuit=None))
    return importlib.import_module("torchlogix.layers")


def near(thresholds, shape, rows=200):
    """Inputs that sit on a threshold, or one float32 to either side."""
    marks = thresholds.detach().expand(rows, *shape, thresholds.shape[-1])
    x = marks.gather(-1, torch.randint(marks.shape[-1], (rows, *shape, 1)))[..., 0]
    return torch.nextafter(x, x + torch.randint(-1, 2, x.shape))


def scores(network, x):
    return network.scores(network.encoder.quantise(np.asarray(x))).tolist()


def expected(model, x):
    with torch.no_grad():
        result = model.eval()(x).round().long().tolist()
    assert len(set(map(tuple, result))) > 1
    return result


def shuffled(model):
    for name, parameter in model.named_parameters():
        if "raw_diffs" not in name:
            nn.init.normal_(parameter)
    return model


class LUTLayer(nn.Module):
    def __init__(self, inputs, nodes, n, learnable=False):
        super().__init__()
        self.input_size, self.ste = inputs, True
        self.luts = nn.Parameter(torch.randint(-1, 2, (nodes, 2**n)).float())
        if learnable:
            self.mapping = nn.ParameterDict({"weights": torch.rand(inputs, nodes * n)})
            self.__dummy_mapping = nn.Parameter(torch.arange(nodes * n).view(nodes, n).int(), requires_grad=False)
        else:
            self.mapping = nn.Parameter(torch.randint(inputs, (nodes, n)).int(), requires_grad=False)

    def forward(self, x):
        fixed = isinstance(self.mapping, torch.Tensor)
        wiring = self.mapping if fixed else self.mapping["weights"].argmax(0).view(len(self.luts), -1)
        address = (x[:, wiring].long() << torch.arange(wiring.shape[1])).sum(-1)
        return (self.luts[torch.arange(len(self.luts)), address] > 0).float()


class GroupSum(nn.Module):
    def __init__(self, k):
        super().__init__()
        self.k = k

    def forward(self, x):
        return nn.functional.pad(x, (0, -x.shape[1] % self.k)).view(len(x), self.k, -1).sum(-1)


class Thermometer:
    def __init__(self, thresholds):
        self.thresholds = thresholds

    def __call__(self, x):
        return (x[..., None] > self.thresholds).flatten(1).float()


class LogicLayer(nn.Module):
    def __init__(self, inputs, nodes):
        super().__init__()
        self.in_dim, self.weights = inputs, nn.Parameter(torch.randn(nodes, 16))
        self.indices = tuple(torch.randint(inputs, (2, nodes)))

    def forward(self, x):
        a, b = x[:, self.indices[0]] > 0, x[:, self.indices[1]] > 0
        first_eight = torch.stack([a & ~a, a & b, a & ~b, a, ~a & b, b, a ^ b, a | b], -1)
        gates = torch.cat([first_eight, ~first_eight.flip(-1)], -1)
        return gates[:, torch.arange(len(self.weights)), self.weights.argmax(-1)].float()


def dwn(n=4, last=12):
    thresholds = torch.randn(5, 3).sort().values
    thresholds[0, 1] = 0
    return nn.Sequential(LUTLayer(15, 20, n, learnable=True), LUTLayer(20, last, n), GroupSum(3)), Thermometer(
        thresholds
    )


@pytest.mark.parametrize(("n", "last"), [(1, 12), (4, 12), (6, 11), (8, 12)])
def test_a_saved_dwn_model(cli, tmp_path, n, last):
    model, thermometer = dwn(n, last)
    torch.save({"model": model, "thermometer": thermometer, "accuracy": np.float64(0.9)}, tmp_path / "dwn.pt")
    assert cli("import", tmp_path / "dwn.pt", "-o", tmp_path / "model.safetensors").status == 0
    x = near(thermometer.thresholds, (5,))
    assert scores(load(tmp_path / "model.safetensors"), x) == expected(model, thermometer(x))


def test_a_dwn_state_dict_says_what_it_lacks(cli, refused, tmp_path):
    model, thermometer = dwn()
    torch.save(model.state_dict(), tmp_path / "state.pt")
    torch.save(thermometer, tmp_path / "thermometer.pt")
    command = ["import", tmp_path / "state.pt", "-o", tmp_path / "model.safetensors"]
    assert "--classes" in refused(*command)
    assert "thermometer" in refused(*command, "--classes", 3)
    assert cli(*command, "--classes", 3, "--thresholds", tmp_path / "thermometer.pt").status == 0
    x = near(thermometer.thresholds, (5,))
    assert scores(load(tmp_path / "model.safetensors"), x) == expected(model, thermometer(x))
    with pytest.raises(InputError, match="takes 15 bits"):
        import_model(model, thresholds=torch.zeros(6, 3))


def test_a_dwn2rtl_checkpoint_with_a_scaler(tmp_path):
    dwn2rtl = pytest.importorskip("dwn2rtl")
    from dwn2rtl import extract

    model, thermometer = dwn()
    mean, scale = np.arange(5.0) * 10, np.array([0.5, 1, 2, 3, 7])
    saved = dwn2rtl.save(model, thermometer, tmp_path / "d.pt", scaler={"mean": mean, "scale": scale})
    x = (near(thermometer.thresholds, (5,)).numpy() * scale + mean).astype(np.float32)
    bits = thermometer(torch.tensor((x - mean) / scale, dtype=torch.float32)).numpy()
    state = saved["state_dict"]
    layers = [(extract.extract_tables(state, i), *extract.extract_wiring(state, i, 4)) for i in range(2)]
    assert scores(import_model(tmp_path / "d.pt").network, x) == extract.forward(bits, layers, 3)[1].tolist()


def test_pixels_stay_integers_with_input_bits():
    model, thermometer = dwn()
    thermometer.thresholds = torch.randint(0, 256, (5, 3)) / 255
    network = import_model(model, thresholds=thermometer, input_bits=8, divisor=255).network
    pixels = (near(thermometer.thresholds, (5,)) * 255).round().add(torch.randint(2, (200, 5))).clamp(0, 255)
    assert network.encoder.width == 40
    assert scores(network, pixels) == expected(model, thermometer(pixels / 255))


def test_a_difflogic_model(tmp_path):
    model = nn.Sequential(nn.Flatten(), LogicLayer(16, 64), LogicLayer(64, 40), GroupSum(4))
    x = torch.randint(2, (200, 4, 4))
    torch.save(model, tmp_path / "whole.pt")
    for source in (model, tmp_path / "whole.pt"):
        assert scores(import_model(source).network, x) == expected(model, x)
    with pytest.raises(InputError, match="lacks the wiring"):
        import_model(model.state_dict(), classes=4, shape=[16])


@pytest.mark.parametrize(("kind", "rank"), [("raw", 2), ("light", 2), ("light", 4), ("warp", 2), ("warp", 6)])
def test_dense_torchlogix_models(tl, tmp_path, kind, rank):
    options = {"parametrization": kind, "lut_rank": rank}
    learnable = {"connections": "learnable", "connections_kwargs": {"num_candidates": 3}}
    thermometer = tl.LearnableBinarization(torch.randn(8, 3).sort().values)
    layers = [tl.LogicDense(24, 30, **options, **learnable), tl.LogicDense(30, 21, **options)]
    model = shuffled(nn.Sequential(thermometer, *layers, tl.GroupSum(3)))
    x = near(thermometer.get_thresholds(), (8,))
    torch.save(model, tmp_path / "whole.pt")
    torch.save({"model_state_dict": model.state_dict()}, tmp_path / "state.pt")
    for source in (model, tmp_path / "whole.pt", tmp_path / "state.pt"):
        assert scores(import_model(source, classes=3, parametrization=kind).network, x) == expected(model, x)
    if kind != "raw":
        with pytest.raises(InputError, match="--parametrization"):
            import_model(tmp_path / "state.pt", classes=3)


@pytest.mark.parametrize(("kind", "rank", "depth"), [("raw", 2, 3), ("warp", 4, 2), ("light", 2, 1)])
def test_convolutional_torchlogix_models(tl, cli, tmp_path, kind, rank, depth):
    from torchlogix.modules.resblock import ResidualLogicBlock

    options = {"parametrization": kind, "lut_rank": rank, "tree_depth": depth}
    thresholds = torch.randn(3, 2).sort().values
    model = nn.Sequential(
        tl.FixedBinarization(thresholds, feature_dim=1),
        tl.LogicConv2d((7, 7), 6, 12, receptive_field_size=3, stride=2, padding=1, **options),
        ResidualLogicBlock(4, 12, 12, **options),
        tl.OrPooling2d(3, 2, 1),
        nn.Flatten(),
        tl.LogicDense(48, 40),
        tl.GroupSum(4),
    )
    x = near(thresholds[:, None, None], (3, 7, 7), 50)
    torch.save(shuffled(model), tmp_path / "conv.pt")
    np.savez(tmp_path / "x.npz", x=x.numpy())
    import_model(tmp_path / "conv.pt", tmp_path / "conv.safetensors")
    assert cli("predict", tmp_path / "conv.safetensors", tmp_path / "x.npz", "--json").json["scores"] == expected(
        model, x
    )
    assert import_model(model).network == load(tmp_path / "conv.safetensors")
    with pytest.raises(InputError, match="whole model"):
        import_model(model.state_dict(), classes=4)


def test_a_forward_that_does_more_is_noticed():
    class Inverting(nn.Sequential):
        def forward(self, x):
            return super().forward(1 - x)

    with pytest.raises(InputError, match="does more"):
        import_model(Inverting(LogicLayer(16, 64), GroupSum(4)))


def test_a_checkpoint_runs_no_code(refused, tmp_path):
    class MakesFolder:
        def __init__(self, function):
            self.function = function

        def __reduce__(self):
            return self.function, (str(tmp_path / "made"),)

    for function in (os.mkdir, os.makedirs, np.load):
        for zipped in (True, False):
            torch.save({"model": MakesFolder(function)}, tmp_path / "c.pt", _use_new_zipfile_serialization=zipped)
            assert "runs no code" in refused("import", tmp_path / "c.pt", "-o", tmp_path / "model.safetensors")
    assert [path.name for path in tmp_path.iterdir()] == ["c.pt"]


@pytest.mark.parametrize("content", [nn.Linear(2, 2).state_dict(), nn.Sequential(nn.ReLU()), [1], {}, b"junk", b""])
def test_an_unknown_checkpoint_is_refused(refused, tmp_path, content):
    path = tmp_path / "other.pt"
    path.write_bytes(content) if isinstance(content, bytes) else torch.save(content, path)
    assert "kind" in refused("import", path, "-o", tmp_path / "model.safetensors", "--classes", 2)
