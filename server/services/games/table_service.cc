#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "core/random_name.h"
#include "core/status.h"
#include "core/suggest.h"
#include "core/wire.h"
#include "envs/games/game_env.h"
#include "rlserve/v1/table_service.grpc.pb.h"
#include "server/hosting/games/game_table.h"
#include "server/hosting/host.h"
#include "server/services/computation.h"
#include "server/services/field_checks.h"
#include "server/services/rpc.h"
#include "server/services/service.h"

namespace rlserve {
namespace {

using grpc::ServerContext;
using SitStream = grpc::ServerReaderWriter<v1::SitResponse, v1::SitRequest>;

constexpr double kDefaultPatience = 300;
constexpr double kMaxPatience = 3600;

absl::StatusOr<std::shared_ptr<const Game>> ReadGame(const v1::EnvConfig& env, const Host& host) {
  for (const auto& [key, value] : env.options().fields()) {
    if (IsSeatingOption(key)) {
      return Invalid("a table takes only the game's own options, and not ", Quote(key));
    }
  }
  ASSIGN_OR_RETURN(std::shared_ptr<const Game> game, MakeGame(host.envs, env));
  if (game == nullptr) return Invalid("env is not a game, such as KuhnPoker-v0");
  return game;
}

absl::StatusOr<GameTable::Plan> ReadPlan(const v1::SitRequest::Open& request,
                                         const std::string& client, Host& host) {
  const double patience =
      request.patience_seconds() == 0 ? kDefaultPatience : request.patience_seconds();
  if (!(patience > 0 && patience <= kMaxPatience)) {
    return Invalid("patience_seconds is ", patience, ", but must be from 0 to ", kMaxPatience);
  }
  RETURN_IF_ERROR(CheckNotNegative(request.simulations(), "simulations"));
  GameTable::Plan plan = {.memory = std::make_unique<Claim>(host.quotas.memory, client),
                          .patience = std::chrono::duration<double>(patience)};
  ASSIGN_OR_RETURN(plan.game, ReadGame(request.env(), host));
  const int seats = plan.game->spec().seats;
  if (request.agents_size() >= seats) {
    return Invalid("agents has ", request.agents_size(), " entries, which leaves the caller none ",
                   "of the game's ", seats, " seats");
  }
  for (const auto& [seat, agent] : request.agents()) {
    if (seat < 0 || seat >= seats) {
      return Invalid("agents names seat ", seat, ", but the game has seats 0 to ", seats - 1);
    }
    if (request.has_seat() && seat == request.seat()) {
      return Invalid("agents names seat ", seat, ", which is the caller's");
    }
    std::shared_ptr<const HostedOpponent>& seated = plan.hosted[seat];
    if (agent.empty() && request.simulations() == 0) continue;
    const OpponentRequest opponent = {plan.game, agent, request.simulations()};
    RETURN_IF_ERROR(AdmitSearch(opponent, Allowance(*plan.memory)));
    ASSIGN_OR_RETURN(seated, host.opponents.Seat(opponent));
  }
  return plan;
}

absl::Status ShuttingDown() { return absl::UnavailableError("the server is shutting down"); }

// A client's place.
struct Sitting {
  std::string name;
  std::shared_ptr<GameTable> table;
  int seat = 0;
};

void Describe(const Sitting& sitting, v1::SitResponse::Seated& message) {
  const Game& game = sitting.table->game();
  message.set_table(sitting.name);
  message.set_seat(sitting.seat);
  message.set_seats(game.spec().seats);
  message.set_env_id(game.spec().id);
  *message.mutable_observation_space() = SpaceToProto(game.spec().spaces.observation);
  for (Move move = 0; move < game.spec().moves; ++move) message.add_move_names(game.MoveName(move));
}

void Write(const GameTable::Turn& turn, v1::TensorForm form, v1::SitResponse::Turn& message) {
  WriteBatch(turn.view, form, *message.mutable_observation());
  message.mutable_legal_moves()->Assign(turn.legal_moves.begin(), turn.legal_moves.end());
  message.set_text(turn.text);
  if (turn.payoff) message.set_payoff(*turn.payoff);
}

class TableService final : public ServiceOf<v1::TableService> {
 public:
  explicit TableService(Host& host) : host_(host) {}

