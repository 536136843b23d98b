#include "server/hosting/games/rater.h"

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

#include "agents/search/search_learner.h"
#include "core/status.h"
#include "server/hosting/agent/agent.h"
#include "server/hosting/games/ratings.h"
#include "server/hosting/guard.h"
#include "server/log.h"
#include "server/store/ladder_file.h"

namespace rlserve {
namespace {

using Path = std::filesystem::path;

// The share of a run that rating takes, and the part of it that is kept for the last version.
constexpr double kShare = 0.03;
constexpr double kLastShare = 0.005;
// A sitting waits until it can have this long, and time for this many games. The last has this long
// even after the briefest run.
constexpr double kShortestSitting = 0.1;
constexpr int kFewestGames = 16;

// Each version has this many times the transitions of the one before, or more.
constexpr double kSpacing = 1.2;
// The versions that are kept: as many as fit in so many bytes, within these limits.
constexpr int64_t kMaxBytes = 256 << 20;
constexpr int64_t kFewestVersions = 4;
constexpr int64_t kMostVersions = 32;

int64_t NextVersionAt(const Ladder& ladder) {
  if (ladder.versions().empty()) return 0;
  return static_cast<int64_t>(kSpacing * static_cast<double>(ladder.versions().back().transitions));
}

}  // namespace

Rater::Rater(Agent& agent, const SearchLearner& learner)
    : agent_(agent), learner_(learner), organizer_(learner.rules().game, *learner.model()) {}

void Rater::RateIfDue(double elapsed, absl::FunctionRef<bool()> stop) {
  const double seconds = (kShare - kLastShare) * elapsed - spent_;
  if (seconds < std::max(kShortestSitting, kFewestGames * organizer_.game_seconds())) return;
  const int64_t version = learner_.model()->version();
  if (std::exchange(seen_version_, version) == version) return;
  if (agent_.Summary().transitions() >= next_transitions_) Rate(seconds, false, stop);
}

void Rater::RateLast(double elapsed, absl::FunctionRef<bool()> stop) {
  Rate(std::max(kShortestSitting, kShare * elapsed - spent_), true, stop);
}

void Rater::Rate(double seconds, bool last, absl::FunctionRef<bool()> stop) {
  const auto start = std::chrono::steady_clock::now();
  const auto sit = [&] { return Sit(seconds, last, stop); };
  absl::Status status = GuardMemory(sit);
  if (absl::IsDataLoss(status)) {
    const std::string damage(status.message());
    status = agent_.UseFolder([&](const Path& folder) { return SetLadderAside(folder, damage); });
    if (status.ok()) status = GuardMemory(sit);
  }
  double cost = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  if (!status.ok() && !stop()) {
    LogWarning(absl::StrCat("cannot rate ", agent_.name(), ": ", status.message()));
    cost = std::max(cost, seconds);  // So that it is not tried again at once.
  }
  spent_ += cost;
}

absl::Status Rater::Sit(double seconds, bool last, absl::FunctionRef<bool()> stop) {
  const std::shared_ptr<const Model> model = learner_.model();
  const int64_t transitions = agent_.Summary().transitions();
  ASSIGN_OR_RETURN(Ladder ladder, LoadLadder(agent_, *model));
  const bool is_new =
      ladder.versions().empty() || ladder.versions().back().version < model->version();
  next_transitions_ = NextVersionAt(ladder);
  if (!last && (!is_new || transitions < next_transitions_)) return absl::OkStatus();

  const std::string weights = model->ToBytes();
  if (is_new) ladder.AddVersion({0, model->version(), model->fingerprint(), transitions});
  ladder.Thin(std::clamp<int64_t>(kMaxBytes / std::ssize(weights), kFewestVersions, kMostVersions));
  next_transitions_ = NextVersionAt(ladder);

  const auto load = [&](int64_t version) -> absl::StatusOr<std::shared_ptr<const Model>> {
    if (version == model->version()) return model;
    std::string bytes;
    RETURN_IF_ERROR(agent_.UseFolder([&](const Path& folder) -> absl::Status {
      ASSIGN_OR_RETURN(bytes, ReadWeights(folder, version));
      return absl::OkStatus();
    }));
    return Model::FromBytes(learner_.rules().game->spec(), bytes);
  };
  // A version that is rated again gets other openings.
  Random random(Random(agent_.blueprint().seed(), kRatingStream).Next() + model->fingerprint() +
                ladder.games(ladder.newest()));
  RETURN_IF_ERROR(organizer_.Hold(ladder, load, seconds, random, stop));
  RETURN_IF_ERROR(
      agent_.UseFolder([&](const Path& folder) { return WriteLadder(folder, ladder, weights); }));

  if (ladder.games(ladder.newest()) == 0) return absl::OkStatus();
  const EloFit fit = ladder.Fit();
  const double elo = fit.elo(ladder.newest());
  const double margin = fit.margin(ladder.newest());
  agent_.Lock()->inbox.Record(
      {{"elo", elo}, {"elo_low", elo - margin}, {"elo_high", elo + margin}});
  return absl::OkStatus();
}

}  // namespace rlserve
