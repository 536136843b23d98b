// A table in an exported model. One that grows is searched by the same fingerprints.
#include <algorithm>
#include <cmath>
#include <limits>

#include "agents/approximators/features.h"
#include "agents/approximators/table.h"
#include "agents/export/choice.h"

namespace rlserve {
namespace {

// [rows, words]: the bytes of a leaf's rows, eight at a time.
Symbol Words(Symbol leaf, int64_t size) {
  PolicyGraph& graph = leaf.graph();
  const int bits = 8 * static_cast<int>(SizeOf(leaf.dtype()));
  Symbol numbers = leaf.Cast(DType::kInt64);
  if (bits == 64) return numbers;
  std::vector<int64_t> places;
  for (int shift = 0; shift < 64; shift += bits) places.push_back(int64_t{1} << shift);
  const int64_t per_word = std::ssize(places);
  const int64_t words = (size + per_word - 1) / per_word;
  numbers = numbers.Apply("BitwiseAnd", {std::exp2(bits) - 1});
  numbers = numbers.Apply("Pad", {graph.Integers({0, 0, 0, words * per_word - size})});
  return numbers.Reshape({-1, words, per_word}).Apply("MatMul", {graph.Integers(places)});
}

// [rows]. Sums are matrix products, since a runtime's ReduceSum need not wrap round.
Symbol Fingerprint(const SymbolBatch& observations) {
  PolicyGraph& graph = observations.graph();
  std::vector<Symbol> words;
  std::vector<int64_t> salts;
  for (int index = 0; const Space::Leaf& leaf : observations.space.leaves()) {
    words.push_back(Words(observations.leaves[index++], leaf.size));
    for (size_t start = 0; start < leaf.size * SizeOf(leaf.dtype); start += sizeof(uint64_t)) {
      salts.push_back(static_cast<int64_t>((salts.size() + 1) * kFingerprintSalt));
    }
  }
  return Scramble(Join(words) + graph.Integers(salts))
      .Apply("MatMul", {std::vector<double>(salts.size(), 1)});
}

// [rows]: 1 + the place of each of `wanted` among `keys`, or 0 if it is not there.
Symbol Search(Symbol wanted, std::span<const uint64_t> keys) {
  PolicyGraph& graph = wanted.graph();
  std::vector<std::pair<int64_t, int64_t>> entries = {{std::numeric_limits<int64_t>::min(), 0}};
  for (const uint64_t key : keys) entries.emplace_back(key, entries.size());
  std::ranges::sort(entries);
  std::vector<int64_t> sorted_keys;
  std::vector<int64_t> rows;
  for (const auto& [key, row] : entries) {
    sorted_keys.push_back(key);
    rows.push_back(row);
  }
  const Symbol sorted = graph.Integers(sorted_keys);
  // A binary search, unrolled, for the last key that is not above the one wanted.
  Symbol place = graph.Integers({0});
  for (size_t left = entries.size(); left > 1; left -= left / 2) {
    const Symbol middle = place + graph.Integers({static_cast<int64_t>(left / 2)});
    place = Where(sorted.Rows(middle) <= wanted, middle, place);
  }
  return Where(sorted.Rows(place).Equals(wanted), graph.Integers(rows).Rows(place), 0);
}

}  // namespace

Symbol Table::Export(const SymbolBatch& observations) const {
  const Symbol row = grows() ? Search(Fingerprint(observations), keys_) : Enumerate(observations);
  return observations.graph().Constant(weights_, {rows(), outputs_}).Rows(row);
}

}  // namespace rlserve
