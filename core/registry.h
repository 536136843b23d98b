// Things that users ask for by name.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/status.h"
#include "core/suggest.h"

namespace rlserve {

// `Entry` has a `name`, and a static `kKind` that says what it is. Fill a registry before sharing
// it.
template <class Entry>
class Registry {
 public:
  void Add(Entry entry) { entries_.push_back(std::move(entry)); }

  const std::vector<Entry>& entries() const { return entries_; }

  // NOT_FOUND comes with a suggestion.
  absl::StatusOr<const Entry*> Find(absl::string_view name) const {
    std::vector<std::string> names;
    for (const Entry& entry : entries_) {
      if (entry.name == name) return &entry;
      names.push_back(entry.name);
    }
    return absl::NotFoundError(
        absl::StrCat("there is no ", Entry::kKind, " ", Quote(name), Suggest(name, names)));
  }

 private:
  std::vector<Entry> entries_;
};

// Declares and calls `void function(Registry<Entry>&)`, so that an entry needs no header.
#define RLSERVE_REGISTER(registry, function) \
  void function(decltype(registry)&);        \
  function(registry)

}  // namespace rlserve
