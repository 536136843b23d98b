// A league (Vinyals et al., 2019). docs/league.md gives the reason for each departure.
#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <optional>
#include <utility>

#include "agents/league/league_learner.h"
#include "agents/league/mixture_policy.h"
#include "agents/league/population.h"
#include "agents/nn/published.h"
#include "agents/registry.h"
#include "agents/schedule.h"
#include "core/archive.h"
#include "core/settings.h"
#include "core/status.h"
#include "rlserve/v1/league_settings.pb.h"

namespace rlserve {
namespace {

using Settings = v1::LeagueSettings;

// The uploaded games that an update draws.
constexpr int kImitatedGames = 32;

Population::Options OptionsOf(const Settings& settings, Team* team) {
  return {.member = {.lesson = {settings.discount(), settings.lambda(), settings.value_weight()},
                     .games_per_round = settings.games_per_round(),
                     .magnet_window = settings.magnet_window(),
                     .averaging = settings.averaging(),
                     .self_play = settings.self_play()},
          .main_agents = settings.main_agents(),
          .main_exploiters = settings.main_exploiters(),
          .league_exploiters = settings.league_exploiters(),
          .freeze_interval = settings.freeze_interval(),
          .max_versions = settings.max_versions(),
          .tuning_step = settings.tuning_step(),
          .tuning_range = settings.tuning_range(),
          .team = team};
}

// The moves of a game that are to be learned from.
int Positions(const Game& game, const GameRecord& record) {
  if (record.league) return static_cast<int>(record.league->probabilities.size());
  const std::unique_ptr<Position> position = game.Start();
  int positions = 0;
  for (int ply = 0; ply < record.moves.size(); position->Play(record.moves[ply++])) {
    positions += ply >= record.opening && position->mover() != kChance;
  }
  return positions;
}

class LeagueAgent : public Learner, public LeagueLearner {
 public:
  LeagueAgent(const Settings& settings, const LearnerContext& context,
              const std::shared_ptr<const ViewNetwork>& network)
      : settings_(settings),
        population_(network, OptionsOf(settings, context.team), settings.seed()),
        rules_{.game = context.game,
               .max_lag = settings.max_lag(),
               .members = static_cast<int>(population_.members().size())},
        policy_(network, population_.standings().versions()),
        lineup_(population_.lineup()),
        standings_(population_.standings()) {}

  // Its greedy policy is already the mixed one, so it has no other to be graded by.
  LearnerTraits traits() const override {
    return {.default_steps = rules_.game->spec().board ? 20'000'000 : 500'000'000};
  }

  absl::Status Check(const Transitions& /*transitions*/) const override {
    return Invalid("league learns from whole games, not from transitions; train it, start a ",
                   "worker, or upload games");
  }
  absl::Status Learn(const Transitions& transitions) override { return Check(transitions); }
  absl::Status CutLane(int /*lane*/) override { return absl::OkStatus(); }

  GameLearner* games() override { return this; }
  const Rules& rules() const override { return rules_; }
  const Policy& policy() const override { return policy_; }
  std::unique_ptr<Policy> Freeze() const override { return policy_.Freeze(); }

  Edition edition() const override {
    Edition edition;
    lineup_.Read([&](const Lineup& lineup) { edition = lineup.edition(); });
    return edition;
  }
  Lineup lineup() const override { return Latest(lineup_); }
  Standings standings() const override { return Latest(standings_); }

  int Add(GameRecord record) override {
    const int positions = Positions(*rules_.game, record);
    transitions_ += positions;
    if (record.league) {
      Member& member = population_.member(record.league->member);
      unused_games_ += !member.Receive(std::move(record));
      return positions;
    }
    logged_.push_back(std::move(record));
    if (std::ssize(logged_) > settings_.max_logged_games()) logged_.pop_front();
    // What has been dropped can no longer be made up for.
    draws_due_ = std::min(draws_due_ + settings_.imitation_epochs(),
                          settings_.imitation_epochs() * static_cast<double>(logged_.size()));
    return positions;
  }

  bool update_due() const override { return draws_due_ > 0; }

  absl::Status Update() override {
    const Tuning settings = Scheduled();
    draws_due_ = std::max(draws_due_ - kImitatedGames, 0.0);
    ++imitations_;
    RETURN_IF_ERROR(population_.Imitate(logged_, kImitatedGames, settings.learning_rate));
    if (!update_due()) Publish(population_.FinishImitation(settings, transitions_));
    return absl::OkStatus();
  }

  absl::StatusOr<LeagueRound> PlayRound(absl::FunctionRef<bool()> stopped) override {
    if (!update_due()) logged_.clear();
    const Tuning settings = Scheduled();
    ASSIGN_OR_RETURN(const LeagueRound round, population_.PlayRound(settings, stopped));
    if (round.dropped) return round;
    steps_ += round.steps;
    transitions_ += round.own_steps;
    Publish(population_.Review(settings, transitions_));
    return round;
  }

  LearnerReport Report() const override {
    const Population::Counts& counts = population_.counts();
    const Member& first = population_.members().front();
    return {.updates = counts.rounds + imitations_,
            .parameters = std::ssize(first.weights()),
            .statistics = {{"entropy", first.lesson().entropy()},
                           {"value_loss", first.lesson().value_loss()},
                           {"versions", population_.standings().versions().size() - 1},
                           {"exploiters_frozen", counts.exploits},
                           {"members_replaced", counts.copies},
                           {"unused_games", unused_games_},
                           {"weights_version", population_.lineup().version}}};
  }

