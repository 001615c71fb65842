package example;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import org.apache.hadoop.hive.ql.exec.*;
import org.apache.hadoop.hive.ql.metadata.HiveException;
import org.apache.hadoop.hive.ql.session.SessionState;
import org.apache.hadoop.hive.ql.udf.UDFType;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDF;
import org.apache.hadoop.hive.serde2.SerDeUtils;
import org.apache.hadoop.hive.serde2.objectinspector.*;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;
import org.apache.hadoop.io.Text;

public final class Scalars {
    @Description(name = "initials", value = "_FUNC_(s) - The first letter of each word.", extended = "Words end at spaces.")
    public static class Initials extends UDF {
        private final Text result = new Text();

        public Text evaluate(Text words) {
            if (words == null)
                return null;
            StringBuilder initials = new StringBuilder();
            for (String word : words.toString().split(" "))
                if (!word.isEmpty())
                    initials.appendCodePoint(Character.toUpperCase(word.codePointAt(0)));
            result.set(initials.toString());
            return result;
        }
    }

    public static class Overloaded extends UDF {
        public String evaluate() { return "nothing"; }
        public String evaluate(Integer value) { return "int " + value; }
        public String evaluate(Double value) { return "double " + value; }
        public String evaluate(String value) { return "string " + value; }
        public String evaluate(List<String> values) { return "list " + values; }
        public long evaluate(long a, long b) { return a + b; }
        public List<String> evaluate(boolean reversed, String... words) {
            List<String> list = new ArrayList<>(Arrays.asList(words));
            if (reversed)
                Collections.reverse(list);
            return list;
        }
    }

    public static class Divide extends UDF {
        public int evaluate(int a, int b) {
            if (b == 0)
                throw new IllegalArgumentException("cannot divide " + a + " by zero");
            return a / b;
        }
    }

    @UDFType(deterministic = false, stateful = true)
    public static class Counter extends UDF {
        private long count;

        public long evaluate(String ignored) { return ++count; }
    }

    /** Wrongly passes for deterministic, and so shows how often it is called. */
    public static class Calls extends UDF {
        private long count;

        public long evaluate(String word) {
            if ("poison".equals(word))
                throw new IllegalArgumentException(word);
            return ++count;
        }
    }

    public static class ReadFile extends UDF {
        public String evaluate(String name) throws IOException { return Files.readString(Path.of(name)).strip(); }
    }

    public abstract static class Generic extends GenericUDF {
        protected transient ObjectInspector[] inspectors;

        @Override
        public ObjectInspector initialize(ObjectInspector[] arguments) throws UDFArgumentException {
            inspectors = arguments;
            return PrimitiveObjectInspectorFactory.javaStringObjectInspector;
        }

        @Override
        public String getDisplayString(String[] children) { return getStandardDisplayString("example", children); }
    }

    /** Returns its argument, as Java's objects and not Writables. */
    public static class Echo extends Generic {
        @Override
        public ObjectInspector initialize(ObjectInspector[] arguments) throws UDFArgumentException {
            if (arguments.length != 1)
                throw new UDFArgumentLengthException("echo takes one argument");
            super.initialize(arguments);
            return ObjectInspectorUtils.getStandardObjectInspector(arguments[0], ObjectInspectorUtils.ObjectInspectorCopyOption.JAVA);
        }

        @Override
        public Object evaluate(DeferredObject[] arguments) throws HiveException {
            return ObjectInspectorUtils.copyToStandardJavaObject(arguments[0].get(), inspectors[0]);
        }
    }

    /** Tells what Java sees of a value. */
    public static class Show extends Generic {
        @Override
        public Object evaluate(DeferredObject[] arguments) throws HiveException {
            return inspectors[0].getTypeName() + " " + SerDeUtils.getJSONString(arguments[0].get(), inspectors[0]);
        }
    }

    /** Tells what Java knows of a value before it sees a row. */
    public static class Known extends Generic {
        @Override
        public Object evaluate(DeferredObject[] arguments) {
            return inspectors[0] instanceof ConstantObjectInspector constant
                ? SerDeUtils.getJSONString(constant.getWritableConstantValue(), constant) : "unknown";
        }
    }

    /** Its first argument, a constant, names the type of its result. */
    public static class Parse extends Generic {
        private transient ObjectInspectorConverters.Converter converter;

        @Override
        public ObjectInspector initialize(ObjectInspector[] arguments) throws UDFArgumentException {
            if (!(arguments[0] instanceof ConstantObjectInspector))
                throw new UDFArgumentTypeException(0, "the type must be a constant");
            ObjectInspector result = getConstantStringValue(arguments, 0).equals("int")
                ? PrimitiveObjectInspectorFactory.writableIntObjectInspector
                : PrimitiveObjectInspectorFactory.writableDateObjectInspector;
            converter = ObjectInspectorConverters.getConverter(arguments[1], result);
            return result;
        }

        @Override
        public Object evaluate(DeferredObject[] arguments) throws HiveException { return converter.convert(arguments[1].get()); }
    }

    /** Reads a setting as UDFs do: from the task where there is one, else from the session. */
    @UDFType(deterministic = false)
    public static class Setting extends Generic {
        private transient MapredContext context;

        @Override
        public void configure(MapredContext context) { this.context = context; }

        @Override
        public Object evaluate(DeferredObject[] arguments) throws HiveException {
            return (context != null ? context.getJobConf() : SessionState.get().getConf()).get(arguments[0].get().toString());
        }
    }
}
