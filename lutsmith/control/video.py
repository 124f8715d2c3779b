"""A video of an episode."""

import os
import sys
from contextlib import closing
from pathlib import Path

import numpy as np

from lutsmith.control import envs, rollout
from lutsmith.errors import InputError, require_extra
from lutsmith.files import replacing

CODECS = {".mp4": ("libx264", "yuv420p"), ".webm": ("libvpx-vp9", "yuv420p"), ".gif": ("gif", "rgb8")}
_MOST_FRAMES_A_SECOND = 30


def record(path: Path, environment: str, act: rollout.Policy, seed: int) -> None:
    """Film the episode of a seed, in real time."""
    require_extra("control", "imageio_ffmpeg")
    import imageio_ffmpeg

    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        os.environ.setdefault("MUJOCO_GL", "egl")
    with envs.environments(environment, 1, render_mode="rgb_array") as (env,), replacing(path) as scratch:

        def frame() -> np.ndarray:
            try:
                picture = np.ascontiguousarray(env.render(), np.uint8)
            except Exception as error:  # Each graphics library fails in its own way.
                raise InputError(
                    f"{environment} cannot be drawn ({type(error).__name__}: {error}). "
                    "MuJoCo needs OpenGL: a display, EGL, or OSMesa with MUJOCO_GL=osmesa"
                ) from None
            return picture

        env.reset(seed=seed)
        rate, (codec, pixels) = env.metadata.get("render_fps", _MOST_FRAMES_A_SECOND), CODECS[path.suffix.lower()]
        every, steps = int(np.ceil(rate / _MOST_FRAMES_A_SECOND)), 0
        options = {"fps": rate / every, "codec": codec, "pix_fmt_out": pixels, "macro_block_size": 2}
        with closing(imageio_ffmpeg.write_frames(str(scratch), frame().shape[1::-1], **options)) as writer:
            writer.send(None)

            def watch(*_: object) -> None:
                nonlocal steps
                if steps % every == 0:
                    writer.send(frame())
                steps += 1

            rollout.returns([env], act, [seed], watch)
