"""The hosted environments against Gymnasium's own, for the same seeds and actions."""

import struct
import zlib

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode, SyncVectorEnv

FINITE = [
    ("FrozenLake-v1", {}),
    ("FrozenLake-v1", {"is_slippery": False}),
    ("FrozenLake-v1", {"map_name": "8x8", "success_rate": 0.75}),
    ("FrozenLake-v1", {"desc": ["SFH", "FSG"], "reward_schedule": (10, -5, -1)}),
    ("FrozenLake-v1", {"success_rate": 0}),
    ("FrozenLake8x8-v1", {}),
    ("CliffWalking-v1", {}),
    ("CliffWalking-v1", {"is_slippery": True}),
    ("Taxi-v4", {}),
    ("Taxi-v4", {"is_rainy": True}),
    ("Taxi-v4", {"fickle_passenger": True}),
    ("Taxi-v4", {"fickle_passenger": True, "fickle_probability": 0.9, "is_rainy": True}),
    ("Taxi-v4", {"is_rainy": True, "rainy_probability": 0.4}),
    ("Blackjack-v1", {}),
    ("Blackjack-v1", {"natural": True}),
    ("Blackjack-v1", {"sab": False}),
    ("Blackjack-v1", {"sab": False, "natural": True}),
]
CONTINUOUS = [
    ("CartPole-v1", {}),
    ("CartPole-v1", {"sutton_barto_reward": True}),
    ("MountainCar-v0", {}),
    ("MountainCar-v0", {"goal_velocity": 0.03}),
    ("MountainCarContinuous-v0", {}),
    ("MountainCarContinuous-v0", {"goal_velocity": 0.03}),
    ("Pendulum-v1", {}),
    ("Pendulum-v1", {"g": 3.7}),
    ("Acrobot-v1", {}),
]
RESET_OPTIONS = {
    "CartPole-v1": [{"low": -0.2}, {"low": -1, "high": 2}],
    "MountainCar-v0": [{"high": 0.4}, {"low": -1, "high": -1}],
    "MountainCarContinuous-v0": [{"high": 0.4}, {"low": -1, "high": -1}],
    "Pendulum-v1": [{"x_init": 0.2}, {"x_init": 9, "y_init": 5}],
    "Acrobot-v1": [{"high": 0.5}, {"low": -7, "high": 7}],
}


def over(cases):
    ids = ["-".join([env_id, *options]) for env_id, options in cases]
    return pytest.mark.parametrize(("env_id", "options"), cases, ids=ids)


def assert_same(ours, theirs, tolerance=0.0):
    """Compares nested results, and the types of their arrays."""
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for key in theirs:
            assert_same(ours[key], theirs[key], tolerance)
    elif isinstance(theirs, tuple) or getattr(theirs, "dtype", None) == np.object_:
        for our_part, their_part in zip(ours, theirs, strict=True):
            assert_same(our_part, their_part, tolerance)
    elif isinstance(theirs, np.ndarray):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert np.abs(ours.astype(float) - theirs).max() <= tolerance, (ours, theirs)
    else:
        assert ours == theirs or abs(ours - theirs) <= tolerance


class RealProbability(gymnasium.Wrapper):
    """A reset's "prob" is an int, to which SyncVectorEnv would round the other copies' too."""

    def reset(self, **arguments):
        observation, info = super().reset(**arguments)
        return observation, info | ({"prob": 1.0} if "prob" in info else {})


@pytest.fixture
def pair(shared_client, env_id, options):
    with shared_client.make(env_id, **options) as ours:
        yield ours, gymnasium.make(env_id, **options)


def random_action(space, random):
    """A real one often lies beyond its bounds."""
    if isinstance(space, gymnasium.spaces.Box):
        return random.uniform(1.5 * space.low, 1.5 * space.high).astype(np.float32)
    if isinstance(space, gymnasium.spaces.MultiDiscrete):
        return random.integers(space.nvec)
    return int(random.integers(space.n))


