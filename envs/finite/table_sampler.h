// Steps through a table.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <vector>

#include "envs/dynamics.h"
#include "envs/finite/table.h"

namespace rlserve {

// Like Gymnasium, it spends one draw on every reset and every step, even a certain one, and takes
// the first outcome at which the running sum of probabilities passes the draw.
class TableSampler : public Dynamics {
 public:
  struct State {
    int32_t index = 0;
    double probability = 1;  // Of the outcome that led here.

    void Serialize(Archive& archive) { archive(index, probability); }
  };

  explicit TableSampler(EnvTable table);

  const std::shared_ptr<const FiniteModel>& model() const { return model_; }
  // `spec` with the spaces, masks and infos of the table.
  EnvSpec Describe(EnvSpec spec) const;

  void Reset(State& state, const Start&, Random& random) const {
    state = {start_states_[Pick(start_sums_.data(), start_sums_.size(), random.Uniform())]};
  }
  void Enter(State& state, int model_state, Random&) const { state = {model_state}; }

  bool restricts_actions() const { return restricts_actions_; }
  bool Allows(const State& state, Action action) const {
    return !restricts_actions_ || model_->masks.row(state.index)[action - first_action_];
  }

  StepResult Step(State& state, Action action, Random& random) const {
    const Mdp& mdp = model_->mdp;
    const int choice = mdp.FindChoice(state.index, static_cast<int>(action - first_action_));
    const int first = mdp.first_outcome[choice];
    // A large table comes from memory, and its arrays can do so side by side.
    __builtin_prefetch(&mdp.next_states[first]);
    __builtin_prefetch(&mdp.probabilities[first]);
    __builtin_prefetch(&mdp.rewards[first]);
    __builtin_prefetch(&mdp.terminated[first]);
    const int outcome =
        first + Pick(&sums_[first], mdp.first_outcome[choice + 1] - first, random.Uniform());
    state = {mdp.next_states[outcome], mdp.probabilities[outcome]};
    double reward = mdp.rewards[outcome];
    if (!reward_noise_.empty()) reward += reward_noise_[choice] * random.Normal();
    return {reward, mdp.terminated[outcome] != 0};
  }

  void Observe(const State& state, Observations& observations, int row) const {
    const FiniteModel& model = *model_;
    if (shows_one_number_) {
      observations.values.leaf<int64_t>()[row] = model.observations.leaf<int64_t>()[state.index];
    } else {
      observations.values.CopyRow(row, model.observations, state.index);
    }
    if (shows_probability_) observations.infos[row] = state.probability;
    if (const size_t width = model.masks.width; width > 0) {
      CopyFlags(&model.masks.legal[state.index * width], width,
                &observations.masks.legal[row * width]);
    }
  }

  bool Valid(const State& state, bool live) const;
  Picture Draw(const State& state) const;

 private:
  // A call to memcpy would cost a good part of a step, so a short mask moves as two words that may
  // overlap.
  static void CopyFlags(const uint8_t* from, size_t count, uint8_t* to) {
    if (count >= 4 && count <= 8) {
      std::memcpy(to, from, 4);
      std::memcpy(to + count - 4, from + count - 4, 4);
    } else {
      std::memcpy(to, from, count);
    }
  }

  // The first of `count` running sums that is above `draw`, or else the last. The search has no
  // branch that depends on the draw.
  static int Pick(const double* sums, size_t count, double draw) {
    constexpr size_t kWays = 8;
    size_t first = 0;
    // A long list is probed in several places at once, so that the waits for memory overlap.
    while (count >= 4 * kWays) {
      const size_t step = count / kWays;
      size_t passed = 0;
      for (size_t way = 1; way < kWays; ++way) passed += sums[first + way * step - 1] <= draw;
      first += passed * step;
      count -= (kWays - 1) * step;
    }
    for (; count > 1; count -= count / 2) {
      first += (sums[first + count / 2 - 1] <= draw) * (count / 2);
    }
    return static_cast<int>(first);
  }

  std::shared_ptr<const FiniteModel> model_;
  std::vector<double> sums_;  // Per outcome: the running sum of its choice's probabilities.
  std::vector<int32_t> start_states_;
  std::vector<double> start_sums_;
  std::vector<double> reward_noise_;
  std::function<Picture(int state)> draw_;
  int first_action_;
  bool shows_probability_;
  bool shows_one_number_;
  bool restricts_actions_;
};

}  // namespace rlserve
