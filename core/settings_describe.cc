// The half of settings.h that shows.
#include <charconv>
#include <cstdlib>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/setting_field.h"
#include "core/settings.h"
#include "google/protobuf/descriptor.pb.h"
#include "google/protobuf/descriptor_database.h"
#include "google/protobuf/reflection.h"

namespace rlserve {

// The API's descriptors with their comments, which generated code leaves out.
extern const std::string_view kDescriptorSet;

namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::ListValue;
using google::protobuf::Message;
using google::protobuf::Reflection;
using google::protobuf::Struct;
using google::protobuf::Value;

template <class T>
Value Number(T number) {
  Value value;
  auto exact = static_cast<double>(number);
  if constexpr (std::is_same_v<T, float>) {
    // 0.1f is shown as 0.1.
    char text[32];
    std::from_chars(text, std::to_chars(text, std::end(text), number).ptr, exact);
  }
  if (std::is_integral_v<T> && std::abs(exact) >= 0x1p53) {
    value.set_string_value(absl::StrCat(number));
  } else {
    value.set_number_value(exact);
  }
  return value;
}

Value MessageValue(const Message& message) {
  Value value;
  if (message.GetDescriptor() == Value::descriptor()) {
    value.CopyFrom(message);
  } else if (message.GetDescriptor() == ListValue::descriptor()) {
    value.mutable_list_value()->CopyFrom(message);
  } else if (message.GetDescriptor() == Struct::descriptor()) {
    value.mutable_struct_value()->CopyFrom(message);
  } else {
    *value.mutable_struct_value() = ToStruct(message);
  }
  if (message.GetDescriptor() == v1::Schedule::descriptor()) {
    const auto& schedule = static_cast<const v1::Schedule&>(message);
    if (schedule.steps() == 0 && schedule.power() == 0) return Number(schedule.start());
    auto& fields = *value.mutable_struct_value()->mutable_fields();
    fields.erase(schedule.steps() > 0 ? "power" : "steps");
    if (schedule.steps() > 0) fields.erase("visits");
  }
  return value;
}

// A singular field, or element `index` of a repeated one.
Value Element(const Message& message, const FieldDescriptor& field, int index = 0) {
  using R = Reflection;
  const R& reflection = *message.GetReflection();
  const auto get = [&](auto singular, auto repeated) {
    return field.is_repeated() ? (reflection.*repeated)(message, &field, index)
                               : (reflection.*singular)(message, &field);
  };
  Value value;
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32: return Number(get(&R::GetInt32, &R::GetRepeatedInt32));
    case FieldDescriptor::CPPTYPE_INT64: return Number(get(&R::GetInt64, &R::GetRepeatedInt64));
    case FieldDescriptor::CPPTYPE_UINT32: return Number(get(&R::GetUInt32, &R::GetRepeatedUInt32));
    case FieldDescriptor::CPPTYPE_UINT64: return Number(get(&R::GetUInt64, &R::GetRepeatedUInt64));
    case FieldDescriptor::CPPTYPE_FLOAT: return Number(get(&R::GetFloat, &R::GetRepeatedFloat));
    case FieldDescriptor::CPPTYPE_DOUBLE: return Number(get(&R::GetDouble, &R::GetRepeatedDouble));
    case FieldDescriptor::CPPTYPE_BOOL:
      value.set_bool_value(get(&R::GetBool, &R::GetRepeatedBool));
      break;
    case FieldDescriptor::CPPTYPE_STRING:
      value.set_string_value(get(&R::GetString, &R::GetRepeatedString));
      break;
    case FieldDescriptor::CPPTYPE_ENUM:
      value.set_string_value(EnumSpelling(*get(&R::GetEnum, &R::GetRepeatedEnum)));
      break;
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return MessageValue(field.is_repeated()
                              ? reflection.GetRepeatedMessage(message, &field, index)
                              : reflection.GetMessage(message, &field));
  }
  return value;
}

bool IsUnset(const Message& message, const FieldDescriptor& field) {
  return field.has_presence() && !message.GetReflection()->HasField(message, &field);
}

Value FieldValue(const Message& message, const FieldDescriptor& field) {
  const Reflection& reflection = *message.GetReflection();
  Value value;
  if (IsUnset(message, field)) {
    value.set_null_value(google::protobuf::NULL_VALUE);
  } else if (field.is_map()) {
    auto& entries = *value.mutable_struct_value()->mutable_fields();
    for (const Message& entry : reflection.GetRepeatedFieldRef<Message>(message, &field)) {
      const Value key = Element(entry, *field.message_type()->map_key());
      entries[key.has_string_value() ? key.string_value()
                                     : absl::StrCat(static_cast<int64_t>(key.number_value()))] =
          Element(entry, *field.message_type()->map_value());
    }
  } else if (field.is_repeated()) {
    ListValue& list = *value.mutable_list_value();
    for (int i = 0; i < reflection.FieldSize(message, &field); ++i) {
      *list.add_values() = Element(message, field, i);
    }
  } else {
    value = Element(message, field);
  }
  return value;
}

class Comments {
 public:
  Comments() {
    google::protobuf::FileDescriptorSet files;
    if (!files.ParseFromString(std::string(kDescriptorSet))) std::abort();
    for (const auto& file : files.file()) commented_.Add(file);
  }

  std::string Of(const FieldDescriptor& field) const {
    const FieldDescriptor* twin = pool_.FindFieldByName(field.full_name());
    google::protobuf::SourceLocation location;
    if (twin == nullptr || !twin->GetSourceLocation(&location)) return "";
    return absl::StrJoin(
        absl::StrSplit(location.leading_comments, absl::ByAnyChar(" \n"), absl::SkipEmpty()), " ");
  }

 private:
  google::protobuf::SimpleDescriptorDatabase commented_;
  google::protobuf::DescriptorPoolDatabase generated_{
      *google::protobuf::DescriptorPool::generated_pool()};
  google::protobuf::MergedDescriptorDatabase merged_{&commented_, &generated_};
  google::protobuf::DescriptorPool pool_{&merged_};
};

void Describe(const Message& defaults, const std::string& prefix,
              std::vector<v1::SettingInfo>& settings) {
  static const Comments kComments;
  for (int i = 0; i < defaults.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor& field = *defaults.GetDescriptor()->field(i);
    const std::string name = prefix + std::string(field.name());
    const bool is_group = !field.is_repeated() && field.message_type() != nullptr &&
                          !IsSchedule(field) &&
                          field.message_type()->file()->package() != "google.protobuf";
    if (is_group) {
      Describe(defaults.GetReflection()->GetMessage(defaults, &field), name + ".", settings);
      continue;
    }
    v1::SettingInfo& setting = settings.emplace_back();
    setting.set_name(name);
    setting.set_accepts((field.is_repeated() && !field.is_map() ? "a list, each " : "") +
                        Accepts(field));
    *setting.mutable_default_value() = FieldValue(defaults, field);
    setting.set_description(kComments.Of(field));
  }
}

}  // namespace

Struct ToStruct(const Message& settings) {
  Struct object;
  for (int i = 0; i < settings.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor& field = *settings.GetDescriptor()->field(i);
    if (IsUnset(settings, field) && !IsNullable(field)) continue;
    (*object.mutable_fields())[std::string(field.name())] = FieldValue(settings, field);
  }
  return object;
}

std::vector<v1::SettingInfo> DescribeSettings(const Message& defaults) {
  std::vector<v1::SettingInfo> settings;
  Describe(defaults, "", settings);
  return settings;
}

}  // namespace rlserve
