import com.google.protobuf.Struct;
import com.google.protobuf.Value;
import io.grpc.Channel;
import io.grpc.ChannelCredentials;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusException;
import io.grpc.TlsChannelCredentials;
import io.grpc.stub.MetadataUtils;
import java.io.File;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.Locale;
import java.util.concurrent.ThreadLocalRandom;
import rlserve.v1.AgentServiceGrpc;
import rlserve.v1.AgentServiceGrpc.AgentServiceBlockingV2Stub;
import rlserve.v1.AgentServiceOuterClass.ActRequest;
import rlserve.v1.AgentServiceOuterClass.CreateAgentRequest;
import rlserve.v1.AgentServiceOuterClass.InteractRequest;
import rlserve.v1.Env.EnvConfig;
import rlserve.v1.EnvServiceGrpc;
import rlserve.v1.EnvServiceOuterClass.CloseEnvRequest;
import rlserve.v1.EnvServiceOuterClass.CreateEnvRequest;
import rlserve.v1.EnvServiceOuterClass.ResetRequest;
import rlserve.v1.EnvServiceOuterClass.StepRequest;
import rlserve.v1.SpaceOuterClass.DiscreteSpace;
import rlserve.v1.SpaceOuterClass.Space;
import rlserve.v1.TensorOuterClass.Tensor;

/**
 * Steps a hosted environment, and then trains a hosted learner on a simulator of its own.
 *
 * <pre>mvn -q compile exec:java -Dexec.args=127.0.0.1:50051</pre>
 *
 * <p>RLSERVE_TOKEN gives a token, and RLSERVE_CA the authority to trust for TLS.
 */
public final class Shop {
  private static final int SHELF = 5;
  private static final int SHOPS = 32;
  private static final int DAYS = 1000;
  private static final Duration DEADLINE = Duration.ofMinutes(5);

  private int stock;

  /** Plays a day: the shop orders up to 3 items, and then up to 3 customers come. */
  private double trade(double order) {
    stock = Math.min(stock + (int) order, SHELF);
    int sold = Math.min(stock, ThreadLocalRandom.current().nextInt(4));
    stock -= sold;
    return 5 * sold - 2 * order - 0.5 * stock;
  }

  private static Tensor tensor(double... values) {
    return Tensor.newBuilder().addAllValues(Arrays.stream(values).boxed().toList()).build();
  }

  private static Space discrete(int n) {
    return Space.newBuilder().setDiscrete(DiscreteSpace.newBuilder().setN(n)).build();
  }

  /** Plays an episode of CartPole, pushing the cart to where the pole is falling. */
  private static void balance(Channel channel) throws StatusException {
    var envs = EnvServiceGrpc.newBlockingV2Stub(channel).withDeadlineAfter(DEADLINE);
    var env = EnvConfig.newBuilder().setId("CartPole-v1");
    String handle = envs.createEnv(CreateEnvRequest.newBuilder().setEnv(env).build()).getHandle();
    var start = envs.reset(ResetRequest.newBuilder().setHandle(handle).setSeed(42).build());
    Tensor seen = start.getObservations().getLeaves(0);
    double total = 0;
    for (boolean over = false; !over; ) {
      Tensor push = tensor(seen.getValues(2) + seen.getValues(3) > 0 ? 1 : 0);
      var step = envs.step(StepRequest.newBuilder().setHandle(handle).addActions(push).build());
      seen = step.getObservations().getLeaves(0);
      total += step.getRewards().getValues(0);
      over = step.getTerminated().getValues(0) == 1 || step.getTruncated().getValues(0) == 1;
    }
    envs.closeEnv(CloseEnvRequest.newBuilder().setHandle(handle).build());
    System.out.printf("CartPole's return: %.0f%n", total);
  }

  /**
   * Runs many shops side by side. Each request says what happened in all of them, and its response
   * holds their next orders.
   */
  private static void train(AgentServiceBlockingV2Stub agents, String agent)
      throws InterruptedException, StatusException {
    Shop[] shops = new Shop[SHOPS];
    Arrays.setAll(shops, i -> new Shop());
    var stream = agents.interact();
    var request =
        InteractRequest.newBuilder()
            .setOpen(InteractRequest.Open.newBuilder().setAgent(agent).setLaneCount(SHOPS))
            .setStarts(Tensor.newBuilder().addAllValues(Collections.nCopies(SHOPS, 1.0)));
    for (int day = 0; day < DAYS; day++) {
      request.addObservations(tensor(Arrays.stream(shops).mapToDouble(s -> s.stock).toArray()));
      stream.write(request.build());
      var response = stream.read();
      if (response.hasError()) {
        var error = response.getError();
        throw Status.fromCodeValue(error.getCode())
            .withDescription(error.getMessage())
            .asException();
      }
      double[] profits = new double[SHOPS];
      Arrays.setAll(profits, i -> shops[i].trade(response.getActions(0).getValues(i)));
      request = InteractRequest.newBuilder().setRewards(tensor(profits));
    }
    stream.halfClose();
  }

  /** Has a new agent learn what to order, and checks the result. */
  private static void restock(Channel channel) throws InterruptedException, StatusException {
    var agents = AgentServiceGrpc.newBlockingV2Stub(channel).withDeadlineAfter(DEADLINE);
    var discount = Value.newBuilder().setNumberValue(0.9).build();
    // With no name, the server picks one.
    var create =
        CreateAgentRequest.newBuilder()
            .setAlgorithm("q-learning")
            .setObservationSpace(discrete(SHELF + 1))
            .setActionSpace(discrete(4))
            .setSettings(Struct.newBuilder().putFields("discount", discount));
    String agent = agents.createAgent(create.build()).getAgent().getName();
    train(agents, agent);
    var ask = ActRequest.newBuilder().setAgent(agent).addObservations(tensor(0, 1, 2, 3, 4, 5));
    Tensor orders = agents.act(ask.setGreedy(true).build()).getActions(0);
    Shop shop = new Shop();
    double mean = 0;
    for (int day = 0; day < 100_000; day++) {
      mean += shop.trade(orders.getValues(shop.stock)) / 100_000;
    }
    System.out.printf(Locale.ROOT, "%s earns %.2f a day%n", agent, mean);
    if (mean < 3) {
      throw new IllegalStateException(
          "the agent has not learned: no fixed order earns 3, but a good policy does");
    }
  }

  public static void main(String[] args) throws InterruptedException, IOException, StatusException {
    String ca = System.getenv().getOrDefault("RLSERVE_CA", "");
    ChannelCredentials transport =
        ca.isEmpty()
            ? InsecureChannelCredentials.create()
            : TlsChannelCredentials.newBuilder().trustManager(new File(ca)).build();
    String token = System.getenv().getOrDefault("RLSERVE_TOKEN", "");
    var headers = new Metadata();
    if (!token.isEmpty()) {
      headers.put(
          Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), "Bearer " + token);
    }
    var channel =
        Grpc.newChannelBuilder(args.length > 0 ? args[0] : "127.0.0.1:50051", transport)
            .intercept(MetadataUtils.newAttachHeadersInterceptor(headers))
            .build();
    try {
      balance(channel);
      restock(channel);
    } finally {
      channel.shutdownNow();
    }
  }
}
