// What the author of an environment writes: the rules of one copy. batched.h adds the rest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "core/archive.h"
#include "core/random.h"
#include "envs/env.h"

namespace rlserve {

struct StepResult {
  double reward = 0;
  bool terminated = false;
};

using StartOptions = std::map<std::string, double>;

// The largest magnitude of a reset option.
inline constexpr double kMaxStartOption = 1000;

// Copies each of `options` to the variable that `known` gives for its name.
absl::Status ReadStartOptions(const StartOptions& options,
                              std::initializer_list<std::pair<const char*, double*>> known);

// The base of an environment's rules, which are immutable. A derived class hides whichever of these
// defaults do not suit it, and adds:
//
//   struct State { ...; void Serialize(Archive&); };
//
//   // `state` is the end of the last episode, or a default State if the generator is new.
//   void Reset(State& state, const Start& start, Random& random) const;
//   StepResult Step(State& state, Action action, Random& random) const;
//   // Writes the row's values, and its mask and infos if the spec has them.
//   void Observe(const State& state, Observations& observations, int row) const;
//   // Whether a state from a client is safe to observe and, if it is `live`, to step from.
//   bool Valid(const State& state, bool live) const;
//
// Its picture is a chart of its observation, unless it adds:
//
//   Picture Draw(const State& state) const;
//
// A batch can move several copies at once if their State is all doubles, Step draws nothing, and
// Reset ignores the last episode. Such rules add these, and their Step is Move and then Judge:
//
//   using Numbers = Pack;  // From envs/pack.h.
//   // The State's members, in order, after the action. `Real` is double or Numbers.
//   template <class Real>
//   std::array<Real, N> Move(const std::array<Real, N>& state, const Real& action) const;
//   StepResult Judge(const State& moved) const;
//
// One with a FiniteModel also adds, for exploring starts:
//
//   void Enter(State& state, int model_state, Random& random) const;
struct Dynamics {
  // One row of the action space's only leaf.
  using Action = int64_t;

  // The options of a reset, with their defaults.
  struct Start {
    absl::Status Read(const StartOptions& options) { return ReadStartOptions(options, {}); }
  };

  // Whether `Allows` can be false. An action that it forbids fails the whole step.
  bool restricts_actions() const { return false; }
  bool Allows(const auto& /*state*/, const auto& /*action*/) const { return true; }

  // The memory that a State holds outside itself.
  size_t heap_bytes() const { return 0; }
};

}  // namespace rlserve
