// What chooses actions.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "core/batch.h"
#include "core/random.h"

namespace rlserve {

class Archive;
class PolicyGraph;

// What a policy is asked, a row per environment. Every mask leaves a legal action.
struct Query {
  const Batch& observations;
  const Masks& masks;
  // Take the best action, with ties broken at random, instead of exploring.
  bool greedy = false;
  // Which rows begin an episode; empty if that is not known.
  std::span<const uint8_t> starts = {};
  // [rows, Policy::memory_size()], finite: what each row's last decision returned, or zeros at the
  // start of an episode. Empty stands for all zeros. LaneMemory fills it.
  std::span<const float> memory = {};
};

// A policy's answer. Reusing one across calls avoids allocation.
struct Decisions {
  explicit Decisions(const Space& action_space) : actions(action_space), samples(action_space) {}

  // Within the action space.
  Batch actions;
  // What was drawn, if `actions` may have been clipped; otherwise empty. Learning uses these.
  Batch samples;
  // The probability, or density, of each draw.
  std::vector<double> probabilities;
  // [rows, Policy::memory_size()]: for each row's next query. A policy with none leaves it alone.
  std::vector<float> memory;
  // Room that the policy may use as it likes, since it has none of its own to write to.
  std::vector<float> scratch;

  // Makes room for a policy's answer. `clips` says whether it fills `samples`.
  void Resize(int rows, bool clips = false) {
    actions.Resize(rows);
    samples.Resize(clips ? rows : 0);
    probabilities.resize(rows);
  }

  const Batch& drawn() const { return samples.empty() ? actions : samples; }
};

// What a policy believes, in the units of the rewards. What it does not have is empty.
struct Estimates {
  std::vector<double> action_values;  // [rows, actions]
  std::vector<double> state_values;   // [rows]
  std::vector<double> probabilities;  // [rows, actions]; 0 for an illegal action.
  // Each action's distribution of returns.
  std::vector<double> atoms;               // [atoms], rising.
  std::vector<double> atom_probabilities;  // [rows, actions, atoms]
};

// The const methods may be called from any threads at once, even while a learner is changing the
// policy, and never wait for more than a short lock.
class Policy {
 public:
  virtual ~Policy() = default;

  // How many numbers it carries from one decision of an episode to the next. It never changes.
  virtual int memory_size() const { return 0; }

  // Resizes and fills `decisions`. All randomness comes from `random`.
  virtual void Act(const Query& query, Random& random, Decisions& decisions) const = 0;

  // With discrete actions, `probabilities` is the distribution from which Act draws.
  virtual Estimates Estimate(const Query& query) const = 0;

  // Adds the operations that lead from raw observations and masks to greedy actions.
  virtual absl::Status Export(PolicyGraph& /*graph*/) const {
    return absl::FailedPreconditionError("this agent's policy cannot be exported");
  }

  // Everything that learning changes in it. Only for a frozen policy: see Learner::Freeze.
  virtual void Serialize(Archive& archive) = 0;
};

}  // namespace rlserve
