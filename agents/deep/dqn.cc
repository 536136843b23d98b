// Deep Q-learning (Mnih et al., 2015), and with all its switches on, Rainbow (Hessel et al., 2018).
#include <algorithm>
#include <limits>
#include <memory>
#include <optional>
#include <utility>

#include "agents/deep/q_policy.h"
#include "agents/deep/q_trainer.h"
#include "agents/deep/replay_learner.h"
#include "agents/deep/scouting.h"
#include "agents/registry.h"
#include "agents/replay/priorities.h"
#include "agents/schedule.h"
#include "core/archive.h"
#include "core/settings.h"
#include "rlserve/v1/dqn_settings.pb.h"

namespace rlserve {
namespace {

using Settings = v1::DqnSettings;

// A transition that was fitted exactly may not stay so.
constexpr double kMinPriority = 1e-6;

QTrainer::Options TrainerOptions(const Settings& settings, Team* team) {
  QTrainer::Options options = {
      .double_q = settings.double_q(),
      .follow_targets =
          settings.categorical() ? settings.support().empty() : settings.normalize_values(),
      .noise_scale = settings.noisy() ? settings.noise_scale() : 0,
      .optimizer = OptimizerOptions(settings.optimizer(), settings.max_gradient_norm(), team),
      .team = team};
  if (settings.loss() != Settings::LOSS_SQUARED) {
    options.huber_threshold = settings.huber_threshold();
  }
  return options;
}

class Dqn : public ReplayLearner {
 public:
  Dqn(const Settings& settings, const LearnerContext& context, const Enumeration& actions,
      ObservationEncoder encoder, const QFunction& initial, Replay replay, const Random& random)
      : ReplayLearner(settings, context.spaces, std::move(encoder), std::move(replay)),
        settings_(settings),
        learning_rate_(Schedule::From(settings.learning_rate())),
        epsilon_(Schedule::From(settings.epsilon())),
        importance_exponent_(Schedule::From(settings.importance_exponent())),
        actions_(actions),
        random_(random),
        batch_(context.spaces),
        drawn_(settings.batch_size()),
        weights_(settings.batch_size(), 1),
        trainer_(TrainerOptions(settings, context.team), actions, initial),
        scouting_(settings.scout_steps()),
        served_(initial),
        noisy_(settings.noisy() ? std::optional(initial) : std::nullopt),
        policy_(actions, initial, noisy_, epsilon_.At(0)) {
    if (settings.prioritized()) {
      priorities_.emplace(settings.replay_capacity(), settings.priority_exponent());
    }
  }

  LearnerTraits traits() const override {
    return {.default_steps = encoder().images().empty() ? 300'000 : 1'000'000,
            .keep_best = settings_.keep_best(),
            .off_policy = true,
            .workers = worker_traits()};
  }

  const Policy& policy() const override { return policy_; }
  int64_t weights_version() const override { return rounds_; }

  std::unique_ptr<Policy> Freeze() const override {
    auto frozen = std::make_unique<QPolicy>(actions_, served_, noisy_, policy_.epsilon());
    frozen->PublishScout(scouting_.scout());
    return frozen;
  }

  LearnerReport Report() const override {
    return {.updates = trainer_.updates(),
            .parameters = served_.network().parameter_count(),
            .statistics = {{"loss", trainer_.loss()},
                           {"epsilon", policy_.epsilon()},
                           {"replay_size", replay().size()},
                           {"target_copies", target_copies_}}};
  }

  void Serialize(Archive& archive) override {
    ReplayLearner::Serialize(archive);
    archive(rounds_, target_copies_, random_, trainer_, served_);
    scouting_.Serialize(archive, served_);
    if (priorities_) archive(*priorities_);
    if (noisy_) archive(*noisy_);
    archive.Require(!priorities_ || priorities_->end() <= replay().end(),
                    "the count of priorities");
    archive.Require(rounds_ >= 0, "the count of rounds");
    if (!archive.reading() || !archive.ok()) return;
    served_changed_ = true;
    noisy_changed_ = noisy_.has_value();
    Publish();
    policy_.PublishScout(scouting_.scout());
  }

