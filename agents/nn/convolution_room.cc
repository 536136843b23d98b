#include "agents/nn/convolution_room.h"

#include <algorithm>
#include <array>
#include <bit>

#include "agents/nn/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "agents/nn/convolution_room.cc"
#include <hwy/foreach_target.h>  // Must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rlserve::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Wide = hn::CappedTag<float, 8>;
using Room = ConvolutionRoom;
constexpr Wide kWide;
constexpr int kLanes = hn::MaxLanes(kWide);

// For each mask of lanes that are zero, the other lanes.
alignas(32) constexpr auto kClearBits = [] {
  std::array<std::array<uint32_t, 8>, 256> table = {};
  for (int mask = 0; mask < 256; ++mask) {
    for (int lane = 0, count = 0; lane < kLanes; ++lane) {
      if ((mask >> lane & 1) == 0) table[mask][count++] = lane;
    }
  }
  return table;
}();

HWY_INLINE bool AllZero(const float* numbers, int count) {
  if (count < kLanes) return false;
  auto bits = hn::LoadU(kWide, numbers + count - kLanes);
  for (int i = 0; i < count - kLanes; i += kLanes)
    bits = hn::Or(bits, hn::LoadU(kWide, numbers + i));
  return hn::AllTrue(kWide, hn::Eq(bits, hn::Zero(kWide)));
}

// Highway's own Compress copies its table to the stack at each call, in version 1.0.
void ListRow(const Room room, int height, const float* inputs, float* memory) {
  const hn::RebindToUnsigned<Wide> whole;
  float* const values = room.Values(memory);
  uint32_t* const places = room.Places(memory);
  uint32_t* starts = room.Starts(memory);
  size_t count = 0;
  for (int y = 0; y < height && count <= room.max_listed; ++y) {
    uint32_t place = y * room.line_size;
    if (AllZero(inputs + place, room.line_size)) {
      starts = std::fill_n(starts, room.line_cells, count);
      continue;
    }
    for (int cell = 0; cell < room.line_cells; ++cell) {
      *starts++ = count;
      const uint32_t end = place + room.cell_size;
      for (; place + kLanes <= end; place += kLanes) {
        const auto numbers = hn::LoadU(kWide, inputs + place);
        uint8_t zeros[8];
        hn::StoreMaskBits(kWide, hn::Eq(numbers, hn::Zero(kWide)), zeros);
        const auto lanes = hn::LoadU(whole, kClearBits[zeros[0]].data());
        hn::StoreU(hn::Add(lanes, hn::Set(whole, place)), whole, places + count);
        hn::StoreU(hn::TableLookupLanes(numbers, hn::IndicesFromVec(kWide, lanes)), kWide,
                   values + count);
        count += kLanes - std::popcount(zeros[0]);
      }
      for (; place < end; ++place) {
        places[count] = place;
        values[count] = inputs[place];
        count += inputs[place] != 0;
      }
    }
  }
  *starts = count;
  if (count > room.max_listed) room.Starts(memory)[0] = Room::kUnlisted;
}

}  // namespace

void ListRows(const Convolution& layer, const Convolution::Rows& rows) {
  const Room room(layer);
  for (ptrdiff_t row = 0; row < rows.count; ++row) {
    ListRow(room, layer.height, rows.inputs + row * rows.input_stride,
            rows.rooms + row * rows.room_stride);
  }
}

}  // namespace rlserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rlserve {

HWY_EXPORT(ListRows);

int64_t Convolution::room() const { return ConvolutionRoom(*this).size; }

void Convolution::ListInputs(const Rows& rows) const {
  HWY_DYNAMIC_DISPATCH(ListRows)(*this, rows);
}

}  // namespace rlserve
#endif
