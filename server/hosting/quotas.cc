#include "server/hosting/quotas.h"

namespace rlserve {

absl::StatusOr<std::shared_ptr<const Env>> MakeCountedEnv(const EnvRegistry& registry,
                                                          const v1::EnvConfig& config,
                                                          Quota& memory) {
  struct Counted {
    explicit Counted(Quota& quota) : claim(quota) {}

    Claim claim;
    std::shared_ptr<const Env> env;
  };
  const auto counted = std::make_shared<Counted>(memory);
  ASSIGN_OR_RETURN(counted->env, MakeEnv(registry, config, Allowance(counted->claim)));
  return std::shared_ptr<const Env>(counted, counted->env.get());
}

int64_t GrownBytes(const LearnerReport& report, const RecordLog* log) {
  // A weight and its count of visits, in the table and in a checkpoint.
  constexpr int64_t kBytesPerWeight = 32;
  return kBytesPerWeight * report.parameters + report.lane_bytes +
         (log != nullptr ? log->allocated_bytes() : 0);
}

}  // namespace rlserve
