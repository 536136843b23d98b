#include "server/services/envs/env_handle.h"

#include "core/wire.h"
#include "server/services/reply_limit.h"

namespace rlserve {
namespace {

absl::StatusOr<Autoreset> ReadAutoreset(v1::AutoresetMode mode) {
  switch (mode) {
    case v1::AUTORESET_MODE_UNSPECIFIED:
    case v1::AUTORESET_MODE_NEXT_STEP: return Autoreset::kNextStep;
    case v1::AUTORESET_MODE_SAME_STEP: return Autoreset::kSameStep;
    case v1::AUTORESET_MODE_DISABLED: return Autoreset::kDisabled;
    default: return Invalid("autoreset is ", static_cast<int>(mode), ", which is no AutoresetMode");
  }
}

// The most that one environment adds to the reply to a step.
int64_t ReplyBytesPerEnv(const EnvSpec& spec, Autoreset autoreset, v1::TensorForm form) {
  const int64_t flag = form == v1::TENSOR_FORM_DATA ? 1 : sizeof(double);
  const int64_t observation = WireBytesPerRow(spec.spaces.observation, form) +
                              (spec.masked ? flag * spec.spaces.action.mask_width() : 0) +
                              std::ssize(spec.info_keys) * sizeof(double);
  return observation * (autoreset == Autoreset::kSameStep ? 2 : 1) + sizeof(double) + 2 * flag;
}

// Even a sealed snapshot would let a seat play on, look at what happens, and go back.
absl::Status CheckSnapshots(const EnvSpec& spec) {
  if (spec.hidden_game == nullptr) return absl::OkStatus();
  return NotNow(spec.id,
                " has hidden information, so it has no snapshots; to repeat a game, reset ",
                "it with the same seed");
}

}  // namespace

v1::EnvSpec ToProto(const EnvSpec& spec) {
  v1::EnvSpec message;
  message.set_id(spec.id);
  *message.mutable_observation_space() = SpaceToProto(spec.spaces.observation);
  *message.mutable_action_space() = SpaceToProto(spec.spaces.action);
  message.set_masked(spec.masked);
  message.set_max_episode_steps(spec.max_episode_steps);
  if (spec.pass_mark) message.set_pass_mark(*spec.pass_mark);
  message.mutable_info_keys()->Assign(spec.info_keys.begin(), spec.info_keys.end());
  message.set_frames_per_second(spec.frames_per_second);
  return message;
}

absl::StatusOr<std::shared_ptr<EnvHandle>> EnvHandle::Create(const v1::CreateEnvRequest& request,
                                                             const std::string& client,
                                                             const Workshop& workshop) {
  if (request.num_envs() < 0)
    return Invalid("num_envs is ", request.num_envs(), ", but must be positive");
  RETURN_IF_ERROR(
      workshop.quotas.limits.Check(&Limits::envs_per_handle, request.num_envs(), "num_envs"));
  auto claims = std::make_unique<Claims>(workshop.quotas, client);
  RETURN_IF_ERROR(claims->handle.Add(1, "a new handle"));
  VectorOptions options{.size = std::max(request.num_envs(), 1),
                        .team = &workshop.team,
                        .allowance = Allowance(claims->memory)};
  ASSIGN_OR_RETURN(options.autoreset, ReadAutoreset(request.autoreset()));
  ASSIGN_OR_RETURN(const std::shared_ptr<const Env> env,
                   MakeEnv(workshop.envs, request.env(), options.allowance));
  const EnvSpec& spec = env->spec();
  RETURN_IF_ERROR(CheckReplyFits(
      "num_envs", options.size, ReplyBytesPerEnv(spec, options.autoreset, request.form()),
      2 * std::ssize(spec.spaces.observation.leaves()) + 7, request.max_reply_bytes()));
  ASSIGN_OR_RETURN(std::unique_ptr<VectorEnv> envs, env->MakeVector(options));
  return std::shared_ptr<EnvHandle>(
      new EnvHandle(request, spec, options, std::move(envs), std::move(claims), workshop.counters));
}

EnvHandle::EnvHandle(const v1::CreateEnvRequest& request, EnvSpec spec,
                     const VectorOptions& options, std::unique_ptr<VectorEnv> envs,
                     std::unique_ptr<Claims> claims, Counters& counters)
    : claims_(std::move(claims)),
      spec_(std::move(spec)),
      options_(options),
      form_(request.form()),
      max_reply_bytes_(request.max_reply_bytes()),
      envs_(std::move(envs)),
      counters_(counters.envs[spec_.id]),
      counted_handle_(counters.env_handles),
      counted_envs_(counters.live_envs, options.size),
      actions_(spec_.spaces.action),
      timestep_(spec_) {}

void EnvHandle::Send(Observations& observations, v1::Observations& message) {
  MoveBatch(observations.values, form_, *message.mutable_leaves());
  if (spec_.masked) {
    WriteArray(observations.masks.legal, form_, *message.mutable_masks(),
               static_cast<int>(spec_.spaces.action.mask_width()));
  }
  if (!spec_.info_keys.empty()) {
    WriteArray(observations.infos, form_, *message.mutable_infos(),
               static_cast<int>(spec_.info_keys.size()));
  }
  last_used_ = Clock::now();
}

absl::Status EnvHandle::Reset(const v1::ResetRequest& request, v1::ResetResponse& response) {
  if (!request.seeds().empty() && (request.has_seed() || request.seeds_size() != size())) {
    return Invalid("seeds has ", request.seeds_size(), " entries, but must have ", size(),
                   " and come without seed");
  }
  std::vector<std::optional<uint64_t>> seeds;
  for (int i = 0; request.has_seed() && i < size(); ++i) seeds.emplace_back(request.seed() + i);
  for (const v1::Seed& seed : request.seeds()) {
    seeds.push_back(seed.has_value() ? std::optional(seed.value()) : std::nullopt);
  }
  Flags only;
  if (!IsAbsent(request.only())) RETURN_IF_ERROR(ReadArray(request.only(), "only", size(), only));
  RETURN_IF_ERROR(envs_->Reset({seeds, only, {request.options().begin(), request.options().end()}},
                               timestep_.observations));
  Send(timestep_.observations, *response.mutable_observations());
  return absl::OkStatus();
}

absl::Status EnvHandle::Step(const v1::StepRequest& request, v1::StepResponse& response) {
  RETURN_IF_ERROR(ReadBatch(request.actions(), "actions", spec_.id, size(), actions_));
  RETURN_IF_ERROR(envs_->Step(actions_, timestep_));
  Send(timestep_.observations, *response.mutable_observations());
  WriteArray(timestep_.rewards, form_, *response.mutable_rewards());
  WriteArray(timestep_.terminated, form_, *response.mutable_terminated());
  WriteArray(timestep_.truncated, form_, *response.mutable_truncated());

  int ended = 0;
  for (int i = 0; i < size(); ++i) ended += timestep_.terminated[i] | timestep_.truncated[i];
  if (ended > 0 && options_.autoreset == Autoreset::kSameStep) {
    Send(timestep_.final_observations, *response.mutable_final_observations());
  } else {
    response.clear_final_observations();
  }
  counters_.steps += size();
  counters_.episodes += ended;
  return absl::OkStatus();
}

absl::Status EnvHandle::Snapshot(const v1::SnapshotRequest&, v1::SnapshotResponse& response) {
  RETURN_IF_ERROR(CheckSnapshots(spec_));
  response.set_snapshot(envs_->Snapshot());
  last_used_ = Clock::now();
  return absl::OkStatus();
}

absl::Status EnvHandle::Restore(const v1::RestoreRequest& request, v1::RestoreResponse& response) {
  RETURN_IF_ERROR(CheckSnapshots(spec_));
  RETURN_IF_ERROR(envs_->Restore(request.snapshot(), timestep_.observations));
  Send(timestep_.observations, *response.mutable_observations());
  return absl::OkStatus();
}

absl::Status EnvHandle::Render(const v1::RenderRequest& request, v1::RenderResponse& response) {
  constexpr int kMostPictures = 256;
  constexpr int64_t kBytesAroundPicture = 8;
  if (request.envs_size() > kMostPictures) {
    return TooLarge("envs has ", request.envs_size(), " entries, but one call draws at most ",
                    kMostPictures);
  }
  std::vector<int> rows(request.envs().begin(), request.envs().end());
  if (rows.empty()) rows = {0};
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i] >= 0 && rows[i] < size()) continue;
    return Invalid("envs[", i, "] is ", rows[i], ", but the handle has 0 to ", size() - 1);
  }
  int64_t room =
      std::min(max_reply_bytes_ == 0 ? kGrpcReplyBytes : max_reply_bytes_, kGrpcReplyBytes);
  for (const int row : rows) {
    ASSIGN_OR_RETURN(const Picture picture, envs_->Render(row));
    v1::Picture message = PictureToProto(picture);
    room -= static_cast<int64_t>(message.ByteSizeLong()) + kBytesAroundPicture;
    if (room < 0 && !response.pictures().empty()) break;
    *response.add_pictures() = std::move(message);
  }
  last_used_ = Clock::now();
  return absl::OkStatus();
}

}  // namespace rlserve
