#include "tests/fuzz/spoil.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

#include "google/protobuf/message.h"
#include "rlserve/v1/tensor.pb.h"

namespace rlserve::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

int64_t Integer(Choices& choices) {
  if (choices.Below(2) == 0) return static_cast<int64_t>(choices.Below(20)) - 2;
  return choices.Of<int64_t>({127, 255, 256, 4097, 65'536, 1 << 24, INT32_MAX, INT32_MIN,
                              UINT32_MAX, int64_t{1} << 53, int64_t{1} << 62, INT64_MIN / 2});
}

double Real(Choices& choices) {
  if (choices.Below(2) == 0) return static_cast<double>(Integer(choices));
  return choices.Of<double>({0.5, 0.999, -0.0, 1e-3, 1e-40, 1e-310, 1e20, 3e38, -3e38, 1e300,
                             -1e300, HUGE_VAL, -HUGE_VAL, NAN});
}

std::string Word(Choices& choices) {
  return choices.Of({"",
                     "a",
                     "b",
                     "../a",
                     "é",
                     "-1",
                     "1e999",
                     "18446744073709551615",
                     "auto",
                     "uniform",
                     "table",
                     "linear",
                     "tiles",
                     "fourier",
                     "radial",
                     "network",
                     "nearest",
                     "sgd",
                     "dqn",
                     "sarsa",
                     "Taxi-v4",
                     "Bandit-v0",
                     "Gambler-v0",
                     "TwoExits-v0",
                     "ConnectFour-v0",
                     "SFHG",
                     "learning_rate.start"});
}

template <class T>
std::string BytesOf(T number) {
  std::string bytes(sizeof number, 0);
  std::memcpy(bytes.data(), &number, sizeof number);
  return bytes;
}

// A field, and one of its elements or -1.
struct Place {
  Message* message;
  const FieldDescriptor* field;
  int index;
};

// A map's order differs from process to process, and an input must mean the same in all.
std::vector<int> InOrder(const Message& message, const FieldDescriptor& field) {
  const Reflection& reflection = *message.GetReflection();
  std::vector<int> order(reflection.FieldSize(message, &field));
  std::iota(order.begin(), order.end(), 0);
  if (!field.is_map()) return order;
  std::ranges::sort(order, {}, [&](int index) {
    const Message& entry = reflection.GetRepeatedMessage(message, &field, index);
    return entry.GetReflection()->GetString(entry, field.message_type()->map_key());
  });
  return order;
}

void FindPlaces(Message& message, std::vector<Place>& set, std::vector<Place>& unset) {
  // The elements of a long array are all alike.
  constexpr int kMostNumbers = 3;
  const Reflection& reflection = *message.GetReflection();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    const bool nests = field->message_type() != nullptr;
    const bool present = !field->is_repeated() && reflection.HasField(message, field);
    (present ? set : unset).push_back({&message, field, -1});
    if (present && nests) FindPlaces(*reflection.MutableMessage(&message, field), set, unset);
    if (!field->is_repeated()) continue;
    for (const int index : InOrder(message, *field)) {
      if (nests || index < kMostNumbers) set.push_back({&message, field, index});
      if (nests) FindPlaces(*reflection.MutableRepeatedMessage(&message, field, index), set, unset);
    }
  }
}

template <class T>
void Put(const Place& place, std::type_identity_t<T> value,
         void (Reflection::*set)(Message*, const FieldDescriptor*, T) const,
         void (Reflection::*add)(Message*, const FieldDescriptor*, T) const) {
  const auto& [message, field, index] = place;
  const Reflection& reflection = *message->GetReflection();
  (reflection.*(field->is_repeated() ? add : set))(message, field, std::move(value));
  if (index < 0) return;
  reflection.SwapElements(message, field, index, reflection.FieldSize(*message, field) - 1);
  reflection.RemoveLast(message, field);
}

std::string TextFor(const Place& place, Choices& choices) {
  if (place.field->type() != FieldDescriptor::TYPE_BYTES) return Word(choices);
  std::string bytes = place.message->GetReflection()->GetString(*place.message, place.field);
  (place.field->name() == "csv" ? SpoilText : SpoilBytes)(choices, bytes);
  return bytes;
}

void PutMessage(const Place& place, Choices& choices) {
  const auto& [message, field, index] = place;
  const Reflection& reflection = *message->GetReflection();
  Message& inner = !field->is_repeated() ? *reflection.MutableMessage(message, field)
                   : index < 0           ? *reflection.AddMessage(message, field)
                               : *reflection.MutableRepeatedMessage(message, field, index);
  if (inner.GetDescriptor() != v1::Tensor::descriptor()) return SpoilMessage(choices, inner);
  // The other form of a tensor, with as many elements if the type is of the right size.
  auto& tensor = static_cast<v1::Tensor&>(inner);
  const size_t count = std::max(tensor.values_size(), 1);
  tensor.clear_values();
  tensor.set_dtype(static_cast<v1::DataType>(choices.Below(v1::DataType_ARRAYSIZE)));
  tensor.mutable_data()->assign(count << choices.Below(4), 0);
  SpoilBytes(choices, *tensor.mutable_data());
}

