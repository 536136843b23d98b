// Every way in which a client changes an agent, as the entries of its journal.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/hosting/experience/early_rewards.h"
#include "server/hosting/experience/logged_data.h"
#include "server/hosting/experience/streams.h"
#include "server/hosting/workers/game_intake.h"

namespace rlserve {

struct AgentState;
struct Parcel;

// Each is made after its request has been checked, and holds all that applying it needs: no clock,
// decision table or generator is consulted. None names a lane of the inbox, since a hosted run
// takes those too, and what it did since the last checkpoint is not repeated in recovery.

// The agent was loaded: its streams are gone, and its writers may have lost a request.
struct Reloading {
  bool after_crash = false;
};

// An Update call. Rows that name decisions already have their actions and probabilities.
struct WriterRows {
  Transitions transitions;
  std::string writer;
  uint64_t sequence = 0;
  std::vector<int64_t> lanes;
  std::vector<uint64_t> decisions;
  std::optional<int> reward_delay;
  std::vector<LateReward> late_rewards;
};

// Writers that are taken to have gone.
struct Silence {
  std::vector<std::string> writers;
};

struct StreamOpening {
  uint64_t stream = 0;
  int lane_count = 0;
  int reward_delay = 0;
};

struct StreamClosing {
  uint64_t stream = 0;
};

// A SetValues call. If the learner refuses it, it will do so again.
struct NewValues {
  Batch observations;
  Estimates values;
};

// A ReportValidation call.
struct Validation {
  int64_t policy_version = 0;
  std::optional<double> mean_return;
  bool forget_best = false;
  bool serve_best = false;
};

// The learner is shown a few more uploaded rows.
struct Introduction {};

// The learner makes an update that uploaded games called for.
struct Practice {};

// Journals hold the place of each in this list, so a new one goes at the end.
using Change = std::variant<Reloading*, WriterRows*, Silence*, StreamOpening*, Steps*,
                            StreamClosing*, NewValues*, Validation*, LoggedUpload*, Introduction*,
                            Submission*, GameUpload*, Practice*, Parcel*>;

// Where a change is applied.
struct Occasion {
  AgentState& state;
  const Spaces& spaces;
  const Folder& home;
  // Asked during a long change, which then ends early.
  absl::FunctionRef<bool()> stop;
  // The same for an Update call whose client has gone, and whose retry would add the rest.
  absl::FunctionRef<bool()> cancelled;
};

std::string Encode(Change change);

// It may use up the change.
absl::Status Apply(Change change, const Occasion& occasion);

// Applies what Encode wrote. A refusal that the change also met the first time is no error.
absl::Status Relearn(absl::string_view entry, const Occasion& occasion);

}  // namespace rlserve
