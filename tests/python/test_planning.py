"""`Client.solve`, on every kind of problem that it takes."""

import gymnasium
import mdptoolbox.example
import mdptoolbox.mdp
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import rlserve
from harness import fails_with

METHODS = "auto", "value-iteration", "policy-iteration", "modified-policy-iteration"
FOREST = mdptoolbox.example.forest()


def random_mdp(seed, states=30, actions=4):
    """Sparse transitions, and rewards per state, per pair and per transition."""
    random = np.random.default_rng(seed)
    shape = actions, states, states
    transitions = random.random(shape) * (random.random(shape) < 0.15)
    transitions[:, np.arange(states), random.permutation(states)] += 0.1
    transitions /= transitions.sum(axis=2, keepdims=True)
    return transitions, [random.normal(size=s) for s in ((states,), (states, actions), shape)]


@pytest.mark.parametrize("seed", range(6))
def test_agrees_with_pymdptoolbox(shared_client, seed):
    transitions, all_rewards = random_mdp(seed)
    discount = (0.5, 0.9, 0.999)[seed % 3]
    for rewards in all_rewards:
        peer = mdptoolbox.mdp.PolicyIteration(transitions, rewards, discount)
        peer.run()
        for method in METHODS:
            solution = shared_client.solve(transitions, rewards, discount, method=method)
            assert_allclose(solution.values, peer.V, rtol=0, atol=1e-6)
            assert_array_equal(solution.policy, peer.policy)
            assert_allclose(solution.action_values.max(axis=1), peer.V, rtol=0, atol=1e-6)
            assert solution.converged
            assert solution.error_bound < 1e-6


def test_a_horizon_agrees_with_pymdptoolbox(shared_client):
    transitions, (_, rewards, _) = random_mdp(0)
    peer = mdptoolbox.mdp.FiniteHorizon(transitions, rewards, 0.9, 7)
    peer.run()
    solution = shared_client.solve(transitions, rewards, 0.9, horizon=7)
    assert_allclose(solution.values, peer.V[:, 0], atol=1e-12)
    assert_array_equal(solution.step_policies, peer.policy.T)


@pytest.mark.parametrize(
    "sparse", [scipy.sparse.csr_matrix, scipy.sparse.csc_array, scipy.sparse.coo_array]
)
def test_sparse_matrices_give_what_dense_ones_do(shared_client, sparse):
    transitions, (_, pair_rewards, rewards) = random_mdp(1)
    matrices = list(map(sparse, transitions))
    for dense, given in (rewards, list(map(sparse, rewards))), (pair_rewards, sparse(pair_rewards)):
        expected = shared_client.solve(transitions, dense).values
        assert_array_equal(shared_client.solve(matrices, given).values, expected)


def test_a_problem_of_many_blocks_solves_its_equations(shared_client):
    states, random = 60_000, np.random.default_rng(0)
    offsets = np.arange(0, 2 * states + 1, 2)
    transitions = [
        scipy.sparse.csr_array(
            (np.tile([0.3, 0.7], states), random.integers(states, size=2 * states), offsets),
            (states, states),
        )
        for _ in range(3)
    ]
    rewards = random.random((states, 3))
    solution = shared_client.solve(transitions, rewards, 0.9)
    backups = rewards + 0.9 * np.stack([p @ solution.values for p in transitions], axis=1)
    assert_allclose(solution.action_values, backups, atol=1e-12)
    assert_allclose(solution.values, backups.max(axis=1), rtol=0, atol=1e-8)


@pytest.mark.parametrize("method", ["auto", "iterative", "direct"])
def test_evaluates_a_policy_as_numpy_does(shared_client, method):
    transitions, (_, rewards, _) = random_mdp(2)
    random = np.random.default_rng(0)
    actions, mixed = random.integers(4, size=30), random.dirichlet(np.ones(4), size=30)
    for policy, table in (
        (actions, np.eye(4)[actions]),
        (mixed, mixed),
        ("uniform", mixed * 0 + 0.25),
    ):
        inverse = np.linalg.inv(np.eye(30) - 0.9 * np.einsum("sa,ast->st", table, transitions))
        solution = shared_client.solve(
            transitions,
            rewards,
            0.9,
            method=method,
            policy=policy,
            state_distribution=True,
            start=3,
        )
        assert_allclose(solution.values, inverse @ (table * rewards).sum(axis=1), atol=1e-8)
        assert_allclose(solution.state_distribution, 0.1 * inverse[3], atol=1e-10)
        assert solution.start_value == solution.values[3]


