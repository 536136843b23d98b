#include "client/cli/overrides.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/cli/completion.h"
#include "client/cli/json.h"
#include "client/cli/json_file.h"
#include "core/status.h"
#include "core/suggest.h"
#include "google/protobuf/util/json_util.h"

namespace rlserve::cli {
namespace {

using google::protobuf::Struct;
using google::protobuf::Value;

// The server reads keys and enums in any case, and with hyphens.
std::string Normalized(absl::string_view name) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"-", "_"}});
}

Value ParseValue(const std::string& text) {
  Value value;
  // A long integer, such as a seed, would lose digits as a JSON number.
  const bool is_long = text.size() > 15 && std::ranges::all_of(text, absl::ascii_isdigit);
  if (is_long || !google::protobuf::util::JsonStringToMessage(text, &value).ok() ||
      value.kind_case() == Value::KIND_NOT_SET) {
    value.set_string_value(text);
  }
  return value;
}

using Leaves = std::map<std::string, Value>;

// The values that are not objects, by path. A path overrides the same key inside an object.
void Flatten(const Struct& object, const std::string& prefix, Leaves& leaves) {
  for (const auto& [key, value] : Leaves(object.fields().begin(), object.fields().end())) {
    const std::string path = prefix + Normalized(key);
    if (value.has_struct_value()) {
      Flatten(value.struct_value(), path + ".", leaves);
    } else {
      leaves[path] = value;
    }
  }
}

std::string TextOf(const Value& value) {
  return value.has_string_value() ? value.string_value() : Json(value).text();
}

// Whether the server would read `given` as `stored`.
bool Same(const Value& given, const Value& stored) {
  if (stored.has_list_value()) {
    const auto& elements = stored.list_value().values();
    if (given.has_list_value())
      return std::ranges::equal(given.list_value().values(), elements, Same);
    return given.has_null_value() ? elements.empty()
                                  : elements.size() == 1 && Same(given, elements[0]);
  }
  const std::string text = TextOf(given);
  if (bool flag = false; stored.has_bool_value() && absl::SimpleAtob(text, &flag)) {
    return flag == stored.bool_value();
  }
  if (double number = 0; stored.has_number_value() && absl::SimpleAtod(text, &number)) {
    // The setting may be a float.
    return number == stored.number_value() ||
           (number != std::trunc(number) && float(number) == float(stored.number_value()));
  }
  return Normalized(text) == Normalized(TextOf(stored));
}

bool HasPathUnder(const Leaves& leaves, const std::string& path) {
  const auto next = leaves.lower_bound(path + ".");
  return next != leaves.end() && absl::StartsWith(next->first, path + ".");
}

// A schedule is stored without the fields that are 0, and a constant one as a number.
std::optional<Value> ScheduleField(const Leaves& stored, const std::string& path) {
  const size_t dot = path.rfind('.');
  if (dot == std::string::npos) return std::nullopt;
  const std::string schedule = path.substr(0, dot);
  const std::string field = path.substr(dot + 1);
  const auto constant = stored.find(schedule);
  if (constant == stored.end() && !stored.contains(schedule + ".start")) return std::nullopt;
  if (field == "steps" || field == "power" || field == "visits") return ParseValue("0");
  if (constant != stored.end() && (field == "start" || field == "end")) return constant->second;
  return std::nullopt;
}

}  // namespace

Reader Assignments(std::vector<std::string>& target) {
  return [&target](const std::string& text) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return Invalid("takes KEY=VALUE, not ", Quote(text));
    }
    target.push_back(text);
    return absl::OkStatus();
  };
}

// The server applies a path such as "epsilon.end" after "epsilon", whichever was given last. So a
// value removes the paths under it, and an object that meets an earlier key is spread into paths.
void Put(const std::string& key, const Value& value, Struct& object) {
  std::vector<std::string> covered;
  for (const auto& [earlier, unused] : object.fields()) {
    if (absl::StartsWith(Normalized(earlier) + ".", Normalized(key) + ".")) {
      covered.push_back(earlier);
    }
  }
  if (value.has_struct_value() && !covered.empty()) {
    for (const auto& [inner, member] : value.struct_value().fields()) {
      Put(absl::StrCat(key, ".", inner), member, object);
    }
    return;
  }
  for (const std::string& earlier : covered) object.mutable_fields()->erase(earlier);
  (*object.mutable_fields())[key] = value;
}

Struct Assign(const std::vector<std::string>& assignments, Struct base) {
  for (const std::string& assignment : assignments) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(assignment, absl::MaxSplits('=', 1));
    Put(std::string(absl::StripAsciiWhitespace(parts.first)), ParseValue(parts.second), base);
  }
  return base;
}

absl::Status CheckUnchanged(const Struct& overrides, const Struct& settings) {
  Leaves given, stored;
  Flatten(overrides, "", given);
  Flatten(settings, "", stored);
  for (const auto& [path, value] : given) {
    if (HasPathUnder(given, path)) continue;
    const std::optional<Value> current =
        stored.contains(path) ? stored.at(path) : ScheduleField(stored, path);
    if (current) {
      if (!Same(value, *current))
        return Invalid(path, " is ", TextOf(*current), ", not ", TextOf(value));
    } else if (HasPathUnder(stored, path)) {
      return Invalid(path, " has several parts, and is not ", TextOf(value));
    } else {
      std::vector<std::string> known;
      for (const auto& [name, unused] : stored) known.push_back(name);
      return absl::NotFoundError(absl::StrCat("unknown key ", Quote(path), Suggest(path, known)));
    }
  }
  return absl::OkStatus();
}

void SettingFlags::Describe(std::vector<Parameter>& parameters, const std::string& algorithm) {
  parameters.push_back({"--seed K", "Seeds everything random (default: drawn)", Seed(seed_)});
  parameters.push_back({"--config FILE.json", "Settings, as a JSON object", Text(config_)});
  parameters.push_back(
      {"--set KEY=VALUE", "A setting, laid over --config; see `rlserve list algorithms ALGORITHM`",
       Assignments(assignments_), Parameter::kRepeated, OfferSettingsOf(algorithm)});
}

absl::StatusOr<Struct> SettingFlags::Read() const {
  Struct settings;
  if (!config_.empty()) {
    ASSIGN_OR_RETURN(settings, ReadJsonFile(config_));
  }
  settings = Assign(assignments_, std::move(settings));
  return seed_ ? Assign({absl::StrCat("seed=", *seed_)}, std::move(settings)) : settings;
}

}  // namespace rlserve::cli
