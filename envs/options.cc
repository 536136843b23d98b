#include "envs/options.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "core/setting_field.h"
#include "core/settings.h"
#include "core/status.h"
#include "core/suggest.h"

namespace rlserve {
namespace {

using google::protobuf::Descriptor;

constexpr char kStepsKey[] = "max_episode_steps";

// Overlay would suggest only the fields of one message.
absl::Status UnknownKey(const std::string& key, std::initializer_list<const Descriptor*> messages) {
  std::vector<std::string> known;
  for (const Descriptor* message : messages) {
    for (int i = 0; i < message->field_count(); ++i) known.emplace_back(message->field(i)->name());
  }
  known.emplace_back(kStepsKey);
  return Invalid("unknown key ", Quote(key), Suggest(key, known));
}

}  // namespace

absl::StatusOr<int> OverlayEnvOptions(google::protobuf::Struct given, int default_steps,
                                      google::protobuf::Message& options) {
  double steps = default_steps;
  if (const auto found = given.fields().find(kStepsKey);
      found != given.fields().end() && !found->second.has_null_value()) {
    steps = found->second.has_number_value() ? found->second.number_value() : NAN;
    if (steps != std::trunc(steps) || steps < -1 || steps > INT32_MAX) {
      return Invalid(kStepsKey, " must be a whole number up to ", INT32_MAX, ", or 0 for no limit");
    }
  }
  given.mutable_fields()->erase(kStepsKey);
  for (const auto& [key, value] : given.fields()) {
    const std::string field = NormalizeSpelling(key.substr(0, key.find('.')));
    if (!options.GetDescriptor()->FindFieldByName(field))
      return UnknownKey(key, {options.GetDescriptor()});
  }
  RETURN_IF_ERROR(Overlay(given, options));
  return std::max(static_cast<int>(steps), 0);
}

absl::Status TakeOptions(google::protobuf::Struct& given, google::protobuf::Message& shared,
                         const google::protobuf::Message& own) {
  google::protobuf::Struct taken;
  for (const auto& [key, value] : given.fields()) {
    if (shared.GetDescriptor()->FindFieldByName(key)) {
      (*taken.mutable_fields())[key] = value;
    } else if (key != kStepsKey && !own.GetDescriptor()->FindFieldByName(key)) {
      return UnknownKey(key, {own.GetDescriptor(), shared.GetDescriptor()});
    }
  }
  for (const auto& entry : taken.fields()) given.mutable_fields()->erase(entry.first);
  return Overlay(taken, shared);
}

}  // namespace rlserve
