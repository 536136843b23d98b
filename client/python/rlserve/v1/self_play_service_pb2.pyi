from rlserve.v1 import env_pb2 as _env_pb2
from rlserve.v1 import error_pb2 as _error_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RootSelection(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ROOT_SELECTION_UNSPECIFIED: _ClassVar[RootSelection]
    ROOT_SELECTION_PUCT: _ClassVar[RootSelection]
    ROOT_SELECTION_GUMBEL: _ClassVar[RootSelection]
ROOT_SELECTION_UNSPECIFIED: RootSelection
ROOT_SELECTION_PUCT: RootSelection
ROOT_SELECTION_GUMBEL: RootSelection

class Work(_message.Message):
    __slots__ = ("env", "paused", "version", "fingerprint", "simulations", "root_selection", "exploration", "rollout_weight", "random_openings", "opening_moves", "sampled_moves", "hurried_games", "league")
    ENV_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    SIMULATIONS_FIELD_NUMBER: _ClassVar[int]
    ROOT_SELECTION_FIELD_NUMBER: _ClassVar[int]
    EXPLORATION_FIELD_NUMBER: _ClassVar[int]
    ROLLOUT_WEIGHT_FIELD_NUMBER: _ClassVar[int]
    RANDOM_OPENINGS_FIELD_NUMBER: _ClassVar[int]
    OPENING_MOVES_FIELD_NUMBER: _ClassVar[int]
    SAMPLED_MOVES_FIELD_NUMBER: _ClassVar[int]
    HURRIED_GAMES_FIELD_NUMBER: _ClassVar[int]
    LEAGUE_FIELD_NUMBER: _ClassVar[int]
    env: _env_pb2.EnvConfig
    paused: bool
    version: int
    fingerprint: int
    simulations: int
    root_selection: RootSelection
    exploration: float
    rollout_weight: float
    random_openings: float
    opening_moves: int
    sampled_moves: int
    hurried_games: float
    league: bool
    def __init__(self, env: _Optional[_Union[_env_pb2.EnvConfig, _Mapping]] = ..., paused: bool = ..., version: _Optional[int] = ..., fingerprint: _Optional[int] = ..., simulations: _Optional[int] = ..., root_selection: _Optional[_Union[RootSelection, str]] = ..., exploration: _Optional[float] = ..., rollout_weight: _Optional[float] = ..., random_openings: _Optional[float] = ..., opening_moves: _Optional[int] = ..., sampled_moves: _Optional[int] = ..., hurried_games: _Optional[float] = ..., league: bool = ...) -> None: ...

class GetWorkRequest(_message.Message):
    __slots__ = ("agent", "worker", "fingerprint")
    AGENT_FIELD_NUMBER: _ClassVar[int]
    WORKER_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    agent: str
    worker: str
    fingerprint: int
    def __init__(self, agent: _Optional[str] = ..., worker: _Optional[str] = ..., fingerprint: _Optional[int] = ...) -> None: ...

class GetWorkResponse(_message.Message):
    __slots__ = ("work", "weights")
    WORK_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    work: Work
    weights: bytes
    def __init__(self, work: _Optional[_Union[Work, _Mapping]] = ..., weights: _Optional[bytes] = ...) -> None: ...

class LeagueGame(_message.Message):
    __slots__ = ("member", "opponent", "seat", "probabilities")
    MEMBER_FIELD_NUMBER: _ClassVar[int]
    OPPONENT_FIELD_NUMBER: _ClassVar[int]
    SEAT_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    member: int
    opponent: int
    seat: int
    probabilities: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, member: _Optional[int] = ..., opponent: _Optional[int] = ..., seat: _Optional[int] = ..., probabilities: _Optional[_Iterable[float]] = ...) -> None: ...

