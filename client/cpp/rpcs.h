// Which call a request belongs to, and what answers it.
#pragma once

namespace rlserve {

enum class RpcKind { kUnary, kServerStream, kTwoWayStream, kChunked };

template <class Request>
struct Rpc;

template <class Request>
using ResponseTo = typename Rpc<Request>::Response;

#define RLSERVE_RPC(service, method, kind)                               \
  namespace v1 {                                                         \
  class method##Request;                                                 \
  class method##Response;                                                \
  }                                                                      \
  template <>                                                            \
  struct Rpc<v1::method##Request> {                                      \
    using Response = v1::method##Response;                               \
    static constexpr char kPath[] = "/rlserve.v1." #service "/" #method; \
    static constexpr RpcKind kKind = RpcKind::kind;                      \
  }

RLSERVE_RPC(EnvService, ListEnvs, kUnary);
RLSERVE_RPC(EnvService, CreateEnv, kUnary);
RLSERVE_RPC(EnvService, Reset, kUnary);
RLSERVE_RPC(EnvService, Step, kUnary);
RLSERVE_RPC(EnvService, StreamEnv, kTwoWayStream);
RLSERVE_RPC(EnvService, Snapshot, kUnary);
RLSERVE_RPC(EnvService, Restore, kUnary);
RLSERVE_RPC(EnvService, Render, kUnary);
RLSERVE_RPC(EnvService, CloseEnv, kUnary);

RLSERVE_RPC(AgentService, ListAlgorithms, kUnary);
RLSERVE_RPC(AgentService, ListAgents, kUnary);
RLSERVE_RPC(AgentService, CreateAgent, kUnary);
RLSERVE_RPC(AgentService, GetAgent, kUnary);
RLSERVE_RPC(AgentService, DeleteAgent, kUnary);
RLSERVE_RPC(AgentService, SaveAgent, kUnary);
RLSERVE_RPC(AgentService, Act, kUnary);
RLSERVE_RPC(AgentService, StreamAct, kTwoWayStream);
RLSERVE_RPC(AgentService, Update, kUnary);
RLSERVE_RPC(AgentService, Upload, kChunked);
RLSERVE_RPC(AgentService, Interact, kTwoWayStream);
RLSERVE_RPC(AgentService, GetValues, kUnary);
RLSERVE_RPC(AgentService, SetValues, kUnary);
RLSERVE_RPC(AgentService, Export, kServerStream);

RLSERVE_RPC(TrainingService, StartRun, kUnary);
RLSERVE_RPC(TrainingService, WatchRun, kServerStream);
RLSERVE_RPC(TrainingService, StopRun, kUnary);
RLSERVE_RPC(TrainingService, ListRuns, kUnary);
RLSERVE_RPC(TrainingService, Evaluate, kUnary);
RLSERVE_RPC(TrainingService, ReportValidation, kUnary);
RLSERVE_RPC(TrainingService, GetHistory, kServerStream);

RLSERVE_RPC(PlanningService, Solve, kChunked);
RLSERVE_RPC(MdpFileService, ReadMdp, kChunked);

RLSERVE_RPC(SelfPlayService, GetWork, kServerStream);
RLSERVE_RPC(SelfPlayService, SubmitGames, kUnary);
RLSERVE_RPC(SelfPlayService, UploadGames, kUnary);
RLSERVE_RPC(SelfPlayService, Search, kUnary);
RLSERVE_RPC(SelfPlayService, GetRatings, kUnary);

RLSERVE_RPC(TableService, Sit, kTwoWayStream);
RLSERVE_RPC(RolloutService, GetRolloutWork, kServerStream);
RLSERVE_RPC(RolloutService, SubmitRollouts, kUnary);

#undef RLSERVE_RPC

}  // namespace rlserve
