#include "server/web/ration.h"

#include <thread>

#include "absl/time/clock.h"
#include "core/machine.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

using enum absl::StatusCode;

absl::Status BurnAMillisecond() {
  for (const double end = ThreadSeconds() + 1e-3; ThreadSeconds() < end;) {
  }
  return absl::OkStatus();
}

absl::Status MustNotRun() { return absl::InternalError("it ran"); }

TEST(Ration, HasAPlaceAgainWhenOneIsLeft) {
  Ration ration({.places = 2, .share = 1});
  auto first = Must(ration.Enter());
  const auto second = Must(ration.Enter());
  EXPECT_THAT(ration.Enter(), Fails(kResourceExhausted, "try again"));
  first.reset();
  EXPECT_OK(ration.Enter());
}

// At this share, a millisecond takes over a day to pay for.
constexpr double kTinyShare = 1e-8;

TEST(Ration, RefusesWorkOnceTheBurstIsSpent) {
  Ration ration({.share = kTinyShare, .burst = 0.05, .patience = absl::Seconds(1)});
  int done = 0;
  while (done < 100 && ration.Spend(BurnAMillisecond).ok()) ++done;
  EXPECT_GT(done, 1);
  EXPECT_LE(done, 51);
  EXPECT_THAT(ration.Spend(MustNotRun), Fails(kResourceExhausted, "its share"));
}

TEST(Ration, ClosingEndsAWait) {
  Ration ration({.share = kTinyShare, .patience = absl::InfiniteDuration()});
  ASSERT_OK(ration.Spend(BurnAMillisecond));
  const std::jthread waiter(
      [&] { EXPECT_THAT(ration.Spend(MustNotRun), Fails(kUnavailable, "shutting down")); });
  absl::SleepFor(absl::Milliseconds(10));
  ration.Close();
}

}  // namespace
}  // namespace rlserve
