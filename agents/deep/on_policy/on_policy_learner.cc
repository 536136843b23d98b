// PPO, A2C and IMPALA: one learner, with three presets.
#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "agents/deep/on_policy/actor_critic_policy.h"
#include "agents/deep/on_policy/rollout_trainer.h"
#include "agents/deep/replay_learner.h"
#include "agents/registry.h"
#include "agents/schedule.h"
#include "core/archive.h"
#include "core/settings.h"
#include "core/status.h"
#include "rlserve/v1/on_policy_settings.pb.h"

namespace rlserve {
namespace {

using Settings = v1::OnPolicySettings;

constexpr int64_t kMaxRolloutBytes = int64_t{1} << 30;
constexpr int kDefaultMaxLag = 20;

// Whose actions a preset is for. Rows from older policies must say how likely their actions were,
// and workers may bring them.
enum class Actors : uint8_t { kPresent, kOlder };

int64_t MaxRolloutSteps(const Spaces& spaces, int memory_size) {
  return kMaxRolloutBytes / RolloutBuffer::RowBytes(spaces, memory_size);
}

RolloutTrainer::Options TrainerOptions(const Settings& settings) {
  RolloutTrainer::Options options = {
      .discount = settings.discount(),
      .lambda = settings.lambda(),
      .epochs = settings.epochs(),
      .batch_size = settings.batch_size(),
      .clipped = settings.objective() != Settings::OBJECTIVE_PLAIN,
      .max_divergence = settings.max_divergence(),
      .normalize_advantages = settings.normalize_advantages(),
      .normalize_values = settings.normalize_values(),
      .min_spread = settings.min_spread(),
      .max_spread = 2 * std::max(settings.initial_spread(), 1.0),
      .optimizer = OptimizerOptions(settings.optimizer(), settings.max_gradient_norm(), nullptr),
      .anchor = settings.anchor()};
  options.optimizer.epsilon = 1e-5;
  if (settings.has_max_importance_weight()) {
    options.max_importance_weight = settings.max_importance_weight();
  }
  if (settings.has_max_trace_weight()) options.max_trace_weight = settings.max_trace_weight();
  if (settings.has_sequence_steps()) options.sequence_steps = settings.sequence_steps();
  return options;
}

class OnPolicyLearner : public Learner {
 public:
  OnPolicyLearner(const Settings& settings, Actors actors, const LearnerContext& context,
                  ObservationEncoder encoder, const ActorCritic& initial, uint64_t shuffle_seed)
      : settings_(settings),
        actors_(actors),
        row_bytes_(RolloutBuffer::RowBytes(context.spaces, settings.memory())),
        max_rollout_steps_(kMaxRolloutBytes / row_bytes_),
        encoder_(std::move(encoder)),
        rollout_(context.spaces, settings.memory()),
        trainer_(TrainerOptions(settings), initial, context.spaces.observation, shuffle_seed,
                 context.team),
        model_(initial),
        policy_(initial) {}

  LearnerTraits traits() const override {
    std::optional<WorkerTraits> workers;
    if (actors_ == Actors::kOlder) {
      workers = {settings_.has_max_lag() ? settings_.max_lag() : kDefaultMaxLag,
                 settings_.rollout_steps()};
    }
    return {.num_envs = settings_.num_envs(),
            .keep_best = settings_.keep_best(),
            .on_policy_values = true,
            .mixed_policy = true,
            .workers = workers};
  }

  absl::Status Check(const Transitions& transitions) const override {
    if (transitions.rows() == 0) return absl::OkStatus();
    if (settings_.memory() > 0 && transitions.lanes.empty()) {
      return Invalid("an agent with memory needs lanes, to know which rows follow each other");
    }
    if (actors_ == Actors::kOlder && transitions.behavior_probabilities.empty()) {
      return Invalid(
          "impala needs behavior_probabilities or decision_ids, to correct for the policy that "
          "acted");
    }
    return absl::OkStatus();
  }

  absl::Status Learn(const Transitions& transitions) override {
    for (int row = 0; row < transitions.rows(); ++row) {
      encoder_.Tally(transitions.observations, row);
      rollout_.Add(transitions, row);
      ++steps_;
      if (rollout_.rows() >= RolloutSteps()) RETURN_IF_ERROR(Update());
    }
    return absl::OkStatus();
  }

  absl::Status CutLane(int lane) override {
    rollout_.Cut(lane);
    return absl::OkStatus();
  }

  const Policy& policy() const override { return policy_; }
  int64_t weights_version() const override { return rollouts_; }
  std::unique_ptr<Policy> Freeze() const override {
    return std::make_unique<ActorCriticPolicy>(model_);
  }

