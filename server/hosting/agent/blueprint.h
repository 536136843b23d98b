// What an agent is made from.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agents/registry.h"
#include "envs/registry.h"
#include "rlserve/v1/env.pb.h"

namespace rlserve {

// Hosting's generators. They derive from the agent's seed, and are apart from any of its learner's.
enum SeedStream : uint32_t {
  kExplorationStream = 1 << 16,
  kActStream,
  kRolloutStream,
  kValidationStream,
  kEvaluationStream,
  kSelfPlayStream,
  kRatingStream,
};

// Another agent's policy, as it stood when it was borrowed.
struct BorrowedPolicy {
  void Serialize(Archive& archive);

  std::string agent;
  std::string blueprint;
  std::string policy;
};

// Fixed at an agent's creation and stored with it, so that a release with other defaults still
// makes the same learner.
struct Blueprint {
  // Supplies a policy that the learner asks to borrow.
  using Lender = std::function<absl::StatusOr<BorrowedPolicy>(const std::string& agent)>;

  // Lays `overrides` over the algorithm's defaults, and draws a seed if they give none.
  static absl::StatusOr<Blueprint> New(const Algorithm& algorithm, Spaces spaces,
                                       const google::protobuf::Struct& overrides);
  static absl::StatusOr<Blueprint> Parse(absl::string_view bytes,
                                         const AlgorithmRegistry& algorithms);
  std::string ToBytes() const;
  absl::Status FindGame(const EnvRegistry& envs);

  // A learner that has learned nothing. What it borrows from `lender` is added to `borrowed`.
  absl::StatusOr<std::unique_ptr<Learner>> MakeLearner(const AlgorithmRegistry& algorithms,
                                                       Team* team, const Lender& lender = nullptr);

  // FAILED_PRECONDITION, with a message that continues "The agent exists, and ", unless it has this
  // algorithm and these spaces, and laying `overrides` over its settings would change nothing.
  absl::Status CheckMatches(const Blueprint& wanted,
                            const google::protobuf::Struct& overrides) const;

  uint64_t seed() const;
  double discount() const;

  const Algorithm* algorithm = nullptr;
  Spaces spaces;
  std::shared_ptr<const google::protobuf::Message> settings;
  // Set if it was made for an environment.
  std::optional<v1::EnvConfig> env;
  std::string env_id;
  // The game behind `env`, if it is one. It is not stored: call FindGame after New or Parse.
  std::shared_ptr<const Game> game;
  std::vector<BorrowedPolicy> borrowed;
  // If set, it holds what the last learner that was made from this has reserved. It is not stored.
  std::shared_ptr<Claim> memory;
};

// The names of the algorithms that take these spaces with their default settings, and are `wanted`.
// It finds out by making each one's learner, so it is for wording errors only.
std::vector<std::string> AlgorithmsFor(const Spaces& spaces, const AlgorithmRegistry& algorithms,
                                       Team* team,
                                       const std::function<bool(const LearnerTraits&)>& wanted);

// `refusal`, from MakeLearner. If the spaces are to blame, it goes on to say who would take them.
absl::Status WithAlternatives(const absl::Status& refusal, const Blueprint& blueprint,
                              const AlgorithmRegistry& algorithms, Team* team);

}  // namespace rlserve
