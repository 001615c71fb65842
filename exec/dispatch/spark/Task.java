package skep.spark;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.Partition;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;
import org.apache.spark.util.Utils;
import scala.Tuple2;

/** One attempt at a task, on an executor. Its inputs and outputs are files in a folder of its own. */
final class Task {
    private record Entry() implements Link.Message {
        @Override
        public boolean tell(Query query, long attempt) {
            return query.enter(attempt);
        }
    }

    private record Saying(byte[] message, boolean isLast, boolean failed) implements Link.Message {
        @Override
        public boolean tell(Query query, long attempt) {
            boolean goesOn = query.relay(message, failed);
            if (isLast)
                query.leave(attempt);
            return goesOn;
        }
    }

    private final StageRdd.Work work;
    private final int index;
    private final TaskContext context;
    private final Path scratch = Path.of(Utils.getLocalDir(SparkEnv.get().conf())), folder;
    private final List<Map<String, Object>> inputs = new ArrayList<>();
    private long inputBytes;

    Task(StageRdd.Work work, int index, TaskContext context) throws IOException {
        this.work = work;
        this.index = index;
        this.context = context;
        folder = Files.createTempDirectory(scratch, "skep-task-");
        context.addTaskCompletionListener(
            (TaskCompletionListener)ended -> FileUtils.deleteQuietly(folder.toFile()));
    }

    void fetch(StageRdd.Source source, List<Partition> share) throws IOException {
        Map<Integer, Path> files = new TreeMap<>();
        if (source.whole() != null) {
            files.put(0, folder.resolve("in-" + source.border()));
            try (OutputStream file = Files.newOutputStream(files.get(0))) {
                source.whole().writeTo(file);
            }
        }
        for (Partition partition : share) {
            for (var chunks = source.shuffled().iterator(partition, context); chunks.hasNext();) {
                Chunk chunk = chunks.next()._2();
                chunk.writeTo(files.computeIfAbsent(chunk.producer(),
                                                    p -> folder.resolve("in-" + source.border() + "-" + p)));
            }
        }
        inputBytes += size(files.values());
        inputs.add(Map.of("border", source.border(), "tasks", files.size(), "partitions", 1, "dealt",
                          source.whole() == null ? 1 : 0, "paths", texts(files.values())));
    }

    Iterator<Tuple2<Integer, Chunk>> run() throws IOException, InterruptedException {
        List<Path> outputs =
            IntStream.range(0, work.stage().files()).mapToObj(i -> folder.resolve("out-" + i)).toList();
        byte[] place = Frames.JSON.writeValueAsBytes(Map.of("index", index, "threads", context.cpus(),
                                                            "scratch", Frames.text(folder), "inputs", inputs,
                                                            "outputs", texts(outputs)));
        ask(new Entry());
        Worker.Report report =
            Worker.run(context, scratch, work.query(), work.plan(), Frames.merge(work.order(), place),
                       message -> ask(new Saying(signed(message, Map.of()), false, false)));
        context.killTaskIfInterrupted();
        Map<String, Long> costs =
            Map.of("read", inputBytes, "written", size(outputs), "micros", report.time().toNanos() / 1000);
        ask(new Saying(signed(report.message(), costs), true, report.failed()));
        return chunks(outputs);
    }

    private void ask(Link.Message message) {
        Link.askOrEnd(work.query(), context.taskAttemptId(), message);
    }

    private byte[] signed(byte[] message, Map<String, Long> costs) {
        long round = ((long)context.stageId() << Integer.SIZE) + context.stageAttemptNumber() + 1;
        var sender = Map.of("stage", work.number(), "task", index, "round", round, "costs", costs);
        return Frames.merge(message, Step.call(() -> Frames.JSON.writeValueAsBytes(sender)));
    }

    private static List<String> texts(Collection<Path> files) {
        return files.stream().map(Frames::text).toList();
    }

    private static long size(Collection<Path> files) {
        return files.stream().mapToLong(file -> file.toFile().length()).sum();
    }

    /**
     * Reads each only when it is asked for. A task's only file goes to the partition of the task's number.
     */
    private Iterator<Tuple2<Integer, Chunk>> chunks(List<Path> outputs) {
        record Stretch(int file, long offset) {}
        List<Stretch> stretches = new ArrayList<>();
        for (int file = 0; file < outputs.size(); file++)
            for (long offset = 0, end = outputs.get(file).toFile().length(); offset < end;
                 offset += Chunk.MAX_BYTES)
                stretches.add(new Stretch(file, offset));
        return stretches.stream()
            .map(next
                 -> new Tuple2<>(outputs.size() > 1 ? next.file() : index,
                                 Step.call(() -> Chunk.read(index, outputs.get(next.file()), next.offset()))))
            .iterator();
    }
}
