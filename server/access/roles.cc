#include "server/access/roles.h"

#include <utility>

#include "absl/strings/match.h"

namespace rlserve {
namespace {

using enum Role;

// An observer reads what is already there, a client has the server work and learn, and an admin
// may destroy what was learned.
constexpr std::pair<absl::string_view, Role> kMethods[] = {
    {"/grpc.health.v1.Health/Check", kAnyone},
    {"/grpc.health.v1.Health/Watch", kAnyone},
    {"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", kObserver},
    {"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", kObserver},

    {"/rlserve.v1.EnvService/ListEnvs", kObserver},
    {"/rlserve.v1.EnvService/CreateEnv", kClient},
    {"/rlserve.v1.EnvService/Reset", kClient},
    {"/rlserve.v1.EnvService/Step", kClient},
    {"/rlserve.v1.EnvService/StreamEnv", kClient},
    {"/rlserve.v1.EnvService/Snapshot", kClient},
    {"/rlserve.v1.EnvService/Restore", kClient},
    {"/rlserve.v1.EnvService/Render", kClient},
    {"/rlserve.v1.EnvService/CloseEnv", kClient},
    {"/dm_env_rpc.v1.Environment/Process", kClient},

    {"/rlserve.v1.AgentService/ListAlgorithms", kObserver},
    {"/rlserve.v1.AgentService/ListAgents", kObserver},
    {"/rlserve.v1.AgentService/GetAgent", kObserver},
    {"/rlserve.v1.AgentService/GetValues", kObserver},
    {"/rlserve.v1.AgentService/CreateAgent", kClient},
    {"/rlserve.v1.AgentService/SaveAgent", kClient},
    {"/rlserve.v1.AgentService/Act", kClient},
    {"/rlserve.v1.AgentService/StreamAct", kClient},
    {"/rlserve.v1.AgentService/Update", kClient},
    {"/rlserve.v1.AgentService/Upload", kClient},
    {"/rlserve.v1.AgentService/Interact", kClient},
    {"/rlserve.v1.AgentService/Export", kClient},
    {"/rlserve.v1.AgentService/SetValues", kAdmin},
    {"/rlserve.v1.AgentService/DeleteAgent", kAdmin},

    {"/rlserve.v1.TrainingService/WatchRun", kObserver},
    {"/rlserve.v1.TrainingService/ListRuns", kObserver},
    {"/rlserve.v1.TrainingService/GetHistory", kObserver},
    {"/rlserve.v1.TrainingService/StartRun", kClient},
    {"/rlserve.v1.TrainingService/StopRun", kClient},
    {"/rlserve.v1.TrainingService/Evaluate", kClient},
    {"/rlserve.v1.TrainingService/ReportValidation", kClient},

    {"/rlserve.v1.PlanningService/Solve", kClient},
    {"/rlserve.v1.MdpFileService/ReadMdp", kClient},

    {"/rlserve.v1.SelfPlayService/GetRatings", kObserver},
    {"/rlserve.v1.SelfPlayService/GetWork", kClient},
    {"/rlserve.v1.SelfPlayService/SubmitGames", kClient},
    {"/rlserve.v1.SelfPlayService/UploadGames", kClient},
    {"/rlserve.v1.SelfPlayService/Search", kClient},

    {"/rlserve.v1.TableService/Sit", kClient},
    {"/rlserve.v1.RolloutService/GetRolloutWork", kClient},
    {"/rlserve.v1.RolloutService/SubmitRollouts", kClient},
};

}  // namespace

absl::string_view NameOf(Role role) {
  constexpr absl::string_view kNames[] = {"anyone", "observer", "client", "admin"};
  return kNames[static_cast<int>(role)];
}

std::optional<Role> ParseRole(absl::string_view name) {
  for (const Role role : {kObserver, kClient, kAdmin}) {
    if (absl::EqualsIgnoreCase(name, NameOf(role))) return role;
  }
  return std::nullopt;
}

std::optional<Role> RoleFor(absl::string_view path) {
  for (const auto& [method, role] : kMethods) {
    if (method == path) return role;
  }
  return std::nullopt;
}

}  // namespace rlserve
