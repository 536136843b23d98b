#include "client/worker/rollout_actor.h"

#include <utility>

#include "agents/acting.h"
#include "core/status.h"
#include "core/wire.h"

namespace rlserve {
namespace {

v1::Trajectories ToProto(const Trajectories& played) {
  constexpr v1::TensorForm kForm = v1::TENSOR_FORM_DATA;
  v1::Trajectories message;
  message.set_lane_count(played.lane_count);
  message.set_steps(played.rows() / played.lane_count);
  WriteBatch(played.observations, kForm, *message.mutable_observations());
  WriteBatch(played.actions, kForm, *message.mutable_actions());
  message.mutable_behavior_probabilities()->Assign(played.behavior_probabilities.begin(),
                                                   played.behavior_probabilities.end());
  WriteArray(played.rewards, kForm, *message.mutable_rewards());
  WriteArray(played.terminated, kForm, *message.mutable_terminated());
  WriteArray(played.truncated, kForm, *message.mutable_truncated());
  if (!played.final_observations.empty()) {
    WriteBatch(played.final_observations, kForm, *message.mutable_final_observations());
  }
  if (const Masks& masks = played.masks; !masks.empty()) {
    WriteArray(masks.legal, kForm, *message.mutable_masks(), masks.width);
  }
  if (const Masks& masks = played.final_masks; !masks.empty()) {
    WriteArray(masks.legal, kForm, *message.mutable_final_masks(), masks.width);
  }
  return message;
}

}  // namespace

RolloutActor::RolloutActor(std::unique_ptr<VectorEnv> envs, const EnvSpec& spec, int size,
                           int memory_size)
    : envs_(std::move(envs)),
      timestep_(spec),
      starts_(size, 1),
      memory_(memory_size),
      decisions_(spec.spaces.action),
      step_(spec.spaces),
      played_(spec.spaces) {}

absl::StatusOr<RolloutActor> RolloutActor::Make(const Env& env, VectorOptions options,
                                                int memory_size) {
  options.autoreset = Autoreset::kSameStep;
  ASSIGN_OR_RETURN(std::unique_ptr<VectorEnv> envs, env.MakeVector(options));
  RolloutActor actor(std::move(envs), env.spec(), options.size, memory_size);
  RETURN_IF_ERROR(actor.envs_->Reset({}, actor.timestep_.observations));
  return actor;
}

absl::StatusOr<v1::Trajectories> RolloutActor::Play(const Policy& policy, int steps,
                                                    Clock::time_point end) {
  const Observations& seen = timestep_.observations;
  played_.Begin(seen.values, seen.masks);
  do {
    policy.Act(memory_.Recall({seen.values, seen.masks, false, starts_}), random_, decisions_);
    memory_.Keep(decisions_);
    RETURN_IF_ERROR(StepLanes(*envs_, decisions_, timestep_, step_, starts_));
    played_.Append(step_, seen.values, seen.masks);
  } while (--steps > 0 && Clock::now() < end);
  return ToProto(played_);
}

}  // namespace rlserve
