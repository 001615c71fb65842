package skep;

import java.lang.annotation.Annotation;
import java.lang.reflect.Constructor;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.hive.ql.exec.MapredContext;
import org.apache.hadoop.hive.ql.exec.UDAF;
import org.apache.hadoop.hive.ql.exec.UDF;
import org.apache.hadoop.hive.ql.udf.UDFType;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDAFResolver;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDF;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDTF;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorUtils;

/** A call of a user's class, as it was written. */
final class Call {
    /** In the order of SkepUserShape. */
    enum Shape { SCALAR, AGGREGATE, TABLE }

    final String name;
    final Class<?> code;
    final Shape shape;
    final boolean isRun, isDistinct, isStar;
    final ObjectInspector[] inspectors;
    /** As in Hive, null unless it is run. */
    MapredContext context;

    private final Map<String, String> settings = new HashMap<>();
    private final Object[] constants;
    private final int[] varying;

    /**
     * The texts are a verb, the name, the class, letters for the form of the call, a letter for each argument
     * ('c' if it is constant), and the settings in pairs. One row holds the constants.
     */
    Call(Request request) {
        String[] texts = request.texts;
        isRun = texts[0].equals("open");
        name = texts[1];
        code = Hadoop.load(texts[2]);
        shape = shapeOf(code);
        isDistinct = texts[3].contains("d");
        isStar = texts[3].contains("*");
        for (int i = 5; i < texts.length; i += 2)
            settings.put(texts[i], texts[i + 1]);

        inspectors = new ObjectInspector[request.columns.length];
        constants = new Object[inspectors.length];
        varying = new int[texts[4].replace("c", "").length()];
        for (int i = 0, found = 0; i < inspectors.length; i++) {
            Column column = request.columns[i];
            inspectors[i] = Types.inspector(column.type);
            if (texts[4].charAt(i) != 'c') {
                varying[found++] = i;
                continue;
            }
            constants[i] = column.copy(0);
            if (ObjectInspectorUtils.supportsConstantObjectInspector(inspectors[i]))
                inspectors[i] = ObjectInspectorUtils.getConstantObjectInspector(inspectors[i], column.copy(0));
        }
    }

    UserFunction.Bound bind() throws Exception {
        Hadoop.attachSession(settings);
        if (isRun)
            context = Hadoop.attachTask(settings);
        return switch (shape) {
            case SCALAR -> new ScalarFunction(this);
            case AGGREGATE -> new AggregateFunction(this);
            case TABLE -> new TableFunction(this);
        };
    }

    Object instantiate() throws ReflectiveOperationException {
        Constructor<?> constructor = code.getDeclaredConstructor();
        constructor.setAccessible(true);
        return constructor.newInstance();
    }

    <A extends Annotation> A annotation(Class<A> kind) {
        return code.getAnnotation(kind);
    }

    boolean isVolatile() {
        UDFType type = annotation(UDFType.class);
        return type != null && (type.stateful() || !type.deterministic() && !type.runtimeConstant());
    }

    /** An array for the arguments of a row, with the constants in place. */
    Object[] newArguments() {
        return constants.clone();
    }

    /** Fills in the others, which are a request's first columns. */
    void readArguments(Request request, int row, Object[] arguments) {
        for (int i = 0; i < varying.length; i++)
            arguments[varying[i]] = request.columns[i].get(row);
    }

    private static Shape shapeOf(Class<?> code) {
        if (GenericUDF.class.isAssignableFrom(code) || UDF.class.isAssignableFrom(code))
            return Shape.SCALAR;
        if (GenericUDAFResolver.class.isAssignableFrom(code) || UDAF.class.isAssignableFrom(code))
            return Shape.AGGREGATE;
        if (GenericUDTF.class.isAssignableFrom(code))
            return Shape.TABLE;
        throw new Failure("Class " + code.getName() + " is not a UDF, GenericUDF, UDAF, GenericUDAFResolver or GenericUDTF");
    }
}