class GameRecord(_message.Message):
    __slots__ = ("moves", "opening", "result", "version", "policies", "values", "league")
    MOVES_FIELD_NUMBER: _ClassVar[int]
    OPENING_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    POLICIES_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    LEAGUE_FIELD_NUMBER: _ClassVar[int]
    moves: _containers.RepeatedScalarFieldContainer[int]
    opening: int
    result: int
    version: int
    policies: _containers.RepeatedScalarFieldContainer[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    league: LeagueGame
    def __init__(self, moves: _Optional[_Iterable[int]] = ..., opening: _Optional[int] = ..., result: _Optional[int] = ..., version: _Optional[int] = ..., policies: _Optional[_Iterable[int]] = ..., values: _Optional[_Iterable[float]] = ..., league: _Optional[_Union[LeagueGame, _Mapping]] = ...) -> None: ...

class SubmitGamesRequest(_message.Message):
    __slots__ = ("agent", "worker", "first_game", "games")
    AGENT_FIELD_NUMBER: _ClassVar[int]
    WORKER_FIELD_NUMBER: _ClassVar[int]
    FIRST_GAME_FIELD_NUMBER: _ClassVar[int]
    GAMES_FIELD_NUMBER: _ClassVar[int]
    agent: str
    worker: str
    first_game: int
    games: _containers.RepeatedCompositeFieldContainer[GameRecord]
    def __init__(self, agent: _Optional[str] = ..., worker: _Optional[str] = ..., first_game: _Optional[int] = ..., games: _Optional[_Iterable[_Union[GameRecord, _Mapping]]] = ...) -> None: ...

class SubmitGamesResponse(_message.Message):
    __slots__ = ("stored", "refusals", "fingerprint", "paused")
    class Refusal(_message.Message):
        __slots__ = ("index", "error")
        INDEX_FIELD_NUMBER: _ClassVar[int]
        ERROR_FIELD_NUMBER: _ClassVar[int]
        index: int
        error: _error_pb2.Error
        def __init__(self, index: _Optional[int] = ..., error: _Optional[_Union[_error_pb2.Error, _Mapping]] = ...) -> None: ...
    STORED_FIELD_NUMBER: _ClassVar[int]
    REFUSALS_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    stored: int
    refusals: _containers.RepeatedCompositeFieldContainer[SubmitGamesResponse.Refusal]
    fingerprint: int
    paused: bool
    def __init__(self, stored: _Optional[int] = ..., refusals: _Optional[_Iterable[_Union[SubmitGamesResponse.Refusal, _Mapping]]] = ..., fingerprint: _Optional[int] = ..., paused: bool = ...) -> None: ...

class UploadGamesRequest(_message.Message):
    __slots__ = ("agent", "games", "writer", "sequence")
    AGENT_FIELD_NUMBER: _ClassVar[int]
    GAMES_FIELD_NUMBER: _ClassVar[int]
    WRITER_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    agent: str
    games: _containers.RepeatedCompositeFieldContainer[GameRecord]
    writer: str
    sequence: int
    def __init__(self, agent: _Optional[str] = ..., games: _Optional[_Iterable[_Union[GameRecord, _Mapping]]] = ..., writer: _Optional[str] = ..., sequence: _Optional[int] = ...) -> None: ...

class UploadGamesResponse(_message.Message):
    __slots__ = ("games",)
    GAMES_FIELD_NUMBER: _ClassVar[int]
    games: int
    def __init__(self, games: _Optional[int] = ...) -> None: ...

class SearchRequest(_message.Message):
    __slots__ = ("agent", "env", "moves", "simulations", "root_selection", "rollout_weight", "seed")
    AGENT_FIELD_NUMBER: _ClassVar[int]
    ENV_FIELD_NUMBER: _ClassVar[int]
    MOVES_FIELD_NUMBER: _ClassVar[int]
    SIMULATIONS_FIELD_NUMBER: _ClassVar[int]
    ROOT_SELECTION_FIELD_NUMBER: _ClassVar[int]
    ROLLOUT_WEIGHT_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    agent: str
    env: _env_pb2.EnvConfig
    moves: _containers.RepeatedScalarFieldContainer[int]
    simulations: int
    root_selection: RootSelection
    rollout_weight: float
    seed: int
    def __init__(self, agent: _Optional[str] = ..., env: _Optional[_Union[_env_pb2.EnvConfig, _Mapping]] = ..., moves: _Optional[_Iterable[int]] = ..., simulations: _Optional[int] = ..., root_selection: _Optional[_Union[RootSelection, str]] = ..., rollout_weight: _Optional[float] = ..., seed: _Optional[int] = ...) -> None: ...

class SearchResponse(_message.Message):
    __slots__ = ("action", "value", "proven", "visit_counts", "priors", "version")
    ACTION_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    PROVEN_FIELD_NUMBER: _ClassVar[int]
    VISIT_COUNTS_FIELD_NUMBER: _ClassVar[int]
    PRIORS_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    action: int
    value: float
    proven: bool
    visit_counts: _containers.RepeatedScalarFieldContainer[int]
    priors: _containers.RepeatedScalarFieldContainer[float]
    version: int
    def __init__(self, action: _Optional[int] = ..., value: _Optional[float] = ..., proven: bool = ..., visit_counts: _Optional[_Iterable[int]] = ..., priors: _Optional[_Iterable[float]] = ..., version: _Optional[int] = ...) -> None: ...

class GetRatingsRequest(_message.Message):
    __slots__ = ("agent",)
    AGENT_FIELD_NUMBER: _ClassVar[int]
    agent: str
    def __init__(self, agent: _Optional[str] = ...) -> None: ...

class Rating(_message.Message):
    __slots__ = ("player", "version", "transitions", "elo", "elo_low", "elo_high", "games", "role", "weight", "settings")
    class SettingsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    PLAYER_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    TRANSITIONS_FIELD_NUMBER: _ClassVar[int]
    ELO_FIELD_NUMBER: _ClassVar[int]
    ELO_LOW_FIELD_NUMBER: _ClassVar[int]
    ELO_HIGH_FIELD_NUMBER: _ClassVar[int]
    GAMES_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    player: str
    version: int
    transitions: int
    elo: float
    elo_low: float
    elo_high: float
    games: int
    role: str
    weight: float
    settings: _containers.ScalarMap[str, float]
    def __init__(self, player: _Optional[str] = ..., version: _Optional[int] = ..., transitions: _Optional[int] = ..., elo: _Optional[float] = ..., elo_low: _Optional[float] = ..., elo_high: _Optional[float] = ..., games: _Optional[int] = ..., role: _Optional[str] = ..., weight: _Optional[float] = ..., settings: _Optional[_Mapping[str, float]] = ...) -> None: ...

class Payoff(_message.Message):
    __slots__ = ("player", "opponent", "games", "mean", "standard_error")
    PLAYER_FIELD_NUMBER: _ClassVar[int]
    OPPONENT_FIELD_NUMBER: _ClassVar[int]
    GAMES_FIELD_NUMBER: _ClassVar[int]
    MEAN_FIELD_NUMBER: _ClassVar[int]
    STANDARD_ERROR_FIELD_NUMBER: _ClassVar[int]
    player: str
    opponent: str
    games: int
    mean: float
    standard_error: float
    def __init__(self, player: _Optional[str] = ..., opponent: _Optional[str] = ..., games: _Optional[int] = ..., mean: _Optional[float] = ..., standard_error: _Optional[float] = ...) -> None: ...

class GetRatingsResponse(_message.Message):
    __slots__ = ("ratings", "payoffs")
    RATINGS_FIELD_NUMBER: _ClassVar[int]
    PAYOFFS_FIELD_NUMBER: _ClassVar[int]
    ratings: _containers.RepeatedCompositeFieldContainer[Rating]
    payoffs: _containers.RepeatedCompositeFieldContainer[Payoff]
    def __init__(self, ratings: _Optional[_Iterable[_Union[Rating, _Mapping]]] = ..., payoffs: _Optional[_Iterable[_Union[Payoff, _Mapping]]] = ...) -> None: ...
