#include "core/setting_field.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "google/protobuf/struct.pb.h"
#include "rlserve/v1/settings.pb.h"

namespace rlserve {
namespace {

using google::protobuf::FieldDescriptor;

std::string RangeInWords(const FieldDescriptor& field) {
  const v1::Range& range = field.options().GetExtension(v1::range);
  const auto text = [](double number) { return absl::StrFormat("%.16g", number); };
  if (range.has_min() && range.has_max()) {
    return absl::StrCat(" from ", text(range.min()), " to ", text(range.max()));
  }
  std::vector<std::string> limits;
  if (range.has_min()) limits.push_back(" of at least " + text(range.min()));
  if (range.has_above()) limits.push_back(" above " + text(range.above()));
  if (range.has_max()) limits.push_back(" up to " + text(range.max()));
  return absl::StrJoin(limits, " and");
}

}  // namespace

std::string NormalizeSpelling(absl::string_view name) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"-", "_"}});
}

std::string EnumSpelling(const google::protobuf::EnumValueDescriptor& value) {
  if (value.number() == 0) return "auto";
  const absl::string_view zero = value.type()->value(0)->name();
  const absl::string_view name = value.name();
  return absl::AsciiStrToLower(absl::StripPrefix(name, absl::StripSuffix(zero, "UNSPECIFIED")));
}

std::string Accepts(const FieldDescriptor& field) {
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL: return "true or false";
    case FieldDescriptor::CPPTYPE_STRING: return "text";
    case FieldDescriptor::CPPTYPE_FLOAT:
    case FieldDescriptor::CPPTYPE_DOUBLE: return "a number" + RangeInWords(field);
    case FieldDescriptor::CPPTYPE_ENUM: {
      std::vector<std::string> names;
      for (int i = 1; i < field.enum_type()->value_count(); ++i) {
        names.push_back(EnumSpelling(*field.enum_type()->value(i)));
      }
      return "one of " + absl::StrJoin(names, ", ");
    }
    case FieldDescriptor::CPPTYPE_MESSAGE:
      if (IsSchedule(field)) return "a number" + RangeInWords(field) + ", or a schedule";
      if (field.message_type() == google::protobuf::ListValue::descriptor()) return "a list";
      return field.message_type() == google::protobuf::Value::descriptor() ? "JSON" : "an object";
    default: return "a whole number" + RangeInWords(field);
  }
}

bool InRange(const FieldDescriptor& field, double number) {
  const v1::Range& range = field.options().GetExtension(v1::range);
  return (!range.has_min() || number >= range.min()) &&
         (!range.has_max() || number <= range.max()) &&
         (!range.has_above() || number > range.above());
}

bool IsSchedule(const FieldDescriptor& field) {
  return field.message_type() == v1::Schedule::descriptor();
}

bool IsNullable(const FieldDescriptor& field) {
  return field.containing_oneof() != nullptr ||
         (!field.is_repeated() && field.message_type() == google::protobuf::Value::descriptor());
}

}  // namespace rlserve
