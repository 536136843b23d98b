// Each environment against a published or hand-worked answer. tests/python compares Gymnasium's
// environments with the originals step by step.
#include <algorithm>
#include <cmath>

#include "tests/envs/driver.h"

namespace rlserve {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

Mdp TableOf(const std::string& id, const std::string& options = "{}") {
  return Must(Make(id, options))->model()->mdp;
}

double Best(const Mdp& mdp, double discount, int sweeps) {
  return AtStart(mdp, Values(mdp, discount, sweeps));
}

void ExpectBeginning(std::vector<double> values, const std::vector<double>& expected,
                     double error) {
  values.resize(expected.size());
  EXPECT_THAT(values, Pointwise(DoubleNear(error), expected));
}

double Quarter(int, int) { return 0.25; }

TEST(CartPole, StartsWhereGymnasiumDoes) {
  Driver driver(*Must(Make("CartPole-v1")));
  ASSERT_OK(driver.Reset(42));
  EXPECT_THAT(Row(driver.last.observations.values),
              ElementsAre(0.027395604F, -0.006112156F, 0.035859793F, 0.019736802F));
}

TEST(CartPole, APushFromRestTipsThePoleBack) {
  Driver driver(*Must(Make("CartPole-v1")));
  ASSERT_OK(driver.Reset(0, {{"low", 0}, {"high", 0}}));
  ASSERT_OK(driver.Step({1}));
  ExpectBeginning(Row(driver.last.observations.values), {0, 8.0 / 41, 0, -12.0 / 41}, 1e-7);
}

TEST(CartPoleNoVelocity, ShowsCartPolesPositionAndAngle) {
  Driver whole(*Must(Make("CartPole-v1"))), part(*Must(Make("CartPoleNoVelocity-v0")));
  ASSERT_OK(whole.Reset(42));
  ASSERT_OK(part.Reset(42));
  do {
    ASSERT_OK(whole.Step({1}));
    ASSERT_OK(part.Step({1}));
    const std::vector<double> state = Row(whole.last.observations.values);
    EXPECT_THAT(Row(part.last.observations.values), ElementsAre(state[0], state[2]));
    EXPECT_EQ(part.last.terminated, whole.last.terminated);
  } while (!whole.last.terminated[0]);
}

TEST(TMaze, PaysForTheTurnThatOnlyTheStartShows) {
  constexpr double kUp = 0, kRight = 1, kDown = 2, kLeft = 3;
  Driver driver(*Must(Make("TMaze-v0", R"({"length": 2})")));
  const auto seen = [&] { return Row(driver.last.observations.values); };
  const auto pays = [&](double action) {
    EXPECT_OK(driver.Step({action}));
    return driver.last.rewards[0];
  };
  int ups = 0;
  for (int seed = 0; seed < 200; ++seed) {
    ASSERT_OK(driver.Reset(seed));
    const bool up = seen()[2] == 1, obeys = seed % 2 == 0;
    ups += up;
    EXPECT_EQ(pays(kLeft), -0.1);
    EXPECT_THAT(seen(), ElementsAre(!up, 1, up));
    EXPECT_EQ(pays(kRight), 0);
    EXPECT_EQ(pays(kUp), -0.1);
    EXPECT_THAT(seen(), ElementsAre(1, 0, 1));
    EXPECT_EQ(pays(kRight), 0);
    EXPECT_EQ(pays(kRight), -0.1);
    EXPECT_THAT(seen(), ElementsAre(0, 1, 0));
    EXPECT_FALSE(driver.last.terminated[0]);
    EXPECT_EQ(pays(up == obeys ? kUp : kDown), obeys ? 4 : -0.1);
    EXPECT_TRUE(driver.last.terminated[0]);
  }
  EXPECT_NEAR(ups, 100, 25);
}

TEST(MountainCar, StopsDeadAtTheLeftWall) {
  Driver driver(*Must(Make("MountainCar-v0")));
  ASSERT_OK(driver.Reset(0, {{"low", -2}, {"high", -2}}));
  ASSERT_OK(driver.Step({0}));
  EXPECT_THAT(Row(driver.last.observations.values), ElementsAre(-1.2F, 0));
}

TEST(MountainCarContinuous, ClipsTheThrustButNotItsCost) {
  Driver driver(*Must(Make("MountainCarContinuous-v0")));
  ASSERT_OK(driver.Reset(0, {{"low", 0}, {"high", 0}}));
  ASSERT_OK(driver.Step({3}));
  EXPECT_NEAR(Row(driver.last.observations.values)[1], 0.0015 - 0.0025, 1e-9);
  EXPECT_DOUBLE_EQ(driver.last.rewards[0], -0.9);
}

TEST(Pendulum, ClipsTheTorqueAndItsCost) {
  Driver driver(*Must(Make("Pendulum-v1")));
  ASSERT_OK(driver.Reset(0, {{"x_init", 0}, {"y_init", 0}}));
  ASSERT_OK(driver.Step({50}));
  EXPECT_NEAR(Row(driver.last.observations.values)[2], 0.3, 1e-7);
  EXPECT_NEAR(driver.last.rewards[0], -0.004, 1e-9);
}

TEST(Acrobot, HangsStillWithoutTorque) {
  Driver driver(*Must(Make("Acrobot-v1")));
  ASSERT_OK(driver.Reset(0, {{"low", 0}, {"high", 0}}));
  ASSERT_OK(driver.Step({1}));
  EXPECT_THAT(Row(driver.last.observations.values), ElementsAre(1, 0, 1, 0, 0, 0));
}

TEST(FrozenLake, HasTheKnownBestChances) {
  EXPECT_NEAR(Best(TableOf("FrozenLake-v1"), 1, 100), 0.7442, 5e-5);
  EXPECT_NEAR(Best(TableOf("FrozenLake8x8-v1"), 1, 200), 0.9132, 5e-5);
}

TEST(FrozenLake, SaysWhatIsWrongWithAMap) {
  const auto make = [](const char* options) { return Make("FrozenLake-v1", options); };
  EXPECT_THAT(make(R"({"desc": ["SF", "FX"]})"), Fails(kInvalid, "desc[1] has 'X'"));
  EXPECT_THAT(make(R"({"desc": ["SF", "G"]})"), Fails(kInvalid, "desc[1] has 1 cells"));
  EXPECT_THAT(make(R"({"desc": ["FG"]})"), Fails(kInvalid, "no S"));
  EXPECT_THAT(make(R"({"map_name": "5x5"})"), Fails(kInvalid, "4x4, 8x8"));
  EXPECT_THAT(make(R"({"reward_schedule": [1]})"), Fails(kInvalid, "three numbers"));
}

TEST(CliffWalking, TakesThirteenSteps) {
  EXPECT_EQ(Best(TableOf("CliffWalking-v1"), 1, 50), -13);
  EXPECT_NEAR(Best(TableOf("CliffWalking-v1"), 0.99, 50), -12.2479, 5e-5);
}

TEST(Taxi, HasTheKnownBestReturn) { EXPECT_NEAR(Best(TableOf("Taxi-v4"), 1, 30), 7.93, 1e-9); }

TEST(Taxi, AFicklePassengerPicksAnotherDestinationOnce) {
  const Mdp mdp = TableOf("Taxi-v4", R"({"fickle_passenger": true})");
  // State 16 is the top left corner, with the passenger aboard for the first stand; 116 is below
  // it.
  const int south = mdp.FindChoice(500 + 16, 0);
  EXPECT_THAT(std::vector(&mdp.next_states[mdp.first_outcome[south]],
                          &mdp.next_states[mdp.first_outcome[south + 1]]),
              ElementsAre(117, 118, 119));
}

TEST(Blackjack, HasTheKnownValueOfSoftThirteenAgainstATwo) {
  const auto model = Must(Make("Blackjack-v1"))->model();
  const auto stick_on_twenty = [&](int state, int action) {
    return (Row(model->observations, state)[0] < 20) == (action == 1);
  };
  const auto& names = model->mdp.state_names;
  const size_t state = std::ranges::find(names, "soft 13 against 2") - names.begin();
  EXPECT_NEAR(Values(model->mdp, 1, 20, stick_on_twenty).at(state), -0.2772, 5e-5);
}

TEST(Bandit, PaysItsMeansWithNoise) {
  const auto env = Must(Make("Bandit-v0", R"({"means": [5, -2], "noise": 3})"));
  EXPECT_THAT(env->model()->mdp.rewards, ElementsAre(5, -2));
  Driver driver(*env, {.size = 2000});
  ASSERT_OK(driver.Reset(0));
  ASSERT_OK(driver.Step(std::vector<double>(2000, 1)));
  double squares = 0;
  for (const double reward : driver.last.rewards) squares += std::pow(reward + 2, 2);
  EXPECT_NEAR(std::sqrt(squares / 2000), 3, 0.2);
  EXPECT_NE(TableOf("Bandit-v0").rewards, TableOf("Bandit-v0", R"({"seed": 1})").rewards);
}

TEST(Bandit, DriftsAlikeInEveryCopyAcrossEpisodes) {
  const auto env = Must(Make("Bandit-v0", R"({"spread": 0, "noise": 0, "drift": 0.5})"));
  Driver driver(*env, {.size = 2, .autoreset = Autoreset::kSameStep});
  ASSERT_OK(driver.Reset(0));
  double squares = 0;
  double previous = 0;
  for (int step = 0; step < 1000; ++step) {
    ASSERT_OK(driver.Step({3, 3}));
    ASSERT_EQ(driver.last.rewards[0], driver.last.rewards[1]);
    squares +=
        std::pow(driver.last.rewards[0] - std::exchange(previous, driver.last.rewards[0]), 2);
  }
  EXPECT_NEAR(std::sqrt(squares / 1000), 0.5, 0.05);
}

TEST(Gridworld, HasTheTextbookValues) {
  ExpectBeginning(Values(TableOf("Gridworld4x4-v0"), 1, 400, Quarter), {0, -14, -20, -22}, 1e-6);
  const Mdp jumps = TableOf("Gridworld5x5-v0");
  ExpectBeginning(Values(jumps, 0.9, 200, Quarter), {3.31, 8.79, 4.43, 5.32, 1.49}, 0.005);
  ExpectBeginning(Values(jumps, 0.9, 200), {21.98, 24.42, 21.98, 19.42, 17.48}, 0.005);
  EXPECT_EQ(Best(TableOf("Gridworld-v0"), 1, 30), -14);
}

// Russell and Norvig's world of 4 by 3.
TEST(Gridworld, SlipsOnAMapOfTheUsers) {
  const Mdp mdp = TableOf("Gridworld-v0", R"({"map": ["...G", ".#.H", "S..."], "slip": 0.2,
      "step_reward": -0.04, "goal_reward": 1, "hole_reward": -1})");
  EXPECT_NEAR(Best(mdp, 1, 200), 0.705, 5e-4);
}

