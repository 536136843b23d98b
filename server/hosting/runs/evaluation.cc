#include "server/hosting/runs/evaluation.h"

#include <algorithm>
#include <cmath>

#include "core/lane_memory.h"
#include "core/status.h"

namespace rlserve {
namespace {

// A greedy policy may walk in circles, so an environment with no time limit gets this one.
constexpr int kFallbackEpisodeSteps = 1000;

}  // namespace

void Returns::Add(double episode_return, int64_t length, bool was_truncated) {
  const double deviation = episode_return - mean;
  mean += deviation / ++episodes;
  squares += deviation * (episode_return - mean);
  min = std::min(min, episode_return);
  max = std::max(max, episode_return);
  steps += length;
  truncated += was_truncated;
}

double Returns::standard_error() const { return std::sqrt(variance() / std::max(episodes, 1)); }

std::vector<std::optional<uint64_t>> EnvSeeds(uint64_t seed, uint32_t stream, int64_t round,
                                              int count) {
  Random random(Random(seed, stream).Next() + round);
  std::vector<std::optional<uint64_t>> seeds(count);
  for (std::optional<uint64_t>& each : seeds) each = random.Next();
  return seeds;
}

absl::Status Play(const Policy& policy, const Env& env, const Trial& trial,
                  absl::FunctionRef<bool()> cancelled, Returns& returns) {
  // A few episodes each, so that little is spent on waiting for the longest.
  const int size = std::clamp(trial.episodes / 8, std::min(trial.episodes, 16), 128);
  ASSIGN_OR_RETURN(const std::unique_ptr<VectorEnv> envs,
                   env.MakeVector({size, Autoreset::kSameStep, kFallbackEpisodeSteps}));
  std::vector<std::optional<uint64_t>> seeds =
      EnvSeeds(trial.seed, trial.stream, trial.round, size + 1);
  Random random(*seeds.back());
  seeds.pop_back();
  Timestep timestep(env.spec());
  RETURN_IF_ERROR(envs->Reset({.seeds = seeds}, timestep.observations));

  // Each environment has a fixed share. Taking the first episodes to end would favour short ones.
  struct Player {
    int episodes_left;
    double episode_return = 0;
    int64_t length = 0;
  };
  std::vector<Player> players;
  for (int i = 0; i < size; ++i) players.push_back({(trial.episodes + i) / size});
  Flags starts(size, 1);
  LaneMemory memory(policy.memory_size());
  Decisions decisions(env.spec().spaces.action);
  for (int left = trial.episodes; left > 0;) {
    if (cancelled()) return absl::CancelledError("the evaluation was cancelled");
    const Observations& seen = timestep.observations;
    policy.Act(memory.Recall({seen.values, seen.masks, trial.greedy, starts}), random, decisions);
    memory.Keep(decisions);
    RETURN_IF_ERROR(envs->Step(decisions.actions, timestep));
    for (int i = 0; i < size; ++i) {
      Player& player = players[i];
      player.episode_return += timestep.rewards[i];
      ++player.length;
      starts[i] = timestep.terminated[i] | timestep.truncated[i];
      if (!starts[i] || player.episodes_left == 0) continue;
      returns.Add(player.episode_return, player.length, !timestep.terminated[i]);
      player = {player.episodes_left - 1};
      --left;
    }
  }
  return absl::OkStatus();
}

}  // namespace rlserve
