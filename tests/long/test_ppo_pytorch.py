"""The losses and steps of ppo and a2c equal PyTorch's.

The server's generator is NumPy's, so one seed gives both the same first weights and minibatches.
With plain gradient descent, the change in what the agent believes is a view of its gradients.
"""

import itertools

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, MultiDiscrete, Tuple
from torch.distributions import Categorical, Normal

INPUTS, HIDDEN, CHOICES, LANES, ROWS, ROLLOUTS = 5, [48, 20], [3, 2], 3, 90, 2
SEED, DISCOUNT, LAMBDA, CLIP, BONUS, SPREAD, MAX_NORM = 7, 0.9, 0.8, 0.1, 0.05, 0.6, 0.7
LOW, HIGH = np.array([-1.0, 100]), np.array([3.0, 300])
CENTER, UNIT = torch.tensor((LOW + HIGH) / 2), torch.tensor((HIGH - LOW) / 2)
OPTIMIZERS = {
    "sgd": torch.optim.SGD,
    "adam": lambda parameters, lr: torch.optim.Adam(parameters, lr, eps=1e-5),
    "rmsprop": lambda parameters, lr: torch.optim.RMSprop(parameters, lr, eps=1e-5),
}


def network(random, width, last_gain, activation):
    layers = []
    for inputs, outputs in itertools.pairwise([INPUTS, *HIDDEN, width]):
        hidden = outputs in HIDDEN
        bound = (np.sqrt(3) if hidden else last_gain) / np.sqrt(inputs)
        numbers = torch.tensor(random.uniform(-bound, bound, (inputs + 1) * outputs))
        weights, biases = numbers.split(inputs * outputs)
        layer = torch.nn.Linear(inputs, outputs)
        # Only the narrow last layer is stored as PyTorch stores it.
        layer.weight.data = weights.view(inputs, -1).T if hidden else weights.view(-1, inputs)
        layer.bias.data = biases
        layers += [layer, torch.nn.ReLU() if activation == "relu" else torch.nn.Tanh()]
    return torch.nn.Sequential(*layers[:-1])


class Actor(torch.nn.Module):
    def __init__(self, random, activation):
        super().__init__()
        self.network = network(random, sum(CHOICES) + len(LOW), 0.01, activation)
        self.log_spreads = torch.nn.Parameter(torch.tensor(np.log([SPREAD] * len(LOW))))

    def parts(self, observations, masks):
        logits, means = self.network(observations).split([sum(CHOICES), len(LOW)], dim=1)
        logits = logits.masked_fill(~masks, -1e30).split(CHOICES, dim=1)
        normal = Normal(CENTER + UNIT * means, UNIT * self.log_spreads.exp())
        return [Categorical(logits=part) for part in logits], normal

    def forward(self, observations, masks, choices, samples):
        """The log-probabilities and the entropies."""
        categoricals, normal = self.parts(observations, masks)
        return (
            sum(map(Categorical.log_prob, categoricals, choices.T))
            + normal.log_prob(samples).sum(1),
            sum(map(Categorical.entropy, categoricals)) + normal.entropy().sum(1),
        )


def make_rollout(data):
    """Interleaved lanes, whose actions came from some other policy."""
    observations = data.normal(size=(ROWS + LANES, INPUTS))
    terminated, truncated = data.random((2, ROWS)) < 0.1
    finals = data.normal(size=(ROWS, INPUTS))
    choices = data.integers(CHOICES, size=(ROWS, 2))
    masks = data.random((ROWS, sum(CHOICES))) < 0.7
    masks[np.arange(ROWS)[:, None], choices + np.array([0, CHOICES[0]])] = True
    return {
        "observations": observations[:ROWS],
        "masks": masks,
        "choices": choices,
        "samples": data.normal(CENTER, SPREAD * UNIT, (ROWS, 2)),
        "rewards": data.normal(1, 2, ROWS),
        "nexts": np.where((terminated | truncated)[:, None], finals, observations[LANES:]),
        "terminated": terminated,
        "truncated": truncated,
        "behavior": data.uniform(1e-4, 1e-3, ROWS),
    }


