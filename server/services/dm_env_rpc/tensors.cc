#include "server/services/dm_env_rpc/tensors.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <numeric>
#include <type_traits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "core/status.h"
#include "core/suggest.h"

namespace rlserve::dm {
namespace {

using google::protobuf::Value;

// The protocol has no 16-bit types, so they are widened.
pb::DataType TypeOf(DType dtype) {
  constexpr pb::DataType kTypes[] = {pb::BOOL,   pb::INT8,  pb::UINT8,  pb::INT32,
                                     pb::UINT32, pb::INT32, pb::UINT32, pb::INT64,
                                     pb::UINT64, pb::FLOAT, pb::DOUBLE};
  return kTypes[static_cast<int>(dtype) - 1];
}

// In NumPy's words.
std::string TypeName(int type) {
  if (type == pb::FLOAT) return "float32";
  if (type == pb::DOUBLE) return "float64";
  return type == 0 ? "empty"
                   : absl::AsciiStrToLower(pb::DataType_Name(static_cast<pb::DataType>(type)));
}

// The array of a Tensor, or of a bound, that takes numbers of type T.
template <class T>
auto& ArrayFor(auto& message) {
  if constexpr (std::is_same_v<T, float>) {
    return *message.mutable_floats()->mutable_array();
  } else if constexpr (std::is_same_v<T, double>) {
    return *message.mutable_doubles()->mutable_array();
  } else if constexpr (std::is_same_v<T, int8_t>) {
    return *message.mutable_int8s()->mutable_array();
  } else if constexpr (std::is_same_v<T, uint8_t>) {
    return *message.mutable_uint8s()->mutable_array();
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return *message.mutable_int64s()->mutable_array();
  } else if constexpr (std::is_same_v<T, uint64_t>) {
    return *message.mutable_uint64s()->mutable_array();
  } else if constexpr (std::is_signed_v<T>) {
    return *message.mutable_int32s()->mutable_array();
  } else {
    return *message.mutable_uint32s()->mutable_array();
  }
}

template <class T>
void Fill(auto& message, std::span<const T> numbers) {
  if constexpr (sizeof(T) == 1) {
    ArrayFor<T>(message).assign(reinterpret_cast<const char*>(numbers.data()), numbers.size());
  } else {
    ArrayFor<T>(message).Assign(numbers.begin(), numbers.end());
  }
}

template <class T>
std::span<const T> NumbersIn(absl::string_view bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

// Calls `visit` with the tensor's elements, which are none unless they are numbers, bools or text.
auto VisitElements(const pb::Tensor& tensor, auto visit) {
  switch (tensor.payload_case()) {
    case pb::Tensor::kFloats: return visit(tensor.floats().array());
    case pb::Tensor::kInt8S: return visit(NumbersIn<int8_t>(tensor.int8s().array()));
    case pb::Tensor::kInt32S: return visit(tensor.int32s().array());
    case pb::Tensor::kInt64S: return visit(tensor.int64s().array());
    case pb::Tensor::kUint8S: return visit(NumbersIn<uint8_t>(tensor.uint8s().array()));
    case pb::Tensor::kUint32S: return visit(tensor.uint32s().array());
    case pb::Tensor::kUint64S: return visit(tensor.uint64s().array());
    case pb::Tensor::kBools: return visit(tensor.bools().array());
    case pb::Tensor::kStrings: return visit(tensor.strings().array());
    default: return visit(tensor.doubles().array());
  }
}

size_t CountOf(const pb::Tensor& tensor) {
  return VisitElements(tensor, [](const auto& elements) -> size_t { return elements.size(); });
}

// The largest 64-bit integers round up to a double that does not convert back.
template <class T>
T Narrow(double number) {
  using Limits = std::numeric_limits<T>;
  return Limits::is_integer && number >= static_cast<double>(Limits::max())
             ? Limits::max()
             : static_cast<T>(number);
}

void WriteBound(std::span<const double> bounds, DType dtype, pb::TensorSpec::Value& message) {
  if (std::ranges::count(bounds, bounds[0]) == std::ssize(bounds)) bounds = bounds.first(1);
  VisitDType(dtype, [&]<class T>(T) {
    std::vector<T> numbers(bounds.size());
    std::ranges::transform(bounds, numbers.begin(), Narrow<T>);
    Fill<T>(message, numbers);
  });
}

// Whether `count` elements in the `given` shape are an array of `shape`, whose size is `size`.
bool Conforms(std::span<const int32_t> given, size_t count, std::span<const int64_t> shape,
              size_t size) {
  const auto matches = [](int32_t length, int64_t wanted) {
    return length < 0 || length == wanted;
  };
  const auto variable = std::ranges::count_if(given, [](int32_t length) { return length < 0; });
  if (variable > 1 || !std::ranges::equal(given, shape, matches)) return false;
  // A single element fills the shape, in which a variable length is then 1.
  const auto is_known = [](int32_t length, int64_t wanted) { return length >= 0 || wanted == 1; };
  return count == size || (count == 1 && std::ranges::equal(given, shape, is_known));
}

std::string ShapeName(const auto& shape) {
  const std::span lengths(shape.data(), std::min<size_t>(shape.size(), 20));
  return absl::StrCat("[", absl::StrJoin(lengths, ", "), "]");
}

void AddSlots(const Space& space, const std::string& name, std::vector<Slot>& slots) {
  if (space.kind() != Space::Kind::kTuple && space.kind() != Space::Kind::kDict) {
    const Space::Leaf& leaf = space.leaves()[0];
    slots.push_back({name, leaf.dtype, leaf.shape, space.low(), space.high()});
  }
  for (size_t i = 0; i < space.children().size(); ++i) {
    // A full stop in a key would pass for nesting.
    const std::string key =
        space.kind() == Space::Kind::kTuple
            ? absl::StrCat(i)
            : absl::StrReplaceAll(space.keys()[i], {{"%", "%25"}, {".", "%2E"}});
    AddSlots(space.children()[i], absl::StrCat(name, ".", key), slots);
  }
}

template <class T>
Value ValueOf(const T& element) {
  Value value;
  if constexpr (std::is_same_v<T, std::string>) {
    value.set_string_value(element);
  } else if constexpr (std::is_same_v<T, bool>) {
    value.set_bool_value(element);
  } else {
    value.set_number_value(static_cast<double>(element));
    if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
      if (std::abs(value.number_value()) >= 0x1p53) value.set_string_value(absl::StrCat(element));
    }
  }
  return value;
}

// `room` is the bytes that settings may still take once they are spelled out.
absl::StatusOr<Value> ReadSetting(const std::string& key, const pb::Tensor& tensor, double& room) {
  constexpr double kBytesPerValue = 64;
  Value value;
  if (tensor.payload_case() == pb::Tensor::PAYLOAD_NOT_SET) {
    value.set_null_value({});
    return value;
  }
  const size_t count = CountOf(tensor);
  const bool is_list = tensor.shape_size() > 0;
  const size_t length = !is_list ? 1 : tensor.shape(0) < 0 ? count : tensor.shape(0);
  if (tensor.has_protos() || tensor.shape_size() > 1 || (count != length && count != 1)) {
    return Invalid("the setting ", Quote(key), " has shape ", ShapeName(tensor.shape()), " and ",
                   count, " elements, but must be a number, a bool, a text, or a list of them");
  }
  const auto repeats = static_cast<double>(count == 1 ? length : 1);
  room -= static_cast<double>(length) * kBytesPerValue +
          repeats * static_cast<double>(tensor.ByteSizeLong());
  if (room < 0) return TooLarge("the setting ", Quote(key), " is too large");
  const auto element = [&](size_t i) {
    return VisitElements(tensor, [&](const auto& elements) {
      return ValueOf(elements[static_cast<int>(i % count)]);
    });
  };
  if (!is_list) return element(0);
  auto& list = *value.mutable_list_value();
  for (size_t i = 0; i < length; ++i) *list.add_values() = element(i);
  return value;
}

}  // namespace

pb::TensorSpec Slot::Spec() const {
  pb::TensorSpec spec;
  spec.set_name(name);
  spec.set_dtype(TypeOf(dtype));
  for (const int64_t length : shape) spec.add_shape(static_cast<int32_t>(length));
  if (dtype == DType::kBool) return spec;
  const auto is_finite = [](double bound) { return std::isfinite(bound); };
  if (std::ranges::any_of(low, is_finite)) WriteBound(low, dtype, *spec.mutable_min());
  if (std::ranges::any_of(high, is_finite)) WriteBound(high, dtype, *spec.mutable_max());
  return spec;
}

void Slot::Write(absl::string_view bytes, pb::Tensor& tensor) const {
  tensor.mutable_shape()->Assign(shape.begin(), shape.end());
  if (dtype == DType::kBool) {
    return tensor.mutable_bools()->mutable_array()->Assign(bytes.begin(), bytes.end());
  }
  VisitDType(dtype, [&]<class T>(T) { Fill(tensor, NumbersIn<T>(bytes)); });
}

absl::StatusOr<std::vector<double>> Slot::Read(const pb::Tensor& tensor) const {
  if (static_cast<int>(tensor.payload_case()) != TypeOf(dtype)) {
    return Invalid(name, " is ", TypeName(tensor.payload_case()), ", but must be ",
                   TypeName(TypeOf(dtype)));
  }
  const size_t count = CountOf(tensor);
  const size_t size = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
  if (!Conforms({tensor.shape().data(), static_cast<size_t>(tensor.shape_size())}, count, shape,
                size)) {
    return Invalid(name, " has shape ", ShapeName(tensor.shape()), " and ", count,
                   " elements, but must have shape ", ShapeName(shape));
  }
  std::vector<double> numbers(size);
  VisitElements(tensor, [&](const auto& elements) {
    if constexpr (std::is_arithmetic_v<std::remove_cvref_t<decltype(elements[0])>>) {
      for (size_t i = 0; i < size; ++i)
        numbers[i] = static_cast<double>(elements[static_cast<int>(i % count)]);
    }
  });
  // A bound counts as the client was told it.
  const auto told = [&](double bound) -> double {
    return dtype == DType::kFloat32 ? static_cast<float>(bound) : bound;
  };
  for (size_t i = 0; i < low.size(); ++i) {
    if (numbers[i] >= told(low[i]) && numbers[i] <= told(high[i])) continue;
    return Invalid(
        name, shape.empty() ? "" : absl::StrCat("[", i, "]"),
        absl::StrFormat(" is %.9g, but must be from %.9g to %.9g", numbers[i], low[i], high[i]));
  }
  return numbers;
}

std::vector<Slot> SlotsOf(const Space& space, const std::string& root) {
  std::vector<Slot> slots;
  AddSlots(space, root, slots);
  return slots;
}

absl::StatusOr<google::protobuf::Struct> ReadSettings(const Settings& settings) {
  constexpr size_t kMostSettings = 256;
  if (settings.size() > kMostSettings)
    return TooLarge("there are more than ", kMostSettings, " settings");
  double room = 16 << 20;
  google::protobuf::Struct values;
  for (const auto& [key, tensor] : settings) {
    ASSIGN_OR_RETURN((*values.mutable_fields())[key], ReadSetting(key, tensor, room));
  }
  return values;
}

}  // namespace rlserve::dm
