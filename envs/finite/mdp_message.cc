#include "envs/finite/mdp_message.h"

#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "core/status.h"
#include "core/suggest.h"
#include "core/wire.h"
#include "envs/finite/outcome_list.h"
#include "envs/finite/table.h"
#include "envs/options.h"
#include "envs/snapshot.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

using Names = google::protobuf::RepeatedPtrField<std::string>;

// How many states or actions there may be that no outcome mentions.
constexpr int64_t kMaxUnused = 1 << 20;

absl::Status CheckCount(absl::string_view field, int count, int64_t mentions) {
  if (count < 1) return Invalid(field, " is ", count, ", but must be at least 1");
  if (count > mentions + kMaxUnused) {
    return TooLarge(field, " is ", count, ", but the outcomes can mention only ", mentions);
  }
  return absl::OkStatus();
}

absl::Status CheckIndices(absl::string_view field, const std::vector<int32_t>& indices, int count) {
  for (size_t i = 0; i < indices.size(); ++i) {
    if (indices[i] < 0 || indices[i] >= count) {
      return Invalid(field, "[", i, "] is ", indices[i], ", but must be from 0 to ", count - 1);
    }
  }
  return absl::OkStatus();
}

absl::Status ReadIndices(const v1::Tensor& tensor, absl::string_view field, int rows, int count,
                         std::vector<int32_t>& indices) {
  RETURN_IF_ERROR(ReadArray(tensor, field, rows, indices));
  return CheckIndices(field, indices, count);
}

absl::StatusOr<std::vector<std::string>> ReadNames(const Names& names, absl::string_view field,
                                                   int count) {
  if (!names.empty() && names.size() != count) {
    return Invalid(field, " has ", names.size(), " names, but needs ", count, " or none");
  }
  absl::flat_hash_set<absl::string_view> seen(names.size());
  for (const std::string& name : names) {
    if (!seen.insert(name).second) return Invalid(field, " has ", Quote(name), " twice");
  }
  return std::vector<std::string>(names.begin(), names.end());
}

absl::StatusOr<OutcomeList> ReadOutcomes(const v1::Mdp& message) {
  if (IsAbsent(message.states())) return Invalid("mdp has no outcomes");
  OutcomeList list = {.state_count = message.state_count(), .action_count = message.action_count()};
  RETURN_IF_ERROR(ReadArray(message.states(), "mdp.states", kAnyRows, list.states));
  const int rows = static_cast<int>(list.states.size());
  RETURN_IF_ERROR(CheckCount("mdp.state_count", list.state_count, 2LL * rows));
  RETURN_IF_ERROR(CheckCount("mdp.action_count", list.action_count, rows));
  RETURN_IF_ERROR(CheckIndices("mdp.states", list.states, list.state_count));
  RETURN_IF_ERROR(
      ReadIndices(message.actions(), "mdp.actions", rows, list.action_count, list.actions));
  RETURN_IF_ERROR(ReadIndices(message.next_states(), "mdp.next_states", rows, list.state_count,
                              list.next_states));
  RETURN_IF_ERROR(
      ReadArray(message.probabilities(), "mdp.probabilities", rows, list.probabilities));
  RETURN_IF_ERROR(ReadArray(message.rewards(), "mdp.rewards", rows, list.rewards));
  RETURN_IF_ERROR(ReadFlags(message.terminated(), "mdp.terminated", rows, list.terminated));
  ASSIGN_OR_RETURN(list.state_names,
                   ReadNames(message.state_names(), "mdp.state_names", list.state_count));
  ASSIGN_OR_RETURN(list.action_names,
                   ReadNames(message.action_names(), "mdp.action_names", list.action_count));
  return list;
}

// The first name if they are consecutive whole numbers, and otherwise 0.
int FirstNumber(const std::vector<std::string>& names) {
  int first = 0;
  if (names.empty() || !absl::SimpleAtoi(names[0], &first)) return 0;
  for (int64_t number = first; const std::string& name : names) {
    if (name != absl::AlphaNum(number++).Piece()) return 0;
  }
  return first;
}

template <class... Arrays>
uint32_t ChecksumOf(const Arrays&... arrays) {
  uint32_t checksum = 0;
  ((checksum =
        Checksum({reinterpret_cast<const char*>(arrays.data()), arrays.size() * sizeof arrays[0]},
                 checksum)),
   ...);
  return checksum;
}

// Frees `array`, so that a large table is not held twice.
template <class T>
void MoveArray(std::vector<T>& array, v1::Tensor& tensor) {
  WriteArray(std::exchange(array, {}), v1::TENSOR_FORM_DATA, tensor);
}

}  // namespace

absl::StatusOr<Mdp> MdpFromProto(const v1::Mdp& message, const google::protobuf::Struct& options) {
  v1::MdpOptions mdp_options;
  RETURN_IF_ERROR(OverlayEnvOptions(options, 0, mdp_options).status());
  ASSIGN_OR_RETURN(OutcomeList list, ReadOutcomes(message));
  return Tabulate(std::move(list), mdp_options);
}

v1::Mdp MdpToProto(Mdp mdp) {
  v1::Mdp message;
  message.set_state_count(mdp.state_count());
  message.set_action_count(mdp.action_count);
  std::vector<int32_t> states(mdp.next_states.size());
  std::vector<int32_t> actions(mdp.next_states.size());
  for (int state = 0; state < mdp.state_count(); ++state) {
    for (int choice = mdp.first_choice[state]; choice < mdp.first_choice[state + 1]; ++choice) {
      for (int i = mdp.first_outcome[choice]; i < mdp.first_outcome[choice + 1]; ++i) {
        states[i] = state;
        actions[i] = mdp.actions[choice];
      }
    }
  }
  MoveArray(states, *message.mutable_states());
  MoveArray(actions, *message.mutable_actions());
  MoveArray(mdp.next_states, *message.mutable_next_states());
  MoveArray(mdp.probabilities, *message.mutable_probabilities());
  MoveArray(mdp.rewards, *message.mutable_rewards());
  MoveArray(mdp.terminated, *message.mutable_terminated());
  for (std::string& name : mdp.state_names) message.add_state_names(std::move(name));
  for (std::string& name : mdp.action_names) message.add_action_names(std::move(name));
  return message;
}

absl::StatusOr<std::shared_ptr<const Env>> MakeMdpEnv(const v1::Mdp& message,
                                                      const google::protobuf::Struct& options) {
  v1::MdpOptions checked;
  ASSIGN_OR_RETURN(const int steps, OverlayEnvOptions(options, kUploadedMdpSteps, checked));
  ASSIGN_OR_RETURN(Mdp mdp, MdpFromProto(message, options));
  EnvSpec spec = {.id = kUploadedMdpId,
                  .max_episode_steps = steps,
                  .options_checksum =
                      ChecksumOf(mdp.first_choice, mdp.actions, mdp.first_outcome, mdp.next_states,
                                 mdp.probabilities, mdp.rewards, mdp.terminated, mdp.start)};
  EnvTable table = {.observations = NumberedStates(mdp.state_count(), FirstNumber(mdp.state_names)),
                    .first_action = FirstNumber(mdp.action_names)};
  table.mdp = std::move(mdp);
  return MakeTableEnv(std::move(spec), std::move(table));
}

}  // namespace rlserve
