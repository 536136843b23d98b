// AlphaZero (Silver et al., 2018). docs/self-play.md gives the reason for each departure.
#include <algorithm>
#include <memory>
#include <utility>

#include "agents/nn/network.h"
#include "agents/registry.h"
#include "agents/schedule.h"
#include "agents/search/model_policy.h"
#include "agents/search/search_learner.h"
#include "agents/search/trainer.h"
#include "core/archive.h"
#include "core/settings.h"
#include "core/status.h"
#include "rlserve/v1/alphazero_settings.pb.h"

namespace rlserve {
namespace {

using Settings = v1::AlphaZeroSettings;

// A board of at most so many cells is learned in seconds.
constexpr int kTinyBoard = 16;

SelfPlayOptions SelfPlayOf(const Settings& settings) {
  const bool gumbel = settings.root_selection() == Settings::ROOT_UNSPECIFIED
                          ? settings.simulations() < 200
                          : settings.root_selection() == Settings::ROOT_GUMBEL;
  const SearchOptions search{
      .simulations = settings.simulations(),
      .root = gumbel ? SearchOptions::Root::kGumbel : SearchOptions::Root::kPuct,
      .exploration = settings.exploration(),
      .noise = true,
      .rollout_weight = settings.rollout_weight()};
  return {.search = search,
          .random_openings = settings.random_openings(),
          .opening_moves = settings.opening_moves(),
          .sampled_moves = settings.sampled_moves(),
          .hurried_games = settings.hurried_games()};
}

GameTrainer::Options TrainerOptions(const Settings& settings, Team* team) {
  return {.batch_size = settings.batch_size(),
          .discount = settings.discount(),
          .lambda = settings.lambda(),
          .value_weight = settings.value_weight(),
          .ownership_weight = settings.ownership_weight(),
          .weight_decay = settings.weight_decay(),
          .team = team};
}

class AlphaZero : public Learner, public SearchLearner {
 public:
  AlphaZero(const Settings& settings, const LearnerContext& context, ResidualNetwork network)
      : settings_(settings),
        rules_{.game = context.game,
               .max_lag = settings.max_lag(),
               .positions_per_update = settings.batch_size() / settings.samples_per_position()},
        self_play_(SelfPlayOf(settings)),
        random_(settings.seed()),
        window_(*rules_.game,
                {settings.window_share(), settings.min_window(), settings.max_window()}),
        trainer_(*rules_.game, std::move(network), TrainerOptions(settings, context.team), random_),
        average_(trainer_.parameters().begin(), trainer_.parameters().end()),
        policy_(std::make_shared<const Model>(trainer_.network(), average_, 0)) {}

