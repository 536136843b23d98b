from google.protobuf import struct_pb2 as _struct_pb2
from rlserve.v1 import agent_pb2 as _agent_pb2
from rlserve.v1 import env_pb2 as _env_pb2
from rlserve.v1 import error_pb2 as _error_pb2
from rlserve.v1 import settings_pb2 as _settings_pb2
from rlserve.v1 import space_pb2 as _space_pb2
from rlserve.v1 import tensor_pb2 as _tensor_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ListAlgorithmsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListAlgorithmsResponse(_message.Message):
    __slots__ = ("algorithms",)
    class Entry(_message.Message):
        __slots__ = ("name", "summary", "settings")
        NAME_FIELD_NUMBER: _ClassVar[int]
        SUMMARY_FIELD_NUMBER: _ClassVar[int]
        SETTINGS_FIELD_NUMBER: _ClassVar[int]
        name: str
        summary: str
        settings: _containers.RepeatedCompositeFieldContainer[_settings_pb2.SettingInfo]
        def __init__(self, name: _Optional[str] = ..., summary: _Optional[str] = ..., settings: _Optional[_Iterable[_Union[_settings_pb2.SettingInfo, _Mapping]]] = ...) -> None: ...
    ALGORITHMS_FIELD_NUMBER: _ClassVar[int]
    algorithms: _containers.RepeatedCompositeFieldContainer[ListAlgorithmsResponse.Entry]
    def __init__(self, algorithms: _Optional[_Iterable[_Union[ListAlgorithmsResponse.Entry, _Mapping]]] = ...) -> None: ...

class ListAgentsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListAgentsResponse(_message.Message):
    __slots__ = ("agents",)
    AGENTS_FIELD_NUMBER: _ClassVar[int]
    agents: _containers.RepeatedCompositeFieldContainer[_agent_pb2.AgentInfo]
    def __init__(self, agents: _Optional[_Iterable[_Union[_agent_pb2.AgentInfo, _Mapping]]] = ...) -> None: ...

class CreateAgentRequest(_message.Message):
    __slots__ = ("name", "algorithm", "env", "observation_space", "action_space", "settings", "exist_ok")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ALGORITHM_FIELD_NUMBER: _ClassVar[int]
    ENV_FIELD_NUMBER: _ClassVar[int]
    OBSERVATION_SPACE_FIELD_NUMBER: _ClassVar[int]
    ACTION_SPACE_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    EXIST_OK_FIELD_NUMBER: _ClassVar[int]
    name: str
    algorithm: str
    env: _env_pb2.EnvConfig
    observation_space: _space_pb2.Space
    action_space: _space_pb2.Space
    settings: _struct_pb2.Struct
    exist_ok: bool
    def __init__(self, name: _Optional[str] = ..., algorithm: _Optional[str] = ..., env: _Optional[_Union[_env_pb2.EnvConfig, _Mapping]] = ..., observation_space: _Optional[_Union[_space_pb2.Space, _Mapping]] = ..., action_space: _Optional[_Union[_space_pb2.Space, _Mapping]] = ..., settings: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., exist_ok: bool = ...) -> None: ...

class CreateAgentResponse(_message.Message):
    __slots__ = ("agent", "existed")
    AGENT_FIELD_NUMBER: _ClassVar[int]
    EXISTED_FIELD_NUMBER: _ClassVar[int]
    agent: _agent_pb2.AgentInfo
    existed: bool
    def __init__(self, agent: _Optional[_Union[_agent_pb2.AgentInfo, _Mapping]] = ..., existed: bool = ...) -> None: ...

class GetAgentRequest(_message.Message):
    __slots__ = ("agent",)
    AGENT_FIELD_NUMBER: _ClassVar[int]
    agent: str
    def __init__(self, agent: _Optional[str] = ...) -> None: ...

class GetAgentResponse(_message.Message):
    __slots__ = ("agent",)
    AGENT_FIELD_NUMBER: _ClassVar[int]
    agent: _agent_pb2.AgentInfo
    def __init__(self, agent: _Optional[_Union[_agent_pb2.AgentInfo, _Mapping]] = ...) -> None: ...

class DeleteAgentRequest(_message.Message):
    __slots__ = ("agent",)
    AGENT_FIELD_NUMBER: _ClassVar[int]
    agent: str
    def __init__(self, agent: _Optional[str] = ...) -> None: ...

class DeleteAgentResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SaveAgentRequest(_message.Message):
    __slots__ = ("agent",)
    AGENT_FIELD_NUMBER: _ClassVar[int]
    agent: str
    def __init__(self, agent: _Optional[str] = ...) -> None: ...

class SaveAgentResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ActRequest(_message.Message):
    __slots__ = ("agent", "observations", "masks", "greedy", "form", "memory")
    AGENT_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    MASKS_FIELD_NUMBER: _ClassVar[int]
    GREEDY_FIELD_NUMBER: _ClassVar[int]
    FORM_FIELD_NUMBER: _ClassVar[int]
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    agent: str
    observations: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
    masks: _tensor_pb2.Tensor
    greedy: bool
    form: _tensor_pb2.TensorForm
    memory: _tensor_pb2.Tensor
    def __init__(self, agent: _Optional[str] = ..., observations: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ..., masks: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., greedy: bool = ..., form: _Optional[_Union[_tensor_pb2.TensorForm, str]] = ..., memory: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...

class ActResponse(_message.Message):
    __slots__ = ("actions", "probabilities", "policy_version", "first_decision_id", "memory")
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    POLICY_VERSION_FIELD_NUMBER: _ClassVar[int]
    FIRST_DECISION_ID_FIELD_NUMBER: _ClassVar[int]
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    actions: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
    probabilities: _tensor_pb2.Tensor
    policy_version: int
    first_decision_id: int
    memory: _tensor_pb2.Tensor
    def __init__(self, actions: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ..., probabilities: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., policy_version: _Optional[int] = ..., first_decision_id: _Optional[int] = ..., memory: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...

class StreamActRequest(_message.Message):
    __slots__ = ("act",)
    ACT_FIELD_NUMBER: _ClassVar[int]
    act: ActRequest
    def __init__(self, act: _Optional[_Union[ActRequest, _Mapping]] = ...) -> None: ...

class StreamActResponse(_message.Message):
    __slots__ = ("act", "error")
    ACT_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    act: ActResponse
    error: _error_pb2.Error
    def __init__(self, act: _Optional[_Union[ActResponse, _Mapping]] = ..., error: _Optional[_Union[_error_pb2.Error, _Mapping]] = ...) -> None: ...

class UpdateRequest(_message.Message):
    __slots__ = ("agent", "observations", "actions", "rewards", "next_observations", "terminated", "truncated", "masks", "next_masks", "next_actions", "behavior_probabilities", "decision_ids", "lanes", "writer_id", "sequence", "reward_delay", "late_rewards")
    class LateReward(_message.Message):
        __slots__ = ("decision_id", "reward")
        DECISION_ID_FIELD_NUMBER: _ClassVar[int]
        REWARD_FIELD_NUMBER: _ClassVar[int]
        decision_id: int
        reward: float
        def __init__(self, decision_id: _Optional[int] = ..., reward: _Optional[float] = ...) -> None: ...
    AGENT_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    REWARDS_FIELD_NUMBER: _ClassVar[int]
    NEXT_OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    TERMINATED_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    MASKS_FIELD_NUMBER: _ClassVar[int]
    NEXT_MASKS_FIELD_NUMBER: _ClassVar[int]
    NEXT_ACTIONS_FIELD_NUMBER: _ClassVar[int]
    BEHAVIOR_PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    DECISION_IDS_FIELD_NUMBER: _ClassVar[int]
    LANES_FIELD_NUMBER: _ClassVar[int]
    WRITER_ID_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    REWARD_DELAY_FIELD_NUMBER: _ClassVar[int]
    LATE_REWARDS_FIELD_NUMBER: _ClassVar[int]
    agent: str
    observations: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
    actions: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
    rewards: _tensor_pb2.Tensor
    next_observations: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
    terminated: _tensor_pb2.Tensor
    truncated: _tensor_pb2.Tensor
    masks: _tensor_pb2.Tensor
    next_masks: _tensor_pb2.Tensor
    next_actions: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
    behavior_probabilities: _tensor_pb2.Tensor
    decision_ids: _containers.RepeatedScalarFieldContainer[int]
    lanes: _containers.RepeatedScalarFieldContainer[int]
    writer_id: str
    sequence: int
    reward_delay: int
    late_rewards: _containers.RepeatedCompositeFieldContainer[UpdateRequest.LateReward]
    def __init__(self, agent: _Optional[str] = ..., observations: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ..., actions: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ..., rewards: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., next_observations: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ..., terminated: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., truncated: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., masks: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., next_masks: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., next_actions: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ..., behavior_probabilities: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., decision_ids: _Optional[_Iterable[int]] = ..., lanes: _Optional[_Iterable[int]] = ..., writer_id: _Optional[str] = ..., sequence: _Optional[int] = ..., reward_delay: _Optional[int] = ..., late_rewards: _Optional[_Iterable[_Union[UpdateRequest.LateReward, _Mapping]]] = ...) -> None: ...

class UpdateResponse(_message.Message):
    __slots__ = ("transitions", "policy_version", "repeated", "waiting")
    TRANSITIONS_FIELD_NUMBER: _ClassVar[int]
    POLICY_VERSION_FIELD_NUMBER: _ClassVar[int]
    REPEATED_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    transitions: int
    policy_version: int
    repeated: bool
    waiting: int
    def __init__(self, transitions: _Optional[int] = ..., policy_version: _Optional[int] = ..., repeated: bool = ..., waiting: _Optional[int] = ...) -> None: ...

class UploadRequest(_message.Message):
    __slots__ = ("agent", "upload_id", "csv", "rows", "commit")
    AGENT_FIELD_NUMBER: _ClassVar[int]
    UPLOAD_ID_FIELD_NUMBER: _ClassVar[int]
    CSV_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    COMMIT_FIELD_NUMBER: _ClassVar[int]
    agent: str
    upload_id: str
    csv: bytes
    rows: UpdateRequest
    commit: bool
    def __init__(self, agent: _Optional[str] = ..., upload_id: _Optional[str] = ..., csv: _Optional[bytes] = ..., rows: _Optional[_Union[UpdateRequest, _Mapping]] = ..., commit: bool = ...) -> None: ...

class UploadResponse(_message.Message):
    __slots__ = ("rows", "episodes", "agent", "repeated", "exceeds_replay")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    REPEATED_FIELD_NUMBER: _ClassVar[int]
    EXCEEDS_REPLAY_FIELD_NUMBER: _ClassVar[int]
    rows: int
    episodes: int
    agent: _agent_pb2.AgentInfo
    repeated: bool
    exceeds_replay: bool
    def __init__(self, rows: _Optional[int] = ..., episodes: _Optional[int] = ..., agent: _Optional[_Union[_agent_pb2.AgentInfo, _Mapping]] = ..., repeated: bool = ..., exceeds_replay: bool = ...) -> None: ...

class InteractRequest(_message.Message):
    __slots__ = ("open", "lanes", "starts", "observations", "masks", "rewards", "terminated", "truncated", "extra_rewards")
    class Open(_message.Message):
        __slots__ = ("agent", "lane_count", "form", "real_time", "max_reply_bytes", "reward_delay", "learn_after_reply")
        AGENT_FIELD_NUMBER: _ClassVar[int]
        LANE_COUNT_FIELD_NUMBER: _ClassVar[int]
        FORM_FIELD_NUMBER: _ClassVar[int]
        REAL_TIME_FIELD_NUMBER: _ClassVar[int]
        MAX_REPLY_BYTES_FIELD_NUMBER: _ClassVar[int]
        REWARD_DELAY_FIELD_NUMBER: _ClassVar[int]
        LEARN_AFTER_REPLY_FIELD_NUMBER: _ClassVar[int]
        agent: str
        lane_count: int
        form: _tensor_pb2.TensorForm
        real_time: bool
        max_reply_bytes: int
        reward_delay: int
        learn_after_reply: bool
        def __init__(self, agent: _Optional[str] = ..., lane_count: _Optional[int] = ..., form: _Optional[_Union[_tensor_pb2.TensorForm, str]] = ..., real_time: bool = ..., max_reply_bytes: _Optional[int] = ..., reward_delay: _Optional[int] = ..., learn_after_reply: bool = ...) -> None: ...
    class Reward(_message.Message):
        __slots__ = ("lane", "reward", "decision_id")
        LANE_FIELD_NUMBER: _ClassVar[int]
        REWARD_FIELD_NUMBER: _ClassVar[int]
        DECISION_ID_FIELD_NUMBER: _ClassVar[int]
        lane: int
        reward: float
        decision_id: int
        def __init__(self, lane: _Optional[int] = ..., reward: _Optional[float] = ..., decision_id: _Optional[int] = ...) -> None: ...
    OPEN_FIELD_NUMBER: _ClassVar[int]
    LANES_FIELD_NUMBER: _ClassVar[int]
    STARTS_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    MASKS_FIELD_NUMBER: _ClassVar[int]
    REWARDS_FIELD_NUMBER: _ClassVar[int]
    TERMINATED_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    EXTRA_REWARDS_FIELD_NUMBER: _ClassVar[int]
    open: InteractRequest.Open
    lanes: _containers.RepeatedScalarFieldContainer[int]
    starts: _tensor_pb2.Tensor
    observations: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
    masks: _tensor_pb2.Tensor
    rewards: _tensor_pb2.Tensor
    terminated: _tensor_pb2.Tensor
    truncated: _tensor_pb2.Tensor
    extra_rewards: _containers.RepeatedCompositeFieldContainer[InteractRequest.Reward]
    def __init__(self, open: _Optional[_Union[InteractRequest.Open, _Mapping]] = ..., lanes: _Optional[_Iterable[int]] = ..., starts: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., observations: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ..., masks: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., rewards: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., terminated: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., truncated: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., extra_rewards: _Optional[_Iterable[_Union[InteractRequest.Reward, _Mapping]]] = ...) -> None: ...

class InteractResponse(_message.Message):
    __slots__ = ("lanes", "actions", "policy_version", "error", "decision_ids")
    LANES_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    POLICY_VERSION_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    DECISION_IDS_FIELD_NUMBER: _ClassVar[int]
    lanes: _containers.RepeatedScalarFieldContainer[int]
    actions: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
    policy_version: int
    error: _error_pb2.Error
    decision_ids: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, lanes: _Optional[_Iterable[int]] = ..., actions: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ..., policy_version: _Optional[int] = ..., error: _Optional[_Union[_error_pb2.Error, _Mapping]] = ..., decision_ids: _Optional[_Iterable[int]] = ...) -> None: ...

class Values(_message.Message):
    __slots__ = ("action_values", "state_values", "probabilities", "atoms", "atom_probabilities")
    ACTION_VALUES_FIELD_NUMBER: _ClassVar[int]
    STATE_VALUES_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    ATOMS_FIELD_NUMBER: _ClassVar[int]
    ATOM_PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    action_values: _tensor_pb2.Tensor
    state_values: _tensor_pb2.Tensor
    probabilities: _tensor_pb2.Tensor
    atoms: _tensor_pb2.Tensor
    atom_probabilities: _tensor_pb2.Tensor
    def __init__(self, action_values: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., state_values: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., probabilities: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., atoms: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., atom_probabilities: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...

class GetValuesRequest(_message.Message):
    __slots__ = ("agent", "observations", "masks", "greedy", "form", "distributions", "memory")
    AGENT_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    MASKS_FIELD_NUMBER: _ClassVar[int]
    GREEDY_FIELD_NUMBER: _ClassVar[int]
    FORM_FIELD_NUMBER: _ClassVar[int]
    DISTRIBUTIONS_FIELD_NUMBER: _ClassVar[int]
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    agent: str
    observations: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
    masks: _tensor_pb2.Tensor
    greedy: bool
    form: _tensor_pb2.TensorForm
    distributions: bool
    memory: _tensor_pb2.Tensor
    def __init__(self, agent: _Optional[str] = ..., observations: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ..., masks: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., greedy: bool = ..., form: _Optional[_Union[_tensor_pb2.TensorForm, str]] = ..., distributions: bool = ..., memory: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...

class GetValuesResponse(_message.Message):
    __slots__ = ("values", "policy_version")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    POLICY_VERSION_FIELD_NUMBER: _ClassVar[int]
    values: Values
    policy_version: int
    def __init__(self, values: _Optional[_Union[Values, _Mapping]] = ..., policy_version: _Optional[int] = ...) -> None: ...

class SetValuesRequest(_message.Message):
    __slots__ = ("agent", "observations", "values")
    AGENT_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    agent: str
    observations: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
    values: Values
    def __init__(self, agent: _Optional[str] = ..., observations: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ..., values: _Optional[_Union[Values, _Mapping]] = ...) -> None: ...

class SetValuesResponse(_message.Message):
    __slots__ = ("policy_version",)
    POLICY_VERSION_FIELD_NUMBER: _ClassVar[int]
    policy_version: int
    def __init__(self, policy_version: _Optional[int] = ...) -> None: ...

class ExportRequest(_message.Message):
    __slots__ = ("agent",)
    AGENT_FIELD_NUMBER: _ClassVar[int]
    agent: str
    def __init__(self, agent: _Optional[str] = ...) -> None: ...

class ExportResponse(_message.Message):
    __slots__ = ("chunk",)
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    chunk: bytes
    def __init__(self, chunk: _Optional[bytes] = ...) -> None: ...
