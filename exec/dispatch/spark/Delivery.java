package skep.spark;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import scala.Tuple2;

/**
 * Brings an RDD's batch files to the driver's disk a chunk at a time, so that no heap has to hold them. Each
 * attempt has files of its own, and those count whose attempt Spark accepts.
 */
final class Delivery {
    private record Arrival(int delivery, int task, Chunk chunk) implements Link.Message {
        @Override
        public boolean tell(Query query, long attempt) throws IOException {
            return query.delivery(delivery).take(task, attempt, chunk);
        }
    }

    private final int number;
    private final Path folder;
    private final long limitBytes;
    private final Map<Long, Map<Integer, Path>> filesByAttempt = new HashMap<>();
    private final Map<Long, Long> bytesByAttempt = new HashMap<>();
    private final Map<Integer, Long> bytesByTask = new HashMap<>(); // Of its largest attempt.
    private long takenBytes;

    Delivery(int number, Path folder, long limitBytes) throws IOException {
        this.number = number;
        this.folder = Files.createDirectory(folder.resolve(Integer.toString(number)));
        this.limitBytes = limitBytes;
    }

    /** The files in the order of their tasks, or null if they are larger than the limit. */
    List<Path> collect(String query, RDD<Tuple2<Integer, Chunk>> chunks) {
        int delivery = number;
        List<Long> winners = chunks.toJavaRDD().mapPartitions(own -> send(query, delivery, own)).collect();
        synchronized (this) {
            return takenBytes > limitBytes
                ? null
                : winners.stream()
                      .flatMap(attempt -> filesByAttempt.getOrDefault(attempt, Map.of()).values().stream())
                      .toList();
        }
    }

    private static Iterator<Long> send(String query, int delivery, Iterator<Tuple2<Integer, Chunk>> chunks) {
        long attempt = TaskContext.get().taskAttemptId();
        int task = TaskContext.getPartitionId();
        boolean isWanted = true;
        while (isWanted && chunks.hasNext())
            isWanted = Link.ask(query, attempt, new Arrival(delivery, task, chunks.next()._2()));
        return List.of(attempt).iterator();
    }

    private synchronized boolean take(int task, long attempt, Chunk chunk) throws IOException {
        long before = bytesByTask.getOrDefault(task, 0L);
        long own = bytesByAttempt.merge(attempt, (long)chunk.bytes().length, Long::sum);
        takenBytes += bytesByTask.merge(task, own, Math::max) - before;
        if (takenBytes > limitBytes)
            return false;
        chunk.writeTo(
            filesByAttempt.computeIfAbsent(attempt, first -> new TreeMap<>())
                .computeIfAbsent(chunk.producer(), producer -> folder.resolve(attempt + "-" + producer)));
        return true;
    }
}
