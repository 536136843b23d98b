#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "client/cli/command.h"
#include "client/cli/play/gtp.h"
#include "client/cli/play/table_game.h"
#include "client/cli/play/terminal_game.h"
#include "client/cli/session.h"
#include "core/suggest.h"

namespace rlserve::cli {
namespace {

class Play : public Command {
 public:
  Usage Describe() override {
    return {
        .name = "play",
        .summary = "Play a game against an agent, in the terminal or through a Go program",
        .parameters =
            {
                AgentName(name_),
                {"--simulations N",
                 "How long a self-play agent searches for a move (default: 800; 0 for its bare "
                 "network)",
                 Whole(simulations_, 0, INT32_MAX)},
                {"--seat first|second|third", "Your own (default: first)", Text(seat_)},
                {"--games N", "How many to play, if the game has hidden information (default: 1)",
                 Whole(games_, 1, INT32_MAX)},
                {"--gtp", "Speak the Go Text Protocol on stdin and stdout", Switch(gtp_)},
                {"--seed K", "Seeds the searches (default: drawn)", Seed(seed_)},
            },
        .notes =
            "Type a move by its name, or one of: moves, hint, undo, quit. In a game with hidden "
            "information you see only your seat's view, and have no hint or undo. The agent "
            "learns nothing from the game.",
        .examples = {"play c4", "play c4 --seat second --simulations 50", "play go --gtp",
                     "play leduc --games 10"},
    };
  }

  absl::Status Check() const override {
    if (!seat_.empty() && seat() == std::ssize(kSeatNames)) {
      return Invalid("--seat must be first, second or third, not ", Quote(seat_));
    }
    if (gtp_ && !seat_.empty()) return Invalid("with --gtp, the controller chooses the seats");
    return absl::OkStatus();
  }

  absl::Status Run(Session& session) override {
    if (gtp_ && session.json()) return Invalid("give either --gtp or --json");
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    const uint64_t seed = seed_ ? *seed_ : Entropy();
    ASSIGN_OR_RETURN(RemotePlayer agent,
                     RemotePlayer::Open(client, session.envs(), name_, simulations_, seed));
    if (gtp_) return SpeakGtp(agent, std::cin, std::cout, std::cerr);
    RETURN_IF_ERROR(CheckFor(agent.game().spec()));

    const Console console = {std::cin, session.json() ? std::cerr : std::cout,
                             isatty(STDIN_FILENO) == 0};
    ASSIGN_OR_RETURN(const PlayedGame game,
                     agent.game().spec().hidden
                         ? PlayAtTable(client, agent, seat(), games_.value_or(1), console)
                         : PlayInTerminal(agent, seat(), Random(seed, 0), console));
    session.Print(
        Json::Object(
            {{"agent", name_}, {"moves", Json::Array(game.moves)}, {"payoff", game.payoff}}),
        !game.payoff       ? "The game is left unfinished.\n"
        : *game.payoff > 0 ? "You win.\n"
        : *game.payoff < 0 ? name_ + " wins.\n"
                           : "It is a draw.\n");
    return absl::OkStatus();
  }

 private:
  int seat() const {
    if (seat_.empty()) return 0;
    return static_cast<int>(std::ranges::find(kSeatNames, seat_) - kSeatNames.begin());
  }

  absl::Status CheckFor(const GameSpec& game) const {
    if (seat() >= game.seats) {
      return Invalid("--seat is ", seat_, ", but this game of ", game.id, " has ", game.seats,
                     " seats");
    }
    if (game.hidden && seed_) return Invalid("--seed does not apply: the server deals ", game.id);
    if (!game.hidden && games_) return Invalid("--games is for a game with hidden information");
    return absl::OkStatus();
  }

  std::string name_;
  std::optional<int64_t> simulations_;
  std::string seat_;
  std::optional<int64_t> games_;
  bool gtp_ = false;
  std::optional<uint64_t> seed_;
};

}  // namespace

void AddPlay(Commands& commands) { commands.push_back(std::make_unique<Play>()); }

}  // namespace rlserve::cli
