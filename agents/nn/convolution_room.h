// How a convolution keeps and walks a row's nonzero inputs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "agents/nn/convolution.h"

namespace rlserve {

// The list runs through the image line by line. Every window begins and ends at the edge of a cell,
// which is a few pixels of a line, so a line of a window is one stretch of the list.
struct ConvolutionRoom {
  // In starts[0], for an image with too few zeros to be worth a list.
  static constexpr uint32_t kUnlisted = ~uint32_t{0};
  // Parts begin at cache lines, and a vector store may pass the end of a list by this much.
  static constexpr int kSlack = 16;

  // A part of the kernel whose weights are consecutive and stay in the first-level cache.
  struct Block {
    int y;
    int lines;
    int cell;
    int cells;
    // Its stretch of the places in a window.
    int first;
    int size;
  };

  explicit ConvolutionRoom(const Convolution& layer)
      : cell_pixels(std::gcd(layer.kernel_width, layer.stride)),
        cell_size(cell_pixels * layer.channels),
        line_cells(layer.width / cell_pixels),
        line_size(layer.width * layer.channels),
        max_listed(layer.reads_image ? layer.inputs() / 3 : layer.inputs()),
        values(Padded(layer.outputs())),
        places(values + Padded(max_listed + line_size + kSlack)),
        starts(places + (places - values)),
        size(starts + Padded(layer.height * line_cells + 1)) {}

  static int Padded(int floats) { return (floats + kSlack - 1) / kSlack * kSlack; }

  float* Values(float* room) const { return room + values; }
  // Where each value lies in the image.
  uint32_t* Places(float* room) const { return reinterpret_cast<uint32_t*>(room + places); }
  // Where each cell's values begin in the list.
  uint32_t* Starts(float* room) const { return reinterpret_cast<uint32_t*>(room + starts); }

  // Calls visit(block) to cover the kernel's lines [begin, end) in order.
  template <class Visit>
  void ForEachBlock(const Convolution& layer, int begin, int end, int floats, Visit visit) const {
    const int width = layer.kernel_width / cell_pixels;
    const int cells = std::max(1, floats / (cell_size * layer.tile()));
    const int lines = std::max(1, cells / width);
    for (int y = begin; y < end; y += lines) {
      for (int cell = 0; cell < width; cell += cells) {
        Block block = {y, std::min(lines, end - y), cell, std::min(cells, width - cell)};
        block.first = (y * width + cell) * cell_size;
        block.size = block.lines * block.cells * cell_size;
        visit(block);
      }
    }
  }

  int cell_pixels;
  int cell_size;
  int line_cells;
  int line_size;
  int max_listed;
  int values;
  int places;
  int starts;
  int size;
};

}  // namespace rlserve
