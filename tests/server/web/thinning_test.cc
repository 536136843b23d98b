#include "server/web/thinning.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

namespace rlserve {
namespace {

using ::testing::ElementsAre;

TEST(ThinCurves, KeepsTheEndsOfEachSeriesAndAllOfASparseOne) {
  std::vector<HistoryPoint> history;
  for (int step = 0; step <= 1000; ++step)
    history.push_back({step, 2.0 * step, {{"dense", -step}}});
  history[7].values["sparse"] = 1;
  history[8].values["sparse"] = INFINITY;
  history[9].values["sparse"] = 3;
  const v1::PageCurves curves = ThinCurves(history, 5);
  EXPECT_THAT(curves.series().at("dense").steps(), ElementsAre(0, 250, 500, 750, 1000));
  EXPECT_THAT(curves.series().at("dense").values(), ElementsAre(0, -250, -500, -750, -1000));
  EXPECT_THAT(curves.series().at("sparse").steps(), ElementsAre(7, 9));
  EXPECT_THAT(curves.clock().values(), ElementsAre(0, 500, 1000, 1500, 2000));
}

TEST(ThinPayoffs, KeepsThePairsAmongEvenlySpreadPlayers) {
  v1::GetRatingsResponse ratings;
  for (const char* player : {"a", "b", "c", "d", "e"}) {
    for (const v1::Rating& earlier : ratings.ratings()) {
      v1::Payoff& payoff = *ratings.add_payoffs();
      payoff.set_player(player);
      payoff.set_opponent(earlier.player());
    }
    ratings.add_ratings()->set_player(player);
  }
  ThinPayoffs(ratings, 3);
  std::vector<std::string> pairs;
  for (const v1::Payoff& kept : ratings.payoffs()) pairs.push_back(kept.player() + kept.opponent());
  EXPECT_THAT(pairs, ElementsAre("ca", "ea", "ec"));
  EXPECT_EQ(ratings.ratings_size(), 5);
}

}  // namespace
}  // namespace rlserve
