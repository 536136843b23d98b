// The half of settings.h that reads.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/setting_field.h"
#include "core/settings.h"
#include "core/status.h"
#include "core/suggest.h"
#include "google/protobuf/util/json_util.h"

namespace rlserve {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::ListValue;
using google::protobuf::Message;
using google::protobuf::Reflection;
using google::protobuf::Struct;
using google::protobuf::Value;

std::string Show(const Value& value) {
  switch (value.kind_case()) {
    case Value::kNumberValue: return absl::StrCat(value.number_value());
    case Value::kStringValue: return Quote(value.string_value());
    case Value::kBoolValue: return value.bool_value() ? "true" : "false";
    case Value::kListValue: return "a list";
    case Value::kStructValue: return "an object";
    default: return "null";
  }
}

// Text counts too, since JSON numbers cannot hold every 64-bit integer.
template <class T>
std::optional<T> AsNumber(const Value& value) {
  using Limits = std::numeric_limits<T>;
  double number = value.number_value();
  if (value.has_string_value()) {
    if constexpr (Limits::is_integer) {
      if (T exact; absl::SimpleAtoi(value.string_value(), &exact)) return exact;
    }
    if (!absl::SimpleAtod(value.string_value(), &number)) return std::nullopt;
  } else if (!value.has_number_value()) {
    return std::nullopt;
  }
  const bool fits = number >= static_cast<double>(Limits::lowest()) &&
                    number < static_cast<double>(Limits::max()) + 1;
  if (!fits || (Limits::is_integer && number != std::trunc(number))) return std::nullopt;
  return static_cast<T>(number);
}

std::optional<bool> AsBool(const Value& value) {
  if (value.has_bool_value()) return value.bool_value();
  const std::string text = value.has_string_value() ? value.string_value() : Show(value);
  if (bool flag; absl::SimpleAtob(text, &flag)) return flag;
  return std::nullopt;
}

std::optional<std::string> AsText(const Value& value) {
  if (value.has_string_value()) return value.string_value();
  if (const auto whole = AsNumber<int64_t>(value)) return absl::StrCat(*whole);
  return std::nullopt;
}

bool Mentions(const Value& object, absl::string_view key) {
  const auto& fields = object.struct_value().fields();
  return std::any_of(fields.begin(), fields.end(),
                     [&](const auto& entry) { return NormalizeSpelling(entry.first) == key; });
}

absl::Status Merge(const Struct& overrides, Message& message, const std::string& prefix);

// Sets a singular field, or adds to a repeated one.
class Slot {
 public:
  Slot(Message& message, const FieldDescriptor& field, std::string name)
      : message_(message), field_(field), rules_(&field), name_(std::move(name)) {}

  // For the value of a map, whose range is stated on the map.
  Slot& RuledBy(const FieldDescriptor& field) {
    rules_ = &field;
    return *this;
  }

  absl::Status Put(const Value& value) {
    using R = Reflection;
    switch (field_.cpp_type()) {
      case FieldDescriptor::CPPTYPE_INT32: return PutNumber(value, &R::SetInt32, &R::AddInt32);
      case FieldDescriptor::CPPTYPE_INT64: return PutNumber(value, &R::SetInt64, &R::AddInt64);
      case FieldDescriptor::CPPTYPE_UINT32: return PutNumber(value, &R::SetUInt32, &R::AddUInt32);
      case FieldDescriptor::CPPTYPE_UINT64: return PutNumber(value, &R::SetUInt64, &R::AddUInt64);
      case FieldDescriptor::CPPTYPE_FLOAT: return PutNumber(value, &R::SetFloat, &R::AddFloat);
      case FieldDescriptor::CPPTYPE_DOUBLE: return PutNumber(value, &R::SetDouble, &R::AddDouble);
      case FieldDescriptor::CPPTYPE_BOOL:
        return Store(value, AsBool(value), &R::SetBool, &R::AddBool);
      case FieldDescriptor::CPPTYPE_STRING:
        return Store<std::string>(value, AsText(value), &R::SetString, &R::AddString);
      case FieldDescriptor::CPPTYPE_ENUM:
        return Store(value, AsEnum(value), &R::SetEnumValue, &R::AddEnumValue);
      case FieldDescriptor::CPPTYPE_MESSAGE: break;
    }
    const Reflection& reflection = *message_.GetReflection();
    if (IsSchedule(field_) && IsNullable(field_) && !reflection.HasField(message_, &field_) &&
        value.has_struct_value() && !Mentions(value, "start")) {
      return Invalid(name_, " needs a start, since it has no default schedule to change");
    }
    return PutMessage(value, field_.is_repeated() ? *reflection.AddMessage(&message_, &field_)
                                                  : *reflection.MutableMessage(&message_, &field_));
  }

