package skep;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.serde2.AbstractSerDe;
import org.apache.hadoop.hive.serde2.ColumnProjectionUtils;
import org.apache.hadoop.hive.serde2.objectinspector.StructField;
import org.apache.hadoop.hive.serde2.objectinspector.StructObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.io.WritableUtils;
import org.apache.hadoop.mapred.*;

/** Reads one block of a file with a table's InputFormat and SerDe, for storage/formats/java/reader.c. */
final class TableReader implements Handler {
    /** The texts of the first request. The layout follows, and its columns have the wanted types. */
    private static final int PATH = 0, SIZE = 1, BLOCK = 2, BLOCKS = 3, BLOCK_SIZE = 4, WINDOW = 5, WANTED = 6, LAYOUT = 7;

    private record Held(long offset, Writable value) {}

    private Request request;
    private TableFormat format;
    private InputFormat<Object, Writable> input;
    private AbstractSerDe serde;
    private StructObjectInspector inspector;
    private StructField[] fields;
    /** One for each field, and then one for the offsets. */
    private ColumnBuilder[] builders;
    private int windowRows, headerRecords, footerRecords;

    private final Deque<InputSplit> splits = new ArrayDeque<>();
    private RecordReader<Object, Writable> records;
    private Object key;
    private Writable value;
    private final LongWritable offset = new LongWritable();
    /** The last records read, which may turn out to be the footer. */
    private final Deque<Held> held = new ArrayDeque<>();

    @Override
    public Reply handle(Request request) throws Exception {
        this.request = request;
        if (format == null)
            open();
        int rows = 0;
        for (Writable record; rows < windowRows && (record = nextOfBody()) != null; rows++) {
            Object row = serde.deserialize(record);
            for (int i = 0; i < fields.length; i++)
                builders[i].append(row == null ? null : inspector.getStructFieldData(row, fields[i]));
            builders[fields.length].append(offset);
        }
        return new Reply().withRows(rows, builders);
    }

    @SuppressWarnings("unchecked")
    private void open() throws Exception {
        String[] texts = request.texts;
        Path path = new Path(texts[PATH]);
        long blockSize = Long.parseLong(texts[BLOCK_SIZE]);
        LentFiles.lend(new LentFiles.Loan(path, Long.parseLong(texts[SIZE]), blockSize, this::fetch, null));
        format = TableFormat.of(texts, LAYOUT);
        windowRows = Integer.parseInt(texts[WINDOW]);
        headerRecords = format.count("skip.header.line.count");
        footerRecords = format.count("skip.footer.line.count");
        project(texts[WANTED].isEmpty() ? new String[0] : texts[WANTED].split(","));
        FileInputFormat.setInputPaths(format.job, path);
        format.job.set("mapreduce.map.input.file", path.toString());
        format.job.setLong("mapreduce.input.fileinputformat.split.minsize", blockSize);
        input = format.make(format.load("file.inputformat"), InputFormat.class);
        chooseSplits(Integer.parseInt(texts[BLOCK]), Integer.parseInt(texts[BLOCKS]), blockSize);
    }

    private void project(String[] wanted) throws Exception {
        String[] names = format.properties.getProperty("columns").split(format.properties.getProperty("column.name.delimiter"));
        List<Integer> numbers = new ArrayList<>();
        for (String number : wanted)
            numbers.add(Integer.valueOf(number));
        ColumnProjectionUtils.appendReadColumns(format.job, numbers, numbers.stream().map(i -> names[i]).toList(), List.of(), false);
        serde = format.serde();
        inspector = TableFormat.rowInspector(serde);
        fields = new StructField[wanted.length];
        builders = new ColumnBuilder[wanted.length + 1];
        for (int i = 0; i < wanted.length; i++) {
            fields[i] = find(names[numbers.get(i)]);
            builders[i] = ColumnBuilder.of(fields[i].getFieldObjectInspector(), request.columns[i].type);
        }
        builders[wanted.length] = ColumnBuilder.of(PrimitiveObjectInspectorFactory.writableLongObjectInspector);
    }

    private StructField find(String name) {
        for (StructField field : inspector.getAllStructFieldRefs())
            if (field.getFieldName().equalsIgnoreCase(name))
                return field;
        throw new Failure(serde.getClass().getName() + " has no column " + name + ", but " + inspector.getTypeName()
                          + ". ALTER TABLE ... UPDATE COLUMNS gives the table those");
    }

    /** The format cuts the file as it likes, the same way for each block. Each split then belongs to one block. */
    private void chooseSplits(int block, int blocks, long blockSize) throws IOException {
        InputSplit[] all = input.getSplits(format.job, blocks);
        for (int i = 0; i < all.length; i++)
            if (block == (all[i] instanceof FileSplit split ? Math.min(split.getStart() / blockSize, blocks - 1) : (long) i * blocks / all.length))
                splits.add(all[i]);
    }

    private synchronized byte[] fetch(long from) {
        BytesWritable bytes = (BytesWritable) request.ask(new Reply(Long.toString(from))).columns[0].copy(0);
        return bytes.getCapacity() == bytes.getLength() ? bytes.getBytes() : bytes.copyBytes();
    }

    /** A file that has a header or a footer is one block. */
    private Writable nextOfBody() throws IOException {
        for (; headerRecords > 0; headerRecords--)
            if (!advance())
                return null;
        if (footerRecords == 0)
            return advance() ? value : null;
        while (held.size() <= footerRecords) {
            if (!advance())
                return null;
            held.add(new Held(offset.get(), WritableUtils.clone(value, format.job)));
        }
        offset.set(held.peek().offset);
        return held.remove().value;
    }

    private boolean advance() throws IOException {
        for (;; close()) {
            if (records == null) {
                if (splits.isEmpty())
                    return false;
                records = input.getRecordReader(splits.remove(), format.job, Reporter.NULL);
                key = records.createKey();
                value = records.createValue();
            }
            offset.set(records.getPos());
            if (records.next(key, value))
                return true;
        }
    }

    @Override
    public void close() throws IOException {
        RecordReader<Object, Writable> open = records;
        records = null;
        if (open != null)
            open.close();
    }
}
