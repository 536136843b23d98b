// The only file that includes CLI11, which is slow to compile.
#include "client/cli/cli.h"

#include <fcntl.h>
#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "client/cli/completion.h"
#include "client/cli/text.h"
#include "core/suggest.h"

namespace rlserve::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kMisuse = 2;

std::string Examples(const std::vector<std::string>& examples) {
  return absl::StrCat("\nExamples:\n  rlserve ", absl::StrJoin(examples, "\n  rlserve "), "\n");
}

std::string Describe(const std::vector<Parameter>& parameters) {
  Table table("  ");
  for (const Parameter& parameter : parameters) table.Add({parameter.spelling, parameter.help});
  return table.ToString();
}

// One level of the command line: the program itself, or a command.
class Level {
 public:
  Level(CLI::App& app, std::vector<Parameter> parameters)
      : app_(app), parameters_(std::move(parameters)) {
    app.allow_extras();
    app.set_help_flag("-h,--help");
    for (const Parameter& parameter : parameters_) {
      const std::string name = NameOf(parameter);
      if (IsFlag(name) && name == parameter.spelling) {
        app.add_flag(name)->disable_flag_override();
      } else {
        app.add_option(name)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
      }
    }
  }

  bool chosen() const { return app_.parsed(); }

  // After parsing: refuses what was not understood, and passes the rest to the readers.
  absl::Status Read(const std::vector<std::string>& command_names = {}) const {
    std::vector<std::string> extras = app_.remaining();
    std::erase(extras, "--");
    for (const std::string& extra : extras) {
      if (IsFlag(extra)) return UnknownFlag(extra.substr(0, extra.find('=')));
      if (!command_names.empty()) {
        return Invalid("there is no command ", Quote(extra), Suggest(extra, command_names));
      }
    }
    // A flag's own error says more about `--set KEY VALUE` than the word that is left over.
    for (const Parameter& parameter : parameters_) RETURN_IF_ERROR(Read(parameter));
    if (extras.empty()) return absl::OkStatus();
    const bool is_setting = Has("--set") && absl::StrContains(extras.front(), '=');
    return Invalid("did not expect the argument ", Quote(extras.front()),
                   is_setting ? "; each setting needs a --set before it" : "");
  }

 private:
  bool Has(const std::string& flag) const {
    return std::ranges::count(parameters_, flag, NameOf) > 0;
  }

  absl::Status UnknownFlag(const std::string& flag) const {
    const std::string unknown = "there is no flag " + Quote(flag);
    if (flag == "--port" || flag == "--host") {
      return Invalid(unknown, "; use ", Has("--listen") ? "--listen" : "--server", " HOST:PORT");
    }
    std::vector<std::string> known = {"--help"};
    for (const Parameter& parameter : parameters_) {
      if (IsFlag(parameter.spelling)) known.push_back(NameOf(parameter));
    }
    const std::string advice = Suggest(flag, known);
    if (Has("--set") && flag.starts_with("--") && !absl::StrContains(advice, "did you mean")) {
      return Invalid(unknown, "; if it is a setting, write ",
                     Quote("--set " + flag.substr(2) + "=VALUE"));
    }
    return Invalid(unknown, advice);
  }

  absl::Status Read(const Parameter& parameter) const {
    const std::string name = NameOf(parameter);
    const std::vector<std::string>& texts = app_.get_option(name)->results();
    if (texts.empty() && parameter.count == Parameter::kRequired) {
      return Invalid(name, " is missing (", absl::AsciiStrToLower(parameter.help.substr(0, 1)),
                     parameter.help.substr(1), ")");
    }
    for (const std::string& text : texts) {
      if (parameter.count != Parameter::kRepeated && text != texts.front()) {
        return Invalid(name, " is given twice, as ", Quote(texts.front()), " and ", Quote(text));
      }
      // CLI11 would take the next flag for a forgotten value.
      if (IsFlag(name) && absl::StartsWith(text, "--")) return Invalid(name, " needs a value");
      if (const absl::Status status = parameter.read(text); !status.ok()) {
        return Invalid(name, " ", status.message());
      }
    }
    return absl::OkStatus();
  }

  CLI::App& app_;
  std::vector<Parameter> parameters_;
};

// Finds the command that a line asks for, and fills in its parameters and the session's.
class CommandLine {
 public:
  CommandLine(const Commands& commands, Session& session)
      : session_(session),
        shared_(session.Parameters()),
        remote_(session.server_flags().Parameters()),
        program_(app_, WithShared({})) {
    app_.set_version_flag("--version", RLSERVE_VERSION);
    app_.require_subcommand(0, 1);
    for (const auto& command : commands) {
      Usage usage = command->Describe();
      Level level(*app_.add_subcommand(usage.name), WithShared(usage.parameters));
      entries_.push_back({command.get(), std::move(usage), std::move(level)});
    }
  }

