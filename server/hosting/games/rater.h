// Rating an agent's versions while a self-play run trains it.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "agents/search/organizer.h"

namespace rlserve {

class Agent;
class SearchLearner;

// It works on the run's thread, in a fixed share of the run's time, with published models and a
// generator of its own. Training matters more, so a failure is only logged. Not thread-safe.
class Rater {
 public:
  // `learner` is the agent's.
  Rater(Agent& agent, const SearchLearner& learner);

  // Saves and rates the latest version if it is far enough from the last, and there is time. It is
  // cheap otherwise. `elapsed` is the seconds since the run began.
  void RateIfDue(double elapsed, absl::FunctionRef<bool()> stop);
  // Saves and rates the latest version, in what is left of the share.
  void RateLast(double elapsed, absl::FunctionRef<bool()> stop);

 private:
  // With `last`, whether it is due or not.
  void Rate(double seconds, bool last, absl::FunctionRef<bool()> stop);
  absl::Status Sit(double seconds, bool last, absl::FunctionRef<bool()> stop);

  Agent& agent_;
  const SearchLearner& learner_;
  Organizer organizer_;
  double spent_ = 0;
  // No version is due before the agent has this many.
  int64_t next_transitions_ = 0;
  // The latest version that has been considered.
  int64_t seen_version_ = -1;
};

}  // namespace rlserve
