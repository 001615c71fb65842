package skep.spark;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.Dependency;
import org.apache.spark.HashPartitioner;
import org.apache.spark.NarrowDependency;
import org.apache.spark.Partition;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.DeterministicLevel;
import org.apache.spark.rdd.RDD;
import org.apache.spark.rdd.ShuffledRDD;
import scala.Enumeration;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag;

/** A stage's output, as chunks under the numbers of their partitions. Each task is one order for a worker. */
final class StageRdd extends RDD<Tuple2<Integer, Chunk>> {
    /** What is the same for all tasks of a stage. */
    record Work(String query, Parcel plan, int number, Stage stage, byte[] order) implements Serializable {}

    /** The output of the stage below a border: either shuffled or broadcast. */
    record Source(int border, RDD<Tuple2<Integer, Chunk>> shuffled, Parcel whole) implements Serializable {}

    private record Part(int index, List<List<Partition>> shares) implements Partition {}

    private final Work work;
    private final List<Source> sources;

    StageRdd(SparkContext spark, Work work, List<Source> sources) {
        super(spark, dependencies(sources, work.stage().tasks()), ClassTag.apply(Tuple2.class));
        this.work = work;
        this.sources = sources;
    }

    private static List<Integer> share(Source source, int task, int tasks) {
        int partitions = source.shuffled() == null ? 0 : source.shuffled().getNumPartitions();
        return IntStream.iterate(task, p -> p < partitions, p -> p + tasks).boxed().toList();
    }

    private static Seq<Dependency<?>> dependencies(List<Source> sources, int tasks) {
        List<Dependency<?>> all = new ArrayList<>();
        for (Source source : sources)
            if (source.shuffled() != null)
                all.add(new NarrowDependency<>(source.shuffled()) {
                    @Override
                    public Seq<Object> getParents(int task) {
                        return CollectionConverters.<Object>asScala(List.copyOf(share(source, task, tasks)))
                            .toSeq();
                    }
                });
        return CollectionConverters.asScala(all).toSeq();
    }

    @Override
    public Partition[] getPartitions() {
        Partition[] parts = new Partition[work.stage().tasks()];
        for (int task = 0; task < parts.length; task++) {
            List<List<Partition>> shares = new ArrayList<>();
            for (Source source : sources)
                shares.add(share(source, task, parts.length)
                               .stream()
                               .map(p -> source.shuffled().partitions()[p])
                               .toList());
            parts[task] = new Part(task, shares);
        }
        return parts;
    }

    @Override
    public Enumeration.Value getOutputDeterministicLevel() {
        return work.stage().determinate() ? super.getOutputDeterministicLevel()
                                          : DeterministicLevel.INDETERMINATE();
    }

    @Override
    public Iterator<Tuple2<Integer, Chunk>> compute(Partition part, TaskContext context) {
        return Step.call(() -> {
            Task task = new Task(work, part.index(), context);
            for (int i = 0; i < sources.size(); i++)
                task.fetch(sources.get(i), ((Part)part).shares().get(i));
            return CollectionConverters.asScala(task.run());
        });
    }

    RDD<Tuple2<Integer, Chunk>> shuffle() {
        ClassTag<Chunk> chunks = ClassTag.apply(Chunk.class);
        var partitioner = new HashPartitioner(work.stage().partitions()); // An Integer is its own hash.
        @SuppressWarnings({"unchecked", "rawtypes"})
        ShuffledRDD<Integer, Chunk, Chunk> shuffled =
            new ShuffledRDD(this, partitioner, ClassTag.apply(Integer.class), chunks, chunks);
        return shuffled.setSerializer(new ChunkSerializer());
    }
}