  LearnerReport Report() const override {
    const RolloutTrainer::Statistics& last = trainer_.statistics();
    return {.updates = trainer_.gradient_steps(),
            .parameters = std::ssize(model_.actor_parameters) + model_.critic.parameter_count() +
                          std::ssize(model_.gru_parameters),
            .statistics = {{"loss", last.actor.loss + last.value_loss},
                           {"policy_loss", last.actor.loss},
                           {"value_loss", last.value_loss},
                           {"entropy", last.actor.entropy},
                           {"policy_divergence", last.actor.divergence},
                           {"clipped_share", last.actor.clipped_share},
                           {"explained_variance", last.explained_variance},
                           {"importance_weight", last.importance_weight},
                           {"learning_rate", CurrentRates().learning_rate},
                           {"rollouts", rollouts_}},
            // A checkpoint holds both once more.
            .lane_bytes = 2 * (rollout_.rows() * row_bytes_ + rollout_.carried_bytes())};
  }

  void Serialize(Archive& archive) override {
    archive(steps_, rollouts_, encoder_, rollout_, trainer_, model_);
    archive.Require(steps_ >= 0 && rollouts_ >= 0, "the count of steps");
    if (archive.reading() && archive.ok()) policy_.Publish(model_);
  }

 private:
  int64_t RolloutSteps() const {
    return std::clamp<int64_t>(int64_t{rollout_.lanes()} * settings_.lane_steps(),
                               settings_.rollout_steps(), max_rollout_steps_);
  }

  RolloutTrainer::Rates CurrentRates() const {
    const auto now = [&](const v1::Schedule& rate) { return Schedule::From(rate).At(steps_); };
    return {now(settings_.learning_rate()),
            now(settings_.has_critic_learning_rate() ? settings_.critic_learning_rate()
                                                     : settings_.learning_rate()),
            now(settings_.clip_range()), now(settings_.entropy_bonus())};
  }

  absl::Status Update() {
    model_.encoder.Imitate(encoder_);
    const bool sound = trainer_.Update(rollout_, CurrentRates(), model_) &&
                       !HaveDiverged(model_.actor_parameters) &&
                       !HaveDiverged(model_.critic_parameters) &&
                       !HaveDiverged(model_.gru_parameters);
    rollout_.Clear();
    if (!sound) {
      policy_.CopyTo(model_);
      return NotNow("learning diverged at step ", steps_,
                    ": its numbers overflowed; lower learning_rate, or check the rewards");
    }
    const auto share =
        static_cast<float>(1 / (1 + settings_.averaging() * static_cast<double>(rollouts_++)));
    Blend(1 - share, model_.greedy_parameters, share,
          std::span(model_.actor_parameters).first(model_.greedy_parameters.size()));
    Blend(1 - share, model_.greedy_gru_parameters, share, model_.gru_parameters);
    policy_.Publish(model_);
    return absl::OkStatus();
  }

  const Settings settings_;
  const Actors actors_;
  const int64_t row_bytes_;
  const int64_t max_rollout_steps_;

  int64_t steps_ = 0;
  int64_t rollouts_ = 0;
  // Sees every step. The networks take a copy at each update.
  ObservationEncoder encoder_;
  RolloutBuffer rollout_;
  RolloutTrainer trainer_;
  // Between updates, the policy is a copy of it.
  ActorCritic model_;
  ActorCriticPolicy policy_;
};

Settings PpoDefaults(const Spaces& spaces) {
  auto settings = Preset<Settings>(R"({
    "discount": 0.99, "lambda": 0.92,
    "learning_rate": {"start": 6e-4, "end": 0, "power": 1, "visits": 500000},
    "num_envs": 8, "lane_steps": 16, "epochs": 8, "batch_size": 128,
    "objective": "clipped", "clip_range": 0.2, "max_divergence": 0.1, "entropy_bonus": 0,
    "hidden": [64, 64], "activation": "relu", "initial_spread": 0.7, "min_spread": 0.02,
    "normalize_observations": true, "normalize_values": true, "normalize_advantages": true,
    "optimizer": "adam", "max_gradient_norm": 0.5, "averaging": 0.03, "keep_best": true
  })");
  settings.set_rollout_steps(
      static_cast<int32_t>(std::clamp<int64_t>(MaxRolloutSteps(spaces, 0), 2, 1024)));
  if (ImagesOf(spaces.observation).empty()) return settings;
  // With images an epoch costs far more, and a tower has its own hidden layers. Several parts still
  // need a layer in which to meet.
  if (spaces.observation.leaves().size() == 1) settings.clear_hidden();
  return Preset(R"({
    "learning_rate": {"start": 3e-4, "end": 0, "power": 1, "visits": 3000000},
    "epochs": 4, "entropy_bonus": 0.01
  })",
                settings);
}

