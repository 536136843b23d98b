"""q_learning_loop.py STEPS SEED: tabular Q-learning on Taxi, as Gymnasium's tutorials write it."""

import json
import sys

import gymnasium
import numpy as np

EVALUATION_EPISODES = 100

steps, seed = int(sys.argv[1]), int(sys.argv[2])
env = gymnasium.make("Taxi-v4")
env.action_space.seed(seed)
random = np.random.default_rng(seed)
values = np.zeros((500, 6))
state, _ = env.reset(seed=seed)
for _step in range(steps):
    explores = random.random() < 0.1
    action = env.action_space.sample() if explores else int(np.argmax(values[state]))
    next_state, reward, terminated, truncated, _ = env.step(action)
    future = 0 if terminated else np.max(values[next_state])
    values[state, action] += 0.1 * (float(reward) + 0.99 * future - values[state, action])
    state = env.reset()[0] if terminated or truncated else next_state

total = 0.0
for _episode in range(EVALUATION_EPISODES):
    state, _ = env.reset()
    terminated = truncated = False
    while not (terminated or truncated):
        state, reward, terminated, truncated, _ = env.step(int(np.argmax(values[state])))
        total += float(reward)
print(json.dumps({"updates": steps, "return": total / EVALUATION_EPISODES}))