  // Null if the line asked for help or the version, which has then been printed.
  absl::StatusOr<Command*> Parse(std::vector<std::string> words) {
    if (words.empty()) words = {"--help"};
    if (words.front() == "help") {
      words.erase(words.begin());
      words.push_back("--help");
    }
    try {
      app_.parse(std::vector<std::string>(words.rbegin(), words.rend()));
    } catch (const CLI::CallForHelp&) {
      std::cout << (Chosen() != nullptr ? Help(Chosen()->usage) : Help());
      return nullptr;
    } catch (const CLI::CallForVersion&) {
      std::cout << "rlserve " RLSERVE_VERSION "\n";
      return nullptr;
    } catch (const CLI::ArgumentMismatch& error) {
      if (IsFlag(words.back()) && absl::EndsWith(error.what(), "missing")) {
        return Invalid(words.back(), " needs a value");
      }
      return Invalid(error.what());
    } catch (const CLI::Error& error) {
      return Invalid(error.what());
    }
    std::vector<std::string> names;
    for (const Entry& entry : entries_) names.push_back(entry.usage.name);
    RETURN_IF_ERROR(program_.Read(names));
    if (Chosen() == nullptr) return Invalid("give a command: ", absl::StrJoin(names, ", "));
    RETURN_IF_ERROR(Chosen()->level.Read());
    if (Chosen()->usage.name != "serve") session_.ReadServerVariable();
    RETURN_IF_ERROR(session_.Check());
    RETURN_IF_ERROR(Chosen()->command->Check());
    return Chosen()->command;
  }

  std::string HelpCommand() const {
    return absl::StrCat("rlserve ", Chosen() != nullptr ? Chosen()->usage.name + " " : "",
                        "--help");
  }

 private:
  struct Entry {
    Command* command;
    Usage usage;
    Level level;
  };

  std::vector<Parameter> WithShared(std::vector<Parameter> parameters) const {
    parameters.insert(parameters.end(), shared_.begin(), shared_.end());
    parameters.insert(parameters.end(), remote_.begin(), remote_.end());
    return parameters;
  }

  std::string SharedHelp(bool remote) const {
    return absl::StrCat("\nFlags of every command:\n", Describe(shared_),
                        remote ? "\nFlags with --server:\n" + Describe(remote_) : "");
  }

  const Entry* Chosen() const {
    for (const Entry& entry : entries_) {
      if (entry.level.chosen()) return &entry;
    }
    return nullptr;
  }

  std::string Help() const {
    Table commands("  ");
    std::vector<std::string> examples;
    for (const Entry& entry : entries_) {
      commands.Add({entry.usage.name, entry.usage.summary});
      if (examples.size() < 4) examples.push_back(entry.usage.examples.front());
    }
    return absl::StrCat(
        "rlserve hosts reinforcement-learning environments and learners behind gRPC.\n\n"
        "Usage: rlserve COMMAND [FLAGS]\n\nCommands:\n",
        commands.ToString(), SharedHelp(true), Examples(examples),
        "\n`rlserve COMMAND --help` explains a command, and `rlserve --version` gives the "
        "version.\n");
  }

  std::string Help(const Usage& usage) const {
    std::string text = absl::StrCat(usage.summary, ".\n\nUsage: rlserve ", usage.name);
    for (const Parameter& parameter : usage.parameters) {
      if (IsFlag(parameter.spelling)) continue;
      const bool required = parameter.count == Parameter::kRequired;
      absl::StrAppend(&text, required ? " " : " [", parameter.spelling, required ? "" : "]");
    }
    return absl::StrCat(
        text, " [FLAGS]\n\n", Describe(usage.parameters), SharedHelp(usage.name != "serve"),
        usage.notes.empty() ? "" : "\n" + Paragraph(usage.notes), Examples(usage.examples));
  }

  CLI::App app_;
  Session& session_;
  std::vector<Parameter> shared_;
  std::vector<Parameter> remote_;
  Level program_;
  std::vector<Entry> entries_;
};

// A reader that has seen enough, such as `head`, is no failure.
absl::Status FlushResults() {
  if (std::cout.flush() || errno == EPIPE) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat("cannot write the result: ", std::strerror(errno)));
}

// A closed standard stream's number would go to the next file or socket that is opened, which
// would then be read as input or have results written into it.
void FillClosedStreams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

}  // namespace

int Run(int argc, const char* const* argv, Launcher launch) {
  FillClosedStreams();
  const std::vector<std::string> words(argv + 1, argv + argc);
  Session session(std::move(launch));
  const Commands commands = BuiltinCommands();
  if (!words.empty() && words.front() == "__complete") {
    std::cout << Complete(commands, session, std::span(words).subspan(1));
    return 0;
  }
  CommandLine line(commands, session);
  const absl::StatusOr<Command*> command = line.Parse(words);
  if (!command.ok()) {
    std::cerr << "rlserve: " << command.status().message() << "\nSee `" << line.HelpCommand()
              << "`.\n";
    return kMisuse;
  }
  // gRPC would log each failed handshake, beside the one message that explains it.
  if (session.remote()) setenv("GRPC_VERBOSITY", "NONE", /*overwrite=*/0);
  absl::Status status = *command != nullptr ? (*command)->Run(session) : absl::OkStatus();
  status.Update(FlushResults());
  status.Update(session.Close());
  if (status.ok()) return session.exit_status();
  std::cerr << "rlserve: " << status.message() << "\n";
  return kFailure;
}

}  // namespace rlserve::cli
