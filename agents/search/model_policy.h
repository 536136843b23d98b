// A self-play agent's network, playing without a search.
#pragma once

#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "agents/search/model.h"
#include "core/policy.h"

namespace rlserve {

class ModelPolicy : public Policy {
 public:
  explicit ModelPolicy(std::shared_ptr<const Model> model) : model_(std::move(model)) {}

  std::shared_ptr<const Model> model() const;
  void set_model(std::shared_ptr<const Model> model);

  void Act(const Query& query, Random& random, Decisions& decisions) const override;
  Estimates Estimate(const Query& query) const override;
  absl::Status Export(PolicyGraph& graph) const override;
  void Serialize(Archive& archive) override;

 private:
  // Calls visit(row, the probability of each move, the value) for each row.
  void ForEachRow(const Query& query,
                  absl::FunctionRef<void(int, std::span<const double>, double)> visit) const;

  mutable absl::Mutex mutex_;
  std::shared_ptr<const Model> model_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rlserve
