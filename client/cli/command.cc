#include "client/cli/command.h"

#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "client/cli/completion.h"
#include "core/status.h"
#include "core/suggest.h"

namespace rlserve::cli {
namespace {

std::string WithoutUnderscores(const std::string& text) {
  return absl::StrReplaceAll(text, {{"_", ""}});
}

std::optional<double> ParseReal(const std::string& text) {
  double number = 0;
  if (absl::SimpleAtod(WithoutUnderscores(text), &number) && std::isfinite(number)) return number;
  return std::nullopt;
}

template <class Integer>
std::optional<Integer> ParseWhole(const std::string& text) {
  if (Integer number = 0; absl::SimpleAtoi(WithoutUnderscores(text), &number)) return number;
  // Past 2^53 a double may not be the number that was written.
  const std::optional<double> real = ParseReal(text);
  if (!real || *real < 0 || *real > 0x1p53 || *real != std::floor(*real)) return std::nullopt;
  return static_cast<Integer>(*real);
}

}  // namespace

bool IsFlag(const std::string& word) { return word.starts_with('-'); }

std::string NameOf(const Parameter& parameter) {
  return parameter.spelling.substr(0, parameter.spelling.find(' '));
}

Reader Text(std::string& target) {
  return [&target](const std::string& text) {
    target = text;
    return text.empty() ? Invalid("must not be empty") : absl::OkStatus();
  };
}

Reader Texts(std::vector<std::string>& target) {
  return [&target](const std::string& text) { return Text(target.emplace_back())(text); };
}

Reader Switch(bool& target) {
  return [&target](const std::string&) {
    target = true;
    return absl::OkStatus();
  };
}

Reader Whole(std::optional<int64_t>& target, int64_t min, int64_t max) {
  return [&target, min, max](const std::string& text) {
    target = ParseWhole<int64_t>(text);
    if (target && *target >= min && *target <= max) return absl::OkStatus();
    return Invalid("must be a whole number from ", min,
                   max == INT64_MAX ? " up" : absl::StrCat(" to ", max), ", not ", Quote(text));
  };
}

Reader Seed(std::optional<uint64_t>& target) {
  return [&target](const std::string& text) {
    target = ParseWhole<uint64_t>(text);
    if (target) return absl::OkStatus();
    return Invalid("must be a whole number from 0 to 2^64 - 1, not ", Quote(text));
  };
}

Reader Real(std::optional<double>& target) {
  return [&target](const std::string& text) {
    target = ParseReal(text);
    return target ? absl::OkStatus() : Invalid("must be a number, not ", Quote(text));
  };
}

Reader Positive(std::optional<double>& target) {
  return [&target](const std::string& text) {
    target = ParseReal(text);
    return target > 0.0 ? absl::OkStatus() : Invalid("must be a number above 0, not ", Quote(text));
  };
}

Parameter AgentName(std::string& target) {
  return {"NAME", "An agent from `rlserve list agents`", Text(target), Parameter::kRequired,
          OfferAgents};
}

Parameter AlgorithmName(std::string& target) {
  return {"ALGORITHM", "A name from `rlserve list algorithms`", Text(target), Parameter::kRequired,
          OfferAlgorithms};
}

}  // namespace rlserve::cli