Settings A2cDefaults(const Spaces& spaces) {
  return Preset(R"({
    "learning_rate": {"start": 1e-3, "end": 0, "power": 1, "visits": 200000},
    "rollout_steps": 64, "lane_steps": 4, "epochs": 1, "batch_size": 0, "lambda": 1,
    "objective": "plain", "max_divergence": 0, "entropy_bonus": 0.01
  })",
                PpoDefaults(spaces));
}

// Stale steps keep pushing the actor after it has moved, and momentum would add to that. So the
// actor is slow and has none, and the critic is quick to follow it.
Settings ImpalaDefaults(const Spaces& spaces) {
  auto settings = Preset(R"({
    "learning_rate": {"start": 5e-4, "end": 0, "power": 1, "visits": 500000},
    "optimizer": "rmsprop", "rollout_steps": 256, "lane_steps": 16, "epochs": 1, "batch_size": 256,
    "lambda": 0.95, "objective": "plain", "entropy_bonus": 0.01,
    "max_importance_weight": 1, "max_trace_weight": 1, "anchor": 0.5
  })",
                         PpoDefaults(spaces));
  if (!ImagesOf(spaces.observation).empty()) {
    settings.mutable_learning_rate()->set_visits(3e6);
    return settings;
  }
  return Preset(
      R"({"critic_learning_rate": {"start": 2e-3, "end": 0, "power": 1, "visits": 500000}})",
      settings);
}

template <Actors kActors>
absl::StatusOr<std::unique_ptr<Learner>> Make(const Settings& settings,
                                              const LearnerContext& context) {
  const Spaces& spaces = context.spaces;
  if (settings.min_spread() > settings.initial_spread()) {
    return Invalid("min_spread is ", settings.min_spread(),
                   ", but must not be above initial_spread, ", settings.initial_spread());
  }
  if (kActors == Actors::kPresent && settings.has_max_lag()) {
    return Invalid("max_lag is for workers, which act for impala but not for ppo or a2c");
  }
  ASSIGN_OR_RETURN(ObservationEncoder encoder,
                   ObservationEncoder::Make(spaces.observation, settings.normalize_observations()));
  const int64_t most_steps = MaxRolloutSteps(spaces, settings.memory());
  if (settings.rollout_steps() > most_steps) {
    return TooLarge("rollout_steps is ", settings.rollout_steps(), ", but at most ", most_steps,
                    " steps of these spaces fit in a rollout's 1 GiB");
  }
  // A checkpoint holds it once more.
  RETURN_IF_ERROR(context.allowance.Reserve(
      2.0 * settings.rollout_steps() *
          static_cast<double>(RolloutBuffer::RowBytes(spaces, settings.memory())),
      absl::StrCat("a rollout_steps of ", settings.rollout_steps())));
  const ActorCritic::Options options = {
      .hidden = {settings.hidden().begin(), settings.hidden().end()},
      .activation = settings.activation() == Settings::ACTIVATION_TANH ? Activation::kTanh
                                                                       : Activation::kRelu,
      .initial_spread = settings.initial_spread(),
      .allowance = context.allowance,
      .memory_size = settings.memory()};
  Random random(settings.seed());
  ASSIGN_OR_RETURN(const ActorCritic initial,
                   ActorCritic::Make(options, encoder, spaces.action, random));
  if (initial.gru) {
    const int steps = TrainerOptions(settings).sequence_steps;
    RETURN_IF_ERROR(context.allowance.Reserve(
        1.0 * sizeof(float) * SequenceDescent::PieceRows(*initial.gru, steps) *
            static_cast<double>(initial.gru->drive().floats_per_row() +
                                initial.actor.floats_per_row() + initial.critic.floats_per_row()),
        absl::StrCat("a sequence_steps of ", steps)));
  }
  return std::make_unique<OnPolicyLearner>(settings, kActors, context, std::move(encoder), initial,
                                           random.Next());
}

}  // namespace

void RegisterOnPolicy(AlgorithmRegistry& registry) {
  registry.Add(Algorithm::Of("ppo",
                             "Proximal policy optimisation, for any observations and any actions",
                             PpoDefaults, Make<Actors::kPresent>));
  registry.Add(Algorithm::Of(
      "a2c", "Advantage actor-critic with networks, for any observations and any actions",
      A2cDefaults, Make<Actors::kPresent>));
  registry.Add(Algorithm::Of("impala",
                             "Actor-critic with V-trace, which learns from what older policies did",
                             ImpalaDefaults, Make<Actors::kOlder>));
}

}  // namespace rlserve