  void BeginClosing() override { closing_ = true; }

  grpc::Status Sit(ServerContext* context, SitStream* stream) override {
    return AnswerStream(host_, *context, "TableService/Sit", [&]() -> absl::Status {
      Claim claim(seats_, context->peer());
      RETURN_IF_ERROR(claim.Add(1, "a new seat"));
      v1::SitRequest request;
      if (!stream->Read(&request)) return absl::OkStatus();
      ASSIGN_OR_RETURN(const Sitting sitting, Seat(request, context->peer()));
      const absl::Cleanup leave = [&] { Leave(sitting); };
      v1::SitResponse response;
      Describe(sitting, *response.mutable_seated());
      while (stream->Write(response) && stream->Read(&request)) {
        response.Clear();
        const absl::Status status = Handle(sitting, request, *context, response);
        if (status.ok()) continue;
        if (!absl::IsInvalidArgument(status) && !absl::IsFailedPrecondition(status)) return status;
        *response.mutable_error() = StatusToProto(status);
      }
      return absl::OkStatus();
    });
  }

 private:
  absl::StatusOr<Sitting> Seat(const v1::SitRequest& request, const std::string& client) {
    if (request.has_open()) return Open(request.open(), client);
    if (request.has_join()) return Join(request.join());
    return Invalid("the first request must be open or join");
  }

  absl::StatusOr<Sitting> Open(const v1::SitRequest::Open& request, const std::string& client) {
    ASSIGN_OR_RETURN(GameTable::Plan plan, ReadPlan(request, client, host_));
    Sitting sitting = {RandomName(), std::make_shared<GameTable>(std::move(plan))};
    ASSIGN_OR_RETURN(sitting.seat, sitting.table->Take(WantedSeat(request)));
    const absl::MutexLock lock(&mutex_);
    tables_[sitting.name] = sitting.table;
    return sitting;
  }

  absl::StatusOr<Sitting> Join(const v1::SitRequest::Join& request) {
    const absl::MutexLock lock(&mutex_);
    const auto found = tables_.find(request.table());
    if (found == tables_.end()) {
      return absl::NotFoundError(
          absl::StrCat("there is no table ", Quote(request.table()), "; it may have ended"));
    }
    ASSIGN_OR_RETURN(const int seat, found->second->Take(WantedSeat(request)));
    return Sitting{found->first, found->second, seat};
  }

  static std::optional<int> WantedSeat(const auto& request) {
    return request.has_seat() ? std::optional(request.seat()) : std::nullopt;
  }

  absl::Status Handle(const Sitting& sitting, const v1::SitRequest& request,
                      const ServerContext& context, v1::SitResponse& response) const {
    if (request.has_move()) return sitting.table->Play(sitting.seat, request.move());
    if (!request.has_wait()) return Invalid("a stream that has a seat takes only wait and move");
    Computation waiting(host_.quotas, context);
    const auto interruption = [&] {
      if (closing_) return ShuttingDown();
      return waiting.Cancelled() ? absl::CancelledError() : absl::OkStatus();
    };
    ASSIGN_OR_RETURN(const GameTable::Turn turn, sitting.table->Wait(sitting.seat, interruption));
    Write(turn, request.wait().form(), *response.mutable_turn());
    return absl::OkStatus();
  }

  void Leave(const Sitting& sitting) {
    const absl::MutexLock lock(&mutex_);
    tables_.erase(sitting.name);
    if (closing_) sitting.table->End(ShuttingDown());
    sitting.table->End(absl::AbortedError(
        absl::StrCat("the table has ended, since seat ", sitting.seat, " has left")));
  }

  Host& host_;
  // A seat takes a thread, and a table lasts no longer than its seats.
  Quota seats_{host_.quotas.limits, &Limits::seats, &Limits::seats_per_client};
  std::atomic<bool> closing_ = false;
  absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<GameTable>> tables_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<Service> MakeTableService(Host& host) {
  return std::make_unique<TableService>(host);
}

}  // namespace rlserve
