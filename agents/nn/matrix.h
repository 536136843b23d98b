// The matrix product behind every layer.
#pragma once

#include <cstddef>

namespace rlserve {

// result = left * right, and then whichever finishing steps are set, in the order listed. All
// matrices are dense and row-major.
struct Product {
  // Multiply takes the columns of a transposed `right` this many at a time.
  static constexpr int kPanelColumns = 64;
  // With fewer rows than this, a row gets the same bits in any company.
  static constexpr int kMinOneDnnSide = 32;

  int rows;
  int columns;
  int depth;

  // left(row, k) is left[row * left_row_stride + k * left_depth_stride].
  const float* left;
  ptrdiff_t left_row_stride;
  ptrdiff_t left_depth_stride;

  const float* right;
  // `right` is stored [columns, depth]. Then `left_depth_stride` must be 1.
  bool right_transposed = false;
  // Optional room for depth * kPanelColumns floats, which speeds up a transposed `right`.
  float* panel = nullptr;

  float* result;
  const float* biases = nullptr;  // Added to each row.
  bool rectify = false;           // Negative numbers become 0.
  const float* gate = nullptr;    // Shaped like `result`, which becomes 0 where this is 0.
};

// Zeros in `left` may be skipped, even where `right` is not finite.
void Multiply(const Product& product);

}  // namespace rlserve