void Change(const Place& place, Choices& choices) {
  using R = Reflection;
  switch (place.field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return Put(place, static_cast<int32_t>(Integer(choices)), &R::SetInt32, &R::AddInt32);
    case FieldDescriptor::CPPTYPE_UINT32:
      return Put(place, static_cast<uint32_t>(Integer(choices)), &R::SetUInt32, &R::AddUInt32);
    case FieldDescriptor::CPPTYPE_INT64:
      return Put(place, choices.Of({Integer(choices), Integer(choices), INT64_MAX, INT64_MIN}),
                 &R::SetInt64, &R::AddInt64);
    case FieldDescriptor::CPPTYPE_UINT64:
      return Put(place, static_cast<uint64_t>(Integer(choices)), &R::SetUInt64, &R::AddUInt64);
    case FieldDescriptor::CPPTYPE_FLOAT:
      return Put(place, static_cast<float>(Real(choices)), &R::SetFloat, &R::AddFloat);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return Put(place, Real(choices), &R::SetDouble, &R::AddDouble);
    case FieldDescriptor::CPPTYPE_BOOL:
      return Put(place, choices.Below(2) == 0, &R::SetBool, &R::AddBool);
    case FieldDescriptor::CPPTYPE_ENUM:
      return Put(place,
                 static_cast<int>(choices.Below(place.field->enum_type()->value_count() + 2)) - 1,
                 &R::SetEnumValue, &R::AddEnumValue);
    case FieldDescriptor::CPPTYPE_STRING:
      return Put(place, TextFor(place, choices), &R::SetString, &R::AddString);
    case FieldDescriptor::CPPTYPE_MESSAGE: return PutMessage(place, choices);
  }
}

}  // namespace

void SpoilBytes(Choices& choices, std::string& bytes) {
  // Counts and indices come before and after the arrays of weights, which are most of the bytes.
  constexpr size_t kEdge = 1024;
  const size_t near_edge = choices.Below(std::min(bytes.size(), kEdge) + 1);
  const size_t at =
      choices.Of({near_edge, bytes.size() - near_edge, choices.Below(bytes.size() + 1)});
  const auto overwrite = [&](const std::string& patch) {
    bytes.replace(at, patch.size(), patch, 0, bytes.size() - at);
  };
  switch (choices.Below(16)) {
    case 0: bytes.erase(at, choices.Below(16)); break;
    case 1: bytes.insert(at, choices.Bytes(choices.Below(16))); break;
    case 2: bytes.resize(at); break;
    case 3: return overwrite(choices.Bytes(choices.Below(9)));
    case 4:
    case 5: return overwrite(BytesOf(Integer(choices)));
    case 6:
    case 7: return overwrite(BytesOf(static_cast<int32_t>(Integer(choices))));
    case 8:
    case 9: return overwrite(BytesOf(Real(choices)));
    case 10: return overwrite(BytesOf(static_cast<float>(Real(choices))));
    case 11: return overwrite(choices.Bytes(1));
    default: return overwrite(BytesOf(static_cast<int8_t>(Integer(choices))));
  }
}

void SpoilText(Choices& choices, std::string& text) {
  size_t at = choices.Below(text.size() + 1);
  // Mostly a whole cell, and one after the header.
  if (choices.Below(4) > 0)
    at = text.find_last_of(",;:\n[", std::max(at, choices.Below(text.size() + 1))) + 1;
  const size_t word = std::min(text.find_first_of(",;:\n]}", at), text.size()) - at;
  const std::string token = choices.Of({",",       ";",          "\t",
                                        "\"",      "\n",         "\r",
                                        "#",       "",           "-1",
                                        "0",       "1",          "0,5",
                                        "1/3",     "1/0",        "50%",
                                        "1e999",   "1e-999",     "nan",
                                        "1,000.5", "2147483648", "99999999999999999999",
                                        "(5)",     "yes",        ".0",
                                        ".99999",  "{",          "[",
                                        "null",    "\\u0000",    "\xef\xbb\xbf",
                                        "\xff"});
  switch (choices.Below(8)) {
    case 0: return SpoilBytes(choices, text);
    case 1: text.insert(at, text.substr(choices.Below(text.size() + 1), choices.Below(200))); break;
    case 2: text.insert(at, choices.Bytes(choices.Below(64))); break;
    case 3: text.insert(at, token); break;
    case 4:
    case 5: text.replace(at, word, std::to_string(choices.Below(3))); break;
    default: text.replace(at, word, token);
  }
}

void SpoilMessage(Choices& choices, Message& message) {
  std::vector<Place> set;
  std::vector<Place> unset;
  FindPlaces(message, set, unset);
  const size_t kind = choices.Below(8);
  std::vector<Place>& places = set.empty() || (kind < 2 && !unset.empty()) ? unset : set;
  if (places.empty()) return;
  const Place& place = choices.From(places);
  if (kind != 2) return Change(place, choices);
  place.message->GetReflection()->ClearField(place.message, place.field);
}

}  // namespace rlserve::fuzz
