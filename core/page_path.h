// Where on its HTTP port a server keeps the web page.
#pragma once

#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace rlserve {

// The root, unless the server is private. Then only someone who knows the token can work out the
// path. It shows half of the token, so that it is safe to print: it lets one watch, and no more.
inline std::string PagePath(absl::string_view private_token) {
  if (private_token.empty()) return "/";
  const absl::string_view half = private_token.substr(0, private_token.size() / 2);
  return absl::StrCat("/", absl::BytesToHexString(half), "/");
}

}  // namespace rlserve