def test_an_empty_row_or_an_infinite_cost_makes_an_action_unavailable(shared_client):
    onward = [[0, 1, 0], [0, 0, 1], [0, 0, 0]]
    jump = [[0, 0, 1], [0, 0, 0], [0, 0, 0]]
    solution = shared_client.solve([onward, jump], [[-np.inf, -5], [-1, 99], [0, 0]], 1)
    assert_array_equal(solution.action_values, [[-np.inf, -5], [-1, -np.inf], [-np.inf, -np.inf]])
    assert_array_equal(solution.policy, [1, 0, -1])


@pytest.mark.parametrize(("env_id", "value"), [("Taxi-v4", 7.93), ("FrozenLake-v1", 14 / 17)])
def test_a_gymnasium_table_gives_what_the_hosted_env_does(shared_client, env_id, value):
    env = gymnasium.make(env_id)
    hosted = shared_client.solve(env_id, discount=1)
    assert hosted.start_value == pytest.approx(value)
    assert shared_client.solve(env, discount=1).start_value == pytest.approx(value)
    assert_allclose(
        shared_client.solve(env.unwrapped.P, discount=1).values, hosted.values, atol=1e-8
    )


def test_warns_when_it_has_not_converged(shared_client):
    with pytest.warns(RuntimeWarning, match="not within the tolerance"):
        solution = shared_client.solve(*FOREST, method="value-iteration", max_iterations=1)
    assert not solution.converged
    assert solution.discount == 0.99


def test_solves_a_control_problem_of_ones_own(shared_client):
    axis = rlserve.Axis(-3, 3, 601)
    s, u = axis.coordinates()[:, None], np.linspace(-2, 2, 41)
    for noise in {"noise": [0.5]}, {"covariance": [[0.25 + 0 * s]]}:
        solution = shared_client.solve(
            rlserve.ControlProblem([axis], len(u), 1, drift=[u], reward=-(s**2 + u**2), **noise)
        )
        assert_allclose(solution.coordinates, s, atol=1e-12)
        inner = slice(200, 401)
        assert_allclose(
            solution.values[inner], -(0.618034 * s[inner, 0] ** 2 + 0.154508), atol=2e-3
        )
        assert_allclose(u[solution.policy[inner]], -0.618034 * s[inner, 0], atol=0.06)


def test_a_control_problem_wraps_around_and_exits(shared_client):
    axes = [rlserve.Axis(0, 8, 8, "periodic"), rlserve.Axis(0, 2, 3, "exit")]
    door = np.where(np.arange(8)[:, None] == 0, 10, 0)
    drift = [[1, -1, 0], [0, 0, 1]]
    solution = shared_client.solve(
        rlserve.ControlProblem(axes, 3, 0, drift=drift, reward=-1, exit_reward=door)
    )
    expected = 10 - np.array([0, 1, 2, 3, 4, 3, 2, 1])[:, None] - np.array([2, 1, 0])
    assert_allclose(solution.values.reshape(8, 3), expected, atol=1e-8)


