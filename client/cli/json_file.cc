#include "client/cli/json_file.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/cli/json.h"
#include "core/status.h"
#include "core/suggest.h"
#include "google/protobuf/stubs/common.h"
#include "google/protobuf/util/json_util.h"

namespace rlserve::cli {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Struct;
using google::protobuf::Value;
using google::protobuf::util::JsonStringToMessage;

constexpr size_t kLargestFile = 64 << 20;

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             std::fclose);
  std::string text;
  char block[1 << 16];
  while (file && !std::feof(file.get()) && !std::ferror(file.get())) {
    text.append(block, std::fread(block, 1, sizeof block, file.get()));
    if (text.size() > kLargestFile) return TooLarge(path, " is larger than 64 MiB");
  }
  if (file && !std::ferror(file.get())) return text;
  return Invalid("cannot read ", path, ": ", std::strerror(errno));
}

struct Fault {
  std::string reason;
  size_t position = absl::string_view::npos;
};

#if GOOGLE_PROTOBUF_VERSION < 4'022'000
// This parser gives a reason, an excerpt of the text, and a caret under the fault.
Fault ReadFault(absl::string_view text, const std::string& error) {
  const size_t reason_end = error.find('\n');
  const size_t caret_line = error.rfind('\n');
  const std::string reason = error.substr(0, reason_end);
  if (reason_end == caret_line) return {reason};
  if (absl::StartsWith(reason, "Unexpected end")) return {reason, text.size()};
  const size_t excerpt = text.find(error.substr(reason_end + 1, caret_line - reason_end - 1));
  if (excerpt == absl::string_view::npos) return {reason};
  return {reason, excerpt + error.size() - caret_line - 2};
}
#else
// This one ends with "(offset N): REASON", and pads its spaces at random.
Fault ReadFault(absl::string_view /*text*/, std::string error) {
  absl::RemoveExtraAsciiWhitespace(&error);
  const std::pair<std::string, std::string> around =
      absl::StrSplit(error, absl::MaxSplits("(offset ", 1));
  const std::pair<std::string, std::string> after =
      absl::StrSplit(around.second, absl::MaxSplits("): ", 1));
  size_t position = 0;
  if (!absl::SimpleAtoi(after.first, &position)) return {error};
  return {after.second + ".", position};
}
#endif

absl::Status LocateError(absl::string_view text, const std::string& error) {
  const auto [reason, position] = ReadFault(text, error);
  if (position == absl::string_view::npos) return Invalid(reason);
  const absl::string_view before = text.substr(0, position);
  const absl::string_view rest = text.substr(before.size());
  const absl::string_view found = rest.substr(0, std::min<size_t>(rest.find_first_of("\r\n"), 30));
  return Invalid("line ", 1 + std::ranges::count(before, '\n'),
                 found.empty() ? "" : ", at " + Quote(found), ": ", reason,
                 absl::StrContains(found, "Infinity") ? " Put Infinity in quotes." : "");
}

// Protobuf would refuse an unknown key without a suggestion, and silently drop a null from a list.
absl::Status CheckKeys(const Value& value, const Descriptor& type, const std::string& name) {
  for (int i = 0; const Value& element : value.list_value().values()) {
    RETURN_IF_ERROR(CheckKeys(element, type, absl::StrCat(name, "[", i++, "]")));
  }
  for (const auto& [key, member] : value.struct_value().fields()) {
    const FieldDescriptor* field = type.FindFieldByName(key);
    if (field == nullptr) field = type.FindFieldByCamelcaseName(key);
    if (field == nullptr) {
      std::vector<std::string> known;
      for (int i = 0; i < type.field_count(); ++i) known.emplace_back(type.field(i)->name());
      return Invalid(name, " has the unknown key ", Quote(key), Suggest(key, known));
    }
    if (std::ranges::any_of(member.list_value().values(), &Value::has_null_value)) {
      return Invalid(name, ".", key, R"( holds null; an infinity is "Infinity" or "-Infinity")");
    }
    if (field->message_type() != nullptr) {
      RETURN_IF_ERROR(CheckKeys(member, *field->message_type(), absl::StrCat(name, ".", key)));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Struct> ReadJsonFile(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  const absl::string_view text =
      absl::StripTrailingAsciiWhitespace(absl::StripPrefix(bytes, "\xEF\xBB\xBF"));
  if (absl::StrContains(text, '\0')) return Invalid(path, " is not UTF-8 text; save it as UTF-8");
  Value value;
  const auto parsed = JsonStringToMessage(std::string(text), &value);
  if (!parsed.ok() && absl::StrContains(text, '{')) {
    return Annotate(LocateError(text, std::string(parsed.message())), path);
  }
  if (!value.has_struct_value()) {
    return Invalid(path, R"( must hold a JSON object, {"KEY": VALUE, ...})");
  }
  return std::move(*value.mutable_struct_value());
}

absl::Status ReadJsonMessage(const Value& value, const std::string& name,
                             google::protobuf::Message& message) {
  if (!value.has_struct_value()) return Invalid(name, " must be an object");
  RETURN_IF_ERROR(CheckKeys(value, *message.GetDescriptor(), name));
  const auto parsed = JsonStringToMessage(Json(value).text(), &message);
  return parsed.ok() ? absl::OkStatus() : Invalid(name, ": ", std::string(parsed.message()));
}

}  // namespace rlserve::cli
