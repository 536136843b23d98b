#include "envs/dynamics.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/status.h"
#include "core/suggest.h"

namespace rlserve {

absl::Status ReadStartOptions(const StartOptions& options,
                              std::initializer_list<std::pair<const char*, double*>> known) {
  if (options.empty()) return absl::OkStatus();
  std::vector<std::string> names;
  for (const auto& [name, variable] : known) names.emplace_back(name);
  for (const auto& [name, value] : options) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
      return Invalid("there is no reset option ", Quote(name),
                     names.empty() ? "; this environment takes none" : Suggest(name, names));
    }
    if (!(std::abs(value) <= kMaxStartOption)) {
      return Invalid("the reset option ", name, " is ", value, ", but must be from ",
                     -kMaxStartOption, " to ", kMaxStartOption);
    }
    *known.begin()[found - names.begin()].second = value;
  }
  return absl::OkStatus();
}

}  // namespace rlserve
