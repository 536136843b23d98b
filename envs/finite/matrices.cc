#include "envs/finite/matrices.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"
#include "core/status.h"
#include "core/wire.h"
#include "envs/finite/mdp_arrays.h"
#include "envs/finite/mdp_builder.h"
#include "rlserve/v1/mdp.pb.h"

namespace rlserve {
namespace {

// An absent tensor gives an empty array.
template <class T>
absl::Status ReadOptional(const v1::Tensor& tensor, absl::string_view field, int rows,
                          std::vector<T>& array, int width = 0) {
  if (!IsAbsent(tensor)) return ReadArray(tensor, field, rows, array, width);
  array.clear();
  return absl::OkStatus();
}

template <class T>
T OrZero(const std::vector<T>& array, size_t index) {
  return array.empty() ? 0 : array[index];
}

}  // namespace

absl::Status MatricesReader::Add(const v1::Matrices& block) {
  if (actions_.empty()) RETURN_IF_ERROR(Begin(block));
  const absl::StatusOr<int> rows = Read(block);
  if (!rows.ok()) {
    return Annotate(rows.status(), absl::StrCat("in the rows from state ", next_state_));
  }
  ResizeOutcomes(entries_);
  for (int row = 0; row < *rows; ++row, ++next_state_) RETURN_IF_ERROR(AddState(row));
  return absl::OkStatus();
}

absl::StatusOr<Mdp> MatricesReader::Finish() && {
  if (next_state_ < state_count_) {
    return Invalid("the matrices have ", next_state_, " rows, but state_count is ", state_count_);
  }
  if (outcomes_ == 0) return Invalid("the matrices have no transitions");
  ResizeOutcomes(outcomes_);
  CompleteMdp(mdp_);
  return std::move(mdp_);
}

absl::Status MatricesReader::Begin(const v1::Matrices& block) {
  state_count_ = block.state_count();
  if (state_count_ < 1) return Invalid("state_count is ", state_count_, ", but must be at least 1");
  // A state takes room even if it has no entries.
  RETURN_IF_ERROR(Admit(std::max<int64_t>(block.entry_count(), state_count_)));
  if (block.actions().empty()) return Invalid("there must be a matrix for at least one action");
  actions_.resize(block.actions_size());
  mdp_.action_count = block.actions_size();
  mdp_.start.resize(state_count_);
  mdp_.first_choice.reserve(state_count_ + 1);
  ReserveOutcomes(std::max<int64_t>(block.entry_count(), 0), mdp_);
  return absl::OkStatus();
}

absl::Status MatricesReader::Admit(int64_t entries) {
  RETURN_IF_ERROR(
      AdmitOutcomes(static_cast<double>(admitted_), static_cast<double>(entries), allowance_));
  admitted_ = std::max(admitted_, entries);
  return absl::OkStatus();
}

absl::StatusOr<int> MatricesReader::Read(const v1::Matrices& block) {
  if (block.actions_size() != actions_.size()) {
    return Invalid("there are ", block.actions_size(), " actions, but earlier there were ",
                   actions_.size());
  }
  int count = kAnyRows;
  const auto read = [&](const v1::Matrices::Rows& message, Rows& rows) {
    RETURN_IF_ERROR(ReadArray(message.lengths(), "lengths", count, rows.lengths));
    count = static_cast<int>(rows.lengths.size());
    if (std::ranges::any_of(rows.lengths, [](int length) { return length < 0; })) {
      return Invalid("lengths cannot be negative");
    }
    const int64_t total = std::accumulate(rows.lengths.begin(), rows.lengths.end(), int64_t{0});
    RETURN_IF_ERROR(Admit(entries_ += total));
    const auto entries = static_cast<int>(total);
    rows.used = 0;
    RETURN_IF_ERROR(ReadArray(message.next_states(), "next_states", entries, rows.next_states));
    RETURN_IF_ERROR(
        ReadArray(message.probabilities(), "probabilities", entries, rows.probabilities));
    RETURN_IF_ERROR(ReadOptional(message.rewards(), "rewards", entries, rows.rewards));
    return ReadOptional(message.terminated(), "terminated", entries, rows.terminated);
  };
  for (int action = 0; action < block.actions_size(); ++action) {
    const absl::Status status = read(block.actions(action), actions_[action]);
    if (!status.ok()) return Annotate(status, absl::StrCat("action ", action));
  }
  if (count > state_count_ - next_state_) {
    return Invalid("there are ", count, " rows, but state_count is ", state_count_);
  }
  RETURN_IF_ERROR(ReadOptional(block.state_rewards(), "state_rewards", count, state_rewards_));
  RETURN_IF_ERROR(ReadOptional(block.action_rewards(), "action_rewards", count, action_rewards_,
                               block.actions_size()));
  RETURN_IF_ERROR(ReadOptional(block.start(), "start", count, start_));
  return count;
}

void MatricesReader::ResizeOutcomes(size_t count) {
  mdp_.next_states.resize(count);
  mdp_.probabilities.resize(count);
  mdp_.rewards.resize(count);
  mdp_.terminated.resize(count);
}

absl::Status MatricesReader::AddState(int row) {
  const double state_reward = OrZero(state_rewards_, row);
  const double start = OrZero(start_, row);
  for (int action = 0; action < mdp_.action_count; ++action) {
    const int length = actions_[action].lengths[row];
    const double reward = state_reward + OrZero(action_rewards_, row * actions_.size() + action);
    const double sum = AddOutcomes(actions_[action], length, reward);
    if (sum == 0) continue;
    if (!(std::abs(sum - 1) <= kSumTolerance)) return Refuse(action, length);
    mdp_.actions.push_back(action);
    mdp_.first_outcome.push_back(outcomes_);
  }
  mdp_.first_choice.push_back(mdp_.choice_count());
  const bool live = !mdp_.IsTerminal(next_state_);
  if (start < 0) return Invalid("start is ", start, " in state ", next_state_);
  if (!live && (start > 0 || state_reward != 0)) {
    return Invalid("state ", next_state_,
                   " has no transitions, so it is terminal, and can neither ",
                   "start an episode nor pay a reward");
  }
  mdp_.start[next_state_] = start;
  return absl::OkStatus();
}

inline double MatricesReader::AddOutcomes(Rows& rows, int length, double reward) {
  const int first = std::exchange(rows.used, rows.used + length);
  int place = outcomes_;
  double sum = 0;
  for (int entry = first; entry < first + length; ++entry) {
    const int next = rows.next_states[entry];
    const double probability = rows.probabilities[entry];
    if (next < 0 || next >= state_count_ || probability < 0) {
      return std::numeric_limits<double>::infinity();
    }
    if (probability == 0) continue;
    sum += probability;
    mdp_.next_states[place] = next;
    mdp_.probabilities[place] = probability;
    mdp_.rewards[place] = reward + OrZero(rows.rewards, entry);
    if (!rows.terminated.empty()) mdp_.terminated[place] = rows.terminated[entry];
    ++place;
  }
  outcomes_ = place;
  return sum;
}

absl::Status MatricesReader::Refuse(int action, int length) const {
  const Rows& rows = actions_[action];
  const std::string place = absl::StrCat("state ", next_state_, " and action ", action);
  double sum = 0;
  for (int entry = rows.used - length; entry < rows.used; ++entry) {
    const int next = rows.next_states[entry];
    const double probability = rows.probabilities[entry];
    if (next < 0 || next >= state_count_) {
      return Invalid(place, " lead to state ", next, ", but states run from 0 to ",
                     state_count_ - 1);
    }
    if (probability < 0) return Invalid(place, " have a probability of ", probability);
    sum += probability;
  }
  return Invalid("the probabilities of ", place,
                 absl::StrFormat(" sum to %.9g, but must sum to 1", sum));
}

}  // namespace rlserve
