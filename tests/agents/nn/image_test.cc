#include "agents/nn/image.h"

#include <numeric>

#include "agents/nn/encoder.h"
#include "core/archive.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

Space Array(std::vector<int64_t> shape, DType dtype = DType::kUint8, double high = 255) {
  const size_t size = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
  return Space::Box(std::vector(size, 0.0), std::vector(size, high), dtype, std::move(shape));
}

std::vector<int> Axes(const Space& space) {
  for (const Image& image : ImagesOf(space)) {
    return {image.frames, image.height, image.width, image.depth};
  }
  return {};
}

std::vector<float> Encoded(const ObservationEncoder& encoder, const Batch& batch, int row) {
  std::vector<float> inputs(encoder.width());
  encoder.Encode(batch, inputs, row);
  return inputs;
}

TEST(Image, FindsTheChannels) {
  EXPECT_THAT(Axes(Array({4, 84, 84})), ElementsAre(4, 84, 84, 1));
  EXPECT_THAT(Axes(Array({210, 160, 3})), ElementsAre(1, 210, 160, 3));
  EXPECT_THAT(Axes(Array({10, 10, 10}, DType::kBool, 1)), ElementsAre(1, 10, 10, 10));
  EXPECT_THAT(Axes(Array({20, 8, 8}, DType::kFloat32, 1)), ElementsAre(20, 8, 8, 1));
  EXPECT_THAT(Axes(Space::MultiBinary({2, 6, 7})), ElementsAre(2, 6, 7, 1));
  EXPECT_THAT(Axes(Array({4, 96, 96, 3})), ElementsAre(4, 96, 96, 3));
  EXPECT_THAT(Axes(Array({4, 3, 64, 48})), ElementsAre(12, 64, 48, 1));
  EXPECT_THAT(Axes(Array({10, 5})), ElementsAre(1, 10, 5, 1));
}

TEST(Image, IsNeitherAStackOfVectorsNorInUnknownUnits) {
  EXPECT_THAT(Axes(Array({4, 128})), IsEmpty());
  EXPECT_THAT(Axes(Array({8, 24}, DType::kFloat32, 1)), IsEmpty());
  EXPECT_THAT(Axes(Array({64, 40}, DType::kFloat32, 100)), IsEmpty());
  EXPECT_THAT(Axes(Array({3, 3, 2})), IsEmpty());
  EXPECT_THAT(Axes(Array({8, 8, 2}, DType::kFloat32, 1e6)), IsEmpty());
}

TEST(ImageEncoder, PutsImagesFirstWithTheirChannelsLast) {
  for (const auto& [frames, depth] : {std::pair(4, 1), std::pair(1, 3), std::pair(2, 3)}) {
    const Space space = Space::Tuple({Space::Discrete(2), Array({frames, 5, 6, depth})});
    Batch batch(space, 2);
    std::vector<double> numbers(space.size());
    std::iota(numbers.begin(), numbers.end(), 1);
    batch.Write(1, numbers);
    const auto inputs = Encoded(Must(ObservationEncoder::Make(space, false)), batch, 1);
    for (int i = 0; i < 30 * frames * depth; ++i) {
      const int frame = i / (30 * depth), pixel = i / depth % 30;
      ASSERT_FLOAT_EQ(inputs[(pixel * frames + frame) * depth + i % depth], (i + 2) / 255.F);
    }
    EXPECT_THAT(std::span(inputs).last(2), ElementsAre(0, 1));
  }
}

TEST(ImageEncoder, ScalesAGridByWhatItHoldsAndStaysFinite) {
  const Space space = Array({5, 5, 1}, DType::kFloat64);
  Batch batch(space, 2);
  batch.leaf<double>()[0] = 8;
  batch.leaf<double>()[1] = 2;
  batch.leaf<double>()[25] = -1e300;
  ObservationEncoder encoder = Must(ObservationEncoder::Make(space));
  encoder.Observe(batch, 0);
  EXPECT_THAT(std::span<const float>(Encoded(encoder, batch, 0)).first(3), ElementsAre(1, 0.25, 0));
  EXPECT_EQ(Encoded(encoder, batch, 1)[0], -ObservationEncoder::kClip);
}

TEST(ImageEncoder, TakesAwayTheFirstBackgroundForGood) {
  const Space space = Array({36, 36});
  Batch batch(space, 2);
  std::ranges::fill(batch.leaf<uint8_t>(), 50);
  batch.leaf<uint8_t>()[7] = 200;
  ObservationEncoder encoder = Must(ObservationEncoder::Make(space));
  ObservationEncoder restored = encoder, imitation = encoder;
  for (int i = 0; i < 500; ++i) encoder.Observe(batch, i % 3 > 0);
  ASSERT_OK(LoadFromBytes(SaveToBytes(encoder), restored));
  for (int i = 500; i < 3000; ++i) restored.Observe(batch, i < 1000 && i % 2);
  imitation.Imitate(restored);
  std::vector<float> inputs = Encoded(imitation, batch, 0);
  EXPECT_FLOAT_EQ(std::exchange(inputs[7], 0), 3);
  EXPECT_THAT(inputs, Each(0));
}

TEST(ImageEncoder, RefusesTooManyPixels) {
  EXPECT_THAT(ObservationEncoder::Make(Array({600, 600, 3})),
              Fails(absl::StatusCode::kResourceExhausted, "scale them down"));
}

}  // namespace
}  // namespace rlserve
