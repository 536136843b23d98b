// Pictures, and maps of states, for every registered environment and for those that draw nothing.
#include <algorithm>
#include <cmath>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "envs/batched.h"
#include "envs/finite/mdp_builder.h"
#include "envs/finite/state_map.h"
#include "envs/finite/table.h"
#include "envs/games/board.h"
#include "envs/games/rules.h"
#include "envs/registry.h"
#include "rlserve/v1/env.pb.h"
#include "rlserve/v1/picture.pb.h"
#include "tests/envs/driver.h"

namespace rlserve {
namespace {

using testing::Contains;
using testing::ElementsAre;
using Kind = Picture::Shape::Kind;

std::string Bytes(const Picture& picture) { return PictureToProto(picture).SerializeAsString(); }

std::vector<std::string> Texts(const Picture& picture) {
  std::vector<std::string> texts;
  for (const Picture::Shape& shape : picture.shapes()) {
    if (shape.kind == Kind::kText) texts.push_back(shape.text);
  }
  return texts;
}

std::set<int> Offered(const Picture& picture) {
  std::set<int> actions;
  for (const Picture::Target& target : picture.targets()) actions.insert(target.action);
  return actions;
}

Picture FirstPicture(const Env& env) {
  Driver driver(env);
  EXPECT_OK(driver.Reset(0));
  return Must(driver.batch->Render(0));
}

TEST(Picture, CutsTextToOneShortLineOfUtf8) {
  Picture picture(10, 10);
  std::string accents;
  for (int i = 0; i < 100; ++i) accents += "é";
  for (const std::string& text : std::vector<std::string>{
           "<b>&\"", "a\nb\x7f", "\xff\xc0\x80|\xed\xa0\x80|\xe2\x82", "€🎲", accents}) {
    picture.Text({}, text, 10);
  }
  EXPECT_THAT(Texts(picture), ElementsAre("<b>&\"", "a?b?",
                                          "???"
                                          "|???"
                                          "|??",
                                          "€🎲", accents.substr(0, 128)));
}

TEST(Picture, StaysSmallAndFinite) {
  Picture picture(1e9, 5);
  EXPECT_EQ(picture.width(), 2048);
  EXPECT_EQ(picture.height(), 6);
  picture.Circle({NAN, 0}, 1, Color::kRed);
  picture.Circle({0, 0}, INFINITY, Color::kRed);
  picture.Line({{0, 0}, {1e30, 0}}, 1, Color::kRed);
  EXPECT_TRUE(picture.shapes().empty());
  for (int i = 0; i < 9000; ++i) picture.Circle({}, 1, Rgb(0xff));
  EXPECT_EQ(picture.shapes().size(), 8192);
  EXPECT_EQ(PictureToProto(picture).shapes(0).color(), "#0000ff");
}

std::vector<std::string> Ids() {
  std::vector<std::string> ids;
  const EnvRegistry registry = BuiltinEnvs();
  for (const EnvType& type : registry.entries()) ids.push_back(type.name);
  return ids;
}

class EveryPicture : public testing::TestWithParam<std::string> {
 protected:
  const std::shared_ptr<const Env> env_ = Must(Make(GetParam()));
};

TEST_P(EveryPicture, KeepsItsSizeAndFollowsTheStateWithoutChangingIt) {
  Driver driver(*env_, {.size = 2, .autoreset = Autoreset::kSameStep});
  EXPECT_EQ(driver.batch->Render(0).status().code(), kNotNow);
  ASSERT_OK(driver.Reset(3));
  const Picture first = Must(driver.batch->Render(0));
  std::set<std::string> pictures;
  std::set<std::vector<double>> observations;
  std::set<double> first_numbers;
  for (int step = 0; step < 20; ++step) {
    const std::string before = driver.batch->Snapshot();
    const Picture picture = Must(driver.batch->Render(1));
    ASSERT_EQ(driver.batch->Snapshot(), before);
    ASSERT_EQ(picture.width(), first.width());
    ASSERT_EQ(picture.height(), first.height());
    ASSERT_GE(picture.shapes().size(), 3);
    for (const Picture::Shape& shape : picture.shapes()) {
      ASSERT_TRUE(std::ranges::any_of(shape.spots,
                                      [&](Spot spot) {
                                        return spot.x >= 0 && spot.x <= picture.width() &&
                                               spot.y >= 0 && spot.y <= picture.height();
                                      }))
          << "a shape lies outside, at step " << step;
    }
    pictures.insert(Bytes(picture));
    observations.insert(Row(driver.last.observations.values, 1));
    first_numbers.insert(Row(driver.last.observations.values, 1)[0]);
    driver.Play(1, step);
  }
  // A velocity does not show, but none comes first in an observation.
  EXPECT_GE(pictures.size(), first_numbers.size());
  EXPECT_GE(pictures.size(), std::min<size_t>(observations.size(), 2));
}

TEST_P(EveryPicture, OfAGameOffersTheLegalMovesToTheMoverAlone) {
  v1::EnvConfig config;
  config.set_id(GetParam());
  const std::shared_ptr<const Game> game = Must(MakeGame(BuiltinEnvs(), config));
  if (game == nullptr) {
    EXPECT_TRUE(FirstPicture(*env_).targets().empty());
    return;
  }
  Random random(1);
  for (const auto position = game->Start();; position->Play(position->RandomMove(random))) {
    for (const int seat : {0, 1, kOnlooker}) {
      std::set<int> legal;
      for (int move = 0; position->mover() == seat && move < game->spec().moves; ++move) {
        if (position->Allows(move)) legal.insert(move);
      }
      ASSERT_EQ(Offered(position->Draw(seat)), legal);
    }
    if (position->mover() == kGameOver) break;
  }
}

INSTANTIATE_TEST_SUITE_P(, EveryPicture, testing::ValuesIn(Ids()), [](const auto& info) {
  std::string name = info.param;
  std::erase(name, '-');
  return name;
});

TEST(StateMap, HasEachStateOnceAtMostAndEveryStartButANatural) {
  for (const std::string& id : Ids()) {
    const std::shared_ptr<const FiniteModel> model = Must(Make(id))->model();
    if (model == nullptr) continue;
    SCOPED_TRACE(id);
    const StateMap map = MapStates(*model).value();
    EXPECT_TRUE(map.arrows.empty() || map.arrows.size() == model->mdp.action_count);
    std::vector<int> places(model->mdp.state_count());
    for (int panel = 0; panel < map.panels.size(); ++panel) {
      for (int cell = 0; cell < map.rows.cells * map.columns.cells; ++cell) {
        const int state = map.state(panel, cell / map.columns.cells, cell % map.columns.cells);
        if (state != -1) ++places.at(state);
      }
    }
    for (int state = 0; state < places.size(); ++state) {
      const auto& names = model->mdp.state_names;
      const bool natural = !names.empty() && names[state].starts_with("natural");
      ASSERT_LE(places[state], 1);
      ASSERT_TRUE(places[state] == 1 || model->mdp.start[state] == 0 || natural) << state;
    }
  }
}

TEST(StateMap, ArrowsPointWhereActionsLead) {
  for (const auto& [id, options, row, column] :
       {std::tuple("FrozenLake8x8-v1", R"({"is_slippery": false})", 1, 1),
        {"CliffWalking-v1", "{}", 1, 1},
        {"Gridworld5x5-v0", "{}", 1, 1},
        {"WindyGridworld-v0", R"({"king_moves": true, "can_stay": true})", 1, 1},
        {"Taxi-v4", "{}", 2, 2}}) {
    const std::shared_ptr<const FiniteModel> model = Must(Make(id, options))->model();
    const StateMap map = MapStates(*model).value();
    const Mdp& mdp = model->mdp;
    for (int action = 0; action < mdp.action_count; ++action) {
      const auto [down, right] = map.arrows.at(action);
      const int choice = mdp.FindChoice(map.state(0, row, column), action);
      EXPECT_EQ(mdp.next_states[mdp.first_outcome[choice]],
                map.state(0, row + down, column + right))
          << id << ", action " << action;
    }
  }
}

TEST(StateMap, PairsAreAGraphWithTheSecondRisingUpward) {
  const std::shared_ptr<const FiniteModel> cars = Must(Make("CarRental-v0"))->model();
  const StateMap map = MapStates(*cars).value();
  EXPECT_EQ(map.rows.first, 20);
  EXPECT_EQ(cars->mdp.state_names[map.state(0, 0, 3)], "3,20");
  const std::shared_ptr<const FiniteModel> cards = Must(Make("Blackjack-v1"))->model();
  EXPECT_EQ(cards->mdp.state_names[MapStates(*cards)->state(1, 8, 1)], "soft 13 against 2");
}

TEST(LargePictures, OfAMapShowThePartAroundTheWalker) {
  std::string rows;
  for (int row = 0; row < 199; ++row) absl::StrAppend(&rows, "\"", std::string(200, '.'), "\",");
  const Picture picture = FirstPicture(*Must(Make(
      "Gridworld-v0", absl::StrCat(R"({"map": [)", rows, "\"", std::string(198, '.'), "GS\"]}"))));
  EXPECT_LT(picture.shapes().size(), 1300);
  const Spot walker = picture.shapes().back().spots[0];
  EXPECT_NEAR(walker.x, picture.width() - 10, 10);
  EXPECT_NEAR(walker.y, picture.height() - 10, 10);
}

TEST(LargePictures, OfATableShowTheStateAndSomeSuccessors) {
  constexpr int kStates = 10'000;
  MdpBuilder builder(kStates, 1);
  builder.AddStart(0);
  for (int next = 0; next < kStates; ++next) builder.Add(0, 0, {next, 1.0 / kStates});
  Mdp mdp = std::move(builder).Build();
  mdp.state_names.assign(kStates, std::string(100, 'x'));
  mdp.state_names[0] = "<script>";
  const std::vector<std::string> texts = Texts(FirstPicture(*MakeTableEnv({}, {std::move(mdp)})));
  ASSERT_EQ(texts.size(), 13);
  EXPECT_EQ(texts[0], "In <script>, one of 10000 states");
  EXPECT_EQ(texts[2], "xxxxxxxxxx...");
}

// Rules that show the numbers 0, 1, 2 and so on, and draw nothing.
struct Undrawn : Dynamics {
  struct State {
    void Serialize(Archive&) {}
  };

