// Shop steps a hosted environment, and then trains a hosted learner on a simulator of its own.
//
//	go generate && go run . 127.0.0.1:50051
//
// RLSERVE_TOKEN gives a token, and RLSERVE_CA the authority to trust for TLS.
package main

//go:generate ./generate.sh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	pb "example/shop/rlservev1"
)

const (
	shelf = 5
	shops = 32
	days  = 1000
)

// trade plays a day: a shop orders up to 3 items, and then up to 3 customers come.
func trade(stock, order float64) (left, profit float64) {
	stock = min(stock+order, shelf)
	sold := min(stock, float64(rand.IntN(4)))
	return stock - sold, 5*sold - 2*order - 0.5*(stock-sold)
}

func tensor(values ...float64) *pb.Tensor { return &pb.Tensor{Values: values} }

func discrete(n int64) *pb.Space {
	return &pb.Space{Kind: &pb.Space_Discrete{Discrete: &pb.DiscreteSpace{N: n}}}
}

// balance plays an episode of CartPole, pushing the cart to where the pole is falling.
func balance(ctx context.Context, envs pb.EnvServiceClient) error {
	env, err := envs.CreateEnv(ctx, &pb.CreateEnvRequest{Env: &pb.EnvConfig{Id: "CartPole-v1"}})
	if err != nil {
		return err
	}
	defer envs.CloseEnv(ctx, &pb.CloseEnvRequest{Handle: env.Handle})
	start, err := envs.Reset(ctx, &pb.ResetRequest{Handle: env.Handle, Seed: proto.Uint64(42)})
	if err != nil {
		return err
	}
	seen, total := start.Observations.Leaves[0].Values, 0.0
	for {
		push := 0.0
		if seen[2]+seen[3] > 0 {
			push = 1
		}
		step, err := envs.Step(ctx, &pb.StepRequest{Handle: env.Handle, Actions: []*pb.Tensor{tensor(push)}})
		if err != nil {
			return err
		}
		seen, total = step.Observations.Leaves[0].Values, total+step.Rewards.Values[0]
		if step.Terminated.Values[0] == 1 || step.Truncated.Values[0] == 1 {
			fmt.Printf("CartPole's return: %.0f\n", total)
			return nil
		}
	}
}

// train runs many shops side by side. Each request says what happened in all of them, and its
// response holds their next orders.
func train(ctx context.Context, agents pb.AgentServiceClient, agent string) error {
	stream, err := agents.Interact(ctx)
	if err != nil {
		return err
	}
	stocks := make([]float64, shops)
	request := &pb.InteractRequest{
		Open:         &pb.InteractRequest_Open{Agent: agent, LaneCount: shops},
		Starts:       tensor(slices.Repeat([]float64{1}, shops)...),
		Observations: []*pb.Tensor{tensor(stocks...)},
	}
	for range days {
		// If the stream has ended, Recv says why.
		if err := stream.Send(request); err != nil && err != io.EOF {
			return err
		}
		response, err := stream.Recv()
		if err != nil {
			return err
		}
		if refusal := response.Error; refusal != nil {
			return status.Error(codes.Code(refusal.Code), refusal.Message)
		}
		left, profits := make([]float64, shops), make([]float64, shops)
		for i, order := range response.Actions[0].Values {
			left[i], profits[i] = trade(stocks[i], order)
		}
		stocks = left
		request = &pb.InteractRequest{Observations: []*pb.Tensor{tensor(stocks...)}, Rewards: tensor(profits...)}
	}
	return stream.CloseSend()
}

// restock has a new agent learn what to order, and checks the result.
func restock(ctx context.Context, agents pb.AgentServiceClient) error {
	// With no name, the server picks one.
	created, err := agents.CreateAgent(ctx, &pb.CreateAgentRequest{
		Algorithm:        "q-learning",
		ObservationSpace: discrete(shelf + 1),
		ActionSpace:      discrete(4),
		Settings:         &structpb.Struct{Fields: map[string]*structpb.Value{"discount": structpb.NewNumberValue(0.9)}},
	})
	if err != nil {
		return err
	}
	agent := created.Agent.Name
	if err := train(ctx, agents, agent); err != nil {
		return err
	}
	choice, err := agents.Act(ctx, &pb.ActRequest{Agent: agent, Observations: []*pb.Tensor{tensor(0, 1, 2, 3, 4, 5)}, Greedy: true})
	if err != nil {
		return err
	}
	orders := choice.Actions[0].Values
	var stock, profit, mean float64
	for range 100_000 {
		stock, profit = trade(stock, orders[int(stock)])
		mean += profit / 100_000
	}
	fmt.Printf("%s earns %.2f a day\n", agent, mean)
	if mean < 3 {
		return errors.New("the agent has not learned: no fixed order earns 3, but a good policy does")
	}
	return nil
}

func run(address string) (err error) {
	transport := insecure.NewCredentials()
	if ca := os.Getenv("RLSERVE_CA"); ca != "" {
		if transport, err = credentials.NewClientTLSFromFile(ca, ""); err != nil {
			return err
		}
	}
	connection, err := grpc.NewClient(address, grpc.WithTransportCredentials(transport))
	if err != nil {
		return err
	}
	defer connection.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	if token := os.Getenv("RLSERVE_TOKEN"); token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	if err := balance(ctx, pb.NewEnvServiceClient(connection)); err != nil {
		return err
	}
	return restock(ctx, pb.NewAgentServiceClient(connection))
}

func main() {
	address := "127.0.0.1:50051"
	if len(os.Args) > 1 {
		address = os.Args[1]
	}
	if err := run(address); err != nil {
		log.Fatal(err)
	}
}
