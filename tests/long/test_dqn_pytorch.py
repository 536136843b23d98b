"""dqn's losses and steps equal PyTorch's.

The server's generator is NumPy's, so one seed gives both the same first weights and batches.
"""

import copy
import itertools

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete

INPUTS, HIDDEN, ACTIONS, ROWS, BATCH, UPDATES = 5, [48, 20], 3, 200, 30, 4
SEED, DISCOUNT, THRESHOLD, MAX_NORM = 7, 0.9, 1.5, 0.3
OPTIMIZERS = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "rmsprop": torch.optim.RMSprop}


class QNetwork(torch.nn.Sequential):
    def __init__(self, random, dueling):
        layers = []
        for inputs, outputs in itertools.pairwise([INPUTS, *HIDDEN, ACTIONS + dueling]):
            numbers = random.uniform(-1, 1, (inputs + 1) * outputs) / np.sqrt(inputs)
            weights, biases = torch.tensor(numbers).split(inputs * outputs)
            layer = torch.nn.Linear(inputs, outputs)
            # Only the narrow last layer is stored as PyTorch stores it.
            narrow = outputs not in HIDDEN
            layer.weight.data = weights.view(-1, inputs) if narrow else weights.view(inputs, -1).T
            layer.bias.data = biases
            layers += [layer, torch.nn.ReLU()]
        super().__init__(*layers[:-1])

    def forward(self, observations):
        outputs = super().forward(observations)
        if outputs.shape[1] == ACTIONS:
            return outputs
        advantages, value = outputs.split(ACTIONS, dim=1)
        return value + advantages - advantages.mean(dim=1, keepdim=True)


def loss_of(online, target, batch, loss, double_q):
    observations, actions, rewards, next_observations, terminated, next_masks = batch
    with torch.no_grad():
        chooser = online if double_q else target
        best = chooser(next_observations).masked_fill(~next_masks, -np.inf).argmax(dim=1)
        targets = rewards + DISCOUNT * ~terminated * target(next_observations)[range(BATCH), best]
    values = online(observations)[range(BATCH), actions]
    if loss == "huber":
        return torch.nn.functional.huber_loss(values, targets, delta=THRESHOLD)
    return torch.nn.functional.mse_loss(values, targets) / 2


@pytest.mark.parametrize(
    ("optimizer", "rate", "loss", "double_q", "dueling"),
    [
        ("sgd", 0.5, "huber", False, False),
        ("sgd", 0.5, "squared", True, True),
        ("adam", 0.01, "huber", True, False),
        ("rmsprop", 0.001, "huber", False, True),
    ],
)
def test_updates_equal_pytorchs(client, optimizer, rate, loss, double_q, dueling):
    data = np.random.default_rng(0)
    observations, next_observations = data.normal(size=(2, ROWS, INPUTS))
    actions, rewards = data.integers(ACTIONS, size=ROWS), data.normal(1, 2, ROWS)
    terminated = data.random(ROWS) < 0.3
    next_masks = np.arange(ACTIONS) != data.integers(ACTIONS + 1, size=(ROWS, 1))
    columns = observations, actions, rewards, next_observations, terminated

    agent = client.create_agent(
        "twin",
        "dqn",
        Box(-np.inf, np.inf, (INPUTS,), np.float64),
        Discrete(ACTIONS),
        seed=SEED,
        discount=DISCOUNT,
        hidden=HIDDEN,
        dueling=dueling,
        double_q=double_q,
        loss=loss,
        huber_threshold=THRESHOLD,
        optimizer=optimizer,
        learning_rate=rate,
        max_gradient_norm=MAX_NORM,
        batch_size=BATCH,
        warmup_steps=0,
        update_interval=ROWS,
        updates_per_round=UPDATES,
        normalize_observations=False,
        normalize_values=False,
        scout_steps=0,
        averaging=0,
    )
    agent.update(*columns, np.zeros(ROWS, bool), next_masks=next_masks)

    random = np.random.default_rng(SEED)
    online = QNetwork(random, dueling)
    target = copy.deepcopy(online)
    stepper = OPTIMIZERS[optimizer](online.parameters(), lr=rate)
    for _ in range(UPDATES):
        rows = random.integers(ROWS, size=BATCH)
        batch = [torch.tensor(column[rows]) for column in (*columns, next_masks)]
        stepper.zero_grad()
        last_loss = loss_of(online, target, batch, loss, double_q)
        last_loss.backward()
        torch.nn.utils.clip_grad_norm_(online.parameters(), MAX_NORM)
        stepper.step()

    assert agent.info().statistics["loss"] == pytest.approx(last_loss.item(), rel=1e-4)
    before, after = (net(torch.tensor(observations)).detach().numpy() for net in (target, online))
    change = np.abs(after - before).max()
    np.testing.assert_allclose(agent.values(observations), after, rtol=0, atol=1e-4 * change)
