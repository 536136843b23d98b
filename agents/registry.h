// The algorithms that can be asked for by name.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "agents/learner.h"
#include "core/allowance.h"
#include "core/registry.h"

namespace google::protobuf {
class Message;
}

namespace rlserve {

class Game;
class Team;

// What a learner is made for, and with.
struct LearnerContext {
  Spaces spaces;
  Team* team = nullptr;
  // The frozen policy of another agent with the same spaces, as it stood when this one was created.
  // Hosting stores it, so the learner need not. Only for use while the learner is being made.
  std::function<absl::StatusOr<std::shared_ptr<const Policy>>(const std::string& agent)>
      borrow_policy = nullptr;
  // Set if the agent is made for an environment that is a game.
  std::shared_ptr<const Game> game = nullptr;
  // For its parameters, and for its memories at their capacity.
  Allowance allowance = {};
};

// Every settings message has `discount`, `learning_rate` and an `optional uint64 seed`, which
// hosting draws if the user gives none.
struct Algorithm {
  static constexpr char kKind[] = "algorithm";

  // `defaults` is `Settings(const Spaces&)`, and `make` is
  // `absl::StatusOr<std::unique_ptr<Learner>>(const Settings&, const LearnerContext&)`.
  template <class Defaults, class Make>
  static Algorithm Of(std::string name, std::string summary, Defaults defaults, Make make) {
    using Settings = std::invoke_result_t<Defaults, const Spaces&>;
    return {
        std::move(name), std::move(summary),
        [defaults](const Spaces& spaces) { return std::make_unique<Settings>(defaults(spaces)); },
        [make](const google::protobuf::Message& settings, const LearnerContext& context) {
          return make(static_cast<const Settings&>(settings), context);
        }};
  }

  std::string name;
  std::string summary;
  std::function<std::unique_ptr<google::protobuf::Message>(const Spaces&)> defaults;
  // INVALID_ARGUMENT for spaces or settings that it cannot handle, and RESOURCE_EXHAUSTED, before
  // allocating, for sizes past its limits.
  std::function<absl::StatusOr<std::unique_ptr<Learner>>(const google::protobuf::Message& settings,
                                                         const LearnerContext& context)>
      make;
};

using AlgorithmRegistry = Registry<Algorithm>;

AlgorithmRegistry BuiltinAlgorithms();

}  // namespace rlserve
