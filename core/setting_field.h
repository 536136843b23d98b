// How one field of a settings message looks to users.
#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "google/protobuf/descriptor.h"

namespace rlserve {

// Users may write a key or an enum in any case, and with dashes.
std::string NormalizeSpelling(absl::string_view name);

// "huber" for LOSS_HUBER, "first_visit" for VISITS_FIRST_VISIT, and "auto" for zero.
std::string EnumSpelling(const google::protobuf::EnumValueDescriptor& value);

// What one element of the field accepts, such as "a number from 0 to 1".
std::string Accepts(const google::protobuf::FieldDescriptor& field);

// Whether the field's `range` allows the number.
bool InRange(const google::protobuf::FieldDescriptor& field, double number);

bool IsSchedule(const google::protobuf::FieldDescriptor& field);

// Whether it can be unset, which is written as null.
bool IsNullable(const google::protobuf::FieldDescriptor& field);

}  // namespace rlserve
