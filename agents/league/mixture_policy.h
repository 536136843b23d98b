// What a league serves.
#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "agents/league/mixture.h"
#include "agents/league/standings.h"
#include "core/policy.h"

namespace rlserve {

// Where a game hides something, the likeliest move is the most exploitable, so there greedy calls
// draw from the mixture like any others. Only where nothing is hidden do they take that move.
class MixturePolicy final : public Policy {
 public:
  explicit MixturePolicy(std::shared_ptr<const Mixture> mixture) : mixture_(std::move(mixture)) {}
  MixturePolicy(std::shared_ptr<const ViewNetwork> network, std::span<const Version> versions);

  // From now on, the mixture of these by their shares.
  void Serve(std::span<const Version> versions);
  std::unique_ptr<Policy> Freeze() const { return std::make_unique<MixturePolicy>(mixture()); }

  void Act(const Query& query, Random& random, Decisions& decisions) const override;
  Estimates Estimate(const Query& query) const override;
  absl::Status Export(PolicyGraph& graph) const override;
  void Serialize(Archive& archive) override;

 private:
  std::shared_ptr<const Mixture> mixture() const;
  void Serve(std::vector<Mixture::Part> parts);

  mutable absl::Mutex mutex_;
  std::shared_ptr<const Mixture> mixture_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rlserve
