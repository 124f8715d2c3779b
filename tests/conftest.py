import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from lutsmith.cli import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LUTSMITH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data_folder():
    """The folder of public data sets."""
    folder = os.environ.get("LUTSMITH_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("LUTSMITH_DATA does not name a folder of data sets")
    return Path(folder).resolve()


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capfd):
    """Run a command line in this process."""

    def run(*arguments):
        capfd.readouterr()
        status = main([str(argument) for argument in arguments])
        return Outcome(status, *capfd.readouterr())

    return run


@pytest.fixture
def refused(cli):
    """Run a command line that must exit 2, and return its message."""

    def run(*arguments):
        outcome = cli(*arguments, "--json")
        assert outcome.status == 2, outcome
        return outcome.json["error"]

    return run
