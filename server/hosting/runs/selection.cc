#include "server/hosting/runs/selection.h"

#include <cmath>

#include "core/archive.h"
#include "core/status.h"
#include "server/hosting/agent/blueprint.h"
#include "server/hosting/runs/evaluation.h"

namespace rlserve {
namespace {

// Most candidates fail on a few episodes. A winner needs more, and a close pass more still.
constexpr int kScreeningEpisodes = 16;
constexpr int kWinningEpisodes = 128;
constexpr int kPassingEpisodes = 1024;
// The usual length of the evaluation that follows a run.
constexpr double kReportedEpisodes = 100;

}  // namespace

absl::StatusOr<Verdict> Validate(const Policy& candidate, const Env& env, uint64_t seed,
                                 const Hurdles& hurdles, absl::FunctionRef<bool()> cancelled) {
  Returns returns;
  const auto play_up_to = [&](int episodes) {
    const Trial trial{episodes - returns.episodes, seed, kValidationStream, episodes};
    return Play(candidate, env, trial, cancelled, returns);
  };
  // A pass must also survive the luck of the final evaluation, unless that is exact.
  const bool exact = env.model() != nullptr && candidate.memory_size() == 0;
  const double luck = exact ? 0 : 1 / kReportedEpisodes;
  const auto passes_by = [&](double errors) {
    return hurdles.pass_mark && returns.mean + errors * returns.standard_error() -
                                        2 * std::sqrt(luck * returns.variance()) >=
                                    *hurdles.pass_mark;
  };

  RETURN_IF_ERROR(play_up_to(kScreeningEpisodes));
  const bool may_win = hurdles.best && returns.mean + returns.standard_error() > *hurdles.best;
  if (!may_win && !passes_by(2)) return Verdict{returns.mean};
  RETURN_IF_ERROR(play_up_to(kWinningEpisodes));
  if (passes_by(1) && !passes_by(-3)) RETURN_IF_ERROR(play_up_to(kPassingEpisodes));
  const bool passes = passes_by(-2);
  return Verdict{returns.mean, hurdles.best && (passes || returns.mean > *hurdles.best), passes};
}

void Selection::Serialize(Archive& archive, const Learner& learner) {
  bool has_best = best != nullptr;
  archive(next_validation, has_best, best_return, best_transitions, served_version);
  if (!has_best) return;
  if (archive.reading()) best = learner.Freeze();
  archive(*best);
}

}  // namespace rlserve
