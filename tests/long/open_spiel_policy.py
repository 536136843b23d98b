"""A hosted agent's policy as one of OpenSpiel's, read through the public API."""

import numpy as np
import pyspiel
from open_spiel.python import policy
from open_spiel.python.algorithms import exploitability

import rlserve

# Rock, paper, scissors, lizard and Spock: what the row's sign gets against the column's.
SIGNS = np.array(
    [[0, -1, 1, 1, -1], [1, 0, -1, -1, 1], [-1, 1, 0, 1, -1], [-1, 1, -1, 0, 1], [1, -1, 1, -1, 0]]
)


def their_game(env_id, players=2, lizard_spock=False):
    """OpenSpiel's form of a game with these options, in which the seats take turns."""
    if env_id == "KuhnPoker-v0":
        return pyspiel.load_game("kuhn_poker", {"players": players})
    if env_id == "LeducPoker-v0":
        return pyspiel.load_game("leduc_poker")
    assert env_id == "RockPaperScissors-v0"
    if lizard_spock:
        matrix = pyspiel.create_matrix_game(SIGNS.tolist(), (-SIGNS).tolist())
        return pyspiel.convert_to_turn_based(matrix)
    return pyspiel.load_game_as_turn_based("matrix_rps")


def our_view(state):
    """The observation of the seat that is to move."""
    game = state.get_game()
    if game.get_type().short_name.endswith("poker"):
        return np.array(state.information_state_tensor(), np.int8)
    return np.eye(2 + 2 * game.num_distinct_actions(), dtype=np.int8)[state.current_player()]


def memory_in(agent, state, greedy):
    """What the agent holds when its seat comes to this state."""
    memory = rlserve.Memory(np.zeros((1, agent.memory_size), np.float32))
    earlier = state.get_game().new_initial_state()
    for move in state.history():
        if earlier.current_player() == state.current_player():
            agent.act(our_view(earlier), greedy=greedy, memory=memory)
        earlier.apply_action(move)
    return memory.state[0]


def their_policy(agent, game, greedy=False):
    table = policy.TabularPolicy(game)
    views = np.stack([our_view(state) for state in table.states])
    memory = rlserve.Memory()
    if agent.memory_size:
        memory.state = np.stack([memory_in(agent, state, greedy) for state in table.states])
    rows = agent.probabilities(views, table.legal_actions_mask.astype(bool), greedy, memory=memory)
    table.action_probability_array[:] = rows / rows.sum(axis=1, keepdims=True)
    return table


def their_exploitability(agent, env_id, greedy=False, **options):
    """OpenSpiel's own `exploitability` takes only two seats, for which it is this."""
    game = their_game(env_id, **options)
    return exploitability.nash_conv(game, their_policy(agent, game, greedy)) / game.num_players()