@pytest.mark.parametrize(
    ("arguments", "options", "code", "message"),
    [
        (("CartPole-v1",), {}, "INVALID_ARGUMENT", "no finite table"),
        (("Taxi-v3",), {}, "NOT_FOUND", "Taxi-v4"),
        (("Taxi-v4", 0.9), {}, "INVALID_ARGUMENT", "rewards go with"),
        (("Taxi-v4",), {"method": "guess"}, "INVALID_ARGUMENT", "value-iteration"),
        (("Taxi-v4",), {"horizon": 10**9}, "RESOURCE_EXHAUSTED", "horizon"),
        (("Taxi-v4",), {"policy": [6] * 500}, "INVALID_ARGUMENT", "state 0 lacks"),
        (("TwoExits-v0",), {"discount": 0.9}, "INVALID_ARGUMENT", "rate"),
        (("LinearQuadratic-v0",), {"points": 10**6}, "RESOURCE_EXHAUSTED", "limit"),
        (FOREST, {"discount": 1}, "INVALID_ARGUMENT", "for ever"),
        (FOREST, {"discout": 1}, "INVALID_ARGUMENT", "discout"),
        (FOREST, {"start": 3}, "INVALID_ARGUMENT", "start"),
        ((FOREST[0], [1, 2]), {}, "INVALID_ARGUMENT", r"shape \(2,\)"),
        ((FOREST[0], [1, np.nan, 2]), {}, "INVALID_ARGUMENT", r"rewards\[1\] is nan"),
        ((FOREST[0] * 0.9, FOREST[1]), {}, "INVALID_ARGUMENT", "state 0 and action 0 sum to 0.9"),
        (([[[2, -1], [0, 1]]], [0, 0]), {}, "INVALID_ARGUMENT", "probability of -1"),
        (([[[0, 1], [0, 0]]], [0, 5]), {}, "INVALID_ARGUMENT", "state 1 has no transitions"),
        (([[[0]]], [0]), {}, "INVALID_ARGUMENT", "no transitions"),
        ((np.ones((2, 3, 1)), [0] * 3), {}, "INVALID_ARGUMENT", "states by states"),
        (({0: {0: [(1, 7, 0, False)]}},), {}, "INVALID_ARGUMENT", "lead to state 7"),
        (({"a": {}},), {}, "INVALID_ARGUMENT", "numbered from 0"),
        (
            (rlserve.ControlProblem([rlserve.Axis(1, 0, 5)], 1, 1),),
            {},
            "INVALID_ARGUMENT",
            "must rise",
        ),
        (
            (rlserve.ControlProblem([rlserve.Axis(0, 1, 1000)] * 4, 1, 1),),
            {},
            "RESOURCE_EXHAUSTED",
            "limit",
        ),
    ],
)
def test_refuses_what_makes_no_sense(shared_client, arguments, options, code, message):
    with fails_with(code, message):
        shared_client.solve(*arguments, **options)


def test_a_solution_serves_act_across_a_restart(start_server):
    server = start_server()
    with server.connect() as client:
        solution = client.solve("FrozenLake8x8-v1", discount=1, name="lake")
        with fails_with("ALREADY_EXISTS"):
            client.solve("Taxi-v4", name="lake")
        with fails_with("INVALID_ARGUMENT", "does not learn"):
            solution.agent.update([0], [0], [1.0], [1], [False], [False])
    server.process.kill()
    server.process.wait()
    with start_server().connect() as client:
        agent = client.agent("lake")
        for state in np.flatnonzero(solution.policy >= 0):
            assert agent.act(state) == solution.policy[state]
        assert_array_equal(agent.values(5), solution.action_values[5])


def test_a_solution_from_matrices_obeys_a_mask(client):
    agent = client.solve(*FOREST, 0.9, name="forest").agent
    assert agent.act(2) == 0
    assert agent.act(2, mask=[False, True]) == 1


def test_no_agent_is_made_of_a_policy_that_needs_hidden_state(client):
    with fails_with("INVALID_ARGUMENT", "look alike"):
        client.solve("ShortCorridor-v0", name="corridor")
    assert client.list_agents() == []


def test_matrices_and_tables_can_be_hosted(client):
    transitions = [[[0, 1, 0], [0, 0, 1], [0, 0, 0]], [[0, 0, 1], [0, 0, 0], [0, 0, 0]]]
    own = rlserve.mdp(transitions, [[1, 2], [4, 0], [0, 0]])
    agent = client.create_agent("own", "q-learning", own, discount=0.5, seed=0)
    agent.train(2000)
    assert_allclose(agent.values(0), [3, 2], atol=0.05)
    table = gymnasium.make("FrozenLake-v1").unwrapped.P
    assert_allclose(
        client.solve(rlserve.mdp(table)).values, client.solve("FrozenLake-v1").values, atol=1e-8
    )


