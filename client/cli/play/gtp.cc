#include "client/cli/play/gtp.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <istream>
#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/cli/play/goban.h"
#include "client/cli/play/handicap.h"
#include "client/cli/text.h"
#include "core/settings.h"
#include "core/suggest.h"
#include "envs/games/go.h"
#include "rlserve/v1/game_options.pb.h"

namespace rlserve::cli {
namespace {

using Words = std::span<const std::string>;
// An error's message is sent as it is, and most are fixed by the specification.
using Reply = absl::StatusOr<std::string>;

constexpr int kBlack = 0;
constexpr int kWhite = 1;
constexpr int kAnyCount = -1;

absl::Status SyntaxError() { return Invalid("syntax error"); }

std::vector<std::string> SplitLine(std::string line) {
  line.resize(std::min(line.find('#'), line.size()));
  std::erase_if(line, [](char letter) { return letter != '\t' && absl::ascii_iscntrl(letter); });
  return absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
}

bool IsNumber(absl::string_view word) {
  return !word.empty() && std::ranges::all_of(word, absl::ascii_isdigit);
}

absl::StatusOr<int> ReadCount(const std::string& word) {
  if (int count = 0; IsNumber(word) && absl::SimpleAtoi(word, &count)) return count;
  return SyntaxError();
}

absl::StatusOr<int> ReadColour(const std::string& word) {
  const std::string colour = absl::AsciiStrToLower(word);
  if (colour == "b" || colour == "black") return kBlack;
  if (colour == "w" || colour == "white") return kWhite;
  return SyntaxError();
}

absl::StatusOr<double> KomiOf(const RemotePlayer& agent) {
  google::protobuf::Struct given;
  if (const auto& all = agent.info().env_options().fields(); all.contains("komi")) {
    (*given.mutable_fields())["komi"] = all.at("komi");
  }
  v1::GoOptions options;
  options.set_size(agent.game().spec().board->width);
  RETURN_IF_ERROR(Overlay(given, options));
  return Komi(options);
}

class Engine {
 public:
  Engine(RemotePlayer& agent, double komi, std::ostream& log)
      : agent_(agent), learned_komi_(komi), log_(log) {}

  // `words` begin with the command.
  Reply Execute(Words words) {
    const auto found = words.empty() ? commands_.end() : commands_.find(words[0]);
    if (found == commands_.end()) return Invalid("unknown command");
    const auto [run, count] = found->second;
    if (count != kAnyCount && words.size() != 1 + count) return SyntaxError();
    return (this->*run)(words.subspan(1));
  }

  bool done() const { return done_; }

 private:
  struct Command {
    Reply (Engine::*run)(Words);
    int arguments;
  };

  Reply ProtocolVersion(Words) { return "2"; }
  Reply Name(Words) { return "rlserve"; }
  Reply Version(Words) { return RLSERVE_VERSION; }
  Reply KnownCommand(Words words) { return commands_.contains(words[0]) ? "true" : "false"; }
  Reply ListCommands(Words) {
    return absl::StrJoin(commands_, "\n", [](auto* text, auto& entry) { *text += entry.first; });
  }
  Reply Quit(Words) {
    done_ = true;
    return "";
  }
  // The search is measured in simulations, so it has no use for a clock.
  Reply Ignore(Words) { return ""; }

  Reply BoardSize(Words words) {
    ASSIGN_OR_RETURN(const int size, ReadCount(words[0]));
    if (size == board_.size()) return ClearBoard({});
    log_ << "rlserve: " << Quote(agent_.info().name()) << " plays only on a board of size "
         << board_.size() << "\n";
    return Invalid("unacceptable size");
  }
  Reply QueryBoardSize(Words) { return absl::StrCat(board_.size()); }
  Reply ClearBoard(Words) {
    board_ = Goban(agent_.game());
    return "";
  }

  // The specification lets no komi be refused.
  Reply SetKomi(Words words) {
    double komi = 0;
    if (!absl::SimpleAtod(words[0], &komi) || !std::isfinite(komi)) return SyntaxError();
    komi_ = komi;
    if (komi != learned_komi_) {
      log_ << "rlserve: the score will use komi " << Exact(komi) << ", but "
           << Quote(agent_.info().name()) << " goes on playing for " << Exact(learned_komi_)
           << ", which is all that it has learned\n";
    }
    return "";
  }
  Reply GetKomi(Words) { return Exact(komi_); }

  Reply Play(Words words) {
    ASSIGN_OR_RETURN(const int seat, ReadColour(words[0]));
    const absl::string_view vertex = words[1];
    const std::optional<Move> move = FindMove(agent_.game(), vertex);
    if (!move && !(absl::ascii_isalpha(vertex[0]) && IsNumber(vertex.substr(1)))) {
      return SyntaxError();
    }
    if (!move || !board_.Play(seat, *move)) return Invalid("illegal move");
    return "";
  }
  Reply GenerateMove(Words words) {
    ASSIGN_OR_RETURN(const int seat, ReadColour(words[0]));
    const Goban::Line line = board_.LineFor(seat);
    ASSIGN_OR_RETURN(Advice advice, agent_.Choose(line.moves, *line.position));
    // It can fail only by repeating a position too old for the line to hold.
    while (!board_.Play(seat, advice.move)) advice.move = board_.pass();
    return agent_.game().MoveName(advice.move);
  }
  Reply SuggestMove(Words words) {
    Reply move = GenerateMove(words);
    if (move.ok()) board_.Undo();
    return move;
  }
  Reply Undo(Words) { return board_.Undo() ? Reply("") : Invalid("cannot undo"); }

