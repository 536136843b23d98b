#include "agents/search/search_learner.h"
#include "core/suggest.h"
#include "google/protobuf/arena.h"
#include "rlserve/v1/self_play_service.grpc.pb.h"
#include "server/hosting/games/ratings.h"
#include "server/hosting/host.h"
#include "server/services/games/game_calls.h"
#include "server/services/games/search_call.h"
#include "server/services/rpc.h"
#include "server/services/service.h"

namespace rlserve {
namespace {

using grpc::ServerContext;
using GamesCall = grpc::ServerUnaryStreamer<v1::SubmitGamesRequest, v1::SubmitGamesResponse>;
// To clients, SubmitGames is still a unary call. Its handler gets to read the request itself.
using Stubs =
    v1::SelfPlayService::WithStreamedUnaryMethod_SubmitGames<v1::SelfPlayService::Service>;

class SelfPlayService final : public ServiceOf<v1::SelfPlayService, Stubs> {
 public:
  explicit SelfPlayService(Host& host) : host_(host) {}

  void Tidy() override { shelf_.Tidy(); }

  grpc::Status GetWork(ServerContext* context, const v1::GetWorkRequest* request,
                       grpc::ServerWriter<v1::GetWorkResponse>* writer) override {
    return AnswerStream(host_, *context, "SelfPlayService/GetWork", [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, FindPlayer(request->agent()));
      return AnswerGetWork(*agent, *request, !IsTraining(*agent), shelf_,
                           [&](const auto& chunk) { return writer->Write(chunk); });
    });
  }

  grpc::Status StreamedSubmitGames(ServerContext* context, GamesCall* call) override {
    return Answer(host_, *context, "SelfPlayService/SubmitGames", [&]() -> absl::Status {
      // On the heap, the lists of each game would take a dozen allocations as they grow.
      google::protobuf::ArenaOptions blocks;
      blocks.start_block_size = blocks.max_block_size = 64 << 10;
      google::protobuf::Arena arena(blocks);
      auto& request = *v1::SubmitGamesRequest::default_instance().New(&arena);
      if (!call->Read(&request)) {
        return context->IsCancelled() ? absl::CancelledError()
                                      : Invalid("the request is missing, or cannot be parsed");
      }
      ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, FindPlayer(request.agent()));
      v1::SubmitGamesResponse response;
      response.set_paused(!IsTraining(*agent));
      RETURN_IF_ERROR(AnswerSubmitGames(*agent, request, response));
      call->WriteLast(response, {});
      return absl::OkStatus();
    });
  }

  grpc::Status UploadGames(ServerContext* context, const v1::UploadGamesRequest* request,
                           v1::UploadGamesResponse* response) override {
    return Answer(host_, *context, "SelfPlayService/UploadGames", [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, FindPlayer(request->agent()));
      // A run makes the updates itself, and its workers may keep some due for ever.
      const auto enough = [&] { return context->IsCancelled() || IsTraining(*agent); };
      return AnswerUploadGames(*agent, *request, enough, *response);
    });
  }

  grpc::Status Search(ServerContext* context, const v1::SearchRequest* request,
                      v1::SearchResponse* response) override {
    return Answer(host_, *context, "SelfPlayService/Search", [&]() -> absl::Status {
      std::shared_ptr<const Game> game;
      Player player;
      if (request->has_env()) {
        ASSIGN_OR_RETURN(game, MakeGame(host_.envs, request->env()));
        if (game == nullptr || !game->spec().board) {
          return Invalid("env is not a board game, such as ConnectFour-v0");
        }
      } else if (request->has_agent()) {
        ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, FindPlayer(request->agent()));
        const SearchLearner* const searcher = AsSearcher(agent->games());
        if (searcher == nullptr) {
          return NotNow("the agent ", Quote(agent->name()),
                        " is a league, which does not search; ask it with Act");
        }
        game = searcher->rules().game;
        player = PlayerOf(*searcher);
      } else {
        return Invalid("a search needs either agent or env");
      }
      Computation computation(host_.quotas, *context);
      return AnswerSearch(*game, std::move(player), *request, computation, *response);
    });
  }

  grpc::Status GetRatings(ServerContext* context, const v1::GetRatingsRequest* request,
                          v1::GetRatingsResponse* response) override {
    return Answer(host_, *context, "SelfPlayService/GetRatings", [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, FindPlayer(request->agent()));
      ASSIGN_OR_RETURN(*response, ReadRatings(*agent));
      return absl::OkStatus();
    });
  }

 private:
  absl::StatusOr<std::shared_ptr<Agent>> FindPlayer(const std::string& name) {
    ASSIGN_OR_RETURN(std::shared_ptr<Agent> agent, host_.agents.Find(name));
    if (agent->games() != nullptr) return agent;
    return NotNow("the agent ", Quote(name), " learns by ", agent->blueprint().algorithm->name,
                  ", but this takes one that learns by self-play, such as alphazero or league");
  }

  bool IsTraining(const Agent& agent) const {
    const absl::StatusOr<std::shared_ptr<Run>> run = host_.runs.Find(agent.name());
    return run.ok() && (*run)->training();
  }

  Host& host_;
  WeightsShelf shelf_;
};

}  // namespace

std::unique_ptr<Service> MakeSelfPlayService(Host& host) {
  return std::make_unique<SelfPlayService>(host);
}

}  // namespace rlserve
