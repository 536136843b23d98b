#include "envs/options.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/settings.h"
#include "core/status.h"

namespace rlserve {

absl::StatusOr<int> OverlayEnvOptions(google::protobuf::Struct given, int default_steps,
                                      google::protobuf::Message& options) {
  constexpr char kKey[] = "max_episode_steps";
  double steps = default_steps;
  if (const auto found = given.fields().find(kKey);
      found != given.fields().end() && !found->second.has_null_value()) {
    steps = found->second.has_number_value() ? found->second.number_value() : NAN;
    if (steps != std::trunc(steps) || steps < -1 || steps > INT32_MAX) {
      return Invalid(kKey, " must be a whole number up to ", INT32_MAX, ", or 0 for no limit");
    }
  }
  given.mutable_fields()->erase(kKey);
  RETURN_IF_ERROR(Overlay(given, options));
  return std::max(static_cast<int>(steps), 0);
}

}  // namespace rlserve
