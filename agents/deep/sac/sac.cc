// Soft actor-critic, with a learned temperature (Haarnoja et al., 2018).
#include <memory>
#include <utility>

#include "agents/deep/replay_learner.h"
#include "agents/deep/sac/sac_policy.h"
#include "agents/deep/sac/sac_trainer.h"
#include "agents/deep/scout_turns.h"
#include "agents/registry.h"
#include "agents/schedule.h"
#include "core/archive.h"
#include "core/settings.h"
#include "core/status.h"
#include "rlserve/v1/sac_settings.pb.h"

namespace rlserve {
namespace {

using Settings = v1::SacSettings;

// Scouts have had their chance after this many turns, or have shown the way after this many ends.
constexpr int64_t kMaxScouts = 50;
constexpr int64_t kEnoughTerminations = 20;

SacTrainer::Options TrainerOptions(const Settings& settings, Team* team) {
  return {.normalize_values = settings.normalize_values(),
          .temperature = settings.temperature(),
          .target_rate = settings.target_rate(),
          .optimizer = OptimizerOptions(settings.optimizer(), settings.max_gradient_norm(), team),
          .team = team};
}

class Sac : public ReplayLearner {
 public:
  Sac(const Settings& settings, const LearnerContext& context, ObservationEncoder encoder,
      SacModel model, Replay replay)
      : ReplayLearner(settings, context.spaces, std::move(encoder), std::move(replay)),
        settings_(settings),
        random_(settings.seed()),
        batch_(context.spaces),
        turns_(settings.scout_steps()),
        trainer_(TrainerOptions(settings, context.team), std::move(model), random_),
        served_(trainer_.model()),
        policy_(served_) {}

  LearnerTraits traits() const override {
    return {.default_steps = 100'000,
            .keep_best = settings_.keep_best(),
            .off_policy = true,
            .workers = worker_traits()};
  }

  const Policy& policy() const override { return policy_; }
  int64_t weights_version() const override { return rounds_; }
  std::unique_ptr<Policy> Freeze() const override { return std::make_unique<SacPolicy>(served_); }

  LearnerReport Report() const override {
    const SacTrainer::Statistics& statistics = trainer_.statistics();
    return {.updates = trainer_.updates(),
            .parameters =
                served_.actor.parameter_count() + 2 * served_.critic.network.parameter_count(),
            .statistics = {{"loss", statistics.critic_loss},
                           {"actor_loss", statistics.actor_loss},
                           {"entropy", statistics.entropy},
                           {"temperature", temperature_},
                           {"replay_size", replay().size()}}};
  }

  void Serialize(Archive& archive) override {
    ReplayLearner::Serialize(archive);
    archive(rounds_, temperature_, random_, turns_, scouts_, terminations_, trainer_, served_);
    archive.Require(rounds_ >= 0, "the count of rounds");
    if (archive.reading() && archive.ok()) policy_.Publish(served_);
  }

 private:
  void Notice(const Transitions& transitions, int row) override {
    terminations_ += transitions.terminated[row];
    if (!turns_.enabled() || !turns_.EndsWith(transitions, row)) return;
    if (!served_.scout_parameters.empty()) {
      served_.scout_parameters.clear();
      policy_.Publish(served_);
    } else if (trainer_.aimless() && scouts_ < kMaxScouts && terminations_ < kEnoughTerminations) {
      ++scouts_;
      served_.encoder.Imitate(encoder());
      served_.DrawScout(random_);
      policy_.Publish(served_);
    }
  }