def best_actions(table):
    """A policy for a Gymnasium table that gets somewhere, as random play in Taxi does not."""
    values = dict.fromkeys(table, 0.0)

    def value(outcomes):
        return sum(p * (r + (0 if end else 0.99 * values[to])) for p, to, r, end in outcomes)

    for _ in range(10_000 // len(table)):
        for state, choices in table.items():
            values[state] = max(map(value, choices.values()))
    return {s: max(choices, key=lambda a: value(choices[a])) for s, choices in table.items()}


@over(FINITE + CONTINUOUS)
@pytest.mark.filterwarnings("ignore:.*(infinity|symmetric and normalized)")
def test_it_has_gymnasiums_spaces_and_passes_its_checker(pair):
    ours, theirs = pair
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    assert ours.spec.max_episode_steps == theirs.spec.max_episode_steps
    check_env(ours)


@over(FINITE)
def test_a_finite_env_matches_exactly(pair):
    ours, theirs = pair
    table = getattr(theirs.unwrapped, "P", None)
    policy = best_actions(table) if table else {}
    random = np.random.default_rng(0)
    observation, info = theirs.reset(seed=2**40 + 1)
    assert_same(ours.reset(seed=2**40 + 1), (observation, info))
    terminations = 0
    for _ in range(700):
        action = random_action(theirs.action_space, random)
        if random.random() < 0.8:
            action = policy.get(observation, action)
        expected = theirs.step(action)
        assert_same(ours.step(action), expected)
        observation, _, terminated, truncated, _ = expected
        terminations += terminated
        if terminated or truncated:
            observation, info = theirs.reset()
            assert_same(ours.reset(), (observation, info))
    assert terminations > 0


@pytest.mark.parametrize("seed", range(4))
def test_a_random_lake_is_the_one_that_gymnasium_generates(shared_client, seed):
    ours = shared_client.make_vec("FrozenLake-v1", 64, map_name=None, map_seed=seed)
    theirs = shared_client.make_vec("FrozenLake-v1", 64, desc=generate_random_map(seed=seed))
    assert_same(ours.reset(seed=0), theirs.reset(seed=0))
    for actions in np.random.default_rng(0).integers(1, 3, (100, 64)):
        assert_same(ours.step(actions), theirs.step(actions))


@pytest.mark.parametrize("env_id", RESET_OPTIONS)
def test_continuous_resets_match_exactly(shared_client, env_id):
    ours = shared_client.make_vec(env_id, 500)
    theirs = gymnasium.make(env_id).unwrapped
    for options in [None, *RESET_OPTIONS[env_id]]:
        expected = np.stack([theirs.reset(seed=seed, options=options)[0] for seed in range(500)])
        assert_same(ours.reset(seed=0, options=options)[0], expected)


@over(CONTINUOUS)
def test_a_continuous_env_matches_over_twenty_random_steps(pair):
    ours, theirs = pair
    random = np.random.default_rng(0)
    for seed in range(10):
        assert_same(ours.reset(seed=seed), theirs.reset(seed=seed))
        for _ in range(20):
            action = random_action(theirs.action_space, random)
            expected = theirs.step(action)
            assert_same(ours.step(action), expected, 1e-5)
            if expected[2]:
                break


def put_state(env, state):
    """A snapshot ends with the numbers of its last copy's state, and then a CRC-32."""
    numbers = np.asarray(state, "<f8").tobytes()
    body = env.snapshot()[: -4 - len(numbers)] + numbers
    env.restore(body + struct.pack("<I", zlib.crc32(body)))


@over(CONTINUOUS)
def test_a_continuous_env_matches_each_step_from_gymnasiums_state(pair, env_id):
    ours, theirs = pair
    space = theirs.action_space
    random = np.random.default_rng(0)
    ours.reset(seed=0)
    theirs.reset(seed=0)
    terminations = 0
    for _ in range(400):
        state = theirs.unwrapped.state
        put_state(ours, state)
        action = random_action(space, random)
        # Pushing with the motion reaches the walls, the speed limits and the goals.
        if random.random() < 0.9:
            forward = state[-1] > 0
            if isinstance(space, gymnasium.spaces.Box):
                action = np.abs(action) if forward else -np.abs(action)
            else:
                action = int(space.n - 1) if forward else 0
        expected = theirs.step(action)
        assert_same(ours.step(action), expected, 1e-6)
        terminations += expected[2]
        if expected[2] or expected[3]:
            assert_same(ours.reset(), theirs.reset())
    assert terminations > 0 or env_id == "Pendulum-v1"


@over(FINITE + CONTINUOUS)
@pytest.mark.parametrize("mode", AutoresetMode, ids=lambda mode: mode.value)
def test_a_vector_matches_syncvectorenv(shared_client, env_id, options, mode):
    tolerance = 1e-5 if env_id in RESET_OPTIONS else 0
    options = options | {"max_episode_steps": 20}
    ours = shared_client.make_vec(env_id, 4, autoreset_mode=mode, **options)
    theirs = SyncVectorEnv(
        [lambda: RealProbability(gymnasium.make(env_id, **options))] * 4, autoreset_mode=mode
    )

    def reset_some(mask, seed=None):
        results = [env.reset(seed=seed, options={"reset_mask": mask}) for env in (ours, theirs)]
        assert_same(*results, tolerance)

    random = np.random.default_rng(0)
    assert_same(ours.reset(seed=7), theirs.reset(seed=7))
    for step in range(55):
        actions = random_action(theirs.action_space, random)
        expected = theirs.step(actions)
        assert_same(ours.step(actions), expected, tolerance)
        ended = expected[2] | expected[3]
        if mode is AutoresetMode.DISABLED and ended.any():
            reset_some(ended)
        if step == 30:
            reset_some(np.array([True, True, False, False]), seed=[None, 0, 1, None])
    assert_same(ours.reset(), theirs.reset())
