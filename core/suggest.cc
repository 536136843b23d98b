#include "core/suggest.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace rlserve {
namespace {

constexpr size_t kLongestName = 80;
constexpr size_t kMostListed = 40;

size_t EditDistance(absl::string_view from, absl::string_view to) {
  std::vector<size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : from) {
    size_t diagonal = costs[0]++;
    for (size_t i = 0; i < to.size(); ++i) {
      const size_t replace = diagonal + (letter != to[i]);
      diagonal = costs[i + 1];
      costs[i + 1] = std::min({replace, costs[i] + 1, diagonal + 1});
    }
  }
  return costs.back();
}

}  // namespace

std::string Suggest(absl::string_view name, std::span<const std::string> known) {
  const std::string typed = absl::AsciiStrToLower(name.substr(0, kLongestName));
  const std::string* closest = nullptr;
  size_t least = std::string::npos;
  for (const std::string& candidate : known) {
    const std::string lower = absl::AsciiStrToLower(candidate.substr(0, kLongestName));
    const size_t distance = EditDistance(typed, lower);
    const bool close =
        distance <= (typed.size() + 2) / 3 || (typed.size() >= 3 && absl::StartsWith(lower, typed));
    if (close && distance < least) {
      closest = &candidate;
      least = distance;
    }
  }
  if (closest != nullptr) return absl::StrCat("; did you mean ", Quote(*closest), "?");
  if (known.empty()) return "";
  return absl::StrCat("; choose from ",
                      absl::StrJoin(known.first(std::min(known.size(), kMostListed)), ", "),
                      known.size() > kMostListed ? ", ..." : "");
}

std::string Quote(absl::string_view text) {
  size_t length = std::min(text.size(), kLongestName);
  while (length > 0 && length < text.size() && (text[length] & 0xc0) == 0x80) --length;
  return absl::StrCat("'", absl::Utf8SafeCEscape(text.substr(0, length)),
                      length < text.size() ? "...'" : "'");
}

}  // namespace rlserve
