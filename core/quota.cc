#include "core/quota.h"

#include "absl/strings/str_cat.h"

namespace rlserve {

int64_t Quota::used() const {
  const absl::MutexLock lock(&mutex_);
  return used_;
}

int64_t Quota::UsedBy(const std::string& client) const {
  const auto found = used_by_client_.find(client);
  return found == used_by_client_.end() ? 0 : found->second;
}

int64_t Limits::* Quota::Obstacle(const std::string& client, double amount) const {
  const auto passes = [&](int64_t Limits::* limit, int64_t used) {
    return limit != nullptr && !(amount <= static_cast<double>(limits_.*limit - used));
  };
  if (passes(total_, used_)) return total_;
  return !client.empty() && passes(per_client_, UsedBy(client)) ? per_client_ : nullptr;
}

absl::Status Claim::Add(double amount, absl::string_view what) {
  const absl::MutexLock lock(&quota_.mutex_);
  const auto limit = quota_.Obstacle(client_, amount);
  if (limit == nullptr) {
    Change(static_cast<int64_t>(amount));
    return absl::OkStatus();
  }
  const LimitInfo& info = InfoOf(limit);
  const int64_t used = limit == quota_.total_ ? quota_.used_ : quota_.UsedBy(client_);
  return quota_.limits_.Passed(limit,
                               absl::StrCat(what, " needs ", info.Format(amount), " on top of the ",
                                            info.Format(static_cast<double>(used)), " in use"));
}

absl::Status Claim::Await(int64_t amount, absl::FunctionRef<bool()> cancelled) {
  constexpr absl::Duration kPollInterval = absl::Milliseconds(100);
  const auto has_room = [&] {
    return quota_.Obstacle(client_, static_cast<double>(amount)) == nullptr;
  };
  while (!cancelled()) {
    const absl::MutexLock lock(&quota_.mutex_);
    if (!quota_.mutex_.AwaitWithTimeout(absl::Condition(&has_room), kPollInterval)) continue;
    Change(amount);
    return absl::OkStatus();
  }
  return absl::CancelledError("it was cancelled while it waited for its turn");
}

void Claim::Release() {
  if (amount_ == 0) return;
  const absl::MutexLock lock(&quota_.mutex_);
  Change(-amount_);
  overdrawn_ = false;
}

void Claim::Follow(int64_t amount) {
  if (amount <= amount_) return;
  const absl::MutexLock lock(&quota_.mutex_);
  if (amount > amount_) Change(amount - amount_);
  overdrawn_ = quota_.Obstacle(client_, 0) != nullptr;
}

absl::Status Claim::CheckGrowth(absl::string_view what) {
  if (!overdrawn_) return absl::OkStatus();
  const absl::MutexLock lock(&quota_.mutex_);
  const auto limit = quota_.Obstacle(client_, 0);
  overdrawn_ = limit != nullptr;
  if (limit == nullptr) return absl::OkStatus();
  const LimitInfo& info = InfoOf(limit);
  return quota_.limits_.Passed(
      limit, absl::StrCat(what, " has grown to ", info.Format(static_cast<double>(amount_)),
                          " of the ", info.Format(static_cast<double>(quota_.used_)), " in use"));
}

void Claim::Change(int64_t amount) {
  amount_ += amount;
  quota_.used_ += amount;
  if (!client_.empty() && (quota_.used_by_client_[client_] += amount) == 0) {
    quota_.used_by_client_.erase(client_);
  }
}

}  // namespace rlserve
