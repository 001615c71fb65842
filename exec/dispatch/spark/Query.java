package skep.spark;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import scala.Tuple2;

/**
 * One query in the driver; exec/dispatch/spark.c is the other end, and describes the conversation. Shuffles
 * join stages into one job. A broadcast ends a job, and those that do not need each other run side by side.
 */
final class Query {
    static final Map<String, Query> RUNNING = new ConcurrentHashMap<>();
    private static final long MAX_FILTER_BYTES = 64 << 20;
    private static final long STRAGGLER_NANOS = TimeUnit.SECONDS.toNanos(5);

    private record Request(String name, String folder, long limit, Stage[] stages) {}

    private final JavaSparkContext spark;
    private final SocketChannel server;
    private final String id = UUID.randomUUID().toString();
    private final Map<Integer, Delivery> deliveries = new ConcurrentHashMap<>();
    private final Queue<Runnable> chores = new ConcurrentLinkedQueue<>();
    private final Set<Long> working = new HashSet<>(); // The attempts whose workers may be writing files.
    private volatile boolean isOver;
    private Request request;

    Query(JavaSparkContext spark, SocketChannel server) {
        this.spark = spark;
        this.server = server;
    }

    void serve() {
        RUNNING.put(id, this);
        try (server) {
            int slots = Driver.slots(spark.sc().conf(), spark.defaultParallelism());
            send(Frames.JSON.writeValueAsBytes(
                Map.of("slots", slots, "application", spark.sc().applicationId())));
            Map<String, Object> outcome = outcome();
            awaitWorkers();
            send(Frames.JSON.writeValueAsBytes(outcome));
        } catch (IOException | InterruptedException serverLeft) {
            cancel();
        } finally {
            RUNNING.remove(id);
            chores.forEach(Runnable::run);
        }
    }

    private Map<String, Object> outcome() {
        try {
            List<Path> files = run();
            isOver = true;
            return files == null ? Map.of("overflowed", true)
                                 : Map.of("files", files.stream().map(Frames::text).toList());
        } catch (Exception | OutOfMemoryError failure) {
            cancel();
            String cause = (failure instanceof CompletionException ? failure.getCause() : failure).toString();
            // Spark gives a job up if it would have to run finished tasks of its last stage again.
            return Map.of("failure", cause.lines().findFirst().orElse("").replace("%", "%25"), "spoiled",
                          cause.contains("indeterminate"));
        }
    }

    private List<Path> run() throws IOException {
        request = Frames.JSON.readerFor(Request.class).at("/request").readValue(Frames.read(server));
        Parcel.Builder builder = new Parcel.Builder(spark);
        builder.write(Frames.read(server));
        Parcel plan = keep(builder);
        List<StageRdd.Work> works = new ArrayList<>();
        for (Stage stage : request.stages())
            works.add(new StageRdd.Work(id, plan, works.size(), stage, Frames.read(server)));
        Driver.THREADS.execute(this::awaitCancel);

        List<Output> outputs = new ArrayList<>();
        for (StageRdd.Work work : works) {
            List<CompletableFuture<StageRdd.Source>> sources = new ArrayList<>();
            for (Stage.Input input : work.stage().inputs())
                sources.add(outputs.get(input.stage()).source(input.extent()));
            outputs.add(new Output(work, sources));
        }
        return collect(works.size() - 1, outputs.get(works.size() - 1).rdd.join(), request.limit());
    }

    /** A stage's output, in each form that later stages ask for. */
    private final class Output {
        final StageRdd.Work work;
        final CompletableFuture<StageRdd> rdd;
        CompletableFuture<StageRdd.Source> shuffled, whole;

        Output(StageRdd.Work work, List<CompletableFuture<StageRdd.Source>> sources) {
            this.work = work;
            rdd = CompletableFuture.allOf(sources.toArray(CompletableFuture[] ::new)).thenApply(ready -> {
                var present = sources.stream().map(CompletableFuture::join).filter(source -> source != null);
                return new StageRdd(spark.sc(), work, present.toList());
            });
        }

        CompletableFuture<StageRdd.Source> source(Stage.Extent extent) {
            if (extent != Stage.Extent.WHOLE && shuffled == null)
                shuffled =
                    rdd.thenApply(own -> new StageRdd.Source(work.stage().border(), own.shuffle(), null));
            if (extent == Stage.Extent.WHOLE && whole == null)
                whole = rdd.thenCompose(own -> broadcast(own, Long.MAX_VALUE));
            if (extent == Stage.Extent.IF_SMALL && whole == null)
                whole = shuffled.thenCompose(own -> broadcast(own.shuffled(), MAX_FILTER_BYTES));
            return extent == Stage.Extent.SHARE ? shuffled : whole;
        }

        private CompletableFuture<StageRdd.Source> broadcast(RDD<Tuple2<Integer, Chunk>> chunks,
                                                             long limitBytes) {
            return CompletableFuture.supplyAsync(()
                                                     -> Step.call(() -> {
                List<Path> files = collect(work.number(), chunks, limitBytes);
                if (files == null)
                    return null;
                Parcel.Builder builder = new Parcel.Builder(spark);
                for (Path file : files) // Batch files laid end to end are a batch file.
                    Files.copy(file, builder);
                return new StageRdd.Source(work.stage().border(), null, keep(builder));
            }),
                                                 Driver.THREADS);
        }
    }

    private Parcel keep(Parcel.Builder builder) {
        Parcel parcel = builder.build();
        chores.add(parcel::destroy);
        return parcel;
    }

    private List<Path> collect(int stage, RDD<Tuple2<Integer, Chunk>> chunks, long limitBytes)
        throws IOException {
        Delivery delivery = new Delivery(stage, Frames.path(request.folder()), limitBytes);
        deliveries.put(stage, delivery);
        chores.add(() -> chunks.cleanShuffleDependencies(false));
        spark.setJobGroup(id, request.name(), true);
        return delivery.collect(id, chunks);
    }

    Delivery delivery(int stage) {
        return deliveries.get(stage);
    }

    private void awaitCancel() {
        try {
            server.read(ByteBuffer.allocate(1));
        } catch (IOException closed) {
            // By this side, once it is over, or by a server that has died.
        }
        cancel();
    }

    private void cancel() {
        if (isOver)
            return;
        isOver = true;
        spark.sc().cancelJobGroupAndFutureJobs(id);
    }

    synchronized boolean enter(long attempt) {
        return !isOver && working.add(attempt);
    }

    synchronized void leave(long attempt) {
        if (working.remove(attempt))
            notifyAll();
    }

    /** The server is about to remove the folders that they write in. */
    private synchronized void awaitWorkers() throws InterruptedException {
        long deadline = System.nanoTime() + STRAGGLER_NANOS;
        while (!working.isEmpty() && deadline - System.nanoTime() > 0)
            TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
    }

    /** Passes on what a worker said. An error that it reports is the query's own, so nothing is retried. */
    boolean relay(byte[] message, boolean failed) {
        try {
            if (!isOver)
                send(message);
            if (failed)
                cancel();
        } catch (IOException serverLeft) {
            cancel();
        }
        return !isOver;
    }

    private void send(byte[] message) throws IOException {
        synchronized (server) {
            Frames.write(server, message);
        }
    }
}
