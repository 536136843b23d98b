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
  // With a `noisy` function, shaped like `function`, exploring is epsilon-greedy over that instead.
  QPolicy(Enumeration actions, const QFunction& function, const std::optional<QFunction>& noisy,
          double epsilon)
      : actions_(std::move(actions)), function_(function), noisy_(noisy), epsilon_(epsilon) {}

  void Publish(const QFunction& function) { function_.Publish(function); }
  // Only for a policy that was made with one.
  void PublishNoisy(const QFunction& noisy) { noisy_->Publish(noisy); }
  // While there is a scout, exploring is epsilon-greedy over its outputs, rather than either.
  void PublishScout(const std::optional<QFunction>& scout) { scout_.Publish(scout); }
  void set_epsilon(double epsilon) { epsilon_.store(epsilon, std::memory_order_relaxed); }
  double epsilon() const { return epsilon_.load(std::memory_order_relaxed); }

  void Act(const Query& query, Random& random, Decisions& decisions) const override;
  Estimates Estimate(const Query& query) const override;
  absl::Status Export(PolicyGraph& graph) const override;
  void Serialize(Archive& archive) override;

 private:
  // Calls `use` with what guides the query's actions in place of `function_`, if anything does.
  template <class Use>
  bool ReadGuide(const Query& query, Use use) const;

  // Calls visit(row, the pass and the row within it, outputs, the choice of action) for each row.
  template <class Visit>
  void ForEachRow(const QFunction& function, const Query& query, std::vector<float>& workspace,
                  Visit visit) const;

  Enumeration actions_;
  Published<QFunction> function_;
  std::optional<Published<QFunction>> noisy_;
  Published<std::optional<QFunction>> scout_{std::nullopt};
  std::atomic<double> epsilon_;
};

}  // namespace rlserve
