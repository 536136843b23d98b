"""The games with hidden information against OpenSpiel's: their rules, and exploitability."""

import contextlib

import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from open_spiel.python import policy
from open_spiel.python.algorithms import expected_game_score

from long.open_spiel_policy import our_view, their_exploitability, their_game, their_policy

GAMES = pytest.mark.parametrize(
    ("env_id", "options"),
    [
        ("RockPaperScissors-v0", {}),
        ("RockPaperScissors-v0", {"lizard_spock": True}),
        ("KuhnPoker-v0", {}),
        ("KuhnPoker-v0", {"players": 3}),
        ("LeducPoker-v0", {}),
    ],
)


def deal(state, turns):
    """Makes chance's moves, by the cards that the seats were shown."""
    seats, deck = state.num_players(), state.get_game().max_chance_outcomes()
    while state.is_chance_node():
        owner = len(state.history())
        view = turns[min(owner, seats - 1)].observation[seats:]
        state.apply_action(int((view[:deck] if owner < seats else view[deck:]).argmax()))


def numbered(views, masks):
    """Each row's flags as one number."""
    flags = np.concatenate([views, masks], axis=1).astype(np.int64)
    return set(np.unique(flags @ (1 << np.arange(flags.shape[1]))).tolist())


@GAMES
def test_the_information_states_and_their_legal_moves_are_the_same(shared_client, env_id, options):
    states = policy.TabularPolicy(their_game(env_id, **options)).states
    theirs = numbered(list(map(our_view, states)), [state.legal_actions_mask() for state in states])
    assert len(theirs) == len(states)

    envs = shared_client.make_vec(env_id, 10_000, autoreset_mode=AutoresetMode.SAME_STEP, **options)
    random, ours = np.random.default_rng(0), set()
    observations, info = envs.reset(seed=0)
    for _ in range(100):
        masks = info["action_mask"]
        ours |= numbered(observations, masks)
        if len(ours) >= len(theirs):
            break
        observations, *_, info = envs.step(
            (masks * (1 + random.random(masks.shape))).argmax(axis=1)
        )
    assert ours == theirs


@GAMES
def test_games_at_a_table_agree_in_views_moves_and_payoffs(shared_client, env_id, options):
    game, random = their_game(env_id, **options), np.random.default_rng(0)
    with contextlib.ExitStack() as stack:
        seats = [stack.enter_context(shared_client.open_table(env_id, **options))]
        while len(seats) < game.num_players():
            seats.append(stack.enter_context(shared_client.join_table(seats[0].table)))
        for _ in range(300):
            # Who moves next depends on no card, so any deal can say which seat to ask.
            guide, played = game.new_initial_state(), []
            while not guide.is_terminal():
                if guide.is_chance_node():
                    guide.apply_action(guide.legal_actions()[0])
                    continue
                seat = seats[guide.current_player()]
                turn = seat.wait()
                # Folding seldom, it comes to the long games sooner.
                odds = turn.mask * (np.arange(len(turn.mask)) + 0.5)
                played.append((turn, int(random.choice(len(odds), p=odds / odds.sum()))))
                seat.move(played[-1][1])
                guide.apply_action(played[-1][1])
            results = [seat.wait() for seat in seats]

            state = game.new_initial_state()
            for turn, move in played:
                deal(state, results)
                assert turn.observation.tolist() == our_view(state).tolist(), state
                assert turn.mask.tolist() == state.legal_actions_mask(), state
                state.apply_action(move)
            assert [result.payoff for result in results] == state.returns(), state


@GAMES
@pytest.mark.parametrize("algorithm", ["q-learning", "reinforce", "dqn", "ppo"])
def test_an_agents_exploitability_is_open_spiels(client, env_id, options, algorithm):
    agent = client.create_agent("player", algorithm, env=env_id, env_options=options, seed=0)
    grade = agent.train(5000).grade
    greedy = their_exploitability(agent, env_id, greedy=True, **options)
    if algorithm in ("q-learning", "dqn"):
        expected = {"exploitability": greedy}
    else:
        mixed = their_exploitability(agent, env_id, **options)
        expected = {"exploitability": mixed, "greedy_exploitability": greedy}
    assert grade == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("algorithm", ["ppo", "impala"])
def test_an_agent_with_memory_is_graded_as_it_plays(client, algorithm):
    leduc = "LeducPoker-v0"
    agent = client.create_agent("player", algorithm, env=leduc, memory=16, seed=0)
    reported = agent.train(10_000).grade["exploitability"]
    assert reported == pytest.approx(their_exploitability(agent, leduc), abs=1e-6)

    # In a seat, it earns against itself what OpenSpiel expects of that policy.
    game = their_game(leduc)
    theirs = their_policy(agent, game)
    expected = expected_game_score.policy_value(game.new_initial_state(), [theirs, theirs])[0]
    options = {"agent": "player", "seat": "first"}
    played = agent.evaluate(20_000, env=leduc, env_options=options, greedy=False, seed=0)
    assert played.mean_return == pytest.approx(expected, abs=4 * played.standard_error)
