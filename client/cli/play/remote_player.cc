#include "client/cli/play/remote_player.h"

#include <utility>

#include "absl/strings/match.h"
#include "core/suggest.h"
#include "envs/finite/mdp_message.h"
#include "rlserve/v1/self_play_service.pb.h"

namespace rlserve::cli {
namespace {

absl::StatusOr<std::shared_ptr<const Game>> GameOf(const EnvRegistry& envs,
                                                   const v1::AgentInfo& agent) {
  const bool registered = !agent.env_id().empty() && agent.env_id() != kUploadedMdpId;
  v1::EnvConfig env;
  if (registered) env.set_id(agent.env_id());
  *env.mutable_options() = agent.env_options();
  ASSIGN_OR_RETURN(std::shared_ptr<const Game> game, MakeGame(envs, env));
  if (game != nullptr) return game;
  return NotNow("the agent ", Quote(agent.name()), " was made for ",
                registered ? agent.env_id() : "a problem of your own",
                ", and not for a game such as ConnectFour-v0");
}

}  // namespace

absl::StatusOr<RemotePlayer> RemotePlayer::Open(const Client& client, const EnvRegistry& envs,
                                                const std::string& name,
                                                std::optional<int> simulations, uint64_t seed) {
  ASSIGN_OR_RETURN(RemoteAgent agent, RemoteAgent::Open(client, name));
  RemotePlayer player(client, std::move(agent), seed);
  ASSIGN_OR_RETURN(player.info_, player.agent_.Info());
  ASSIGN_OR_RETURN(player.game_, GameOf(envs, player.info_));
  const absl::Status trial = player.Search({}, 0).status();
  if (!trial.ok() && !absl::IsFailedPrecondition(trial)) return trial;
  if (!trial.ok() && simulations > 0) return Annotate(trial, "--simulations");
  player.searches_ = trial.ok();
  player.simulations_ = simulations;
  return player;
}

absl::StatusOr<Advice> RemotePlayer::Choose(std::span<const Move> moves, const Position& position) {
  ASSIGN_OR_RETURN(const Advice advice,
                   searches_ ? Search(moves, simulations_) : Recall(moves, position));
  if (position.Allows(advice.move)) return advice;
  return NotNow("the server chose an illegal move: the agent of this name may have been replaced");
}

absl::StatusOr<Advice> RemotePlayer::Search(std::span<const Move> moves,
                                            std::optional<int> simulations) {
  auto request = About<v1::SearchRequest>(agent_.name());
  request.mutable_moves()->Add(moves.begin(), moves.end());
  if (simulations) request.set_simulations(*simulations);
  request.set_seed(random_.Next());
  ASSIGN_OR_RETURN(const v1::SearchResponse response, client_.Call(request));
  return Advice{static_cast<Move>(response.action()), response.value(), response.proven()};
}

// Moves can be taken back, so an agent with memory is shown all its turns again.
absl::StatusOr<Advice> RemotePlayer::Recall(std::span<const Move> moves,
                                            const Position& position) const {
  std::vector<float> memory;
  if (info_.traits().memory_size() > 0) {
    const auto earlier = game_->Start();
    for (const Move move : moves) {
      if (earlier->mover() == position.mover()) RETURN_IF_ERROR(Act(*earlier, memory).status());
      earlier->Play(move);
    }
  }
  return Act(position, memory);
}

absl::StatusOr<Advice> RemotePlayer::Act(const Position& position,
                                         std::vector<float>& memory) const {
  const GameSpec& spec = game_->spec();
  Batch view(spec.spaces.observation, 1);
  position.Observe(position.mover(), view.leaf<uint8_t>());
  Masks masks = {.width = spec.moves};
  for (int move = 0; move < spec.moves; ++move) masks.legal.push_back(position.Allows(move));
  ASSIGN_OR_RETURN(const RemoteAgent::Choices choices, agent_.Act(view, {masks, true, memory}));
  memory = choices.memory;
  double action = 0;
  choices.actions.Read(0, {&action, 1});
  return Advice{static_cast<Move>(action)};
}

std::optional<Move> FindMove(const Game& game, absl::string_view name) {
  for (Move move = 0; move < game.spec().moves; ++move) {
    if (absl::EqualsIgnoreCase(game.MoveName(move), name)) return move;
  }
  return std::nullopt;
}

}  // namespace rlserve::cli
