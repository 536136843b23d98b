#include "server/hosting/games/opponents.h"

#include <cstdint>
#include <utility>
#include <vector>

#include "agents/search/model.h"
#include "agents/search/player.h"
#include "agents/search/search_learner.h"
#include "core/archive.h"
#include "core/policy.h"
#include "core/status.h"
#include "core/suggest.h"
#include "envs/snapshot.h"
#include "server/hosting/agents.h"

namespace rlserve {
namespace {

constexpr auto kGrace = std::chrono::seconds(2);

class SearchOpponent final : public HostedOpponent {
 public:
  SearchOpponent(const OpponentRequest& request, std::shared_ptr<const Model> model,
                 const HostedOpponents& host)
      : game_(request.game),
        player_{std::move(model), {.simulations = request.simulations}},
        host_(host) {}

  Move ChooseUnless(absl::FunctionRef<bool()> cancelled, const Position& position,
                    std::vector<float>&, Random& random) const override {
    const auto stop = [&] { return host_.out_of_time() || cancelled(); };
    if (stop()) return position.RandomMove(random);
    const absl::StatusOr<SearchResult> result = Think(*game_, position, player_, random, stop);
    return result.ok() ? result->move : position.RandomMove(random);
  }

  uint32_t checksum() const override {
    return player_.model ? static_cast<uint32_t>(player_.model->fingerprint()) : 0;
  }

 private:
  const std::shared_ptr<const Game> game_;
  const Player player_;
  const HostedOpponents& host_;
};

class PolicyOpponent final : public HostedOpponent {
 public:
  PolicyOpponent(Spaces spaces, const std::shared_ptr<Policy>& policy, bool greedy)
      : spaces_(std::move(spaces)),
        policy_(policy),
        greedy_(greedy),
        checksum_(Checksum(SaveToBytes(*policy))) {}

  int memory_size() const override { return policy_->memory_size(); }

  Move ChooseUnless(absl::FunctionRef<bool()>, const Position& position, std::vector<float>& memory,
                    Random& random) const override {
    Batch observation(spaces_.observation);
    observation.Resize(1);
    position.Observe(position.mover(), observation.leaf<uint8_t>());
    const auto width = static_cast<int>(spaces_.action.mask_width());
    Masks mask = {width, Flags(width)};
    std::vector<Move> room(width);
    for (const Move move : position.LegalMoves(room)) mask.legal[move] = 1;
    Decisions decisions(spaces_.action);
    policy_->Act({observation, mask, greedy_, {}, memory}, random, decisions);
    memory = std::move(decisions.memory);
    return static_cast<Move>(decisions.actions.leaf<int64_t>()[0]);
  }

  uint32_t checksum() const override { return checksum_; }

 private:
  const Spaces spaces_;
  const std::shared_ptr<const Policy> policy_;
  const bool greedy_;
  const uint32_t checksum_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<const HostedOpponent>> HostedOpponents::Seat(
    const OpponentRequest& request) const {
  const GameSpec& game = request.game->spec();
  if (request.agent.empty()) {
    if (!game.board) return Invalid("tree search cannot play this game");
    return std::make_shared<const SearchOpponent>(request, nullptr, *this);
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, agents_.Find(request.agent));
  const Spaces& spaces = agent->spaces();
  if (spaces != game.spaces) {
    return Invalid("the agent ", Quote(request.agent), " has the spaces ",
                   spaces.observation.ToString(), " and ", spaces.action.ToString(),
                   ", but the game has ", game.spaces.observation.ToString(), " and ",
                   game.spaces.action.ToString());
  }
  if (request.simulations == 0) {
    const bool greedy = !(game.hidden && agent->traits().mixed_policy);
    return std::make_shared<const PolicyOpponent>(spaces, agent->Freeze(greedy), greedy);
  }
  const SearchLearner* const searcher = AsSearcher(agent->games());
  if (searcher == nullptr) {
    return Invalid("the agent ", Quote(request.agent),
                   " does not learn by tree search, so it cannot search; leave out simulations");
  }
  return std::make_shared<const SearchOpponent>(request, searcher->model(), *this);
}

void HostedOpponents::BeginClosing() { deadline_ = Clock::now() + kGrace; }

}  // namespace rlserve
