#include "server/hosting/experience/staged_log.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/archive.h"
#include "core/wire.h"
#include "server/hosting/agent/experience_checksum.h"

namespace rlserve {
namespace {

constexpr int64_t kChunkBytes = 8 << 20;

int ChunkRows(const Spaces& spaces) {
  const int64_t row_bytes = 2 * WireBytesPerRow(spaces.observation, v1::TENSOR_FORM_DATA) +
                            WireBytesPerRow(spaces.action, v1::TENSOR_FORM_DATA) +
                            2 * spaces.action.mask_width() + 2 * int64_t{sizeof(double)};
  return static_cast<int>(std::max<int64_t>(kChunkBytes / row_bytes, 2));
}

// Appends the rows [first, last).
void Append(const Transitions& source, int first, int last, Transitions& target) {
  using T = Transitions;
  [&](auto... columns) { (AppendRows(source.*columns, first, last, target.*columns), ...); }(
      &T::observations, &T::actions, &T::rewards, &T::next_observations, &T::terminated,
      &T::truncated, &T::masks, &T::next_masks, &T::behavior_probabilities);
}

std::array<bool, 3> OptionalColumns(const Transitions& rows) {
  return {rows.masks.empty(), rows.next_masks.empty(), rows.behavior_probabilities.empty()};
}

bool LeadsTo(const Transitions& rows, int row, int next) {
  for (int leaf = 0; leaf < rows.observations.space().leaves().size(); ++leaf) {
    const std::string& arrivals = rows.next_observations.storage(leaf);
    const size_t stride = arrivals.size() / rows.rows();
    const std::string& starts = rows.observations.storage(leaf);
    if (arrivals.compare(row * stride, stride, starts, next * stride, stride) != 0) return false;
  }
  return true;
}

// The rows of each episode together, and otherwise in the order in which they came.
std::vector<int> ByEpisode(std::span<const int64_t> episodes) {
  std::map<int64_t, int> first_rows;
  std::vector<int> ranks(episodes.size());
  for (int row = 0; row < episodes.size(); ++row) {
    ranks[row] = row > 0 && episodes[row] == episodes[row - 1]
                     ? ranks[row - 1]
                     : first_rows.try_emplace(episodes[row], row).first->second;
  }
  std::vector<int> order(episodes.size());
  std::iota(order.begin(), order.end(), 0);
  if (std::ranges::is_sorted(ranks)) return order;
  std::ranges::stable_sort(order, {}, [&](int row) { return ranks[row]; });
  return order;
}

}  // namespace

absl::StatusOr<std::unique_ptr<StagedLog>> StagedLog::Begin(std::shared_ptr<Agent> agent,
                                                            const Workshop& workshop) {
  if (!agent->traits().off_policy) {
    const std::vector<std::string> able =
        AlgorithmsFor(agent->spaces(), workshop.algorithms, &workshop.team,
                      [](const LearnerTraits& traits) { return traits.off_policy; });
    return NotNow("the agent ", Quote(agent->name()), " is ", agent->blueprint().algorithm->name,
                  ", which cannot learn from the actions of another policy; ",
                  able.empty() ? "no algorithm takes logged data of these spaces"
                               : "these take logged data of its spaces: ",
                  absl::StrJoin(able, ", "));
  }
  RETURN_IF_ERROR(agent->Lock()->inbox.failure());
  RETURN_IF_ERROR(agent->CheckRoom());
  ASSIGN_OR_RETURN(std::unique_ptr<StagedFolder> staged, workshop.store.Stage());
  return std::unique_ptr<StagedLog>(
      new StagedLog(std::move(agent), std::move(staged), workshop.quotas.limits));
}

StagedLog::StagedLog(std::shared_ptr<Agent> agent, std::unique_ptr<StagedFolder> staged,
                     const Limits& limits)
    : agent_(std::move(agent)),
      limits_(limits),
      chunk_rows_(ChunkRows(agent_->spaces())),
      staged_(std::move(staged)),
      buffer_(agent_->spaces()),
      chunk_(agent_->spaces()) {}

absl::Status StagedLog::Add(const Transitions& rows, std::span<const int64_t> episodes) {
  if (agent_->closing()) return absl::UnavailableError("the agent is closing");
  if (buffer_.rows() > 0 && rows.rows() > 0 && OptionalColumns(rows) != OptionalColumns(buffer_)) {
    return Invalid("masks, next_masks and behavior_probabilities must each be in all the rows of ",
                   "an upload or in none, but that changes at row ", upload_.rows);
  }
  for (int row = 0; row < rows.rows();) {
    const int last = row + std::min(rows.rows() - row, chunk_rows_ - buffer_.rows());
    Append(rows, row, last, buffer_);
    for (; row < last; ++row) {
      buffered_episodes_.push_back(episodes.empty() ? 0 : episodes[row]);
      ++upload_.rows;
      upload_.episodes += rows.ends_episode(row);
    }
    if (buffer_.rows() == chunk_rows_) RETURN_IF_ERROR(WriteChunk(/*is_last=*/false));
  }
  return absl::OkStatus();
}

absl::Status StagedLog::WriteChunk(bool is_last) {
  const std::vector<int> order = ByEpisode(buffered_episodes_);
  chunk_.Clear();
  const size_t count = order.size() - (is_last ? 0 : 1);
  for (size_t i = 0, uncopied = 0; i < count; ++i) {
    const int row = order[i];
    const bool goes_on = i + 1 < order.size() &&
                         buffered_episodes_[row] == buffered_episodes_[order[i + 1]] &&
                         LeadsTo(buffer_, row, order[i + 1]);
    if (!goes_on && !buffer_.terminated[row]) buffer_.truncated[row] = 1;
    if (i + 1 < count && order[i + 1] == row + 1) continue;
    Append(buffer_, order[std::exchange(uncopied, i + 1)], row + 1, chunk_);
  }
  const Transitions held = buffer_.Slice(order.back(), order.back() + 1);
  buffer_.Clear();
  Append(held, 0, 1, buffer_);
  buffered_episodes_ = {buffered_episodes_[order.back()]};

  chunk_.lanes.resize(chunk_.rows());
  RETURN_IF_ERROR(agent_->Check(chunk_));
  chunk_.lanes.clear();
  const std::string bytes = SaveToBytes(chunk_);
  bytes_ += std::ssize(bytes);
  RETURN_IF_ERROR(limits_.Check(&Limits::upload_bytes, static_cast<double>(bytes_),
                                "the size of the rows so far"));
  upload_.checksum += ExperienceChecksum(chunk_);
  return staged_->folder().Write(absl::StrCat(upload_.chunks++), {bytes});
}

absl::StatusOr<bool> StagedLog::Commit(const std::string& upload_id) {
  if (upload_.rows == 0) return Invalid("there are no rows");
  RETURN_IF_ERROR(WriteChunk(/*is_last=*/true));
  RETURN_IF_ERROR(staged_->folder().Sync());
  upload_.id = upload_id;
  bool is_new = false;
  RETURN_IF_ERROR(agent_->Transact([&](const Agent::Turn& state) {
    is_new = !state->logged.Has(upload_id);
    return is_new ? HandOver(state) : absl::OkStatus();
  }));
  absl::Status status = IntroduceLoggedRows(*agent_, [&] { return agent_->closing(); });
  if (absl::IsCancelled(status)) status = absl::OkStatus();
  if (!status.ok()) return Annotate(status, "the rows were accepted, but");
  return is_new;
}

absl::Status StagedLog::HandOver(const Agent::Turn& state) {
  RETURN_IF_ERROR(state->inbox.failure());
  const Folder& home = agent_->folder();
  const std::string name = state->logged.NextFolder();
  // A crash may have left one that the journal does not name.
  RETURN_IF_ERROR(home.Remove(name));
  RETURN_IF_ERROR(home.disk->Rename(staged_->folder().path, home.path / name));
  absl::Status status = home.Sync();
  if (status.ok()) status = state.Commit(&upload_);
  if (!status.ok()) home.Remove(name).IgnoreError();
  return status;
}

absl::Status IntroduceLoggedRows(Agent& agent, absl::FunctionRef<bool()> stop) {
  while (!stop()) {
    const Agent::Turn state = agent.LockToFollowUp();
    if (!state->logged.has_fresh_rows()) return absl::OkStatus();
    Introduction introduction;
    RETURN_IF_ERROR(state.FollowUp(&introduction));
  }
  return absl::CancelledError("it was stopped");
}

}  // namespace rlserve
