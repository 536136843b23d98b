// The k-armed testbed of Sutton and Barto, section 2.3, and the drifting one of exercise 2.5. Each
// pull is an episode, so the value of an arm is its mean at any discount.
#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/settings.h"
#include "envs/batched.h"
#include "envs/drawing/figures.h"
#include "envs/finite/mdp_builder.h"
#include "envs/finite/table.h"
#include "envs/registry.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

// The mean of each of the first arms, and a standard deviation of its rewards to either side.
Picture DrawArms(std::span<const double> means, double noise) {
  constexpr size_t kMostArms = 100, kMostLabels = 20;
  Picture picture(600, 340);
  picture.Text(
      {300, 24},
      absl::StrCat("What each arm pays",
                   means.size() > kMostArms ? absl::StrCat(", up to arm ", kMostArms - 1) : ""),
      20);
  means = means.first(std::min(means.size(), kMostArms));
  const auto [least, most] = std::ranges::minmax(means);
  const double reach = std::max({-least, most, 1e-9}) + noise;
  const double pitch = 520.0 / static_cast<double>(means.size());
  const auto height = [&](double reward) { return 175 - 120 * reward / reach; };
  picture.Line({{60, height(0)}, {580, height(0)}}, 1, Color::kGray);
  for (const double tick : {-reach, 0.0, reach}) {
    picture.Text({32, height(tick)}, Brief(tick), 13, Color::kGray);
  }
  for (size_t arm = 0; arm < means.size(); ++arm) {
    const double x = 60 + (static_cast<double>(arm) + 0.5) * pitch, mean = means[arm];
    const double width = std::min(pitch / 2, 18.0);
    picture.Line({{x, height(mean - noise)}, {x, height(mean + noise)}}, width, Color::kFaint);
    picture.Circle({x, height(mean)}, width / 2, mean == most ? Color::kGreen : Color::kBlue);
    if (means.size() <= kMostLabels || arm % 10 == 0) picture.Text({x, 322}, absl::StrCat(arm), 14);
  }
  return picture;
}

// The walk of the means has its own generator, so that every copy drifts alike and a learner can
// pool their rewards. It carries on from one episode to the next.
struct DriftingBandit : Dynamics {
  struct State {
    std::vector<double> means;
    Random walk = Random();

    void Serialize(Archive& archive) { archive(means, walk); }
  };

  size_t heap_bytes() const { return initial.means.size() * sizeof(double); }

  void Reset(State& state, const Start&, Random&) const {
    if (state.means.empty()) state = initial;
  }

  StepResult Step(State& state, Action action, Random& random) const {
    const double reward = state.means[action] + noise * random.Normal();
    for (double& mean : state.means) mean += drift * state.walk.Normal();
    return {reward, true};
  }

  void Observe(const State&, Observations& observations, int row) const {
    observations.values.leaf<int64_t>()[row] = 0;
  }

  Picture Draw(const State& state) const { return DrawArms(state.means, noise); }

  bool Valid(const State& state, bool) const {
    return state.means.size() == initial.means.size() &&
           std::ranges::all_of(state.means, [](double mean) { return std::abs(mean) < 1e30; });
  }

  State initial;
  double noise;
  double drift;
};

absl::StatusOr<std::shared_ptr<const Env>> MakeBandit(const v1::BanditOptions& options,
                                                      EnvSpec spec) {
  constexpr int kMaxArms = 10000;
  if (options.means_size() > kMaxArms) return TooLarge("means has more than ", kMaxArms, " arms");
  Random random(options.seed(), 0);
  std::vector<double> means(options.means().begin(), options.means().end());
  if (means.empty()) {
    means.resize(options.arms());
    for (double& mean : means) mean = options.mean() + options.spread() * random.Normal();
  }
  const int arms = static_cast<int>(means.size());

  if (options.drift() > 0) {
    spec.spaces = {Space::Discrete(1), Space::Discrete(arms)};
    return Batched(std::move(spec), DriftingBandit{.initial = {means, random},
                                                   .noise = options.noise(),
                                                   .drift = options.drift()});
  }
  MdpBuilder builder(1, arms);
  for (int arm = 0; arm < arms; ++arm) builder.Add(0, arm, {0, 1, means[arm], true});
  const auto draw = [means, noise = options.noise()](int) { return DrawArms(means, noise); };
  return MakeTableEnv(std::move(spec), {.mdp = std::move(builder).Build(),
                                        .reward_noise = std::vector(arms, options.noise()),
                                        .draw = draw});
}

}  // namespace

void RegisterBandit(EnvRegistry& registry) {
  AddEnv(registry, {.name = "Bandit-v0", .summary = "Find the best of some noisy arms"},
         Preset<v1::BanditOptions>(R"({"arms": 10, "spread": 1, "noise": 1})"), MakeBandit);
}

}  // namespace rlserve