TEST(WindyGridworld, TakesFifteenStepsOrSevenForAKing) {
  EXPECT_EQ(Best(TableOf("WindyGridworld-v0"), 1, 30), -15);
  EXPECT_EQ(Best(TableOf("WindyGridworld-v0", R"({"king_moves": true})"), 1, 30), -7);
}

TEST(Gambler, HasTheChancesOfBoldPlay) {
  const std::vector<double> values = Values(TableOf("Gambler-v0"), 1, 20);
  ExpectBeginning({values[25], values[50], values[75]}, {0.16, 0.4, 0.64}, 1e-9);
}

TEST(CarRental, EarnsItsRentalsLessTheNightsCosts) {
  const Mdp mdp = TableOf("CarRental-v0", R"({"max_cars": 2, "max_move": 2, "free_moves": 1,
                                              "free_parking": 1, "parking_cost": 4})");
  const auto from_two_and_none = [&](int move) {
    return Values(mdp, 1, 1, [&](int, int action) { return action == move + 2; })[6];
  };
  EXPECT_NEAR(from_two_and_none(1), 10 * (2 - std::exp(-3) - std::exp(-4)), 1e-12);
  EXPECT_NEAR(from_two_and_none(2), 10 * (2 - 6 * std::exp(-4)) - 2 - 4, 1e-12);
  EXPECT_EQ(mdp.FindChoice(6, -1 + 2), -1);
  EXPECT_EQ(mdp.state_names[6], "2,0");
}

