package skep.spark;

import java.io.Serializable;

/**
 * A stage as exec/dispatch/spark.c describes it. Each task writes `files` batch files, which a shuffle deals
 * among `partitions`. The output of one that is not `determinate` may differ when a task runs again.
 */
record Stage(int border, int tasks, int files, int partitions, boolean determinate, Input[] inputs)
    implements Serializable {
    /** A task reads its SHARE of another stage's output, or the WHOLE, or the whole IF_SMALL. */
    enum Extent { SHARE, WHOLE, IF_SMALL }

    record Input(int stage, Extent extent) implements Serializable {}
}