 private:
  void Notice(const Transitions& transitions, int row) override {
    if (scouting_.Observe(transitions, row, served_, random_)) {
      policy_.PublishScout(scouting_.scout());
    }
  }

  void Publish() override {
    if (std::exchange(served_changed_, false)) policy_.Publish(served_);
    if (std::exchange(noisy_changed_, false)) policy_.PublishNoisy(*noisy_);
    policy_.set_epsilon(epsilon_.At(steps()));
  }

  // Each of these returns false if learning has diverged.
  bool TakeStep(bool round_due) override {
    if (steps() % settings_.target_interval() == 0) {
      trainer_.CopyToTarget();
      ++target_copies_;
    }
    if (round_due && !RunRound()) return false;
    if (noisy_ && steps() % settings_.noise_interval() == 0) {
      trainer_.Perturb(random_, *noisy_ = served_);
      noisy_changed_ = true;
    }
    return true;
  }

  bool Update() {
    if (priorities_) {
      priorities_->Follow(replay().begin(), replay().end());
      priorities_->Draw(random_, importance_exponent_.At(steps()), drawn_, weights_);
      replay().Gather(drawn_, batch_);
    } else {
      replay().Sample(random_, batch_);
    }
    if (!trainer_.Update(batch_, weights_, learning_rate_.At(steps()), random_)) return false;
    for (int row = 0; priorities_ && row < batch_.rows(); ++row) {
      priorities_->Set(drawn_[row], trainer_.errors()[row] + kMinPriority);
    }
    return true;
  }

  bool RunRound() {
    QFunction& online = trainer_.online();
    online.set_encoder(encoder());
    batch_.Resize(settings_.batch_size());
    for (int update = 0; update < settings_.updates_per_round(); ++update) {
      if (!Update()) return false;
    }
    // A distribution's values stay within its support, so only its loss shows that it is lost.
    constexpr double kHopelessCrossEntropy = 1e4;
    if (settings_.categorical() && trainer_.loss() > kHopelessCrossEntropy) return false;
    if (HaveDiverged(online.parameters())) return false;
    served_.MoveToward(online, 1 / (1 + settings_.averaging() * static_cast<double>(rounds_++)));
    served_changed_ = true;
    return true;
  }

  const Settings settings_;
  const Schedule learning_rate_;
  const Schedule epsilon_;
  const Schedule importance_exponent_;
  const Enumeration actions_;

  int64_t rounds_ = 0;
  int64_t target_copies_ = 0;
  Random random_;
  std::optional<Priorities> priorities_;
  Experience batch_;
  std::vector<int64_t> drawn_;
  std::vector<float> weights_;
  QTrainer trainer_;
  Scouting scouting_;
  // What the policy is a copy of. Only a sound round changes it.
  QFunction served_;
  // `served_` with a draw of the noise.
  std::optional<QFunction> noisy_;
  bool served_changed_ = false;
  bool noisy_changed_ = false;
  QPolicy policy_;
};

// With images an update costs far more, and a tower has its own hidden layers. Noise would take
// several more passes over all the weights at each update.
Settings AdaptToImages(const Space& observations, Settings settings) {
  const std::vector<Image> images = ImagesOf(observations);
  if (images.empty()) return settings;
  settings = Preset(R"({
    "learning_rate": {"start": 1e-3, "end": 1e-4, "power": 1, "visits": 100000},
    "epsilon": {"start": 1, "end": 0.01, "steps": 30000}, "scout_steps": 0, "noisy": false,
    "hidden": [], "warmup_steps": 2000, "batch_size": 32, "update_interval": 16,
    "updates_per_round": 4, "target_interval": 1000, "averaging": 0.005,
    "importance_exponent": {"start": 0.4, "end": 1, "steps": 3000000}
  })",
                    settings);
  // Several parts need a layer in which to meet.
  if (observations.leaves().size() > 1) settings.add_hidden(128);
  if (std::ranges::none_of(images, &Image::large)) {
    settings.set_n_step(std::min(settings.n_step(), 3));
    return settings;
  }
  return Preset(R"({"learning_rate": {"start": 3e-4, "end": 5e-5, "power": 1, "visits": 300000}})",
                settings);
}

