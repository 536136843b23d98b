#include "server/hosting/experience/waiting_rows.h"

#include <set>
#include <vector>

#include "core/archive.h"
#include "core/status.h"
#include "server/hosting/experience/backlog.h"

namespace rlserve {

int WaitingRows::count(const std::string& writer) const {
  return Delays(writer) ? static_cast<int>(queues_.at(writer).rows.size()) : 0;
}

absl::Status WaitingRows::Admits(const std::string& writer, int rows,
                                 std::span<const uint64_t> decisions,
                                 std::optional<int> delay) const {
  const int64_t most = MaxQueuedRows(spaces_);
  if (delay) {
    int64_t room = most;
    for (const auto& [other, queue] : queues_) room -= other == writer ? 0 : queue.delay;
    if (*delay > room) {
      return TooLarge("reward_delay is ", *delay, ", but the agent has room for ", room,
                      " more rows to wait");
    }
  } else {
    delay = queues_.at(writer).delay;
  }
  if (rows > most) return TooLarge("with a reward_delay, a request has at most ", most, " rows");
  if (*delay > 0 && decisions.size() != rows) {
    return Invalid("with a reward_delay, rows need decision_ids, by which rewards name them");
  }
  return absl::OkStatus();
}

void WaitingRows::Hold(const Upload& upload, std::span<const uint64_t> decisions,
                       std::optional<int> delay) {
  Queue& queue = queues_[upload.writer];
  queue.delay = delay.value_or(queue.delay);
  queue.last_heard = std::chrono::steady_clock::now();
  for (int row = 0; row < upload.transitions.rows(); ++row) {
    Row held{upload.transitions.Slice(row, row + 1)};
    if (!upload.lanes.empty()) held.lane = upload.lanes[row];
    if (!decisions.empty()) held.decision = decisions[row];
    Push(std::move(held), queue);
  }
}

void WaitingRows::Push(Row row, Queue& queue) {
  Row& held = queue.rows.emplace_back(std::move(row));
  if (held.decision != 0) rewards_[held.decision] = held.transition.rewards.data();
}

absl::Status WaitingRows::Release(const std::string& writer, Writers& writers, Inbox& inbox,
                                  absl::FunctionRef<bool()> stop) {
  Queue& queue = queues_.at(writer);
  while (queue.rows.size() > queue.delay && !stop()) {
    Row row = std::move(queue.rows.front());
    queue.rows.pop_front();
    if (Find(row.decision) == row.transition.rewards.data()) rewards_.erase(row.decision);
    const auto lanes = row.lane ? std::span(&*row.lane, 1) : std::span<int64_t>();
    RETURN_IF_ERROR(writers.Deliver({std::move(row.transition), lanes, writer}, inbox, stop));
  }
  if (queue.delay == 0 && queue.rows.empty()) queues_.erase(writer);
  return absl::OkStatus();
}

double* WaitingRows::Find(uint64_t decision) const {
  const auto found = rewards_.find(decision);
  return found == rewards_.end() ? nullptr : found->second;
}

std::vector<std::string> WaitingRows::Silent() const {
  std::vector<std::string> silent;
  for (const auto& [writer, queue] : queues_) {
    if (std::chrono::steady_clock::now() - queue.last_heard > Writers::kSilence) {
      silent.push_back(writer);
    }
  }
  return silent;
}

absl::Status WaitingRows::Flush(const std::string& writer, Writers& writers, Inbox& inbox,
                                absl::FunctionRef<bool()> stop) {
  if (!Delays(writer)) return absl::OkStatus();
  queues_.at(writer).delay = 0;
  return Release(writer, writers, inbox, stop);
}

void WaitingRows::Truncate(const std::string& writer) {
  if (!Delays(writer)) return;
  std::deque<Row>& rows = queues_.at(writer).rows;
  std::set<int64_t> seen;
  for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
    if (row->lane && seen.insert(*row->lane).second && !row->transition.terminated[0]) {
      row->transition.truncated[0] = 1;
    }
  }
}

void WaitingRows::Serialize(Archive& archive) {
  std::vector<std::pair<std::string, int>> counts;
  for (const auto& [writer, queue] : queues_) counts.emplace_back(writer, count(writer));
  archive(counts);
  for (const auto& [writer, rows] : counts) {
    Queue& queue = queues_[writer];
    archive(queue.delay);
    archive.Require(queue.delay >= 0, "a reward delay");
    for (int index = 0; index < rows && archive.ok(); ++index) {
      Row read{Transitions(spaces_)};
      Row& row = archive.reading() ? read : queue.rows[index];
      archive(row.transition, row.lane, row.decision);
      archive.Require(row.transition.rows() == 1 && row.transition.IsWhole() &&
                          row.transition.lanes.size() == row.lane.has_value(),
                      "a waiting row");
      if (archive.reading()) Push(std::move(read), queue);
    }
  }
}

}  // namespace rlserve
