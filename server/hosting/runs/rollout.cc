#include "server/hosting/runs/rollout.h"

#include <algorithm>

#include "agents/acting.h"
#include "core/archive.h"
#include "core/status.h"
#include "server/hosting/agent/blueprint.h"
#include "server/hosting/runs/evaluation.h"

namespace rlserve {

absl::StatusOr<bool> Rollout::Attach(const Env& env, VectorOptions options, uint64_t seed,
                                     Quota& memory, Inbox& inbox) {
  const LearnerTraits traits = inbox.learner().traits();
  const EnvSpec& spec = env.spec();
  const std::string fingerprint =
      absl::StrCat(spec.id, " ", spec.options_checksum, " ", spec.max_episode_steps);
  const bool same_env = fingerprint == fingerprint_;
  if (options.size == 0) options.size = same_env ? size() : traits.num_envs;
  const bool resumes = same_env && options.size == size();
  if (resumes && envs_ != nullptr) return false;

  options.autoreset = Autoreset::kSameStep;
  options.exploring_starts = traits.exploring_starts;
  auto claim = std::make_unique<Claim>(memory);
  options.allowance = Allowance(*claim);
  // The lane's, the query's, the answer's and the learner's.
  RETURN_IF_ERROR(options.allowance.Reserve(
      4.0 * sizeof(float) * lane_memory_.size() * options.size,
      absl::StrCat("the policy's memory for a num_envs of ", options.size)));
  ASSIGN_OR_RETURN(std::unique_ptr<VectorEnv> envs, env.MakeVector(options));
  Timestep timestep(spec);
  if (resumes) {
    RETURN_IF_ERROR(envs->Restore(snapshot_, timestep.observations));
  } else {
    const auto seeds = EnvSeeds(seed, kRolloutStream, inbox.transitions(), options.size);
    RETURN_IF_ERROR(envs->Reset({.seeds = seeds}, timestep.observations));
    ASSIGN_OR_RETURN(std::vector<int32_t> lanes,
                     inbox.OpenLanes(options.size, Inbox::Holder::kRun));
    for (const int32_t lane : pending_.lanes) inbox.CloseLane(lane);
    pending_ = Transitions(spec.spaces);
    pending_.lanes = std::move(lanes);
    fed_ = 0;
    starts_.assign(options.size, 1);
  }
  fingerprint_ = fingerprint;
  envs_ = std::move(envs);
  memory_ = std::move(claim);
  snapshot_.clear();
  timestep_ = std::move(timestep);
  return !resumes;
}

absl::Status Rollout::Advance(int64_t limit, Inbox& inbox) {
  if (between_steps()) RETURN_IF_ERROR(Step(inbox));
  RETURN_IF_ERROR(inbox.Admits(pending_));
  const int rows = pending_.rows();
  const int begin = fed_;
  fed_ += static_cast<int>(std::min<int64_t>(limit, rows - begin));
  return fed_ - begin == rows ? inbox.Accept(pending_) : inbox.Accept(pending_.Slice(begin, fed_));
}

absl::Status Rollout::Step(Inbox& inbox) {
  const Observations& seen = timestep_->observations;
  inbox.Explore(lane_memory_.Recall({seen.values, seen.masks, false, starts_}), decisions_);
  lane_memory_.Keep(decisions_);
  if (absl::Status status = StepLanes(*envs_, decisions_, *timestep_, pending_, starts_);
      !status.ok()) {
    fingerprint_.clear();  // The next run starts afresh.
    return status;
  }
  fed_ = 0;
  return absl::OkStatus();
}

void Rollout::Serialize(Archive& archive) {
  if (envs_ != nullptr) snapshot_ = envs_->Snapshot();
  archive(fingerprint_, snapshot_, starts_, pending_, fed_, lane_memory_);
}

bool Rollout::Fits(const Inbox& inbox) const {
  const auto is_held = [&](int32_t lane) { return inbox.Holds(Inbox::Holder::kRun, lane); };
  if (!std::ranges::all_of(pending_.lanes, is_held)) return false;
  if (fingerprint_.empty()) return true;
  return starts_.size() == size() && fed_ >= 0 && fed_ <= pending_.rows() &&
         (pending_.rows() == 0 || (pending_.rows() == size() && pending_.IsWhole()));
}

}  // namespace rlserve
