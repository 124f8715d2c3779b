"""The speed of SAC beside Stable-Baselines3, and the memory of a long run.

    python bench/sac.py speed [--seconds 3]
    python bench/sac.py memory

`speed` times whole updates on HalfCheetah-v4 in CPU time, on one thread, with the same critics and batch on both
sides. The peer is timed with its default actor, and with a small one and fused Adam, which is its quickest.
`memory` fills the buffer of a Humanoid-v4 run with a million rows of all 376 observations, by repeating real ones,
and then trains, saves and resumes. It writes 1.5 GiB to a temporary folder.
"""

import argparse
import itertools
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from lutsmith.control.checkpoint import Checkpoint
from lutsmith.control.envs import Task, environments
from lutsmith.control.recipe import Recipe
from lutsmith.control.run import Run, first_episodes

ENV = "HalfCheetah-v4"
SIZES = ((256, 256), 256), ((128, 128), 128)  # The peer's default critics and batch, and ours.


def started(name, folder, envs, steps, **options):
    run = Run(Task.named(name), Recipe(**options), envs, Checkpoint(Path(folder) / "model"))
    for _ in run.go(steps):
        pass
    return run


def rate(update, seconds):
    """Updates a CPU-second. One call makes ten."""
    update()
    start = time.process_time()
    for count in itertools.count(1):
        update()
        if (spent := time.process_time() - start) > seconds:
            return 10 * count / spent


def ours(critic, batch, actor_every, seconds):
    options = {"critic": critic, "batch": batch, "actor_every": actor_every, "episodes": 1}
    with tempfile.TemporaryDirectory() as folder, environments(ENV, 9) as envs:
        run = started(ENV, folder, envs, 5000, **options)
        return rate(lambda: [run._sac.update(run._replay, 0.1) for _ in range(10)], seconds)


def peer(critic, batch, actor, fused, seconds):
    import torch
    from stable_baselines3 import SAC

    torch.set_num_threads(1)
    policy = {"net_arch": {"pi": actor, "qf": list(critic)}, "optimizer_kwargs": {"fused": fused}}
    with environments(ENV, 1) as (env,):
        model = SAC("MlpPolicy", env, batch_size=batch, learning_starts=2000, policy_kwargs=policy, seed=0).learn(2000)
        return rate(lambda: model.train(10, batch), seconds)


def speed(seconds):
    print("| Critics, batch | SB3 | SB3, quickest | lutsmith, actor every update | lutsmith, default |")
    print("|---|---|---|---|---|")
    for critic, batch in SIZES:
        plain, quick = peer(critic, batch, [256, 256], False, seconds), peer(critic, batch, [64, 64], True, seconds)
        mine = [ours(critic, batch, every, seconds) for every in (1, 2)]
        cells = " | ".join(f"{own:.0f} ({own / plain:.1f}×, {own / quick:.1f}×)" for own in mine)
        print(f"| {critic[0]} × {critic[1]}, {batch} | {plain:.0f} | {quick:.0f} | {cells} |")


def memory():
    recipe = Recipe()
    with tempfile.TemporaryDirectory() as folder:
        with environments("Humanoid-v4", recipe.envs + first_episodes(recipe)) as envs:
            run = started("Humanoid-v4", folder, envs, 5000)
            real = run._replay.take(np.arange(run._replay.rows))
            while run._replay.rows < recipe.replay:
                parents = np.where(real["parent"] < 0, -1, real["parent"] + run._replay.rows)
                run._replay.add(**real | {"parent": parents})
            run._explorer.begin()
            for _ in run.go(6000):
                pass
            task, checkpoint = run.task, Checkpoint(Path(folder) / "model")
            del run
            Run(task, recipe, envs, checkpoint).restore(*checkpoint.read())
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GiB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["speed", "memory"])
    parser.add_argument("--seconds", type=float, default=3)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        speed(arguments.seconds) if arguments.what == "speed" else memory()
