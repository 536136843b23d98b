#include "agents/search/game_messages.h"

#include <algorithm>
#include <limits>

namespace rlserve {
namespace {

absl::Status Narrow(const google::protobuf::RepeatedField<uint32_t>& numbers,
                    absl::string_view field, std::vector<uint16_t>& narrow) {
  constexpr uint32_t kMost = std::numeric_limits<uint16_t>::max();
  const auto wide =
      std::find_if(numbers.begin(), numbers.end(), [](uint32_t number) { return number > kMost; });
  if (wide != numbers.end()) {
    return Invalid(field, "[", wide - numbers.begin(), "] is ", *wide, ", but must be at most ",
                   kMost);
  }
  narrow.assign(numbers.begin(), numbers.end());
  return absl::OkStatus();
}

}  // namespace

v1::GameRecord RecordToProto(const GameRecord& record) {
  v1::GameRecord message;
  message.mutable_moves()->Assign(record.moves.begin(), record.moves.end());
  message.set_opening(record.opening);
  message.set_result(record.result);
  message.set_version(record.version);
  message.mutable_policies()->Assign(record.policies.begin(), record.policies.end());
  message.mutable_values()->Assign(record.values.begin(), record.values.end());
  if (record.league) {
    v1::LeagueGame& league = *message.mutable_league();
    league.set_member(record.league->member);
    league.set_opponent(record.league->opponent);
    league.set_seat(record.league->seat);
    league.mutable_probabilities()->Assign(record.league->probabilities.begin(),
                                           record.league->probabilities.end());
  }
  return message;
}

absl::StatusOr<GameRecord> RecordFromProto(const Game& game, const v1::GameRecord& message) {
  if (message.opening() > static_cast<uint32_t>(message.moves_size())) {
    return Invalid("opening is ", message.opening(), ", but there are ", message.moves_size(),
                   " moves");
  }
  GameRecord record{.opening = static_cast<int>(message.opening()),
                    .result = message.result(),
                    .version = message.version(),
                    .values = {message.values().begin(), message.values().end()}};
  if (message.has_league()) {
    const v1::LeagueGame& league = message.league();
    record.league = {static_cast<int>(league.member()),
                     league.opponent(),
                     static_cast<int>(league.seat()),
                     {league.probabilities().begin(), league.probabilities().end()}};
  }
  RETURN_IF_ERROR(Narrow(message.moves(), "moves", record.moves));
  RETURN_IF_ERROR(Narrow(message.policies(), "policies", record.policies));
  RETURN_IF_ERROR(CheckRecord(game, record));
  return record;
}

void WriteOptions(const SelfPlayOptions& options, v1::Work& work) {
  work.set_simulations(options.search.simulations);
  work.set_root_selection(options.search.root == SearchOptions::Root::kGumbel
                              ? v1::ROOT_SELECTION_GUMBEL
                              : v1::ROOT_SELECTION_PUCT);
  work.set_exploration(options.search.exploration);
  work.set_rollout_weight(options.search.rollout_weight);
  work.set_random_openings(options.random_openings);
  work.set_opening_moves(options.opening_moves);
  work.set_sampled_moves(options.sampled_moves);
  work.set_hurried_games(options.hurried_games);
}

absl::StatusOr<SelfPlayOptions> ReadOptions(const v1::Work& work) {
  ASSIGN_OR_RETURN(const SearchOptions::Root root, RootFromProto(work.root_selection()));
  return SelfPlayOptions{.search = {.simulations = work.simulations(),
                                    .root = root,
                                    .exploration = work.exploration(),
                                    .noise = true,
                                    .rollout_weight = work.rollout_weight()},
                         .random_openings = work.random_openings(),
                         .opening_moves = work.opening_moves(),
                         .sampled_moves = work.sampled_moves(),
                         .hurried_games = work.hurried_games()};
}

absl::StatusOr<SearchOptions::Root> RootFromProto(v1::RootSelection selection) {
  if (!v1::RootSelection_IsValid(selection)) {
    return Invalid("root_selection is ", static_cast<int>(selection),
                   ", but takes ROOT_SELECTION_PUCT or ROOT_SELECTION_GUMBEL");
  }
  return selection == v1::ROOT_SELECTION_GUMBEL ? SearchOptions::Root::kGumbel
                                                : SearchOptions::Root::kPuct;
}

}  // namespace rlserve
