// Deep Q-learning (Mnih et al., 2015).
#include <algorithm>
#include <limits>
#include <memory>
#include <utility>

#include "agents/deep/q_policy.h"
#include "agents/deep/q_trainer.h"
#include "agents/deep/scouting.h"
#include "agents/registry.h"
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
// Weights this long have left any useful range, though they may take a while to overflow.
constexpr float kMaxSquaredWeights = 1e18F;

QTrainer::Options TrainerOptions(const Settings& settings) {
  QTrainer::Options options = {.double_q = settings.double_q(),
                               .normalize_values = settings.normalize_values(),
                               .optimizer = {.max_gradient_norm = settings.max_gradient_norm()}};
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
  Dqn(const Settings& settings, const Spaces& spaces, const Enumeration& actions,
      ObservationEncoder encoder, const QFunction& initial, Replay replay, const Random& random)
      : settings_(settings),
        learning_rate_(Schedule::From(settings.learning_rate())),
        epsilon_(Schedule::From(settings.epsilon())),
        actions_(actions),
        random_(random),
        encoder_(std::move(encoder)),
        windows_(spaces, settings.n_step(), settings.discount()),
        replay_(std::move(replay)),
        batch_(spaces),
        trainer_(TrainerOptions(settings), actions, initial),
        scouting_(settings.scout_steps()),
        served_(initial),
        policy_(actions, initial, epsilon_.At(0)) {}

  LearnerTraits traits() const override {
    return {.default_steps = 300'000, .keep_best = settings_.keep_best()};
  }

  absl::Status Learn(const Transitions& transitions) override {
    const int64_t rounds_before = rounds_;
    bool sound = true;
    for (int row = 0; sound && row < transitions.rows(); ++row) sound = LearnRow(transitions, row);
    if (rounds_ > rounds_before) policy_.Publish(served_);
    policy_.set_epsilon(epsilon_.At(steps_));
    if (sound) return absl::OkStatus();
    return NotNow("dqn diverged at step ", steps_,
                  ": its values overflowed; lower learning_rate, or check the rewards");
  }

  absl::Status CutLane(int lane) override {
    windows_.Cut(lane, replay_);
    return absl::OkStatus();
  }

  const Policy& policy() const override { return policy_; }

  std::unique_ptr<Policy> Freeze() const override {
    auto frozen = std::make_unique<QPolicy>(actions_, served_, policy_.epsilon());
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
    archive(steps_, rounds_, target_copies_, random_, encoder_, windows_, trainer_, served_);
    scouting_.Serialize(archive, served_);
    archive.Require(steps_ >= 0 && rounds_ >= 0, "the count of steps");
    if (!archive.reading() || !archive.ok()) return;
    policy_.Publish(served_);
    policy_.PublishScout(scouting_.scout());
    policy_.set_epsilon(epsilon_.At(steps_));
  }

  RecordLog* log() override { return &replay_; }

 private:
  // Each of these returns false if learning has diverged.
  bool LearnRow(const Transitions& transitions, int row) {
    encoder_.Observe(transitions.observations, row);
    windows_.Add(transitions, row, replay_);
    if (scouting_.Observe(transitions, row, served_, random_)) {
      policy_.PublishScout(scouting_.scout());
    }
    if (++steps_ % settings_.target_interval() == 0) {
      trainer_.CopyToTarget();
      ++target_copies_;
    }
    const bool due = steps_ > settings_.warmup_steps() && steps_ % settings_.update_interval() == 0;
    return !due || replay_.size() == 0 || RunRound();
  }

  bool RunRound() {
    QFunction& online = trainer_.online();
    online.set_encoder(encoder_);
    batch_.Resize(settings_.batch_size());
    for (int update = 0; update < settings_.updates_per_round(); ++update) {
      replay_.Sample(random_, batch_);
      if (!trainer_.Update(batch_, learning_rate_.At(steps_))) return false;
    }
    if (!(Dot(online.parameters(), online.parameters()) < kMaxSquaredWeights)) return false;
    served_.MoveToward(online, 1 / (1 + settings_.averaging() * static_cast<double>(rounds_++)));
    return true;
  }

  const Settings settings_;
  const Schedule learning_rate_;
  const Schedule epsilon_;
  const Enumeration actions_;

  int64_t steps_ = 0;
  int64_t rounds_ = 0;
  int64_t target_copies_ = 0;
  Random random_;
  // Sees every step. The networks take a copy at each round.
  ObservationEncoder encoder_;
  StepWindows windows_;
  Replay replay_;
  Experience batch_;
  QTrainer trainer_;
  Scouting scouting_;
  // What the policy is a copy of. Only a sound round changes it.
  QFunction served_;
  QPolicy policy_;
};

Settings Defaults(const Spaces& spaces) {
  auto settings = Preset<Settings>(R"({
    "discount": 0.99,
    "learning_rate": {"start": 1e-3, "end": 1e-4, "power": 1, "visits": 20000},
    "epsilon": {"start": 1, "end": 0.05, "steps": 10000}, "scout_steps": 200,
    "hidden": [64, 64], "dueling": true, "normalize_observations": true, "normalize_values": true,
    "warmup_steps": 500, "batch_size": 64, "update_interval": 2, "updates_per_round": 1,
    "target_interval": 100, "n_step": 1, "double_q": false,
    "loss": "huber", "huber_threshold": 30, "optimizer": "adam", "max_gradient_norm": 10,
    "averaging": 0.02, "keep_best": true
  })");
  settings.set_replay_capacity(static_cast<int32_t>(
      std::clamp<int64_t>(kDefaultReplayBytes / Replay::RecordBytes(spaces), 1, 1'000'000)));
  return settings;
}

absl::StatusOr<std::unique_ptr<Learner>> Make(const Settings& settings,
                                              const LearnerContext& context) {
  const Spaces& spaces = context.spaces;
  ASSIGN_OR_RETURN(const Enumeration actions,
                   Enumeration::Of(spaces.action, Enumeration::kMaxActions, "actions"));
  ASSIGN_OR_RETURN(ObservationEncoder encoder,
                   ObservationEncoder::Make(spaces.observation, settings.normalize_observations()));
  ASSIGN_OR_RETURN(Replay replay, Replay::Make(spaces, settings.replay_capacity()));
  ASSIGN_OR_RETURN(QFunction initial,
                   QFunction::Make(encoder, {settings.hidden().begin(), settings.hidden().end()},
                                   static_cast<int>(actions.count()), settings.dueling()));
  const int64_t max_batch_size = kMaxBatchFloats / initial.network().floats_per_row();
  if (settings.batch_size() > max_batch_size) {
    return TooLarge("batch_size is ", settings.batch_size(),
                    ", but a network this wide takes at most ", max_batch_size);
  }
  Random random(settings.has_seed() ? settings.seed() : Entropy());
  // While the units of the rewards are unknown, the only neutral first value is 0.
  initial.network().Initialize(initial.parameters(), random, settings.normalize_values() ? 0 : 1);
  return std::make_unique<Dqn>(settings, spaces, actions, std::move(encoder), initial,
                               std::move(replay), random);
}

}  // namespace

void RegisterDqn(AlgorithmRegistry& registry) {
  registry.Add(Algorithm::Of(
      "dqn", "Deep Q-learning with replay, for any observations and finitely many actions",
      Defaults, Make));
}

}  // namespace rlserve
