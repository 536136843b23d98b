#include "client/cli/ratings_report.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/text.h"

namespace rlserve::cli {

std::string RatingsText(const v1::GetRatingsResponse& response) {
  if (response.ratings().empty()) return "";
  const auto whole = [](double elo) { return absl::StrCat(std::lround(elo)); };
  const bool mixes = std::ranges::any_of(
      response.ratings(), [](const v1::Rating& rating) { return rating.weight() > 0; });
  Table table("  ");
  std::vector<std::string> row = {"player", "steps", "Elo", "95% interval", "games"};
  if (mixes) row.emplace_back("mixture");
  table.Add(row);
  for (const v1::Rating& rating : response.ratings()) {
    row = {rating.player(), rating.has_version() ? Grouped(rating.transitions()) : "",
           whole(rating.elo()), whole(rating.elo_low()) + " to " + whole(rating.elo_high()),
           Grouped(rating.games())};
    if (rating.weight() > 0) row.push_back(absl::StrFormat("%.1f%%", 100 * rating.weight()));
    table.Add(row);
  }
  return "Ratings:\n" + table.ToString();
}

}  // namespace rlserve::cli
