package skep.spark;

import java.io.Serializable;
import java.util.Map;
import org.apache.spark.TaskKilledException;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.api.plugin.SparkPlugin;

/** How running tasks speak to their query in the driver: over Spark's own connections, as a plugin may. */
public final class Link implements SparkPlugin {
    /** The answer to each is whether the task should go on. */
    interface Message extends Serializable {
        boolean tell(Query query, long attempt) throws Exception;
    }

    private record Envelope(String query, long attempt, Message message) implements Serializable {}

    private static volatile PluginContext executor;

    static boolean ask(String query, long attempt, Message message) {
        Object answer = Step.call(() -> executor.ask(new Envelope(query, attempt, message)));
        if (answer instanceof String failure)
            throw new IllegalStateException("In the driver: " + failure);
        return (Boolean)answer;
    }

    /** Spark does not count a task that ends this way as a failure. */
    static void askOrEnd(String query, long attempt, Message message) {
        if (!ask(query, attempt, message))
            throw new TaskKilledException("The query has ended");
    }

    @Override
    public DriverPlugin driverPlugin() {
        return new DriverPlugin() {
            @Override
            public Object receive(Object received) {
                Envelope envelope = (Envelope)received;
                Query query = Query.RUNNING.get(envelope.query());
                try {
                    return query != null && envelope.message().tell(query, envelope.attempt());
                } catch (Exception failure) {
                    return failure.toString();
                }
            }
        };
    }

    @Override
    public ExecutorPlugin executorPlugin() {
        return new ExecutorPlugin() {
            @Override
            public void init(PluginContext context, Map<String, String> settings) {
                executor = context;
                // Spark looks the driver up once, and for good. In a task that is being killed, that fails.
                ask("", 0, null);
            }
        };
    }
}
