"""nature_dqn.py rlserve|torch FILE.npy UPDATES THREADS SEED: times updates of the Nature network.

The file holds consecutive 84x84 frames. An update draws 32 transitions from replay, evaluates the
target and the online network, goes back through the latter and takes a step of Adam. Only rlserve
also decompresses its frames, limits the gradient and keeps a policy up to date.
"""

import copy
import json
import sys
import time

import numpy as np
from gymnasium.spaces import Box, Discrete

import rlserve

ACTIONS, BATCH, RATE, DISCOUNT, WARM_UPDATES = 6, 32, 1e-4, 0.99, 10

side, frames = sys.argv[1], np.load(sys.argv[2])
updates, threads, seed = map(int, sys.argv[3:])
stacks = np.stack([frames[i : len(frames) - 3 + i] for i in range(4)], axis=1)
rows = len(stacks) - 1
random = np.random.default_rng(seed)
actions = random.integers(ACTIONS, size=rows)
rewards = random.choice([-1.0, 0.0, 1.0], rows, p=[0.02, 0.96, 0.02])


def time_rlserve() -> float:
    with rlserve.local(threads=threads) as client:
        agent = client.create_agent(
            "bench",
            "dqn",
            Box(0, 255, stacks.shape[1:], np.uint8),
            Discrete(ACTIONS),
            hidden=[],
            dueling=False,
            double_q=False,
            prioritized=False,
            normalize_values=False,
            huber_threshold=1,
            learning_rate=RATE,
            discount=DISCOUNT,
            batch_size=BATCH,
            warmup_steps=rows - updates - WARM_UPDATES,
            update_interval=1,
            updates_per_round=1,
            target_interval=rows - updates,
            averaging=0,
            seed=seed,
        )

        def send(begin: int, end: int) -> None:
            for first in range(begin, end, 50):
                part = np.arange(first, min(first + 50, end))
                never = np.zeros(len(part), bool)
                agent.update(
                    stacks[part], actions[part], rewards[part], stacks[part + 1], never, never
                )

        send(0, rows - updates)
        start = time.perf_counter()
        send(rows - updates, rows)
        seconds = time.perf_counter() - start
        assert agent.info().updates == updates + WARM_UPDATES
        return seconds


def time_torch() -> float:
    import torch
    from torch import nn

    torch.set_num_threads(threads)
    torch.manual_seed(seed)
    layers: list[nn.Module] = []
    for shape in (4, 32, 8, 4), (32, 64, 4, 2), (64, 64, 3, 1):
        convolution = nn.Conv2d(*shape)
        convolution.weight.data = convolution.weight.contiguous(memory_format=torch.channels_last)
        layers += [convolution, nn.ReLU(inplace=True)]
    layers += [nn.Flatten(), nn.Linear(3136, 512), nn.ReLU(inplace=True), nn.Linear(512, ACTIONS)]
    online = nn.Sequential(*layers)
    target = copy.deepcopy(online)
    optimizer = torch.optim.Adam(online.parameters(), RATE, fused=True)
    images = torch.tensor(stacks).contiguous(memory_format=torch.channels_last)
    taken, paid = torch.tensor(actions), torch.tensor(rewards, dtype=torch.float32)

    for update in range(-WARM_UPDATES, updates):
        if update == 0:
            start = time.perf_counter()
        drawn = torch.randint(rows, (BATCH,))
        with torch.no_grad():
            targets = paid[drawn] + DISCOUNT * target(images[drawn + 1] / 255).amax(dim=1)
        values = online(images[drawn] / 255).gather(1, taken[drawn, None])[:, 0]
        optimizer.zero_grad()
        torch.autograd.backward(nn.functional.huber_loss(values, targets))
        optimizer.step()
    return time.perf_counter() - start


print(json.dumps({"seconds": time_rlserve() if side == "rlserve" else time_torch()}))
