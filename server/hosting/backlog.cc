#include "server/hosting/backlog.h"

#include <algorithm>

#include "core/wire.h"

namespace rlserve {
namespace {

constexpr int64_t kMaxRows = 1 << 16;
constexpr int64_t kMaxObservationBytes = int64_t{1} << 28;

absl::Status Closing() { return absl::UnavailableError("the agent is closing"); }

int64_t RowsOf(const Delivery& delivery) {
  return delivery.transitions.rows() + std::ssize(delivery.cuts);
}

}  // namespace

int64_t MaxQueuedRows(const Spaces& spaces) {
  return std::min(kMaxRows,
                  kMaxObservationBytes / WireBytesPerRow(spaces.observation, v1::TENSOR_FORM_DATA));
}

absl::Status Delivery::To(const Agent& agent, Inbox& inbox) const {
  RETURN_IF_ERROR(inbox.failure());
  for (const int32_t lane : cuts) inbox.CutLane(lane);
  const int rows = transitions.rows();
  if (rows <= Inbox::kSliceRows) return inbox.Accept(transitions);
  for (int begin = 0; begin < rows; begin += Inbox::kSliceRows) {
    if (agent.closing()) return Closing();
    RETURN_IF_ERROR(
        inbox.Accept(transitions.Slice(begin, std::min(begin + Inbox::kSliceRows, rows))));
  }
  return absl::OkStatus();
}

Backlog::~Backlog() {
  const absl::MutexLock lock(&mutex_);
  ending_ = true;
}

absl::Status Backlog::Admits() const {
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(failure_);
  if (rows_ > MaxQueuedRows(agent_.spaces())) {
    return TooLarge("the learner is ", rows_,
                    " transitions behind this stream; send them more slowly");
  }
  return absl::OkStatus();
}

void Backlog::Post(const Delivery& delivery) {
  const absl::MutexLock lock(&mutex_);
  if (RowsOf(delivery) > 0) queue_.push_back(delivery);
  rows_ += RowsOf(delivery);
}

void Backlog::Drain() {
  const auto wanted = [this] { return ending_ || !queue_.empty(); };
  while (!agent_.closing()) {
    absl::ReleasableMutexLock lock(&mutex_, absl::Condition(&wanted));
    if (queue_.empty()) return;
    const Delivery delivery = std::move(queue_.front());
    queue_.pop_front();
    rows_ -= RowsOf(delivery);
    lock.Release();
    if (const absl::Status status = delivery.To(agent_, agent_.Lock()->inbox); !status.ok()) {
      const absl::MutexLock failure_lock(&mutex_);
      failure_ = status;
      return;
    }
  }
  const absl::MutexLock lock(&mutex_);
  failure_ = Closing();
}

}  // namespace rlserve
