#include "server/hosting/agent/recovery.h"

#include <string>
#include <utility>

#include "core/status.h"
#include "server/hosting/agent/agent.h"
#include "server/log.h"

namespace rlserve {

absl::StatusOr<Recovery> Recover(int64_t position, const Occasion& occasion,
                                 StoreCounters& counters) {
  const auto start = std::chrono::steady_clock::now();
  AgentState& state = occasion.state;
  const bool had_stopped = !state.inbox.failure().ok();
  const int64_t saved = state.inbox.transitions();
  const auto unless_stopped = [&](const absl::Status& status) {
    return occasion.stop() ? absl::UnavailableError("the server is shutting down") : status;
  };
  const auto relearn = [&](absl::string_view entry) {
    return unless_stopped(Relearn(entry, occasion));
  };

  Recovery recovery{.changed = !state.streams.empty()};
  for (const std::string& entry : std::exchange(state.unlearned, {})) {
    RETURN_IF_ERROR(relearn(entry));
  }
  ASSIGN_OR_RETURN(recovery.position, Journal::Replay(occasion.home, position, counters, relearn));
  recovery.reloading.after_crash = recovery.position > position;
  RETURN_IF_ERROR(unless_stopped(Apply(&recovery.reloading, occasion)));
  recovery.changed |= recovery.reloading.after_crash;
  recovery.time = std::chrono::steady_clock::now() - start;

  const std::string name = occasion.home.path.filename();
  if (const int64_t added = state.inbox.transitions() - saved; added > 0) {
    LogInfo(absl::StrCat("the agent ", name, " relearned ", added, " transitions"));
  }
  if (!had_stopped && !state.inbox.failure().ok()) {
    LogWarning(absl::StrCat("while ", name, " relearned, ", state.inbox.failure().message()));
  }
  return recovery;
}

}  // namespace rlserve
