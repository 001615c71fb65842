package example;

import java.util.*;
import org.apache.hadoop.hive.ql.exec.*;
import org.apache.hadoop.hive.ql.metadata.HiveException;
import org.apache.hadoop.hive.ql.parse.SemanticException;
import org.apache.hadoop.hive.ql.udf.generic.*;
import org.apache.hadoop.hive.serde2.lazybinary.LazyBinaryArray;
import org.apache.hadoop.hive.serde2.objectinspector.*;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.*;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfo;

public final class Aggregates {
    /** The oldest kind, found by reflection. */
    public static class Spread extends UDAF {
        public static class Range {
            double low, high;
        }

        public static class Evaluator implements UDAFEvaluator {
            private Range range;

            public void init() { range = null; }

            public boolean iterate(Double value) {
                if (value == null)
                    return true;
                if (range == null) {
                    range = new Range();
                    range.low = range.high = value;
                }
                range.low = Math.min(range.low, value);
                range.high = Math.max(range.high, value);
                return true;
            }

            public Range terminatePartial() { return range; }

            public boolean merge(Range other) { return other == null || iterate(other.low) && iterate(other.high); }

            public Double terminate() { return range == null ? null : range.high - range.low; }
        }
    }

    /** A resolver of the first kind, which sees only types. */
    public static class Joined implements GenericUDAFResolver {
        @Override
        public GenericUDAFEvaluator getEvaluator(TypeInfo[] types) throws SemanticException {
            if (types.length != 1)
                throw new UDFArgumentLengthException("joined takes one argument");
            return new Joiner();
        }
    }

    /** A resolver of the second kind, which sees constants too. Its second argument is "asc" or "desc". */
    public static class JoinedBy extends AbstractGenericUDAFResolver {
        @Override
        public GenericUDAFEvaluator getEvaluator(GenericUDAFParameterInfo info) {
            Object order = ((ConstantObjectInspector) info.getParameterObjectInspectors()[1]).getWritableConstantValue();
            return order.toString().equals("desc") ? new ReverseJoiner() : new Joiner();
        }
    }

    public static class ReverseJoiner extends Joiner {
        @Override
        Comparator<String> order() { return Comparator.reverseOrder(); }
    }

    /** Joins its values in order. */
    public static class Joiner extends GenericUDAFEvaluator {
        private transient PrimitiveObjectInspector input;

        Comparator<String> order() { return Comparator.naturalOrder(); }

        static class Words extends AbstractAggregationBuffer {
            final List<String> words = new ArrayList<>();
        }

        @Override
        public ObjectInspector init(Mode mode, ObjectInspector[] arguments) throws HiveException {
            super.init(mode, arguments);
            if (mode == Mode.PARTIAL1 || mode == Mode.COMPLETE)
                input = (PrimitiveObjectInspector) arguments[0];
            ObjectInspector string = PrimitiveObjectInspectorFactory.javaStringObjectInspector;
            return mode == Mode.FINAL || mode == Mode.COMPLETE ? string : ObjectInspectorFactory.getStandardListObjectInspector(string);
        }

        @Override
        public AggregationBuffer getNewAggregationBuffer() { return new Words(); }

        @Override
        public void reset(AggregationBuffer buffer) { ((Words) buffer).words.clear(); }

        @Override
        public void iterate(AggregationBuffer buffer, Object[] values) throws HiveException {
            String word = PrimitiveObjectInspectorUtils.getString(values[0], input);
            if ("poison".equals(word))
                throw new HiveException("will not join poison");
            if (word != null)
                ((Words) buffer).words.add(word);
        }

        @Override
        public Object terminatePartial(AggregationBuffer buffer) { return ((Words) buffer).words; }

        @Override
        public void merge(AggregationBuffer buffer, Object partial) {
            for (Object word : ((LazyBinaryArray) partial).getList())
                ((Words) buffer).words.add(word.toString());
        }

        @Override
        public Object terminate(AggregationBuffer buffer) {
            ((Words) buffer).words.sort(order());
            return String.join(",", ((Words) buffer).words);
        }
    }
}
