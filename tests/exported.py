"""Teaching any agent something, and comparing its exported model with the agent itself."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from gymnasium import spaces

TOLERANCE = 1e-4


def parts(space):
    return space.items() if isinstance(space, spaces.Dict) else enumerate(space)


def is_leaf(space):
    return not isinstance(space, spaces.Dict | spaces.Tuple)


def leaves(space, batch, name=""):
    """Yields the name, space and array of each leaf."""
    if is_leaf(space):
        yield name, space, batch
        return
    for key, part in parts(space):
        yield from leaves(
            part, batch[key], name + (f".{key}" if isinstance(key, str) else f"[{key}]")
        )


def build(space, make):
    """A batch whose leaves are `make(leaf's space)`."""
    if is_leaf(space):
        return make(space)
    built = {key: build(part, make) for key, part in parts(space)}
    return built if isinstance(space, spaces.Dict) else tuple(built.values())


def bounds(leaf):
    if isinstance(leaf, spaces.Box):
        return leaf.low.astype(float), leaf.high.astype(float)
    if isinstance(leaf, spaces.MultiBinary):
        return np.zeros(leaf.shape), np.ones(leaf.shape)
    counts = leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec
    return np.asarray(leaf.start, float), np.asarray(leaf.start + counts - 1, float)


def numbers(space, batch):
    return np.hstack([np.reshape(a, (len(a), -1)).astype(float) for *_, a in leaves(space, batch)])


def per_number(space, describe):
    """`describe(leaf's space)`, spread over each leaf's numbers."""
    described = leaves(space, build(space, describe))
    return np.concatenate([np.broadcast_to(a, leaf.shape).ravel() for _, leaf, a in described])


def limits(space):
    return per_number(space, lambda s: bounds(s)[0]), per_number(space, lambda s: bounds(s)[1])


def sample(space, rows, random, outliers=0):
    """Its first `outliers` rows have real numbers 100 times the usual size."""

    def draw(leaf):
        low, high = bounds(leaf)
        shape = (rows, *leaf.shape)
        if leaf.dtype.kind != "f":
            return random.integers(low, high + 1, shape).astype(leaf.dtype)
        array = random.uniform(np.where(low > -np.inf, low, -30), np.minimum(high, 2e6), shape)
        array[:outliers] *= 100
        return array.astype(leaf.dtype)

    return build(space, draw)


def sample_masks(space, rows, random):
    """Random flags that leave a choice for each number, or None if none has choices."""
    flags = []
    for _, leaf, (low, high) in leaves(space, build(space, bounds)):
        for count in [] if isinstance(leaf, spaces.Box) else np.ravel(high - low + 1).astype(int):
            flags.append(random.random((rows, count)) < 0.7)
            flags[-1][np.arange(rows), random.integers(count, size=rows)] = True
    return np.hstack(flags) if flags else None


def teach(agent, rounds=10, rows=256):
    """Episodes of one step, whose best action depends on the observation, which it returns."""
    random = np.random.default_rng(0)
    low, high = limits(agent.action_space)
    for _ in range(rounds):
        observations = sample(agent.observation_space, rows, random)
        seen = numbers(agent.observation_space, observations)
        seen = (seen - seen.mean(0)) / (seen.std(0) + 1e-9)
        mixture = np.random.default_rng(1).normal(size=(seen.shape[1], len(low)))
        decision = agent.decide(observations)
        shares = (numbers(agent.action_space, decision.action) - low) / np.clip(high - low, 1, 1e3)
        agent.update(
            observations,
            decision.action,
            ((shares - 0.5) * np.tanh(seen @ mixture)).sum(1),
            observations,
            terminated=np.ones(rows, bool),
            decision_ids=decision.id,
            lanes=np.arange(rows),
        )
    return observations


class Model:
    """An agent's file, checked, in ONNX Runtime."""

    def __init__(self, agent):
        self.agent = agent
        with tempfile.TemporaryDirectory() as folder:
            agent.export_onnx(Path(folder, "policy.onnx"))
            self.bytes = Path(folder, "policy.onnx").read_bytes()
        self.proto = onnx.load_from_string(self.bytes)
        onnx.checker.check_model(self.proto, full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(self.bytes, options)

    def run(self, observations, masks=None, memory=None):
        """Returns the outputs by name."""
        named = leaves(self.agent.observation_space, observations, "observation")
        feed = {name: array for name, _, array in named}
        if masks is not None:
            feed["action_mask"] = masks
        if memory is not None:
            feed["memory"] = memory
        names = [output.name for output in self.session.get_outputs()]
        return dict(zip(names, self.session.run(None, feed), strict=True))

    def compare(self, observations, masks=None):
        """Asserts that it acts as the agent does, but for near-ties. Returns the actions."""
        agent, space = self.agent, self.agent.action_space
        outputs = self.run(observations, masks)
        served = agent.act(observations, masks)
        values = outputs.pop("action_values", None)
        expected = {name: (a.dtype, a.shape) for name, _, a in leaves(space, served, "action")}
        assert {name: (a.dtype, a.shape) for name, a in outputs.items()} == expected
        ours = np.hstack([np.reshape(outputs[name], (len(outputs[name]), -1)) for name in expected])
        theirs = numbers(space, served)
        low, high = limits(space)
        assert ((low <= ours) & (ours <= high)).all()

        real = per_number(space, lambda leaf: leaf.dtype.kind == "f")
        if real.any():
            if not self.draws:
                np.testing.assert_allclose(ours[:, real], theirs[:, real], 1e-6, TOLERANCE)
            assert (ours[:, ~real] == theirs[:, ~real]).all()
            return ours

        if values is not None:
            scores = agent.values(observations)
            sizes = np.abs(scores).max(1)
            slack = TOLERANCE * sizes.clip(np.median(sizes))
            assert (np.abs(values - scores) <= slack[:, None]).all()
        differ = np.flatnonzero((ours != theirs).any(1))
        if differ.size:
            counts = (high - low + 1).astype(int)
            ours_at, theirs_at = (
                (differ, np.ravel_multi_index((chosen[differ] - low).astype(int).T, counts))
                for chosen in (ours, theirs)
            )
            chances = agent.probabilities(observations, masks)
            tied = agent.probabilities(observations, masks, greedy=True)[ours_at] > 0
            if values is not None:
                close = scores[theirs_at] - scores[ours_at] <= slack[differ]
            else:
                close = np.isclose(chances[ours_at], chances[theirs_at], TOLERANCE, 0)
            assert (tied | close).all()
            assert masks is None or is_legal(space, ours, masks)
        return ours

    def compare_at_random(self, rows=1000):
        random = np.random.default_rng(2)
        return self.compare(
            sample(self.agent.observation_space, rows, random, outliers=rows // 10),
            sample_masks(self.agent.action_space, rows, random),
        )

    @property
    def draws(self):
        return any(node.op_type.startswith("Random") for node in self.proto.graph.node)


def is_legal(space, actions, masks):
    low, high = limits(space)
    masked = per_number(space, lambda leaf: not isinstance(leaf, spaces.Box))
    counts = (high - low + 1)[masked]
    flags = (actions - low)[:, masked] + np.cumsum(counts) - counts
    return np.take_along_axis(masks, flags.astype(int), 1).all()
