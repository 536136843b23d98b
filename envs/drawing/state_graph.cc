#include "envs/drawing/state_graph.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "envs/drawing/figures.h"

namespace rlserve {
namespace {

constexpr int kMostNodes = 12;
constexpr int kMostOutcomes = 256;  // That are looked at, of each state.
constexpr Spot kHalfNode = {56, 17};

// In the order of its outcomes, without itself.
std::vector<int> Successors(const Mdp& mdp, int state) {
  const int first = mdp.first_outcome[mdp.first_choice[state]];
  const int count = mdp.first_outcome[mdp.first_choice[state + 1]] - first;
  std::vector<int> successors;
  for (int outcome = first; outcome < first + std::min(count, kMostOutcomes); ++outcome) {
    const int next = mdp.next_states[outcome];
    if (next != state && std::ranges::count(successors, next) == 0) successors.push_back(next);
  }
  return successors;
}

std::vector<int> ShownStates(const Mdp& mdp, int state) {
  std::vector<int> states(std::min(mdp.state_count(), kMostNodes));
  std::iota(states.begin(), states.end(), 0);
  if (mdp.state_count() <= kMostNodes) return states;
  states = Successors(mdp, state);
  states.insert(states.begin(), state);
  states.resize(std::min<size_t>(states.size(), kMostNodes));
  return states;
}

std::string Label(const Mdp& mdp, int state, size_t most_bytes) {
  if (mdp.state_names.empty()) return absl::StrCat(state);
  const std::string& name = mdp.state_names[state];
  if (name.size() <= most_bytes) return name;
  size_t length = most_bytes - 2;
  while (length > 0 && (name[length] & 0xc0) == 0x80) --length;
  return name.substr(0, length) + "...";
}

// From the edge of one node to the edge of another.
void Join(Picture& picture, Spot from, Spot to, double width, Color color) {
  const Spot way = to - from;
  const double inside =
      1 / std::max(std::abs(way.x) / (kHalfNode.x + 4), std::abs(way.y) / (kHalfNode.y + 4));
  picture.Arrow(from + way * inside, to - way * inside, width, color);
}

}  // namespace

Picture DrawStateGraph(const Mdp& mdp, int state) {
  const std::vector<int> shown = ShownStates(mdp, state);
  const auto place = [&](int node) {
    const auto index = static_cast<double>(std::ranges::find(shown, node) - shown.begin());
    const Spot way = Toward(2 * std::numbers::pi * index / static_cast<double>(shown.size()));
    return Spot{320 + 255 * way.x, 250 + 180 * way.y};
  };
  Picture picture(640, 460);
  picture.Text(
      {320, 24},
      absl::StrCat("In ", Label(mdp, state, 32), ", one of ", mdp.state_count(), " states"), 18);
  const auto add_arrows = [&](int from, double width, Color color) {
    for (const int to : Successors(mdp, from)) {
      if (std::ranges::count(shown, to) > 0) Join(picture, place(from), place(to), width, color);
    }
  };
  for (const int node : shown) add_arrows(node, 2.5, Color::kFaint);
  add_arrows(state, 3, Color::kOrange);
  for (const int node : shown) {
    const Color fill = node == state          ? Color::kOrange
                       : mdp.IsTerminal(node) ? Color::kGreen
                                              : Color::kFaint;
    picture.Rectangle(place(node) - kHalfNode, place(node) + kHalfNode, fill, kHalfNode.y);
    picture.Text(place(node), Label(mdp, node, 12), 15,
                 fill == Color::kFaint ? Color::kInk : Color::kBlack);
  }
  return picture;
}

}  // namespace rlserve
