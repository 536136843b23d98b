"""league with its defaults, and its exploitability by OpenSpiel's computation."""

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy
from open_spiel.python.algorithms import exploitability

# The game in OpenSpiel, the steps, and the most exploitability that may be left.
GAMES = {
    "RockPaperScissors-v0": ("turn_based_simultaneous_game(game=matrix_rps())", 10**8, 0.02),
    "KuhnPoker-v0": ("kuhn_poker", 2 * 10**8, 0.02),
    "LeducPoker-v0": ("leduc_poker", 5 * 10**8, 0.15),
}


def view(env, state):
    if env == "RockPaperScissors-v0":
        return np.eye(8, dtype=np.int8)[state.current_player()]
    return np.array(state.information_state_tensor(), np.int8)


def open_spiel_exploitability(agent, env):
    """Of the agent's greedy calls."""
    game = pyspiel.load_game(GAMES[env][0])
    table = policy.TabularPolicy(game)
    views = np.stack([view(env, state) for state in table.states])
    masks = table.legal_actions_mask.astype(bool)
    table.action_probability_array[:] = agent.probabilities(views, masks, greedy=True)
    return exploitability.exploitability(game, table)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("env", GAMES)
def test_exploitability(client, env, seed):
    _, steps, most = GAMES[env]
    agent = client.create_agent(None, "league", env, seed=seed)
    reported = agent.train(steps).grade["exploitability"]
    print(f"{env}, seed {seed}: {reported:.4f}")
    assert reported < most
    assert reported == pytest.approx(open_spiel_exploitability(agent, env), abs=1e-6)
