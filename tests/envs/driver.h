// Making and stepping environments in tests.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/random.h"
#include "envs/env.h"
#include "envs/finite/mdp.h"
#include "tests/status_matchers.h"

namespace google::protobuf {
class Struct;
}

namespace rlserve {

inline constexpr absl::StatusCode kInvalid = absl::StatusCode::kInvalidArgument;
inline constexpr absl::StatusCode kNotNow = absl::StatusCode::kFailedPrecondition;
inline constexpr absl::StatusCode kTooLarge = absl::StatusCode::kResourceExhausted;

google::protobuf::Struct Json(const std::string& text);

absl::StatusOr<std::shared_ptr<const Env>> Make(const std::string& id,
                                                const std::string& options = "{}");

std::vector<double> Row(const Batch& batch, int row = 0);

// A batch, and what it last showed.
struct Driver {
  explicit Driver(const Env& env, const VectorOptions& options = {});

  // Copy i gets `seed + i`.
  absl::Status Reset(uint64_t seed, std::map<std::string, double> options = {});
  // The numbers of one action for each copy.
  absl::Status Step(const std::vector<double>& actions);
  // Appends a draw from the bounds, or from what the mask allows.
  void AddRandomAction(int row, Random& random, std::vector<double>& actions) const;
  // Takes such actions, and returns everything that the copies showed: a list for each.
  std::vector<std::vector<double>> Play(int steps, uint64_t seed);

  EnvSpec spec;
  int size;
  std::unique_ptr<VectorEnv> batch;
  Timestep last;
};

// Value iteration in its plainest form, for `sweeps` steps to go. `policy(state, action)` gives the
// probabilities of a policy to evaluate instead.
std::vector<double> Values(const Mdp& mdp, double discount, int sweeps,
                           const std::function<double(int, int)>& policy = nullptr);

double AtStart(const Mdp& mdp, const std::vector<double>& values);

}  // namespace rlserve
