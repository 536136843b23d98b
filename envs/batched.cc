#include "envs/batched.h"

#include <limits>

#include "absl/strings/str_join.h"

namespace rlserve {
namespace {

constexpr size_t kMaxBatchBytes = size_t{1} << 30;

int EpisodeSteps(const EnvSpec& spec, const VectorOptions& options) {
  return spec.max_episode_steps > 0 ? spec.max_episode_steps : options.fallback_episode_steps;
}

std::vector<int32_t> LiveStates(const Mdp& mdp) {
  std::vector<int32_t> states;
  for (int state = 0; state < mdp.state_count(); ++state) {
    if (!mdp.IsTerminal(state)) states.push_back(state);
  }
  return states;
}

}  // namespace

absl::Status BatchBase::CheckSize(const EnvSpec& spec, const VectorOptions& options,
                                  size_t bytes_each) {
  const int size = options.size;
  if (size < 1) return Invalid("num_envs is ", size, ", but must be at least 1");
  if (spec.masked) bytes_each += spec.spaces.action.mask_width();
  const size_t most = kMaxBatchBytes / bytes_each;
  if (size > most) {
    return TooLarge("num_envs is ", size, ", but a batch of ", spec.id, " holds at most ", most);
  }
  // Its observations and final observations, and those of the reply that is on its way.
  constexpr size_t kCopies = 4;
  for (const Space::Leaf& leaf : spec.spaces.observation.leaves()) {
    bytes_each += kCopies * leaf.size * SizeOf(leaf.dtype);
  }
  return options.allowance.Reserve(static_cast<double>(bytes_each) * size,
                                   absl::StrCat("a batch of ", size, " ", spec.id));
}

BatchBase::BatchBase(const EnvSpec& spec, const FiniteModel* model, const VectorOptions& options)
    : spec_(spec),
      options_(options),
      mask_width_(spec.masked ? static_cast<int>(spec.spaces.action.mask_width()) : 0),
      info_count_(spec.info_keys.size()),
      time_limit_(EpisodeSteps(spec, options) > 0 ? EpisodeSteps(spec, options)
                                                  : std::numeric_limits<int64_t>::max()),
      exploring_starts_(options.exploring_starts && model != nullptr ? LiveStates(model->mdp)
                                                                     : std::vector<int32_t>()) {}

absl::Status BatchBase::CheckReset(const ResetOptions& options) const {
  for (const auto& [field, count] :
       {std::pair("seeds", options.seeds.size()), std::pair("only", options.only.size())}) {
    if (count != 0 && count != options_.size) {
      return Invalid(field, " has ", count, " entries, but there are ", options_.size,
                     " environments");
    }
  }
  if (!started_ && std::ranges::count(options.only, 0) > 0) {
    return NotNow("the first reset must be of every environment");
  }
  return absl::OkStatus();
}

absl::Status BatchBase::NeedsReset() const {
  return NotNow(spec_.id, " must be reset before its first step");
}

absl::Status BatchBase::NeedsReset(int row) const {
  return NotNow("the episode of environment ", row,
                " has ended and autoreset is disabled: reset it before the next step");
}

absl::Status BatchBase::Forbidden(const Batch& actions, int row) const {
  std::vector<double> action(actions.space().size());
  actions.Read(row, action);
  return Invalid("actions[", row, "] is ", absl::StrJoin(action, ", "), ", but ", spec_.id,
                 " takes only those that the action mask allows");
}

SnapshotHeader BatchBase::header() const {
  return {spec_.id, spec_.options_checksum, EpisodeSteps(spec_, options_), options_.size,
          options_.autoreset};
}

}  // namespace rlserve
