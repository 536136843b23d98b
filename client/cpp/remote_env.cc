#include "client/cpp/remote_env.h"

#include <algorithm>
#include <span>
#include <utility>

#include "core/wire.h"

namespace rlserve {
namespace {

// A choice among few travels as one byte instead of eight. The server converts it back.
void WriteActions(const Batch& actions, Tensors& tensors) {
  WriteBatch(actions, v1::TENSOR_FORM_DATA, tensors);
  for (int leaf = 0; leaf < tensors.size(); ++leaf) {
    if (tensors[leaf].dtype() != v1::DATA_TYPE_INT64) continue;
    const std::span<const int64_t> numbers = actions.leaf<int64_t>(leaf);
    uint64_t bits = 0;
    for (const int64_t number : numbers) bits |= number;
    if (bits > UINT8_MAX) continue;
    tensors[leaf].set_dtype(v1::DATA_TYPE_UINT8);
    tensors[leaf].mutable_data()->resize(numbers.size());
    std::copy(numbers.begin(), numbers.end(), tensors[leaf].mutable_data()->data());
  }
}

}  // namespace

absl::StatusOr<RemoteEnv> RemoteEnv::Create(const Client& client, const std::string& id, int size) {
  v1::CreateEnvRequest request;
  request.mutable_env()->set_id(id);
  request.set_num_envs(size);
  return Create(client, std::move(request));
}

absl::StatusOr<RemoteEnv> RemoteEnv::Create(const Client& client, v1::CreateEnvRequest request) {
  request.set_form(v1::TENSOR_FORM_DATA);
  request.set_max_reply_bytes(Client::kMaxReplyBytes);
  RemoteEnv env(client);
  *env.request_.mutable_create() = std::move(request);
  RETURN_IF_ERROR(env.Exchange());
  env.created_ = env.response_.create();
  ASSIGN_OR_RETURN(env.spaces_.observation,
                   SpaceFromProto(env.spec().observation_space(), "observation_space"));
  ASSIGN_OR_RETURN(env.spaces_.action, SpaceFromProto(env.spec().action_space(), "action_space"));
  env.view_.observations = env.final_view_.observations = Batch(env.spaces_.observation);
  return env;
}

absl::Status RemoteEnv::Reset(std::optional<uint64_t> seed) {
  v1::ResetRequest request;
  if (seed) request.set_seed(*seed);
  return Reset(request);
}

absl::Status RemoteEnv::Reset(const v1::ResetRequest& request) {
  *request_.mutable_reset() = request;
  RETURN_IF_ERROR(Exchange());
  return Show(response_.reset().observations());
}

absl::Status RemoteEnv::Step(const Batch& actions) {
  WriteActions(actions, *request_.mutable_step()->mutable_actions());
  RETURN_IF_ERROR(Exchange());
  return ReadStep();
}

absl::Status RemoteEnv::BeginStep(const Batch& actions) {
  RETURN_IF_ERROR(CheckIdle());
  WriteActions(actions, *request_.mutable_step()->mutable_actions());
  if (const absl::Status status = stream_.Send(request_); !status.ok()) return Explain(status);
  stepping_ = true;
  return absl::OkStatus();
}

absl::Status RemoteEnv::FinishStep() {
  if (!std::exchange(stepping_, false)) return NotNow("FinishStep must follow BeginStep");
  RETURN_IF_ERROR(Explain(stream_.Receive(response_)));
  return ReadStep();
}

absl::Status RemoteEnv::ReadStep() {
  const v1::StepResponse& step = response_.step();
  RETURN_IF_ERROR(Read(step.observations(), view_));
  RETURN_IF_ERROR(Read(step.final_observations(), final_view_));
  RETURN_IF_ERROR(ReadArray(step.rewards(), "rewards", size(), rewards_));
  RETURN_IF_ERROR(ReadFlags(step.terminated(), "terminated", size(), terminated_));
  return ReadFlags(step.truncated(), "truncated", size(), truncated_);
}

absl::StatusOr<std::string> RemoteEnv::Snapshot() const {
  RETURN_IF_ERROR(CheckIdle());
  v1::SnapshotRequest request;
  request.set_handle(handle());
  ASSIGN_OR_RETURN(v1::SnapshotResponse response, client_.Call(request));
  return std::move(*response.mutable_snapshot());
}

absl::Status RemoteEnv::Restore(const std::string& snapshot) {
  RETURN_IF_ERROR(CheckIdle());
  v1::RestoreRequest request;
  request.set_handle(handle());
  request.set_snapshot(snapshot);
  ASSIGN_OR_RETURN(const v1::RestoreResponse response, client_.Call(request));
  return Show(response.observations());
}

absl::StatusOr<v1::Picture> RemoteEnv::Render(int row) const {
  RETURN_IF_ERROR(CheckIdle());
  v1::RenderRequest request;
  request.set_handle(handle());
  request.add_envs(row);
  ASSIGN_OR_RETURN(v1::RenderResponse response, client_.Call(request));
  if (response.pictures().empty()) return absl::InternalError("the server sent no picture");
  return std::move(*response.mutable_pictures(0));
}

absl::Status RemoteEnv::CheckIdle() const {
  return stepping_ ? NotNow("a step is under way: call FinishStep first") : absl::OkStatus();
}

absl::Status RemoteEnv::Exchange() {
  RETURN_IF_ERROR(CheckIdle());
  return Explain(stream_.Exchange(request_, response_));
}

absl::Status RemoteEnv::Explain(const absl::Status& status) const {
  if (absl::IsUnavailable(status) && !handle().empty()) {
    return absl::UnavailableError(
        absl::StrCat(status.message(), "; its environments went with it, so create them anew"));
  }
  RETURN_IF_ERROR(status);
  return response_.has_error() ? StatusFromProto(response_.error()) : absl::OkStatus();
}

absl::Status RemoteEnv::Read(const v1::Observations& message, View& view) const {
  view.masks.legal.clear();
  view.infos.clear();
  if (message.leaves().empty() || IsAbsent(message.leaves(0))) {
    view.observations.Resize(0);
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(
      ReadBatch(message.leaves(), "observations", spec().id(), kAnyRows, view.observations));
  const int rows = view.observations.rows();
  if (!IsAbsent(message.masks())) {
    // Not ReadMasks, since a final state may have no legal action.
    view.masks.width = static_cast<int>(spaces_.action.mask_width());
    RETURN_IF_ERROR(ReadArray(message.masks(), "masks", rows, view.masks.legal, view.masks.width));
  }
  if (IsAbsent(message.infos())) return absl::OkStatus();
  return ReadArray(message.infos(), "infos", rows, view.infos, spec().info_keys_size());
}

absl::Status RemoteEnv::Show(const v1::Observations& message) {
  rewards_.assign(size(), 0);
  terminated_.assign(size(), 0);
  truncated_.assign(size(), 0);
  RETURN_IF_ERROR(Read(v1::Observations::default_instance(), final_view_));
  return Read(message, view_);
}

}  // namespace rlserve
