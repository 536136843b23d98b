#include "core/space.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace rlserve {
namespace {

// A short list whole, a constant one as its value, and a long one by its first entries.
std::string Abridge(std::span<const double> numbers) {
  constexpr size_t kShown = 8;
  if (std::ranges::adjacent_find(numbers, std::not_equal_to()) == numbers.end()) {
    return absl::StrCat(numbers[0]);
  }
  return absl::StrCat("[", absl::StrJoin(numbers.first(std::min(kShown, numbers.size())), ", "),
                      numbers.size() > kShown ? ", ...]" : "]");
}

}  // namespace

Space::Space() {
  static const auto kEmpty = std::make_shared<const Node>();
  node_ = kEmpty;
}

Space Space::Array(Kind kind, DType dtype, std::vector<int64_t> shape, std::vector<double> low,
                   std::vector<double> high) {
  Node node{.kind = kind};
  node.leaves.push_back({kind, dtype, std::move(shape), static_cast<int>(low.size()), 0, ""});
  for (size_t i = 0; i < low.size() && kind != Kind::kBox; ++i) {
    node.mask_width += static_cast<int64_t>(high[i] - low[i]) + 1;
  }
  node.low = std::move(low);
  node.high = std::move(high);
  return Space(std::move(node));
}

Space Space::Composite(Kind kind, std::vector<Space> children, std::vector<std::string> keys) {
  Node node{.kind = kind, .children = std::move(children), .keys = std::move(keys)};
  for (size_t i = 0; i < node.children.size(); ++i) {
    const Space& child = node.children[i];
    const std::string step = kind == Kind::kDict ? "." + node.keys[i] : absl::StrCat("[", i, "]");
    for (Leaf leaf : child.leaves()) {
      leaf.offset += static_cast<int>(node.low.size());
      leaf.path.insert(0, step);
      node.leaves.push_back(std::move(leaf));
    }
    node.low.insert(node.low.end(), child.low().begin(), child.low().end());
    node.high.insert(node.high.end(), child.high().begin(), child.high().end());
    node.mask_width += child.mask_width();
  }
  return Space(std::move(node));
}

Space Space::Discrete(int64_t n, int64_t start) {
  return Array(Kind::kDiscrete, DType::kInt64, {}, {static_cast<double>(start)},
               {static_cast<double>(start + n - 1)});
}

Space Space::Box(std::vector<double> low, std::vector<double> high, DType dtype) {
  const auto size = static_cast<int64_t>(low.size());
  return Box(std::move(low), std::move(high), dtype, {size});
}

Space Space::Box(std::vector<double> low, std::vector<double> high, DType dtype,
                 std::vector<int64_t> shape) {
  // Bounds are kept as the type holds them, so that equal spaces compare equal.
  VisitDType(dtype, [&]<class T>(T) {
    const auto lowest = static_cast<double>(std::numeric_limits<T>::lowest());
    const auto highest =
        dtype == DType::kBool ? 1 : static_cast<double>(std::numeric_limits<T>::max());
    for (std::vector<double>* bounds : {&low, &high}) {
      for (double& bound : *bounds) {
        bound = IsReal(dtype) ? static_cast<double>(static_cast<T>(bound))
                              : std::clamp(bound, lowest, highest);
      }
    }
  });
  return Array(Kind::kBox, dtype, std::move(shape), std::move(low), std::move(high));
}

Space Space::MultiDiscrete(const std::vector<int64_t>& counts, std::vector<int64_t> starts,
                           std::vector<int64_t> shape) {
  starts.resize(counts.size());
  if (shape.empty()) shape = {static_cast<int64_t>(counts.size())};
  std::vector<double> low(starts.begin(), starts.end());
  std::vector<double> high;
  for (size_t i = 0; i < counts.size(); ++i) {
    high.push_back(static_cast<double>(starts[i] + counts[i] - 1));
  }
  return Array(Kind::kMultiDiscrete, DType::kInt64, std::move(shape), std::move(low),
               std::move(high));
}

Space Space::MultiBinary(std::vector<int64_t> shape) {
  const int64_t size = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
  return Array(Kind::kMultiBinary, DType::kInt8, std::move(shape), std::vector<double>(size, 0),
               std::vector<double>(size, 1));
}

Space Space::Tuple(std::vector<Space> children) {
  return Composite(Kind::kTuple, std::move(children), {});
}

Space Space::Dict(std::vector<std::pair<std::string, Space>> entries) {
  std::vector<std::string> keys;
  std::vector<Space> children;
  for (auto& [key, child] : entries) {
    keys.push_back(std::move(key));
    children.push_back(std::move(child));
  }
  return Composite(Kind::kDict, std::move(children), std::move(keys));
}

double Space::Count() const {
  if (std::ranges::any_of(leaves(), IsReal, &Leaf::dtype)) {
    return std::numeric_limits<double>::infinity();
  }
  double count = 1;
  for (int i = 0; i < size(); ++i) count *= high()[i] - low()[i] + 1;
  return count;
}

std::string Space::ToString() const {
  const auto shape = [&] { return absl::StrCat("(", absl::StrJoin(leaves()[0].shape, ", "), ")"); };
  switch (kind()) {
    case Kind::kDiscrete:
      return absl::StrCat(
          "Discrete(", mask_width(),
          low()[0] == 0 ? "" : absl::StrCat(", start=", static_cast<int64_t>(low()[0])), ")");
    case Kind::kBox:
      return absl::StrCat("Box(", Abridge(low()), ", ", Abridge(high()), ", ", shape(), ", ",
                          NameOf(leaves()[0].dtype), ")");
    case Kind::kMultiDiscrete:
      return absl::StrCat("MultiDiscrete(", Abridge(low()), " to ", Abridge(high()), ", ", shape(),
                          ")");
    case Kind::kMultiBinary: return "MultiBinary" + shape();
    case Kind::kTuple:
    case Kind::kDict: break;
  }
  constexpr size_t kLongest = 400;
  std::string text = kind() == Kind::kDict ? "Dict(" : "Tuple(";
  for (size_t i = 0; i < children().size(); ++i) {
    if (text.size() > kLongest) return text + ", ...)";
    absl::StrAppend(&text, i == 0 ? "" : ", ", kind() == Kind::kDict ? keys()[i] + ": " : "",
                    children()[i].ToString());
  }
  return text + ")";
}

bool Space::operator==(const Space& other) const {
  if (node_ == other.node_) return true;
  if (kind() != other.kind()) return false;
  if (kind() == Kind::kTuple || kind() == Kind::kDict) {
    return node_->keys == other.node_->keys && node_->children == other.node_->children;
  }
  return leaves()[0].dtype == other.leaves()[0].dtype &&
         leaves()[0].shape == other.leaves()[0].shape && node_->low == other.node_->low &&
         node_->high == other.node_->high;
}

}  // namespace rlserve
