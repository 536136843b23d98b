#include "server/services/games/game_calls.h"

#include "agents/league/league_learner.h"
#include "agents/search/game_messages.h"
#include "agents/search/model.h"
#include "core/wire.h"
#include "server/hosting/agent/agent.h"
#include "server/services/field_checks.h"
#include "server/services/workers/weight_chunks.h"

namespace rlserve {
namespace {

constexpr int kMaxUploadedGames = 1 << 16;
constexpr uint64_t kMaxGameNumber = INT64_MAX;

using Clock = WorkerTraffic::Clock;

absl::Status CheckCount(int games, int most) {
  if (games <= most) return absl::OkStatus();
  return TooLarge("games has ", games, " entries, but one call takes at most ", most);
}

// Unlike an uploaded game, a worker's is never taken at its word.
absl::StatusOr<GameRecord> ReadPlayedGame(const GameLearner::Rules& rules,
                                          const v1::GameRecord& message) {
  if (message.values().empty() && !message.has_league()) {
    return Invalid(rules.members > 0 ? "league is missing" : "values is empty",
                   "; send games that are to be imitated with UploadGames");
  }
  ASSIGN_OR_RETURN(GameRecord record, RecordFromProto(*rules.game, message));
  RETURN_IF_ERROR(rules.CheckKind(record));
  return record;
}

// What is wrong with a game that could not be read.
Fate Fault(const Game& game, const v1::GameRecord& message) {
  const auto end = PositionAfter(game, message.moves());
  if (!end.ok()) return Fate::kIllegalMove;
  if ((*end)->mover() != kGameOver) return Fate::kUnfinished;
  const bool has_result = game.spec().board || message.result() != 0;
  return has_result && (*end)->Payoff(0) != message.result() ? Fate::kFalseResult
                                                             : Fate::kMalformed;
}

Fate ByAge(int64_t version, int64_t latest, int64_t max_lag) {
  // A crash takes the agent back to its checkpoint, behind the weights that workers already have.
  if (version < 0 || version - latest > max_lag) return Fate::kFutureVersion;
  return latest - version > max_lag ? Fate::kTooOld : Fate::kStored;
}

// It depends on nothing that changes, so a retry gets the same words.
absl::Status Explain(Fate fate, const v1::GameRecord& message, const GameLearner::Rules& rules) {
  if (fate == Fate::kFutureVersion) {
    return Invalid("version is ", message.version(), ", which the agent had not published");
  }
  if (fate == Fate::kTooOld) {
    return NotNow("version is ", message.version(), ", which is too old: more than ", rules.max_lag,
                  " behind the agent's latest");
  }
  absl::Status status = ReadPlayedGame(rules, message).status();
  status.Update(absl::AlreadyExistsError("another game with this number was refused"));
  return status;
}

void CountLag(const v1::SubmitGamesRequest& request, const Submission& submission, int64_t latest,
              WorkerTraffic& traffic) {
  int64_t games = 0;
  int64_t lag = 0;
  for (int index = submission.repeats; index < request.games_size(); ++index) {
    const Fate fate = submission.fates[index];
    if (fate != Fate::kStored && fate != Fate::kTooOld) continue;
    ++games;
    lag += std::max<int64_t>(latest - request.games(index).version(), 0);
  }
  traffic.CountLag(games, lag, Clock::now());
}

}  // namespace

absl::Status WeightsShelf::CheckDownloads() const {
  if (downloads_ <= kMaxDownloads) return absl::OkStatus();
  return TooLarge("the server is sending weights to ", kMaxDownloads,
                  " workers already; try again later");
}

absl::Status WeightsShelf::Lend(const Lineup& lineup, Send send) {
  const Contribution download(downloads_);
  RETURN_IF_ERROR(CheckDownloads());
  return send(lineup.ToBytes());
}

absl::Status WeightsShelf::Lend(const std::shared_ptr<const Model>& model, Send send) {
  const Contribution download(downloads_);
  RETURN_IF_ERROR(CheckDownloads());
  absl::ReleasableMutexLock lock(&mutex_);
  std::shared_ptr<const std::string>& entry = bytes_[model];
  if (entry == nullptr) entry = std::make_shared<const std::string>(model->ToBytes());
  const std::shared_ptr<const std::string> bytes = entry;
  lock.Release();
  return send(*bytes);
}

void WeightsShelf::Tidy() {
  const absl::MutexLock lock(&mutex_);
  std::erase_if(bytes_, [](const auto& entry) { return entry.first.expired(); });
}

absl::Status AnswerGetWork(Agent& agent, const v1::GetWorkRequest& request, bool paused,
                           WeightsShelf& shelf,
                           absl::FunctionRef<bool(const v1::GetWorkResponse&)> send) {
  RETURN_IF_ERROR(CheckId(request.worker(), "worker"));
  if (!request.worker().empty()) agent.traffic().HearFrom(request.worker(), Clock::now());
  v1::GetWorkResponse response;
  v1::Work& work = *response.mutable_work();
  *work.mutable_env() = *agent.blueprint().env;
  work.set_paused(paused);

  const auto send_with = [&](absl::string_view weights) {
    return SendWithWeights(response, weights, send);
  };
  const auto offer = [&](const auto& weights, const Edition& edition) {
    work.set_version(edition.version);
    work.set_fingerprint(edition.fingerprint);
    const bool has_them = request.has_fingerprint() && request.fingerprint() == edition.fingerprint;
    return has_them ? send_with("") : shelf.Lend(weights, send_with);
  };
  if (const LeagueLearner* const league = AsLeague(agent.games())) {
    work.set_league(true);
    const Lineup lineup = league->lineup();
    return offer(lineup, lineup.edition());
  }
  const SearchLearner& searcher = *AsSearcher(agent.games());
  WriteOptions(searcher.self_play(), work);
  const std::shared_ptr<const Model> model = searcher.model();
  return offer(model, {model->version(), model->fingerprint()});
}

absl::Status AnswerSubmitGames(Agent& agent, const v1::SubmitGamesRequest& request,
                               v1::SubmitGamesResponse& response) {
  if (request.worker().empty()) {
    return Invalid("worker is empty, but must be an id that tells your games from other workers'");
  }
  RETURN_IF_ERROR(CheckId(request.worker(), "worker"));
  if (request.first_game() == 0 || request.first_game() > kMaxGameNumber) {
    return Invalid("first_game is ", request.first_game(), ", but takes 1 to ", kMaxGameNumber);
  }
  RETURN_IF_ERROR(CheckCount(request.games_size(), kMaxSubmittedGames));
  agent.traffic().HearFrom(request.worker(), Clock::now());
  // Replaying games that will be refused would slow the line further.
  RETURN_IF_ERROR(agent.submissions().CheckRoom());

  const GameLearner::Rules& rules = agent.games()->rules();
  const int64_t latest = agent.games()->edition().version;
  Submission submission{.worker = request.worker(), .first_game = request.first_game()};
  submission.games.reserve(request.games_size());
  for (const v1::GameRecord& message : request.games()) {
    absl::StatusOr<GameRecord> game = ReadPlayedGame(rules, message);
    submission.fates.push_back(game.ok() ? ByAge(game->version, latest, rules.max_lag)
                                         : Fault(*rules.game, message));
    submission.games.push_back(std::move(game).value_or(GameRecord()));
  }
  RETURN_IF_ERROR(agent.submissions().Store(submission, agent));
  RETURN_IF_ERROR(agent.Sync());
  agent.SaveIfDue();
  CountLag(request, submission, latest, agent.traffic());

  for (int index = 0; index < request.games_size(); ++index) {
    if (submission.fates[index] == Fate::kStored) continue;
    v1::SubmitGamesResponse::Refusal& refusal = *response.add_refusals();
    refusal.set_index(index);
    *refusal.mutable_error() =
        StatusToProto(Explain(submission.fates[index], request.games(index), rules));
  }
  response.set_stored(request.games_size() - response.refusals_size());
  response.set_fingerprint(agent.games()->edition().fingerprint);
  return absl::OkStatus();
}

absl::Status AnswerUploadGames(Agent& agent, const v1::UploadGamesRequest& request,
                               absl::FunctionRef<bool()> enough,
                               v1::UploadGamesResponse& response) {
  RETURN_IF_ERROR(CheckId(request.writer(), "writer"));
  if (request.writer().empty() && request.sequence() != 0) {
    return Invalid("sequence needs a writer, which tells your requests from other clients'");
  }
  RETURN_IF_ERROR(CheckCount(request.games_size(), kMaxUploadedGames));
  GameUpload upload{.writer = request.writer(), .sequence = request.sequence()};
  for (const v1::GameRecord& message : request.games()) {
    absl::StatusOr<GameRecord> game =
        message.version() != 0 || !message.policies().empty() || !message.values().empty() ||
                message.has_league()
            ? Invalid("version, policies, values and league are for workers' games only")
            : RecordFromProto(*agent.games()->rules().game, message);
    if (!game.ok())
      return Annotate(game.status(), absl::StrCat("games[", upload.games.size(), "]"));
    upload.games.push_back(*std::move(game));
  }
  RETURN_IF_ERROR(agent.Transact([&](const Agent::Turn& state) {
    RETURN_IF_ERROR(state.Commit(&upload));
    response.set_games(state->inbox.episodes());
    return absl::OkStatus();
  }));
  return CatchUp(agent, [&] { return agent.closing() || enough(); });
}

}  // namespace rlserve