  void Serialize(Archive& archive) override {
    archive(population_, steps_, transitions_, imitations_, unused_games_, logged_, draws_due_);
    if (!archive.reading() || !archive.ok()) return;
    const auto is_count = [](int64_t number) { return number >= 0 && number < int64_t{1} << 60; };
    const auto is_game = [&](const GameRecord& game) {
      return game.imitated() && CheckRecord(*rules_.game, game).ok();
    };
    archive.Require(
        std::ranges::all_of(std::array{steps_, transitions_, imitations_, unused_games_},
                            is_count) &&
            std::ranges::all_of(logged_, is_game) && draws_due_ >= 0 &&
            draws_due_ <= settings_.imitation_epochs() * static_cast<double>(logged_.size()),
        "the league's counts");
    if (archive.ok()) Publish(true);
  }

 private:
  template <class Value>
  static Value Latest(const Published<Value>& published) {
    std::optional<Value> copy;
    published.Read([&](const Value& value) { copy = value; });
    return *std::move(copy);
  }

  Tuning Scheduled() const {
    return {Schedule::From(settings_.learning_rate()).At(steps_),
            Schedule::From(settings_.entropy()).At(steps_),
            Schedule::From(settings_.magnet()).At(steps_)};
  }

  void Publish(bool with_mixture) {
    lineup_.Publish(population_.lineup());
    standings_.Publish(population_.standings());
    if (with_mixture) policy_.Serve(population_.standings().versions());
  }

  const Settings settings_;
  Population population_;
  const Rules rules_;
  // The moves that rounds have learned from, which the schedules follow, and all that have come.
  int64_t steps_ = 0;
  int64_t transitions_ = 0;
  int64_t imitations_ = 0;
  // Workers' games that came faster than they could be learned from.
  int64_t unused_games_ = 0;
  // Uploaded games, until play begins.
  std::deque<GameRecord> logged_;
  double draws_due_ = 0;

  MixturePolicy policy_;
  Published<Lineup> lineup_;
  Published<Standings> standings_;
};

Settings Defaults(const Spaces& spaces) {
  auto settings = Preset<Settings>(R"({
    "discount": 1, "hidden": [64, 64], "games_per_round": 2048, "lambda": 0.9, "value_weight": 0.5,
    "learning_rate": {"start": 0.01, "end": 0, "power": 0.5, "visits": 1e7},
    "entropy": {"start": 0.3, "end": 0.005, "power": 0.5, "visits": 3e6},
    "magnet": {"start": 0.3, "end": 0.04, "power": 0.5, "visits": 1.5e6}, "magnet_window": 0.15,
    "main_agents": 2, "main_exploiters": 1, "league_exploiters": 1, "self_play": 0.85,
    "freeze_interval": 0.015, "averaging": 0.05, "max_versions": 32,
    "tuning_step": 1.2, "tuning_range": 1.5,
    "imitation_epochs": 8, "max_logged_games": 100000, "max_lag": 2000
  })");
  const auto& leaves = spaces.observation.leaves();
  if (leaves.empty() || leaves.front().shape.size() != 3) return settings;
  // On a board games are long and views seldom repeat, so the network does most of the work.
  const int64_t cells = leaves.front().shape[0] * leaves.front().shape[1];
  settings.set_games_per_round(static_cast<int32_t>(std::max<int64_t>(2048 / cells, 8)));
  return Preset(R"({
    "hidden": [128, 128], "lambda": 0.8, "self_play": 0.5,
    "learning_rate": {"start": 3e-3, "end": 0, "power": 0.5, "visits": 4e6},
    "entropy": {"start": 0.1, "end": 0.01, "power": 0.5, "visits": 1e6}, "magnet": 0
  })",
                settings);
}

absl::Status Reserve(const Settings& settings, const ViewNetwork& network, Allowance allowance) {
  const GameSpec& game = network.game().spec();
  const double members = OptionsOf(settings, nullptr).members();
  const double weights = sizeof(float) * network.layers().parameter_count();
  // A version is also in a checkpoint, and may still be served after it has left.
  RETURN_IF_ERROR(
      allowance.Reserve(members * kBytesPerParameter * network.layers().parameter_count() +
                            3 * weights * (settings.max_versions() + 1),
                        absl::StrCat("a league of ", members, " members and ",
                                     settings.max_versions(), " versions")));
  // If no two views were alike, each move would have its key, slots, probabilities and sums, in
  // arrays that double as they grow. Four rounds of workers' games may wait.
  const double move = 2 * (game.spaces.observation.size() + 9.0 * game.moves + 48) + 4 * 16;
  RETURN_IF_ERROR(
      allowance.Reserve((members + 1) * settings.games_per_round() * game.max_length * move,
                        absl::StrCat("a games_per_round of ", settings.games_per_round())));
  return allowance.Reserve(
      (sizeof(GameRecord) + sizeof(Move) * game.max_length) * 1.0 * settings.max_logged_games(),
      absl::StrCat("a max_logged_games of ", settings.max_logged_games()));
}

absl::StatusOr<std::unique_ptr<Learner>> Make(const Settings& settings,
                                              const LearnerContext& context) {
  if (context.game == nullptr) {
    return Invalid("it needs the rules of a game, so make it for one such as LeducPoker-v0");
  }
  ASSIGN_OR_RETURN(
      const std::shared_ptr<const ViewNetwork> network,
      ViewNetwork::Make(context.game, {settings.hidden().begin(), settings.hidden().end()},
                        context.allowance));
  RETURN_IF_ERROR(Reserve(settings, *network, context.allowance));
  return std::make_unique<LeagueAgent>(settings, context, network);
}

}  // namespace

void RegisterLeague(AlgorithmRegistry& registry) {
  registry.Add(Algorithm::Of(
      "league", "A population that learns any game, hidden cards and all, and serves a mixture",
      Defaults, Make));
}

}  // namespace rlserve
