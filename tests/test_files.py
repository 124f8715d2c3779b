import errno
import resource
import subprocess
import sys

import pytest

from lutsmith.errors import InputError
from lutsmith.files import check_output, replacing, write_files
from tests.circuits import saved
from tests.networks import random_network


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failure_leaves_the_earlier_file_and_nothing_else(tmp_path, failure):
    (tmp_path / "out.v").write_text("earlier")
    with pytest.raises(type(failure)), replacing(tmp_path / "out.v") as scratch:
        scratch.write_text("half")
        raise failure
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.v": "earlier"}


def test_files_that_belong_together_are_replaced_together(tmp_path):
    (tmp_path / "first").write_text("earlier")
    (tmp_path / "second").mkdir()
    with pytest.raises(InputError, match="not a plain file"):
        write_files({tmp_path / "first": "new", tmp_path / "second": "new"})
    assert (tmp_path / "first").read_text() == "earlier"


def test_an_input_is_no_output_under_any_name(tmp_path):
    (tmp_path / "model").write_text("")
    (tmp_path / "link").symlink_to("model")
    with pytest.raises(InputError, match="is an input"):
        check_output(tmp_path / "link", None, tmp_path / "model")
    with pytest.raises(InputError, match="is not a folder"):
        check_output(tmp_path / "model" / "deeper" / "out.v")


def test_a_command_that_runs_out_of_room_says_so_and_harms_nothing(tmp_path):
    model = saved(random_network(), tmp_path)
    (tmp_path / "core.v").write_text("earlier")
    done = subprocess.run(
        [sys.executable, "-B", "-m", "lutsmith", "export", model, "-o", tmp_path / "core.v"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (2, f"error: {tmp_path / 'core.v'}: File too large\n")
    assert sorted(tmp_path.iterdir()) == [tmp_path / "core.v", model]
    assert (tmp_path / "core.v").read_text() == "earlier"


def test_a_private_file_stays_private_when_it_is_replaced(tmp_path):
    (tmp_path / "answers.csv").touch(0o600)
    write_files({tmp_path / "answers.csv": "new"})
    assert (tmp_path / "answers.csv").stat().st_mode & 0o777 == 0o600