  void Reset(State&, const Start&, Random&) const {}
  StepResult Step(State&, Action, Random&) const { return {}; }
  void Observe(const State&, Observations& observations, int row) const {
    std::vector<double> numbers(observations.values.space().size());
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<double>(i % 256);
    observations.values.Write(row, numbers);
  }
  bool Valid(const State&, bool) const { return true; }
};

Picture PictureOfBox(DType dtype, std::vector<int64_t> shape, size_t size) {
  EnvSpec spec;
  spec.spaces = {Space::Box(std::vector(size, 0.0), std::vector(size, 255.0), dtype, shape),
                 Space::Discrete(1)};
  return FirstPicture(*Batched(spec, Undrawn()));
}

TEST(GenericPictures, ShowAnObservationsNumbersOrItsPixels) {
  EXPECT_THAT(Texts(PictureOfBox(DType::kFloat32, {2}, 2)), ElementsAre("0", "0", "1", "1"));
  EXPECT_THAT(Texts(PictureOfBox(DType::kFloat32, {1000}, 1000)), Contains("and 976 more"));
  EXPECT_EQ(PictureOfBox(DType::kUint8, {2, 2, 3}, 12).shapes().at(3).color, Rgb(0x090a0b));
  EXPECT_EQ(PictureOfBox(DType::kUint8, {2, 2}, 4).shapes().at(2).color, Rgb(0x020202));
  EXPECT_EQ(PictureOfBox(DType::kUint8, {210, 160}, 33'600).shapes().size(), 70 * 54);
}

// Two by two, where the first cell is seat 0's and move 4 is a pass.
struct UndrawnGame {
  struct State {};

  GameSpec Spec() const { return BoardGameSpec(SquareBoard(2, 3, 5), 5, 5); }
  int Mover(const State&) const { return 1; }
  bool Allows(const State&, Move move) const { return move > 0; }
  void Play(State&, Move) const {}
  double Payoff(const State&, int) const { return 0; }
  void Observe(const State&, int seat, std::span<uint8_t> view) const {
    const PlaneWriter<3> planes(view);
    planes.Set(seat == 0 ? Board::kOwnPieces : Board::kOtherPieces, 0);
    for (const int cell : {1, 2, 3}) planes.Set(Board::kPlayableCells, cell);
  }
  std::string ToString(const State&) const { return ""; }
};

TEST(GenericPictures, ShowABoardInTheSeatsColours) {
  const std::shared_ptr<const Game> game = GameWith<UndrawnGame>("Undrawn");
  const std::unique_ptr<Position> position = game->Start();
  EXPECT_THAT(Offered(position->Draw(1)), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(Offered(position->Draw(0)), ElementsAre());
  for (const int seat : {0, 1, kOnlooker}) {
    EXPECT_EQ(position->Draw(seat).shapes().at(1).color, Color::kRed);
  }
}

}  // namespace
}  // namespace rlserve
