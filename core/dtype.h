// The element types of tensors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace rlserve {

// Numbered like v1::DataType. A bool is stored as a uint8_t that is 0 or 1.
enum class DType : uint8_t {
  kBool = 1,
  kInt8,
  kUint8,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kFloat32,
  kFloat64,
};

// Calls `visit` with a zero of the C++ type that stores `dtype`.
template <class Visit>
constexpr auto VisitDType(DType dtype, Visit&& visit) {
  switch (dtype) {
    case DType::kBool:
    case DType::kUint8: return visit(uint8_t{});
    case DType::kInt8: return visit(int8_t{});
    case DType::kInt16: return visit(int16_t{});
    case DType::kUint16: return visit(uint16_t{});
    case DType::kInt32: return visit(int32_t{});
    case DType::kUint32: return visit(uint32_t{});
    case DType::kInt64: return visit(int64_t{});
    case DType::kUint64: return visit(uint64_t{});
    case DType::kFloat32: return visit(float{});
    case DType::kFloat64: break;
  }
  return visit(double{});
}

constexpr size_t SizeOf(DType dtype) {
  return VisitDType(dtype, [](auto zero) { return sizeof zero; });
}

constexpr bool IsReal(DType dtype) { return dtype >= DType::kFloat32; }

// NumPy's name for the type.
constexpr const char* NameOf(DType dtype) {
  constexpr const char* kNames[] = {"bool",   "int8",  "uint8",  "int16",   "uint16", "int32",
                                    "uint32", "int64", "uint64", "float32", "float64"};
  return kNames[static_cast<int>(dtype) - 1];
}

}  // namespace rlserve