class Reference:
    def __init__(self, optimizer, rate, activation):
        random = np.random.default_rng(SEED)
        self.actor = Actor(random, activation)
        self.critic = network(random, 1, 0, activation)
        self.shuffler = np.random.default_rng(random.bit_generator.random_raw())
        self.steppers = [
            OPTIMIZERS[optimizer](net.parameters(), lr=rate) for net in (self.actor, self.critic)
        ]

    def minibatches(self, count):
        order = np.arange(ROWS)
        for left in range(ROWS, 1, -1) if count > 1 else ():
            other = self.shuffler.integers(left)
            order[[left - 1, other]] = order[[other, left - 1]]
        return np.split(order, count)

    @torch.no_grad()
    def targets(self, steps, log_probabilities):
        values, next_values = (self.critic(steps[key])[:, 0] for key in ("observations", "nexts"))
        weights = (log_probabilities.exp() / steps["behavior"]).clamp(max=1)
        advantages = steps["rewards"] + DISCOUNT * ~steps["terminated"] * next_values - values
        for row in reversed(range(ROWS - LANES)):
            if not (steps["terminated"][row] or steps["truncated"][row]):
                advantages[row] += DISCOUNT * LAMBDA * (weights * advantages)[row + LANES]
        standard = (advantages - advantages.mean()) / advantages.std(correction=0)
        return values + weights * advantages, weights * standard

    def update(self, rollout, clipped, epochs, count):
        """Returns the mean losses of the actor and the critic."""
        steps = {key: torch.tensor(column) for key, column in rollout.items()}
        taken = [steps[key] for key in ("observations", "masks", "choices", "samples")]
        first = self.actor(*taken)[0].detach()
        returns, advantages = self.targets(steps, first)
        history = []
        for rows in itertools.chain(*(self.minibatches(count) for _ in range(epochs))):
            log_probabilities, entropies = self.actor(*(column[rows] for column in taken))
            gains = log_probabilities * advantages[rows]
            if clipped:
                ratios = (log_probabilities - first[rows]).exp()
                limited = ratios.clamp(1 - CLIP, 1 + CLIP)
                gains = torch.min(ratios * advantages[rows], limited * advantages[rows])
            errors = self.critic(taken[0][rows])[:, 0] - returns[rows]
            losses = -(gains + BONUS * entropies).mean(), errors.square().mean() / 2
            for stepper, loss in zip(self.steppers, losses, strict=True):
                stepper.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(stepper.param_groups[0]["params"], MAX_NORM)
                stepper.step()
            history.append([loss.item() for loss in losses])
        return np.mean(history, axis=0)


@pytest.mark.parametrize(
    ("algorithm", "optimizer", "rate", "activation", "epochs", "minibatches"),
    [
        ("ppo", "sgd", 0.1, "tanh", 2, 3),
        ("ppo", "sgd", 0.1, "relu", 3, 1),
        ("ppo", "adam", 0.003, "tanh", 2, 3),
        ("a2c", "sgd", 0.3, "tanh", 1, 1),
        ("a2c", "rmsprop", 0.001, "relu", 1, 1),
    ],
)
def test_updates_equal_pytorchs(
    client, algorithm, optimizer, rate, activation, epochs, minibatches
):
    agent = client.create_agent(
        "twin",
        algorithm,
        Box(-np.inf, np.inf, (INPUTS,), np.float64),
        Tuple([MultiDiscrete(CHOICES), Box(LOW, HIGH, dtype=np.float64)]),
        seed=SEED,
        discount=DISCOUNT,
        hidden=HIDDEN,
        activation=activation,
        optimizer=optimizer,
        learning_rate=rate,
        critic_learning_rate=rate,
        rollout_steps=ROWS,
        lane_steps=1,
        epochs=epochs,
        batch_size=ROWS // minibatches,
        clip_range=CLIP,
        entropy_bonus=BONUS,
        initial_spread=SPREAD,
        max_gradient_norm=MAX_NORM,
        max_divergence=0,
        normalize_observations=False,
        normalize_values=False,
        normalize_advantages=True,
        lambda_=LAMBDA,
    )
    reference = Reference(optimizer, rate, activation)
    data = np.random.default_rng(0)
    for _ in range(ROLLOUTS):
        rollout = make_rollout(data)
        agent.update(
            rollout["observations"],
            (rollout["choices"], rollout["samples"]),
            *(rollout[key] for key in ("rewards", "nexts", "terminated", "truncated")),
            masks=rollout["masks"],
            behavior_probabilities=rollout["behavior"],
            lanes=np.arange(ROWS) % LANES,
        )
        losses = reference.update(rollout, algorithm == "ppo", epochs, minibatches)
        statistics = agent.info().statistics
        assert [statistics["policy_loss"], statistics["value_loss"]] == pytest.approx(losses, 1e-4)
    assert algorithm == "a2c" or statistics["clipped_share"] > 0.05

    # Drawn actions that were not clipped show the whole distribution.
    observations, masks = rollout["observations"], rollout["masks"]
    decision = agent.decide(observations, masks)
    inside = ((decision.action[1] > LOW) & (decision.action[1] < HIGH)).all(axis=1)
    taken = [torch.tensor(column) for column in (observations, masks, *decision.action)]
    with torch.no_grad():
        before, after = (
            (twin.actor(*taken)[0].numpy()[inside], twin.critic(taken[0])[:, 0].numpy())
            for twin in (Reference(optimizer, rate, activation), reference)
        )
    ours = np.log(decision.probability)[inside], agent.state_values(observations)
    for actual, first, last in zip(ours, before, after, strict=True):
        np.testing.assert_allclose(actual, last, rtol=0, atol=1e-4 * np.abs(last - first).max())
