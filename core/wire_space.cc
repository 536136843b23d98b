// The half of wire.h that carries spaces.
#include <cmath>
#include <limits>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "core/limits.h"
#include "core/status.h"
#include "core/suggest.h"
#include "core/wire.h"

namespace rlserve {
namespace {

constexpr int64_t kMaxChoices = int64_t{1} << 40;
constexpr int kMaxParts = 4096;
constexpr size_t kMaxAxes = 16;
constexpr size_t kMaxKeyBytes = 128;

template <class Repeated>
auto ToVector(const Repeated& repeated) {
  return std::vector(repeated.begin(), repeated.end());
}

absl::Status CheckChoices(int64_t count, int64_t start, const std::string& field) {
  if (count < 1 || count > kMaxChoices) {
    return Invalid(field, " has ", count, " choices, but must have from 1 to ", kMaxChoices);
  }
  if (start < -kMaxChoices || start > kMaxChoices) {
    return Invalid(field, " starts at ", start, ", but must start within ", kMaxChoices, " of 0");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<double>> ReadBounds(
    const google::protobuf::RepeatedField<double>& bounds, int64_t size, double missing,
    const std::string& field) {
  if (bounds.size() <= 1) return std::vector<double>(size, bounds.empty() ? missing : bounds[0]);
  if (bounds.size() == size) return ToVector(bounds);
  return Invalid(field, " has ", bounds.size(), " numbers, but the shape calls for 1 or ", size);
}

// Reads one space, and counts its size against the limits before anything is allocated.
class SpaceReader {
 public:
  explicit SpaceReader(const Limits& limits) : limits_(limits) {}

  absl::StatusOr<Space> Read(const v1::Space& message, const std::string& field, int depth) {
    if (depth > limits_.space_depth) {
      return limits_.Passed(&Limits::space_depth,
                            absl::StrCat(field, " is nested ", depth, " deep"));
    }
    if (++parts_ > kMaxParts) return TooLarge(field, " is past the limit of ", kMaxParts, " parts");
    switch (message.kind_case()) {
      case v1::Space::kDiscrete:
        RETURN_IF_ERROR(CheckChoices(message.discrete().n(), message.discrete().start(), field));
        return Space::Discrete(message.discrete().n(), message.discrete().start());
      case v1::Space::kBox: return ReadBox(message.box(), field);
      case v1::Space::kMultiDiscrete: return ReadMultiDiscrete(message.multi_discrete(), field);
      case v1::Space::kMultiBinary:
        if (message.multi_binary().shape().empty()) return Invalid(field, " needs a shape");
        RETURN_IF_ERROR(Count(ToVector(message.multi_binary().shape()), field).status());
        return Space::MultiBinary(ToVector(message.multi_binary().shape()));
      case v1::Space::kTuple: return ReadTuple(message.tuple(), field, depth);
      case v1::Space::kDict: return ReadDict(message.dict(), field, depth);
      case v1::Space::KIND_NOT_SET: break;
    }
    return Invalid(field,
                   " must be one of discrete, box, multi_discrete, multi_binary, tuple, dict");
  }

 private:
  absl::StatusOr<int64_t> Count(std::span<const int64_t> shape, const std::string& field) {
    if (shape.size() > kMaxAxes) return TooLarge(field, " has more than ", kMaxAxes, " axes");
    double size = 1;
    for (const int64_t length : shape) {
      if (length < 1)
        return Invalid(field, " has an axis of ", length, ", but each needs at least 1");
      size *= static_cast<double>(length);
    }
    numbers_ += size;
    if (numbers_ > static_cast<double>(limits_.space_numbers)) {
      return limits_.Check(&Limits::space_numbers, numbers_,
                           absl::StrCat("with ", field, " of shape [", absl::StrJoin(shape, ", "),
                                        "], the count of numbers"));
    }
    return static_cast<int64_t>(size);
  }

  absl::StatusOr<Space> ReadBox(const v1::BoxSpace& box, const std::string& field) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    if (!v1::DataType_IsValid(box.dtype())) return Invalid(field, " has an unknown dtype");
    const DType dtype = box.dtype() == 0 ? DType::kFloat32 : static_cast<DType>(box.dtype());
    ASSIGN_OR_RETURN(const int64_t size, Count(ToVector(box.shape()), field));
    ASSIGN_OR_RETURN(std::vector low, ReadBounds(box.low(), size, -kInfinity, field + ".low"));
    ASSIGN_OR_RETURN(std::vector high, ReadBounds(box.high(), size, kInfinity, field + ".high"));
    const Space space = Space::Box(std::move(low), std::move(high), dtype, ToVector(box.shape()));
    for (int i = 0; i < space.size(); ++i) {
      const double from = space.low()[i];
      const double to = space.high()[i];
      const bool whole = IsReal(dtype) || (from == std::floor(from) && to == std::floor(to));
      if (!(from <= to) || from == kInfinity || to == -kInfinity || !whole) {
        return Invalid(field, " has low ", from, " and high ", to, " for element ", i,
                       ", which do not bound a range of ", NameOf(dtype));
      }
    }
    return space;
  }

  absl::StatusOr<Space> ReadMultiDiscrete(const v1::MultiDiscreteSpace& message,
                                          const std::string& field) {
    const int count = message.nvec_size();
    std::vector<int64_t> shape = ToVector(message.shape());
    if (shape.empty()) shape = {count};
    ASSIGN_OR_RETURN(const int64_t size, Count(shape, field));
    if (size != count || (!message.start().empty() && message.start_size() != count)) {
      return Invalid(field, " has ", count, " entries in nvec, so its start and shape must too");
    }
    for (int i = 0; i < count; ++i) {
      RETURN_IF_ERROR(
          CheckChoices(message.nvec(i), message.start().empty() ? 0 : message.start(i), field));
    }
    return Space::MultiDiscrete(ToVector(message.nvec()), ToVector(message.start()), shape);
  }

  absl::StatusOr<Space> ReadTuple(const v1::TupleSpace& tuple, const std::string& field,
                                  int depth) {
    if (tuple.spaces().empty()) return Invalid(field, " needs at least one space");
    std::vector<Space> children;
    for (const v1::Space& child : tuple.spaces()) {
      const std::string path = absl::StrCat(field, "[", children.size(), "]");
      ASSIGN_OR_RETURN(children.emplace_back(), Read(child, path, depth + 1));
    }
    return Space::Tuple(std::move(children));
  }

  absl::StatusOr<Space> ReadDict(const v1::DictSpace& dict, const std::string& field, int depth) {
    if (dict.entries().empty()) return Invalid(field, " needs at least one entry");
    std::vector<std::pair<std::string, Space>> entries;
    absl::flat_hash_set<absl::string_view> keys;
    for (const v1::DictSpace::Entry& entry : dict.entries()) {
      if (entry.key().size() > kMaxKeyBytes) {
        return TooLarge(field, " has a key of more than ", kMaxKeyBytes, " bytes");
      }
      if (!keys.insert(entry.key()).second) {
        return Invalid(field, " has the key ", Quote(entry.key()), " twice");
      }
      ASSIGN_OR_RETURN(Space child, Read(entry.space(), field + "." + entry.key(), depth + 1));
      entries.emplace_back(entry.key(), std::move(child));
    }
    return Space::Dict(std::move(entries));
  }

  const Limits& limits_;
  double numbers_ = 0;
  int parts_ = 0;
};

void WriteBounds(std::span<const double> bounds, google::protobuf::RepeatedField<double>& field) {
  const bool constant = std::ranges::adjacent_find(bounds, std::not_equal_to()) == bounds.end();
  field.Assign(bounds.begin(), constant ? bounds.begin() + 1 : bounds.end());
}

}  // namespace

absl::StatusOr<Space> SpaceFromProto(const v1::Space& message, absl::string_view field,
                                     const Limits* limits) {
  return SpaceReader(limits != nullptr ? *limits : Limits::Highest())
      .Read(message, std::string(field), 0);
}

v1::Space SpaceToProto(const Space& space) {
  v1::Space message;
  const auto write_shape = [&](auto& array) {
    array.mutable_shape()->Assign(space.leaves()[0].shape.begin(), space.leaves()[0].shape.end());
  };
  switch (space.kind()) {
    case Space::Kind::kDiscrete:
      message.mutable_discrete()->set_n(space.mask_width());
      message.mutable_discrete()->set_start(static_cast<int64_t>(space.low()[0]));
      break;
    case Space::Kind::kBox:
      write_shape(*message.mutable_box());
      WriteBounds(space.low(), *message.mutable_box()->mutable_low());
      WriteBounds(space.high(), *message.mutable_box()->mutable_high());
      message.mutable_box()->set_dtype(static_cast<v1::DataType>(space.leaves()[0].dtype));
      break;
    case Space::Kind::kMultiDiscrete:
      write_shape(*message.mutable_multi_discrete());
      for (int i = 0; i < space.size(); ++i) {
        const auto start = static_cast<int64_t>(space.low()[i]);
        message.mutable_multi_discrete()->add_start(start);
        message.mutable_multi_discrete()->add_nvec(static_cast<int64_t>(space.high()[i]) - start +
                                                   1);
      }
      break;
    case Space::Kind::kMultiBinary: write_shape(*message.mutable_multi_binary()); break;
    case Space::Kind::kTuple:
      for (const Space& child : space.children()) {
        *message.mutable_tuple()->add_spaces() = SpaceToProto(child);
      }
      break;
    case Space::Kind::kDict:
      for (size_t i = 0; i < space.children().size(); ++i) {
        v1::DictSpace::Entry& entry = *message.mutable_dict()->add_entries();
        entry.set_key(space.keys()[i]);
        *entry.mutable_space() = SpaceToProto(space.children()[i]);
      }
      break;
  }
  return message;
}

}  // namespace rlserve