  bool TakeStep(bool round_due) override {
    if (!round_due) return true;
    const auto now = [&](const v1::Schedule& rate) { return Schedule::From(rate).At(steps()); };
    const SacTrainer::Rates rates = {now(settings_.learning_rate()),
                                     now(settings_.temperature_learning_rate()),
                                     now(settings_.target_entropy())};
    trainer_.set_encoder(encoder());
    batch_.Resize(settings_.batch_size());
    for (int update = 0; update < settings_.updates_per_round(); ++update) {
      replay().Sample(random_, batch_);
      if (!trainer_.Update(batch_, rates, random_)) return false;
    }
    const SacModel& online = trainer_.model();
    if (HaveDiverged(online.actor_parameters) || HaveDiverged(trainer_.critic(0).parameters) ||
        HaveDiverged(trainer_.critic(1).parameters)) {
      return false;
    }
    served_.MoveToward(online, 1 / (1 + settings_.averaging() * static_cast<double>(rounds_++)));
    temperature_ = trainer_.temperature();
    unpublished_ = true;
    return true;
  }

  void Publish() override {
    if (std::exchange(unpublished_, false)) policy_.Publish(served_);
  }

  const Settings settings_;
  int64_t rounds_ = 0;
  Random random_;
  Experience batch_;
  ScoutTurns turns_;
  int64_t scouts_ = 0;
  int64_t terminations_ = 0;
  SacTrainer trainer_;
  // What the policy is a copy of, and the temperature to report. Only a sound round changes them.
  SacModel served_;
  double temperature_ = trainer_.temperature();
  bool unpublished_ = false;
  SacPolicy policy_;
};

Settings Defaults(const Spaces& spaces) {
  auto settings = Preset<Settings>(R"({
    "discount": 0.99,
    "learning_rate": {"start": 2e-3, "end": 2e-4, "power": 1, "visits": 10000},
    "hidden": [64, 64], "normalize_observations": true, "normalize_values": true,
    "temperature": 1, "temperature_learning_rate": 1e-3, "target_entropy": -1,
    "scout_steps": 200,
    "warmup_steps": 500, "batch_size": 128, "update_interval": 1, "updates_per_round": 1,
    "target_rate": 0.02, "n_step": 1, "optimizer": "adam", "max_gradient_norm": 10,
    "averaging": 0.05, "keep_best": true
  })");
  const int64_t numbers = int64_t{spaces.observation.size()} + spaces.action.size();
  for (int32_t& width : *settings.mutable_hidden()) {
    width = numbers <= 8 ? 64 : numbers <= 16 ? 128 : 256;
  }
  settings.set_replay_capacity(DefaultReplayCapacity(spaces));
  if (ImagesOf(spaces.observation).empty()) return settings;
  // Each of the five networks has its own convolutions, so an update costs far more.
  return Preset(R"({"learning_rate": {"start": 5e-4, "end": 1e-4, "power": 1, "visits": 100000},
                    "hidden": [128], "batch_size": 32, "update_interval": 4})",
                settings);
}

absl::StatusOr<std::unique_ptr<Learner>> Make(const Settings& settings,
                                              const LearnerContext& context) {
  const Spaces& spaces = context.spaces;
  ASSIGN_OR_RETURN(ObservationEncoder encoder,
                   ObservationEncoder::Make(spaces.observation, settings.normalize_observations()));
  ASSIGN_OR_RETURN(
      SacModel model,
      SacModel::Make(encoder, spaces.action, {settings.hidden().begin(), settings.hidden().end()},
                     context.allowance));
  ASSIGN_OR_RETURN(Replay replay,
                   MakeReplay(spaces, settings.replay_capacity(), context.allowance));
  RETURN_IF_ERROR(CheckBatchSize(
      settings.batch_size(),
      model.actor.floats_per_row() + 2 * model.critic.network.floats_per_row(), context.allowance));
  if (settings.normalize_values() && settings.batch_size() < 2) {
    return Invalid("batch_size is 1, but normalize_values needs at least 2");
  }
  return std::make_unique<Sac>(settings, context, std::move(encoder), std::move(model),
                               std::move(replay));
}

}  // namespace

void RegisterSac(AlgorithmRegistry& registry) {
  registry.Add(Algorithm::Of(
      "sac", "Soft actor-critic with replay, for any observations and bounded real actions",
      Defaults, Make));
}

}  // namespace rlserve
