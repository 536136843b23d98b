// The policy that a prediction method evaluates.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "agents/enumeration.h"
#include "agents/registry.h"
#include "core/policy.h"

namespace google::protobuf {
class Value;
}

namespace rlserve {

// Uniform, a table, or another agent's. Immutable.
class GivenPolicy {
 public:
  // From the `policy` setting, which is null if unset.
  static absl::StatusOr<std::shared_ptr<const GivenPolicy>> Make(
      const google::protobuf::Value& setting, const LearnerContext& context);

  static bool IsSet(const google::protobuf::Value& setting);

  // Whether its actions are few enough to list. If not, it can only Act, and without epsilon.
  bool enumerable() const { return actions_.has_value(); }

  // `epsilons` is empty, or has each row's probability of a uniformly random action instead.
  void Act(const Query& query, std::span<const double> epsilons, Random& random,
           Decisions& decisions) const;
  // [rows, actions]; empty unless it is enumerable.
  std::vector<double> Probabilities(const Query& query, std::span<const double> epsilons) const;
  // As Policy::Export.
  absl::Status Export(PolicyGraph& graph) const;

  // The importance-sampling ratio of a row's action. It is 1 if no policy was set, or if the
  // behaviour's probabilities are not known. `scratch` is overwritten.
  double Ratio(const Transitions& transitions, int row, std::vector<double>& scratch) const {
    if (!corrects_ || transitions.behavior_probabilities.empty()) return 1;
    return KnownRatio(transitions, row, scratch);
  }

 private:
  explicit GivenPolicy(const Spaces& spaces);

  absl::Status ReadTable(const google::protobuf::Value& setting);
  absl::Status Borrow(const google::protobuf::Value& setting, const LearnerContext& context);

  void Distribution(const Query& query, int row, double epsilon, std::span<double> shares) const;
  double KnownRatio(const Transitions& transitions, int row, std::vector<double>& scratch) const;
  void DrawFromBox(Random& random, Decisions& decisions) const;

  Spaces spaces_;
  std::optional<Enumeration> actions_;
  bool corrects_ = false;
  std::optional<Enumeration> states_;
  std::vector<double> table_;  // [states, actions]
  std::shared_ptr<const Policy> borrowed_;
  bool borrowed_explores_ = false;
};

}  // namespace rlserve
