import functools
import gzip
import hashlib
import http.server
import logging
import threading

import numpy as np
import pytest

from lutsmith import data
from lutsmith.data import named
from lutsmith.errors import InputError

PICTURES = np.random.default_rng(0).integers(0, 256, (6, 28, 28), np.uint8)


def idx(array):
    return np.array([0x800 + array.ndim, *array.shape], ">u4").tobytes() + array.astype(np.uint8).tobytes()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """`mnist` as six pictures on a loopback server. Yields the folder that is served, and the requests made."""
    folder, requests, hashes = tmp_path / "served", [], []
    folder.mkdir()
    for name, array in zip(named._FILES, [PICTURES[:4], np.arange(4), PICTURES[4:], np.arange(2)], strict=True):
        (folder / f"{name}.gz").write_bytes(gzip.compress(idx(array)))
        hashes.append(hashlib.sha256((folder / f"{name}.gz").read_bytes()).hexdigest())

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,)).start()
        monkeypatch.setitem(named.DOWNLOADS, "mnist", named.Download(f"http://127.0.0.1:{httpd.server_port}/", hashes))
        monkeypatch.setattr(named, "SYSTEM_FOLDER", tmp_path / "none")
        monkeypatch.setenv("LUTSMITH_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("LUTSMITH_DATA", raising=False)
        yield folder, requests
        httpd.shutdown()


def test_a_set_is_downloaded_once_with_progress(server, caplog):
    with caplog.at_level(logging.INFO, "lutsmith"):
        for _ in range(2):
            mnist = data.load("mnist")
    assert np.array_equal(mnist.test.whole, PICTURES[4:].reshape(2, 784))
    assert (mnist.y.tolist(), len(server[1])) == ([0, 1, 2, 3], 4)
    assert "100%" in caplog.text


@pytest.mark.parametrize(
    ("damage", "cause"), [(lambda p: p.write_bytes(b"x"), "its hash"), (lambda p: p.unlink(), "404")]
)
def test_a_failed_download_leaves_nothing(server, tmp_path, damage, cause):
    damage(server[0] / "t10k-images-idx3-ubyte.gz")
    with pytest.raises(InputError, match=f"{cause}.*LUTSMITH_DATA"):
        data.load("mnist")
    assert not list((tmp_path / "cache/data/mnist").iterdir())


def test_the_users_folder_comes_first(server, tmp_path, monkeypatch):
    own = server[0].rename(tmp_path / "mnist")
    monkeypatch.setenv("LUTSMITH_DATA", str(tmp_path))
    assert (len(data.load("mnist")), server[1]) == (4, [])
    path = own / "train-labels-idx1-ubyte.gz"
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="cut short"):
        data.load("mnist")


def test_the_real_mnist(data_folder):
    for name, known in zip(named._FILES, named.DOWNLOADS["mnist"].hashes, strict=True):
        assert hashlib.sha256((data_folder / "mnist" / f"{name}.gz").read_bytes()).hexdigest() == known
    mnist = data.load("mnist")
    encoder = data.fit_encoder(mnist)
    assert (len(mnist), len(mnist.test), encoder.image.shape) == (60_000, 10_000, (28, 28, 1))
    assert {(feature.width, feature.thresholds) for feature in encoder.features} == {(8, (128,))}


def test_digits_are_those_of_scikit_learn_with_a_fixed_split():
    from sklearn.datasets import load_digits

    digits = data.load("digits")
    ours = np.vstack([np.c_[part.whole, part.y] for part in (digits, digits.test)])
    assert sorted(ours.tolist()) == sorted(np.c_[load_digits(return_X_y=True)].tolist())
    assert (len(digits.test), np.ptp(np.bincount(digits.test.y))) == (360, 2)
