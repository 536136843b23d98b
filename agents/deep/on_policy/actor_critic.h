// The networks of an on-policy learner.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "agents/deep/on_policy/action_distribution.h"
#include "agents/deep/value_units.h"
#include "agents/nn/encoder.h"
#include "agents/nn/floats.h"
#include "agents/nn/gru.h"
#include "agents/nn/network.h"

namespace rlserve {

// Everything that turns observations into actions and values. A plain value: the policy is a copy
// of the learner's, and assigning to a copy reuses its memory.
struct ActorCritic {
  struct Options {
    std::vector<int> hidden;
    Activation activation = Activation::kTanh;
    double initial_spread = 1;
    Allowance allowance = {};
    int memory_size = 0;
  };

  // What the actor and the critic see of some rows: their observations or, with memory, only the
  // states that Remember made of those.
  struct Sights {
    Sights(const Batch& observations, std::span<const float> states = {})
        : observations(observations), states(states) {}

    const Batch& observations;
    std::span<const float> states;
  };

  // The first policy is close to uniform, and the first values are 0.
  static absl::StatusOr<ActorCritic> Make(const Options& options, const ObservationEncoder& encoder,
                                          const Space& actions, Random& random);

  // A large batch goes through a network in pieces of this many rows, which stay in the cache.
  static int PieceRows(const Network& network) {
    return static_cast<int>(std::max<int64_t>((1 << 17) / network.floats_per_row(), 64));
  }

  int memory_size() const { return gru ? gru->size() : 0; }
  // Only with memory: takes each row of `states` one step on, by that row's observation.
  void Remember(const Batch& observations, bool greedy, std::span<float> states,
                std::vector<float>& workspace) const;

  // Evaluates `rows` rows from `first_row` on.
  Pass Forward(const Network& network, std::span<const float> parameters, const Sights& sights,
               int first_row, int rows, std::vector<float>& workspace) const;

  std::span<const float> log_spreads() const {
    return std::span(actor_parameters).subspan(actor.parameter_count());
  }

  // Calls visit(its first row, the actor's pass) for each piece of the rows.
  void ForEachPiece(const Sights& sights, bool greedy, std::vector<float>& workspace,
                    absl::FunctionRef<void(int, const Pass&)> visit) const;
  // Calls visit(row, what sets its distribution) for each row.
  using Visit = absl::FunctionRef<void(int, const ActionDistribution::Parameters&)>;
  void ForEachDistribution(const Sights& sights, const Masks& masks, bool greedy,
                           std::vector<float>& workspace, Visit visit) const;

  // Fills `values` with those of the rows, in the units of the rewards.
  void Evaluate(const Sights& sights, std::vector<float>& workspace,
                std::vector<double>& values) const;

  // Rescales the critic's last layer too, so that values keep their differences (van Hasselt et
  // al., 2016). They follow the origin, which carries the drift that all of them share.
  void ChangeUnits(const ValueUnits& next);

  void Serialize(Archive& archive);

  ObservationEncoder encoder;
  ActionDistribution distribution;
  Network actor;
  Network critic;
  // The actor's own, and then the log-spreads.
  Floats actor_parameters;
  // Those from which greedy actions come: a running average of the actor's own.
  Floats greedy_parameters;
  Floats critic_parameters;
  ValueUnits units;
  // The memory, which the actor and the critic share, and its parameters like the actor's.
  std::optional<Gru> gru;
  Floats gru_parameters;
  Floats greedy_gru_parameters;
};

}  // namespace rlserve
