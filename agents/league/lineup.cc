#include "agents/league/lineup.h"

#include <utility>

#include "core/archive.h"
#include "core/status.h"
#include "envs/snapshot.h"

namespace rlserve {

void Lineup::Bout::Serialize(Archive& archive) { archive(weights, opponent, opponent_weights); }

std::string Lineup::ToBytes() const {
  Archive archive;
  archive(std::vector(network->hidden()), int64_t{version}, std::vector(bouts));
  return archive.Take();
}

Edition Lineup::edition() const {
  const Floats& weights = bouts.front().weights;
  const uint32_t checksum =
      Checksum({reinterpret_cast<const char*>(weights.data()), weights.size() * sizeof(float)});
  return {version, static_cast<uint64_t>(version) << 32 | checksum};
}

GameRecord Lineup::Record(int member, const PlayedGame& game) const {
  GameRecord record{.result = network->game().spec().board ? static_cast<int>(game.payoffs[0]) : 0,
                    .version = version,
                    .league = LeagueGame{member, bouts[member].opponent, game.seat}};
  for (const Turn& turn : game.turns) {
    record.moves.push_back(turn.move);
    if (turn.view != Turn::kNotOwn) record.league->probabilities.push_back(turn.probability);
  }
  return record;
}

absl::StatusOr<Lineup> Lineup::FromBytes(std::shared_ptr<const Game> game,
                                         absl::string_view bytes) {
  Lineup lineup;
  std::vector<int> hidden;
  Archive archive(bytes);
  archive(hidden, lineup.version, lineup.bouts);
  RETURN_IF_ERROR(archive.Finish());
  lineup.network = ViewNetwork::Make(std::move(game), std::move(hidden)).value_or(nullptr);
  archive.Require(lineup.network != nullptr && !lineup.bouts.empty(), "the network");
  for (int member = 0; archive.ok() && member < lineup.bouts.size(); ++member) {
    const Bout& bout = lineup.bouts[member];
    const size_t count = lineup.network->layers().parameter_count();
    archive.Require(bout.weights.size() == count &&
                        bout.opponent_weights.size() == (bout.opponent == member ? 0 : count),
                    "the weights");
  }
  RETURN_IF_ERROR(archive.Finish());
  return lineup;
}

}  // namespace rlserve
