#include "client/cpp/outage.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/time/clock.h"
#include "core/status.h"

namespace rlserve {

absl::Status Outage::Ride(const absl::Status& failure, Resend resend) {
  if (absl::IsUnauthenticated(failure) && !std::exchange(reread_token_, true)) {
    return connection_.RereadToken() ? absl::OkStatus() : failure;
  }
  if (!absl::IsUnavailable(failure) || connection_.reconnect <= absl::ZeroDuration())
    return failure;
  if (resend == Resend::kPointless) return failure;
  if (resend == Resend::kNever) {
    return absl::UnavailableError(
        absl::StrCat(failure.message(), "; the call may or may not have taken effect"));
  }
  const std::string patience = absl::FormatDuration(connection_.reconnect);
  if (!deadline_) {
    deadline_ = absl::Now() + connection_.reconnect;
    pause_ = absl::Milliseconds(20);
    if (connection_.on_outage) {
      connection_.on_outage(absl::StrCat("lost the server at ", connection_.address,
                                         "; waiting up to ", patience, " for it"));
    }
  }
  // gRPC spaces its own attempts to connect. This is for a server that answers as it shuts down.
  absl::SleepFor(std::min(pause_, *deadline_ - absl::Now()));
  pause_ = std::min(2 * pause_, absl::Seconds(1));
  if (absl::Now() < *deadline_ &&
      !absl::IsDeadlineExceeded(connection_.Ping(*deadline_ - absl::Now(), /*wait=*/true))) {
    return absl::OkStatus();
  }
  return absl::UnavailableError(
      absl::StrCat(failure.message(), "; it did not come back within ", patience));
}

absl::Status Outage::AwaitServer() {
  if (connection_.reconnect <= absl::ZeroDuration()) return absl::OkStatus();
  for (;;) {
    const absl::Status status = connection_.Ping(connection_.Timeout(""), /*wait=*/false);
    if (status.ok()) return status;
    RETURN_IF_ERROR(Ride(status));
  }
}

}  // namespace rlserve
