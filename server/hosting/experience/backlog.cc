#include "server/hosting/experience/backlog.h"

#include <algorithm>

#include "core/wire.h"
#include "server/hosting/agent/agent.h"
#include "server/hosting/guard.h"

namespace rlserve {
namespace {

constexpr int64_t kMaxRows = 1 << 16;
constexpr int64_t kMaxObservationBytes = int64_t{1} << 28;

}  // namespace

int64_t MaxQueuedRows(const Spaces& spaces) {
  return std::min(kMaxRows,
                  kMaxObservationBytes / WireBytesPerRow(spaces.observation, v1::TENSOR_FORM_DATA));
}

Backlog::~Backlog() {
  const absl::MutexLock lock(&mutex_);
  ended_ = true;
}

absl::Status Backlog::Post(Steps& steps) {
  const std::string entry = Encode(&steps);
  std::vector<Steps> slices;
  for (int row = 0; row < std::max(steps.transitions.rows(), 1); row += Inbox::kSliceRows) {
    slices.push_back(steps.Slice(row));
  }
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(failure_);
  if (steps.size() == 0) return absl::OkStatus();
  if (!thread_.joinable()) thread_ = std::jthread([this] { Drain(); });
  if (const auto behind = sizes_.find(steps.stream);
      behind != sizes_.end() && behind->second > MaxQueuedRows(agent_.spaces())) {
    return TooLarge("the learner is ", behind->second,
                    " transitions behind this stream; send them more slowly");
  }
  wants_room_ = true;
  RETURN_IF_ERROR(agent_.AppendAhead(entry));
  for (Steps& slice : slices) queue_.push_back(std::move(slice));
  sizes_[steps.stream] += steps.size();
  return absl::OkStatus();
}

bool Backlog::Await(uint64_t stream) const {
  const auto over = [&] { return ended_ || !sizes_.contains(stream); };
  const absl::MutexLock lock(&mutex_, absl::Condition(&over));
  return !sizes_.contains(stream);
}

int64_t Backlog::Mark(std::vector<std::string>& entries) {
  absl::ReleasableMutexLock lock(&mutex_);
  const int64_t position = agent_.journal_.Mark();
  std::vector<Steps*> waiting;
  for (Steps& steps : queue_) waiting.push_back(&steps);
  // A deque's elements stay where they are as it grows, so streams need not wait for the copying.
  lock.Release();
  for (Steps* const steps : waiting) entries.push_back(Encode(steps));
  return position;
}

void Backlog::Drain() {
  const auto wanted = [this] { return ended_ || wants_room_ || !queue_.empty(); };
  for (;;) {
    absl::ReleasableMutexLock lock(&mutex_, absl::Condition(&wanted));
    ended_ = ended_ || agent_.closing();
    if (ended_) return;
    wants_room_ = false;
    const bool has_steps = !queue_.empty();
    lock.Release();
    // What has been acknowledged is learned even if no room can be made.
    agent_.MakeRoom().IgnoreError();
    if (has_steps) LearnOldest();
  }
}

void Backlog::LearnOldest() {
  const Agent::Turn state = agent_.Lock();
  absl::ReleasableMutexLock lock(&mutex_);
  Steps steps = std::move(queue_.front());
  queue_.pop_front();
  lock.Release();
  const int64_t size = steps.size();
  const absl::Status status = GuardMemory([&] { return agent_.Learn(&steps); });
  const absl::MutexLock result_lock(&mutex_);
  failure_.Update(status);
  if ((sizes_[steps.stream] -= size) == 0) sizes_.erase(steps.stream);
}

}  // namespace rlserve
