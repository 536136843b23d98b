#include "client/cli/json.h"

#include <cmath>
#include <map>

#include "absl/strings/str_cat.h"
#include "client/cli/text.h"
#include "google/protobuf/message.h"
#include "google/protobuf/struct.pb.h"

namespace rlserve::cli {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

// Element `index` of a repeated field, or with no index the value of a singular one.
Json ValueOf(const Message& message, const FieldDescriptor* field, std::optional<int> index = {}) {
  const Reflection& reflection = *message.GetReflection();
#define RLSERVE_GET(Type)                                       \
  (index ? reflection.GetRepeated##Type(message, field, *index) \
         : reflection.Get##Type(message, field))
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32: return RLSERVE_GET(Int32);
    case FieldDescriptor::CPPTYPE_INT64: return RLSERVE_GET(Int64);
    case FieldDescriptor::CPPTYPE_UINT32: return RLSERVE_GET(UInt32);
    case FieldDescriptor::CPPTYPE_UINT64: return RLSERVE_GET(UInt64);
    case FieldDescriptor::CPPTYPE_DOUBLE: return RLSERVE_GET(Double);
    case FieldDescriptor::CPPTYPE_FLOAT: return double{RLSERVE_GET(Float)};
    case FieldDescriptor::CPPTYPE_BOOL: return RLSERVE_GET(Bool);
    case FieldDescriptor::CPPTYPE_ENUM: return RLSERVE_GET(Enum)->name();
    case FieldDescriptor::CPPTYPE_STRING: return RLSERVE_GET(String);
    case FieldDescriptor::CPPTYPE_MESSAGE: break;
  }
  return RLSERVE_GET(Message);
#undef RLSERVE_GET
}

// The protocol's maps all have strings for keys.
Json MapOf(const Message& message, const FieldDescriptor* field) {
  const Reflection& reflection = *message.GetReflection();
  std::map<std::string, Json> sorted;
  for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
    const Message& entry = reflection.GetRepeatedMessage(message, field, i);
    sorted[entry.GetReflection()->GetString(entry, field->message_type()->map_key())] =
        ValueOf(entry, field->message_type()->map_value());
  }
  Json object = Json::Object();
  for (const auto& [key, value] : sorted) object.Add(key, value);
  return object;
}

Json FieldOf(const Message& message, const FieldDescriptor* field) {
  const Reflection& reflection = *message.GetReflection();
  if (field->is_map()) return MapOf(message, field);
  if (!field->is_repeated()) {
    if (field->has_presence() && !reflection.HasField(message, field)) return {};
    return ValueOf(message, field);
  }
  Json array = Json::Array();
  for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
    array.Append(ValueOf(message, field, i));
  }
  return array;
}

Json MessageOf(const Message& message) {
  using namespace google::protobuf;
  const Descriptor* type = message.GetDescriptor();
  const Reflection& reflection = *message.GetReflection();
  if (type == Struct::descriptor() || type == ListValue::descriptor()) {
    return FieldOf(message, type->field(0));
  }
  if (type == Value::descriptor()) {
    const FieldDescriptor* kind = reflection.GetOneofFieldDescriptor(message, type->oneof_decl(0));
    if (kind == nullptr || kind->number() == Value::kNullValueFieldNumber) return {};
    return ValueOf(message, kind);
  }
  Json object = Json::Object();
  for (int i = 0; i < type->field_count(); ++i) {
    const FieldDescriptor* field = type->field(i);
    if (field->real_containing_oneof() == nullptr || reflection.HasField(message, field)) {
      object.Add(field->name(), FieldOf(message, field));
    }
  }
  return object;
}

}  // namespace

Json::Json(double value) {
  if (std::isfinite(value)) {
    text_ = Exact(value);
  } else {
    *this = std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
  }
}

Json::Json(absl::string_view value) : text_("\"") {
  for (const unsigned char c : value) {
    if (c < 0x20) {
      absl::StrAppend(&text_, "\\u", absl::Hex(c, absl::kZeroPad4));
    } else {
      if (c == '"' || c == '\\') text_ += '\\';
      text_ += static_cast<char>(c);
    }
  }
  text_ += '"';
}

Json::Json(const Message& message) : Json(MessageOf(message)) {}

Json Json::Object(std::initializer_list<std::pair<absl::string_view, Json>> members) {
  Json object;
  object.text_ = "{}";
  for (const auto& [key, value] : members) object.Add(key, value);
  return object;
}

Json Json::Array() {
  Json array;
  array.text_ = "[]";
  return array;
}

Json& Json::Add(absl::string_view key, const Json& value) {
  return Insert(absl::StrCat(Json(key).text_, ": ", value.text_));
}

Json& Json::Append(const Json& value) { return Insert(value.text_); }

Json& Json::Insert(absl::string_view member) {
  const char bracket = text_.back();
  text_.pop_back();
  absl::StrAppend(&text_, text_.size() > 1 ? ", " : "", member);
  text_ += bracket;
  return *this;
}

}  // namespace rlserve::cli
