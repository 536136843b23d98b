// Episodes to watch, and a board to play on.
#include <algorithm>
#include <vector>

#include "agents/search/game_messages.h"
#include "agents/search/search_learner.h"
#include "core/lane_memory.h"
#include "core/picture.h"
#include "envs/games/opponent.h"
#include "server/hosting/runs/evaluation.h"
#include "server/services/games/search_call.h"
#include "server/web/views.h"

namespace rlserve {
namespace {

constexpr int kMaxEpisodeSteps = 1000;
// Of the message; its JSON is about three times as long.
constexpr size_t kMaxEpisodeBytes = 1 << 20;
constexpr int kMaxSimulations = 800;

// A step cannot be interrupted, so an opponent's search has to be short.
class HastyOpponents final : public Opponents {
 public:
  explicit HastyOpponents(const Opponents& opponents) : opponents_(opponents) {}

  absl::StatusOr<std::shared_ptr<const Opponent>> Find(
      const OpponentRequest& request) const override {
    OpponentRequest hasty = request;
    hasty.simulations = std::min(request.simulations, kMaxSimulations);
    return opponents_.Find(hasty);
  }

 private:
  const Opponents& opponents_;
};

// Most of a picture is a background that was drawn first, and is sent once.
class Film {
 public:
  absl::Status Shoot(const VectorEnv& env, double earned) {
    ASSIGN_OR_RETURN(const Picture drawn, env.Render(0));
    v1::PageEpisode::Frame& frame = *episode_.add_frames();
    v1::Picture& picture = *frame.mutable_picture() = PictureToProto(drawn);
    std::vector<std::string> shapes;
    for (const auto& shape : picture.shapes()) shapes.push_back(shape.SerializeAsString());
    const auto kept = static_cast<int>(std::ranges::mismatch(shapes, last_).in1 - shapes.begin());
    last_ = std::move(shapes);
    picture.mutable_shapes()->DeleteSubrange(0, kept);
    picture.clear_targets();
    frame.set_kept_shapes(kept);
    frame.set_earned(earned);
    bytes_ += frame.ByteSizeLong();
    return absl::OkStatus();
  }

  bool full() const {
    return episode_.frames_size() > kMaxEpisodeSteps || bytes_ > kMaxEpisodeBytes;
  }
  v1::PageEpisode Finish() && { return std::move(episode_); }

 private:
  v1::PageEpisode episode_;
  std::vector<std::string> last_;
  size_t bytes_ = 0;
};

absl::StatusOr<uint64_t> ReadSeed(const Parameters& parameters) {
  return parameters.Number<uint64_t>("seed", 0, 0, UINT64_MAX);
}

absl::StatusOr<std::vector<int>> ReadMoves(const Viewing& viewing) {
  if (!HasBoard(viewing.agent)) {
    return NotNow("the agent ", Quote(viewing.agent.name()), " does not search a board game");
  }
  return viewing.parameters.Numbers("moves", 0, viewing.agent.blueprint().game->spec().moves - 1);
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Env>> MakeViewedEnv(const Viewing& viewing) {
  const Blueprint& blueprint = viewing.agent.blueprint();
  const HastyOpponents opponents(viewing.host.opponents);
  EnvRegistry envs = viewing.host.envs;
  envs.opponents = &opponents;
  ASSIGN_OR_RETURN(std::shared_ptr<const Env> env,
                   MakeEnv(envs, *blueprint.env, viewing.computation.allowance()));
  if (env->spec().spaces == blueprint.spaces) return env;
  return NotNow(env->spec().id, " no longer has the spaces that the agent was made for");
}

absl::StatusOr<v1::PageEpisode> ViewEpisode(const Viewing& viewing) {
  const auto& [host, agent, parameters, computation] = viewing;
  if (!agent.blueprint().env)
    return NotNow("the agent ", Quote(agent.name()), " has no environment");
  ASSIGN_OR_RETURN(const uint64_t seed, ReadSeed(parameters));
  ASSIGN_OR_RETURN(const std::shared_ptr<const Env> env, MakeViewedEnv(viewing));
  ASSIGN_OR_RETURN(
      const std::unique_ptr<VectorEnv> live,
      env->MakeVector({.autoreset = Autoreset::kDisabled, .allowance = computation.allowance()}));
  const std::shared_ptr<const Policy> policy = agent.Freeze(/*greedy=*/true);
  const auto seeds = EnvSeeds(seed, kEvaluationStream, 0, 2);
  Random random(*seeds[1]);
  Timestep timestep(env->spec());
  RETURN_IF_ERROR(live->Reset({.seeds = std::span(seeds).first(1)}, timestep.observations));

  Film film;
  RETURN_IF_ERROR(film.Shoot(*live, 0));
  LaneMemory memory(policy->memory_size());
  Decisions decisions(env->spec().spaces.action);
  bool over = false;
  double earned = 0;
  for (Flags starts = {1}; !over && !film.full() && !computation.Cancelled(); starts = {0}) {
    const Observations& seen = timestep.observations;
    policy->Act(memory.Recall({seen.values, seen.masks, true, starts}), random, decisions);
    memory.Keep(decisions);
    RETURN_IF_ERROR(live->Step(decisions.actions, timestep));
    earned += timestep.rewards[0];
    RETURN_IF_ERROR(film.Shoot(*live, earned));
    over = timestep.terminated[0] || timestep.truncated[0];
  }
  v1::PageEpisode episode = std::move(film).Finish();
  episode.set_frames_per_second(env->spec().frames_per_second);
  episode.set_cut_short(!over);
  return episode;
}

bool HasBoard(const Agent& agent) { return AsSearcher(agent.games()) != nullptr; }

absl::StatusOr<v1::PageBoard> ViewBoard(const Viewing& viewing) {
  ASSIGN_OR_RETURN(const std::vector<int> moves, ReadMoves(viewing));
  const Game& game = *viewing.agent.blueprint().game;
  ASSIGN_OR_RETURN(const int seat, viewing.parameters.Number("seat", 0, 0, game.spec().seats - 1));
  ASSIGN_OR_RETURN(const std::unique_ptr<Position> position, PositionAfter(game, moves));
  v1::PageBoard board;
  *board.mutable_picture() = PictureToProto(position->Draw(seat));
  if (!moves.empty()) board.set_last_move(game.MoveName(static_cast<Move>(moves.back())));
  if (position->mover() == kGameOver) {
    board.set_payoff(position->Payoff(seat));
    return board;
  }
  board.set_mover(position->mover());
  if (position->mover() != seat) return board;
  std::vector<Move> room(game.spec().moves);
  for (const Move move : position->LegalMoves(room)) {
    v1::PageBoard::Move& offered = *board.add_moves();
    offered.set_action(move);
    offered.set_name(game.MoveName(move));
  }
  return board;
}

absl::StatusOr<v1::SearchResponse> ViewMove(const Viewing& viewing) {
  const auto& [host, agent, parameters, computation] = viewing;
  ASSIGN_OR_RETURN(const std::vector<int> moves, ReadMoves(viewing));
  ASSIGN_OR_RETURN(const int simulations, parameters.Number("simulations", 0, 0, kMaxSimulations));
  ASSIGN_OR_RETURN(const uint64_t seed, ReadSeed(parameters));
  v1::SearchRequest request;
  request.mutable_moves()->Assign(moves.begin(), moves.end());
  request.set_simulations(simulations);
  request.set_seed(seed);
  v1::SearchResponse response;
  RETURN_IF_ERROR(AnswerSearch(*agent.blueprint().game, PlayerOf(*AsSearcher(agent.games())),
                               request, computation, response));
  return response;
}

}  // namespace rlserve
