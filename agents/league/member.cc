#include "agents/league/member.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/archive.h"

namespace rlserve {
namespace {

// What a result counts for after each round. As it fades, a beaten opponent gets another chance.
constexpr double kFading = 1 - 1.0 / 256;
// So that a member who beats everyone draws them alike.
constexpr double kLeastPriority = 1e-9;
constexpr int kRoundsWaiting = 4;
// A first policy that is nearly uniform tries everything.
constexpr double kOutputGain = 0.1;

}  // namespace

double OpponentPriority(double lead) {
  return std::max(std::pow(std::erfc(lead / std::numbers::sqrt2) / 2, 2), kLeastPriority);
}

Member::Member(int number, LeagueRole role, const ViewNetwork& network, const Options& options,
               Random random)
    : number_(number),
      role_(role),
      network_(network),
      options_(options),
      random_(random),
      weights_(network.layers().parameter_count()),
      // Momentum is a delay, and a delay widens the circles in which opponents chase each other.
      optimizer_({.mean_decay = 0}, network.layers().parameter_count()),
      court_(network),
      lesson_(network, court_.playbook(), options.lesson) {
  network.layers().Initialize(weights_, random_, kOutputGain, std::sqrt(6.0));
  magnet_ = average_ = weights_;
  round_.received.reserve(options.games_per_round);
}

void Member::DrawOpponent() {
  opponent_ = number_;
  if (role_ == LeagueRole::kMain && random_.Uniform() < options_.self_play) return;
  double total = 0;
  for (const auto& [opponent, record] : records_) {
    const double priority = OpponentPriority(record.Lead(network_.payoff_scale()));
    total += priority;
    if (random_.Uniform() * total < priority) opponent_ = opponent;
  }
}

bool Member::Receive(GameRecord game) {
  waiting_.push_back(std::move(game));
  if (games_waiting() <= kRoundsWaiting * options_.games_per_round) return true;
  waiting_.pop_front();
  return false;
}

void Member::Begin() {
  court_.Begin(weights_);
  lesson_.Begin();
}

void Member::PlayRound(std::span<const float> opponent_weights, const Tuning& settings,
                       absl::FunctionRef<bool()> stopped) {
  Begin();
  round_.random = random_;
  round_.received.assign(std::min(games_waiting(), options_.games_per_round), {});
  round_.played = {};
  const auto learn = [&](const PlayedGame& game, Tally& tally) {
    lesson_.AddPlayed(game);
    tally.Count(game.margin());
  };

  for (size_t i = 0; i < round_.received.size(); ++i) {
    if (stopped()) return;
    court_.Replay(waiting_[i], waiting_[i].league->opponent == number_,
                  [&](const PlayedGame& game) { learn(game, round_.received[i]); });
  }
  const int64_t received_steps = lesson_.moves();
  Work& work = round_.work = {.games = options_.games_per_round - std::ssize(round_.received)};
  const auto watch = [&](const PlayedGame& game) {
    learn(game, round_.played);
    work.moves += std::ssize(game.turns);
  };
  court_.Play(opponent_weights, static_cast<int>(work.games), round_.random, watch, stopped);
  if (stopped()) return;
  work.steps = lesson_.moves();
  work.own_steps = work.steps - received_steps;

  const Lesson::Anchor anchor{.pull = settings.magnet * tuning_.magnet,
                              .entropy = settings.entropy * tuning_.entropy,
                              .magnet = magnet_};
  round_.gradient = lesson_.Gradient(weights_, &anchor, stopped);
}

Member::Work Member::FinishRound(const Tuning& settings) {
  random_ = round_.random;
  for (auto& [opponent, record] : records_) record.Fade(kFading);
  // Against itself it leads by 0, whatever the luck of the seat.
  const auto note = [&](int64_t opponent, const Tally& tally) {
    const auto record = records_.find(opponent);
    if (opponent != number_ && record != records_.end()) record->second += tally;
  };
  for (const Tally& tally : round_.received) {
    note(waiting_.front().league->opponent, tally);
    waiting_.pop_front();
  }
  note(opponent_, round_.played);

  Work work = round_.work;
  work.diverged =
      !optimizer_.Step(weights_, round_.gradient, settings.learning_rate * tuning_.learning_rate);
  Follow();
  return work;
}

bool Member::Imitate(const std::deque<GameRecord>& games, int count, double learning_rate) {
  Begin();
  for (int drawn = 0; drawn < count; ++drawn) {
    court_.Replay(games[random_.Below(games.size())], /*all_seats=*/true,
                  [&](const PlayedGame& game) { lesson_.AddImitated(game); });
  }
  if (!optimizer_.Step(weights_, lesson_.Gradient(weights_, nullptr), learning_rate)) return false;
  Follow();
  return true;
}

void Member::Follow() {
  const auto follow = [&](Floats& follower, double window) {
    const auto rate = static_cast<float>(1 / (1 + window * static_cast<double>(age_)));
    Blend(1 - rate, follower, rate, weights_);
  };
  follow(magnet_, options_.magnet_window);
  follow(average_, options_.averaging);
  ++age_;
}

void Member::Copy(const Member& other) {
  weights_ = other.weights_;
  magnet_ = other.magnet_;
  average_ = other.average_;
  optimizer_ = other.optimizer_;
  age_ = role_ == other.role_ ? other.age_ : 0;
  tuning_ = other.tuning_;
  for (auto& [opponent, record] : records_) record = {};
}

void Member::Vary(double step, double range) {
  for (double* factor : {&tuning_.learning_rate, &tuning_.entropy, &tuning_.magnet}) {
    *factor = std::clamp(random_.Below(2) == 0 ? *factor * step : *factor / step, 1 / range, range);
  }
}

void Member::Serialize(Archive& archive) {
  archive(random_, std::span(weights_), std::span(magnet_), std::span(average_), optimizer_, age_,
          tuning_, records_, opponent_, lesson_, waiting_);
  for (GameRecord& game : waiting_) archive(game.league);
  if (!archive.reading() || !archive.ok()) return;
  const auto is_own = [&](const GameRecord& game) {
    return game.league && game.league->member == number_ && CheckRecord(network_.game(), game).ok();
  };
  archive.Require(age_ >= 0 && age_ < int64_t{1} << 60 && std::ranges::all_of(waiting_, is_own),
                  "a member");
}

}  // namespace rlserve
