"""The losses, gradients and steps of dqn and rainbow equal PyTorch's.

The server's generator is NumPy's, so one seed gives both the same first weights, batches and noise.
Its gradients are read from the saved weights, which plain descent moves by just that much.
"""

import copy
import itertools
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete

INPUTS, HIDDEN, ACTIONS, ROWS = 5, [48, 20], 3, 200
OPTIMIZERS = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "rmsprop": torch.optim.RMSprop}
SWITCHES = ["double_q", "prioritized", "dueling", "noisy"]
SETTINGS = {
    **dict.fromkeys(
        [*SWITCHES, "categorical", "normalize_observations", "normalize_values"], False
    ),
    "seed": 7,
    "discount": 0.9,
    "hidden": HIDDEN,
    "n_step": 1,
    "loss": "huber",
    "huber_threshold": 1.5,
    "atoms": 21,
    "support": [-2, 5],
    "priority_exponent": 0.7,
    "importance_exponent": 0.6,
    "noise_scale": 0.5,
    "noise_interval": 10 * ROWS,
    "optimizer": "sgd",
    "learning_rate": 1,
    "max_gradient_norm": 0,
    "batch_size": 30,
    "warmup_steps": 0,
    "update_interval": ROWS,
    "updates_per_round": 1,
    "target_interval": 10 * ROWS,
    "scout_steps": 0,
    "averaging": 0,
}


class Layer(torch.nn.Module):
    """`means` and `deviations` hold the weights and then the biases, in the server's order."""

    def __init__(self, random, inputs, outputs, noise_scale):
        super().__init__()
        self.inputs, self.outputs = inputs, outputs
        means = torch.tensor(random.uniform(-1, 1, (inputs + 1) * outputs) / np.sqrt(inputs))
        self.means = torch.nn.Parameter(means)
        self.deviations = torch.nn.Parameter(torch.full_like(means, noise_scale / np.sqrt(inputs)))

    def unpack(self, numbers):
        weights, biases = numbers.split([self.inputs * self.outputs, self.outputs])
        narrow = self.outputs < min(16, self.inputs)
        return weights.view(-1, self.inputs) if narrow else weights.view(self.inputs, -1).T, biases

    def forward(self, inputs, draws):
        weights, biases = self.unpack(self.means)
        if draws is not None:
            weight_deviations, bias_deviations = self.unpack(self.deviations)
            of_inputs, of_outputs = draws.split([self.inputs, self.outputs])
            weights = weights + weight_deviations * torch.outer(of_outputs, of_inputs)
            biases = biases + bias_deviations * of_outputs
        return torch.nn.functional.linear(inputs, weights, biases)