  LearnerTraits traits() const override {
    return {.default_steps =
                rules_.game->spec().board->cells() <= kTinyBoard ? 150'000 : 2'000'000};
  }

  absl::Status Check(const Transitions& /*transitions*/) const override {
    return Invalid("alphazero learns from whole games, not from transitions; train it, start a ",
                   "worker, or upload games");
  }
  absl::Status Learn(const Transitions& transitions) override { return Check(transitions); }
  absl::Status CutLane(int /*lane*/) override { return absl::OkStatus(); }

  GameLearner* games() override { return this; }
  RecordLog* log() override { return &window_; }
  const Rules& rules() const override { return rules_; }
  std::shared_ptr<const Model> model() const override { return policy_.model(); }
  Edition edition() const override {
    const std::shared_ptr<const Model> latest = model();
    return {latest->version(), latest->fingerprint()};
  }
  const SelfPlayOptions& self_play() const override { return self_play_; }
  int games_per_round() const override { return settings_.games_per_round(); }
  const Policy& policy() const override { return policy_; }
  std::unique_ptr<Policy> Freeze() const override { return std::make_unique<ModelPolicy>(model()); }

  int Add(GameRecord record) override {
    const int positions = record.positions();
    window_.Add(std::move(record));
    // What has left the window can no longer be made up for.
    const double most = std::max<double>(window_.positions(), rules_.positions_per_update);
    backlog_ = std::min(backlog_ + positions, most);
    return positions;
  }

  bool update_due() const override { return backlog_ >= rules_.positions_per_update; }

  absl::Status Update() override {
    backlog_ -= rules_.positions_per_update;
    const auto done = static_cast<double>(trainer_.updates());
    // The schedule follows the positions learned from, however many more have arrived.
    const double rate = Schedule::From(settings_.learning_rate())
                            .At(static_cast<int64_t>(done * rules_.positions_per_update));
    if (!trainer_.Update(window_, rate, random_)) {
      return NotNow("its weights have diverged; try a lower learning_rate");
    }
    const auto share = static_cast<float>(1 / (1 + settings_.averaging() * done));
    Blend(1 - share, average_, share, trainer_.parameters());
    const int64_t interval = settings_.publish_interval();
    if (!update_due() || trainer_.updates() < interval || trainer_.updates() % interval == 0) {
      policy_.set_model(
          std::make_shared<const Model>(trainer_.network(), average_, model()->version() + 1));
    }
    return absl::OkStatus();
  }

  LearnerReport Report() const override {
    const GameLosses& losses = trainer_.losses();
    return {.updates = trainer_.updates(),
            .parameters = trainer_.network().parameter_count(),
            .statistics = {{"loss", losses.policy + losses.value},
                           {"policy_loss", losses.policy},
                           {"value_loss", losses.value},
                           {"ownership_loss", losses.ownership},
                           {"replay_size", window_.positions()},
                           {"weights_version", model()->version()}}};
  }

  void Serialize(Archive& archive) override {
    archive(random_, backlog_, trainer_, std::span(average_), policy_);
    archive.Require(backlog_ >= 0, "the backlog");
    // The games may have been lost to damage.
    if (window_.positions() == 0) backlog_ = 0;
  }

 private:
  const Settings settings_;
  const Rules rules_;
  const SelfPlayOptions self_play_;
  Random random_;
  Window window_;
  // The positions whose updates have not been made.
  double backlog_ = 0;
  GameTrainer trainer_;
  Floats average_;
  ModelPolicy policy_;
};

Settings Defaults(const Spaces& spaces) {
  auto settings = Preset<Settings>(R"({
    "discount": 1,
    "learning_rate": {"start": 5e-3, "end": 3e-4, "power": 1, "visits": 500000},
    "blocks": 4, "channels": 32,
    "simulations": 32, "exploration": 1.5, "random_openings": 0.75, "opening_moves": 12,
    "sampled_moves": 10, "games_per_round": 128,
    "window_share": 0.4, "min_window": 10000, "max_window": 2000000,
    "samples_per_position": 4, "batch_size": 256,
    "lambda": 0.8, "value_weight": 2, "ownership_weight": 1, "weight_decay": 0.05,
    "averaging": 0.02, "publish_interval": 16, "max_lag": 2000
  })");
  const std::vector<int64_t>& shape = spaces.observation.leaves().empty()
                                          ? std::vector<int64_t>()
                                          : spaces.observation.leaves().front().shape;
  if (shape.size() != 3) return settings;
  const int64_t cells = shape[0] * shape[1];
  if (cells <= kTinyBoard) {
    // Searches are cheap here, and Dirichlet noise finds the wins that sharp priors would hide.
    return Preset(
        R"({"blocks": 2, "simulations": 128, "root_selection": "puct", "random_openings": 1,
                      "opening_moves": 5, "batch_size": 128})",
        settings);
  }
  if (spaces.action.Count() <= static_cast<double>(cells)) return settings;
  // With a move to spare for passing, a game goes on long after it is decided, and is won by cells.
  settings = Preset(R"({"hurried_games": 0.8, "random_openings": 0.5, "opening_moves": 4,
                        "games_per_round": 64, "lambda": 0.9, "ownership_weight": 4})",
                    settings);
  if (cells <= 64) return settings;
  settings.set_games_per_round(cells <= 121 ? 32 : 8);
  return Preset(R"({"blocks": 6, "channels": 64, "max_window": 1000000})", settings);
}

absl::Status Reserve(const Settings& settings, const GameSpec& game, int parameters,
                     Allowance allowance) {
  // The compiled forms of its weights are as large again as all the rest.
  RETURN_IF_ERROR(AdmitNetwork(parameters, allowance));
  RETURN_IF_ERROR(allowance.Reserve(kBytesPerParameter * parameters, "its compiled network"));
  // A row keeps each layer's outputs, plain and transformed, and has a share of a shard's gradient.
  const double layers = 2.0 * settings.blocks() + 2;
  const double row =
      sizeof(float) * (4 * layers * game.board->cells() * settings.channels() + parameters / 32.0);
  RETURN_IF_ERROR(allowance.Reserve(row * settings.batch_size(),
                                    absl::StrCat("a batch_size of ", settings.batch_size())));
  // Its policy, its value and move, and its share of its game's record. A round waits outside it.
  const double position = sizeof(uint16_t) * game.moves + 32.0;
  const double round = 1.0 * settings.games_per_round() * game.board->cells();
  return allowance.Reserve(position * (settings.max_window() + round),
                           absl::StrCat("a max_window of ", settings.max_window()));
}

absl::StatusOr<std::unique_ptr<Learner>> Make(const Settings& settings,
                                              const LearnerContext& context) {
  if (context.game == nullptr) {
    return Invalid("it needs the rules of a game, so make it for one such as ConnectFour-v0");
  }
  ASSIGN_OR_RETURN(ResidualNetwork network,
                   NetworkFor(context.game->spec(), settings.blocks(), settings.channels()));
  RETURN_IF_ERROR(
      Reserve(settings, context.game->spec(), network.parameter_count(), context.allowance));
  return std::make_unique<AlphaZero>(settings, context, std::move(network));
}

}  // namespace

void RegisterAlphaZero(AlgorithmRegistry& registry) {
  registry.Add(Algorithm::Of(
      "alphazero", "Tree search and a residual network that learn a board game by self-play",
      Defaults, Make));
}

}  // namespace rlserve
