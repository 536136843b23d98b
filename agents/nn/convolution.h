// A rectified convolution that spends no time on inputs that are zero.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace rlserve {

// Takes [height, width, channels] to [output_height, output_width, filters], without padding. With
// a kernel as large as its input, it is a dense layer.
//
// Half or more of what a rectifier gives is zero, as is most of a picture without its background.
// So each row's nonzero inputs are listed once, and both directions walk that list. A row's outputs
// do not depend on the other rows of its batch, to the last bit.
struct Convolution {
  // Rows of a batch. Each has `room()` floats of its own, which begin with its outputs.
  struct Rows {
    int count;
    float* inputs;
    ptrdiff_t input_stride;
    float* rooms;
    ptrdiff_t room_stride;
  };

  int output_height() const { return (height - kernel_height) / stride + 1; }
  int output_width() const { return (width - kernel_width) / stride + 1; }
  int inputs() const { return height * width * channels; }
  int outputs() const { return output_height() * output_width() * filters; }
  // The inputs that one output sees.
  int depth() const { return kernel_height * kernel_width * channels; }
  int64_t room() const;

  // Where its numbers lie among a network's parameters. Weights are stored by tiles of filters,
  // each [kernel_height, kernel_width, channels, tile].
  int tile() const { return std::min(filters, 64); }
  int Weight(int filter, int y, int x, int channel) const {
    const int input = (y * kernel_width + x) * channels + channel;
    return weights + (filter / tile() * depth() + input) * tile() + filter % tile();
  }
  int biases() const { return weights + depth() * filters; }
  // What is added to a filter's sum, given its parameter.
  float Bias(float parameter) const { return keeps_zeros ? -std::abs(parameter) : parameter; }

  // Must come before the two below, whose `parameters` and `gradient` begin at this layer's own.
  void ListInputs(const Rows& rows) const;
  // Computes the filters of one tile.
  void Forward(const float* parameters, const Rows& rows, int tile_index) const;
  // Takes derivatives with respect to the sums in place of the outputs, and goes back through the
  // kernel's lines [begin, end), of which line 0 includes the biases. Unless it `reads_image`, it
  // adds the derivatives for the nonzero inputs to `rows.inputs`, which the caller has cleared.
  void Backward(const float* parameters, const Rows& rows, int begin, int end, float* gradient,
                bool accumulate) const;

  int height;
  int width;
  int channels;
  int kernel_height;
  int kernel_width;
  int stride;
  int filters;  // 16, 32 or a multiple of 64; at most 32 if it `reads_image`.
  bool reads_image;
  // Its biases are never positive, so that where a picture is empty its outputs are too.
  bool keeps_zeros;
  int weights;
};

}  // namespace rlserve
