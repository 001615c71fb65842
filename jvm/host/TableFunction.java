package skep;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.hive.ql.metadata.HiveException;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDTF;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.objectinspector.StructField;
import org.apache.hadoop.hive.serde2.objectinspector.StructObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;

/**
 * A GenericUDTF. A reply has its columns and then the row that each came from. One row may make any number, so
 * they are sent as they come, in replies that say "more".
 */
final class TableFunction implements UserFunction.Bound {
    private static final int MAX_ROWS = 4096, MAX_BYTES = 8 << 20;

    private final Call call;
    private final GenericUDTF function;
    private final StructObjectInspector result;
    private final List<? extends StructField> fields;
    private final ColumnBuilder[] columns;
    private final ColumnBuilder sources = ColumnBuilder.of(PrimitiveObjectInspectorFactory.javaIntObjectInspector);
    /** Null when no one wants rows. */
    private Request request;
    private int row;
    private boolean isClosed;

    TableFunction(Call call) throws Exception {
        this.call = call;
        function = (GenericUDTF) call.instantiate();
        function.setCollector(this::collect);
        if (call.isRun)
            function.configure(call.context);
        List<String> names = new ArrayList<>();
        for (int i = 0; i < call.inspectors.length; i++)
            names.add("_col" + i);
        result = function.initialize(ObjectInspectorFactory.getStandardStructObjectInspector(names, Arrays.asList(call.inspectors)));
        if (result == null || result.getAllStructFieldRefs().isEmpty())
            throw new Failure("initialize() returned no columns");
        fields = result.getAllStructFieldRefs();
        columns = new ColumnBuilder[fields.size() + 1];
        for (int i = 0; i < fields.size(); i++)
            columns[i] = ColumnBuilder.of(fields.get(i).getFieldObjectInspector());
        columns[fields.size()] = sources;
    }

    @Override
    public String resultType() {
        return result.getTypeName();
    }

    @Override
    public Reply handle(Request request) throws HiveException {
        this.request = request;
        try {
            Object[] arguments = call.newArguments();
            for (row = 0; row < request.rows; row++) {
                call.readArguments(request, row, arguments);
                function.process(arguments);
            }
            if (request.texts[0].equals("drain"))
                close();
        } finally {
            this.request = null;
        }
        return new Reply().withRows(sources.rows(), columns);
    }

    @Override
    public void close() throws HiveException {
        if (isClosed)
            return;
        isClosed = true;
        function.close();
    }

    private void collect(Object made) {
        if (request == null)
            return;
        long bytes = 0;
        for (int i = 0; i < fields.size(); i++) {
            columns[i].append(made == null ? null : result.getStructFieldData(made, fields.get(i)));
            bytes += columns[i].bytes();
        }
        sources.append(row);
        if (sources.rows() == MAX_ROWS || bytes >= MAX_BYTES)
            request.ask(new Reply("more").withRows(sources.rows(), columns));
    }
}