def test_a_learner_on_a_control_problem_is_graded_against_what_solve_gives(client):
    run = client.create_agent("exits", "q-learning", "TwoExits-v0").train(100, eval_episodes=0)
    assert run.grade["optimal_value"] == pytest.approx(client.solve("TwoExits-v0").start_value)


def test_prediction_takes_a_solutions_policy_and_refuses_an_action_that_a_state_lacks(client):
    solution = client.solve("Gambler-v0", discount=1)
    agent = client.create_agent("best", "td", "Gambler-v0", discount=1, policy=solution.policy)
    assert agent.train(100, eval_episodes=0).grade["optimality_gap"] < 1e-8
    with fails_with("INVALID_ARGUMENT", "state 1 lacks"):
        client.create_agent("rash", "td", "Gambler-v0", policy=[50] * 101)


MACHINE = """State;Action;Next state;Probability;Reward
new;run;new;0,5;2
new;run;broken;0,5;0
"""


def test_an_mdp_file_is_solved_and_trained_on_in_its_own_labels(shared_client, tmp_path):
    path = tmp_path / "machine.csv"
    path.write_text(MACHINE, encoding="utf-16")
    machine = shared_client.read_mdp(path, terminal_states="broken")
    solution = shared_client.solve(machine, discount=1)
    assert (solution.states, solution.actions) == (["new", "broken"], ["run"])
    assert_allclose(solution.values, [2, 0])
    assert shared_client.create_agent(None, "q-learning", machine).train(10).steps == 10


def test_an_mdp_file_may_take_many_messages_each_way(shared_client, tmp_path):
    count = 120_000
    path = tmp_path / "ring.csv"
    rows = (f"{state},0,{(state + 1) % count},1,{state}\n" for state in range(count))
    path.write_text("state,action,next_state,probability,reward\n" + "".join(rows))
    assert_array_equal(
        shared_client.solve(shared_client.read_mdp(path), discount=0).values, np.arange(count)
    )


def test_trouble_with_an_mdp_file_names_the_file_and_the_line(shared_client, tmp_path):
    path = tmp_path / "machine.csv"
    with fails_with("INVALID_ARGUMENT", "cannot read .*machine.csv"):
        shared_client.read_mdp(path)
    path.write_text("")
    with fails_with("INVALID_ARGUMENT", "machine.csv: the file is empty"):
        shared_client.read_mdp(path)
    path.write_text(MACHINE)
    with fails_with("INVALID_ARGUMENT", "machine.csv: line 3: the next state 'broken'"):
        shared_client.read_mdp(path)
    with fails_with("INVALID_ARGUMENT", "client.read_mdp"):
        shared_client.solve(str(path))


def test_an_mdp_file_past_the_limit_is_refused(binary, tmp_path):
    path = tmp_path / "machine.csv"
    path.write_text(MACHINE * 100_000)
    with (
        rlserve.local(limits={"upload_bytes": "1MiB"}) as client,
        fails_with("RESOURCE_EXHAUSTED", "upload_bytes"),
    ):
        client.read_mdp(path)


def test_a_table_that_threads_share_keeps_its_terminal_states(shared_client):
    """A corridor in which each step ends the episode or pays 1, and every tenth state is an end."""
    count = 60_000
    live = np.flatnonzero(np.arange(count) % 10 != 9)
    places = np.tile(live, 2), np.concatenate([live + 1, np.full(len(live), 9)])
    step = scipy.sparse.csr_matrix((np.full(2 * len(live), 0.5), places), (count, count))
    rewards = (np.arange(count) % 10 != 9).astype(float)
    values = shared_client.solve([step], rewards, 1).values
    assert_allclose(values, 2 - 2 * 0.5 ** (9 - np.arange(count) % 10), atol=1e-9)
