package example;

import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.serde2.*;
import org.apache.hadoop.hive.serde2.objectinspector.*;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorConverters.Converter;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.typeinfo.*;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;

/**
 * Rows such as "id=1 name=ann". The property pairs.separator replaces the space, and pairs.schema, such as
 * "struct<id:int>", the table's columns.
 */
public class PairsSerDe extends AbstractSerDe {
    private final Map<String, Integer> places = new HashMap<>();
    private final List<Converter> parsers = new ArrayList<>();
    private final Text line = new Text();
    private StructObjectInspector inspector;
    private String separator;

    @Override
    public void initialize(Configuration conf, Properties table, Properties partition) throws SerDeException {
        super.initialize(conf, table, partition);
        separator = properties.getProperty("pairs.separator", " ");
        if (separator.length() != 1)
            throw new SerDeException("pairs.separator must be one character");
        String schema = properties.getProperty("pairs.schema");
        TypeInfo row = schema != null ? TypeInfoUtils.getTypeInfoFromTypeString(schema)
                                      : TypeInfoFactory.getStructTypeInfo(getColumnNames(), getColumnTypes());
        inspector = (StructObjectInspector) TypeInfoUtils.getStandardJavaObjectInspectorFromTypeInfo(row);
        for (StructField field : inspector.getAllStructFieldRefs()) {
            places.put(field.getFieldName(), parsers.size());
            parsers.add(ObjectInspectorConverters.getConverter(
                PrimitiveObjectInspectorFactory.javaStringObjectInspector, field.getFieldObjectInspector()));
        }
    }

    @Override
    public Object deserialize(Writable record) throws SerDeException {
        String text = record.toString();
        if (text.startsWith("#"))
            return null;
        Object[] row = new Object[parsers.size()];
        for (int start = 0, end; start < text.length(); start = end + 1) {
            end = text.indexOf(separator, start) < 0 ? text.length() : text.indexOf(separator, start);
            int sign = text.indexOf('=', start);
            if (sign < 0 || sign > end)
                throw new SerDeException("No pair in '" + text + "'");
            Integer place = places.get(text.substring(start, sign));
            if (place != null)
                row[place] = parsers.get(place).convert(text.substring(sign + 1, end));
        }
        return row;
    }

    @Override
    public Writable serialize(Object row, ObjectInspector given) throws SerDeException {
        StructObjectInspector struct = (StructObjectInspector) given;
        StringJoiner pairs = new StringJoiner(separator);
        for (int i = 0; i < parsers.size(); i++) {
            StructField field = struct.getAllStructFieldRefs().get(i);
            Object cell = struct.getStructFieldData(row, field);
            Object value = cell == null ? null : ((PrimitiveObjectInspector) field.getFieldObjectInspector()).getPrimitiveJavaObject(cell);
            if (value != null && value.toString().contains(separator))
                throw new SerDeException("A separator in '" + value + "'");
            if (value != null)
                pairs.add(inspector.getAllStructFieldRefs().get(i).getFieldName() + "=" + value);
        }
        line.set(pairs.toString());
        return line;
    }

    @Override
    public Class<? extends Writable> getSerializedClass() {
        return Text.class;
    }

    @Override
    public ObjectInspector getObjectInspector() {
        return inspector;
    }
}
