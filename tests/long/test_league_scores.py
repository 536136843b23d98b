"""league with its defaults, and its exploitability by OpenSpiel's computation."""

import pytest

from long.open_spiel_policy import their_exploitability

# The steps, and the most exploitability that may be left.
GAMES = {
    "RockPaperScissors-v0": (10**8, 0.02),
    "KuhnPoker-v0": (2 * 10**8, 0.02),
    "LeducPoker-v0": (5 * 10**8, 0.15),
}


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("env", GAMES)
def test_exploitability(client, env, seed):
    steps, most = GAMES[env]
    agent = client.create_agent(None, "league", env, seed=seed)
    reported = agent.train(steps).grade["exploitability"]
    print(f"{env}, seed {seed}: {reported:.4f}")
    assert reported < most
    assert reported == pytest.approx(their_exploitability(agent, env, greedy=True), abs=1e-6)
