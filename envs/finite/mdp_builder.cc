#include "envs/finite/mdp_builder.h"

#include <utility>

#include "core/limits.h"
#include "core/status.h"
#include "envs/finite/mdp_arrays.h"

namespace rlserve {

// While building, `first_choice` and `first_outcome` lack their closing entries.
MdpBuilder::MdpBuilder(int state_count, int action_count) {
  mdp_.action_count = action_count;
  mdp_.start.resize(state_count);
  mdp_.first_choice.clear();
  mdp_.first_outcome.clear();
}

void MdpBuilder::Reserve(size_t outcomes) { ReserveOutcomes(outcomes, mdp_); }

void MdpBuilder::BeginChoice(int state, int action) {
  while (mdp_.first_choice.size() <= state) mdp_.first_choice.push_back(mdp_.choice_count());
  mdp_.actions.push_back(action);
  mdp_.first_outcome.push_back(static_cast<int32_t>(mdp_.next_states.size()));
}

Mdp MdpBuilder::Build() && {
  mdp_.first_choice.resize(mdp_.start.size() + 1, mdp_.choice_count());
  mdp_.first_outcome.push_back(static_cast<int32_t>(mdp_.next_states.size()));
  CompleteMdp(mdp_);
  return std::move(mdp_);
}

absl::Status AdmitOutcomes(double admitted, double wanted, Allowance allowance) {
  // With its share of what the table and a sampler keep for each choice and state.
  constexpr double kBytesPerOutcome = 40;
  if (wanted <= admitted) return absl::OkStatus();
  RETURN_IF_ERROR(allowance.limits().Check(&Limits::planner_outcomes, wanted,
                                           "the number of entries in the table"));
  return allowance.Reserve(kBytesPerOutcome * (wanted - admitted), "the table");
}

}  // namespace rlserve
