package skep;

import java.io.IOException;
import org.apache.hadoop.hive.ql.metadata.HiveException;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDF;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDF.DeferredObject;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDFBridge;
import org.apache.hadoop.hive.serde2.objectinspector.ConstantObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;

/** A GenericUDF; or a UDF, for which Hive's own bridge picks the overload and converts the arguments. */
final class ScalarFunction implements UserFunction.Bound {
    private final Call call;
    private final GenericUDF function;
    private final ObjectInspector result;
    private final ColumnBuilder results;
    private final Object[] arguments;
    private final DeferredObject[] deferred;

    ScalarFunction(Call call) throws Exception {
        this.call = call;
        function = GenericUDF.class.isAssignableFrom(call.code) ? (GenericUDF) call.instantiate()
                                                                : new GenericUDFBridge(call.name, false, call.code.getName());
        if (call.isRun)
            function.configure(call.context);
        result = function.initialize(call.inspectors);
        if (result == null)
            throw new Failure("initialize() returned null");
        results = ColumnBuilder.of(result);
        arguments = call.newArguments();
        deferred = new DeferredObject[arguments.length];
        for (int i = 0; i < deferred.length; i++)
            deferred[i] = new Argument(i);
    }

    @Override
    public String resultType() {
        return result.getTypeName();
    }

    @Override
    public Reply handle(Request request) throws HiveException {
        ConstantObjectInspector known = result instanceof ConstantObjectInspector constant && !call.isVolatile() ? constant : null;
        for (int row = 0; row < request.rows; row++) {
            call.readArguments(request, row, arguments);
            results.append(known != null ? known.getWritableConstantValue() : function.evaluate(deferred));
        }
        return new Reply().withRows(request.rows, results);
    }

    @Override
    public void close() throws IOException {
        function.close();
    }

    private final class Argument implements DeferredObject {
        private final int index;

        Argument(int index) {
            this.index = index;
        }

        @Override
        public void prepare(int version) {}

        @Override
        public Object get() {
            return arguments[index];
        }
    }
}
