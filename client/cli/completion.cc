#include "client/cli/completion.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/cli/session.h"
#include "core/settings.h"

namespace rlserve::cli {
namespace {

using Halves = std::pair<std::string, std::string>;

Halves SplitAt(char mark, const std::string& text) {
  return absl::StrSplit(text, absl::MaxSplits(mark, 1));
}

// The "N" of "--steps N", all of "ENV", and nothing of a switch.
std::string Placeholder(const Parameter& parameter) {
  return IsFlag(parameter.spelling) ? SplitAt(' ', parameter.spelling).second : parameter.spelling;
}

// `before` is the part of the word that the shell has ahead of `typed`.
std::string Lines(const Candidates& candidates, const std::string& typed,
                  const std::string& before = "") {
  std::string lines;
  for (const auto& [word, meaning] : candidates) {
    if (absl::StartsWith(word, typed)) absl::StrAppend(&lines, before, word, "\t", meaning, "\n");
  }
  return lines;
}

std::string Values(const Parameter& parameter, const Session& session, const std::string& typed,
                   const std::string& before = "") {
  const std::string placeholder = Placeholder(parameter);
  Offer offer = parameter.offer;
  if (absl::StrContains(placeholder, '|')) offer = OfferWords(absl::StrSplit(placeholder, '|'));
  const std::string lines = offer ? Lines(offer(session), typed, before) : "";
  const bool takes_path =
      absl::StartsWith(placeholder, "FILE") || placeholder == "DIR" || placeholder == "ENV";
  return lines.empty() && takes_path ? ":paths\n" : lines;
}

template <class Entry>
Candidates Names(const Registry<Entry>& registry) {
  Candidates names;
  for (const Entry& entry : registry.entries()) names.push_back({entry.name, entry.summary});
  return names;
}

Candidates Keys(const std::vector<v1::SettingInfo>& settings) {
  Candidates keys;
  for (const v1::SettingInfo& setting : settings) {
    const std::string& meaning = setting.description();
    keys.push_back({setting.name() + "=", meaning.substr(0, meaning.find(". "))});
  }
  return keys;
}

// A command line up to some word.
class PartialLine {
 public:
  PartialLine(const Commands& commands, Session& session) : session_(session) {
    for (const auto& command : commands) usages_.push_back(command->Describe());
    Add(session.Parameters());
    Add(session.server_flags().Parameters());
  }

  void Take(const std::string& word) {
    if (waiting_) {
      std::exchange(waiting_, std::nullopt)->read(word).IgnoreError();
    } else if (IsFlag(word)) {
      const auto [name, value] = SplitAt('=', word);
      waiting_ = FlagWithValue(name);
      if (waiting_ && name != word) Take(value);
    } else if (!has_command_) {
      const auto usage = std::ranges::find(usages_, word, &Usage::name);
      has_command_ = word != "help";
      if (usage != usages_.end()) Add(usage->parameters);
    } else if (next_ < positionals_.size()) {
      positionals_[next_++].read(word).IgnoreError();
    }
  }

  std::string Finish(const std::string& typed) const {
    if (waiting_) return Values(*waiting_, session_, typed);
    if (const auto [name, value] = SplitAt('=', typed); IsFlag(typed) && name != typed) {
      const std::optional<Parameter> flag = FlagWithValue(name);
      return flag ? Values(*flag, session_, value, name + "=") : "";
    }
    if (!IsFlag(typed) && next_ < positionals_.size()) {
      return Values(positionals_[next_], session_, typed);
    }
    Candidates candidates;
    if (has_command_ || IsFlag(typed)) {
      for (const Parameter& flag : flags_) candidates.push_back({NameOf(flag), flag.help});
      candidates.push_back({"--help", "Explain the command"});
      if (!has_command_) candidates.push_back({"--version", "Print the version"});
    } else {
      for (const Usage& usage : usages_) candidates.push_back({usage.name, usage.summary});
    }
    return Lines(candidates, typed);
  }

 private:
  void Add(const std::vector<Parameter>& parameters) {
    for (const Parameter& parameter : parameters) {
      (IsFlag(parameter.spelling) ? flags_ : positionals_).push_back(parameter);
    }
  }

  std::optional<Parameter> FlagWithValue(const std::string& name) const {
    const auto flag = std::ranges::find(flags_, name, NameOf);
    if (flag == flags_.end() || Placeholder(*flag).empty()) return std::nullopt;
    return *flag;
  }

  const Session& session_;
  std::vector<Usage> usages_;
  std::vector<Parameter> flags_;
  std::vector<Parameter> positionals_;
  size_t next_ = 0;  // Of the positionals.
  bool has_command_ = false;
  std::optional<Parameter> waiting_;  // The flag whose value comes next.
};

}  // namespace

std::string Complete(const Commands& commands, Session& session,
                     std::span<const std::string> words) {
  PartialLine line(commands, session);
  if (words.empty()) return line.Finish("");
  for (const std::string& word : words.first(words.size() - 1)) line.Take(word);
  session.ReadServerVariable();
  return line.Finish(words.back());
}

Candidates OfferAgents(const Session& session) {
  return OfferWords(session.StoredAgents())(session);
}

Candidates OfferAlgorithms(const Session& session) { return Names(session.algorithms()); }

Candidates OfferEnvs(const Session& session) { return Names(session.envs()); }

Candidates OfferLimits(const Session&) {
  Candidates keys;
  for (const LimitInfo& info : AllLimits()) {
    keys.push_back({absl::StrCat(info.name, "="), info.meaning});
  }
  return keys;
}

Offer OfferSettingsOf(const std::string& algorithm) {
  return [&algorithm](const Session& session) {
    const auto found = session.algorithms().Find(algorithm);
    const Spaces any = {Space::Discrete(2), Space::Discrete(2)};
    return found.ok() ? Keys(DescribeSettings(*(*found)->defaults(any))) : Candidates();
  };
}

Offer OfferOptionsOf(const std::string& env) {
  return [&env](const Session& session) {
    const auto found = session.envs().Find(env);
    Candidates keys = found.ok() ? Keys(DescribeOptions(**found)) : Candidates();
    keys.push_back({"max_episode_steps=", "The time limit, or 0 for none"});
    return keys;
  };
}

Offer OfferWords(const std::vector<std::string>& words) {
  Candidates candidates;
  for (const std::string& word : words) candidates.push_back({word, ""});
  return [candidates](const Session&) { return candidates; };
}

}  // namespace rlserve::cli