 private:
  template <class T>
  using Setter = void (Reflection::*)(Message*, const FieldDescriptor*, T) const;

  absl::Status Refuse(const Value& value) const {
    const bool could_be_list = field_.is_repeated() && !name_.ends_with(']');
    return Invalid(name_, " is ", Show(value), ", but takes ", Accepts(field_),
                   could_be_list ? ", or several in brackets: [A,B]" : "");
  }

  template <class T>
  absl::Status Store(const Value& value, std::optional<T> parsed, Setter<T> set, Setter<T> add) {
    if (!parsed) return Refuse(value);
    (message_.GetReflection()->*(field_.is_repeated() ? add : set))(&message_, &field_, *parsed);
    return absl::OkStatus();
  }

  template <class T>
  absl::Status PutNumber(const Value& value, Setter<T> set, Setter<T> add) {
    const std::optional<T> number = AsNumber<T>(value);
    if (number && !InRange(*rules_, static_cast<double>(*number))) return Refuse(value);
    return Store(value, number, set, add);
  }

  std::optional<int> AsEnum(const Value& value) const {
    const std::string spelling = NormalizeSpelling(value.string_value());
    for (int i = 1; i < field_.enum_type()->value_count(); ++i) {
      const google::protobuf::EnumValueDescriptor& choice = *field_.enum_type()->value(i);
      if (spelling == EnumSpelling(choice) || value.string_value() == choice.name()) {
        return choice.number();
      }
    }
    const bool is_auto =
        !field_.is_repeated() && message_.GetReflection()->GetEnumValue(message_, &field_) == 0;
    return is_auto && spelling == "auto" ? std::optional(0) : std::nullopt;
  }

  absl::Status PutMessage(const Value& value, Message& target) {
    if (IsSchedule(field_)) return PutSchedule(value, static_cast<v1::Schedule&>(target));
    if (field_.message_type() == Value::descriptor()) {
      target.CopyFrom(value);
    } else if (field_.message_type() == ListValue::descriptor()) {
      if (!value.has_list_value()) return Refuse(value);
      target.CopyFrom(value.list_value());
    } else if (!value.has_struct_value()) {
      return Refuse(value);
    } else if (field_.message_type() == Struct::descriptor()) {
      target.CopyFrom(value.struct_value());
    } else {
      return Merge(value.struct_value(), target, name_ + ".");
    }
    return absl::OkStatus();
  }

  absl::Status PutSchedule(const Value& value, v1::Schedule& schedule) {
    if (value.has_struct_value()) {
      // Asking for decay by visits switches off a default that decays by steps.
      if (Mentions(value, "power")) schedule.clear_steps();
      RETURN_IF_ERROR(Merge(value.struct_value(), schedule, name_ + "."));
      const bool moves = schedule.steps() > 0 || schedule.power() > 0;
      if (!moves && Mentions(value, "end") && schedule.end() != schedule.start()) {
        return Invalid(name_, " would stay at ", schedule.start(),
                       " and never reach its end; give it steps or power too");
      }
    } else {
      const std::optional<double> constant = AsNumber<double>(value);
      if (!constant || !InRange(field_, *constant)) return Refuse(value);
      schedule.Clear();
      schedule.set_start(*constant);
      schedule.set_end(*constant);
    }
    // A rate may decay to zero even if it may not start there.
    if (InRange(field_, schedule.start()) &&
        (InRange(field_, schedule.end()) || schedule.end() == 0)) {
      return absl::OkStatus();
    }
    return Invalid(name_, " goes from ", schedule.start(), " to ", schedule.end(), ", but takes ",
                   Accepts(field_));
  }