TEST(RandomWalk, HasValuesInSixths) {
  ExpectBeginning(Values(TableOf("RandomWalk-v0"), 1, 200),
                  {0, 1.0 / 6, 2.0 / 6, 3.0 / 6, 4.0 / 6, 5.0 / 6, 0}, 1e-9);
}

TEST(ShortCorridor, HasTheKnownValueOfItsBestRandomPolicy) {
  const auto policy = [](int, int action) { return action == 1 ? 0.5858 : 0.4142; };
  EXPECT_NEAR(Values(TableOf("ShortCorridor-v0"), 1, 400, policy)[0], -11.657, 5e-4);
}

TEST(MaximizationBias, GoingLeftIsWorse) {
  EXPECT_THAT(Values(TableOf("MaximizationBias-v0"), 1, 2), ElementsAre(0, -0.1, 0));
}

// One server, which is free again a step later half of the time, earns half the priority per step.
TEST(AccessControl, EarnsItsAverageReward) {
  const Mdp mdp =
      TableOf("AccessControl-v0", R"({"servers": 1, "priorities": [8], "free_probability": 0.5})");
  EXPECT_NEAR(Best(mdp, 1, 51) - Best(mdp, 1, 50), 4, 1e-9);
}

TEST(Catch, PaysForBeingUnderTheBall) {
  const auto env = Must(Make("Catch-v0", R"({"rows": 3, "columns": 3})"));
  std::map<int, int> starts;
  for (int seed = 0; seed < 30; ++seed) {
    Driver driver(*env);
    ASSERT_OK(driver.Reset(seed));
    std::vector<double> pixels = Row(driver.last.observations.values);
    const int ball = static_cast<int>(std::ranges::find(pixels, 255) - pixels.begin());
    ++starts[ball];
    // The second move to the left meets the wall.
    ASSERT_OK(driver.Step({0}));
    pixels.assign(9, 0);
    pixels[3 + ball] = pixels[6] = 255;
    EXPECT_EQ(Row(driver.last.observations.values), pixels);
    EXPECT_EQ(driver.last.rewards[0] + driver.last.terminated[0], 0);
    ASSERT_OK(driver.Step({0}));
    EXPECT_EQ(driver.last.rewards[0], ball == 0 ? 1 : -1);
    EXPECT_TRUE(driver.last.terminated[0]);
  }
  EXPECT_EQ(starts.size(), 3);
}

TEST(Catch, DrawsCellsAsSquares) {
  Driver driver(*Must(Make("Catch-v0", R"({"rows": 3, "columns": 1, "cell_pixels": 2})")));
  ASSERT_OK(driver.Reset(0));
  EXPECT_THAT(Row(driver.last.observations.values),
              ElementsAre(255, 255, 255, 255, 0, 0, 0, 0, 255, 255, 255, 255));
}

TEST(Inventory, PaysForSalesOrdersAndStock) {
  const Mdp mdp = TableOf("Inventory-v0", R"({"capacity": 1, "demand": 1, "order_cost": 1})");
  const double unsold = std::exp(-1);
  const double day = 8 * (1 - unsold) - 0.5 * unsold;
  ExpectBeginning(Values(mdp, 1, 1), {day - 1 - 2, day}, 1e-12);
}

}  // namespace
}  // namespace rlserve
