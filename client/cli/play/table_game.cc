#include "client/cli/play/table_game.h"

#include <algorithm>
#include <optional>
#include <ostream>
#include <string>

#include "core/status.h"
#include "core/suggest.h"
#include "core/wire.h"
#include "envs/games/game_env.h"
#include "rlserve/v1/table_service.pb.h"

namespace rlserve::cli {
namespace {

v1::SitRequest Opening(const RemotePlayer& agent, int seat) {
  v1::SitRequest request;
  v1::SitRequest::Open& open = *request.mutable_open();
  open.set_seat(seat);
  for (int other = 0; other < agent.game().spec().seats; ++other) {
    if (other != seat) (*open.mutable_agents())[other] = agent.info().name();
  }
  open.mutable_env()->set_id(agent.info().env_id());
  for (const auto& [key, value] : agent.info().env_options().fields()) {
    if (!IsSeatingOption(key))
      (*open.mutable_env()->mutable_options()->mutable_fields())[key] = value;
  }
  return request;
}

// Listens until the person has named a legal move, or has left.
std::optional<Move> AskForMove(const Game& game, const v1::SitResponse::Turn& turn,
                               const Console& console) {
  std::string choices = "You can play";
  for (const int move : turn.legal_moves()) choices += " " + game.MoveName(static_cast<Move>(move));
  console.out << choices << ".\n";
  while (const std::optional<std::string> word = console.Ask()) {
    const std::optional<Move> move = FindMove(game, *word);
    if (move && std::ranges::count(turn.legal_moves(), *move) > 0) return move;
    if (*word == "hint" || *word == "undo") {
      console.out << "A game with hidden information has no " << *word << ". ";
    } else if (!word->empty() && *word != "moves" && *word != "help" && *word != "?") {
      console.out << Quote(*word)
                  << (move ? " is illegal here. " : " is not a move of this game. ");
    }
    console.out << choices << ", or quit.\n";
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<PlayedGame> PlayAtTable(const Client& client, const RemotePlayer& agent, int seat,
                                       int64_t games, const Console& console) {
  ClientStream<v1::SitRequest> stream = client.OpenStream<v1::SitRequest>();
  v1::SitResponse response;
  const auto exchange = [&](const v1::SitRequest& request) {
    RETURN_IF_ERROR(stream.Exchange(request, response));
    return response.has_error() ? StatusFromProto(response.error()) : absl::OkStatus();
  };
  RETURN_IF_ERROR(exchange(Opening(agent, seat)));
  console.out << "You have seat " << seat << " against " << agent.info().name() << " at "
              << agent.game().spec().id << ". Type a move, or quit.\n";

  PlayedGame played;
  for (int64_t finished = 0; finished < games;) {
    v1::SitRequest request;
    request.mutable_wait();
    RETURN_IF_ERROR(exchange(request));
    const v1::SitResponse::Turn& turn = response.turn();
    console.out << "\n" << turn.text();
    if (turn.has_payoff()) {
      played.payoff = played.payoff.value_or(0) + turn.payoff();
      console.out << "Game " << ++finished << " pays you " << turn.payoff();
      if (finished > 1) console.out << ", which makes " << *played.payoff;
      console.out << ".\n";
      continue;
    }
    const std::optional<Move> move = AskForMove(agent.game(), turn, console);
    if (!move) break;
    played.moves.push_back(*move);
    request.set_move(*move);
    RETURN_IF_ERROR(exchange(request));
  }
  return played;
}

}  // namespace rlserve::cli
