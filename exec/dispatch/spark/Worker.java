package skep.spark;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.ReadableByteChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.spark.SparkFiles;
import org.apache.spark.TaskContext;

/** An executor's `skep worker` process. It stays warm between tasks, and ends when its input closes. */
final class Worker {
    static final String PROGRAM = "skep-worker";
    private static final long WATCH_MILLIS = 25;
    private static final int QUOTED_CHARACTERS = 2000;
    private static final Deque<Worker> IDLE = new ConcurrentLinkedDeque<>();
    private static final ScheduledThreadPoolExecutor WATCH = new ScheduledThreadPoolExecutor(1, work -> {
        Thread thread = new Thread(work, "skep-watch");
        thread.setDaemon(true);
        return thread;
    });

    /** The last message of a task, and the processor time that the task took. */
    record Report(byte[] message, boolean failed, Duration time) {}

    private final Process process;
    private final ReadableByteChannel output;
    private final Path complaints;
    private String heldQuery;

    private Worker(Path scratch) throws IOException {
        complaints = Files.createTempFile(scratch, PROGRAM, ".log");
        process = new ProcessBuilder(SparkFiles.get(PROGRAM), "worker", "--pipes")
                      .redirectError(complaints.toFile())
                      .start();
        output = Channels.newChannel(process.getInputStream());
    }

    /** Runs an order to its end, or kills the worker. What it says meanwhile goes to `listener`. */
    static Report run(TaskContext task, Path scratch, String query, Parcel plan, byte[] order,
                      Consumer<byte[]> listener) throws IOException, InterruptedException {
        Worker worker = take(scratch);
        Future<?> watch = WATCH.scheduleWithFixedDelay(() -> {
            if (task.isInterrupted())
                worker.process.destroyForcibly();
        }, WATCH_MILLIS, WATCH_MILLIS, TimeUnit.MILLISECONDS);
        Report report = null;
        try {
            return report = worker.converse(worker.withPlan(order, query, plan), listener);
        } catch (IOException broken) {
            task.killTaskIfInterrupted();
            throw new IOException(worker.causeOfDeath(), broken);
        } finally {
            watch.cancel(false);
            if (report != null && !task.isInterrupted())
                IDLE.push(worker);
            else
                worker.end();
        }
    }

    private static Worker take(Path scratch) throws IOException {
        for (Worker idle; (idle = IDLE.poll()) != null; idle.end())
            if (idle.process.isAlive())
                return idle;
        return new Worker(scratch);
    }

    private byte[] withPlan(byte[] order, String query, Parcel plan) throws IOException {
        if (query.equals(heldQuery))
            return order;
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        plan.writeTo(bytes);
        heldQuery = query;
        return Frames.merge(order, bytes.toByteArray());
    }

    private Report converse(byte[] order, Consumer<byte[]> listener) throws IOException {
        Duration before = time();
        Frames.write(Channels.newChannel(process.getOutputStream()), order);
        process.getOutputStream().flush();
        while (true) {
            byte[] message = Frames.read(output);
            var members = Frames.JSON.readTree(message);
            if (members.has("counts")) // See exec/worker/order.h.
                return new Report(message, members.has("message"), time().minus(before));
            listener.accept(message);
        }
    }

    private Duration time() {
        return process.info().totalCpuDuration().orElse(Duration.ZERO);
    }

    private String causeOfDeath() throws IOException, InterruptedException {
        process.waitFor(1, TimeUnit.SECONDS);
        String said = new String(Files.readAllBytes(complaints), StandardCharsets.UTF_8).strip();
        return "The worker process " + process.pid() + " exited with status " +
            process.destroyForcibly().waitFor() + (said.isEmpty() ? "" : ": ") +
            said.substring(Math.max(said.length() - QUOTED_CHARACTERS, 0));
    }

    private void end() throws IOException {
        process.destroyForcibly().onExit().join();
        Files.deleteIfExists(complaints);
    }
}
