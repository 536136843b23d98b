// The way in which workers' transitions reach an agent's inbox.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "agents/trajectories.h"
#include "server/hosting/workers/parcel_ledger.h"

namespace rlserve {

struct AgentState;

// One SubmitRollouts call. Once it is judged, what it does to an agent depends on nothing but the
// agent's ledger.
struct Parcel {
  static constexpr int kMaxTransitions = 1 << 16;
  static constexpr int kMaxBatches = 1024;

  // By how many versions its weights trail the learner's.
  int64_t Lag(const AgentState& state) const;
  // Sets `wanted`, `refusal` and `run_seconds`, for a run that wants `room` more steps.
  void Judge(const AgentState& state, int64_t room);

  void Serialize(Archive& archive);
  // Whether what was read could have come from a call to this learner.
  bool Fits(const AgentState& state) const;

  Spaces spaces;  // Not saved.
  std::string worker;
  uint64_t sequence = 0;
  int64_t version = 0;
  bool continues = false;
  // The transitions that the call brought; how many, from the front, to store; and why not more.
  int32_t transitions = 0;
  int32_t wanted = 0;
  Refusal refusal = Refusal::kNone;
  // They are steps of this run, which had trained for so long.
  uint64_t run = 0;
  double run_seconds = 0;
  // Empty if none is wanted.
  std::vector<Trajectories> batches;
};

// A repeat changes nothing. If `abandon` says so between slices it returns UNAVAILABLE, and a retry
// goes on from there.
absl::Status StoreParcel(const Parcel& parcel, AgentState& state,
                         absl::FunctionRef<bool()> abandon);

}  // namespace rlserve
