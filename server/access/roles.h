// What each caller may do.
#pragma once

#include <optional>

#include "absl/strings/string_view.h"

namespace rlserve {

// Each may do all that those before it may. kAnyone is a caller who has shown nothing.
enum class Role { kAnyone, kObserver, kClient, kAdmin };

absl::string_view NameOf(Role role);
// Takes "observer", "client" or "admin", in any case.
std::optional<Role> ParseRole(absl::string_view name);

// The least role that may call "/PACKAGE.SERVICE/METHOD". None may call a method that has none.
std::optional<Role> RoleFor(absl::string_view path);

}  // namespace rlserve
