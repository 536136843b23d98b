// One environment, as dm_env_rpc sees it.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "server/services/dm_env_rpc/tensors.h"
#include "server/services/envs/env_handle.h"

namespace rlserve::dm {

// A handle of one environment, so it has a handle's limits and metrics. Hold `mutex()` around every
// call but those that are const. A call that fails changes nothing.
class World {
 public:
  static absl::StatusOr<std::shared_ptr<World>> Create(const Settings& settings,
                                                       const std::string& client,
                                                       const Workshop& workshop);

  std::mutex& mutex() { return handle_->mutex(); }
  bool slow() const { return handle_->spec().slow; }
  pb::ActionObservationSpecs Specs() const;

  // Takes the actions, or else begins an episode.
  absl::Status Step(const pb::StepRequest& request, pb::StepResponse& response);

  // The next step begins an episode, with these settings.
  absl::Status Reset(const Settings& settings);
  // Reset by someone other than the agent, whose episode first gets a last step that tells it so.
  absl::Status Interrupt(const Settings& settings);

 private:
  enum class Phase : uint8_t { kBetweenEpisodes, kRunning, kLastStep };

  World(std::shared_ptr<EnvHandle> handle, v1::ResetRequest first_reset);

  absl::Status PlanReset(const Settings& settings);
  absl::Status ReadActions(const pb::StepRequest& request);
  // The bytes of `observations_[index]` after the last step.
  absl::string_view Shown(size_t index) const;

  const std::shared_ptr<EnvHandle> handle_;
  // The number by which a client knows one is its index plus 1.
  const std::vector<Slot> actions_;
  const std::vector<Slot> observations_;
  Phase phase_ = Phase::kBetweenEpisodes;
  v1::ResetRequest next_reset_;
  v1::StepRequest step_;
  v1::StepResponse stepped_;
};

}  // namespace rlserve::dm
