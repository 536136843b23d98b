#include "server/web/ration.h"

#include <algorithm>

#include "core/machine.h"
#include "core/status.h"

namespace rlserve {
namespace {

absl::Status Busy() { return TooLarge("the page has had its share of the server; try again soon"); }

std::chrono::nanoseconds Seconds(double count) {
  return absl::ToChronoNanoseconds(absl::Seconds(count));
}

}  // namespace

absl::StatusOr<std::shared_ptr<Contribution>> Ration::Enter() {
  const absl::MutexLock lock(&mutex_);
  if (taken_ >= terms_.places) return Busy();
  return std::make_shared<Contribution>(taken_);
}

absl::Status Ration::AwaitCredit() {
  const absl::MutexLock lock(&mutex_);
  const Clock::time_point ready = paid_ - Seconds(terms_.burst / terms_.share);
  const absl::Duration wait = absl::FromChrono(ready - Clock::now());
  if (wait > terms_.patience) return Busy();
  const auto is_closed = [this] { return closed(); };
  if (wait > absl::ZeroDuration()) mutex_.AwaitWithTimeout(absl::Condition(&is_closed), wait);
  return CheckOpen();
}

absl::Status Ration::CheckOpen() const {
  return closed() ? absl::UnavailableError("the server is shutting down") : absl::OkStatus();
}

absl::Status Ration::Spend(absl::FunctionRef<absl::Status()> work) {
  RETURN_IF_ERROR(AwaitCredit());
  const Clock::time_point began = Clock::now();
  const double before = ThreadSeconds();
  absl::Status status = work();
  const absl::MutexLock lock(&mutex_);
  paid_ = std::max(paid_, began) + Seconds((ThreadSeconds() - before) / terms_.share);
  return status;
}

void Ration::Close() {
  const absl::MutexLock lock(&mutex_);
  closed_ = true;
}

}  // namespace rlserve
