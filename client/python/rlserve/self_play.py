"""The calls of `SelfPlayService` that are not a worker's."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from rlserve import arguments
from rlserve.connection import Connection
from rlserve.errors import Error, invalid_argument
from rlserve.game_upload import send_games
from rlserve.tensors import Array
from rlserve.v1 import self_play_service_pb2 as pb
from rlserve.writer import Writer

_ROOT_SELECTIONS = {"puct": pb.ROOT_SELECTION_PUCT, "gumbel": pb.ROOT_SELECTION_GUMBEL}


@dataclasses.dataclass(frozen=True, eq=False)
class SearchResult:
    """What a search made of a position. The arrays have a number for every move of the game."""

    action: int
    value: float  # For the player who is to move, from -1 to 1.
    proven: bool  # The value is exact.
    visit_counts: Array
    priors: Array
    version: int  # Of the agent's weights.


@dataclasses.dataclass(frozen=True)
class Rating:
    """The strength of a fixed opponent or a saved version, on Elo's scale with random play at 0."""

    player: str
    version: int | None
    transitions: int | None  # The agent's count when the version was saved.
    elo: float
    elo_low: float  # With `elo_high`, the 95% interval.
    elo_high: float
    games: int
    # Of a league's version: "main", "main_exploiter" or "league_exploiter".
    role: str | None = None
    weight: float = 0  # Its share of the mixture that a league serves.
    # Of a league's version: the settings that tuning varies, as they were when it was frozen.
    settings: dict[str, float] = dataclasses.field(default_factory=dict, hash=False)

    @staticmethod
    def from_proto(message: pb.Rating) -> "Rating":
        saved = message.HasField("version")
        return Rating(
            player=message.player,
            version=message.version if saved else None,
            transitions=message.transitions if saved else None,
            elo=message.elo,
            elo_low=message.elo_low,
            elo_high=message.elo_high,
            games=message.games,
            role=message.role or None,
            weight=message.weight,
            settings=dict(message.settings),
        )


@dataclasses.dataclass(frozen=True, eq=False)
class PayoffTable:
    """How each row did in one seat, with each column in all the others."""

    players: list[Rating]
    means: Array  # Of the row's payoffs; NaN where the two have not met.
    standard_errors: Array
    games: Array

    @staticmethod
    def from_proto(message: pb.GetRatingsResponse) -> "PayoffTable":
        places = {rating.player: place for place, rating in enumerate(message.ratings)}
        shape = len(places), len(places)
        means, errors = np.full(shape, np.nan), np.full(shape, np.nan)
        games = np.zeros(shape, np.int64)
        for payoff in message.payoffs:
            cell = places[payoff.player], places[payoff.opponent]
            means[cell], errors[cell] = payoff.mean, payoff.standard_error
            games[cell] = payoff.games
        return PayoffTable(list(map(Rating.from_proto, message.ratings)), means, errors, games)


class SelfPlay:
    """The part of `Agent` that is about games."""

    name: str
    _connection: Connection
    _writer: Writer

    def search(
        self,
        moves: Sequence[int] | Array = (),
        simulations: int = 800,
        *,
        root_selection: str = "puct",
        rollout_weight: float = 0,
        seed: int = 0,
    ) -> SearchResult:
        """Searches the position after `moves` with the latest weights, and learns nothing.

        With 0 simulations the bare network answers. A `root_selection` of "gumbel" makes more of a
        few. `rollout_weight` is the share of a leaf's value that comes from a random rollout.
        """
        request = pb.SearchRequest(
            agent=self.name, rollout_weight=arguments.real(rollout_weight, "rollout_weight")
        )
        return search(self._connection, request, moves, simulations, root_selection, seed)

    def upload_games(
        self,
        games: Iterable[Sequence[Any]],
        *,
        upload_id: str | None = None,
        on_refusal: Callable[[int, Error], None] | None = None,
    ) -> int:
        """Learns to imitate recorded games, and returns how many of them it took.

        Each is `(moves, result)`, with the first player's payoff, or else
        `(moves, result, opening)` to leave that many first moves unlearned. The moves include those
        of chance. On a board the result is 1, 0 or -1; any other game must be played to its end,
        and there 0 stands for any result.

        They go in batches, each of which counts once even if the connection drops. To repeat an
        upload that was cut short, give the same games with the same `upload_id`: it adds only what
        is missing.

        A game that breaks the rules raises an error, unless there is an `on_refusal` to be told
        its index and the reason. Then the others go on.
        """
        upload_id = arguments.text(upload_id or "", "upload_id")
        return send_games(self._writer, self.name, upload_id, games, on_refusal)

    def ratings(self) -> list[Rating]:
        """The fixed opponents, then the agent's saved versions from the oldest."""
        return self.payoffs().players

    def payoffs(self) -> PayoffTable:
        """The same players, and their results against each other."""
        request = pb.GetRatingsRequest(agent=self.name)
        return PayoffTable.from_proto(self._connection.call(request, pb.GetRatingsResponse))


def search(
    connection: Connection,
    request: pb.SearchRequest,
    moves: Sequence[int] | Array,
    simulations: int,
    root_selection: str,
    seed: int,
) -> SearchResult:
    """Completes a request that names its player, and sends it."""
    if arguments.text(root_selection, "root_selection") not in _ROOT_SELECTIONS:
        raise invalid_argument(f'root_selection is {root_selection!r}, not "puct" or "gumbel"')
    request.moves.extend(arguments.integers(moves, "moves", np.int32))
    request.simulations = arguments.integer(simulations, "simulations")
    request.root_selection = _ROOT_SELECTIONS[root_selection]
    request.seed = arguments.integer(seed, "seed", high=arguments.UINT64_MAX)
    response = connection.call(request, pb.SearchResponse)
    return SearchResult(
        action=response.action,
        value=response.value,
        proven=response.proven,
        visit_counts=np.array(response.visit_counts, np.int32),
        priors=np.array(response.priors, np.float32),
        version=response.version,
    )
