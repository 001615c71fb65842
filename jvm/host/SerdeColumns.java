package skep;

import java.lang.reflect.InvocationTargetException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDTF;
import org.apache.hadoop.hive.serde2.objectinspector.*;
import org.apache.hadoop.mapred.InputFormat;

/**
 * Tells server/commands/table_code.c a SerDe's columns, by posing as a table function that has them. Its arguments
 * are the layout's keys and values. Names are in hexadecimal, since a type's name cannot hold every character.
 */
final class SerdeColumns extends GenericUDTF {
    @Override
    @SuppressWarnings("deprecation")
    public StructObjectInspector initialize(ObjectInspector[] arguments) {
        TableFormat format = TableFormat.of(Arrays.stream(arguments)
            .map(text -> ((ConstantObjectInspector) text).getWritableConstantValue().toString()).toArray(String[]::new), 0);
        format.make(format.load("file.inputformat"), InputFormat.class);
        List<String> names = new ArrayList<>();
        List<ObjectInspector> types = new ArrayList<>();
        for (StructField field : fieldsOf(format)) {
            names.add("c" + HexFormat.of().formatHex(field.getFieldName().getBytes(StandardCharsets.UTF_8)));
            types.add(Types.inspector(Types.of(field.getFieldObjectInspector())));
        }
        if (names.isEmpty())
            throw new Failure("Neither the statement nor the SerDe gives the table any columns");
        return ObjectInspectorFactory.getStandardStructObjectInspector(names, types);
    }

    private static List<? extends StructField> fieldsOf(TableFormat format) {
        try {
            return TableFormat.rowInspector(format.serde()).getAllStructFieldRefs();
        } catch (RuntimeException e) {
            throw e;
        } catch (Exception e) {
            throw new Failure((e instanceof InvocationTargetException ? e.getCause() : e).toString());
        }
    }

    @Override
    public void process(Object[] arguments) {}

    @Override
    public void close() {}
}
