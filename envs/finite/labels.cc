#include "envs/finite/labels.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace rlserve {
namespace {

constexpr double kNotNumeric = std::numeric_limits<double>::infinity();

struct Label {
  bool IsWhole() const { return std::abs(value) < 1e15 && value == std::trunc(value); }

  std::string text;
  double value = kNotNumeric;
  size_t first_use = std::numeric_limits<size_t>::max();
  int32_t number = 0;
};

}  // namespace

int32_t Labels::Add(absl::string_view label) {
  const auto look_up = [&] {
    return numbers_.try_emplace(label, static_cast<int32_t>(numbers_.size())).first->second;
  };
  constexpr uint32_t kMaxShortcuts = 1 << 22;
  uint32_t value = kMaxShortcuts;
  const bool plain = std::from_chars(label.begin(), label.end(), value).ptr == label.end() &&
                     value < kMaxShortcuts && (label.size() == 1 || label[0] != '0');
  if (!plain) return look_up();
  if (value >= by_value_.size()) by_value_.resize(value + 1, -1);
  if (by_value_[value] < 0) by_value_[value] = look_up();
  return by_value_[value];
}

Labels::Order Labels::Sort(const std::vector<int32_t>& uses) && {
  std::vector<Label> labels(numbers_.size());
  for (const auto& [text, number] : std::exchange(numbers_, {})) {
    labels[number] = {.text = text, .number = number};
    if (double value = 0; absl::SimpleAtod(text, &value) && std::isfinite(value)) {
      labels[number].value = value;
    }
  }
  for (size_t i = uses.size(); i-- > 0;) labels[uses[i]].first_use = i;

  if (std::ranges::all_of(labels, &Label::IsWhole)) {
    for (Label& label : labels) {
      // As programs write them, 2.0 and 1e+05. But 2E1 is more likely a code.
      if (label.text.find_first_of(".+") != std::string::npos) {
        label.text = absl::StrCat(static_cast<int64_t>(label.value));
      }
    }
  }
  std::ranges::sort(labels, [](const Label& a, const Label& b) {
    if (a.value != b.value) return a.value < b.value;
    if (a.value != kNotNumeric) return a.text < b.text;
    return std::tie(a.first_use, a.number) < std::tie(b.first_use, b.number);
  });

  Order order = {.positions = std::vector<int32_t>(labels.size())};
  bool counts_from_zero = true;
  for (Label& label : labels) {
    if (order.names.empty() || order.names.back() != label.text) {
      counts_from_zero &= label.text == absl::StrCat(order.count++);
      order.names.push_back(std::move(label.text));
    }
    order.positions[label.number] = order.count - 1;
  }
  if (counts_from_zero) order.names = {};
  return order;
}

}  // namespace rlserve
