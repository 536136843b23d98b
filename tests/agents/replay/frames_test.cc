#include "agents/replay/frames.h"

#include <numeric>

#include "agents/replay/replay.h"
#include "core/archive.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

constexpr int kSide = 24, kPixels = kSide * kSide, kStack = 4;

Space Pixels(std::vector<int64_t> shape, DType dtype = DType::kUint8) {
  const size_t size = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
  return Space::Box(std::vector(size, 0.0), std::vector(size, 255.0), dtype, std::move(shape));
}

// A replay memory of stacks of noise between two numbers, and its naive twin.
struct Film {
  Film(bool channels_last, int capacity, int64_t max_bytes = Replay::kMaxBytes,
       DType dtype = DType::kUint8)
      : channels_last(channels_last),
        spaces{Space::Tuple({Space::Discrete(1000),
                             channels_last ? Pixels({kSide, kSide, kStack}, dtype)
                                           : Pixels({kStack, kSide, kSide}, dtype),
                             Space::Discrete(1000)}),
               Space::Discrete(3)},
        replay(Must(Replay::Make(spaces, capacity, max_bytes))),
        all(spaces) {}

  void Show(int first_frame, Batch& batch) const {
    std::vector<double> numbers(spaces.observation.size(), first_frame % 1000);
    for (int frame = 0; frame < kStack; ++frame) {
      Random random(first_frame + frame);
      for (int i = 0; i < kPixels; ++i) {
        numbers[1 + (channels_last ? i * kStack + frame : frame * kPixels + i)] = random.Below(256);
      }
    }
    batch.Write(batch.rows() - 1, numbers);
  }
  // Each row's stack begins `stride` frames after the last one's, and its next stack 3 strides on.
  void Add(int rows, int stride) {
    for (int i = 0; i < rows; ++i) {
      const int row = all.rows();
      all.Resize(row + 1);
      Show(row * stride, all.observations);
      Show((row + 3) * stride, all.next_observations);
      all.returns[row] = row;
      replay.Append(all, row);
    }
  }
  void ExpectHeldBy(Replay& holder) {
    Experience batch(spaces), expected(spaces);
    batch.Resize(1);
    expected.Resize(1);
    for (int64_t number = holder.begin(); number < holder.end(); ++number) {
      holder.Gather({&number, 1}, batch);
      expected.observations.CopyRow(0, all.observations, static_cast<int>(number));
      expected.next_observations.CopyRow(0, all.next_observations, static_cast<int>(number));
      expected.returns[0] = static_cast<double>(number);
      ASSERT_TRUE(SaveToBytes(batch) == SaveToBytes(expected)) << number;
    }
  }
  std::string Save(int64_t from, int64_t to) {
    Archive archive;
    replay.SerializeRecords(from, to, archive);
    return archive.Take();
  }
  absl::Status Load(int64_t from, int64_t to, const std::string& bytes) {
    Archive archive(bytes);
    replay.SerializeRecords(from, to, archive);
    return archive.Finish();
  }

  bool channels_last;
  Spaces spaces;
  Replay replay;
  Experience all;
};

TEST(Frames, GiveBackWhatWasAddedWhetherOrNotStacksOverlap) {
  for (const bool channels_last : {false, true}) {
    for (const DType dtype : {DType::kUint8, DType::kFloat32}) {
      for (const int stride : {0, 1, 5}) {
        Film film(channels_last, 7, Replay::kMaxBytes, dtype);
        film.Add(20, stride);
        EXPECT_EQ(film.replay.size(), 7);
        film.ExpectHeldBy(film.replay);
      }
    }
  }
}

TEST(Frames, AreKeptAndSavedOnceAndThenFreed) {
  for (const bool channels_last : {false, true}) {
    Film film(channels_last, 50);
    film.Add(50, 1);
    const int64_t bytes = film.replay.allocated_bytes();
    EXPECT_GT(bytes, 56 * kPixels);
    EXPECT_LT(bytes, 2 * 56 * kPixels);
    EXPECT_LT(film.Save(0, 50).size(), 2 * 56 * kPixels);
    film.Add(100, 1);
    EXPECT_NEAR(film.replay.allocated_bytes(), bytes, kPixels);
  }
}

TEST(Frames, AreCompressed) {
  const Image image = {.height = 84, .width = 84};
  std::string pixels(image.size(), 87);
  pixels[100] = 1;
  Frames frames;
  Frames::Reference reference = nullptr;
  frames.Add(pixels.data(), FrameCut(image, DType::kUint8), {&reference, 1});
  EXPECT_LT(frames.bytes(), 200);
  frames.Release(reference);
  EXPECT_EQ(frames.bytes(), 0);
}

TEST(Frames, PushOutOldRecordsAtTheLimitOfBytesAlikeAfterARestart) {
  constexpr int64_t kLimit = 30'000;
  Film original(false, 64, kLimit), restored(false, 64, kLimit);
  original.Add(80, 1);
  const int64_t begin = original.replay.begin();
  EXPECT_GT(begin, 80 - 64);
  EXPECT_LE(original.replay.allocated_bytes(), kLimit);
  EXPECT_GT(original.replay.allocated_bytes(), kLimit - 2 * kPixels);
  ASSERT_OK(restored.Load(begin, 80, original.Save(begin, 80)));
  original.Add(3, 9);
  ASSERT_OK(restored.Load(80, 83, original.Save(80, 83)));
  EXPECT_GT(original.replay.begin(), begin + 3);
  EXPECT_EQ(restored.replay.begin(), original.replay.begin());
  original.ExpectHeldBy(original.replay);
  original.ExpectHeldBy(restored.replay);
}

TEST(Frames, RefuseDamagedRanges) {
  Film film(false, 2);
  film.Add(2, 1);
  const std::string bytes = film.Save(0, 2);
  int refusals = 0;
  for (size_t place = 0; place < bytes.size(); place += 13) {
    EXPECT_FALSE(Film(false, 1).Load(0, 2, bytes.substr(0, place)).ok());
    std::string changed = bytes;
    changed[place] ^= 0x55;
    refusals += !Film(false, 1).Load(0, 2, changed).ok();
  }
  EXPECT_GT(refusals, 10);
}

}  // namespace
}  // namespace rlserve
