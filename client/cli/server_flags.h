// The flags about reaching `--server`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/cli/command.h"
#include "client/cpp/connection.h"

namespace rlserve::cli {

class ServerFlags {
 public:
  // The readers fill in this object.
  std::vector<Parameter> Parameters();

  ConnectOptions Options() const;
  // `serve` takes this one too.
  bool insecure() const { return credentials_.insecure; }
  // The flags that were given, with their values. None is a secret.
  const std::vector<std::string>& words() const { return words_; }

 private:
  Credentials credentials_;
  std::optional<double> reconnect_;
  std::optional<double> call_timeout_;
  std::vector<std::string> words_;
};

}  // namespace rlserve::cli
