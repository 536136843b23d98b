// Deep Q-learning (Mnih et al., 2015), and with all its switches on, Rainbow (Hessel et al., 2018).
#include <algorithm>
#include <limits>
#include <memory>
#include <optional>
#include <utility>

#include "agents/deep/q_policy.h"
#include "agents/deep/q_trainer.h"
#include "agents/deep/scouting.h"
#include "agents/registry.h"
#include "agents/replay/priorities.h"
#include "agents/replay/replay.h"
#include "agents/replay/step_windows.h"
#include "agents/schedule.h"
#include "core/archive.h"
#include "core/settings.h"
#include "rlserve/v1/dqn_settings.pb.h"

namespace rlserve {
namespace {

using Settings = v1::DqnSettings;

constexpr int64_t kDefaultReplayBytes = int64_t{1} << 30;
constexpr int64_t kMaxBatchFloats = 1 << 26;
// Weights this long have left any useful range. They may take a while to overflow, and the values
// of a distribution never do.
constexpr float kMaxSquaredWeights = 1e12F;
// A transition that was fitted exactly may not stay so.
constexpr double kMinPriority = 1e-6;

QTrainer::Options TrainerOptions(const Settings& settings, Team* team) {
  QTrainer::Options options = {
      .double_q = settings.double_q(),
      .follow_targets =
          settings.categorical() ? settings.support().empty() : settings.normalize_values(),
      .noise_scale = settings.noisy() ? settings.noise_scale() : 0,
      .optimizer = {.max_gradient_norm = settings.max_gradient_norm(), .team = team},
      .team = team};
  if (settings.loss() != Settings::LOSS_SQUARED) {
    options.huber_threshold = settings.huber_threshold();
  }
  if (settings.optimizer() == Settings::OPTIMIZER_SGD) {
    options.optimizer.kind = Optimizer::Kind::kSgd;
  } else if (settings.optimizer() == Settings::OPTIMIZER_RMSPROP) {
    options.optimizer.kind = Optimizer::Kind::kRmsProp;
    options.optimizer.square_decay = 0.99;
  }
  return options;
}

class Dqn : public Learner {
 public:
  Dqn(const Settings& settings, const LearnerContext& context, const Enumeration& actions,
      ObservationEncoder encoder, const QFunction& initial, Replay replay, const Random& random)
      : settings_(settings),
        learning_rate_(Schedule::From(settings.learning_rate())),
        epsilon_(Schedule::From(settings.epsilon())),
        importance_exponent_(Schedule::From(settings.importance_exponent())),
        actions_(actions),
        random_(random),
        encoder_(std::move(encoder)),
        windows_(context.spaces, settings.n_step(), settings.discount()),
        replay_(std::move(replay)),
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
    return {.default_steps = encoder_.images().empty() ? 300'000 : 1'000'000,
            .keep_best = settings_.keep_best(),
            .off_policy = true};
  }

  absl::Status Learn(const Transitions& transitions) override {
    return TakeSteps(transitions.rows(), [&](int row) { Keep(transitions, row); });
  }

  absl::Status Remember(const Transitions& transitions) override {
    for (int row = 0; row < transitions.rows(); ++row) Keep(transitions, row);
    remembered_ += transitions.rows();
    return absl::OkStatus();
  }

  absl::Status Rehearse(int steps) override {
    return TakeSteps(steps, [](int /*step*/) {});
  }

  absl::Status CutLane(int lane) override {
    windows_.Cut(lane, replay_);
    return absl::OkStatus();
  }

