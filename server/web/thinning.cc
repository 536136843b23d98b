#include "server/web/thinning.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace rlserve {
namespace {

using Samples = std::vector<std::pair<int64_t, double>>;

std::vector<int64_t> Spread(int64_t count, int64_t limit) {
  std::vector<int64_t> places(std::min(count, limit));
  for (int64_t i = 1; i < std::ssize(places); ++i) {
    places[i] = i * (count - 1) / (std::ssize(places) - 1);
  }
  return places;
}

v1::PageCurves::Series Thin(const Samples& samples, int limit) {
  v1::PageCurves::Series series;
  for (const int64_t place : Spread(std::ssize(samples), limit)) {
    series.add_steps(static_cast<double>(samples[place].first));
    series.add_values(samples[place].second);
  }
  return series;
}

}  // namespace

v1::PageCurves ThinCurves(std::span<const HistoryPoint> history, int limit) {
  Samples clock;
  std::map<std::string, Samples> named;
  for (const HistoryPoint& point : history) {
    clock.emplace_back(point.transitions, point.time);
    for (const auto& [name, value] : point.values) {
      if (std::isfinite(value)) named[name].emplace_back(point.transitions, value);
    }
  }
  v1::PageCurves curves;
  *curves.mutable_clock() = Thin(clock, limit);
  for (const auto& [name, samples] : named) (*curves.mutable_series())[name] = Thin(samples, limit);
  return curves;
}

void ThinPayoffs(v1::GetRatingsResponse& ratings, int limit) {
  std::set<std::string> kept;
  for (const int64_t place : Spread(ratings.ratings_size(), limit)) {
    kept.insert(ratings.ratings(static_cast<int>(place)).player());
  }
  auto& payoffs = *ratings.mutable_payoffs();
  const auto dropped = [&](const v1::Payoff& payoff) {
    return !kept.contains(payoff.player()) || !kept.contains(payoff.opponent());
  };
  payoffs.erase(std::remove_if(payoffs.begin(), payoffs.end(), dropped), payoffs.end());
}

}  // namespace rlserve
