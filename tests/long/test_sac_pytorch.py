"""sac's losses and gradients equal PyTorch's.

The server's generator is NumPy's, so one seed gives both the same first weights, batches and noise.
A step of plain descent is the gradient, and shows in the change of every action, density and value.
"""

import copy
import itertools

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from torch.distributions import Normal, TanhTransform, TransformedDistribution

INPUTS, ROWS, BATCH, UPDATES = 5, 200, 30, 5
LOW, HIGH = np.array([-1.0, 100, 0]), np.array([3.0, 300, 0.01])
SEED, DISCOUNT, TEMPERATURE, ENTROPY, TARGET_RATE = 7, 0.9, 0.3, -0.7, 0.2
OPTIMIZERS = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}


def network(random, widths, output_gain):
    layers = []
    for inputs, outputs in itertools.pairwise(widths):
        last = outputs == widths[-1]
        numbers = random.uniform(-1, 1, (inputs + 1) * outputs) / np.sqrt(inputs)
        weights, biases = torch.tensor(numbers * (output_gain if last else 1)).split(
            inputs * outputs
        )
        layer = torch.nn.Linear(inputs, outputs)
        # Only the narrow last layer is stored as PyTorch stores it.
        layer.weight.data = weights.view(-1, inputs) if last else weights.view(inputs, -1).T
        layer.bias.data = biases
        layers += [layer, torch.nn.ReLU()]
    return torch.nn.Sequential(*layers[:-1])


def normals(random, shape):
    bits = random.bit_generator.random_raw(np.prod(shape) // 2)
    radius = np.sqrt(-2 * np.log(1 - (bits >> 40) / 2**24))
    angle = 2 * np.pi * (bits >> 8 & 0xFFFFFF) / 2**24
    return torch.tensor(radius * [np.cos(angle), np.sin(angle)]).T.reshape(shape)


def distribution(actor, observations):
    mean, log_spread = actor(observations).chunk(2, dim=1)
    return TransformedDistribution(Normal(mean, log_spread.exp()), TanhTransform(cache_size=1))


def draw(actor, observations, random):
    squashed = distribution(actor, observations)
    normal = squashed.base_dist
    actions = squashed.transforms[0](normal.loc + normal.scale * normals(random, normal.loc.shape))
    return actions, squashed.log_prob(actions).sum(dim=1)


def values(critics, observations, actions):
    return torch.cat([critic(torch.cat([observations, actions], 1)) for critic in critics], 1)


class Reference:
    def __init__(self, hidden, optimizer, rate, max_norm):
        self.random, self.max_norm = np.random.default_rng(SEED), max_norm
        self.actor = network(self.random, [INPUTS, *hidden, 2 * len(LOW)], 0)
        self.critics = [network(self.random, [INPUTS + len(LOW), *hidden, 1], 1) for _ in range(2)]
        self.targets = copy.deepcopy(self.critics)
        self.log_temperature = torch.tensor(np.log(TEMPERATURE), requires_grad=True)
        groups = [net.parameters() for net in (self.actor, *self.critics)]
        self.optimizers = [optimizer(group, lr=rate) for group in (*groups, [self.log_temperature])]

    def descend(self, loss, *optimizers, max_norm):
        for optimizer in optimizers:
            optimizer.zero_grad()
        loss.backward()
        for optimizer in optimizers:
            torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], max_norm or np.inf)
            optimizer.step()
        return loss.item()

    def update(self, columns):
        rows = self.random.integers(ROWS, size=BATCH)
        observations, actions, rewards, following, ends = (torch.tensor(c[rows]) for c in columns)
        temperature = self.log_temperature.exp().item()
        with torch.no_grad():
            chosen, log_densities = draw(self.actor, following, self.random)
            lesser = values(self.targets, following, chosen).amin(dim=1)
            wanted = rewards + DISCOUNT * ~ends * (lesser - temperature * log_densities)
        errors = values(self.critics, observations, actions) - wanted[:, None]
        loss = errors.square().mean(dim=0).sum() / 2
        statistics = {"loss": self.descend(loss, *self.optimizers[1:3], max_norm=self.max_norm)}
        for target, critic in zip(self.targets, self.critics, strict=True):
            for old, new in zip(target.parameters(), critic.parameters(), strict=True):
                old.data.lerp_(new.data, TARGET_RATE)

        chosen, log_densities = draw(self.actor, observations, self.random)
        lesser = values(self.critics, observations, chosen).amin(dim=1)
        loss = (temperature * log_densities - lesser).mean()
        statistics["actor_loss"] = self.descend(loss, self.optimizers[0], max_norm=self.max_norm)
        entropy = -log_densities.mean().item()
        loss = self.log_temperature * (entropy - ENTROPY * len(LOW))
        self.descend(loss, self.optimizers[3], max_norm=0)
        temperature = self.log_temperature.exp().item()
        return statistics | {"entropy": entropy / len(LOW), "temperature": temperature}

    @torch.no_grad()
    def beliefs(self, observations, samples):
        """Greedy actions, their values to the first critic, and the log-densities of `samples`."""
        observations = torch.tensor(observations)
        squashed = distribution(self.actor, observations)
        greedy = squashed.base_dist.loc.tanh()
        log_densities = squashed.log_prob(torch.tensor(samples)).sum(dim=1)
        return greedy, values(self.critics, observations, greedy)[:, 0], log_densities


