// What a command of the `rlserve` program is. A new one is a file in commands/ and a line in
// commands.cc.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace rlserve::cli {

class Session;

// Takes a parameter's text. Its error completes a sentence that begins with the parameter's name.
using Reader = std::function<absl::Status(const std::string& text)>;

// A word that a shell may complete.
struct Candidate {
  std::string word;
  std::string meaning;
};
using Candidates = std::vector<Candidate>;
// completion.h has the usual ones.
using Offer = std::function<Candidates(const Session&)>;

struct Parameter {
  enum Count { kOptional, kRequired, kRepeated };

  // "AGENT" for a positional one, "--steps N" for a flag with a value, and "--json" for a switch.
  std::string spelling;
  std::string help;
  Reader read;
  Count count = kOptional;
  // Not needed if the spelling has FILE, DIR or a choice such as "first|second".
  Offer offer = nullptr;
};

bool IsFlag(const std::string& word);
// The "--steps" of "--steps N".
std::string NameOf(const Parameter& parameter);

// Each reader keeps a reference to its target. Text refuses an empty string, which is usually an
// unset shell variable.
Reader Text(std::string& target);
Reader Texts(std::vector<std::string>& target);
Reader Switch(bool& target);
// Takes 50000, 50_000 and 5e4.
Reader Whole(std::optional<int64_t>& target, int64_t min, int64_t max = INT64_MAX);
Reader Seed(std::optional<uint64_t>& target);
// Takes a finite number.
Reader Real(std::optional<double>& target);
Reader Positive(std::optional<double>& target);

// NAME, an existing agent.
Parameter AgentName(std::string& target);
Parameter AlgorithmName(std::string& target);

struct Usage {
  std::string name;
  std::string summary;
  std::vector<Parameter> parameters;
  // A paragraph for the end of its help.
  std::string notes;
  // Command lines, without the program's name.
  std::vector<std::string> examples;
};

class Command {
 public:
  virtual ~Command() = default;

  // The readers fill in this object.
  virtual Usage Describe() = 0;
  // Finds mistakes in the command line that no one reader can see.
  virtual absl::Status Check() const { return absl::OkStatus(); }
  // Results go to std::cout and progress to std::cerr. The caller prints the error.
  virtual absl::Status Run(Session& session) = 0;
};

using Commands = std::vector<std::unique_ptr<Command>>;

// In the order in which help lists them.
Commands BuiltinCommands();

}  // namespace rlserve::cli
