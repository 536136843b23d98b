#include <unistd.h>

#include <iostream>

#include "client/cli/command.h"
#include "client/cli/play/gtp.h"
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
                {"--seat first|second", "Your own (default: first)", Text(seat_)},
                {"--gtp", "Speak the Go Text Protocol on stdin and stdout", Switch(gtp_)},
                {"--seed K", "Seeds the searches (default: drawn)", Seed(seed_)},
            },
        .notes =
            "Type a move by its name on the board, or one of: moves, hint, undo, quit. The agent "
            "learns nothing from the game.",
        .examples = {"play c4", "play c4 --seat second --simulations 50", "play go --gtp"},
    };
  }

  absl::Status Check() const override {
    if (!seat_.empty() && seat_ != "first" && seat_ != "second") {
      return Invalid("--seat must be first or second, not ", Quote(seat_));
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

    const Console console = {std::cin, session.json() ? std::cerr : std::cout,
                             isatty(STDIN_FILENO) == 0};
    ASSIGN_OR_RETURN(const PlayedGame game,
                     PlayInTerminal(agent, seat_ == "second" ? 1 : 0, Random(seed, 0), console));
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
  std::string name_;
  std::optional<int64_t> simulations_;
  std::string seat_;
  bool gtp_ = false;
  std::optional<uint64_t> seed_;
};

}  // namespace

void AddPlay(Commands& commands) { commands.push_back(std::make_unique<Play>()); }

}  // namespace rlserve::cli
