package skep.spark;

import java.io.IOException;
import java.io.OutputStream;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.scheduler.SparkListenerTaskEnd;

/**
 * One server's Spark application. Its working folder holds the program for the executors, and the socket on
 * which each connection is one query. It ends when its standard input does.
 */
public final class Driver {
    static final ExecutorService THREADS = Executors.newCachedThreadPool();
    private static final long JVM_OVERHEAD_MB = 384;

    /** The argument is the memory of one task's worker, in bytes. */
    public static void main(String[] arguments) {
        THREADS.execute(Driver::awaitServerEnd);
        try {
            serve(new JavaSparkContext(settings(Long.parseLong(arguments[0]))));
        } catch (Exception | LinkageError failure) {
            System.err.println(failure); // The server quotes the end of the output.
            Runtime.getRuntime().halt(1);
        }
    }

    static int slots(SparkConf conf, int cores) {
        return Math.max((int)(cores / conf.getDouble("spark.task.cpus", 1)), 1);
    }

    private static SparkConf settings(long taskBytes) {
        SparkConf conf = new SparkConf();
        long tasks = slots(conf, conf.getInt("spark.executor.cores", 1));
        String plugins = conf.get("spark.plugins", "");
        return conf.set("spark.plugins", Link.class.getName() + (plugins.isEmpty() ? "" : "," + plugins))
            .setIfMissing("spark.executor.memoryOverhead", tasks * (taskBytes >> 20) + JVM_OVERHEAD_MB + "m")
            .setIfMissing("spark.executor.syncLogLevel.enabled", "true")
            .setIfMissing("spark.locality.wait", "0s")
            .setIfMissing("spark.log.level", "WARN")
            .setIfMissing("spark.ui.enabled", "false") // It has no login, and can kill jobs.
            .setIfMissing("spark.ui.showConsoleProgress", "false");
    }

    private static void serve(JavaSparkContext spark) throws IOException {
        spark.setLogLevel(spark.getConf().get("spark.log.level")); // Only this reaches executors.
        spark.addFile(Path.of(Worker.PROGRAM).toAbsolutePath().toUri().toString());
        spark.sc().addSparkListener(new SparkListener() {
            @Override
            public void onTaskEnd(SparkListenerTaskEnd end) {
                Query.RUNNING.values().forEach(query -> query.leave(end.taskInfo().taskId()));
            }

            @Override
            public void onApplicationEnd(SparkListenerApplicationEnd end) {
                THREADS.execute(() -> System.exit(0));
            }
        });
        try (ServerSocketChannel door = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
            door.bind(UnixDomainSocketAddress.of("socket"));
            while (true) {
                SocketChannel server = door.accept();
                THREADS.execute(new Query(spark, server)::serve);
            }
        }
    }

    private static void awaitServerEnd() {
        try {
            System.in.transferTo(OutputStream.nullOutputStream());
        } catch (IOException failure) {
            System.err.println(failure);
        }
        System.exit(0); // Spark's shutdown hook releases the executors.
    }
}
