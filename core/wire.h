// Spaces, batches and statuses as protobuf messages. Whatever is read here is checked whole, and an
// error names `field`, the row and what would be accepted.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/batch.h"
#include "core/space.h"
#include "rlserve/v1/error.pb.h"
#include "rlserve/v1/space.pb.h"
#include "rlserve/v1/tensor.pb.h"

namespace rlserve {

struct Limits;

using Tensors = google::protobuf::RepeatedPtrField<v1::Tensor>;

// In place of a number of rows: as many as the message has.
inline constexpr int kAnyRows = -1;

v1::Space SpaceToProto(const Space& space);
// Without `limits`, it takes whatever any server could.
absl::StatusOr<Space> SpaceFromProto(const v1::Space& message, absl::string_view field,
                                     const Limits* limits = nullptr);

// Whether a tensor was left out.
inline bool IsAbsent(const v1::Tensor& tensor) {
  return tensor.data().empty() && tensor.values().empty();
}

// Reads elements of `batch.space()`. `owner`, such as "CartPole-v1", is who takes them.
absl::Status ReadBatch(const Tensors& tensors, absl::string_view field, absl::string_view owner,
                       int rows, Batch& batch);

// Reads a tensor of shape [rows], or [rows, width] if `width` is given. T is double, float,
// int32_t, or uint8_t for bools.
template <class T>
absl::Status ReadArray(const v1::Tensor& tensor, absl::string_view field, int rows,
                       std::vector<T>& array, int width = 0);

// An absent tensor gives `rows` zeros.
absl::Status ReadFlags(const v1::Tensor& tensor, absl::string_view field, int rows, Flags& flags);

// An absent tensor gives no masks. Each row must leave a legal action, unless `exempt` flags it.
absl::Status ReadMasks(const v1::Tensor& tensor, absl::string_view field, const Space& action_space,
                       int rows, std::span<const uint8_t> exempt, Masks& masks);

void WriteBatch(const Batch& batch, v1::TensorForm form, Tensors& tensors);
// WriteBatch without the copy. It leaves `batch` with as many rows, of unspecified content.
void MoveBatch(Batch& batch, v1::TensorForm form, Tensors& tensors);

// The inverse of ReadArray.
template <class T>
void WriteArray(const std::vector<T>& array, v1::TensorForm form, v1::Tensor& tensor,
                int width = 0);

// An upper bound on what WriteBatch writes for each row.
int64_t WireBytesPerRow(const Space& space, v1::TensorForm form);

v1::Error StatusToProto(const absl::Status& status);
absl::Status StatusFromProto(const v1::Error& error);

}  // namespace rlserve
