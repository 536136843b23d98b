"""Default dqn through `agent.fit`, graded exactly."""

import numpy as np
import pytest

from long.simulators import Admission, Inventory, Machine


@pytest.mark.parametrize("make", [Inventory, Machine, Admission])
def test_the_last_policy_has_95_percent_of_the_optimal_value(client, make):
    simulator = make()
    spaces = simulator.observation_space, simulator.action_space
    optimum = simulator.optimal_values()[0]
    for naive in (simulator.masks, np.where(simulator.masks, simulator.rewards, -np.inf)):
        assert simulator.values(naive.argmax(axis=1))[0] < 0.9 * optimum

    shares = []
    for seed in range(3):
        agent = client.create_agent(
            f"seed-{seed}", "dqn", *spaces, discount=simulator.discount, seed=seed
        )
        agent.fit(simulator, steps=60_000, seed=seed)
        shares.append(simulator.share_of_optimum(agent))
    print(make.__name__, np.round(shares, 4))
    assert min(shares) >= 0.95, shares
