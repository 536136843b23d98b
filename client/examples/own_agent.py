"""Balances CartPole with an agent of our own, the cross-entropy method, on hosted environments."""

import numpy as np
from numpy.typing import NDArray

import rlserve

CANDIDATES, ELITE, GENERATIONS = 1024, 50, 4


def first_returns(envs: rlserve.VectorEnv, weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Plays one episode of each linear policy, all at once."""
    observations, _ = envs.reset()
    returns, playing = np.zeros(envs.num_envs), np.ones(envs.num_envs, bool)
    while playing.any():
        pushes_right = (weights * observations).sum(axis=1) > 0
        observations, rewards, terminated, truncated, _ = envs.step(pushes_right)
        returns += rewards * playing
        playing &= ~(terminated | truncated)
    return returns


def main() -> None:
    generator = np.random.default_rng(0)
    mean, spread = np.zeros(4), np.ones(4)
    with rlserve.local() as client:
        envs = client.make_vec("CartPole-v1", CANDIDATES)
        envs.reset(seed=0)
        for generation in range(GENERATIONS):
            weights = generator.normal(mean, spread, (CANDIDATES, 4))
            returns = first_returns(envs, weights)
            print(f"Generation {generation}: {returns.mean():.0f}")
            elite = weights[np.argsort(returns)[-ELITE:]]
            mean, spread = elite.mean(axis=0), elite.std(axis=0)
        print(f"Learned: {first_returns(envs, np.tile(mean, (CANDIDATES, 1))).mean():.0f}")


if __name__ == "__main__":
    main()