def in_units(actions):
    return 2 * (actions - LOW) / (HIGH - LOW) - 1


@pytest.mark.parametrize(
    ("hidden", "optimizer", "rate", "max_norm"),
    [([64, 128], "sgd", 0.2, 0), ([48, 20], "sgd", 0.5, 0.2), ([48, 20], "adam", 0.01, 0)],
)
def test_updates_equal_pytorchs(client, hidden, optimizer, rate, max_norm):
    data = np.random.default_rng(0)
    observations, following = data.normal(size=(2, ROWS, INPUTS))
    actions = data.uniform(LOW, HIGH, (ROWS, len(LOW)))
    rewards = data.normal(1, 2, ROWS) + 3 * in_units(actions)[:, 0]
    ends = data.random(ROWS) < 0.3

    agent = client.create_agent(
        "twin",
        "sac",
        Box(-np.inf, np.inf, (INPUTS,), np.float64),
        Box(LOW, HIGH, dtype=np.float64),
        seed=SEED,
        discount=DISCOUNT,
        hidden=hidden,
        optimizer=optimizer,
        learning_rate=rate,
        max_gradient_norm=max_norm,
        temperature=TEMPERATURE,
        temperature_learning_rate=rate,
        target_entropy=ENTROPY,
        target_rate=TARGET_RATE,
        batch_size=BATCH,
        warmup_steps=0,
        update_interval=ROWS,
        updates_per_round=UPDATES,
        normalize_observations=False,
        normalize_values=False,
        scout_steps=0,
        averaging=0,
    )
    agent.update(observations, actions, rewards, following, ends, np.zeros(ROWS, bool))

    reference = Reference(hidden, OPTIMIZERS[optimizer], rate, max_norm)
    explored = agent.decide(observations)
    # Nearer a bound, an action's rounding hides its density.
    samples = in_units(explored.action)
    clear = np.abs(samples).max(axis=1) < 0.99
    before = reference.beliefs(observations[clear], samples[clear])
    for _ in range(UPDATES):
        expected = reference.update((observations, in_units(actions), rewards, following, ends))
    after = reference.beliefs(observations[clear], samples[clear])

    statistics = agent.info().statistics
    assert {name: statistics[name] for name in expected} == pytest.approx(expected, rel=1e-4)
    ours = (
        in_units(agent.act(observations)),
        agent.state_values(observations),
        np.log(explored.probability * np.prod((HIGH - LOW) / 2)),
    )
    assert clear.sum() > ROWS / 2
    for got, old, new in zip(ours, before, after, strict=True):
        np.testing.assert_allclose(got[clear], new, rtol=0, atol=1e-4 * (new - old).abs().max())
