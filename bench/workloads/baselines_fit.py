"""baselines_fit.py SB3|SBX ENVS ROUNDS SEED: the work of fit.py, with a learner in this process.

The clock starts after a warm-up, in which JAX compiles.
"""

import json
import os
import sys
import time

from baselines import RECIPES, make_model

STEPS_PER_UPDATE = 4
WARM_UP_STEPS = 400

library = sys.argv[1]
size, rounds, seed = map(int, sys.argv[2:])
recipe = RECIPES["dqn-small"]
pace = {
    "train_freq": max(1, STEPS_PER_UPDATE // size),
    "gradient_steps": max(1, size // STEPS_PER_UPDATE),
}
recipe = recipe._replace(envs=size, settings=recipe.settings | pace)
model = make_model(library, recipe, seed, len(os.sched_getaffinity(0))).learn(WARM_UP_STEPS)
updates, start = model._n_updates, time.perf_counter()
model.learn(size * rounds, reset_num_timesteps=False)
seconds = time.perf_counter() - start
print(json.dumps({"seconds": seconds, "rounds": rounds, "updates": model._n_updates - updates}))
