// Gymnasium's spaces.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/dtype.h"

namespace rlserve {

// A set of observations or actions: a tree whose leaves are arrays. An element is `size()` numbers,
// leaf after leaf, each with inclusive bounds. Immutable, and as cheap to copy as a shared_ptr.
//
// The factories trust their arguments; SpaceFromProto checks what comes from outside.
class Space {
 public:
  enum class Kind : uint8_t { kDiscrete, kBox, kMultiDiscrete, kMultiBinary, kTuple, kDict };

  struct Leaf {
    Kind kind;
    DType dtype;
    std::vector<int64_t> shape;
    int size;          // The numbers in one element.
    int offset;        // Where they begin among those of the whole space.
    std::string path;  // How errors name it: "", "[1]" or ".stock".
  };

  // An empty tuple.
  Space();

  static Space Discrete(int64_t n, int64_t start = 0);
  // The bounds have one entry per element. `shape` defaults to one axis.
  static Space Box(std::vector<double> low, std::vector<double> high,
                   DType dtype = DType::kFloat32);
  static Space Box(std::vector<double> low, std::vector<double> high, DType dtype,
                   std::vector<int64_t> shape);
  static Space MultiDiscrete(const std::vector<int64_t>& counts, std::vector<int64_t> starts = {},
                             std::vector<int64_t> shape = {});
  static Space MultiBinary(std::vector<int64_t> shape);
  static Space Tuple(std::vector<Space> children);
  static Space Dict(std::vector<std::pair<std::string, Space>> entries);

  Kind kind() const { return node_->kind; }
  std::span<const Space> children() const { return node_->children; }
  std::span<const std::string> keys() const { return node_->keys; }
  std::span<const Leaf> leaves() const { return node_->leaves; }

  int size() const { return static_cast<int>(node_->low.size()); }
  // Infinite where a real Box is unbounded. A real element may lie beyond its bounds.
  std::span<const double> low() const { return node_->low; }
  std::span<const double> high() const { return node_->high; }

  // The flags in one row of an action mask: one for each choice of each number outside a Box.
  int64_t mask_width() const { return node_->mask_width; }
  // How many elements it has, which is infinite if any leaf is real.
  double Count() const;

  // Close to Gymnasium's repr, and short even for an image.
  std::string ToString() const;
  bool operator==(const Space& other) const;

 private:
  struct Node {
    Kind kind = Kind::kTuple;
    std::vector<Space> children;
    std::vector<std::string> keys;
    std::vector<Leaf> leaves;
    std::vector<double> low;
    std::vector<double> high;
    int64_t mask_width = 0;
  };

  explicit Space(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}
  static Space Array(Kind kind, DType dtype, std::vector<int64_t> shape, std::vector<double> low,
                     std::vector<double> high);
  static Space Composite(Kind kind, std::vector<Space> children, std::vector<std::string> keys);

  std::shared_ptr<const Node> node_;
};

// What an agent sees and does.
struct Spaces {
  Space observation;
  Space action;

  bool operator==(const Spaces&) const = default;
};

}  // namespace rlserve