  Reply FixedHandicap(Words words) { return PlaceHandicap(words, MaxFixedHandicap(board_.size())); }
  Reply FreeHandicap(Words words) { return PlaceHandicap(words, board_.pass() - 1); }
  Reply PlaceHandicap(Words words, int most) {
    ASSIGN_OR_RETURN(const int count, ReadCount(words[0]));
    if (count < 2 || count > most) return Invalid("invalid number of stones");
    std::vector<std::string> vertices;
    for (const Move point : HandicapPoints(board_.size(), count)) {
      vertices.push_back(agent_.game().MoveName(point));
    }
    RETURN_IF_ERROR(SetHandicap(vertices).status());
    return absl::StrJoin(vertices, " ");
  }
  Reply SetHandicap(Words vertices) {
    if (!board_.empty()) return Invalid("board not empty");
    Goban board(agent_.game());
    const auto place = [&](const std::string& vertex) {
      const Move point = FindMove(agent_.game(), vertex).value_or(board.pass());
      return point != board.pass() && board.Play(kBlack, point);
    };
    if (vertices.size() < 2 || !std::ranges::all_of(vertices, place)) {
      return Invalid("bad vertex list");
    }
    board.Settle();
    board_ = std::move(board);
    return "";
  }

  Reply ShowBoard(Words) {
    const std::string text = board_.LineFor(kBlack).position->ToString();
    return absl::StrCat("\n", absl::StripTrailingAsciiWhitespace(text));
  }
  Reply FinalScore(Words) {
    const double lead = board_.AreaLead() - komi_;
    return lead == 0 ? "0" : absl::StrCat(lead > 0 ? "B+" : "W+", std::abs(lead));
  }

  const std::map<std::string, Command> commands_ = {
      {"protocol_version", {&Engine::ProtocolVersion, 0}},
      {"name", {&Engine::Name, 0}},
      {"version", {&Engine::Version, 0}},
      {"known_command", {&Engine::KnownCommand, 1}},
      {"list_commands", {&Engine::ListCommands, 0}},
      {"quit", {&Engine::Quit, 0}},
      {"boardsize", {&Engine::BoardSize, 1}},
      {"query_boardsize", {&Engine::QueryBoardSize, 0}},
      {"clear_board", {&Engine::ClearBoard, 0}},
      {"komi", {&Engine::SetKomi, 1}},
      {"get_komi", {&Engine::GetKomi, 0}},
      {"fixed_handicap", {&Engine::FixedHandicap, 1}},
      {"place_free_handicap", {&Engine::FreeHandicap, 1}},
      {"set_free_handicap", {&Engine::SetHandicap, kAnyCount}},
      {"play", {&Engine::Play, 2}},
      {"genmove", {&Engine::GenerateMove, 1}},
      {"reg_genmove", {&Engine::SuggestMove, 1}},
      {"undo", {&Engine::Undo, 0}},
      {"showboard", {&Engine::ShowBoard, 0}},
      {"final_score", {&Engine::FinalScore, 0}},
      {"time_settings", {&Engine::Ignore, 3}},
      {"time_left", {&Engine::Ignore, 3}},
  };
  RemotePlayer& agent_;
  const double learned_komi_;
  std::ostream& log_;
  double komi_ = learned_komi_;
  Goban board_{agent_.game()};
  bool done_ = false;
};

}  // namespace

absl::Status SpeakGtp(RemotePlayer& agent, std::istream& in, std::ostream& out, std::ostream& log) {
  if (agent.info().env_id() != kGoId) {
    return NotNow("GTP is for ", kGoId, ", but the agent ", Quote(agent.info().name()), " plays ",
                  agent.info().env_id());
  }
  ASSIGN_OR_RETURN(const double komi, KomiOf(agent));
  Engine engine(agent, komi, log);
  for (std::string line; !engine.done() && out && std::getline(in, line);) {
    const std::vector<std::string> words = SplitLine(line);
    if (words.empty()) continue;
    const bool has_id = IsNumber(words[0]);
    const Reply reply = engine.Execute(Words(words).subspan(has_id ? 1 : 0));
    // An empty line would end the response.
    out << (reply.ok() ? "=" : "?") << (has_id ? words[0] : "") << " "
        << (reply.ok() ? *reply : absl::StrReplaceAll(reply.status().message(), {{"\n", " "}}))
        << "\n\n"
        << std::flush;
  }
  return absl::OkStatus();
}

}  // namespace rlserve::cli
