#include "client/cli/play/terminal_game.h"

#include <cmath>
#include <istream>
#include <memory>
#include <ostream>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "client/cli/text.h"
#include "core/suggest.h"

namespace rlserve::cli {
namespace {

constexpr char kHelp[] = "Type a move, or one of: moves, hint, undo, quit.\n";

// `mover` completes "a forced win for ...".
std::string Opinion(const Advice& advice, const std::string& mover) {
  if (!advice.value) return "";
  if (!advice.proven) {
    if (std::abs(*advice.value) < 0.005) return " (an even game)";
    return absl::StrFormat(" (%+.2f for %s)", *advice.value, mover);
  }
  if (*advice.value == 0) return " (a draw with best play)";
  return absl::StrCat(" (a forced ", *advice.value > 0 ? "win" : "loss", " for ", mover, ")");
}

class TerminalGame {
 public:
  TerminalGame(RemotePlayer& agent, int seat, const Console& console)
      : agent_(agent), seat_(seat), console_(console) {}

  absl::StatusOr<PlayedGame> Play(Random& random) {
    out_ << "You play " << kSeatNames[seat_] << " against " << name_ << " at " << game_.spec().id
         << ". " << kHelp;
    while (position_->mover() != kGameOver) {
      if (position_->mover() == kChance) {
        Make(position_->RandomMove(random));
      } else if (position_->mover() != seat_) {
        ASSIGN_OR_RETURN(const Advice advice, agent_.Choose(moves_, *position_));
        out_ << name_ << " plays " << game_.MoveName(advice.move) << Opinion(advice, name_)
             << ".\n";
        Make(advice.move);
      } else {
        ASSIGN_OR_RETURN(const bool stays, TakeTurn());
        if (!stays) return PlayedGame{moves_};
      }
    }
    out_ << "\n" << position_->ToString();
    return PlayedGame{moves_, position_->Payoff(seat_)};
  }

 private:
  // Listens until the position has changed. False if the person has left.
  absl::StatusOr<bool> TakeTurn() {
    out_ << "\n" << position_->ToString();
    while (const std::optional<std::string> word = console_.Ask()) {
      if (const std::optional<Move> move = FindMove(game_, *word)) {
        if (!position_->Allows(*move)) {
          out_ << game_.MoveName(*move) << " is illegal here. " << LegalMoves();
          continue;
        }
        turns_.push_back(moves_.size());
        Make(*move);
        return true;
      }
      if (*word == "undo" && !turns_.empty()) {
        Undo();
        return true;
      }
      RETURN_IF_ERROR(Answer(*word));
    }
    return false;
  }

  // For a word that changes nothing.
  absl::Status Answer(const std::string& word) {
    if (word == "hint") {
      ASSIGN_OR_RETURN(const Advice advice, agent_.Choose(moves_, *position_));
      out_ << name_ << " would play " << game_.MoveName(advice.move) << Opinion(advice, "you")
           << ".\n";
    } else if (word == "undo") {
      out_ << "You have no move to take back.\n";
    } else if (word == "moves") {
      out_ << LegalMoves();
    } else if (word == "help" || word == "?") {
      out_ << kHelp;
    } else if (!word.empty()) {
      out_ << Quote(word) << " is not a move of this game. " << kHelp;
    }
    return absl::OkStatus();
  }

  std::string LegalMoves() const {
    std::vector<Move> room(game_.spec().moves);
    std::string text = "You can play";
    for (const Move move : position_->LegalMoves(room)) text += " " + game_.MoveName(move);
    return Paragraph(text + ".");
  }

  void Make(Move move) {
    moves_.push_back(move);
    position_->Play(move);
  }

  // Back to before the person's last move.
  void Undo() {
    moves_.resize(turns_.back());
    turns_.pop_back();
    position_ = game_.Start();
    for (const Move move : moves_) position_->Play(move);
  }

  RemotePlayer& agent_;
  const int seat_;
  const Console console_;
  std::ostream& out_ = console_.out;
  const Game& game_ = agent_.game();
  const std::string name_ = agent_.info().name();
  std::unique_ptr<Position> position_ = game_.Start();
  std::vector<Move> moves_;
  // Where the person's moves are among them.
  std::vector<size_t> turns_;
};

}  // namespace

std::optional<std::string> Console::Ask() const {
  std::string line;
  if (!(out << "Your move: " << std::flush) || !std::getline(in, line)) {
    out << "\n";
    return std::nullopt;
  }
  absl::StripAsciiWhitespace(&line);
  if (echo) out << line << "\n";
  absl::AsciiStrToLower(&line);
  if (line == "quit" || line == "exit") return std::nullopt;
  return line;
}

absl::StatusOr<PlayedGame> PlayInTerminal(RemotePlayer& agent, int seat, Random random,
                                          const Console& console) {
  return TerminalGame(agent, seat, console).Play(random);
}

}  // namespace rlserve::cli