class QNetwork(torch.nn.Module):
    def __init__(self, random, s):
        super().__init__()
        self.dueling, self.width = s.dueling, s.atoms if s.categorical else 1
        self.atoms = torch.linspace(*s.support, s.atoms).double() if s.categorical else None
        sizes = itertools.pairwise([INPUTS, *HIDDEN, (ACTIONS + s.dueling) * self.width])
        self.layers = torch.nn.ModuleList(Layer(random, *size, s.noise_scale) for size in sizes)

    def draw_noise(self, random):
        counts = [layer.inputs + layer.outputs for layer in self.layers]
        quantiles = random.bit_generator.random_raw(-(-sum(counts) // 8)).view(np.uint8)
        normals = torch.special.ndtri(torch.tensor((quantiles[: sum(counts)] + 0.5) / 256))
        return (normals.sign() * normals.abs().sqrt()).split(counts)

    def forward(self, numbers, noise=(None,) * 3):
        for layer, draws in zip(self.layers, noise, strict=True):
            numbers = layer(numbers if layer is self.layers[0] else numbers.relu(), draws)
        heads = numbers.view(len(numbers), -1, self.width)
        if not self.dueling:
            return heads
        advantages, value = heads.split(ACTIONS, dim=1)
        return value + advantages - advantages.mean(dim=1, keepdim=True)

    def values(self, observations):
        heads = self(observations)
        return heads[..., 0] if self.atoms is None else heads.softmax(dim=2) @ self.atoms

    def group(self, name):
        return [getattr(layer, name) for layer in self.layers]


def random_steps():
    random = np.random.default_rng(0)
    observations, next_observations = random.normal(size=(2, ROWS, INPUTS))
    ends = random.random(ROWS)
    ends[-1] = 0
    return {
        "observations": observations,
        "actions": random.integers(ACTIONS, size=ROWS),
        "rewards": random.normal(1, 2, ROWS),
        "next_observations": next_observations,
        "terminated": ends < 0.2,
        "truncated": ends > 0.9,
        "next_masks": np.arange(ACTIONS) != random.integers(ACTIONS + 1, size=(ROWS, 1)),
    }


def join_steps(steps, s):
    """Observations, actions, returns, discounts, next observations and next masks."""
    ends = np.flatnonzero(steps["terminated"] | steps["truncated"])
    firsts = np.arange(ROWS)
    lasts = np.minimum(firsts + s.n_step - 1, ends[ends.searchsorted(firsts)])
    returns = [
        sum(s.discount**k * reward for k, reward in enumerate(steps["rewards"][first : last + 1]))
        for first, last in enumerate(lasts)
    ]
    discounts = s.discount ** (lasts - firsts + 1) * ~steps["terminated"][lasts]
    after = steps["next_observations"][lasts], steps["next_masks"][lasts]
    columns = steps["observations"], steps["actions"], np.array(returns), discounts, *after
    return [torch.tensor(column) for column in columns]


def draw_rows(random, priorities, s):
    """Rows and their weights."""
    if not s.prioritized:
        return random.integers(ROWS, size=s.batch_size), 1
    points = (np.arange(s.batch_size) + random.random(s.batch_size)) / s.batch_size
    chances = priorities**s.priority_exponent / np.sum(priorities**s.priority_exponent)
    rows = chances.cumsum().searchsorted(points)
    weights = (ROWS * chances[rows]) ** -s.importance_exponent
    return rows, torch.tensor(weights / weights.max())


def losses_and_errors(online, target, batch, noise, s):
    observations, actions, returns, discounts, next_observations, next_masks = batch
    rows = range(len(actions))
    with torch.no_grad():
        choices = (online if s.double_q else target).values(next_observations)
        best = choices.masked_fill(~next_masks, -np.inf).argmax(dim=1)
        following = target(next_observations)[rows, best]
    heads = online(observations, *noise)[rows, actions]
    functional = torch.nn.functional
    if s.categorical:
        atoms = online.atoms
        moved = (returns[:, None] + discounts[:, None] * atoms).clamp(*s.support)
        shares = (1 - (moved[:, :, None] - atoms).abs() / (atoms[1] - atoms[0])).relu()
        targets = torch.einsum("ri,rij->rj", following.softmax(dim=1), shares)
        divergences = functional.kl_div(heads.log_softmax(dim=1), targets, reduction="none")
        return functional.cross_entropy(heads, targets, reduction="none"), divergences.sum(dim=1)
    values, targets = heads[:, 0], returns + discounts * following[:, 0]
    if s.loss == "huber":
        losses = functional.huber_loss(values, targets, reduction="none", delta=s.huber_threshold)
    else:
        losses = functional.mse_loss(values, targets, reduction="none") / 2
    return losses, (values - targets).abs()


def train_in_pytorch(steps, s):
    """The network before and after, and the last loss."""
    random = np.random.default_rng(s.seed)
    online = QNetwork(random, s)
    target = copy.deepcopy(online)
    stepper = OPTIMIZERS[s.optimizer](online.parameters(), lr=s.learning_rate)
    columns, priorities = join_steps(steps, s), np.ones(ROWS)
    for _ in range(s.updates_per_round):
        rows, weights = draw_rows(random, priorities, s)
        noise = [online.draw_noise(random)] if s.noisy else []
        losses, errors = losses_and_errors(online, target, [c[rows] for c in columns], noise, s)
        priorities[rows] = errors.detach().numpy() + 1e-6
        loss = (weights * losses).mean()
        stepper.zero_grad()
        loss.backward()
        for name in ("means", "deviations") if s.max_gradient_norm else ():
            torch.nn.utils.clip_grad_norm_(online.group(name), s.max_gradient_norm)
        stepper.step()
    return target, online, loss.item()


def saved_arrays(server, agent, length):
    """The arrays of this many floats in the agent's newest checkpoint, each after its length."""
    agent.save()
    saved = max(server.state_dir.glob(f"**/{agent.name}/checkpoint-*")).read_bytes()
    pieces = saved.split(np.uint64(length).tobytes())[1:]
    return [np.frombuffer(piece, np.float32, length) for piece in pieces]


def compare(server, **changes):
    settings, steps = SETTINGS | changes, random_steps()
    s = SimpleNamespace(**settings)
    before, after, loss = train_in_pytorch(steps, s)
    with server.connect() as client:
        spaces = Box(-np.inf, np.inf, (INPUTS,), np.float64), Discrete(ACTIONS)
        agent = client.create_agent("twin", "rainbow", *spaces, **settings)
        agent.update(**steps, lanes=np.zeros(ROWS, int))
        assert agent.info().statistics["loss"] == pytest.approx(loss, rel=1e-4)
        values = after.values(torch.tensor(steps["observations"])).detach().numpy()
        assert agent.values(steps["observations"]) == pytest.approx(values, abs=1e-4)

        for name in ("means", "deviations")[: 1 + s.noisy]:
            old, new = (torch.cat(net.group(name)).detach().numpy() for net in (before, after))
            error = min(np.abs(a - new).max() for a in saved_arrays(server, agent, len(new)))
            assert error <= 1e-4 * np.abs(new - old).max(), (name, changes)
        agent.delete()


# After one update, the step is the gradient. Only later ones see priorities that differ, and an
# online network that is not the target.
@pytest.mark.parametrize("updates_per_round", [1, 4])
@pytest.mark.parametrize("fit", [{"loss": "huber"}, {"loss": "squared"}, {"categorical": True}])
def test_losses_and_gradients_with_every_combination_of_switches(server, fit, updates_per_round):
    for n_step, *switches in itertools.product([1, 3], *[[False, True]] * len(SWITCHES)):
        chosen = dict(zip(SWITCHES, switches, strict=True), **fit, n_step=n_step)
        compare(server, **chosen, updates_per_round=updates_per_round, learning_rate=0.5)


@pytest.mark.parametrize(("optimizer", "rate"), [("sgd", 0.5), ("adam", 0.01), ("rmsprop", 0.001)])
@pytest.mark.parametrize("noisy", [False, True])
def test_optimizers(server, optimizer, rate, noisy):
    steps = {"learning_rate": rate, "max_gradient_norm": 0.3, "updates_per_round": 4}
    compare(server, optimizer=optimizer, noisy=noisy, **steps)
