#include "server/hosting/agent/changes.h"

#include <algorithm>

#include "agents/games/game_learner.h"
#include "core/archive.h"
#include "core/status.h"
#include "server/hosting/agent/agent.h"
#include "server/hosting/workers/parcel.h"

namespace rlserve {
namespace {

// For each change, Transfer lists what is stored and Do applies it. Where the bytes alone could
// make nonsense of one, Admit checks what its request was checked for.

template <class Kind>
absl::Status Admit(const Kind&, const Occasion&) {
  return absl::OkStatus();
}

absl::Status Demand(bool holds) {
  return holds ? absl::OkStatus() : absl::DataLossError("the entry does not fit this agent");
}

absl::Status AdmitRows(const Transitions& rows, const AgentState& state) {
  return Demand(rows.IsWhole() && (rows.rows() == 0 || state.inbox.learner().Check(rows).ok()));
}

// Lanes that may have lost rows must not join what comes next to what came before.
void CutEpisodes(const std::string& writer, AgentState& state) {
  state.writers.CloseLanes(writer, state.inbox);
  state.waiting.Truncate(writer);
}

void Transfer(Reloading& change, Archive& archive) { archive(change.after_crash); }

absl::Status Do(Reloading& change, const Occasion& occasion) {
  AgentState& state = occasion.state;
  state.streams.CloseAll(state.inbox, occasion.stop);
  // Those that number their requests will show whether one is missing.
  for (const std::string& unnumbered : state.writers.Doubt()) {
    if (change.after_crash) CutEpisodes(unnumbered, state);
  }
  return absl::OkStatus();
}

void Transfer(WriterRows& change, Archive& archive) {
  archive(change.transitions, change.writer, change.sequence, change.lanes, change.decisions,
          change.reward_delay, change.late_rewards);
}

absl::Status Admit(const WriterRows& change, const Occasion& occasion) {
  const Transitions& rows = change.transitions;
  RETURN_IF_ERROR(AdmitRows(rows, occasion.state));
  return Demand(change.lanes.size() == rows.lanes.size() && change.reward_delay.value_or(0) >= 0 &&
                (change.decisions.empty() || change.decisions.size() == rows.rows()));
}

absl::Status Do(WriterRows& change, const Occasion& occasion) {
  AgentState& state = occasion.state;
  const std::string& writer = change.writer;
  // A request that was cut short is in the journal twice.
  if (state.writers.IsRepeat(writer, change.sequence)) return absl::OkStatus();
  RETURN_IF_ERROR(state.inbox.failure());
  if (state.writers.Skips(writer, change.sequence)) CutEpisodes(writer, state);
  for (const LateReward& late : change.late_rewards) {
    if (double* const reward = state.waiting.Find(late.decision)) {
      *reward += late.amount;
    } else {
      state.early_rewards.Add(late);
    }
  }
  // A retry would bring its late rewards again, and would not find the early ones.
  const bool may_abandon =
      change.late_rewards.empty() && std::ranges::none_of(change.decisions, [&](uint64_t decision) {
        return state.early_rewards.Find(decision) != nullptr;
      });
  state.early_rewards.Pay(change.decisions, change.transitions.rewards);

  Upload upload{std::move(change.transitions), change.lanes, writer, change.sequence};
  if (!state.waiting.Delays(writer, change.reward_delay)) {
    const auto abandon = [&] { return may_abandon && (occasion.stop() || occasion.cancelled()); };
    return state.writers.Deliver(std::move(upload), state.inbox, abandon);
  }
  state.waiting.Hold(upload, change.decisions, change.reward_delay);
  RETURN_IF_ERROR(state.writers.Deliver({Transitions(occasion.spaces), {}, writer, change.sequence},
                                        state.inbox, occasion.stop));
  return state.waiting.Release(writer, state.writers, state.inbox, occasion.stop);
}

void Transfer(Silence& change, Archive& archive) { archive(change.writers); }

absl::Status Do(Silence& change, const Occasion& occasion) {
  AgentState& state = occasion.state;
  for (const std::string& writer : change.writers) {
    RETURN_IF_ERROR(state.waiting.Flush(writer, state.writers, state.inbox, occasion.stop));
    state.writers.CloseLanes(writer, state.inbox);
    state.parcels.NoteCut(writer);
  }
  return absl::OkStatus();
}

void Transfer(StreamOpening& change, Archive& archive) {
  archive(change.stream, change.lane_count, change.reward_delay);
  archive.Require(
      change.lane_count > 0 && change.lane_count <= Inbox::kMaxLanes && change.reward_delay >= 0,
      "a stream");
}

absl::Status Do(StreamOpening& change, const Occasion& occasion) {
  AgentState& state = occasion.state;
  state.streams.Open(change.stream, change.lane_count, change.reward_delay, state.inbox);
  return absl::OkStatus();
}

void Transfer(Steps& change, Archive& archive) { archive(change); }

absl::Status Admit(const Steps& change, const Occasion& occasion) {
  RETURN_IF_ERROR(Demand(change.transitions.lanes.size() == change.transitions.rows()));
  return AdmitRows(change.transitions, occasion.state);
}

absl::Status Do(Steps& change, const Occasion& occasion) {
  return occasion.state.streams.Take(change, occasion.state.inbox, occasion.stop);
}

void Transfer(StreamClosing& change, Archive& archive) { archive(change.stream); }

absl::Status Do(StreamClosing& change, const Occasion& occasion) {
  occasion.state.streams.Close(change.stream, occasion.state.inbox, occasion.stop);
  return absl::OkStatus();
}

void Transfer(NewValues& change, Archive& archive) {
  Estimates& values = change.values;
  archive(change.observations, values.action_values, values.state_values, values.probabilities);
}

absl::Status Do(NewValues& change, const Occasion& occasion) {
  Inbox& inbox = occasion.state.inbox;
  RETURN_IF_ERROR(inbox.failure());
  RETURN_IF_ERROR(inbox.learner().SetValues(change.observations, change.values));
  inbox.AdvanceVersion();
  return absl::OkStatus();
}

void Transfer(Validation& change, Archive& archive) {
  archive(change.policy_version, change.mean_return, change.forget_best, change.serve_best);
}

absl::Status Do(Validation& change, const Occasion& occasion) {
  AgentState& state = occasion.state;
  Inbox& inbox = state.inbox;
  Selection& selection = state.selection;
  // In recovery, a policy that a hosted run had a part in is not there to be kept.
  const bool judges = change.mean_return && change.policy_version == inbox.policy_version();
  if (change.forget_best) {
    if (state.serves_best()) inbox.AdvanceVersion();
    selection.best = nullptr;
  }
  if (judges) {
    inbox.Record({{"validation_return", *change.mean_return}});
    if (!selection.best || *change.mean_return >= selection.best_return) {
      selection.best = inbox.learner().Freeze();
      selection.best_return = *change.mean_return;
      selection.best_transitions = inbox.transitions();
    }
  }
  if (change.serve_best && selection.best) state.ServeBest();
  return absl::OkStatus();
}

void Transfer(LoggedUpload& change, Archive& archive) {
  archive(change.id, change.chunks, change.rows, change.episodes, change.checksum);
  archive.Require(change.chunks > 0 && change.episodes >= 0 && change.rows >= change.episodes &&
                      change.rows < int64_t{1} << 48,
                  "an upload");
}

absl::Status Do(LoggedUpload& change, const Occasion& occasion) {
  occasion.state.logged.Add(change, occasion.state.inbox);
  return absl::OkStatus();
}

void Transfer(Introduction&, Archive&) {}

absl::Status Do(Introduction&, const Occasion& occasion) {
  AgentState& state = occasion.state;
  return state.logged.has_fresh_rows() ? state.logged.Introduce(occasion.home, state.inbox)
                                       : absl::OkStatus();
}

absl::Status AdmitGame(const GameRecord& game, AgentState& state) {
  const GameLearner* const learner = state.inbox.learner().games();
  return Demand(learner != nullptr && CheckRecord(*learner->rules().game, game).ok() &&
                learner->rules().CheckKind(game).ok());
}

void Transfer(Submission& change, Archive& archive) {
  archive(change.worker, change.first_game, change.fates, change.games);
  // Unless the games are a league's, the entry ends here.
  const auto is_leagues = [](const GameRecord& game) { return game.league.has_value(); };
  if (archive.reading() ? archive.Finish().ok() : std::ranges::none_of(change.games, is_leagues)) {
    return;
  }
  for (GameRecord& game : change.games) archive(game.league);
}

absl::Status Admit(const Submission& change, const Occasion& occasion) {
  RETURN_IF_ERROR(Demand(change.fates.size() == change.games.size()));
  for (size_t index = 0; const Fate fate : change.fates) {
    RETURN_IF_ERROR(fate == Fate::kStored ? AdmitGame(change.games[index], occasion.state)
                                          : Demand(fate <= Fate::kTooOld));
    ++index;
  }
  return absl::OkStatus();
}

absl::Status Do(Submission& change, const Occasion& occasion) {
  return StoreSubmission(change, occasion.state);
}

void Transfer(GameUpload& change, Archive& archive) {
  archive(change.writer, change.sequence, change.games);
}

absl::Status Admit(const GameUpload& change, const Occasion& occasion) {
  for (const GameRecord& game : change.games) RETURN_IF_ERROR(AdmitGame(game, occasion.state));
  return absl::OkStatus();
}

absl::Status Do(GameUpload& change, const Occasion& occasion) {
  return StoreUpload(std::move(change), occasion.state);
}

void Transfer(Practice&, Archive&) {}

absl::Status Do(Practice&, const Occasion& occasion) {
  Inbox& inbox = occasion.state.inbox;
  const GameLearner* const learner = inbox.learner().games();
  return learner != nullptr && learner->update_due() ? inbox.Practise() : absl::OkStatus();
}

void Transfer(Parcel& change, Archive& archive) { archive(change); }

absl::Status Admit(const Parcel& change, const Occasion& occasion) {
  return Demand(change.Fits(occasion.state));
}

absl::Status Do(Parcel& change, const Occasion& occasion) {
  return StoreParcel(change, occasion.state,
                     [&] { return occasion.stop() || occasion.cancelled(); });
}

// One to read into.
template <class Kind>
Kind Blank(const Spaces& spaces) {
  if constexpr (std::is_same_v<Kind, Parcel>) {
    return {spaces};
  } else if constexpr (requires(Kind change) { change.transitions; }) {
    return {Transitions(spaces)};
  } else if constexpr (std::is_same_v<Kind, NewValues>) {
    return {Batch(spaces.observation)};
  } else {
    return {};
  }
}

template <size_t kIndex = 0>
absl::Status RelearnKind(uint8_t kind, Archive& archive, const Occasion& occasion) {
  if constexpr (kIndex == std::variant_size_v<Change>) {
    return absl::DataLossError("the entry is of no known kind");
  } else {
    if (kind != kIndex) return RelearnKind<kIndex + 1>(kind, archive, occasion);
    auto change =
        Blank<std::remove_pointer_t<std::variant_alternative_t<kIndex, Change>>>(occasion.spaces);
    Transfer(change, archive);
    RETURN_IF_ERROR(archive.Finish());
    RETURN_IF_ERROR(Admit(change, occasion));
    const absl::Status status = Do(change, occasion);
    // Uploaded rows that cannot be read now stay fresh, and the run that needs them will say so.
    const bool is_lost =
        absl::IsDataLoss(status) && !std::is_same_v<decltype(change), Introduction>;
    return is_lost ? status : absl::OkStatus();
  }
}

}  // namespace

std::string Encode(Change change) {
  Archive archive;
  archive(static_cast<uint8_t>(change.index()));
  std::visit([&](auto* kind) { Transfer(*kind, archive); }, change);
  return archive.Take();
}

absl::Status Apply(Change change, const Occasion& occasion) {
  return std::visit([&](auto* kind) { return Do(*kind, occasion); }, change);
}

absl::Status Relearn(absl::string_view entry, const Occasion& occasion) {
  Archive archive(entry);
  uint8_t kind = UINT8_MAX;
  archive(kind);
  return RelearnKind(kind, archive, occasion);
}

}  // namespace rlserve
