#include "tests/envs/driver.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "envs/registry.h"
#include "google/protobuf/util/json_util.h"
#include "rlserve/v1/env.pb.h"

namespace rlserve {

google::protobuf::Struct Json(const std::string& text) {
  google::protobuf::Struct object;
  EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(text, &object).ok()) << text;
  return object;
}

absl::StatusOr<std::shared_ptr<const Env>> Make(const std::string& id, const std::string& options) {
  v1::EnvConfig config;
  config.set_id(id);
  *config.mutable_options() = Json(options);
  return MakeEnv(BuiltinEnvs(), config);
}

std::vector<double> Row(const Batch& batch, int row) {
  std::vector<double> numbers(batch.space().size());
  batch.Read(row, numbers);
  return numbers;
}

Driver::Driver(const Env& env, const VectorOptions& options)
    : spec(env.spec()), size(options.size), batch(Must(env.MakeVector(options))), last(spec) {}

absl::Status Driver::Reset(uint64_t seed, std::map<std::string, double> options) {
  std::vector<std::optional<uint64_t>> seeds(size);
  std::iota(seeds.begin(), seeds.end(), seed);
  return batch->Reset({.seeds = seeds, .options = std::move(options)}, last.observations);
}

absl::Status Driver::Step(const std::vector<double>& actions) {
  Batch rows(spec.spaces.action, size);
  const size_t width = spec.spaces.action.size();
  for (int row = 0; row < size; ++row)
    rows.Write(row, std::span(actions).subspan(row * width, width));
  return batch->Step(rows, last);
}

void Driver::AddRandomAction(int row, Random& random, std::vector<double>& actions) const {
  const Space& space = spec.spaces.action;
  std::span<const uint8_t> mask = last.observations.masks.row(row);
  for (int i = 0; i < space.size(); ++i) {
    const double low = space.low()[i], high = space.high()[i];
    if (IsReal(space.leaves()[0].dtype)) {
      actions.push_back(std::isfinite(high - low) ? random.Uniform(low, high)
                                                  : std::clamp(random.Normal(), low, high));
      continue;
    }
    const auto count = static_cast<uint32_t>(high - low) + 1;
    const std::span<const uint8_t> legal = mask.first(mask.empty() ? 0 : count);
    if (!legal.empty() && std::ranges::count(legal, 1) == 0)
      throw std::runtime_error("nothing is legal");
    uint32_t choice = random.Below(count);
    while (!legal.empty() && !legal[choice]) choice = random.Below(count);
    actions.push_back(low + choice);
    mask = mask.subspan(legal.size());
  }
}

std::vector<std::vector<double>> Driver::Play(int steps, uint64_t seed) {
  std::vector<std::vector<double>> histories(size);
  std::vector<Random> generators;
  for (int row = 0; row < size; ++row) generators.emplace_back(seed + row);
  const size_t infos = spec.info_keys.size();
  for (int step = 0; step < steps; ++step) {
    std::vector<double> actions;
    for (int row = 0; row < size; ++row) AddRandomAction(row, generators[row], actions);
    EXPECT_OK(Step(actions));
    for (int row = 0, final_row = 0; row < size; ++row) {
      std::vector<double>& history = histories[row];
      const auto record = [&](const Observations& shown, int index) {
        for (const double number : Row(shown.values, index)) history.push_back(number);
        for (const uint8_t legal : shown.masks.row(index)) history.push_back(legal);
        for (size_t i = 0; i < infos; ++i) history.push_back(shown.infos[index * infos + i]);
      };
      record(last.observations, row);
      history.insert(history.end(),
                     {last.rewards[row], 1.0 * last.terminated[row], 1.0 * last.truncated[row]});
      if ((last.terminated[row] || last.truncated[row]) &&
          !last.final_observations.values.empty()) {
        record(last.final_observations, final_row++);
      }
    }
  }
  return histories;
}

std::vector<double> Values(const Mdp& mdp, double discount, int sweeps,
                           const std::function<double(int, int)>& policy) {
  std::vector<double> values(mdp.state_count());
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    const std::vector<double> old = values;
    for (int state = 0; state < mdp.state_count(); ++state) {
      if (mdp.IsTerminal(state)) continue;
      values[state] = policy ? 0 : -INFINITY;
      for (int choice = mdp.first_choice[state]; choice < mdp.first_choice[state + 1]; ++choice) {
        double value = 0;
        for (int i = mdp.first_outcome[choice]; i < mdp.first_outcome[choice + 1]; ++i) {
          const double later = mdp.terminated[i] ? 0 : old[mdp.next_states[i]];
          value += mdp.probabilities[i] * (mdp.rewards[i] + discount * later);
        }
        values[state] = policy ? values[state] + policy(state, mdp.actions[choice]) * value
                               : std::max(values[state], value);
      }
    }
  }
  return values;
}

double AtStart(const Mdp& mdp, const std::vector<double>& values) {
  return std::inner_product(values.begin(), values.end(), mdp.start.begin(), 0.0);
}

}  // namespace rlserve