  const Policy& policy() const override { return policy_; }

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
                           {"replay_size", replay_.size()},
                           {"target_copies", target_copies_}}};
  }

  void Serialize(Archive& archive) override {
    archive(steps_, remembered_, rounds_, target_copies_, random_, encoder_, windows_, trainer_,
            served_);
    scouting_.Serialize(archive, served_);
    if (priorities_) archive(*priorities_);
    if (noisy_) archive(*noisy_);
    archive.Require(!priorities_ || priorities_->end() <= replay_.end(), "the count of priorities");
    archive.Require(steps_ >= 0 && remembered_ >= 0 && rounds_ >= 0, "the count of steps");
    if (!archive.reading() || !archive.ok()) return;
    policy_.Publish(served_);
    if (noisy_) policy_.PublishNoisy(*noisy_);
    policy_.PublishScout(scouting_.scout());
    policy_.set_epsilon(epsilon_.At(steps_));
  }

  RecordLog* log() override { return &replay_; }

 private:
  void Keep(const Transitions& transitions, int row) {
    encoder_.Observe(transitions.observations, row);
    windows_.Add(transitions, row, replay_);
    if (scouting_.Observe(transitions, row, served_, random_)) {
      policy_.PublishScout(scouting_.scout());
    }
  }

  // Calls prepare(0), takes a step, calls prepare(1) and so on, and then publishes the policy.
  template <class Prepare>
  absl::Status TakeSteps(int count, Prepare prepare) {
    const int64_t rounds_before = rounds_;
    const int64_t draws_before = steps_ / settings_.noise_interval();
    bool sound = true;
    for (int step = 0; sound && step < count; ++step) {
      prepare(step);
      sound = TakeStep();
    }
    if (rounds_ > rounds_before) policy_.Publish(served_);
    if (noisy_ && steps_ / settings_.noise_interval() > draws_before) policy_.PublishNoisy(*noisy_);
    policy_.set_epsilon(epsilon_.At(steps_));
    if (sound) return absl::OkStatus();
    return NotNow("learning diverged at step ", steps_,
                  ": the values overflowed; lower learning_rate, or check the rewards");
  }

  // Each of these returns false if learning has diverged.
  bool TakeStep() {
    if (++steps_ % settings_.target_interval() == 0) {
      trainer_.CopyToTarget();
      ++target_copies_;
    }
    const bool due = steps_ + remembered_ > settings_.warmup_steps() &&
                     steps_ % settings_.update_interval() == 0;
    if (due && replay_.size() > 0 && !RunRound()) return false;
    if (noisy_ && steps_ % settings_.noise_interval() == 0) {
      trainer_.Perturb(random_, *noisy_ = served_);
    }
    return true;
  }

  bool Update() {
    if (priorities_) {
      priorities_->Follow(replay_.begin(), replay_.end());
      priorities_->Draw(random_, importance_exponent_.At(steps_), drawn_, weights_);
      replay_.Gather(drawn_, batch_);
    } else {
      replay_.Sample(random_, batch_);
    }
    if (!trainer_.Update(batch_, weights_, learning_rate_.At(steps_), random_)) return false;
    for (int row = 0; priorities_ && row < batch_.rows(); ++row) {
      priorities_->Set(drawn_[row], trainer_.errors()[row] + kMinPriority);
    }
    return true;
  }

  bool RunRound() {
    QFunction& online = trainer_.online();
    online.set_encoder(encoder_);
    batch_.Resize(settings_.batch_size());
    for (int update = 0; update < settings_.updates_per_round(); ++update) {
      if (!Update()) return false;
    }
    if (!(Dot(online.parameters(), online.parameters()) < kMaxSquaredWeights)) return false;
    served_.MoveToward(online, 1 / (1 + settings_.averaging() * static_cast<double>(rounds_++)));
    return true;
  }

  const Settings settings_;
  const Schedule learning_rate_;
  const Schedule epsilon_;
  const Schedule importance_exponent_;
  const Enumeration actions_;

  // The clock of every schedule. Rehearsing advances it, and remembering does not.
  int64_t steps_ = 0;
  int64_t remembered_ = 0;
  int64_t rounds_ = 0;
  int64_t target_copies_ = 0;
  Random random_;
  // Sees every step. The networks take a copy at each round.
  ObservationEncoder encoder_;
  StepWindows windows_;
  Replay replay_;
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
  if (std::ranges::none_of(images, &Image::large)) return settings;
  if (settings.n_step() > 1) settings.set_n_step(5);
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
    "categorical": false, "atoms": 32, "noisy": false, "noise_scale": 0.5, "noise_interval": 16
  })");
  settings.set_replay_capacity(static_cast<int32_t>(
      std::clamp<int64_t>(kDefaultReplayBytes / Replay::RecordBytes(spaces), 1, 1'000'000)));
  return AdaptToImages(spaces.observation, settings);
}

Settings RainbowDefaults(const Spaces& spaces) {
  return AdaptToImages(spaces.observation, Preset(R"({
    "double_q": true, "prioritized": true, "dueling": true, "n_step": 3, "categorical": true,
    "noisy": true, "epsilon": {"start": 1, "end": 0.01, "steps": 5000}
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
  ASSIGN_OR_RETURN(Replay replay, Replay::Make(spaces, settings.replay_capacity()));
  ASSIGN_OR_RETURN(const ValueUnits units, FirstUnits(settings));
  const QFunction::Heads heads = {.actions = static_cast<int>(actions.count()),
                                  .dueling = settings.dueling(),
                                  .atoms = settings.categorical() ? settings.atoms() : 1};
  ASSIGN_OR_RETURN(
      QFunction initial,
      QFunction::Make(encoder, {settings.hidden().begin(), settings.hidden().end()}, heads));
  initial.set_units(units);
  const int64_t max_batch_size = kMaxBatchFloats / initial.network().floats_per_row();
  if (settings.batch_size() > max_batch_size) {
    return TooLarge("batch_size is ", settings.batch_size(),
                    ", but a network this wide takes at most ", max_batch_size);
  }
  Random random(settings.has_seed() ? settings.seed() : Entropy());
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
