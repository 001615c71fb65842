package example;

import java.util.List;
import org.apache.hadoop.hive.ql.exec.UDFArgumentException;
import org.apache.hadoop.hive.ql.metadata.HiveException;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDTF;
import org.apache.hadoop.hive.serde2.objectinspector.*;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.*;

public final class Tables {
    /** The numbers from 1 to its argument, with their names. */
    public static class CountTo extends GenericUDTF {
        private transient PrimitiveObjectInspector input;

        @Override
        public StructObjectInspector initialize(ObjectInspector[] arguments) throws UDFArgumentException {
            if (arguments.length != 1)
                throw new UDFArgumentException("count_to takes one argument");
            input = (PrimitiveObjectInspector) arguments[0];
            return ObjectInspectorFactory.getStandardStructObjectInspector(List.of("n", "name"),
                List.of(PrimitiveObjectInspectorFactory.javaLongObjectInspector, PrimitiveObjectInspectorFactory.javaStringObjectInspector));
        }

        @Override
        public void process(Object[] arguments) throws HiveException {
            long last = arguments[0] == null ? 0 : PrimitiveObjectInspectorUtils.getLong(arguments[0], input);
            if (last < 0)
                throw new HiveException("cannot count to " + last);
            for (long n = 1; n <= last; n++)
                forward(new Object[] {n, n % 3 == 0 ? null : "number " + n});
        }

        @Override
        public void close() {}
    }

    /** Forwards nothing but the number of its rows, when it is closed. */
    public static class Tally extends GenericUDTF {
        private long count;

        @Override
        public StructObjectInspector initialize(ObjectInspector[] arguments) {
            return ObjectInspectorFactory.getStandardStructObjectInspector(List.of("tally"), List.of(PrimitiveObjectInspectorFactory.javaLongObjectInspector));
        }

        @Override
        public void process(Object[] arguments) { count++; }

        @Override
        public void close() throws HiveException { forward(List.of(count)); }
    }
}
