#include "server/services/dm_env_rpc/world.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "core/status.h"
#include "core/suggest.h"

namespace rlserve::dm {
namespace {

using google::protobuf::Struct;
using google::protobuf::Value;

std::optional<Value> Take(Struct& settings, const std::string& key) {
  const auto found = settings.mutable_fields()->find(key);
  if (found == settings.mutable_fields()->end()) return std::nullopt;
  Value value = std::move(found->second);
  settings.mutable_fields()->erase(found);
  return value;
}

// Removes a setting that is a whole number, and returns it if it was there.
absl::StatusOr<std::optional<uint64_t>> TakeCount(Struct& settings, const std::string& key) {
  const std::optional<Value> value = Take(settings, key);
  if (!value || value->has_null_value()) return std::nullopt;
  if (uint64_t count; absl::SimpleAtoi(value->string_value(), &count)) return count;
  const double number = value->has_number_value() ? value->number_value() : -1;
  if (number >= 0 && number < 0x1p64 && number == std::trunc(number)) {
    return static_cast<uint64_t>(number);
  }
  return Invalid("the setting ", key, " must be a whole number from 0 to ", UINT64_MAX);
}

// In the order of World::Shown. There is no discount: the state at the end of an episode says it,
// and DmEnvAdaptor would pass one on at the start, where dm_env allows none.
std::vector<Slot> ObservationSlots(const EnvSpec& spec) {
  std::vector<Slot> slots = SlotsOf(spec.spaces.observation, "observation");
  for (const std::string& key : spec.info_keys) slots.push_back({"info." + key});
  if (spec.masked)
    slots.push_back({"action_mask", DType::kBool, {spec.spaces.action.mask_width()}});
  slots.push_back({"reward"});
  return slots;
}

absl::Status CheckUid(uint64_t uid, const std::vector<Slot>& slots, absl::string_view kind) {
  if (uid >= 1 && uid <= slots.size()) return absl::OkStatus();
  return Invalid("there is no ", kind, " with the UID ", uid, "; the specs have 1 to ",
                 slots.size());
}

}  // namespace

absl::StatusOr<std::shared_ptr<World>> World::Create(const Settings& settings,
                                                     const std::string& client,
                                                     const Workshop& workshop) {
  ASSIGN_OR_RETURN(Struct given, ReadSettings(settings));
  v1::CreateEnvRequest request;
  request.set_autoreset(v1::AUTORESET_MODE_DISABLED);
  request.set_form(v1::TENSOR_FORM_DATA);
  request.mutable_env()->set_id(Take(given, "env").value_or(Value()).string_value());
  if (request.env().id().empty()) {
    return Invalid("the setting env must be the id of an environment, such as 'CartPole-v1'");
  }
  ASSIGN_OR_RETURN(const std::optional<uint64_t> reply_bytes, TakeCount(given, "max_reply_bytes"));
  request.set_max_reply_bytes(
      static_cast<int64_t>(std::min<uint64_t>(reply_bytes.value_or(0), INT64_MAX)));
  v1::ResetRequest first_reset;
  ASSIGN_OR_RETURN(const std::optional<uint64_t> seed, TakeCount(given, "seed"));
  if (seed) first_reset.set_seed(*seed);
  // The prefix reaches an option whose name is taken, such as a bandit's seed.
  auto& options = *request.mutable_env()->mutable_options()->mutable_fields();
  for (const auto& [key, value] : given.fields()) {
    const std::string option(absl::StripPrefix(key, "options."));
    if (!options.insert({option, value}).second)
      return Invalid("the option ", Quote(option), " is given twice");
  }
  ASSIGN_OR_RETURN(std::shared_ptr<EnvHandle> handle, EnvHandle::Create(request, client, workshop));
  return std::shared_ptr<World>(new World(std::move(handle), std::move(first_reset)));
}

World::World(std::shared_ptr<EnvHandle> handle, v1::ResetRequest first_reset)
    : handle_(std::move(handle)),
      actions_(SlotsOf(handle_->spec().spaces.action, "action")),
      observations_(ObservationSlots(handle_->spec())),
      next_reset_(std::move(first_reset)) {}

pb::ActionObservationSpecs World::Specs() const {
  pb::ActionObservationSpecs specs;
  for (uint64_t uid = 1; const Slot& slot : actions_)
    (*specs.mutable_actions())[uid++] = slot.Spec();
  for (uint64_t uid = 1; const Slot& slot : observations_)
    (*specs.mutable_observations())[uid++] = slot.Spec();
  return specs;
}

absl::Status World::ReadActions(const pb::StepRequest& request) {
  for (const auto& entry : request.actions())
    RETURN_IF_ERROR(CheckUid(entry.first, actions_, "action"));
  step_.clear_actions();
  for (uint64_t uid = 1; const Slot& slot : actions_) {
    const auto given = request.actions().find(uid++);
    if (given == request.actions().end()) {
      return Invalid(slot.name,
                     " is missing, and only the first step of an episode does without it");
    }
    ASSIGN_OR_RETURN(const std::vector<double> numbers, slot.Read(given->second));
    step_.add_actions()->mutable_values()->Assign(numbers.begin(), numbers.end());
  }
  return absl::OkStatus();
}

absl::string_view World::Shown(size_t index) const {
  const v1::Observations& shown = stepped_.observations();
  if (index < shown.leaves_size()) return shown.leaves(static_cast<int>(index)).data();
  const size_t info = index - shown.leaves_size();
  if (info < handle_->spec().info_keys.size()) {
    return absl::string_view(shown.infos().data()).substr(info * sizeof(double), sizeof(double));
  }
  return index + 1 < observations_.size() ? shown.masks().data() : stepped_.rewards().data();
}

absl::Status World::Step(const pb::StepRequest& request, pb::StepResponse& response) {
  for (const uint64_t uid : request.requested_observations()) {
    RETURN_IF_ERROR(CheckUid(uid, observations_, "observation"));
  }
  response.Clear();
  response.set_state(pb::RUNNING);
  if (phase_ == Phase::kBetweenEpisodes) {
    v1::ResetResponse begun;
    RETURN_IF_ERROR(handle_->Reset(next_reset_, begun));
    next_reset_.Clear();
    stepped_.mutable_observations()->Swap(begun.mutable_observations());
    stepped_.mutable_rewards()->mutable_data()->assign(sizeof(double), '\0');
  } else {
    RETURN_IF_ERROR(ReadActions(request));
    RETURN_IF_ERROR(handle_->Step(step_, stepped_));
    if (phase_ == Phase::kLastStep || stepped_.truncated().data()[0])
      response.set_state(pb::INTERRUPTED);
    if (stepped_.terminated().data()[0]) response.set_state(pb::TERMINATED);
  }
  phase_ = response.state() == pb::RUNNING ? Phase::kRunning : Phase::kBetweenEpisodes;
  for (const uint64_t uid : request.requested_observations()) {
    if (response.observations().contains(uid)) continue;
    observations_[uid - 1].Write(Shown(uid - 1), (*response.mutable_observations())[uid]);
  }
  return absl::OkStatus();
}

absl::Status World::PlanReset(const Settings& settings) {
  ASSIGN_OR_RETURN(Struct given, ReadSettings(settings));
  v1::ResetRequest reset = next_reset_;
  ASSIGN_OR_RETURN(const std::optional<uint64_t> seed, TakeCount(given, "seed"));
  if (seed) reset.set_seed(*seed);
  for (const auto& [key, value] : given.fields()) {
    if (!value.has_number_value()) {
      return Invalid("the setting ", Quote(key),
                     " is no number; a reset takes only seed and the environment's reset options");
    }
    (*reset.mutable_options())[key] = value.number_value();
  }
  if (!given.fields().empty()) {
    if (handle_->spec().hidden_game != nullptr) return Invalid("a game's reset takes only seed");
    // Only the environment can judge its options, so it tries them and goes back.
    v1::SnapshotResponse before;
    RETURN_IF_ERROR(handle_->Snapshot({}, before));
    v1::ResetResponse tried;
    RETURN_IF_ERROR(handle_->Reset(reset, tried));
    v1::RestoreRequest back;
    back.set_snapshot(before.snapshot());
    v1::RestoreResponse restored;
    RETURN_IF_ERROR(handle_->Restore(back, restored));
  }
  next_reset_ = std::move(reset);
  return absl::OkStatus();
}

absl::Status World::Reset(const Settings& settings) {
  RETURN_IF_ERROR(PlanReset(settings));
  phase_ = Phase::kBetweenEpisodes;
  return absl::OkStatus();
}

absl::Status World::Interrupt(const Settings& settings) {
  RETURN_IF_ERROR(PlanReset(settings));
  if (phase_ == Phase::kRunning) phase_ = Phase::kLastStep;
  return absl::OkStatus();
}

}  // namespace rlserve::dm
