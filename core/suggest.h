// Help with a misspelt name.
#pragma once

#include <span>
#include <string>

#include "absl/strings/string_view.h"

namespace rlserve {

// The end of a message about an unknown `name`: "; did you mean 'X'?" if one of `known` is close,
// otherwise "; choose from A, B, C", or nothing if none is known.
std::string Suggest(absl::string_view name, std::span<const std::string> known);

// A caller's text in quotes, escaped and shortened so that it fits in a status and on a terminal.
std::string Quote(absl::string_view text);

}  // namespace rlserve
