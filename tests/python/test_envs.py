"""Hosted environments behind Gymnasium's interfaces."""

import gc
import signal
import threading

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

from harness import eventually, fails_with


def play(env, actions):
    return [env.step(action) for action in actions]


@pytest.mark.filterwarnings("ignore:.*Box .* space")
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("env_id", ["CartPole-v1", "Pendulum-v1", "Taxi-v4", "Blackjack-v1"])
def test_an_env_has_the_types_of_gymnasiums_own(shared_client, env_id):
    remote, local = shared_client.make(env_id), gymnasium.make(env_id)
    assert remote.observation_space == local.observation_space
    assert remote.action_space == local.action_space
    assert remote.spec.max_episode_steps == local.spec.max_episode_steps
    assert data_equivalence(remote.reset(seed=1), local.reset(seed=1))
    _, reward, terminated, truncated, _ = remote.step(remote.action_space.sample())
    assert (type(reward), type(terminated), type(truncated)) == (float, bool, bool)


@pytest.mark.filterwarnings("ignore:.*Box .* space")
def test_an_env_with_options_passes_the_checker_and_takes_wrappers(shared_client):
    env = shared_client.make("FrozenLake-v1", desc=["SF", "FG"], max_episode_steps=3)
    check_env(env)
    assert env.spec.make().observation_space.n == 4
    wrapped = gymnasium.wrappers.RecordEpisodeStatistics(
        shared_client.make("CartPole-v1", max_episode_steps=2, render_mode=None)
    )
    wrapped.reset(seed=0)
    *_, truncated, info = play(wrapped, [0, 1])[-1]
    assert truncated and info["episode"]["r"] == 2 and wrapped.spec.id == "CartPole-v1"


def test_reset_takes_options_and_numpy_seeds(shared_client):
    env = shared_client.make("CartPole-v1")
    observation, _ = env.reset(seed=np.int64(0), options={"low": 0.125, "high": 0.125})
    assert observation.tolist() == [0.125] * 4
    observation[0] = 0  # The caller owns what it is given.


@pytest.mark.parametrize("action", [np.int8(1), np.array(1), 1.0, True, np.True_])
def test_any_number_equal_to_a_discrete_action_is_that_action(shared_client, action):
    env = shared_client.make("CartPole-v1")
    env.reset(seed=0)
    expected = env.step(1)
    env.reset(seed=0)
    assert data_equivalence(env.step(action), expected, exact=True)


@pytest.mark.parametrize("action", [1.5, 2, -1, 2**32 + 1, 2**64 + 1, np.nan, "1", None, [1]])
def test_a_bad_action_is_refused_and_moves_nothing(shared_client, action):
    env = shared_client.make("CartPole-v1")
    env.reset(seed=0)
    before = env.snapshot()
    with fails_with("INVALID_ARGUMENT", "action"):
        env.step(action)
    assert env.snapshot() == before


def test_stepping_needs_an_episode_and_an_open_env(shared_client):
    env = shared_client.make("CartPole-v1", max_episode_steps=1)
    with fails_with("FAILED_PRECONDITION", "(?i)reset"):
        env.step(0)
    env.reset()
    env.step(0)
    with fails_with("FAILED_PRECONDITION", "(?i)reset"):
        env.step(0)
    env.close()
    env.close()
    with fails_with("FAILED_PRECONDITION", "closed"):
        env.reset()


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("env_id", ["Taxi-v4", "Blackjack-v1"])
def test_a_vector_gives_what_syncvectorenv_gives(shared_client, env_id, mode):
    remote = shared_client.make_vec(env_id, 3, autoreset_mode=mode, max_episode_steps=3)
    local = gymnasium.vector.SyncVectorEnv(
        [lambda: gymnasium.make(env_id, max_episode_steps=3)] * 3, autoreset_mode=mode
    )
    assert remote.observation_space == local.observation_space
    assert remote.action_space == local.action_space

    def reset_both(seed=None, **options):
        results = [env.reset(seed=seed, options=dict(options)) for env in (remote, local)]
        assert data_equivalence(*results, exact=True)

    reset_both(seed=5)
    reset_both(seed=[1, None, 2])
    local.action_space.seed(0)
    for step in range(12):
        actions = local.action_space.sample()
        result = remote.step(actions)
        assert data_equivalence(result, local.step(actions), exact=True)
        if mode is AutoresetMode.DISABLED and (ended := result[2] | result[3]).any():
            reset_both(reset_mask=ended)
        if step == 1:
            reset_both(seed=9, reset_mask=np.array([False, True, False]))


def test_a_vectors_seed_also_seeds_its_own_generator(shared_client):
    envs = shared_client.make_vec("CartPole-v1", 2)
    envs.reset(seed=np.int64(42))
    assert envs.np_random.random() == np.random.default_rng(42).random()


def test_a_vector_takes_lists_and_float64(shared_client):
    envs = shared_client.make_vec("Pendulum-v1", 2, autoreset_mode="same_step")
    results = []
    for actions in (np.float32([[0.5], [-1]]), np.float64([[0.5], [-1]]), [[0.5], [-1]]):
        envs.reset(seed=0)
        results.append(envs.step(actions))
    assert all(data_equivalence(result, results[0], exact=True) for result in results)


def test_a_reply_may_pass_grpcs_default_limit(shared_client):
    envs = shared_client.make_vec("CartPole-v1", 300_000)
    observations, _ = envs.reset(seed=0)
    assert observations.nbytes > 4 << 20
    envs.close()


def test_envs_are_freed_when_closed_dropped_or_left_by_their_client(server, client):
    threads = threading.active_count()
    closed, dropped, left = (client.make("CartPole-v1") for _ in range(3))
    assert server.metric("rlserve_env_handles") == 3
    closed.close()
    eventually(lambda: server.metric("rlserve_env_handles") == 2)
    del dropped
    gc.collect()
    eventually(lambda: server.metric("rlserve_env_handles") == 1)
    client.close()
    eventually(lambda: server.metric("rlserve_env_handles") == 0)
    with fails_with("FAILED_PRECONDITION", "closed"):
        left.reset()
    eventually(lambda: threading.active_count() <= threads)


def test_a_step_cut_short_by_ctrl_c_never_answers_a_later_call(server, client):
    env = client.make("CartPole-v1")
    first, _ = env.reset(seed=0)
    server.process.send_signal(signal.SIGSTOP)
    threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        while True:
            env.reset(seed=1)
    server.process.send_signal(signal.SIGCONT)
    with fails_with("FAILED_PRECONDITION", "reset or restore"):
        env.step(0)
    np.testing.assert_array_equal(env.reset(seed=0)[0], first)
