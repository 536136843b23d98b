// The trials on a made-up clock.
#include "core/sharing_trials.h"

#include <gtest/gtest.h>

namespace rlserve {
namespace {

using std::chrono::microseconds;

// In microseconds.
struct Cost {
  int job;
  int pause = 0;
};

class Trials : public ::testing::Test {
 protected:
  // Runs jobs for two seconds, and returns the part of them that was shared.
  double SharedPart(Cost shared, Cost alone) {
    int jobs = 0, shared_jobs = 0;
    for (const auto end = now_ + std::chrono::seconds(2); now_ < end; ++jobs) {
      const bool shares = trials_.Begin(now_);
      shared_jobs += shares;
      const Cost cost = shares ? shared : alone;
      trials_.End(now_ += microseconds(cost.job));
      now_ += microseconds(cost.pause);
    }
    return 1.0 * shared_jobs / jobs;
  }

  SharingTrials trials_;
  SharingTrials::Clock::time_point now_;
};

TEST_F(Trials, KeepToSharingWhileItPays) { EXPECT_GT(SharedPart({10}, {15}), 0.98); }

TEST_F(Trials, CountWhatSharingCostsBetweenJobs) { EXPECT_LT(SharedPart({10, 12}, {15, 2}), 0.02); }

TEST_F(Trials, FollowAChangeEitherWay) {
  EXPECT_LT(SharedPart({20}, {15}), 0.02);
  EXPECT_GT(SharedPart({10}, {15}), 0.75);
  EXPECT_LT(SharedPart({20}, {15}), 0.25);
}

TEST_F(Trials, NeverLeaveLongJobsToOneThread) { EXPECT_EQ(SharedPart({500}, {400}), 1); }

TEST_F(Trials, ShareTheFirstJobAfterALongPause) {
  SharedPart({20}, {15});
  EXPECT_TRUE(trials_.Begin(now_ + std::chrono::milliseconds(10)));
}

}  // namespace
}  // namespace rlserve
