// Arrays and batches as the tensors of a request.
#pragma once

#include <vector>

#include "core/wire.h"

namespace rlserve {

// An empty array leaves the tensor absent. The server checks the length, so no shape is sent.
template <class T>
void Put(const std::vector<T>& array, v1::Tensor& tensor) {
  tensor.Clear();
  tensor.mutable_data()->assign(reinterpret_cast<const char*>(array.data()),
                                array.size() * sizeof(T));
}

inline void Put(const Batch& batch, Tensors& tensors) {
  if (batch.empty()) {
    tensors.Clear();
  } else {
    WriteBatch(batch, v1::TENSOR_FORM_DATA, tensors);
  }
}

}  // namespace rlserve
