"""A gradient step through convolutions equals PyTorch's.

The server's generator is NumPy's, so one seed gives both the same first weights and batches.
"""

import copy

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete

ACTIONS, OTHERS, ROWS, BATCH, SEED, DISCOUNT, RATE = 3, 2, 40, 32, 7, 0.9, 0.01
# Kernel, stride and filters. The last kernel covers its input.
NATURE = [(8, 4, 32), (4, 2, 64), (3, 1, 64), (7, 1, 512)]
MINATAR = [(3, 1, 16), (8, 1, 128)]


class QNetwork(torch.nn.Module):
    def __init__(self, random, channels, layers):
        super().__init__()
        self.tower = torch.nn.Sequential()
        for kernel, stride, filters in layers:
            tile = min(filters, 64)
            stored = random.uniform(-1, 1, (filters // tile, kernel, kernel, channels, tile))
            weights = stored.transpose(0, 4, 3, 1, 2).reshape(filters, channels, kernel, kernel)
            layer = torch.nn.Conv2d(channels, filters, kernel, stride)
            layer.weight.data = torch.tensor(weights * np.sqrt(6 / weights[0].size))
            layer.bias.data = torch.zeros(filters, dtype=torch.float64)
            self.tower.extend([layer, torch.nn.ReLU()])
            channels = filters
        inputs = channels + OTHERS
        numbers = torch.tensor(random.uniform(-1, 1, (inputs + 1) * ACTIONS) / np.sqrt(inputs))
        self.head = torch.nn.Linear(inputs, ACTIONS)
        self.head.weight.data = numbers[:-ACTIONS].view(ACTIONS, inputs)
        self.head.bias.data = numbers[-ACTIONS:]

    def forward(self, images, others):
        return self.head(torch.cat([self.tower(images).flatten(1), others], dim=1))


@pytest.mark.parametrize(
    ("shape", "dtype", "layers"),
    [
        ((4, 84, 84), np.uint8, NATURE),
        ((84, 84, 3), np.uint8, NATURE),
        ((10, 10, 4), bool, MINATAR),
    ],
)
def test_a_step_equals_pytorchs(client, shape, dtype, layers):
    data = np.random.default_rng(0)
    high = 1 if dtype is bool else 255
    # From nearly empty to full, since the two take different paths.
    shown = data.random((2, ROWS, *shape)) < np.linspace(0.02, 1, ROWS).reshape(-1, 1, 1, 1)
    images = (data.integers(high + 1, size=shown.shape) * shown).astype(dtype)
    others = data.normal(size=(2, ROWS, OTHERS))
    before, after = ({"image": images[i], "others": others[i]} for i in range(2))
    actions, rewards = data.integers(ACTIONS, size=ROWS), data.normal(1, 2, ROWS)

    image_space, others_space = Box(0, high, shape, dtype), Box(-9, 9, (OTHERS,), np.float64)
    agent = client.create_agent(
        "twin",
        "dqn",
        Dict(image=image_space, others=others_space),
        Discrete(ACTIONS),
        seed=SEED,
        discount=DISCOUNT,
        hidden=[],
        dueling=False,
        double_q=False,
        prioritized=False,
        loss="squared",
        optimizer="sgd",
        learning_rate=RATE,
        max_gradient_norm=0,
        batch_size=BATCH,
        warmup_steps=0,
        update_interval=ROWS,
        updates_per_round=1,
        normalize_observations=False,
        normalize_values=False,
        scout_steps=0,
        averaging=0,
    )
    agent.update(before, actions, rewards, after, np.zeros(ROWS, bool), np.zeros(ROWS, bool))

    pixels = torch.tensor((images if shape[0] == 4 else np.moveaxis(images, -1, 2)) / high)
    others = torch.tensor(others)
    random = np.random.default_rng(SEED)
    online = QNetwork(random, pixels.shape[2], layers)
    target = copy.deepcopy(online)
    rows = random.integers(ROWS, size=BATCH)
    next_values = target(pixels[1, rows], others[1, rows]).detach().amax(dim=1)
    values = online(pixels[0, rows], others[0, rows])[range(BATCH), actions[rows]]
    loss = (values - torch.tensor(rewards[rows]) - DISCOUNT * next_values).square().mean() / 2
    loss.backward()
    torch.optim.SGD(online.parameters(), lr=RATE).step()
    if layers is NATURE:  # The biases of its convolutions are mirrored at 0.
        for convolution in online.tower[:-2:2]:
            convolution.bias.data.abs_().neg_()

    assert agent.info().statistics["loss"] == pytest.approx(loss.item(), rel=1e-4)
    old, new = (network(pixels[0], others[0]).detach().numpy() for network in (target, online))
    change = np.abs(new - old).max()
    np.testing.assert_allclose(agent.values(before), new, rtol=0, atol=1e-4 * change)
