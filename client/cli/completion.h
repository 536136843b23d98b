// What a shell offers at the Tab key. The scripts in shells/ know nothing of the command line: they
// run `rlserve __complete WORD...`, which reads the commands' own descriptions. It starts no server
// and asks none.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/cli/command.h"

namespace rlserve::cli {

// A line for each way to finish the last of `words`, with its meaning after a tab; or, if a path
// would do, the line ":paths". The other words go to their readers, for an Offer to depend on.
std::string Complete(const Commands& commands, Session& session,
                     std::span<const std::string> words);

// Those in the state directory, and none with --server.
Candidates OfferAgents(const Session& session);
Candidates OfferAlgorithms(const Session& session);
Candidates OfferEnvs(const Session& session);
Candidates OfferLimits(const Session& session);
// Keys, each with its "=". Both keep a reference to the name.
Offer OfferSettingsOf(const std::string& algorithm);
Offer OfferOptionsOf(const std::string& env);
Offer OfferWords(const std::vector<std::string>& words);

}  // namespace rlserve::cli