  Message& message_;
  const FieldDescriptor& field_;
  const FieldDescriptor* rules_;
  std::string name_;
};

// A protobuf map has no order, and errors and results should.
std::map<std::string, const Value*> Sorted(const Struct& object) {
  std::map<std::string, const Value*> sorted;
  for (const auto& [key, value] : object.fields()) sorted[key] = &value;
  return sorted;
}

absl::Status SetMap(const Value& value, Message& message, const FieldDescriptor& field,
                    const std::string& name) {
  if (!value.has_struct_value()) return Invalid(name, " is ", Show(value), ", but takes an object");
  for (const auto& [key, element] : Sorted(value.struct_value())) {
    Message& entry = *message.GetReflection()->AddMessage(&message, &field);
    Value key_value;
    key_value.set_string_value(key);
    RETURN_IF_ERROR(
        Slot(entry, *field.message_type()->map_key(), "a key of " + name).Put(key_value));
    RETURN_IF_ERROR(Slot(entry, *field.message_type()->map_value(), name + "[" + Quote(key) + "]")
                        .RuledBy(field)
                        .Put(*element));
  }
  return absl::OkStatus();
}

absl::Status SetField(const Value& value, Message& message, const FieldDescriptor& field,
                      const std::string& name) {
  const bool clears = value.has_null_value() && (IsNullable(field) || field.is_repeated());
  if (clears || field.is_repeated()) message.GetReflection()->ClearField(&message, &field);
  if (clears) return absl::OkStatus();
  if (field.is_map()) return SetMap(value, message, field, name);
  if (!field.is_repeated() || !value.has_list_value()) return Slot(message, field, name).Put(value);
  for (int i = 0; const Value& element : value.list_value().values()) {
    RETURN_IF_ERROR(Slot(message, field, absl::StrCat(name, "[", i++, "]")).Put(element));
  }
  return absl::OkStatus();
}

// Our name for what the textbook and other libraries call `key`, or else `key`.
std::string Translate(const std::string& key) {
  constexpr std::pair<const char*, const char*> kOurs[] = {
      {"gamma", "discount"},      {"lr", "learning_rate"},
      {"alpha", "learning_rate"}, {"step_size", "learning_rate"},
      {"net_arch", "hidden"},     {"buffer_size", "replay_capacity"},
      {"gae_lambda", "lambda"},   {"learning_starts", "warmup_steps"}};
  for (const auto& [theirs, ours] : kOurs) {
    if (key == theirs) return ours;
  }
  return key;
}

absl::StatusOr<const FieldDescriptor*> FindField(const Message& message, absl::string_view key,
                                                 const std::string& prefix) {
  const std::string wanted = NormalizeSpelling(key);
  std::vector<std::string> names;
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    if (field->name() == wanted) return field;
    names.push_back(prefix + std::string(field->name()));
  }
  const std::string name = absl::StrCat(prefix, key);
  const std::string ours = Translate(wanted);
  const bool has_ours = message.GetDescriptor()->FindFieldByName(ours) != nullptr;
  return Invalid("unknown key ", Quote(name), Suggest(has_ours ? prefix + ours : name, names));
}

absl::Status Merge(const Struct& overrides, Message& message, const std::string& prefix) {
  // Paths with the same head form one object, which applies after the head itself.
  std::map<const FieldDescriptor*, Value> nested;
  for (const auto& [key, value] : Sorted(overrides)) {
    const std::pair<absl::string_view, std::string> path =
        absl::StrSplit(key, absl::MaxSplits('.', 1));
    ASSIGN_OR_RETURN(const FieldDescriptor* field, FindField(message, path.first, prefix));
    if (path.second.empty()) {
      RETURN_IF_ERROR(SetField(*value, message, *field, prefix + std::string(field->name())));
    } else {
      (*nested[field].mutable_struct_value()->mutable_fields())[path.second] = *value;
    }
  }
  for (const auto& [field, object] : nested) {
    RETURN_IF_ERROR(SetField(object, message, *field, prefix + std::string(field->name())));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Overlay(const Struct& overrides, Message& settings) {
  return Merge(overrides, settings, "");
}

absl::Status OverlayJson(absl::string_view json, Message& settings) {
  Struct overrides;
  const auto parsed = google::protobuf::util::JsonStringToMessage(std::string(json), &overrides);
  if (!parsed.ok()) return Invalid("not a JSON object: ", std::string(parsed.message()));
  return Overlay(overrides, settings);
}

void OverlayLiteral(absl::string_view json, Message& settings) {
  if (const absl::Status status = OverlayJson(json, settings); !status.ok()) {
    std::fprintf(stderr, "bad preset: %s\n", status.ToString().c_str());
    std::abort();
  }
}

}  // namespace rlserve
