#include "envs/finite/table.h"

#include <numeric>
#include <utility>

#include "absl/strings/str_join.h"
#include "envs/batched.h"
#include "envs/finite/table_sampler.h"
#include "envs/unsteppable.h"

namespace rlserve {
namespace {

// Names what agents know by something other than its position.
void AddNames(EnvTable& table) {
  Mdp& mdp = table.mdp;
  if (mdp.action_names.empty() && table.first_action != 0) {
    for (int action = 0; action < mdp.action_count; ++action) {
      mdp.action_names.push_back(absl::StrCat(table.first_action + action));
    }
  }
  const Space& space = table.observations.space();
  if (mdp.state_names.empty() && space.kind() == Space::Kind::kMultiDiscrete) {
    for (size_t state = 0; state < mdp.state_count(); ++state) {
      const auto numbers = table.observations.leaf<int64_t>();
      mdp.state_names.push_back(
          absl::StrJoin(numbers.subspan(state * space.size(), space.size()), ","));
    }
  }
}

}  // namespace

Batch NumberedStates(int count, int first) {
  Batch states(Space::Discrete(count, first), count);
  const std::span<int64_t> numbers = states.leaf<int64_t>();
  std::iota(numbers.begin(), numbers.end(), int64_t{first});
  return states;
}

Batch PairedStates(int first_count, int second_count) {
  Batch states(Space::MultiDiscrete({first_count, second_count}), first_count * second_count);
  for (int state = 0; state < states.rows(); ++state) {
    states.leaf<int64_t>()[2 * state] = state / second_count;
    states.leaf<int64_t>()[2 * state + 1] = state % second_count;
  }
  return states;
}

std::shared_ptr<const Env> MakeTableEnv(EnvSpec spec, EnvTable table) {
  AddNames(table);
  TableSampler sampler(std::move(table));
  spec = sampler.Describe(std::move(spec));
  std::shared_ptr<const FiniteModel> model = sampler.model();
  if (spec.masked && model->masks.empty()) {
    return std::make_shared<const Unsteppable>(
        TooLarge("masks for ", model->mdp.state_count(), " states and ", model->mdp.action_count,
                 " actions are too large, so this MDP can be solved but not stepped; let its "
                 "states share the names of their actions"),
        std::move(spec), model);
  }
  return Batched(std::move(spec), std::move(sampler), std::move(model));
}

}  // namespace rlserve
