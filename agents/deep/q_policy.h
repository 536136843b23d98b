// The policy of a deep Q-learner.
#pragma once

#include <atomic>
#include <optional>
#include <utility>

#include "agents/deep/q_function.h"
#include "agents/enumeration.h"
#include "agents/nn/published.h"
#include "core/policy.h"

namespace rlserve {

// Epsilon-greedy over the action values that were last published.
class QPolicy : public Policy {
 public:
  QPolicy(Enumeration actions, const QFunction& function, double epsilon)
      : actions_(std::move(actions)), function_(function), epsilon_(epsilon) {}

  void Publish(const QFunction& function) { function_.Publish(function); }
  // While there is a scout, exploring is epsilon-greedy over its outputs instead.
  void PublishScout(const std::optional<QFunction>& scout) { scout_.Publish(scout); }
  void set_epsilon(double epsilon) { epsilon_.store(epsilon, std::memory_order_relaxed); }
  double epsilon() const { return epsilon_.load(std::memory_order_relaxed); }

  void Act(const Query& query, Random& random, Decisions& decisions) const override;
  Estimates Estimate(const Query& query) const override;
  void Serialize(Archive& archive) override;

 private:
  // Calls visit(row, outputs, the distribution over actions) for each row.
  template <class Visit>
  void ForEachRow(const QFunction& function, const Query& query, std::vector<float>& workspace,
                  Visit visit) const;

  Enumeration actions_;
  Published<QFunction> function_;
  Published<std::optional<QFunction>> scout_{std::nullopt};
  std::atomic<double> epsilon_;
};

}  // namespace rlserve
