#include "core/wire.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "core/status.h"

namespace rlserve {
namespace {

constexpr double kLargest = std::numeric_limits<float>::max();

// What a tensor must be. It holds only views, since one is made for every tensor of every request.
struct Expected {
  absl::string_view field;
  absl::string_view path;
  absl::string_view owner;
  DType dtype;
  std::span<const int64_t> row_shape;
  size_t row_size;
  // For integers: one bound per element of a row, or one for all.
  std::span<const double> low;
  std::span<const double> high;

  std::string name() const { return absl::StrCat(field, path); }
};

// A tensor's elements, in whichever form they came.
struct Elements {
  DType dtype;
  const void* data;
  size_t count;
};

absl::StatusOr<Elements> ElementsOf(const v1::Tensor& tensor, const Expected& expected) {
  if (tensor.data().empty()) {
    return Elements{DType::kFloat64, tensor.values().data(), size_t(tensor.values_size())};
  }
  if (!tensor.values().empty()) return Invalid(expected.name(), " has both data and values");
  if (!v1::DataType_IsValid(tensor.dtype()))
    return Invalid(expected.name(), " has an unknown dtype");
  const DType dtype = tensor.dtype() == 0 ? expected.dtype : static_cast<DType>(tensor.dtype());
  if (tensor.data().size() % SizeOf(dtype) != 0) {
    return Invalid(expected.name(), " has ", tensor.data().size(), " bytes, but each ",
                   NameOf(dtype), " takes ", SizeOf(dtype));
  }
  return Elements{dtype, tensor.data().data(), tensor.data().size() / SizeOf(dtype)};
}

absl::StatusOr<int> CountRows(const v1::Tensor& tensor, size_t count, const Expected& expected,
                              int rows) {
  const std::span<const int64_t> shape(tensor.shape().data(), tensor.shape_size());
  const auto found = static_cast<int>(count / expected.row_size);
  const bool whole = count % expected.row_size == 0 && (rows == kAnyRows || rows == found);
  if (whole && (shape.empty() ||
                (shape[0] == found && std::ranges::equal(shape.subspan(1), expected.row_shape)))) {
    return found;
  }
  std::string wanted = rows == kAnyRows ? "rows" : absl::StrCat(rows);
  for (const int64_t length : expected.row_shape) absl::StrAppend(&wanted, ", ", length);
  const std::string given = absl::StrJoin(shape.first(std::min<size_t>(shape.size(), 20)), ", ");
  return Invalid(expected.name(), " has ", count, count == 1 ? " number" : " numbers",
                 shape.empty() ? "" : absl::StrCat(" and shape [", given, "]"),
                 ", but must have shape [", wanted, "]");
}

absl::Status Refuse(const Expected& expected, size_t index, double value) {
  const size_t column = index % expected.row_size;
  const std::string place =
      absl::StrCat(expected.field, "[", index / expected.row_size, "]", expected.path,
                   expected.row_shape.empty() ? "" : absl::StrCat("[", column, "]"), " is ", value);
  if (IsReal(expected.dtype)) {
    return Invalid(place, ", but must be finite and at most ", kLargest, " in size");
  }
  const double low = expected.low[column % expected.low.size()];
  const double high = expected.high[column % expected.high.size()];
  const auto whole = [](double number) { return absl::StrFormat("%.0f", number); };
  return Invalid(
      place, ", but ",
      expected.owner.empty() ? "must be " : absl::StrCat(expected.owner, " takes "),
      high - low == 1 ? whole(low) + " or " : "a whole number from " + whole(low) + " to ",
      whole(high));
}

// Magnitudes are ordered as their bits are, with NaN last, and compilers vectorise this form.
template <class Source>
bool AllFitFloats(std::span<const Source> numbers) {
  if constexpr (std::is_floating_point_v<Source>) {
    using Bits = std::conditional_t<sizeof(Source) == sizeof(int32_t), int32_t, int64_t>;
    constexpr auto kLargestBits = std::bit_cast<Bits>(static_cast<Source>(kLargest));
    Bits signs = 0;
    for (const Source number : numbers) {
      signs |= kLargestBits - (std::bit_cast<Bits>(number) & std::numeric_limits<Bits>::max());
    }
    return signs >= 0;
  } else {
    return true;
  }
}

template <class Source>
absl::Status CheckNumbers(std::span<const Source> numbers, DType source, const Expected& expected) {
  const auto check = [&](auto acceptable) {
    bool all = true;
    for (size_t i = 0; i < numbers.size(); ++i) all &= acceptable(i);
    for (size_t i = 0; !all; ++i) {
      if (!acceptable(i)) return Refuse(expected, i, static_cast<double>(numbers[i]));
    }
    return absl::OkStatus();
  };
  if (IsReal(expected.dtype)) {
    if (AllFitFloats(numbers)) return absl::OkStatus();
    return check([&](size_t i) { return std::abs(static_cast<double>(numbers[i])) <= kLargest; });
  }
  // The largest 64-bit integers round up to a double that does not convert back.
  const double ceiling = source == expected.dtype ? kLargest : 0x1p63 - 1024;
  const auto fits = [&](Source number, size_t bound) {
    const auto value = static_cast<double>(number);
    return (value >= expected.low[bound]) & (value <= std::min(expected.high[bound], ceiling)) &
           (std::is_integral_v<Source> || value == std::trunc(value));
  };
  // Rows of one number share their bounds, as do pixels, so the two extremes speak for them all.
  if constexpr (std::is_integral_v<Source>) {
    Source least = std::numeric_limits<Source>::max(), most = std::numeric_limits<Source>::min();
    for (const Source number : numbers) {
      least = std::min(least, number), most = std::max(most, number);
    }
    bool all = true;
    for (size_t bound = 0; bound < expected.low.size(); ++bound) {
      all &= fits(least, bound) && fits(most, bound);
    }
    if (all) return absl::OkStatus();
  }
  if (expected.low.size() == 1) return check([&](size_t i) -> bool { return fits(numbers[i], 0); });
  return check([&](size_t i) -> bool { return fits(numbers[i], i % expected.row_size); });
}

// Checks `tensor`, and converts it into the memory that `allocate(rows)` returns.
absl::Status ReadTensor(const v1::Tensor& tensor, const Expected& expected, int rows,
                        absl::FunctionRef<void*(int)> allocate) {
  ASSIGN_OR_RETURN(const Elements elements, ElementsOf(tensor, expected));
  ASSIGN_OR_RETURN(rows, CountRows(tensor, elements.count, expected, rows));
  return VisitDType(elements.dtype, [&]<class Source>(Source) {
    const std::span numbers(static_cast<const Source*>(elements.data), elements.count);
    RETURN_IF_ERROR(CheckNumbers(numbers, elements.dtype, expected));
    VisitDType(expected.dtype, [&]<class Target>(Target) {
      std::copy(numbers.begin(), numbers.end(), static_cast<Target*>(allocate(rows)));
    });
    return absl::OkStatus();
  });
}

template <class T>
constexpr DType kArrayType = std::is_same_v<T, double>    ? DType::kFloat64
                             : std::is_same_v<T, float>   ? DType::kFloat32
                             : std::is_same_v<T, int32_t> ? DType::kInt32
                                                          : DType::kBool;

void WriteHeader(DType dtype, size_t rows, std::span<const int64_t> row_shape, v1::Tensor& tensor) {
  tensor.set_dtype(static_cast<v1::DataType>(dtype));
  tensor.clear_shape();
  tensor.add_shape(static_cast<int64_t>(rows));
  for (const int64_t length : row_shape) tensor.add_shape(length);
}

template <class T>
void WriteNumbers(std::span<const T> numbers, v1::TensorForm form, v1::Tensor& tensor) {
  if (form == v1::TENSOR_FORM_DATA) {
    tensor.clear_values();
    tensor.mutable_data()->assign(reinterpret_cast<const char*>(numbers.data()),
                                  numbers.size_bytes());
  } else {
    tensor.clear_data();
    tensor.mutable_values()->Assign(numbers.begin(), numbers.end());
  }
}

// Gives `tensors` one entry per leaf, reusing those it has, and calls `write(leaf, tensor)`.
template <class Write>
void WriteLeaves(const Batch& batch, Tensors& tensors, Write write) {
  const std::span<const Space::Leaf> leaves = batch.space().leaves();
  if (tensors.size() != leaves.size()) tensors.Clear();
  for (int i = 0; i < leaves.size(); ++i) {
    v1::Tensor& tensor = i < tensors.size() ? tensors[i] : *tensors.Add();
    WriteHeader(leaves[i].dtype, batch.rows(), leaves[i].shape, tensor);
    write(i, tensor);
  }
}

}  // namespace

absl::Status ReadBatch(const Tensors& tensors, absl::string_view field, absl::string_view owner,
                       int rows, Batch& batch) {
  const Space& space = batch.space();
  if (tensors.size() != space.leaves().size()) {
    return Invalid(field, " has ", tensors.size(), " tensors, but needs ", space.leaves().size(),
                   ", one for each leaf of ", space.ToString());
  }
  for (int i = 0; const Space::Leaf& leaf : space.leaves()) {
    const Expected expected{field,
                            leaf.path,
                            owner,
                            leaf.dtype,
                            leaf.shape,
                            static_cast<size_t>(leaf.size),
                            space.low().subspan(leaf.offset, leaf.size),
                            space.high().subspan(leaf.offset, leaf.size)};
    // Leaves grow one at a time, so that a long first tensor cannot make the others allocate.
    RETURN_IF_ERROR(ReadTensor(tensors[i], expected, rows, [&](int found) {
      rows = found;
      batch.storage(i).resize(expected.row_size * found * SizeOf(leaf.dtype));
      return batch.storage(i).data();
    }));
    ++i;
  }
  batch.Resize(rows);
  return absl::OkStatus();
}

template <class T>
absl::Status ReadArray(const v1::Tensor& tensor, absl::string_view field, int rows,
                       std::vector<T>& array, int width) {
  const double low = std::numeric_limits<T>::lowest();
  const double high = kArrayType<T> == DType::kBool ? 1 : std::numeric_limits<T>::max();
  const int64_t columns = width;
  const Expected expected{.field = field,
                          .dtype = kArrayType<T>,
                          .row_shape = {&columns, width > 0 ? 1U : 0U},
                          .row_size = static_cast<size_t>(std::max(width, 1)),
                          .low = {&low, 1},
                          .high = {&high, 1}};
  return ReadTensor(tensor, expected, rows, [&](int found) {
    array.resize(expected.row_size * found);
    return array.data();
  });
}

absl::Status ReadFlags(const v1::Tensor& tensor, absl::string_view field, int rows, Flags& flags) {
  if (!IsAbsent(tensor)) return ReadArray(tensor, field, rows, flags);
  flags.assign(rows, 0);
  return absl::OkStatus();
}

absl::Status ReadMasks(const v1::Tensor& tensor, absl::string_view field, const Space& action_space,
                       int rows, std::span<const uint8_t> exempt, Masks& masks) {
  masks.legal.clear();
  if (IsAbsent(tensor)) return absl::OkStatus();
  if (action_space.mask_width() == 0 || action_space.mask_width() > INT32_MAX) {
    return Invalid(field, " was given, but ", action_space.ToString(), " cannot be masked");
  }
  masks.width = static_cast<int>(action_space.mask_width());
  RETURN_IF_ERROR(ReadArray(tensor, field, rows, masks.legal, masks.width));
  for (int row = 0; row < masks.legal.size() / masks.width; ++row) {
    if (!exempt.empty() && exempt[row]) continue;
    bool open = true;
    ForEachChoice(action_space, masks.row(row), [&](int, std::span<const uint8_t> legal) {
      open &= std::ranges::find(legal, 1) != legal.end();
    });
    if (!open) return Invalid(field, "[", row, "] leaves no legal action; true means legal");
  }
  return absl::OkStatus();
}

void WriteBatch(const Batch& batch, v1::TensorForm form, Tensors& tensors) {
  WriteLeaves(batch, tensors, [&](int leaf, v1::Tensor& tensor) {
    VisitDType(batch.space().leaves()[leaf].dtype,
               [&]<class T>(T) { WriteNumbers(batch.leaf<T>(leaf), form, tensor); });
  });
}

void MoveBatch(Batch& batch, v1::TensorForm form, Tensors& tensors) {
  if (form != v1::TENSOR_FORM_DATA) return WriteBatch(batch, form, tensors);
  WriteLeaves(batch, tensors, [&](int leaf, v1::Tensor& tensor) {
    tensor.clear_values();
    tensor.mutable_data()->swap(batch.storage(leaf));
  });
  batch.Resize(batch.rows());
}

template <class T>
void WriteArray(const std::vector<T>& array, v1::TensorForm form, v1::Tensor& tensor, int width) {
  const int64_t columns = width;
  WriteHeader(kArrayType<T>, array.size() / std::max(width, 1), {&columns, width > 0 ? 1U : 0U},
              tensor);
  WriteNumbers(std::span(array), form, tensor);
}

#define RLSERVE_INSTANTIATE(T)                                                                \
  template absl::Status ReadArray(const v1::Tensor&, absl::string_view, int, std::vector<T>&, \
                                  int);                                                       \
  template void WriteArray(const std::vector<T>&, v1::TensorForm, v1::Tensor&, int)
RLSERVE_INSTANTIATE(double);
RLSERVE_INSTANTIATE(float);
RLSERVE_INSTANTIATE(int32_t);
RLSERVE_INSTANTIATE(uint8_t);

int64_t WireBytesPerRow(const Space& space, v1::TensorForm form) {
  int64_t bytes = 0;
  for (const Space::Leaf& leaf : space.leaves()) {
    bytes += leaf.size * (form == v1::TENSOR_FORM_DATA ? SizeOf(leaf.dtype) : sizeof(double));
  }
  return bytes;
}

v1::Error StatusToProto(const absl::Status& status) {
  v1::Error error;
  error.set_code(status.raw_code());
  error.set_message(std::string(status.message()));
  return error;
}

absl::Status StatusFromProto(const v1::Error& error) {
  return {static_cast<absl::StatusCode>(error.code()), error.message()};
}

}  // namespace rlserve
