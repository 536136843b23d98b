#include "client/worker/game_job.h"

#include <utility>

#include "agents/league/court.h"
#include "agents/search/game_messages.h"
#include "agents/search/model.h"
#include "client/cpp/work.h"
#include "core/wire.h"
#include "google/protobuf/util/message_differencer.h"

namespace rlserve {
namespace {

// A parcel is closed once it passes this, so that a slow link can carry it in time.
constexpr size_t kParcelBytes = 256 << 10;
// The games of a bout that are played together.
constexpr int kBoutGames = 64;

}  // namespace

GameJob::GameJob(std::string agent, EnvRegistry envs, Capacity capacity)
    : agent_(std::move(agent)), envs_(std::move(envs)), capacity_(capacity) {}

void GameJob::Produce(std::stop_token stop) {
  std::shared_ptr<const Game> playing;
  std::optional<Arena> arena;
  for (;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [this] { return WantsGames(); });
    if (stop.stop_requested()) return;
    if (const std::shared_ptr<const Lineup> lineup = lineup_) {
      lock.unlock();
      PlayBouts(*lineup, stop);
      continue;
    }
    const bool is_new = std::exchange(playing, game_) != game_;
    lock.unlock();
    if (is_new) arena.emplace(playing);
    arena->Play([&] { return Plan(*playing); },
                [&](int64_t, const GameRecord& record) { Keep(*playing, RecordToProto(record)); },
                [&] { return stop.stop_requested() || game() != playing; });
  }
}

void GameJob::PlayBouts(const Lineup& lineup, const std::stop_token& stop) {
  Court court(*lineup.network);
  while (!stop.stop_requested()) {
    std::unique_lock lock(mutex_);
    if (&lineup != lineup_.get() || !WantsGames()) return;
    const int64_t number = begun_++;
    lock.unlock();
    Random random(seed_ + number);
    const auto member = static_cast<int>(number % std::ssize(lineup.bouts));
    const Lineup::Bout& bout = lineup.bouts[member];
    court.Begin(bout.weights);
    court.Play(bout.opponent_weights, kBoutGames, random, [&](const PlayedGame& game) {
      Keep(lineup.network->game(), RecordToProto(lineup.Record(member, game)));
    });
  }
}

bool GameJob::WantsGames() const {
  return (model_ || lineup_) && !paused_ && finished_.size() < capacity_.games &&
         finished_bytes_ < capacity_.bytes;
}

std::optional<GamePlan> GameJob::Plan(const Game& game) {
  const std::lock_guard lock(mutex_);
  if (&game != game_.get() || !model_ || !WantsGames()) return std::nullopt;
  return PlanSelfPlay(game, options_, model_, seed_, begun_++);
}

void GameJob::Keep(const Game& game, v1::GameRecord record) {
  const size_t bytes = record.SpaceUsedLong();
  const std::lock_guard lock(mutex_);
  if (&game != game_.get()) return;
  finished_bytes_ += bytes;
  finished_.push_back(std::move(record));
}

void GameJob::Release(size_t count) {
  first_game_ += count;
  for (; count > 0; --count) {
    finished_bytes_ -= finished_.front().SpaceUsedLong();
    finished_.pop_front();
  }
  changed_.notify_all();
}

std::shared_ptr<const Game> GameJob::game() const {
  const std::lock_guard lock(mutex_);
  return game_;
}

void GameJob::SetPaused(bool paused) {
  const std::lock_guard lock(mutex_);
  paused_ = paused;
  changed_.notify_all();
}

int64_t GameJob::held() const {
  const std::lock_guard lock(mutex_);
  return std::ssize(finished_);
}

absl::StatusOr<Job::Orders> GameJob::Fetch(const Client& client) {
  ASSIGN_OR_RETURN(const Assignment assignment, GetWork(client, agent_, id(), fingerprint_));
  const auto& [work, weights] = assignment;
  if (!env_ || !google::protobuf::util::MessageDifferencer::Equals(*env_, work.env()) ||
      is_league_ != work.league()) {
    RETURN_IF_ERROR(ChangeGame(work.env()));
    is_league_ = work.league();
    // One seed can give two games the same numbers, which are still not the same network.
    if (weights.empty()) return Fetch(client);
  }
  ASSIGN_OR_RETURN(const SelfPlayOptions options, ReadOptions(work));
  std::shared_ptr<const Model> model;
  std::shared_ptr<const Lineup> lineup;
  if (fingerprint_ != work.fingerprint()) {
    if (work.league()) {
      ASSIGN_OR_RETURN(Lineup read, Lineup::FromBytes(game(), weights));
      lineup = std::make_shared<const Lineup>(std::move(read));
    } else {
      ASSIGN_OR_RETURN(model, Model::FromBytes(game()->spec(), weights));
    }
    fingerprint_ = work.fingerprint();
  }
  const std::lock_guard lock(mutex_);
  if (model != nullptr) model_.swap(model);
  if (lineup != nullptr) lineup_.swap(lineup);
  options_ = options;
  changed_.notify_all();
  return Orders{work.paused(), work.version(), std::exchange(dropped_, 0)};
}

absl::Status GameJob::ChangeGame(const v1::EnvConfig& env) {
  absl::StatusOr<std::shared_ptr<const Game>> game = MakeGame(envs_, env);
  if (!game.ok() || *game == nullptr) {
    return Invalid("this build cannot play the agent's game: ",
                   game.ok() ? absl::string_view(env.id()) : game.status().message());
  }
  env_ = env;
  fingerprint_.reset();
  const std::lock_guard lock(mutex_);
  game_ = *std::move(game);
  model_.reset();
  lineup_.reset();
  dropped_ += std::ssize(finished_);
  Release(finished_.size());
  return absl::OkStatus();
}

int GameJob::Pack() {
  parcel_ = About<v1::SubmitGamesRequest>(agent_);
  parcel_.set_worker(id());
  const std::lock_guard lock(mutex_);
  parcel_.set_first_game(first_game_);
  size_t bytes = 0;
  for (const v1::GameRecord& game : finished_) {
    *parcel_.add_games() = game;
    bytes += game.ByteSizeLong();
    if (bytes >= kParcelBytes || parcel_.games_size() == kMaxSubmittedGames) break;
  }
  return parcel_.games_size();
}

absl::StatusOr<Job::Receipt> GameJob::Send(const Client& client) {
  ASSIGN_OR_RETURN(const v1::SubmitGamesResponse response, client.Call(parcel_));
  Receipt receipt{.stored = response.stored(),
                  .refused = response.refusals_size(),
                  .paused = response.paused(),
                  .stale = fingerprint_ != response.fingerprint()};
  if (receipt.refused > 0) receipt.refusal = StatusFromProto(response.refusals(0).error());
  const std::lock_guard lock(mutex_);
  Release(parcel_.games_size());
  return receipt;
}

}  // namespace rlserve
