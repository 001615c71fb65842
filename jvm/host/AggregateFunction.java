package skep;

import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.hive.ql.exec.UDAF;
import org.apache.hadoop.hive.ql.metadata.HiveException;
import org.apache.hadoop.hive.ql.udf.generic.*;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDAFEvaluator.AbstractAggregationBuffer;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDAFEvaluator.AggregationBuffer;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDAFEvaluator.Mode;
import org.apache.hadoop.hive.serde2.ByteStream;
import org.apache.hadoop.hive.serde2.SerDeException;
import org.apache.hadoop.hive.serde2.lazy.ByteArrayRef;
import org.apache.hadoop.hive.serde2.lazybinary.*;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.StructObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfoFactory;
import org.apache.hadoop.io.BytesWritable;

/**
 * A GenericUDAFResolver, or a UDAF through Hive's bridge. A request's last column has the rows' groups.
 *
 * An evaluator is made for one mode, so a group has a buffer for its rows and another for the states merged into
 * it, and its result comes from a third that merges both. States travel in LazyBinary form, as between Hive's
 * tasks, since evaluators cast what they merge to those classes.
 */
final class AggregateFunction implements UserFunction.Bound {
    /** A guess, for a buffer and for each row or state in one that cannot estimate its size. */
    private static final int BUFFER_BYTES = 160, ITEM_BYTES = 32;

    private final Call call;
    private final Phase first, middle, last;
    private final LazyBinaryStruct state;
    private final ByteStream.Output encoded = new ByteStream.Output();
    private final ColumnBuilder states = ColumnBuilder.of(PrimitiveObjectInspectorFactory.javaByteArrayObjectInspector);
    private final ColumnBuilder results;

    AggregateFunction(Call call) throws Exception {
        this.call = call;
        first = new Phase(Mode.PARTIAL1, null);
        StructObjectInspector wrapper = (StructObjectInspector) LazyBinaryUtils.getLazyBinaryObjectInspectorFromTypeInfo(
            TypeInfoFactory.getStructTypeInfo(List.of("state"), List.of(Types.of(first.output))));
        state = (LazyBinaryStruct) LazyBinaryFactory.createLazyBinaryObject(wrapper);
        ObjectInspector partial = wrapper.getAllStructFieldRefs().get(0).getFieldObjectInspector();
        middle = new Phase(Mode.PARTIAL2, partial);
        last = new Phase(Mode.FINAL, partial);
        results = ColumnBuilder.of(last.output);
    }

    @Override
    public String resultType() {
        return last.output.getTypeName();
    }

    @Override
    public Reply handle(Request request) throws Exception {
        Column groups = request.rows == 0 ? null : request.columns[request.columns.length - 1];
        Object[] arguments = call.newArguments();
        switch (request.texts[0]) {
            case "update":
                for (int row = 0; row < request.rows; row++) {
                    call.readArguments(request, row, arguments);
                    first.add((int) groups.getLong(row), arguments);
                }
                break;
            case "merge":
                for (int row = 0; row < request.rows; row++)
                    middle.add((int) groups.getLong(row), decode(((BytesWritable) request.columns[0].copy(row)).getBytes()));
                break;
            case "export":
                for (int row = 0; row < request.rows; row++)
                    states.append(export((int) groups.getLong(row)));
                return new Reply().withRows(request.rows, states);
            case "finish":
                for (int row = 0; row < request.rows; row++) {
                    AggregationBuffer buffer = last.evaluator.getNewAggregationBuffer();
                    last.evaluator.aggregate(buffer, decode(export((int) groups.getLong(row))));
                    results.append(last.evaluator.evaluate(buffer));
                }
                return new Reply().withRows(request.rows, results);
            default:
                first.clear();
                middle.clear();
        }
        return new Reply(Long.toString(first.bytes + middle.bytes));
    }

    @Override
    public void close() throws IOException {
        for (Phase phase : List.of(first, middle, last))
            phase.evaluator.close();
    }

    private byte[] export(int group) throws HiveException, SerDeException {
        if (!middle.has(group))
            return encode(first, group);
        if (first.has(group)) {
            middle.add(group, decode(encode(first, group)));
            first.buffers[group] = null;
        }
        return encode(middle, group);
    }

    private byte[] encode(Phase phase, int group) throws HiveException, SerDeException {
        encoded.reset();
        LazyBinarySerDe.serializeStruct(encoded, new Object[] {phase.evaluator.evaluate(phase.buffer(group))}, List.of(phase.output));
        return encoded.toByteArray();
    }

    private Object[] decode(byte[] bytes) {
        ByteArrayRef reference = new ByteArrayRef();
        reference.setData(bytes);
        state.init(reference, 0, bytes.length);
        return new Object[] {state.getField(0)};
    }

    private GenericUDAFEvaluator newEvaluator() throws Exception {
        Object made = call.instantiate();
        GenericUDAFResolver resolver = made instanceof UDAF old ? new GenericUDAFBridge(old) : (GenericUDAFResolver) made;
        // The worker has removed duplicates, and slides the window itself.
        GenericUDAFParameterInfo parameters = new SimpleGenericUDAFParameterInfo(call.inspectors, false, call.isDistinct, call.isStar);
        GenericUDAFEvaluator evaluator = resolver instanceof GenericUDAFResolver2 second ? second.getEvaluator(parameters)
                                                                                        : resolver.getEvaluator(parameters.getParameters());
        if (evaluator == null)
            throw new Failure("getEvaluator() returned null");
        return evaluator;
    }

    /** An evaluator in one mode, with its buffers. */
    private final class Phase {
        final GenericUDAFEvaluator evaluator = newEvaluator();
        final ObjectInspector output;
        AggregationBuffer[] buffers = {};
        long bytes;
        private final boolean isEstimable;

        /** Hive shows every evaluator the arguments first, and some keep what they learn for the later modes. */
        Phase(Mode mode, ObjectInspector partial) throws Exception {
            if (call.isRun)
                evaluator.configure(call.context);
            ObjectInspector firstOutput = evaluator.init(Mode.PARTIAL1, call.inspectors);
            output = partial == null ? firstOutput : evaluator.init(mode, new ObjectInspector[] {partial});
            if (output == null)
                throw new Failure("init() returned null in mode " + mode);
            isEstimable = call.isRun && GenericUDAFEvaluator.isEstimable(evaluator.getNewAggregationBuffer());
        }

        boolean has(int group) {
            return group < buffers.length && buffers[group] != null;
        }

        AggregationBuffer buffer(int group) throws HiveException {
            if (group >= buffers.length)
                buffers = Arrays.copyOf(buffers, Math.max(group + 1, 2 * buffers.length));
            if (buffers[group] == null) {
                buffers[group] = evaluator.getNewAggregationBuffer();
                bytes += BUFFER_BYTES;
            }
            return buffers[group];
        }

        void add(int group, Object[] values) throws HiveException {
            AggregationBuffer buffer = buffer(group);
            bytes -= isEstimable ? ((AbstractAggregationBuffer) buffer).estimate() : 0;
            evaluator.aggregate(buffer, values);
            bytes += isEstimable ? ((AbstractAggregationBuffer) buffer).estimate() : ITEM_BYTES;
        }

        void clear() {
            buffers = new AggregationBuffer[0];
            bytes = 0;
        }
    }
}
