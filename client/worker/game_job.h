// The job of playing an agent's games.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "agents/league/lineup.h"
#include "agents/search/search_learner.h"
#include "client/worker/job.h"
#include "envs/registry.h"
#include "rlserve/v1/self_play_service.pb.h"

namespace rlserve {

// No two play the same games: each draws its seed from the system's entropy.
class GameJob : public Job {
 public:
  // It begins no game while it holds this much.
  struct Capacity {
    size_t games = 10'000;
    size_t bytes = 64 << 20;
  };

  GameJob(std::string agent, EnvRegistry envs, Capacity capacity);

  const char* unit() const override { return "game"; }

  void Produce(std::stop_token stop) override;
  void SetPaused(bool paused) override;
  int64_t held() const override;
  absl::StatusOr<Orders> Fetch(const Client& client) override;
  int Pack() override;
  absl::StatusOr<Receipt> Send(const Client& client) override;

 private:
  // Holds a finished game, unless `game` is no longer the agent's.
  void Keep(const Game& game, v1::GameRecord record);
  // Plays each bout of a league's lineup in turn, until there is another or it wants no more.
  void PlayBouts(const Lineup& lineup, const std::stop_token& stop);
  // Null until it has fetched its orders.
  std::shared_ptr<const Game> game() const;
  // Needs the lock.
  bool WantsGames() const;
  std::optional<GamePlan> Plan(const Game& game);
  // Drops the weights and the games that were for the last one.
  absl::Status ChangeGame(const v1::EnvConfig& env);
  // Lets go of the oldest games. Needs the lock.
  void Release(size_t count);

  const std::string agent_;
  const EnvRegistry envs_;
  const Capacity capacity_;
  const uint64_t seed_ = Entropy();

  // Only the thread that talks to the server uses these.
  std::optional<v1::EnvConfig> env_;
  bool is_league_ = false;
  std::optional<uint64_t> fingerprint_;
  v1::SubmitGamesRequest parcel_;
  int64_t dropped_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::shared_ptr<const Game> game_;
  // At most one of these is set.
  std::shared_ptr<const Model> model_;
  std::shared_ptr<const Lineup> lineup_;
  SelfPlayOptions options_;
  bool paused_ = true;
  int64_t begun_ = 0;
  std::deque<v1::GameRecord> finished_;
  size_t finished_bytes_ = 0;
  // The number of `finished_.front()`.
  uint64_t first_game_ = 1;
};

}  // namespace rlserve
