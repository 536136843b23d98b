#include "agents/search/arena.h"

#include <algorithm>
#include <cmath>
#include <list>
#include <utility>

#include "agents/greedy.h"
#include "agents/search/model.h"
#include "agents/search/search.h"

namespace rlserve {
namespace {

// The games under way, and so the leaves in a batch, are enough to make up so many cells. More
// would be no faster, and each would take longer to finish.
constexpr int kCellsPerBatch = 1024;
constexpr int kMaxTables = 16;
constexpr int64_t kCacheEntries = 1 << 18;
// The winner is agreed when so many searches in a row give it at least this value.
constexpr int kAgreeingSearches = 4;
constexpr double kDecisiveValue = 0.9;
constexpr int kHurry = 8;

// One game under way.
class Table {
 public:
  explicit Table(const Game& game) : game_(game), searches_{Search(game), Search(game)} {}

  void Begin(GamePlan plan) {
    plan_ = std::move(plan);
    record_ = {.moves = plan_.opening, .opening = static_cast<int>(plan_.opening.size())};
    if (plan_.seats[0].model) record_.version = plan_.seats[0].model->version();
    agreement_ = 0;
    one_tree_ = plan_.seats[0] == plan_.seats[1];
    const std::unique_ptr<Position> start = game_.Start();
    for (const Move move : plan_.opening) start->Play(move);
    for (Search& search : searches_) search.Reset(*start);
    BeginSearch();
  }

  // Plays until it needs the evaluator to run. Returns whether the game is over.
  bool Advance(Evaluator& evaluator) {
    const auto ask = [&](const Position& leaf, Opinion& opinion) {
      return evaluator.Ask(*player().model, leaf, opinion);
    };
    while (search().Advance(ask, plan_.random)) {
      const Move move = Choose(search().Result(plan_.random));
      record_.moves.push_back(move);
      searches_[0].Play(move);
      if (!one_tree_) searches_[1].Play(move);
      if (position().mover() == kGameOver) {
        record_.result = static_cast<int>(position().Payoff(0));
        return true;
      }
      BeginSearch();
    }
    return false;
  }

  int64_t number() const { return plan_.number; }
  GameRecord TakeRecord() {
    plan_ = {};  // An idle table must not keep a model alive.
    return std::move(record_);
  }

 private:
  const Position& position() const { return searches_[0].position(); }
  const Player& player() const { return plan_.seats[position().mover()]; }
  Search& search() { return searches_[one_tree_ ? 0 : position().mover()]; }
  bool hurried() const { return plan_.may_hurry && std::abs(agreement_) >= kAgreeingSearches; }

  void BeginSearch() {
    SearchOptions options = player().search;
    if (hurried()) {
      options.simulations = std::max(2, options.simulations / kHurry);
      options.noise = false;
    }
    search().Begin(options, player().model != nullptr);
  }

  // Also notes the search in the record.
  Move Choose(const SearchResult& result) {
    if (hurried()) return result.move;
    record_.values.push_back(static_cast<float>(result.value));
    for (const float share : result.policy) {
      record_.policies.push_back(static_cast<uint16_t>(std::lround(share * UINT16_MAX)));
    }
    const double value = SignOf(position().mover()) * result.value;
    agreement_ = value >= kDecisiveValue    ? std::max(agreement_, 0) + 1
                 : value <= -kDecisiveValue ? std::min(agreement_, 0) - 1
                                            : 0;
    if (player().search.root != SearchOptions::Root::kPuct ||
        record_.positions() > plan_.sampled_moves) {
      return result.move;
    }
    const std::vector<double> shares(result.policy.begin(), result.policy.end());
    return static_cast<Move>(SampleAction(shares, plan_.random));
  }

  const Game& game_;
  // Seats that differ must not see each other's trees.
  std::array<Search, 2> searches_;
  bool one_tree_ = false;
  GamePlan plan_;
  GameRecord record_;
  // The latest searches in a row that were sure of seat 0, or minus those sure of seat 1.
  int agreement_ = 0;
};

}  // namespace

std::vector<Move> RandomOpening(const Game& game, int length, Random& random) {
  // A position in which so many draws fail has few moves that do not end the game, or none.
  constexpr int kTries = 8;
  std::unique_ptr<Position> position = game.Start();
  std::unique_ptr<Position> next = game.Start();
  std::vector<Move> moves;
  size_t undecided = 0;
  for (int failures = 0; moves.size() < length && failures < kTries;) {
    const Move move = position->RandomMove(random);
    next->Assign(*position);
    next->Play(move);
    if (next->mover() == kGameOver) {
      ++failures;
      continue;
    }
    failures = 0;
    moves.push_back(move);
    std::swap(position, next);
    if (!position->WinningMove()) undecided = moves.size();
  }
  moves.resize(undecided);
  return moves;
}

struct Arena::Parts {
  std::shared_ptr<const Game> game;
  Evaluator evaluator{game->spec(), kCacheEntries};
  std::list<Table> busy = {};
  std::list<Table> idle = {};
};

Arena::Arena(std::shared_ptr<const Game> game) : parts_(new Parts{std::move(game)}) {}

Arena::~Arena() = default;

void Arena::Clear() { parts_->busy.clear(); }

void Arena::Play(absl::FunctionRef<std::optional<GamePlan>()> next,
                 absl::FunctionRef<void(int64_t number, GameRecord record)> finished,
                 absl::FunctionRef<bool()> stop) {
  auto& [game, evaluator, busy, idle] = *parts_;
  const size_t tables = std::clamp(kCellsPerBatch / game->spec().board->cells(), 2, kMaxTables);
  for (bool more = true; (more || !busy.empty()) && !stop();) {
    while (more && busy.size() < tables) {
      std::optional<GamePlan> plan = next();
      more = plan.has_value();
      if (!more) break;
      if (idle.empty()) idle.emplace_back(*game);
      busy.splice(busy.end(), idle, idle.begin());
      busy.back().Begin(*std::move(plan));
    }
    for (auto table = busy.begin(); table != busy.end();) {
      const auto current = table++;
      if (!current->Advance(evaluator)) continue;
      const int64_t number = current->number();
      finished(number, current->TakeRecord());
      idle.splice(idle.end(), busy, current);
    }
    evaluator.Run();
  }
}

}  // namespace rlserve