Settings DqnDefaults(const Spaces& spaces) {
  auto settings = Preset<Settings>(R"({
    "discount": 0.99,
    "learning_rate": {"start": 1e-3, "end": 1e-4, "power": 1, "visits": 20000},
    "epsilon": {"start": 1, "end": 0.05, "steps": 10000}, "scout_steps": 200,
    "hidden": [64, 64], "dueling": true, "normalize_observations": true, "normalize_values": true,
    "warmup_steps": 500, "batch_size": 64, "update_interval": 2, "updates_per_round": 1,
    "target_interval": 100, "n_step": 1, "double_q": false,
    "loss": "huber", "huber_threshold": 30, "optimizer": "adam", "max_gradient_norm": 10,
    "averaging": 0.02, "keep_best": true,
    "prioritized": false, "priority_exponent": 0.5,
    "importance_exponent": {"start": 0.5, "end": 1, "steps": 50000},
    "categorical": false, "atoms": 32, "noisy": false, "noise_scale": 0.1, "noise_interval": 16
  })");
  settings.set_replay_capacity(DefaultReplayCapacity(spaces));
  return AdaptToImages(spaces.observation, settings);
}

Settings RainbowDefaults(const Spaces& spaces) {
  return AdaptToImages(spaces.observation, Preset(R"({
    "double_q": true, "prioritized": true, "n_step": 5, "categorical": true, "noisy": true,
    "epsilon.end": 0.03, "learning_rate.visits": 100000, "hidden": [64, 64, 64, 64],
    "target_interval": 32
  })",
                                                  DqnDefaults(spaces)));
}

// The units of a new network's outputs.
absl::StatusOr<ValueUnits> FirstUnits(const Settings& settings) {
  const auto& support = settings.support();
  if (!support.empty() && !(support.size() == 2 && support[1] - support[0] >= 1e-100)) {
    return Invalid("support must be two returns, the lowest and then the highest, or be empty");
  }
  if (!settings.categorical()) return ValueUnits();
  return support.empty() ? ValueUnits::OfSupport(-1, 1, settings.atoms())
                         : ValueUnits::OfSupport(support[0], support[1], settings.atoms());
}

absl::StatusOr<std::unique_ptr<Learner>> Make(const Settings& settings,
                                              const LearnerContext& context) {
  const Spaces& spaces = context.spaces;
  ASSIGN_OR_RETURN(const Enumeration actions,
                   Enumeration::Of(spaces.action, Enumeration::kMaxActions, "actions"));
  ASSIGN_OR_RETURN(ObservationEncoder encoder,
                   ObservationEncoder::Make(spaces.observation, settings.normalize_observations()));
  ASSIGN_OR_RETURN(Replay replay,
                   MakeReplay(spaces, settings.replay_capacity(), context.allowance));
  ASSIGN_OR_RETURN(const ValueUnits units, FirstUnits(settings));
  const QFunction::Heads heads = {.actions = static_cast<int>(actions.count()),
                                  .dueling = settings.dueling(),
                                  .atoms = settings.categorical() ? settings.atoms() : 1};
  ASSIGN_OR_RETURN(QFunction initial,
                   QFunction::Make(encoder, {settings.hidden().begin(), settings.hidden().end()},
                                   heads, context.allowance));
  initial.set_units(units);
  RETURN_IF_ERROR(
      CheckBatchSize(settings.batch_size(), initial.network().floats_per_row(), context.allowance));
  Random random(settings.seed());
  // While the units of the rewards are unknown, the only neutral first value is 0.
  initial.network().Initialize(initial.parameters(), random, settings.normalize_values() ? 0 : 1);
  return std::make_unique<Dqn>(settings, context, actions, std::move(encoder), initial,
                               std::move(replay), random);
}

}  // namespace

void RegisterDqn(AlgorithmRegistry& registry) {
  registry.Add(Algorithm::Of(
      "dqn", "Deep Q-learning with replay, for any observations and finitely many actions",
      DqnDefaults, Make));
  registry.Add(Algorithm::Of(
      "rainbow", "dqn with double Q, priorities, dueling, n steps, distributions and noise",
      RainbowDefaults, Make));
}

}  // namespace rlserve
